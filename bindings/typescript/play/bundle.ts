// Puts each page and its script in one file for the server to embed. With --check it only compares.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const root = new URL("../../", import.meta.url);
const CREDITS = { play: "\n     Includes FlatBuffers for JavaScript, under the Apache License 2.0.", map: "" };

for (const [name, credit] of Object.entries(CREDITS)) {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(root),
    entryPoints: [`${name}/main.ts`],
    bundle: true,
    minify: true,
    lineLimit: 160,
    format: "esm",
    target: "es2022",
    write: false,
  });
  const script = outputFiles.map(({ text }) => text).join("");
  const notice = `<!-- Made from bindings/typescript/${name} by \`npm run build\`. Do not edit.${credit} -->`;
  const page = readFileSync(new URL(`${name}/index.html`, root), "utf8")
    .replace("<html", `${notice}\n<html`)
    .replace("/* bundle */", () => `\n${script}`);

  const target = new URL(`../../src/net/admin/${name}.html`, root);
  if (!process.argv.includes("--check")) {
    writeFileSync(target, page);
  } else if (readFileSync(target, "utf8") !== page) {
    console.error(`src/net/admin/${name}.html is out of date; run \`npm run build\` in bindings/typescript`);
    process.exitCode = 1;
  }
}

// Puts the page and its script in one file for the server to embed. With --check it only compares.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const root = new URL("../../", import.meta.url);
const target = new URL("../../src/viewer/play.html", root);
const NOTICE = `<!-- Made from bindings/typescript/play by \`npm run build\`. Do not edit.
     Includes FlatBuffers for JavaScript, under the Apache License 2.0. -->`;

const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: ["play/main.ts"],
  bundle: true,
  minify: true,
  lineLimit: 160,
  format: "esm",
  target: "es2022",
  write: false,
});
const script = outputFiles.map(({ text }) => text).join("");
const page = readFileSync(new URL("play/index.html", root), "utf8")
  .replace("<html", `${NOTICE}\n<html`)
  .replace("/* bundle */", () => `\n${script}`);

if (!process.argv.includes("--check")) {
  writeFileSync(target, page);
} else if (readFileSync(target, "utf8") !== page) {
  console.error("src/viewer/play.html is out of date; run `npm run build` in bindings/typescript");
  process.exitCode = 1;
}

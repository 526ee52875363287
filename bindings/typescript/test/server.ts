// Runs the `nearcast` command for a test.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const BUILT = fileURLToPath(new URL("../../../../target/debug/nearcast", import.meta.url));
/** Far longer than anything takes, even on a loaded machine. */
const PATIENCE_MS = 60_000;

export async function until<T>(what: string, find: () => T | Promise<T>): Promise<NonNullable<T>> {
  const began = Date.now();
  while (Date.now() - began < PATIENCE_MS) {
    const found = await find();
    if (found) return found;
    await sleep(20);
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** The server ends with the test. `said` waits for a line on its stdout, and gives the first group. */
export function startServer(context: TestContext, ...args: string[]) {
  const server = spawn(process.env.NEARCAST ?? BUILT, [...args, "--log", "warn"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [lines, ended] = [[] as string[], once(server, "close")];
  createInterface(server.stdout).on("line", (line) => lines.push(line));
  const stop = async () => {
    server.kill();
    await ended;
  };
  context.after(stop);
  const said = (pattern: RegExp) => until(String(pattern), () => pattern.exec(lines.join("\n"))?.[1]);
  return { said, stop };
}

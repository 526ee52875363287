// Runs the `nearcast` command, or the example `trouble`, for a test.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const TARGET = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../../../../target", import.meta.url));
const built = (name: string) => join(TARGET, "debug", name);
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
function start(context: TestContext, program: string, args: string[]) {
  const server = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const [lines, ended] = [[] as string[], once(server, "close")];
  createInterface(server.stdout).on("line", (line) => lines.push(line));
  const stop = async () => {
    server.kill();
    server.kill("SIGCONT");
    await ended;
  };
  context.after(stop);
  return {
    said: (pattern: RegExp) => until(String(pattern), () => pattern.exec(lines.join("\n"))?.[1]),
    type: (line: string) => server.stdin.write(`${line}\n`),
    /** Its sockets stay open, and nothing comes out of them. */
    hang: () => server.kill("SIGSTOP"),
    resume: () => server.kill("SIGCONT"),
    reload: () => server.kill("SIGHUP"),
    stop,
  };
}

export function startServer(context: TestContext, ...args: string[]) {
  return start(context, process.env.NEARCAST ?? built("nearcast"), [...args, "--log", "warn"]);
}

export function startTrouble(context: TestContext) {
  return start(context, built("examples/trouble"), []);
}

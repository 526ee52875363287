// The client in Node, against a real server.

import assert from "node:assert/strict";
import { test } from "node:test";

import { type Close, LoginError, type Update } from "../src/index.js";
import { connectTcp } from "../src/node.js";
import { startServer, until } from "./server.js";

test("two players see each other come, turn and go, and the server has the last word", async (context) => {
  const server = startServer(context, "serve", "--listen", "127.0.0.1:0", "--view", "tiles:160,160");
  const port = Number(await server.said(/^listening on .*:(\d+)$/m));
  const [updates, closes] = [[] as Update[], [] as Close[]];
  const watcher = await connectTcp("127.0.0.1", port, {
    onUpdate: (update) => updates.push(update),
    onClose: (close) => closes.push(close),
  });
  const other = await connectTcp("127.0.0.1", port);
  const { id, x, y } = other.view.me ?? assert.fail("not in the world");
  await until("the appear", () => watcher.view.get(id));
  assert.deepEqual(watcher.position(id), { x, y });

  other.step({ x: -1, y });
  await until("the correction", () => other.view.reset === 1);
  other.step({ x, y, mode: "turn", face: "jump", dir: 5 });
  const turn = await until("the turn", () => updates.flatMap(({ moves }) => moves).find((move) => move.id === id));
  assert.deepEqual([turn.mode, turn.face, turn.dir, turn.to], ["turn", "jump", 5, { x, y }]);

  watcher.send(Uint8Array.of(1, 2, 3));
  watcher.ping(0);
  watcher.refresh();
  await until("the pong", () => updates.some(({ pong }) => pong === 0));
  await until("the fresh view", () => updates.filter(({ enter }) => enter).length === 2);
  other.close();
  await until("the gone", () => !watcher.view.get(id));

  const refusal = (error: unknown) => error instanceof LoginError && error.close.code === "login";
  await assert.rejects(connectTcp("127.0.0.1", port, { token: "forged" }), refusal);
  await server.stop();
  assert.equal((await until("the close", () => closes[0])).code, "shutdown");
  assert.deepEqual(updates.filter(({ violation }) => violation), []);
});

// A predicting client against a real server, over a link that lags and breaks.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type Socket, createConnection } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { lagging } from "../play/lag.js";
import { Client, type Options, type Pair, type TransportEvents, type Update } from "../src/index.js";
import { startServer, until } from "./server.js";

const STILL: Pair = [0, 0];

/** A corridor of 12 tiles, between two walls. Each guest comes to a random tile of it. */
async function corridor(context: TestContext, keys = "") {
  const folder = mkdtempSync(join(tmpdir(), "nearcast-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "corridor.map");
  const draw = (row: string) => writeFileSync(file, `type octile\nheight 1\nwidth 14\nmap\n${row}\n`);
  draw("@............@");
  const config = join(folder, "game.toml");
  writeFileSync(config, `[[maps]]\nfile = "corridor.map"\n${keys}`);
  const server = startServer(context, "serve", "--listen", "127.0.0.1:0", "--config", config);
  const port = Number(await server.said(/^listening on .*:(\d+)$/m));
  const guest = async (options: Options, roundTrip: () => number) => {
    const updates: Update[] = [];
    let socket: Socket | undefined;
    const link = { cut: () => socket?.destroy(), hold: () => socket?.pause(), release: () => socket?.resume() };
    const open = (events: TransportEvents) => {
      const own = (socket = createConnection({ host: "127.0.0.1", port, noDelay: true }, () => events.opened()));
      own.on("data", (bytes) => events.received(bytes));
      own.on("error", (error) => events.ended(error.message));
      own.on("close", () => events.ended("the connection ended"));
      return { send: (bytes: Uint8Array) => own.write(bytes), close: () => own.destroySoon() };
    };
    const onUpdate = (update: Update) => updates.push(update);
    const client = await Client.over((events) => lagging(open, events, roundTrip), { predict: true, onUpdate, ...options });
    context.after(() => client.close());
    await until("the terrain", () => client.view.classAt(0, 0));
    const me = () => client.view.me ?? assert.fail("not in the world");
    const walkTo = (x: number) => until(`x = ${x}`, () => {
      client.walk(client.predicted.x === x ? STILL : [Math.sign(x - client.predicted.x), 0], 20, "run");
      return me().x === x;
    });
    return { client, updates, link, me, walkTo };
  };
  return { server, draw, join: guest };
}

test("a player moves at once, stops at the wall uncorrected, and is seen to glide", async (context) => {
  const { join } = await corridor(context);
  const [{ client, updates, me, walkTo }, watcher] = await Promise.all([join({}, () => 150), join({}, () => 150)]);
  const { id, x } = me();
  await until("the walker", () => watcher.client.view.get(id));
  const drawn: number[] = [];
  const watch = setInterval(() => drawn.push(watcher.client.position(id)?.x ?? NaN), 10);
  context.after(() => clearInterval(watch));

  client.walk([1, 0], 25);
  assert.deepEqual([client.position(id)?.x, me().x], [x + 4, x]);
  await walkTo(13 * 32 - 1);
  assert.equal(client.step({ x: 13 * 32, y: me().y }), "blocked");
  await until("the glide's end", () => drawn.at(-1) === 13 * 32 - 1);
  assert.deepEqual(drawn, drawn.toSorted((a, b) => a - b));
  assert.deepEqual(updates.filter(({ correction, violation }) => correction ?? violation), []);
  assert.ok((await until("a round trip", () => client.roundTrip)) > 110);
  assert.ok(client.serverTick() > client.view.tick && client.seenTick() < client.serverTick() - 2);
});

test("a wall that comes up in its face costs one correction", async (context) => {
  const { server, draw, join } = await corridor(context);
  const { client, updates, link, me, walkTo } = await join({}, () => 0);
  await walkTo(32);
  // For the allowance to fill, and a whole pixel to start from.
  const rested = client.view.tick + 25;
  await until("the rest", () => client.serverTick() > rested);
  assert.equal(client.step({ x: 32, y: me().y }), null);
  link.hold();
  draw("@..@.........@");
  server.reload();
  const other = await join({}, () => 0);
  await until("the wall", () => other.client.view.classAt(3, 0) === "wall");
  for (let frame = 0; frame < 30; frame++) client.walk([1, 0], 25);
  assert.equal(client.predicted.x, 152);
  link.release();
  await until("the correction", () => updates.some(({ correction }) => correction));
  assert.deepEqual([client.predicted.x, me().x], [88, 88]);
  await walkTo(95);
  assert.equal(updates.filter(({ correction }) => correction).length, 1);
});

test("height and yaw change at once, within the map's limits, and are seen", async (context) => {
  const { join } = await corridor(context, "pose = true\nz_range = [0, 200]\nz_rate = 100\n");
  const guest = () => join({ wants: ["pose"] }, () => 40);
  const [{ client, updates, me }, watcher] = await Promise.all([guest(), guest()]);
  const { id } = me();
  await until("the climber", () => watcher.client.view.get(id));
  assert.deepEqual([201, 200, 40].map((z) => client.climb(z)), ["outside", "too_far", null]);
  client.look(-10.25);
  const pose = { x: me().x, y: me().y, z: 40, yaw: 349.75 };
  assert.deepEqual([client.position(id), me().pose?.z], [pose, 0]);
  await until("the pose", () => {
    client.walk(STILL, 20);
    return me().pose?.z === 40 && watcher.client.position(id)?.z === 40;
  });
  assert.deepEqual([client.position(id), watcher.client.position(id)], [pose, pose]);
  assert.deepEqual(updates.filter(({ correction }) => correction), []);
});

test("a lost connection is made again, and the player is the same", async (context) => {
  const { server, join } = await corridor(context);
  const ends: string[] = [];
  const options: Options = {
    reconnect: 3000,
    token: () => Promise.resolve(ends.push("token")).then(() => ""),
    onInterrupt: ({ code }) => ends.push(`interrupt: ${code}`),
    onClose: ({ code }) => ends.push(`close: ${code}`),
  };
  const { client, updates, link, me, walkTo } = await join(options, () => 0);
  const { id } = me();
  await until("the ticket", () => client.view.ticket);
  link.cut();
  await until("the second enter", () => updates.filter(({ enter }) => enter).length === 2);
  await walkTo(32);
  assert.deepEqual([me().id, ends], [id, ["token", "interrupt: lost"]]);
  await server.stop();
  await until("the end", () => ends.length === 4);
  assert.deepEqual([ends.slice(2), client.connected], [["interrupt: shutdown", "close: lost"], false]);
});

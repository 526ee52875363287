// The client against frames from the vectors, with the test as its transport.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ByteBuffer } from "flatbuffers";

import { Body } from "../src/generated/body.js";
import { Request } from "../src/generated/request.js";
import { Client, type Close, LoginError, Motion, type Options, type TransportEvents, View } from "../src/index.js";
import { framesOf } from "./vectors.js";

function puppet(options?: Options) {
  const heard: Body[] = [];
  let events: TransportEvents | undefined;
  const login = Client.over((given) => {
    events = given;
    const send = (bytes: Uint8Array) => {
      heard.push(Request.getSizePrefixedRootAsRequest(new ByteBuffer(bytes)).bodyType());
    };
    return { send, close: () => events?.ended("closed") };
  }, options);
  events?.opened();
  return { login, heard, say: (frames: Uint8Array[]) => events?.received(Buffer.concat(frames)) };
}

test("a ping is answered, and the server's reason for closing is told once", async () => {
  const closes: Close[] = [];
  const { login, heard, say } = puppet({ onClose: (close) => closes.push(close) });
  say(framesOf("control frames"));
  assert.equal((await login).view.get(200n)?.x, 101);
  assert.deepEqual(heard, [Body.Hello, Body.Pong]);
  assert.deepEqual(closes, [{ code: "shutdown", text: "à bientôt" }]);
});

test("a close before enter fails the login", async () => {
  const { login, say } = puppet();
  say(framesOf("an unknown close code"));
  await assert.rejects(login, LoginError);
});

test("a wrong view is asked for again once a second, until it is right", async (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { login, heard, say } = puppet();
  const refreshes = () => heard.filter((body) => body === Body.Refresh).length;
  say([...framesOf("a wrong checksum"), ...framesOf("a stranger moves")]);
  assert.equal(refreshes(), 1);
  context.mock.timers.tick(1000);
  assert.equal(refreshes(), 2);
  say(framesOf("control frames").slice(1, 2));
  context.mock.timers.tick(5000);
  assert.equal(refreshes(), 2);
  assert.ok((await login).view.exact);
});

test("a step that the wire cannot carry is refused, not rounded", async () => {
  const { login, say } = puppet();
  say(framesOf("tick numbers wrap"));
  const client = await login;
  assert.throws(() => client.step({ x: 1.5, y: 0 }), /x must be a whole number/);
  assert.throws(() => client.step({ x: 1, y: 0, speed: 70_000 }), /speed must be/);
  assert.throws(() => client.send(new Uint8Array(16 * 1024 + 1)), /16384/);
});

test("an entity glides to its target, and an early move causes no jump", () => {
  const view = new View();
  const motion = new Motion(view);
  const frames = framesOf("a short move reaches");
  const next = (now: number) => motion.follow(view.apply(frames.shift() ?? assert.fail()), now);
  next(0);
  assert.deepEqual(motion.position(200n, 0), { x: 100, y: 100 });
  next(1000);
  assert.deepEqual(motion.position(200n, 1600), { x: 355.5, y: 355.5 });
  next(1600);
  assert.deepEqual(motion.position(200n, 1600), { x: 355.5, y: 355.5 });
  assert.deepEqual(motion.position(200n, 9000), { x: 1122, y: 99 });
  assert.equal(motion.position(7n, 9000), undefined);
});

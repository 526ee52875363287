// The live map on a server where things go wrong: `examples/trouble.rs`.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";

import { openPage } from "./browser.js";
import { GOLD, GREEN, LIVE_MAP, RED, answer, pixels, type } from "./live-map.js";
import { startTrouble, until } from "./server.js";

const [BUDGETED, UNREAD, UNCONNECTED, WELL, MONSTER, LAST_ITEM] = [1n, 2n, 3n, 4n, 6n, 5000n];

async function watchTrouble(context: TestContext) {
  const server = startTrouble(context);
  const opened = await openPage(context, await server.said(LIVE_MAP));
  const { page } = opened;
  const expect = (headline: string, colour: string, cause: string) => until(`${headline}: ${cause}`, async () => {
    const shown = await answer(page);
    return shown.headline === headline && shown.colour === colour && shown.firstCause.includes(cause);
  });
  const ask = async (a: bigint, b: bigint) => {
    await type(page, "a", a);
    await type(page, "b", b);
  };
  return { ...opened, server, ask, expect };
}

test("a budget, a backed-up link and a missing client are told apart, and none is green", async (context) => {
  const { ask, expect, errors } = await watchTrouble(context);
  await ask(WELL, BUDGETED);
  await expect("A sees B", GREEN, "close enough");
  await ask(BUDGETED, LAST_ITEM);
  await expect("A does not see B", RED, "waits its turn");
  await ask(UNREAD, WELL);
  await expect("A sees an old picture of B", GOLD, "connection cannot keep up");
  await ask(UNCONNECTED, WELL);
  await expect("A would see B, but is not connected", GOLD, "No one is playing as A");
  await ask(MONSTER, 5n);
  await expect("B is in sight of A, which is no player", GOLD, "close enough");
  assert.deepEqual(errors, []);
});

test("a stalled shard shows in the status, its row and the answer until it returns; so does a panic", async (context) => {
  const { page, text, server, ask, expect } = await watchTrouble(context);
  const rows = async () => (await page.locator("#shards li").allTextContents()).map((it) => it.includes("stalled"));
  await ask(WELL, BUDGETED);
  server.type("stall");
  await until("the status", async () => (await text("status")) === "stalled");
  assert.match(await text("alarm"), /A shard of plain has been stuck for \d+ s/);
  await until("only the lower shard's row", async () => String(await rows()) === "false,true");
  await expect("A should see B, but the server is late", GOLD, "running late");

  server.type("resume");
  await until("the status", async () => (await text("status")) === "live");
  await until("the rows", async () => String(await rows()) === "false,false");
  await expect("A sees B", GREEN, "close enough");

  server.type("panic");
  await until("the status", async () => (await text("status")) === "stopped");
  assert.match(await text("alarm"), /told to panic/);
});

test("a seam is drawn where it has moved to, and the entities change shards", async (context) => {
  const { page, server, errors } = await watchTrouble(context);
  const owned = async () => (await page.locator("#shards li > span:first-of-type").allTextContents()).join(" and ");
  // The lower shard's colour begins at the seam.
  const isSeamAt = async (y: number) => {
    const [upper, lower] = [await pixels(page, "live", [0x7d, 0xd3, 0xe8]), await pixels(page, "live", [0xa5, 0xb4, 0xfc])];
    return Math.abs((lower.top - upper.top) / (lower.bottom - upper.top) - y / 4096) < 0.01;
  };
  await until("the seam in the middle", () => isSeamAt(1920));
  await until("the crowd above it", async () => (await owned()) === "4,004 and 2");
  server.type("seam 384");
  await until("the seam near the top", () => isSeamAt(384));
  await until("the crowd below it", async () => (await owned()) === "0 and 4,006");
  assert.deepEqual(errors, []);
});

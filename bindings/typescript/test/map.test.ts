// The live map in a real browser, on a real server.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import type { Page } from "playwright-core";

import { connectTcp } from "../src/node.js";
import { openPage } from "./browser.js";
import { startServer, until } from "./server.js";

const LIVE_MAP = /live map on (\S+)/;
const MARKUP = "<img src=x onerror=alert(1)>";

/** How many pixels of a canvas are within a little of a colour, and not faint. */
async function pixels(page: Page, id: string, colour: number[]): Promise<number> {
  return page.locator(`#${id}`).evaluate((canvas: HTMLCanvasElement, wanted) => {
    const data = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    let found = 0;
    for (let at = 0; at < data.length; at += 4) {
      const isNear = (part: number, index: number) => Math.abs((data[at + index] ?? 0) - part) < 6;
      if ((data[at + 3] ?? 0) > 140 && wanted.every(isNear)) found++;
    }
    return found;
  }, colour);
}

async function type(page: Page, slot: "a" | "b", id: bigint): Promise<void> {
  await page.locator(`#${slot}`).fill(String(id));
  await page.keyboard.press("Enter");
}

async function middle(page: Page): Promise<[number, number]> {
  const { x, y, width, height } = (await page.locator("#live").boundingBox()) ?? assert.fail("no map");
  return [x + width / 2, y + height / 2];
}

/** A server on a Tiled map of 512 × 512 tiles whose every name is markup. */
function serveMonsters(context: TestContext, count: number) {
  const folder = mkdtempSync(join(tmpdir(), "nearcast-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const place = { name: MARKUP, x: 0, y: 0, width: 16384, height: 16384 };
  const objects = [
    { ...place, id: 1, type: "region" },
    { ...place, id: 2, type: "spawn", properties: [{ name: "count", type: "int", value: count }] },
  ];
  const layers = [{ type: "objectgroup", name: "Collision", objects: [] }, { type: "objectgroup", name: "places", objects }];
  const map = { type: "map", orientation: "orthogonal", width: 512, height: 512, tilewidth: 32, tileheight: 32, tilesets: [], layers };
  writeFileSync(join(folder, "wide.tmj"), JSON.stringify(map));
  writeFileSync(join(folder, "game.toml"), `maps = [{ file = "wide.tmj", name = "${MARKUP}", populate = true }]`);
  return startServer(context, "serve", "--config", join(folder, "game.toml"), "--listen", "127.0.0.1:0", "--admin", "0");
}

test("the demo's map shows walls, players, monsters, fire, a portal and each shard", async (context) => {
  const server = startServer(context, "demo", "--bots", "60", "--shards", "3");
  const { page, errors, text } = await openPage(context, await server.said(LIVE_MAP));
  for (const [what, canvas, colour] of [
    ["walls", "ground", [0x26, 0x38, 0x4d]],
    ["the portal", "ground", [0xd2, 0x8b, 0xff]],
    ["players", "live", [0x6c, 0xc4, 0xff]],
    ["monsters", "live", [0xff, 0x7b, 0x72]],
    ["fire", "live", [0xff, 0x98, 0x38]],
    ["the third shard", "live", [0xf0, 0xab, 0xd4]],
  ] as const) {
    await until(what, async () => (await pixels(page, canvas, [...colour])) > 10);
  }
  await until("each shard's load", async () => (await text("shards")).split(" ms").length === 4);
  await until("the clients", async () => (await text("clients")) === "60");

  await page.locator("#maps").selectOption("cave");
  await until("the cave's one shard", async () => (await page.locator("#shards li").count()) === 1);
  assert.deepEqual(errors, []);
  await server.stop();
  await until("the notice", async () => (await text("status")) === "offline");
});

test("a click selects a player, and the page says why it does or does not see another", async (context) => {
  const server = startServer(context, "serve", "--listen", "127.0.0.1:0", "--admin", "0", "--view", "tiles:40,30");
  const port = Number(await server.said(/^listening on .*:(\d+)$/m));
  const { page, errors, text } = await openPage(context, await server.said(LIVE_MAP));
  // Guests stand on random tiles, so take as many as it needs to have one of each sort.
  const clients = [await connectTcp("127.0.0.1", port)];
  context.after(() => clients.forEach((client) => client.close()));
  const { view } = clients[0] ?? assert.fail();
  const me = view.me ?? assert.fail();
  const guestAt = (least: number, most: number) => until("a guest", async () => {
    const client = await connectTcp("127.0.0.1", port);
    const other = client.view.me ?? assert.fail();
    const distance = Math.max(Math.abs(other.x - me.x), Math.abs(other.y - me.y)) / 32;
    if (distance >= least && distance <= most && clients.push(client)) return other.id;
    client.close();
    return null;
  });
  const [near, far] = [await guestAt(8, 29), await guestAt(42, 999)];

  // A typed id comes to the middle, which tells where to click for it.
  await type(page, "a", me.id);
  await until("its view", async () => (await text("facts")).includes("In view1 player"));
  assert.ok((await text("facts")).includes(`${me.x}, ${me.y} on meadow`));
  assert.ok((await text("facts")).includes("2,592 × 1,952 px"));
  const [x, y] = await middle(page);
  const selects = (at: [number, number]) => until("the click", async () => {
    await page.keyboard.press("Escape");
    await page.mouse.click(...at);
    await page.waitForTimeout(300);
    return (await page.locator("#a").inputValue()) === String(me.id);
  });
  await selects([x, y]);
  await page.mouse.down();
  await page.mouse.move(x + (me.x < 2560 ? -90 : 90), y, { steps: 3 });
  await page.mouse.up();
  await page.mouse.wheel(0, -600);
  await selects([x + (me.x < 2560 ? -90 : 90), y]);

  for (const [id, verdict, cause] of [[near, "A sees B", "inside"], [far, "A does not see B", "outside"]] as const) {
    await type(page, "b", id);
    await until(verdict, async () => (await text("verdict")) === verdict && (await text("causes")).includes(cause));
    await until("the client to agree", () => (view.get(id) !== undefined) === (id === near));
  }
  assert.deepEqual(errors, []);
});

test("a crowd is a density map until it is zoomed into, and names stay text", async (context) => {
  const server = serveMonsters(context, 24_000);
  const { page, errors, text } = await openPage(context, await server.said(LIVE_MAP));
  await until("the density map", async () => (await text("notice")).startsWith("24,000 entities"));
  assert.ok(await page.locator("#notice").isVisible());
  assert.equal(await pixels(page, "live", [0xff, 0x7b, 0x72]), 0);

  await page.mouse.move(...(await middle(page)));
  await page.mouse.wheel(0, -500);
  await until("dots", async () => (await pixels(page, "live", [0xff, 0x7b, 0x72])) > 1000);
  assert.ok(await page.locator("#notice").isHidden());

  await type(page, "a", (1n << 63n) + 100n);
  await until("the state", async () => (await text("facts")).includes(`State${MARKUP}`));
  assert.equal(await text("maps"), MARKUP);
  assert.deepEqual([await page.locator("img").count(), errors], [0, []]);
});

// The live map in a real browser, on a real server.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { connectTcp } from "../src/node.js";
import { PHONE, openPage } from "./browser.js";
import { LIVE_MAP, answer, middle, pixels, type } from "./live-map.js";
import { startServer, until } from "./server.js";

const WALL = [0x26, 0x38, 0x4d];
const MARKUP = "<img src=x onerror=alert(1)>";

function newFolder(context: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "nearcast-"));
  context.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A server on a Tiled map of 512 × 512 tiles whose every name is markup. */
function serveMonsters(context: TestContext, count: number) {
  const folder = newFolder(context);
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
    ["walls", "ground", WALL],
    ["the portal", "ground", [0xd2, 0x8b, 0xff]],
    ["players", "live", [0x6c, 0xc4, 0xff]],
    ["monsters", "live", [0xff, 0x7b, 0x72]],
    ["fire", "live", [0xff, 0x98, 0x38]],
    ["the third shard", "live", [0xf0, 0xab, 0xd4]],
  ] as const) {
    await until(what, async () => (await pixels(page, canvas, [...colour])).count > 10);
  }
  await until("each shard's load", async () => (await text("shards")).split(" ms").length === 4);
  await until("the clients", async () => (await text("clients")) === "60");
  assert.match(await text("legend"), /fire wall.*seam/);
  assert.ok(await page.locator("#play").isVisible());
  assert.ok(await page.locator("#empty").isHidden());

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

  for (const [id, verdict, cause] of [[near, "A sees B", "close enough"], [far, "A does not see B", "too far away"]] as const) {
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
  assert.equal((await pixels(page, "live", [0xff, 0x7b, 0x72])).count, 0);

  await page.mouse.move(...(await middle(page)));
  await page.mouse.wheel(0, -500);
  await until("dots", async () => (await pixels(page, "live", [0xff, 0x7b, 0x72])).count > 1000);
  assert.ok(await page.locator("#notice").isHidden());

  await type(page, "a", (1n << 63n) + 100n);
  await until("the state", async () => (await text("facts")).includes(`State${MARKUP}`));
  assert.equal(await text("maps"), MARKUP);
  assert.deepEqual([await page.locator("img").count(), errors], [0, []]);
});

test("a server that hangs does not look live, and the next one's walls replace its own", async (context) => {
  // The same name and size, so that only the walls differ.
  const file = join(newFolder(context), "room.map");
  const serve = (row: string, admin: string) => {
    writeFileSync(file, `type octile\nheight 8\nwidth 8\nmap\n${`${row}\n`.repeat(8)}`);
    return startServer(context, "serve", "--map", file, "--listen", "127.0.0.1:0", "--admin", admin);
  };
  const first = serve("@@@@....", "0");
  const address = await first.said(LIVE_MAP);
  const { page, text } = await openPage(context, address);
  const walls = async () => (await pixels(page, "ground", WALL)).count;
  const before = await until("the walls", walls);

  first.hang();
  await until("the silence", async () => (await text("status")) === "no answer");
  assert.ok(await page.locator("#alarm").isVisible());
  first.resume();
  await until("the return", async () => (await text("status")) === "live");

  await first.stop();
  serve("@.......", new URL(address).port);
  await until("a quarter of the walls", async () => Math.abs((await walls()) / before - 0.25) < 0.02);
});

test("Play is offered only where guests are let in, and empty spawn areas are explained", async (context) => {
  const secret = join(newFolder(context), "secret");
  writeFileSync(secret, "a secret for logins in tests");
  const flags = ["--listen", "127.0.0.1:0", "--websocket", "127.0.0.1:0", "--origin", "*", "--admin", "0"];
  const server = startServer(context, "serve", ...flags, "--set", `login.secret_file=${secret}`);
  const address = await server.said(LIVE_MAP);
  const { page, text } = await openPage(context, address);
  await page.locator("#empty").waitFor();
  assert.match(await text("empty"), /--populate.*300/);
  assert.ok(await page.locator("#play").isHidden());
  await page.goto(`${address}play`);
  await until("the reason", async () => (await text("notice-text")).includes("lets no guests in"));
});

test("on a phone two taps ask who sees whom, a stray one loses nothing, and Back undoes", async (context) => {
  const server = startServer(context, "serve", "--listen", "127.0.0.1:0", "--admin", "0");
  const port = Number(await server.said(/^listening on .*:(\d+)$/m));
  const { page, text, errors } = await openPage(context, await server.said(LIVE_MAP), PHONE);
  const first = await connectTcp("127.0.0.1", port);
  context.after(() => first.close());
  const a = first.view.me ?? assert.fail();
  const b = await until("a guest a finger's width from the first", async () => {
    const client = await connectTcp("127.0.0.1", port);
    context.after(() => client.close());
    const me = client.view.me ?? assert.fail();
    if (Math.hypot(me.x - a.x, me.y - a.y) > 1000) return me;
    client.close();
    return null;
  });
  await until("only those two", async () => (await text("entities")) === "2");

  // The meadow is 5120 × 3840 px, and fitted to the phone's width.
  const [[x, y], scale] = [await middle(page), (360 - 24) / 5120];
  const selected = async () => [await page.locator("#a").inputValue(), await page.locator("#b").inputValue()].join();
  for (const [who, wanted] of [[a, `${a.id},`], [b, `${a.id},${b.id}`]] as const) {
    await until("the tap", async () => {
      await page.touchscreen.tap(x + (who.x - 2560) * scale, y + (who.y - 1920) * scale);
      await page.waitForTimeout(300);
      return (await selected()) === wanted;
    });
  }
  await until("the answer", async () => (await answer(page)).headline);
  const { y: top, height } = (await page.locator("#verdict").boundingBox()) ?? assert.fail();
  assert.ok(top > y && top + height < 640, "the answer is on the screen");

  await page.touchscreen.tap(2, 2);
  await page.waitForTimeout(300);
  assert.equal(await selected(), `${a.id},${b.id}`);
  await page.getByRole("button", { name: "Swap A and B" }).tap();
  assert.equal(await selected(), `${b.id},${a.id}`);
  await page.getByRole("button", { name: "Clear the selection" }).tap();
  assert.equal(await selected(), ",");
  await page.goBack();
  await until("the selection", async () => (await selected()) === `${b.id},${a.id}`);
  assert.deepEqual(errors, []);
});

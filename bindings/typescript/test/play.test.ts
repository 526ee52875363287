// The play page in a real browser, served by `nearcast demo`. $SCREENSHOT names a PNG to write.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, openPage } from "./browser.js";
import { pixels } from "./live-map.js";
import { startServer, until } from "./server.js";

test("a person walks among the bots with the arrow keys", async (context) => {
  const server = startServer(context, "demo", "--bots", "200");
  const { page, errors, text } = await openPage(context, await server.said(/(http:\S+\/play)/));
  await page.locator("#overview").waitFor({ timeout: 60_000 });
  await until("others in view", async () => Number(await text("in-view")) > 0);

  // The position shown is the server's. A wall may be in the way of any one key, but not of all.
  const position = async () => (await text("position")).split(", ").map(Number);
  const keys = [["ArrowRight", 0, 1], ["ArrowDown", 1, 1], ["ArrowLeft", 0, -1], ["ArrowUp", 1, -1]] as const;
  const obeyed = new Set<string>();
  await until("steps in all four directions", async () => {
    for (const [key, axis, sign] of keys) {
      const before = await position();
      await page.keyboard.press(key, { delay: 400 });
      const after = await position();
      if (Math.sign((after[axis] ?? 0) - (before[axis] ?? 0)) === sign) obeyed.add(key);
    }
    return obeyed.size === keys.length;
  });

  // With lag the server's position trails the figure's, and still no step is refused.
  await page.locator("#lag").fill("400");
  await until("the lag", async () => parseInt(await text("ping")) > 300);
  for (const [key] of keys) await page.keyboard.press(key, { delay: 200 });
  await page.locator("#lag").fill("0");

  await until("a checksum", async () => (await text("checksums")).includes("right"));
  await until("a round trip", async () => (await text("ping")).includes("ms"));
  const middle = await page.locator("#world").evaluate((canvas: HTMLCanvasElement) => {
    const pixel = canvas.getContext("2d")?.getImageData(canvas.width / 2, canvas.height / 2, 1, 1);
    return [...(pixel?.data ?? [])];
  });
  assert.deepEqual(middle, [0xff, 0xd1, 0x66, 0xff], "the player is drawn in the middle");
  assert.deepEqual([await text("violations"), await text("corrections"), errors], ["0", "0", []]);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  server.hang();
  await until("the silence", async () => (await text("notice-text")) === "The server does not answer.");
  server.resume();
  await page.locator("#notice").waitFor({ state: "hidden" });

  await server.stop();
  await until("the notice", async () => (await text("notice-text")).startsWith("Disconnected"));
  assert.ok(await page.getByRole("button", { name: "Connect again" }).isVisible());
});

test("on a phone nothing covers the player, a finger walks, and its id leads to the live map", async (context) => {
  const server = startServer(context, "demo", "--bots", "0");
  const { page, errors, text } = await openPage(context, await server.said(/(http:\S+\/play)/), PHONE);
  await page.locator("#overview").waitFor();
  assert.ok(await page.locator("#by-touch").isVisible());
  assert.ok(await page.locator("#by-keys").isHidden());

  const touch = await page.context().newCDPSession(page);
  const [start, sides] = [await text("position"), [[300, 320], [180, 450], [60, 320], [180, 200]] as const];
  await until("a step", async () => {
    for (const [x, y] of sides) {
      await touch.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x, y }] });
      await page.waitForTimeout(300);
      await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
      if ((await text("position")) !== start) return true;
    }
    return false;
  });

  const figure = async () => (await pixels(page, "world", [0xff, 0xd1, 0x66])).count;
  const before = await figure();
  for (const [type, reach] of [["touchStart", 30], ["touchMove", 60], ["touchMove", 120]] as const) {
    await touch.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x: 180 - reach, y: 400 }, { x: 180 + reach, y: 400 }] });
  }
  await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await until("the pinch", async () => (await figure()) > 4 * before);

  const covering = () => page.locator(".panel:visible").evaluateAll((panels) => panels.filter((panel) => {
    const { left, right, top, bottom } = panel.getBoundingClientRect();
    const [x, y, room] = [innerWidth / 2, innerHeight / 2, 24];
    return left < x + room && right > x - room && top < y + room && bottom > y - room;
  }).map(({ id }) => id));
  for (const state of ["folded", "unfolded"]) {
    for (const [width, height] of [[320, 480], [568, 320], [844, 390], [360, 640]] as const) {
      await page.setViewportSize({ width, height });
      assert.deepEqual(await covering(), [], `${state}, at ${width} × ${height}`);
    }
    await page.locator("summary").tap();
  }

  const id = await text("id");
  assert.match(id, /^\d{19}$/);
  const [liveMap] = await Promise.all([page.waitForEvent("popup"), page.locator("#find").tap()]);
  await until("the player on the live map", async () => (await liveMap.locator("#facts").textContent())?.includes("player, connected"));
  assert.deepEqual([await liveMap.locator("#a").inputValue(), errors], [id, []]);
});

test("where walls hide, the ground behind them is dimmed", async (context) => {
  const server = startServer(context, "demo", "--bots", "0", "--walls-hide");
  const { page, errors } = await openPage(context, await server.said(/(http:\S+\/play)/));
  await page.locator("#overview").waitFor({ timeout: 60_000 });
  // The ground under the fog's half cover. Beyond the window it is darker still.
  await until("the fog", async () => (await pixels(page, "world", [0x1e, 0x31, 0x2a], 2)).count > 100);
  assert.deepEqual(errors, []);
});

// The play page in a real browser, served by `nearcast demo`. $SCREENSHOT names a PNG to write.

import assert from "node:assert/strict";
import { test } from "node:test";

import { openPage } from "./browser.js";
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

  await until("a checksum", async () => (await text("checksums")).includes("right"));
  await until("a round trip", async () => (await text("ping")).includes("ms"));
  const middle = await page.locator("#world").evaluate((canvas: HTMLCanvasElement) => {
    const pixel = canvas.getContext("2d")?.getImageData(canvas.width / 2, canvas.height / 2, 1, 1);
    return [...(pixel?.data ?? [])];
  });
  assert.deepEqual(middle, [0xff, 0xd1, 0x66, 0xff], "the player is drawn in the middle");
  assert.deepEqual([await text("violations"), await text("corrections"), errors], ["0", "0", []]);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  await server.stop();
  await until("the notice", async () => (await text("notice-text")).startsWith("Disconnected"));
  assert.ok(await page.getByRole("button", { name: "Connect again" }).isVisible());
});

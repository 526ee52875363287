// Reads and works the live map as a person does.

import assert from "node:assert/strict";

import type { Page } from "playwright-core";

export const LIVE_MAP = /live map on (\S+)/;
export const [GREEN, GOLD, RED] = ["rgb(95, 224, 168)", "rgb(255, 209, 102)", "rgb(255, 123, 114)"];

/** The pixels of a canvas that are within a little of a colour, and not faint: how many, and their first and last row. */
export async function pixels(page: Page, id: string, colour: number[], slack = 6) {
  return page.locator(`#${id}`).evaluate((canvas: HTMLCanvasElement, [wanted, most]) => {
    const data = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    const found = { count: 0, top: NaN, bottom: NaN };
    for (let at = 0; at < data.length; at += 4) {
      const isNear = (part: number, index: number) => Math.abs((data[at + index] ?? 0) - part) < most;
      if ((data[at + 3] ?? 0) <= 140 || !wanted.every(isNear)) continue;
      found.bottom = Math.floor(at / 4 / canvas.width);
      if (found.count++ === 0) found.top = found.bottom;
    }
    return found;
  }, [colour, slack] as const);
}

export async function type(page: Page, slot: "a" | "b", id: bigint): Promise<void> {
  await page.locator(`#${slot}`).fill(String(id));
  await page.keyboard.press("Enter");
}

export async function middle(page: Page): Promise<[number, number]> {
  const { x, y, width, height } = (await page.locator("#live").boundingBox()) ?? assert.fail("no map");
  return [x + width / 2, y + height / 2];
}

/** All of one moment's answer to whether A sees B; empty while none is shown. */
export async function answer(page: Page) {
  return page.locator("#verdict").evaluate((verdict: HTMLElement) => ({
    headline: verdict.checkVisibility() ? verdict.textContent : "",
    colour: getComputedStyle(verdict).color,
    firstCause: document.querySelector("#causes li")?.textContent ?? "",
  }));
}

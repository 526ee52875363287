// Opens a page in a real Chromium for a test.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { TestContext } from "node:test";

import { type BrowserContextOptions, chromium } from "playwright-core";

const DESKTOP: BrowserContextOptions = { viewport: { width: 1280, height: 800 } };
export const PHONE: BrowserContextOptions = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };

function findBrowser(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM ?? onPath.find(existsSync) ?? assert.fail("install Chromium, or set $CHROMIUM");
}

/** The browser ends with the test. `errors` gathers what the page throws or logs as an error. */
export async function openPage(context: TestContext, url: string, device = DESKTOP) {
  const browser = await chromium.launch({ executablePath: findBrowser(), args: ["--disable-gpu"] });
  context.after(() => browser.close());
  const page = await browser.newPage(device);
  page.setDefaultTimeout(60_000);
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(url);
  const text = async (id: string) => (await page.locator(`#${id}`).textContent()) ?? "";
  return { page, errors, text };
}

// The checks of steps and of sight, against the engine's own verdicts in `schemas/steps.json`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { type Mode, type Reason, Terrain, View } from "../src/index.js";

interface Case {
  name: string;
  terrain: string;
  frame: string;
  steps: [number, number, number, number, Mode, number, Reason | null, number?][];
  sights: [number, number, number, number, boolean][];
}

const file = new URL("../../../../schemas/steps.json", import.meta.url);
const { cases } = JSON.parse(readFileSync(file, "utf8")) as { cases: Case[] };
const bytesOf = (hex: string) => Uint8Array.from(Buffer.from(hex, "hex"));

for (const { name, terrain, frame, steps, sights } of cases) {
  test(`steps and sight: ${name}`, () => {
    const view = new View();
    view.addTerrain(Terrain.fromBytes(bytesOf(terrain)));
    assert.equal(view.apply(bytesOf(frame)).violation, null);
    assert.deepEqual(view.terrain.toBytes(), bytesOf(terrain));
    for (const row of steps) {
      const [fromX, fromY, x, y, mode, spent, verdict, z] = row;
      assert.equal(view.checkStep({ x: fromX, y: fromY }, { x, y, mode, z }, spent / 1000), verdict, String(row));
    }
    for (const row of sights) {
      const [fromX, fromY, x, y, isSeen] = row;
      assert.equal(view.lineOfSight({ x: fromX, y: fromY }, { x, y }), isSeen, String(row));
    }
  });
}

test("a damaged terrain is refused with the cause", () => {
  const good = bytesOf(cases[0]?.terrain ?? "");
  assert.throws(() => Terrain.fromBytes(good.subarray(1)), /does not start as one/);
  assert.throws(() => Terrain.fromBytes(good.subarray(0, -1)), /cut short/);
  assert.throws(() => Terrain.fromBytes(good.with(22, 0x0f)), /damaged/);
});

import assert from "node:assert/strict";
import { test } from "node:test";

import { type Pos, type Update, View } from "../src/index.js";
import { Splitter } from "../src/splitter.js";
import { READERS } from "../src/types.js";
import { bytesOf, cases } from "./vectors.js";

/** As the file writes values: ids in decimal strings, and bytes in hex. */
function plain(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value, (_, field: unknown) => {
    if (typeof field === "bigint") return field.toString();
    return field instanceof Uint8Array ? Buffer.from(field).toString("hex") : field;
  }));
}

const ascending = (a: bigint, b: bigint) => Number(a - b);
const byId = (a: { id: bigint }, b: { id: bigint }) => ascending(a.id, b.id);
const byTile = (a: Pos, b: Pos) => a.x - b.x || a.y - b.y;

function describeUpdate({ hazardsGone, ridesEnded, stepRules, projectilesGone, ...update }: Update): unknown {
  const fields = Object.entries({
    ...update,
    gone: update.gone.toSorted(ascending),
    appear: update.appear.toSorted(ascending),
    moves: update.moves.toSorted(byId).map(({ from, to, sequence, ...move }) => {
      assert.equal(sequence, update.tick);
      return { ...move, from: [from.x, from.y], to: [to.x, to.y] };
    }),
    states: update.states.toSorted(ascending),
    slots: update.slots
      .map(({ id, readers, number }) => ({ id, readers, number }))
      .sort((a, b) => byId(a, b) || READERS.indexOf(a.readers) - READERS.indexOf(b.readers) || a.number - b.number),
    tiles: update.tiles.toSorted(byTile),
    hazards: update.hazards.toSorted(ascending),
    hazards_gone: hazardsGone.toSorted(ascending),
    rides_ended: ridesEnded.toSorted(ascending),
    rides: update.rides.toSorted(ascending),
    step_rules: stepRules,
    projectiles_gone: projectilesGone.toSorted(byId),
    projectiles: update.projectiles.toSorted(ascending),
  });
  const isTold = (field: unknown) => (Array.isArray(field) ? field.length > 0 : (field ?? false) !== false);
  return plain(Object.fromEntries(fields.filter(([, field]) => isTold(field))));
}

function describeView(view: View): unknown {
  if (!view.map) return null;
  const { tickMs, heights, ...map } = view.map;
  return plain({
    map: {
      ...map,
      tick_ms: tickMs,
      heights: heights && { range: heights.range, rate: heights.rate, from_game: heights.fromGame },
    },
    me: view.me,
    reset: view.reset,
    speeds: view.speeds,
    entities: [...view.entities()].sort(byId),
    hazards: [...view.hazards.values()].sort(byId),
    tiles: [...view.tiles()].sort(byTile),
    projectiles: view.projectiles.size > 0
      ? [...view.projectiles.values()].sort(byId).map(({ delayMs, ...rest }) => ({ ...rest, delay_ms: delayMs }))
      : undefined,
    rides: view.rides.size > 0 ? [...view.rides.values()].sort((a, b) => ascending(a.rider, b.rider)) : undefined,
    ticket: view.ticket ?? undefined,
    terrain_hash: view.terrain.hash || undefined,
  });
}

for (const { name, frames } of cases) {
  test(`vector: ${name}`, () => {
    const view = new View();
    for (const expected of frames) {
      const update = view.apply(bytesOf(expected));
      assert.equal(update.violation?.rule, expected.refused);
      if (expected.refused) {
        assert.equal(view.exact, false);
      } else {
        assert.deepEqual(describeUpdate(update), expected.update);
        assert.deepEqual(describeView(view), expected.view);
      }
    }
  });
}

test("no damage to a frame makes the view throw", () => {
  let refusals = 0;
  for (const { frames } of cases.filter((vector) => !vector.frames.at(-1)?.refused)) {
    const whole = frames.map(bytesOf);
    for (const [index, frame] of whole.entries()) {
      for (let at = 0; at < frame.length; at++) {
        const view = new View();
        for (const earlier of whole.slice(0, index)) view.apply(earlier);
        if (view.apply(frame.with(at, at % 2 ? 0xff : 0x7f)).violation) refusals++;
      }
    }
  }
  assert.ok(refusals > 500, `only ${refusals} were refused`);
});

test("messages come out whole however the stream is cut", () => {
  const messages = [Uint8Array.of(2, 0, 0, 0, 7, 8), Uint8Array.of(0, 0, 0, 0), Uint8Array.of(1, 0, 0, 0, 9)];
  const stream = Buffer.concat(messages);
  for (let piece = 1; piece <= stream.length; piece++) {
    const [splitter, found] = [new Splitter(), [] as Uint8Array[]];
    for (let at = 0; at < stream.length; at += piece) {
      found.push(...splitter.push(stream.subarray(at, at + piece)));
    }
    assert.deepEqual(found, messages);
  }
  assert.throws(() => [...new Splitter().push(Buffer.from("HTTP/1.1"))], /over the limit/);
});

// Shows each entity's moves one after another, a little late, so that jitter does not show.
//
// A move begins where the one before it ended and never in the past, so nothing jumps. No position is
// guessed, so nothing has to go back.

import { distance } from "./check.js";
import type { Clock } from "./clock.js";
import { type Spot, between, spotOf } from "./point.js";
import type { Seen, Update } from "./types.js";
import type { View } from "./view.js";

/** No honest step is longer, since the server's allowance holds no more. */
export const LONGEST_GLIDE_MS = 1200;
/** One that is this far behind, beyond a tick, goes twice as fast. */
const HURRY_MS = 200;
/** With so many waiting, a further move takes the place of the last. */
const MOST_LEGS = 16;

interface Track {
  from: Spot;
  legs: { start: number; end: number; to: Spot }[];
  /** Of its last move. */
  due: number;
}

function add(track: Track, to: Spot, ms: number, { due, tickMs }: Clock, now: number): void {
  const { legs } = track;
  for (let first = legs[0]; first && first.end <= now; first = legs[0]) {
    track.from = first.to;
    legs.shift();
  }
  if (legs.length === MOST_LEGS) legs.pop();
  const start = Math.max(legs.at(-1)?.end ?? now, due);
  // A tick of slack evens out the jitter of the mover's own link.
  const behind = start - due - tickMs;
  if (behind > 0) ms = (Math.min(ms, Math.max(due - track.due, 0) + tickMs) * HURRY_MS) / (HURRY_MS + behind);
  track.due = due;
  legs.push({ start, end: start + ms, to });
}

export class Playback {
  readonly #tracks = new Map<bigint, Track>();

  constructor(private readonly view: View) {}

  follow(update: Update, clock: Clock, now: number): void {
    if (update.enter) this.#tracks.clear();
    for (const id of update.gone) this.#tracks.delete(id);
    for (const id of update.appear) this.rest(this.view.get(id));
    if (update.enter) this.rest(this.view.me);
    for (const move of update.moves) {
      const [track, way] = [this.#tracks.get(move.id), distance(this.view, move.from, move.to)];
      if (!track) continue;
      const to = spotOf({ ...move.to, pose: move.pose });
      const ms = way === 0 || move.speed === 0 ? clock.tickMs : (1000 * way) / move.speed;
      add(track, to, move.mode === "teleport" ? 0 : Math.min(ms, LONGEST_GLIDE_MS), clock, now);
    }
  }

  /** Shows it where the view has it. */
  rest(seen: Seen | null | undefined): void {
    if (seen) this.#tracks.set(seen.id, { from: spotOf(seen), legs: [], due: -Infinity });
  }

  position(id: bigint, now: number): Spot | undefined {
    const track = this.#tracks.get(id);
    if (!track) return undefined;
    let { from } = track;
    for (const { start, end, to } of track.legs) {
      if (now < start) break;
      if (now < end) return between(from, to, (now - start) / (end - start));
      from = to;
    }
    return from;
  }
}

// Smooth positions for drawing, between the whole-pixel targets that frames give.

import type { Move, Pos, Update } from "./types.js";
import type { View } from "./view.js";

/** No honest step is longer, since the server's allowance holds no more. */
const LONGEST_GLIDE_MS = 1200;

/** A straight line, covered evenly from `start` to `end`. */
interface Glide {
  readonly from: Pos;
  readonly to: Pos;
  readonly start: number;
  readonly end: number;
}

function along({ from, to, start, end }: Glide, now: number): Pos {
  const share = now >= end ? 1 : Math.max(0, (now - start) / (end - start));
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function duration({ from, to, speed }: Move, tickMs: number): number {
  const distance = Math.max(Math.abs(to.x - from.x), Math.abs(to.y - from.y));
  const atItsSpeed = speed > 0 ? (1000 * distance) / speed : 0;
  return Math.min(Math.max(atItsSpeed, tickMs, 1), LONGEST_GLIDE_MS);
}

/** Glides each entity to its target at its own speed. It never guesses beyond what the server said. */
export class Motion {
  readonly #glides = new Map<bigint, Glide>();

  constructor(private readonly view: View) {}

  /** Call it with each of the view's updates. Times are milliseconds on any one clock. */
  follow(update: Update, now: number): void {
    if (update.enter) this.#glides.clear();
    for (const id of update.gone) this.#glides.delete(id);
    for (const move of update.moves) {
      // From where it is drawn, not where it was: a move that comes early then causes no jump.
      const under = this.#glides.get(move.id);
      const from = under ? along(under, now) : move.from;
      const end = now + duration(move, this.view.map?.tickMs ?? 0);
      if (move.mode === "teleport") this.#glides.delete(move.id);
      else this.#glides.set(move.id, { from, to: move.to, start: now, end });
    }
    if (update.correction && this.view.me) this.#glides.delete(this.view.me.id);
  }

  /** Where to draw an entity, if it is in view. */
  position(id: bigint, now: number): Pos | undefined {
    const [glide, seen] = [this.#glides.get(id), this.view.get(id)];
    return glide ? along(glide, now) : seen && { x: seen.x, y: seen.y };
  }
}

// The person's own figure. It moves at once and tells the server, which has the last word.

import type { Client, Dir, Pair, Pos, Update } from "../src/index.js";
import { type Glide, along } from "../src/motion.js";
import type { Terrain } from "./terrain.js";

const STEP_MS = 100;
/** More than this at once, after a stall, would be over the server's allowance. */
const UNANSWERED = 10;
/** How far the figure keeps from walls, so that it is not drawn inside them. */
const GIRTH = 9;
/** By y, then x, each from -1 to 1. */
const DIR_OF: readonly Dir[] = [7, 0, 1, 6, null, 2, 5, 4, 3];

function resting(at: Pos): Glide {
  return { from: at, to: at, start: 0, end: 0 };
}

/** The tiles under the box from `a` to `b`, grown by `reach`, that are walls. */
function wallsUnder(terrain: Terrain, a: Pos, b: Pos, reach: number): string[] {
  const span = (p: number, q: number, side: number) =>
    [Math.floor((Math.min(p, q) - reach) / side), Math.floor((Math.max(p, q) + reach) / side)] as const;
  const [[left, right], [top, bottom]] = [span(a.x, b.x, terrain.tile[0]), span(a.y, b.y, terrain.tile[1])];
  const walls = [];
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) if (terrain.isBlocked(x, y)) walls.push(`${x},${y}`);
  }
  return walls;
}

/** Stricter than the server's check of the line. A wall that is touched already may be left. */
function canWalk(terrain: Terrain, from: Pos, to: Pos): boolean {
  const isOnMap = to.x < terrain.size[0] && to.y < terrain.size[1];
  return isOnMap && [0, GIRTH].every((reach) =>
    wallsUnder(terrain, from, to, reach).length === wallsUnder(terrain, from, from, reach).length);
}

export class Hero {
  dir: Dir = null;
  #glide = resting({ x: 0, y: 0 });
  #sentUnder = "";
  #unanswered: Pos[] = [];

  /** Goes back to where the server has the player, whenever the server was the one to move it. */
  follow(update: Update, { view }: Client): void {
    if (!view.me || !view.map) return;
    const { id, x, y, dir } = view.me;
    const answered = this.#unanswered.findIndex((to) => to.x === x && to.y === y);
    const isMoved = update.moves.some((move) => move.id === id);
    const sentUnder = `${view.reset} ${view.map.name}`;
    if (sentUnder !== this.#sentUnder || (isMoved && answered < 0)) {
      [this.#glide, this.#sentUnder, this.#unanswered, this.dir] = [resting({ x, y }), sentUnder, [], dir];
    } else if (isMoved) {
      this.#unanswered.splice(0, answered + 1);
    }
  }

  /** Takes the next step once the last is done, sliding along a wall where it must. */
  walk(client: Client, terrain: Terrain, [dx, dy]: Pair, running: boolean, now: number): void {
    if (now < this.#glide.end || (dx === 0 && dy === 0)) return;
    const mode = running ? "run" : "walk";
    const [speed, from] = [client.view.speeds[mode], this.#glide.to];
    const isAhead = from.x !== client.view.me?.x || from.y !== client.view.me.y;
    if (isAhead && this.#unanswered.length >= UNANSWERED) return;
    for (const share of [1, 0.5, 0.25]) {
      for (const [x, y] of [[dx, dy], [dx, 0], [0, dy]] as const) {
        // A diagonal is cut to the same length, which also suits a server that measures that way.
        const reach = Math.floor((speed * share * STEP_MS) / 1000 / Math.max(Math.hypot(x, y), 1));
        const to = { x: from.x + x * reach, y: from.y + y * reach };
        if ((to.x === from.x && to.y === from.y) || !canWalk(terrain, from, to)) continue;
        // From the end of the last step, so that a held key gives one even motion.
        const start = now - this.#glide.end < STEP_MS / 2 ? this.#glide.end : now;
        this.#glide = { from, to, start, end: start + STEP_MS * share };
        this.dir = DIR_OF[3 * y + x + 4] ?? null;
        this.#unanswered.push(to);
        client.step({ ...to, mode, dir: this.dir, speed: Math.round((reach * 1000) / (STEP_MS * share)) });
        return;
      }
    }
  }

  position(now: number): Pos {
    return along(this.#glide, now);
  }
}

// Decides which pieces of terrain to ask for: those round the player, nearest first.

import { tileOf } from "./check.js";
import { PIECE_SIDE, pieceNumber, piecesAcross } from "./terrain.js";
import type { Update } from "./types.js";
import type { View } from "./view.js";

/** In pieces, so at least 512 tiles each way. */
const REACH = 8;
const AT_ONCE = 32;

export class Fetch {
  #asked: number[] = [];
  /** A piece round which nothing is missing. */
  #doneAt = -1;

  /** The pieces to ask for after this frame. */
  follow(view: View, update: Update): readonly number[] {
    const { map, me, terrain } = view;
    if (update.enter) [this.#asked, this.#doneAt] = [[], -1];
    if (!map || !me || !view.wants.includes("terrain")) return [];
    const tile = tileOf(view, me);
    const [x, y] = [Math.floor(tile.x / PIECE_SIDE), Math.floor(tile.y / PIECE_SIDE)];
    this.#asked = this.#asked.filter((number) => !terrain.hasPiece(number));
    if (this.#asked.length > 0 || this.#doneAt === pieceNumber(x, y)) return [];
    const [[columns, rows], missing] = [piecesAcross(map), [] as { number: number; far: number }[]];
    for (let row = Math.max(y - REACH, 0); row < Math.min(y + REACH + 1, rows); row++) {
      for (let column = Math.max(x - REACH, 0); column < Math.min(x + REACH + 1, columns); column++) {
        const number = pieceNumber(column, row);
        if (!terrain.hasPiece(number)) missing.push({ number, far: Math.hypot(column - x, row - y) });
      }
    }
    this.#asked = missing.sort((a, b) => a.far - b.far).slice(0, AT_ONCE).map(({ number }) => number);
    this.#doneAt = this.#asked.length === 0 ? pieceNumber(x, y) : -1;
    return this.#asked;
  }
}

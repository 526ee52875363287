// A map's tiles as a client has them: from the server piece by piece, or from a file.

import { type MapInfo, type Pair, TILE_CLASSES, type TileClass, Violation } from "./types.js";

/** A piece's side in tiles. */
export const PIECE_SIDE = 64;
const PIECE_TILES = PIECE_SIDE * PIECE_SIDE;
/** Before a piece's runs: its column, its row, and how many bytes they take. */
const HEAD_BYTES = 6;
const FILE_HEAD_BYTES = 16;
/** "NCT1". */
const FILE_MAGIC = 0x3154434e;
/** The kind of run whose tiles are as those in the row above. Lower kinds are classes. */
const AS_ABOVE = 8;
/** The terrains of other maps that are kept, besides whole ones. */
const KEPT_TERRAINS = 16;

export function pieceNumber(column: number, row: number): number {
  return column + 0x10000 * row;
}

export function piecesAcross({ size, tile }: MapInfo): Pair {
  return [Math.ceil(size[0] / tile[0] / PIECE_SIDE), Math.ceil(size[1] / tile[1] / PIECE_SIDE)];
}

function numbersIn(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Empty for a piece that is all ground. */
function unpack(runs: Uint8Array): Uint8Array {
  const tiles = new Uint8Array(runs.length === 0 ? 0 : PIECE_TILES);
  let [filled, run, shift] = [0, 0, 0];
  for (const byte of runs) {
    [run, shift] = [run | ((byte & 0x7f) << shift), shift + 7];
    if (byte >= 0x80 && shift < 21) continue;
    const [kind, end] = [run & 15, filled + 1 + (run >> 4)];
    if (byte >= 0x80 || end > PIECE_TILES || kind > AS_ABOVE || (kind === AS_ABOVE && filled < PIECE_SIDE)) break;
    for (; filled < end; filled++) tiles[filled] = kind === AS_ABOVE ? (tiles[filled - PIECE_SIDE] ?? 0) : kind;
    run = shift = 0;
  }
  if (shift > 0 || filled < tiles.length) throw new Violation("malformed", "a piece of terrain is damaged");
  return tiles;
}

/** Visits the whole pieces at the front of `bytes`, and returns the rest. */
function eachPiece(bytes: Uint8Array, visit: (piece: Uint8Array, column: number, row: number) => void): Uint8Array {
  while (bytes.length >= HEAD_BYTES) {
    const head = numbersIn(bytes);
    const end = HEAD_BYTES + head.getUint16(4, true);
    if (bytes.length < end) break;
    visit(bytes.slice(0, end), head.getUint16(0, true), head.getUint16(2, true));
    bytes = bytes.subarray(end);
  }
  return bytes;
}

function joined(parts: readonly Uint8Array[]): Uint8Array {
  const all = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (all.set(part, at), at + part.length), 0);
  return all;
}

/** What is known of a map's tiles, as they are before the game sets any. */
export class Terrain {
  /** By number: the classes, and the piece as it came. */
  readonly #pieces = new Map<number, { tiles: Uint8Array; packed: Uint8Array }>();

  /** `hash` names its tiles and sizes. In a whole one, a piece that is missing is all ground. */
  constructor(readonly hash = 0n, readonly isWhole = false) {}

  /** Reads what `nearcast map export` or `toBytes` wrote. */
  static fromBytes(bytes: Uint8Array): Terrain {
    const head = numbersIn(bytes);
    if (bytes.length < FILE_HEAD_BYTES || head.getUint32(0, true) !== FILE_MAGIC) {
      throw new RangeError("cannot read the terrain: it does not start as one");
    }
    const terrain = new Terrain(head.getBigUint64(8, true), (head.getUint8(4) & 1) === 1);
    const rest = eachPiece(Uint8Array.from(bytes.subarray(FILE_HEAD_BYTES)), (...piece) => terrain.insert(...piece));
    if (rest.length > 0) throw new RangeError("cannot read the terrain: it is cut short");
    return terrain;
  }

  /** All that is known of it, for the game to store. */
  toBytes(): Uint8Array {
    const head = new DataView(new ArrayBuffer(FILE_HEAD_BYTES));
    head.setUint32(0, FILE_MAGIC, true);
    head.setUint8(4, Number(this.isWhole));
    head.setBigUint64(8, this.hash, true);
    return joined([new Uint8Array(head.buffer), ...Array.from(this.#pieces.values(), ({ packed }) => packed)]);
  }

  /** @internal */
  insert(packed: Uint8Array, column: number, row: number): void {
    this.#pieces.set(pieceNumber(column, row), { tiles: unpack(packed.subarray(HEAD_BYTES)), packed });
  }

  /** @internal */
  hasPiece(number: number): boolean {
    return this.isWhole || this.#pieces.has(number);
  }

  /** @internal For a tile of the map. */
  classAt(x: number, y: number): TileClass | undefined {
    const tiles = this.#pieces.get(pieceNumber(x >> 6, y >> 6))?.tiles;
    if (!tiles) return this.isWhole ? "ground" : undefined;
    return TILE_CLASSES[tiles[(y & 63) * PIECE_SIDE + (x & 63)] ?? 0];
  }
}

/** This map's terrain, and those of others. */
export class Terrains {
  current = new Terrain();
  /** The one that was used last comes last. */
  #others: Terrain[] = [];
  /** The start of a piece whose rest a later frame brings. */
  #begun: Uint8Array = new Uint8Array();

  add(terrain: Terrain): void {
    if (terrain.hash === this.current.hash) this.current = terrain;
    else this.#others = [...this.#others.filter(({ hash }) => hash !== terrain.hash), terrain];
  }

  enter(hash: bigint): void {
    this.#begun = new Uint8Array();
    if (hash === this.current.hash) return;
    const next = this.#others.find((other) => other.hash === hash) ?? new Terrain(hash);
    const others = [...this.#others.filter((other) => other !== next), this.current];
    const oldest = others.filter(({ isWhole }) => !isWhole).at(-1 - KEPT_TERRAINS);
    [this.current, this.#others] = [next, others.filter((other) => other !== oldest)];
  }

  /** Takes a frame's bytes, and adds the pieces that they complete to `came`. */
  take(bytes: Uint8Array, map: MapInfo, came: Pair[]): void {
    if (bytes.length === 0) return;
    const [all, [columns, rows]] = [joined([this.#begun, bytes]), piecesAcross(map)];
    this.#begun = new Uint8Array();
    this.#begun = eachPiece(all, (piece, column, row) => {
      if (column >= columns || row >= rows) throw new Violation("off_map", "a piece of terrain is given");
      this.current.insert(piece, column, row);
      came.push([column, row]);
    });
  }
}

// A map's walls and places, to draw. The client has the walls round the player; the admin listener gives
// the places, and the rest of a large map for the overview.

import type { MapInfo, Pair, TileClass, View } from "../src/index.js";

export type Box = readonly [x: number, y: number, width: number, height: number];

export interface Terrain extends Places {
  readonly size: Pair;
  readonly tile: Pair;
  /** By column and row. True off the map. */
  isBlocked(x: number, y: number): boolean;
  classAt(x: number, y: number): TileClass | undefined;
}

export interface Places {
  readonly regions: readonly { name: string; safe: boolean; rect: Box; points: Pair[] | null }[];
  readonly portals: readonly { to: string; rect: Box }[];
}

/** One bit for each `step` × `step` tiles, in base64: each row in whole bytes, lowest bit first. */
interface Walls {
  step: number;
  columns: number;
  walls: string;
}

export async function fetchJson(path: string): Promise<unknown> {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`Could not load ${path}: ${await response.text()}`);
  return response.json();
}

/** Doors come from `view`, as it learns of them. */
export async function loadTerrain({ name, size, tile }: MapInfo, view: View): Promise<Terrain> {
  const about = (what: string) => fetchJson(`api/maps/${encodeURIComponent(name)}/${what}`);
  const [{ step, columns, walls }, places] =
    (await Promise.all([about("terrain"), about("places")])) as [Walls, Places];
  const [bits, rowBytes] = [atob(walls), Math.ceil(columns / 8)];
  const isBlocked = (x: number, y: number): boolean => {
    const known = view.classAt(x, y);
    if (known) return known !== "ground";
    const [column, row] = [Math.floor(x / step), Math.floor(y / step)];
    return ((bits.charCodeAt(row * rowBytes + (column >> 3)) >> (column & 7)) & 1) === 1;
  };
  return { ...places, size, tile, isBlocked, classAt: (x, y) => view.classAt(x, y) };
}

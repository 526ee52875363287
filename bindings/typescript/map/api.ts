// What the admin listener tells the page. src/net/admin has the other side.

import type { Pair } from "../src/index.js";
import type { Box } from "../play/terrain.js";

export type { Box, Pair };

export interface Overview {
  /** `behindMs` is the lag of the map's slowest shard. */
  maps: { name: string; entities: number; behindMs: number }[];
  canPlay: boolean;
  connections: number | null;
  sentBytes: number | null;
}

export interface Shard {
  entities: number;
  players: number;
  busyMs: number;
  ticksBehind: number;
  missedTicks: number;
  migrations: number;
}

export interface MapState {
  tick: number;
  tickMs: number;
  size: Pair;
  block: Pair;
  seams: number[];
  shards: Shard[];
  hazards: { name: string; rect: Box; msLeft: number }[];
  /** The monsters of its spawn areas, if it was opened without them. */
  unspawned: number;
  /** These two differ between runs of the server too. */
  terrainRevision: string;
  placesRevision: string;
}

export interface Walls {
  tile: Pair;
  step: number;
  columns: number;
  rows: number;
  walls: string;
}

export interface Presence {
  handle: number;
  kind: string;
  pos: Pair;
  shard: number;
  state: string;
  layers: Pair;
  pins: number;
  window: Box;
  client: string | null;
  cap: number | null;
  /** How many of each kind are in its view. */
  kinds: number[];
  held: number[];
  /** In sight by the rules, but its client has not been told. */
  withheld: number[];
  withheldCount: number;
}

export interface Entity {
  map: string;
  here: Presence | null;
}

export interface Verdict {
  sees: boolean;
  /** `text` is in a player's words, and `detail` has the engine's figures. */
  causes: { cause: string; text: string; detail: string | null }[];
}

/** The server answered, and said no. */
export class Refusal extends Error {}

export async function ask(parts: (string | number)[], query = ""): Promise<Response> {
  const response = await fetch(`api/${parts.map(encodeURIComponent).join("/")}${query}`, {
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response;
}

export async function askJson<T>(parts: (string | number)[], query = ""): Promise<T> {
  return (await ask(parts, query)).json() as Promise<T>;
}

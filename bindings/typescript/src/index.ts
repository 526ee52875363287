// The nearcast client for browsers, and for any runtime that has `WebSocket`.

import { Client, type Options } from "./client.js";
import { openWebSocket } from "./websocket.js";

export { Client, LoginError, type Options, type Transport, type TransportEvents } from "./client.js";
export { Motion } from "./motion.js";
export type { Point } from "./point.js";
export type { Step } from "./requests.js";
export { Terrain } from "./terrain.js";
export { Violation } from "./types.js";
export type {
  Close, CloseCode, Correction, Dir, Face, Hazard, Heights, Kind, MapInfo, Message, Mode, Move, Pair, Pos,
  Pose, Readers, Reason, Ride, Rule, Seen, Slot, Speeds, TileChange, Update, Want,
} from "./types.js";
export type { Grant, StepRules, TileClass } from "./types.js";
export type { Projectile, ProjectileGone } from "./types.js";
export { View } from "./view.js";

/** Logs in at a `ws://` or `wss://` address. Resolves once the player is in the world. */
export function connect(url: string | URL, options?: Options): Promise<Client> {
  return Client.over((events) => openWebSocket(url, events), options);
}

// What a view holds, and what one frame changes in it. Lengths are pixels, speeds px/s.

// Each list is in the order of its codes on the wire.
export const KINDS = ["player", "npc", "monster", "item", "decoration"] as const;
export const MODES = ["turn", "walk", "run", "charge", "teleport"] as const;
export const FACES = ["forward", "backward", "jump"] as const;
export const REASONS = ["outside", "not_granted", "too_far", "blocked", "occupied"] as const;
export const CLOSE_CODES = [
  "other", "malformed", "too_large", "version", "login", "replaced",
  "slow", "flood", "timeout", "full", "despawned", "shutdown",
] as const;
export const PROJECTILE_ENDS = ["range", "wall", "hit", "removed"] as const;
export const READERS = ["owner", "group", "all"] as const;
export const DIRS = [0, 1, 2, 3, 4, 5, 6, 7, null] as const;
/** From the lowest bit up. */
export const WANTS = ["slots", "pose", "rides", "projectiles", "prediction", "terrain", "clock", "resume"] as const;
export const TILE_CLASSES = ["ground", "wall", "door", "water", "fence", "pit", "lava", "thicket"] as const;

export type Kind = (typeof KINDS)[number];
export type Mode = (typeof MODES)[number];
export type Face = (typeof FACES)[number];
export type Reason = (typeof REASONS)[number];
export type CloseCode = (typeof CLOSE_CODES)[number];
export type TileClass = (typeof TILE_CLASSES)[number];
/** Whose clients get a slot: the entity's own, its group's too, or every viewer's. */
export type Readers = (typeof READERS)[number];
/** An addition to frames, which a client gets only if it asks. */
export type Want = (typeof WANTS)[number];
/** 0 to 7 clockwise from up, or none. */
export type Dir = (typeof DIRS)[number];

/** x to the right, y down. */
export interface Pos {
  readonly x: number;
  readonly y: number;
}

export interface Pose {
  /** The height. */
  readonly z: number;
  /** Degrees clockwise from up, in steps of a hundredth. */
  readonly yaw: number;
}

/** What a map lets a step do to the player's height. */
export interface Heights {
  readonly range: readonly [lowest: number, highest: number];
  /** The fastest climb or fall; 0 for no limit. */
  readonly rate: number;
  /** Only the game sets heights. */
  readonly fromGame: boolean;
}

/** A part of an entity's state that is sent by itself. Each kind of readers has the numbers 0 to 7. */
export interface Slot {
  readonly readers: Readers;
  readonly number: number;
  readonly bytes: Uint8Array;
}

/** An entity as the client knows it. The view changes it in place. */
export interface Seen extends Pos {
  readonly id: bigint;
  readonly kind: Kind;
  readonly dir: Dir;
  /** The game's own bytes about it. */
  readonly state: Uint8Array;
  /** There if the map has `heights`. */
  readonly pose?: Pose;
  /** Those that are not empty and that this client may read, by readers and number. Absent for none. */
  readonly slots?: readonly Slot[];
}

/** An entity's net move in one tick. */
export interface Move {
  readonly id: bigint;
  readonly from: Pos;
  readonly to: Pos;
  /** There if the map has `heights`. */
  readonly pose?: Pose;
  readonly mode: Mode;
  readonly face: Face;
  readonly dir: Dir;
  readonly speed: number;
  /** The tick of the move, which orders one entity's moves. */
  readonly sequence: number;
}

/** Where the player really is after a refused step. */
export interface Correction extends Pos {
  readonly dir: Dir;
  readonly reason: Reason;
  readonly pose?: Pose;
}

/** Bytes from the game. */
export interface Message {
  /** The entity whose viewers it was sent to, if it was sent that way. */
  readonly about: bigint | null;
  readonly bytes: Uint8Array;
}

/** A tile, by column and row, and whether it is blocked now. */
export interface TileChange extends Pos {
  readonly blocked: boolean;
}

/** Tiles that hurt for a while. */
export interface Hazard extends Pos {
  readonly id: bigint;
  /** The game's own number for what it looks like. */
  readonly look: number;
  readonly width: number;
  readonly height: number;
  /** The first tick in which it is no longer live. */
  readonly ends: number;
}

/** One entity on another. Both are in the view. */
export interface Ride {
  readonly rider: bigint;
  readonly carrier: bigint;
  /** From the carrier to the rider. */
  readonly offset: Pair;
  /** The rider's steps move the carrier. */
  readonly steers: boolean;
}

/** It is at its position when `delayMs` of `tick` have passed, and flies on until it is gone. */
export interface Projectile extends Pos {
  readonly id: bigint;
  /** The game's own number for what it looks like. */
  readonly look: number;
  readonly velocity: Pair;
  readonly tick: number;
  readonly delayMs: number;
  /** How long it takes for its range, if its position is where it was launched. */
  readonly ms: number | null;
}

export interface ProjectileGone {
  readonly id: bigint;
  /** Why and where it ended; null if it is only out of sight. */
  readonly end: (Pos & { readonly cause: (typeof PROJECTILE_ENDS)[number] }) | null;
}

export interface Speeds {
  readonly walk: number;
  readonly run: number;
}

/** Leave for one charge or teleport. It lasts for `ms` from the frame that told it. */
export interface Grant {
  readonly range: number;
  readonly ms: number;
}

/** How the player's steps are checked. While it steers, these are the rules of the carrier that they move. */
export interface StepRules {
  readonly crosses: readonly TileClass[];
  readonly euclidean: boolean;
  readonly cutCorners: boolean;
  /** Another actor's tile is closed to it, and with `solidActors` to the line of its step too. */
  readonly occupancy: boolean;
  readonly solidActors: boolean;
  readonly rooted: boolean;
  /** It rides without the steering, and so can only turn. */
  readonly carried: boolean;
  /** If it steers: from that carrier to itself. */
  readonly steers: Pos | null;
  readonly charge: Grant | null;
  readonly teleport: Grant | null;
}

export type Pair = readonly [x: number, y: number];

/** The map that the player is on. */
export interface MapInfo {
  readonly name: string;
  readonly size: Pair;
  readonly tile: Pair;
  readonly block: Pair;
  /** How many blocks the view reaches from the player's own. */
  readonly radius: Pair;
  /** How far an entity may be outside its block and keep it. */
  readonly margin: number;
  readonly tickMs: number;
  /** There if the map has poses, and the client wants them. */
  readonly heights?: Heights;
  /** There if the player is not told of those whom walls hide from it. */
  readonly wallsHide?: true;
}

/** Why a connection ended. */
export interface Close {
  /** `lost` if the connection ended with no word from the server. */
  readonly code: CloseCode | "lost";
  readonly text: string;
}

/** What one frame changed. Entities and hazards are named by id; look them up in the view. */
export interface Update {
  /** 0 in a frame that only pings, pongs or closes. */
  readonly tick: number;
  /** The view was emptied and starts again. */
  readonly enter: boolean;
  readonly gone: readonly bigint[];
  readonly appear: readonly bigint[];
  /** The player's own included. */
  readonly moves: readonly Move[];
  readonly correction: Correction | null;
  /** Whose state the game replaced. */
  readonly states: readonly bigint[];
  /** The slots that were filled, replaced or emptied. Those of one that appears too. */
  readonly slots: readonly (Slot & { readonly id: bigint })[];
  readonly messages: readonly Message[];
  readonly tiles: readonly TileChange[];
  readonly hazards: readonly bigint[];
  readonly hazardsGone: readonly bigint[];
  /** The riders whose rides ended or left the view, and those whose rides began or came into it. */
  readonly ridesEnded: readonly bigint[];
  readonly rides: readonly bigint[];
  /** The number of the last step that was taken or refused. */
  readonly answered: number | null;
  /** The frame carried the rules of the player's steps. */
  readonly stepRules: boolean;
  /** The pieces of terrain that came whole, by column and row. Each has 64 × 64 tiles. */
  readonly pieces: readonly Pair[];
  /** A probe's number, and how many microseconds before this tick's start it reached the host. */
  readonly echo: Pair | null;
  readonly projectilesGone: readonly ProjectileGone[];
  readonly projectiles: readonly bigint[];
  /** The frame carried a checksum of the view. */
  readonly checked: boolean;
  readonly ping: number | null;
  readonly pong: number | null;
  readonly close: Close | null;
  /** The first rule that the frame broke. */
  readonly violation: Violation | null;
}

/** An update that the view is still filling in. */
export type Draft = {
  -readonly [Key in keyof Update]: Update[Key] extends readonly (infer Item)[] ? Item[] : Update[Key];
};

/** The rules of `docs/protocol.md`. */
export type Rule =
  | "malformed" | "not_entered" | "tick_order" | "unknown_handle" | "second_appear" | "duplicate_id"
  | "two_moves" | "contradiction" | "payload" | "off_map" | "checksum";

/** A frame broke a rule, so the view may be wrong until the next enter. */
export class Violation extends Error {
  override readonly name = "Violation";

  constructor(readonly rule: Rule, detail: string) {
    super(`a frame breaks the rule ${rule}: ${detail}`);
  }
}

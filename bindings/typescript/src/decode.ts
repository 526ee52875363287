// Reads a whole frame into plain values, so that a damaged one is refused before it changes a view.

import { ByteBuffer, type Encoding } from "flatbuffers";

import type { Appear } from "./generated/appear.js";
import type { Enter } from "./generated/enter.js";
import { Frame } from "./generated/frame.js";
import type { LongMove } from "./generated/long-move.js";
import type { Move } from "./generated/move.js";
import type { Note } from "./generated/note.js";
import type { Pose as PoseRecord } from "./generated/pose.js";
import type { StepRules as ToldRules } from "./generated/step-rules.js";
import { PREFIX, announced } from "./splitter.js";
import {
  CLOSE_CODES, DIRS, FACES, KINDS, MODES, PROJECTILE_ENDS, READERS, REASONS, TILE_CLASSES, Violation, WANTS,
} from "./types.js";
import type {
  Close, Correction, Hazard, MapInfo, Move as Told, Pair, Pose, Projectile, ProjectileGone, Ride, Seen, Slot,
  Speeds, StepRules, TileChange, TileClass, Want,
} from "./types.js";

const MAP_SIDE = 2 ** 20;
const HANDLES = 2 ** 24;
const SLOTS = [0, 1, 2, 3, 4, 5, 6, 7];

export interface Arrival {
  handle: number;
  seen: Omit<Seen, "state">;
}

export interface MoveRecord extends Pick<Told, "mode" | "face" | "dir" | "speed" | "pose"> {
  handle: number;
  /** Whether `x` and `y` are only the low ten bits. */
  short: boolean;
  x: number;
  y: number;
}

export interface NoteRecord {
  handle: number;
  length: number;
}

/** With handles. */
export interface RideRecord extends Pick<Ride, "offset" | "steers"> {
  rider: number;
  carrier: number;
}

export interface Decoded {
  tick: number;
  enter: (Arrival & { map: MapInfo; state: Uint8Array; wants: Want[]; hostTick: number; terrainHash: bigint }) | null;
  gone: number[];
  appear: (Arrival & { length: number })[];
  moves: MoveRecord[];
  payload: Uint8Array;
  states: NoteRecord[];
  messages: NoteRecord[];
  checksum: number | null;
  reset: number | null;
  correction: Correction | null;
  speeds: Speeds | null;
  tiles: (TileChange & { tileClass: TileClass })[];
  hazards: Hazard[];
  hazardsGone: bigint[];
  ridesEnded: number[];
  rides: RideRecord[];
  answered: number | null;
  stepRules: StepRules | null;
  echo: Pair | null;
  terrain: Uint8Array;
  ticket: string;
  /** Their poses are in the appears and moves. */
  poses: Pose[];
  slots: (NoteRecord & Omit<Slot, "bytes">)[];
  slotPayload: Uint8Array;
  projectilesGone: ProjectileGone[];
  projectiles: Projectile[];
}

export interface Control {
  ping: number | null;
  pong: number | null;
  close: Close | null;
}

function malformed(detail: string): never {
  throw new Violation("malformed", detail);
}

/** FlatBuffers for JavaScript has no verifier, and reads zeros past the end. This refuses to. */
class CheckedBuffer extends ByteBuffer {
  private within(offset: number, length: number): number {
    if (offset < 0 || length < 0 || offset + length > this.capacity()) {
      malformed("an offset or length points outside the frame");
    }
    return offset;
  }

  override readUint8(offset: number): number {
    return super.readUint8(this.within(offset, 1));
  }

  override readUint16(offset: number): number {
    return super.readUint16(this.within(offset, 2));
  }

  override readInt32(offset: number): number {
    return super.readInt32(this.within(offset, 4));
  }

  override __vector_len(offset: number): number {
    const length = super.__vector_len(offset);
    this.within(this.__vector(offset), length);
    return length;
  }

  override __string(offset: number, encoding?: Encoding): string | Uint8Array {
    this.__vector_len(offset);
    return super.__string(offset, encoding);
  }
}

function known<T>(what: string, values: readonly T[], code: number): T {
  const value = values[code];
  return value === undefined ? malformed(`unknown ${what} ${code}`) : value;
}

function list<In, Out>(length: number, at: (index: number) => In | null, read: (item: In, index: number) => Out): Out[] {
  const items: Out[] = [];
  for (let index = 0; index < length; index++) {
    items.push(read(at(index) ?? malformed("a list is cut short"), index));
  }
  return items;
}

function poseOf(record: PoseRecord): Pose {
  return { z: record.z(), yaw: (record.yaw() % 36_000) / 100 };
}

/** To be spread into a value that has a pose only on some maps. */
function posed(pose: Pose | null | undefined): { pose?: Pose } {
  return pose ? { pose } : {};
}

function arrival(from: Appear | Enter, kind: number, pose?: Pose | null): Arrival {
  const handle = from.handle();
  if (handle === 0 || handle >= HANDLES) malformed(`${handle} is no handle`);
  const [id, x, y, dir] = [from.id(), from.x(), from.y(), known("direction", DIRS, from.dir())];
  return { handle, seen: { id, kind: known("kind", KINDS, kind), x, y, dir, ...posed(pose) } };
}

function entered(enter: Enter): Decoded["enter"] {
  const [heights, pose] = [enter.heights(), enter.pose()];
  const map: MapInfo = {
    name: enter.map() ?? malformed("enter names no map"),
    size: [enter.width(), enter.height()],
    tile: [enter.tileWidth(), enter.tileHeight()],
    block: [enter.blockWidth(), enter.blockHeight()],
    radius: [enter.radiusX(), enter.radiusY()],
    margin: enter.margin(),
    tickMs: enter.tickMs(),
    ...(enter.wallsHide() && { wallsHide: true }),
    ...(heights && {
      heights: { range: [heights.minZ(), heights.maxZ()], rate: heights.rate(), fromGame: heights.fromGame() },
    }),
  };
  if (Math.min(...map.size, ...map.tile, ...map.block) === 0 || Math.max(...map.size, ...map.tile) > MAP_SIDE) {
    malformed("enter gives an impossible map, tile or block size");
  }
  const state = Uint8Array.from(enter.stateArray() ?? []);
  const wants = WANTS.filter((_, bit) => (enter.wants() >>> bit) & 1);
  const me = arrival(enter, KINDS.indexOf("player"), pose && poseOf(pose));
  return { ...me, map, state, wants, hostTick: enter.hostTick(), terrainHash: enter.terrainHash() };
}

function manner(mode: number, face: number, dir: number): Pick<Told, "mode" | "face" | "dir"> {
  return {
    mode: known("mode", MODES, mode),
    face: known("face", FACES, face),
    dir: known("direction", DIRS, dir),
  };
}

function shortMove(move: Move, pose?: Pose): MoveRecord {
  const [who, to] = [move.who(), move.to()];
  const how = manner((who >>> 24) & 3, (who >>> 26) & 3, who >>> 28);
  const [x, y] = [to & 1023, (to >>> 10) & 1023];
  return { handle: who % HANDLES, short: true, x, y, speed: to >>> 20, ...how, ...posed(pose) };
}

function longMove(move: LongMove, pose?: Pose): MoveRecord {
  const how = manner(move.mode(), (move.heading() >>> 4) & 3, move.heading() & 15);
  return { handle: move.handle(), short: false, x: move.x(), y: move.y(), speed: move.speed(), ...how, ...posed(pose) };
}

function note(record: Note): NoteRecord {
  return { handle: record.handle(), length: record.length() };
}

function tileClass(blocked: boolean, code: number): TileClass {
  return blocked ? (TILE_CLASSES[Math.max(code, 1)] ?? "wall") : "ground";
}

function stepRules(told: ToldRules): StepRules {
  const grant = (range: number, ms: number) => (ms > 0 ? { range, ms } : null);
  return {
    crosses: TILE_CLASSES.filter((_, bit) => ((told.crosses() || 1) >> bit) & 1),
    euclidean: told.euclidean(),
    cutCorners: told.cutCorners(),
    occupancy: told.occupancy(),
    solidActors: told.solidActors(),
    rooted: told.rooted(),
    carried: told.carried(),
    steers: told.steers() ? { x: told.dx(), y: told.dy() } : null,
    charge: grant(told.chargeRange(), told.chargeMs()),
    teleport: grant(told.teleportRange(), told.teleportMs()),
  };
}

function world(frame: Frame): Decoded {
  const [enter, correction, speeds] = [frame.enter(), frame.correction(), frame.speeds()];
  const [rules, echo] = [frame.stepRules(), frame.echo()];
  const poses = list(frame.posesLength(), (n) => frame.poses(n), poseOf);
  const [firstLong, firstShort] = [frame.appearLength(), frame.appearLength() + frame.longMovesLength()];
  const correctionPose = frame.correctionPose();
  return {
    tick: frame.tick(),
    enter: enter && entered(enter),
    gone: list(frame.goneLength(), (n) => frame.gone(n), Number),
    appear: list(frame.appearLength(), (n) => frame.appear(n), (appear, n) => ({
      ...arrival(appear, appear.kind(), poses[n]),
      length: appear.length(),
    })),
    moves: [
      ...list(frame.movesLength(), (n) => frame.moves(n), (move, n) => shortMove(move, poses[firstShort + n])),
      ...list(frame.longMovesLength(), (n) => frame.longMoves(n), (move, n) => longMove(move, poses[firstLong + n])),
    ],
    payload: frame.payloadArray() ?? new Uint8Array(),
    states: list(frame.statesLength(), (n) => frame.states(n), note),
    messages: list(frame.messagesLength(), (n) => frame.messages(n), note),
    checksum: frame.checksum(),
    reset: frame.reset(),
    correction: correction && {
      x: correction.x(),
      y: correction.y(),
      dir: known("direction", DIRS, correction.dir()),
      reason: known("reason", REASONS, correction.reason()),
      ...posed(correctionPose && poseOf(correctionPose)),
    },
    speeds: speeds && { walk: speeds.walk(), run: speeds.run() },
    tiles: list(frame.tilesLength(), (n) => frame.tiles(n), (tile) => ({
      x: tile.x(), y: tile.y(), blocked: tile.blocked(), tileClass: tileClass(tile.blocked(), tile.tileClass()),
    })),
    hazards: list(frame.hazardsLength(), (n) => frame.hazards(n), (hazard) => ({
      id: hazard.id(), look: hazard.look(), x: hazard.x(), y: hazard.y(),
      width: hazard.width(), height: hazard.height(), ends: hazard.ends(),
    })),
    hazardsGone: list(frame.hazardsGoneLength(), (n) => frame.hazardsGone(n), BigInt),
    ridesEnded: list(frame.ridesEndedLength(), (n) => frame.ridesEnded(n), Number),
    rides: list(frame.ridesLength(), (n) => frame.rides(n), (ride): RideRecord => ({
      rider: ride.rider(), carrier: ride.carrier(), offset: [ride.dx(), ride.dy()], steers: ride.steers(),
    })),
    answered: frame.answered() || null,
    stepRules: rules && stepRules(rules),
    echo: echo && [echo.probe(), echo.earlyUs()],
    terrain: frame.terrainArray() ?? new Uint8Array(),
    ticket: new TextDecoder().decode(frame.ticketArray() ?? undefined),
    poses,
    slots: list(frame.slotsLength(), (n) => frame.slots(n), (slot) => ({
      handle: slot.handle(), length: slot.length(),
      readers: known("readers", READERS, slot.readers()), number: known("slot", SLOTS, slot.number()),
    })),
    slotPayload: frame.slotPayloadArray() ?? new Uint8Array(),
    projectilesGone: list(frame.projectilesGoneLength(), (n) => frame.projectilesGone(n), (gone) => {
      const cause = PROJECTILE_ENDS.at(gone.cause());
      return { id: gone.id(), end: cause ? { cause, x: gone.x(), y: gone.y() } : null };
    }),
    projectiles: list(frame.projectilesLength(), (n) => frame.projectiles(n), (told): Projectile => ({
      id: told.id(), look: told.look(), x: told.x(), y: told.y(), velocity: [told.vx(), told.vy()],
      tick: frame.tick(), delayMs: told.delayMs(), ms: told.ms() || null,
    })),
  };
}

function isEmpty(field: unknown): boolean {
  return field === null || (field as { length?: number }).length === 0;
}

/** Throws a `Violation`. `world` is null in a frame that only pings, pongs or closes. */
export function decode(bytes: Uint8Array): { control: Control; world: Decoded | null } {
  if (announced(bytes) !== bytes.length - PREFIX) {
    malformed(`the size prefix does not match the ${bytes.length} bytes given`);
  }
  const frame = Frame.getSizePrefixedRootAsFrame(new CheckedBuffer(bytes));
  const close = frame.close();
  const control: Control = {
    ping: frame.ping(),
    pong: frame.pong(),
    close: close && { code: CLOSE_CODES.at(close.code()) ?? "other", text: close.text() ?? "" },
  };
  const { tick, ...fields } = world(frame);
  const isControl = tick === 0 && Object.values(fields).every(isEmpty);
  return { control, world: isControl ? null : { tick, ...fields } };
}

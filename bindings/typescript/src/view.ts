// What one player sees. Frames go in; no socket or clock is inside.

import { checkStep, lineOfSight } from "./check.js";
import { type Arrival, type Decoded, type MoveRecord, decode } from "./decode.js";
import type { Step } from "./requests.js";
import { type Terrain, Terrains } from "./terrain.js";
import { READERS, Violation } from "./types.js";
import type {
  Draft, Hazard, MapInfo, Pos, Projectile, Reason, Ride, Rule, Seen, Slot, Speeds, StepRules, TileChange,
  TileClass, Update, Want,
} from "./types.js";

const USUAL_RULES: StepRules = {
  crosses: ["ground"], euclidean: false, cutCorners: false, occupancy: false, solidActors: false,
  rooted: false, carried: false, steers: null, charge: null, teleport: null,
};

interface Held {
  seen: { -readonly [Key in keyof Seen]: Seen[Key] };
  /** The tick of the last frame that gave its position, and whether a move gave it. */
  toldIn: number;
  moved: boolean;
}

function refuse(rule: Rule, detail: string): never {
  throw new Violation(rule, detail);
}

/** Notes the first rule that `work` breaks, so that the rest of the frame can still be read. */
function attempt(update: Draft, work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    update.violation ??= error;
  }
}

/** Tick numbers wrap. */
function isAfter(a: number, b: number): boolean {
  return ((a - b) | 0) > 0;
}

/** The one coordinate within -512..511 of `held` that has these low ten bits. */
function near(low: number, held: number): number {
  return held + (((low - held) << 22) >> 22);
}

function onMap(map: MapInfo, { x, y }: Pos): void {
  if (x < 0 || y < 0 || x >= map.size[0] || y >= map.size[1]) refuse("off_map", `(${x}, ${y}) is given`);
}

function bySlot(a: Slot, b: Slot): number {
  return READERS.indexOf(a.readers) - READERS.indexOf(b.readers) || a.number - b.number;
}

function checksumTerm(handle: number, { x, y }: Pos): number {
  const mix = (value: bigint) => BigInt.asUintN(64, value * 0x9e37_79b9_7f4a_7c15n);
  const mixed = mix((BigInt(handle) << 40n) | (BigInt(x) << 20n) | BigInt(y));
  return Number(mix(mixed ^ (mixed >> 32n)) >> 32n);
}

/** One player's picture of the world. It checks every frame against every rule that a client can. */
export class View {
  #map: MapInfo | null = null;
  #tick = 0;
  #reset = 0;
  #speeds: Speeds = { walk: 0, run: 0 };
  #exact = false;
  #wants: readonly Want[] = [];
  /** The player's handle. Its entry in `#held` is like any other. */
  #me = 0;
  readonly #held = new Map<number, Held>();
  readonly #byId = new Map<bigint, Seen>();
  readonly #hazards = new Map<bigint, Hazard>();
  /** By the rider's id, and the same by its handle. */
  readonly #rides = new Map<bigint, Ride>();
  readonly #riders = new Map<number, bigint>();
  readonly #projectiles = new Map<bigint, Projectile>();
  readonly #tiles = new Map<string, TileChange>();
  /** Of the same tiles, by column + 2^20 × row. */
  readonly #classes = new Map<number, TileClass>();
  readonly #terrains = new Terrains();
  #stepRules = USUAL_RULES;
  #ticket: string | null = null;
  /** What a gateway has added to the host's ticks. */
  #tickShift = 0;
  /** Its connection is a new one, whose ticks need not follow those before. */
  #awaitsEnter = true;

  /** Null before the first enter. */
  get map(): MapInfo | null {
    return this.#map;
  }

  /** The additions that its frames have: those that were asked for and that the server knows. */
  get wants(): readonly Want[] {
    return this.#wants;
  }

  /** The player, as the server last told it. Null before the first enter. */
  get me(): Seen | null {
    return this.#held.get(this.#me)?.seen ?? null;
  }

  /** The tick of the last frame about the world. */
  get tick(): number {
    return this.#tick;
  }

  /** What steps must carry. When it changes, steps already sent no longer count: go on from `me`. */
  get reset(): number {
    return this.#reset;
  }

  get speeds(): Speeds {
    return this.#speeds;
  }

  /** How the player's steps are checked. It needs the addition "prediction". */
  get stepRules(): StepRules {
    return this.#stepRules;
  }

  /** The token that gets this player back after a lost connection. It needs the addition "resume". */
  get ticket(): string | null {
    return this.#ticket;
  }

  /** What is known of this map's terrain. */
  get terrain(): Terrain {
    return this.#terrains.current;
  }

  /** Whether every frame from the last enter on kept the rules. */
  get exact(): boolean {
    return this.#exact;
  }

  /** How many are in view, the player left out. */
  get size(): number {
    return Math.max(this.#held.size - 1, 0);
  }

  get hazards(): ReadonlyMap<bigint, Hazard> {
    return this.#hazards;
  }

  /** What rides what, by the rider's id, for a client that wants `rides`. */
  get rides(): ReadonlyMap<bigint, Ride> {
    return this.#rides;
  }

  /** The projectiles in view, by id, for a client that wants `projectiles`. */
  get projectiles(): ReadonlyMap<bigint, Projectile> {
    return this.#projectiles;
  }

  /** The entity with this id, which may be the player. */
  get(id: bigint): Seen | undefined {
    return this.#byId.get(id);
  }

  /** Everyone in view but the player. */
  *entities(): Generator<Seen> {
    for (const [handle, { seen }] of this.#held) if (handle !== this.#me) yield seen;
  }

  /** Whether a tile is blocked, if the server has said; otherwise it is as the map's file has it. */
  tile(x: number, y: number): boolean | undefined {
    return this.#tiles.size === 0 ? undefined : this.#tiles.get(`${x},${y}`)?.blocked;
  }

  /** Every tile that the server has spoken of. */
  tiles(): Iterable<TileChange> {
    return this.#tiles.values();
  }

  /** Keeps a terrain that the game has shipped or stored, for whenever a map has its hash. */
  addTerrain(terrain: Terrain): void {
    this.#terrains.add(terrain);
  }

  /**
   * What a tile is now, by the terrain and the tiles that the game has set. Off the map it is a wall.
   * Undefined while its piece of the terrain is not here.
   */
  classAt(x: number, y: number): TileClass | undefined {
    const map = this.#map;
    if (!map) return undefined;
    if (x < 0 || y < 0 || x * map.tile[0] >= map.size[0] || y * map.tile[1] >= map.size[1]) return "wall";
    return this.#classes.get(x + 2 ** 20 * y) ?? this.#terrains.current.classAt(x, y);
  }

  /** Whether no tile that stops sight is between two pixels, or on either, as the server judges it. */
  lineOfSight(from: Pos, to: Pos): boolean {
    return lineOfSight(this, from, to);
  }

  /**
   * Why the server would refuse a step from `from` at the player's height, or null, if earlier steps had spent so much of the
   * 1,200 ms that a player can save up. A tile that is not known counts as a wall if the server sends
   * terrain, and else as ground.
   */
  checkStep(from: Pos, step: Step, spentMs = 0): Reason | null {
    return checkStep(this, { x: from.x, y: from.y, z: this.me?.pose?.z ?? 0 }, step, Math.round(1000 * spentMs));
  }

  /** @internal A tick as the map's host numbers it. */
  hostTick(tick: number): number {
    return (tick - this.#tickShift) >>> 0;
  }

  /** @internal It stays as it is until another connection brings an enter. */
  awaitEnter(dropsTicket: boolean): void {
    this.#awaitsEnter = true;
    if (dropsTicket) this.#ticket = null;
  }

  /**
   * Applies one whole frame, size prefix included. One that breaks a rule has `violation` set, and
   * as much of it is applied as makes sense.
   */
  apply(bytes: Uint8Array): Update {
    const update: Draft = {
      tick: 0, enter: false, gone: [], appear: [], moves: [], correction: null, states: [], slots: [],
      messages: [], tiles: [], hazards: [], hazardsGone: [], checked: false,
      answered: null, stepRules: false, pieces: [], echo: null,
      ridesEnded: [], rides: [], projectilesGone: [], projectiles: [],
      ping: null, pong: null, close: null, violation: null,
    };
    attempt(update, () => {
      const { control, world } = decode(bytes);
      Object.assign(update, control);
      if (world) this.#read(world, update);
    });
    if (update.violation) this.#exact = false;
    return update;
  }

  #read(frame: Decoded, update: Draft): void {
    update.tick = frame.tick;
    if (!this.#awaitsEnter && !isAfter(frame.tick, this.#tick)) {
      refuse("tick_order", `tick ${frame.tick} follows tick ${this.#tick}`);
    }
    this.#tick = frame.tick;
    if (frame.enter) this.#enter(frame.enter, update);
    const map = (this.#awaitsEnter ? null : this.#map) ?? refuse("not_entered", "the first frame has no enter");

    let taken = 0;
    const take = (length: number): Uint8Array => {
      if (taken + length > frame.payload.length) refuse("payload", "the lengths add up to too much");
      return Uint8Array.from(frame.payload.subarray(taken, (taken += length)));
    };
    const each = <T>(items: T[], work: (item: T) => void): void => {
      for (const item of items) attempt(update, () => work(item));
    };
    attempt(update, () => {
      const due = map.heights ? frame.appear.length + frame.moves.length : 0;
      if (frame.poses.length !== due) refuse("payload", "the poses do not match the appears and moves");
    });
    each(frame.gone, (handle) => update.gone.push(this.#forget(handle)));
    each(frame.appear, (appear) => update.appear.push(this.#hold(map, appear, take(appear.length))));
    each(frame.moves, (move) => this.#move(map, move, update));
    each(frame.states, ({ handle, length }) => {
      const [state, { seen }] = [take(length), this.#find(handle)];
      seen.state = state;
      update.states.push(seen.id);
    });
    each(frame.messages, ({ handle, length }) => {
      update.messages.push({ bytes: take(length), about: this.#held.get(handle)?.seen.id ?? null });
      if (handle !== 0) this.#find(handle);
    });
    attempt(update, () => {
      if (taken < frame.payload.length) refuse("payload", "some bytes belong to nothing");
    });
    attempt(update, () => this.#fill(frame, update));
    attempt(update, () => this.#ownAffairs(map, frame, update));
    each(frame.tiles, ({ tileClass, ...tile }) => {
      onMap(map, { x: tile.x * map.tile[0], y: tile.y * map.tile[1] });
      this.#tiles.set(`${tile.x},${tile.y}`, tile);
      this.#classes.set(tile.x + 2 ** 20 * tile.y, tileClass);
      update.tiles.push(tile);
    });
    this.#burn(frame, update);
    each(frame.ridesEnded, (handle) => {
      const id = this.#riders.get(handle) ?? refuse("unknown_handle", `handle ${handle} rides nothing`);
      this.#riders.delete(handle);
      this.#rides.delete(id);
      update.ridesEnded.push(id);
    });
    each(frame.rides, (ride) => {
      const [rider, carrier] = [this.#find(ride.rider).seen.id, this.#find(ride.carrier).seen.id];
      this.#riders.set(ride.rider, rider);
      this.#rides.set(rider, { ...ride, rider, carrier });
      update.rides.push(rider);
    });
    [update.answered, update.stepRules, update.echo] = [frame.answered, frame.stepRules !== null, frame.echo];
    this.#stepRules = frame.stepRules ?? this.#stepRules;
    this.#ticket = frame.ticket || this.#ticket;
    attempt(update, () => this.#terrains.take(frame.terrain, map, update.pieces));
    each(frame.projectilesGone, (gone) => {
      if (!this.#projectiles.delete(gone.id)) refuse("unknown_handle", `projectile ${gone.id} is not held`);
      if (gone.end) onMap(map, gone.end);
      update.projectilesGone.push(gone);
    });
    each(frame.projectiles, (told) => {
      if (this.#projectiles.has(told.id)) refuse("second_appear", `projectile ${told.id} is held already`);
      onMap(map, told);
      this.#projectiles.set(told.id, told);
      update.projectiles.push(told.id);
    });
    update.checked = frame.checksum !== null;
    if (update.checked && frame.checksum !== this.#checksum()) {
      refuse("checksum", "the view does not add up to the server's");
    }
  }

  #enter(enter: NonNullable<Decoded["enter"]>, update: Draft): void {
    onMap(enter.map, enter.seen);
    for (const table of [this.#held, this.#byId, this.#hazards, this.#tiles]) table.clear();
    for (const table of [this.#rides, this.#riders, this.#projectiles]) table.clear();
    [this.#map, this.#me, this.#exact, update.enter] = [enter.map, enter.handle, true, true];
    this.#wants = enter.wants;
    this.#classes.clear();
    this.#terrains.enter(enter.terrainHash);
    [this.#stepRules, this.#awaitsEnter] = [USUAL_RULES, false];
    this.#tickShift = enter.wants.includes("clock") ? update.tick - enter.hostTick : 0;
    this.#hold(enter.map, enter, enter.state);
  }

  #find(handle: number): Held {
    return this.#held.get(handle) ?? refuse("unknown_handle", `handle ${handle} is not held`);
  }

  #forget(handle: number): bigint {
    if (handle === this.#me) refuse("unknown_handle", "gone names the player itself");
    const { id } = this.#find(handle).seen;
    this.#held.delete(handle);
    this.#byId.delete(id);
    return id;
  }

  #hold(map: MapInfo, arrival: Arrival, state: Uint8Array): bigint {
    const [handle, seen] = [arrival.handle, { ...arrival.seen, state }];
    if (this.#held.has(handle)) refuse("second_appear", `handle ${handle} is held already`);
    if (this.#byId.has(seen.id)) refuse("duplicate_id", `id ${seen.id} is held already`);
    onMap(map, seen);
    this.#held.set(handle, { seen, toldIn: this.#tick, moved: false });
    this.#byId.set(seen.id, seen);
    return seen.id;
  }

  #move(map: MapInfo, { handle, short, x, y, ...manner }: MoveRecord, update: Draft): void {
    const held = this.#find(handle);
    const { seen } = held;
    const from = { x: seen.x, y: seen.y };
    const to = short ? { x: near(x, from.x), y: near(y, from.y) } : { x, y };
    if (held.toldIn === this.#tick) {
      if (held.moved) refuse("two_moves", `id ${seen.id} moves twice`);
      if (to.x !== from.x || to.y !== from.y) refuse("contradiction", `id ${seen.id} is in two places`);
    }
    onMap(map, to);
    [held.toldIn, held.moved] = [this.#tick, true];
    [seen.x, seen.y, seen.dir] = [to.x, to.y, manner.dir ?? seen.dir];
    if (manner.pose) seen.pose = manner.pose;
    update.moves.push({ id: seen.id, from, to, ...manner, sequence: this.#tick });
  }

  #fill({ slots, slotPayload }: Decoded, update: Draft): void {
    let taken = 0;
    for (const { handle, length, readers, number } of slots) {
      if (taken + length > slotPayload.length) refuse("payload", "the slots add up to too much");
      const slot = { readers, number, bytes: Uint8Array.from(slotPayload.subarray(taken, (taken += length))) };
      const { seen } = this.#find(handle);
      const kept = (seen.slots ?? []).filter((other) => bySlot(other, slot) !== 0);
      if (length > 0) kept.push(slot);
      if (kept.length > 0) seen.slots = kept.sort(bySlot);
      else delete seen.slots;
      update.slots.push({ id: seen.id, ...slot });
    }
    if (taken < slotPayload.length) refuse("payload", "some bytes belong to no slot");
  }

  #ownAffairs(map: MapInfo, { enter, speeds, reset, correction }: Decoded, update: Draft): void {
    this.#speeds = speeds ?? this.#speeds;
    this.#reset = reset ?? this.#reset;
    if (enter && !speeds) refuse("malformed", "enter comes without speeds");
    if ((enter ?? correction) && reset === null) refuse("malformed", "the reset number is missing");
    if (!correction) return;
    onMap(map, correction);
    const { seen } = this.#find(this.#me);
    [seen.x, seen.y, seen.dir] = [correction.x, correction.y, correction.dir];
    if (correction.pose) seen.pose = correction.pose;
    update.correction = correction;
  }

  #burn(frame: Decoded, update: Draft): void {
    const ended = [...this.#hazards.values()].filter(({ ends }) => !isAfter(ends, frame.tick));
    // One that ended may be gone already, so an unknown id breaks no rule.
    const gone = frame.hazardsGone.concat(ended.map(({ id }) => id));
    update.hazardsGone = gone.filter((id) => this.#hazards.delete(id));
    for (const hazard of frame.hazards) this.#hazards.set(hazard.id, hazard);
    update.hazards = frame.hazards.map(({ id }) => id);
  }

  #checksum(): number {
    let sum = 0;
    for (const [handle, { seen }] of this.#held) sum = (sum + checksumTerm(handle, seen)) >>> 0;
    return sum;
  }
}

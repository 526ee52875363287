// The server's checks of steps and of sight, on what a view holds.

import type { Step } from "./requests.js";
import type { Heights, Mode, Pos, Reason, TileClass } from "./types.js";
import type { View } from "./view.js";

/** The most that a player can save up, in microseconds. */
export const ALLOWANCE = 1_200_000;
const SEE_THROUGH: readonly TileClass[] = ["ground", "water", "fence", "pit", "lava"];

type Start = Pos & { readonly z: number };

export function isSame(a: Pos, b: Pos): boolean {
  return a.x === b.x && a.y === b.y;
}

export function tileOf({ map }: View, { x, y }: Pos): Pos {
  return { x: Math.floor(x / (map?.tile[0] ?? 1)), y: Math.floor(y / (map?.tile[1] ?? 1)) };
}

function contains({ map }: View, { x, y }: Pos): boolean {
  return map !== null && x >= 0 && y >= 0 && x < map.size[0] && y < map.size[1];
}

export function stops(view: View, crosses: readonly TileClass[], x: number, y: number): boolean {
  const known = view.classAt(x, y);
  return known ? !crosses.includes(known) : view.wants.includes("terrain");
}

/**
 * Whether `passes` holds for each tile that the line touches after its first, given with the one before.
 * The line runs between pixel centres, and every number here is whole and below 2^53.
 */
function everyTile(view: View, from: Pos, to: Pos, passes: (tile: Pos, left: Pos) => boolean): boolean {
  const [width, height] = view.map?.tile ?? [1, 1];
  const [dx, dy, end] = [to.x - from.x, to.y - from.y, tileOf(view, to)];
  const toEdge = (pixel: number, side: number, delta: number) => {
    const behind = 2 * (pixel % side) + 1;
    return delta > 0 ? 2 * side - behind : behind;
  };
  const [perColumn, perRow] = [2 * width * Math.abs(dy), 2 * height * Math.abs(dx)];
  const shift = Math.sign(dy) * Math.abs(dx) - Math.sign(dx) * Math.abs(dy);
  const leadAtCorner = Math.abs(shift) < Math.min(perColumn, perRow) ? shift : 0;
  // Below zero the line next crosses into another column, above into another row; at zero both.
  let lead = toEdge(from.x, width, dx) * Math.abs(dy) - toEdge(from.y, height, dy) * Math.abs(dx);
  for (let at = tileOf(view, from); !isSame(at, end); ) {
    const side = lead === leadAtCorner && at.x !== end.x && at.y !== end.y ? 0 : lead;
    const next = { x: at.x + (side <= 0 ? Math.sign(dx) : 0), y: at.y + (side >= 0 ? Math.sign(dy) : 0) };
    lead += (side <= 0 ? perColumn : 0) - (side >= 0 ? perRow : 0);
    if (!passes(next, at)) return false;
    at = next;
  }
  return true;
}

function isClear(view: View, from: Pos, to: Pos, crosses: readonly TileClass[], cutCorners: boolean): boolean {
  const walls = (x: number, y: number) => Number(stops(view, crosses, x, y));
  return contains(view, from) && contains(view, to) && everyTile(view, from, to, ({ x, y }, left) =>
    walls(x, y) === 0 && (left.x === x || left.y === y || walls(left.x, y) + walls(x, left.y) <= Number(cutCorners)));
}

export function lineOfSight(view: View, from: Pos, to: Pos): boolean {
  const whole = ({ x, y }: Pos) => ({ x: Math.floor(x), y: Math.floor(y) });
  const { x, y } = tileOf(view, from);
  return isClear(view, whole(from), whole(to), SEE_THROUGH, true) && !stops(view, SEE_THROUGH, x, y);
}

/** Where the entity that the player's steps move is, when the player is at `pos`. */
export function ofLead({ stepRules: { steers } }: View, { x, y }: Pos): Pos {
  return { x: x - (steers?.x ?? 0), y: y - (steers?.y ?? 0) };
}

/** By the map's measure. */
export function distance(view: View, from: Pos, to: Pos): number {
  const [dx, dy] = [Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
  return view.stepRules.euclidean ? Math.sqrt(dx * dx + dy * dy) : Math.max(dx, dy);
}

export function speedOf({ speeds }: View, mode: Mode): number {
  if (mode === "charge") return Math.min(2 * speeds.run, 0xffff);
  return mode === "walk" || mode === "run" ? speeds[mode] : 0;
}

/** Of the allowance. */
export function costOf(view: View, from: Pos, to: Pos, mode: Mode): number {
  if (mode === "charge" || mode === "teleport" || isSame(from, to)) return 0;
  return Math.min(Math.floor((distance(view, from, to) * 1e6) / speedOf(view, mode)), 2 ** 32 - 1);
}

function checkFlat(view: View, start: Pos, step: Step, spent: number): Reason | null {
  const [{ stepRules: rules, map }, mode] = [view, step.mode ?? "walk"];
  const stays = isSame(start, step) && (mode === "walk" || mode === "run");
  if (((rules.carried || rules.steers) && mode === "turn") || (rules.carried && stays)) return null;
  const [from, to] = [ofLead(view, start), ofLead(view, step)];
  if (!map || !contains(view, step) || !contains(view, to)) return "outside";
  let isInRange: boolean;
  if (mode === "charge" || mode === "teleport") {
    const grant = rules[mode];
    if (!grant) return "not_granted";
    isInRange = distance(view, from, to) <= grant.range;
  } else {
    const isNear = Math.abs(to.x - from.x) <= map.tile[0] && Math.abs(to.y - from.y) <= map.tile[1];
    isInRange = isSame(from, to) || spent + costOf(view, from, to, mode) <= ALLOWANCE
      || (speedOf(view, mode) > 0 && spent <= ALLOWANCE / 2 && isNear);
  }
  if (!isInRange || rules.carried || (rules.rooted && !isSame(from, to))) return "too_far";
  const { x, y } = tileOf(view, to);
  const isFree = mode === "teleport"
    ? !stops(view, rules.crosses, x, y)
    : isClear(view, from, to, rules.crosses, rules.cutCorners);
  return isFree ? null : "blocked";
}

/** The map's limits, if the player's steps set its height. */
export function ownHeights({ map, stepRules }: View): Heights | undefined {
  return map?.heights?.fromGame || stepRules.carried ? undefined : map?.heights;
}

export function costOfClimb(view: View, from: Start, { z = from.z, mode }: Step): number {
  const rate = mode === "charge" || mode === "teleport" ? 0 : (ownHeights(view)?.rate ?? 0);
  return rate === 0 ? 0 : Math.floor((Math.abs(z - from.z) * 1e6) / rate);
}

/** All but other actors. */
export function checkGround(view: View, from: Start, step: Step, spent: number): Reason | null {
  const [flat, heights, { z = from.z, mode }] = [checkFlat(view, from, step, spent), ownHeights(view), step];
  if (!heights || z === from.z) return flat;
  if (z < Math.min(heights.range[0], from.z) || z > Math.max(heights.range[1], from.z)) return "outside";
  if (flat === "outside" || flat === "not_granted") return flat;
  const isInRange = mode === "charge" || mode === "teleport"
    ? Math.abs(z - from.z) <= (view.stepRules[mode]?.range ?? 0)
    : heights.rate === 0 || spent + costOfClimb(view, from, step) <= ALLOWANCE;
  return isInRange && !view.stepRules.rooted ? flat : "too_far";
}

function isBarred(view: View, start: Pos, step: Step): boolean {
  const [{ stepRules: rules, me }, from, to] = [view, ofLead(view, start), ofLead(view, step)];
  if (!me || !rules.occupancy || step.mode === "turn" || isSame(tileOf(view, from), tileOf(view, to))) return false;
  const taken = [...view.entities()]
    .filter(({ id, kind }) => kind !== "item" && kind !== "decoration" && !view.rides.has(id))
    .filter((seen) => !rules.steers || !isSame(seen, ofLead(view, me)))
    .map((seen) => tileOf(view, seen));
  const isFree = (tile: Pos) => !taken.some((other) => isSame(other, tile));
  return !(rules.solidActors && step.mode !== "teleport" ? everyTile(view, from, to, isFree) : isFree(tileOf(view, to)));
}

export function checkStep(view: View, from: Start, step: Step, spent: number): Reason | null {
  if (![from.x, from.y, step.x, step.y, step.z ?? 0].every(Number.isInteger)) throw new RangeError("a step goes by whole pixels");
  return checkGround(view, from, step, spent) ?? (isBarred(view, from, step) ? "occupied" : null);
}

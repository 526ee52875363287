// Positions between whole pixels.

import type { Pos, Seen } from "./types.js";

/** Where to draw an entity. */
export type Point = Pos;

export function pointOf({ x, y }: Seen): Point {
  return { x, y };
}

/** The same but for its place on the ground. */
export function placed(point: Point, { x, y }: Pos): Point {
  return { ...point, x, y };
}

export function moved(point: Point, dx: number, dy: number): Point {
  return { ...point, x: point.x + dx, y: point.y + dy };
}

export function nearest({ x, y }: Pos): Pos {
  return { x: Math.floor(x + 0.5), y: Math.floor(y + 0.5) };
}

export function between(from: Point, to: Point, share: number): Point {
  return moved(from, (to.x - from.x) * share, (to.y - from.y) * share);
}

// Positions between whole pixels.

import type { Pos, Pose } from "./types.js";

/** Where to draw an entity. `z` and `yaw` are there if the client predicts, and 0 unless it gets poses. */
export type Point = Pos & Partial<Pose>;

export type Spot = Pos & Pose;

export function spotOf({ x, y, pose }: Pos & { pose?: Pose }): Spot {
  return { x, y, z: pose?.z ?? 0, yaw: pose?.yaw ?? 0 };
}

export function moved(spot: Spot, dx: number, dy: number, dz = 0): Spot {
  return { x: spot.x + dx, y: spot.y + dy, z: spot.z + dz, yaw: spot.yaw };
}

export function nearest({ x, y }: Pos): Pos {
  return { x: Math.floor(x + 0.5), y: Math.floor(y + 0.5) };
}

/** As the wire has it. */
export function roundYaw(degrees: number): number {
  return (((Math.round(degrees * 100) % 36_000) + 36_000) % 36_000) / 100;
}

/** It turns the shorter way round. */
export function between(from: Spot, to: Spot, share: number): Spot {
  const turn = ((to.yaw - from.yaw + 540) % 360) - 180;
  const yaw = (from.yaw + turn * share + 360) % 360;
  return { ...moved(from, (to.x - from.x) * share, (to.y - from.y) * share, (to.z - from.z) * share), yaw };
}

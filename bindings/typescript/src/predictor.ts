// Moves the player at once, and squares that with what the server answers.
//
// The player is where the server last had it, plus the steps that are on their way, plus a stretch that
// has been walked and not yet sent. The server drops the steps behind one that it refuses, so those are
// taken again from where the correction puts the player, as far as the walls now let them.

import {
  ALLOWANCE, checkGround, checkStep, costOf, costOfClimb, distance, isSame, ofLead, ownHeights, speedOf, stops, tileOf,
} from "./check.js";
import { LONGEST_GLIDE_MS } from "./playback.js";
import { type Spot, moved, nearest, roundYaw, spotOf } from "./point.js";
import type { Step } from "./requests.js";
import type { Dir, Pair, Pos, Reason, Update } from "./types.js";
import type { View } from "./view.js";

/** Of the allowance, what is left unused. */
const RESERVE = 100_000;
/** A little under the server's. */
const REFILL_PER_MS = 1020;
const MOST_PENDING = 256;
/** A walk is sent once a tick, within these bounds. */
const SEND_EVERY_MS = [16, 100] as const;
/** The most that one call walks. */
const LONGEST_FRAME_MS = 250;
/** A call's way is walked pixel by pixel, or in this many parts. */
const MOST_PARTS = 64;
/** How long the figure takes to where a correction has put it. */
const EASE_MS = 100;
const AT_REST = { dx: 0, dy: 0, dz: 0, since: 0, ms: 0 };

type Gait = "walk" | "run";

interface Sent {
  step: Step;
  number: number;
  delta: Pair;
  cost: number;
}

/** The same way from another place, or as much of it as goes along a wall. */
function again({ step, delta: [dx, dy] }: Sent, from: Pos, passes: (step: Step) => boolean): Step | undefined {
  return ([[dx, dy], [dx, 0], [0, dy]] as const)
    .filter(([x, y]) => x !== 0 || y !== 0 || (dx === 0 && dy === 0))
    .map(([x, y]) => ({ ...step, x: from.x + x, y: from.y + y }))
    .find(passes);
}

export class Predictor {
  dir: Dir = null;
  #pending: Sent[] = [];
  #number = 0;
  /** Null on a new connection. */
  #reset: number | null = null;
  /** Where the pending steps end. */
  #head = spotOf({ x: 0, y: 0 });
  /** From there to the player. */
  #beyond: Pair = [0, 0];
  /** What has been walked since the last step. */
  #stretch: { mode: Gait; ms: number; px: number } | null = null;
  /** What else has changed since the last step. */
  #unsent: Pick<Step, "dir" | "z" | "yaw"> = {};
  /** Of the allowance, as of the last step. */
  #spent = { micros: 0, at: 0 };
  /** When a step must have left, to reach the server in the tick that told the rules. */
  #rulesAt = 0;
  /** How far the figure was drawn from where it is, when, and for how long some of that remains. */
  #ease = AT_REST;

  constructor(
    private readonly view: View,
    private readonly post: (step: Step, number: number) => void,
    private readonly clearance: number,
  ) {}

  get #at(): Spot {
    const { z = this.#head.z, yaw = this.#head.yaw } = this.#unsent;
    return moved({ ...this.#head, z, yaw }, ...this.#beyond);
  }

  get pos(): Pos {
    return nearest(this.#at);
  }

  disconnect(): void {
    this.#reset = null;
  }

  drawn(now: number): Spot {
    const { dx, dy, dz, since, ms } = this.#ease;
    const share = ms > 0 && now < since + ms ? Math.min(1 - (now - since) / ms, 1) : 0;
    return moved(this.#at, dx * share, dy * share, dz * share);
  }

  #easeFrom(drawn: Spot, since: number, ms: number): void {
    const { x, y, z } = this.#at;
    this.#ease = { dx: drawn.x - x, dy: drawn.y - y, dz: drawn.z - z, since, ms };
  }

  /** For a frame about the world. Until it came, the figure was `drawn` there. */
  follow(update: Update, drawn: Spot, now: number, roundTrip: number): void {
    const [{ view }, { me }] = [this, this.view];
    if (!me) return;
    if (update.stepRules) this.#rulesAt = now - roundTrip;
    const ownMove = update.moves.find(({ id }) => id === me.id);
    // An older server's only answer is the player's own move.
    const isAnswered = ({ step, number }: Sent) =>
      view.wants.includes("prediction") ? number === update.answered : ownMove && isSame(step, me);
    const last = this.#pending.splice(0, this.#pending.findIndex(isAnswered) + 1).at(-1)?.step;
    const isReset = this.#reset !== view.reset;
    [this.#reset, this.#head] = [view.reset, spotOf(me)];
    if (!isReset) this.#foresee();
    const goesOn = !isReset || this.#startAgain(update, last, now);
    const rest = { ...this.pos, z: this.#unsent.z, mode: this.#stretch?.mode ?? "walk" };
    if (!goesOn || checkGround(view, this.#head, rest, 0)) {
      [this.#beyond, this.#stretch, this.#unsent] = [[0, 0], null, { ...this.#unsent, z: undefined }];
    }
    if (this.#pending.length === 0 && !this.#stretch && this.#unsent.dir === undefined) this.dir = me.dir;

    if (isSame(drawn, this.drawn(now)) && drawn.z === this.drawn(now).z) return;
    if ((isReset && update.enter) || ownMove?.mode === "teleport") {
      this.#ease = AT_REST;
    } else if (ownMove && ownMove.speed > 0 && !last) {
      // The game has moved it.
      const ms = (1000 * distance(view, drawn, this.#at)) / ownMove.speed;
      this.#easeFrom(drawn, now, Math.min(ms, LONGEST_GLIDE_MS));
    } else {
      this.#easeFrom(drawn, now, EASE_MS);
    }
  }

  /**
   * The server has dropped the pending steps. Says whether they were worth taking again: not after a
   * refusal that the view cannot explain, which would only come again.
   */
  #startAgain({ correction, enter }: Update, last: Step | undefined, now: number): boolean {
    const dropped = this.#pending.splice(0);
    const refusalOf = (step: Step) => checkStep(this.view, this.#head, step, 0);
    if (correction?.reason === "too_far") this.#spent = { micros: ALLOWANCE, at: now };
    if (!last || enter || correction?.reason === "too_far") return false;
    if (correction ? refusalOf(last) !== correction.reason : last.mode !== "teleport" || !isSame(last, this.#head)) {
      return false;
    }
    for (const sent of dropped) {
      const step = again(sent, this.#head, (step) => !refusalOf(step));
      if (step) this.#send(step);
    }
    return true;
  }

  /** Moves the head to where the pending steps will take the player, by the walls as they are now. */
  #foresee(): void {
    let isRefused = false;
    const passes = (step: Step) => !checkGround(this.view, this.#head, step, 0);
    for (const sent of this.#pending) {
      const taken: Step | undefined = isRefused ? again(sent, this.#head, passes) : [sent.step].find(passes);
      if (taken) this.#head = this.#after(taken);
      else isRefused = true;
    }
  }

  /** Where a step from the head ends. */
  #after(step: Step): Spot {
    const [head, { x, y }] = [this.#head, step.mode === "turn" ? this.#head : step];
    const yaw = this.view.map?.heights && step.yaw !== undefined ? roundYaw(step.yaw) : head.yaw;
    return { x, y, z: (ownHeights(this.view) && step.z) ?? head.z, yaw };
  }

  #spentBy(now: number): number {
    return Math.max(this.#spent.micros - (now - this.#spent.at) * REFILL_PER_MS, 0);
  }

  #check(from: Pos, step: Step, now: number): Reason | null {
    const grant = step.mode === "charge" || step.mode === "teleport" ? this.view.stepRules[step.mode] : null;
    if (grant && (now - this.#rulesAt >= grant.ms || this.#pending.some((sent) => sent.step.mode === step.mode))) {
      return "not_granted";
    }
    if (this.#pending.length >= MOST_PENDING) return "too_far";
    // After a stall, all that are pending may reach the server at once.
    const pending = this.#pending.reduce((sum, { cost }) => sum + cost, 0);
    return checkStep(this.view, { ...from, z: this.#head.z }, step, Math.max(this.#spentBy(now), pending) + RESERVE);
  }

  /** Returns its cost. The server has one allowance for distance and one for height; this one covers both. */
  #send(asked: Step): number {
    const [{ view }, head, next] = [this, this.#head, this.#after(asked)];
    const [step, number] = [{ ...asked, x: next.x, y: next.y }, (this.#number % 0xffff) + 1];
    const cost = Math.max(costOf(view, head, step, step.mode ?? "walk"), costOfClimb(view, head, step));
    this.post(step, number);
    this.#pending.push({ step, number, delta: [step.x - head.x, step.y - head.y], cost });
    [this.#number, this.#head] = [number, next];
    return cost;
  }

  #take(step: Step, now: number): void {
    this.#spent = { micros: this.#spentBy(now) + this.#send(step), at: now };
  }

  /** Sends what has been walked or turned. */
  flush(now: number): void {
    const [stretch, at, step] = [this.#stretch, this.#at, { ...this.#unsent, ...this.pos, dir: this.dir }];
    const { dir, z, yaw } = this.#unsent;
    this.#stretch = null;
    if (stretch && !isSame(step, this.#head)) {
      const speed = Math.min(Math.round((1000 * stretch.px) / stretch.ms) || 0, 0xffff);
      this.#take({ ...step, mode: stretch.mode, speed }, now);
    } else if ((dir ?? z ?? yaw) !== undefined && this.#pending.length < MOST_PENDING) {
      this.#take({ ...step, mode: "turn" }, now);
    } else {
      return;
    }
    [this.#unsent, this.#beyond] = [{}, [at.x - this.#head.x, at.y - this.#head.y]];
  }

  look(degrees: number): void {
    const yaw = roundYaw(degrees);
    const isNew = this.view.map?.heights && Number.isFinite(yaw) && yaw !== this.#head.yaw;
    this.#unsent = { ...this.#unsent, yaw: isNew ? yaw : undefined };
  }

  climb(z: number, now: number): Reason | null {
    const head = this.#head;
    const refusal = ownHeights(this.view) ? this.#check(head, { ...head, mode: "turn", z }, now) : "not_granted";
    if (!refusal) this.#unsent = { ...this.#unsent, z: z === head.z ? undefined : z };
    return refusal;
  }

  /** A whole step, along which the figure then glides. */
  step(step: Step, now: number): Reason | null {
    this.flush(now);
    const [refusal, drawn] = [this.#check(this.#head, step, now), this.drawn(now)];
    if (refusal) return refusal;
    this.#take(step, now);
    this.dir = step.dir ?? this.dir;
    if (step.mode === "turn") return null;
    this.#beyond = [0, 0];
    const most = speedOf(this.view, step.mode ?? "walk");
    const speed = step.speed ? Math.min(step.speed, most) : most;
    this.#easeFrom(drawn, now, speed === 0 ? 0 : (1000 * distance(this.view, drawn, this.#head)) / speed);
    return null;
  }

  /** Walks for `elapsed`, sliding along what is in the way. */
  walk([x, y]: Pair, mode: Gait, elapsed: number, now: number): void {
    const [{ view }, length, ms] = [this, Math.hypot(x, y), Math.min(elapsed, LONGEST_FRAME_MS)];
    const isWalking = length > 0 && length < Infinity && ms >= 0;
    const pause = Math.min(Math.max(view.map?.tickMs ?? 0, SEND_EVERY_MS[0]), SEND_EVERY_MS[1]);
    const isDue = this.#stretch ? !isWalking || this.#stretch.mode !== mode : !isWalking && now - this.#spent.at >= pause;
    if (isDue) this.flush(now);
    if (!isWalking) return;
    const dir = (Math.round((4 * Math.atan2(x, -y)) / Math.PI) & 7) as Dir;
    if (dir !== this.dir) [this.dir, this.#unsent] = [dir, { ...this.#unsent, dir }];
    const way = (Math.min(length, 1) * speedOf(view, mode) * ms) / 1000;
    const parts = Math.min(Math.max(Math.ceil(way), 1), MOST_PARTS);
    const [dx, dy] = [(x / length) * (way / parts), (y / length) * (way / parts)];
    for (let part = 0; part < parts; part++) {
      const taken = ([[dx, dy], [dx, 0], [0, dy]] as const)
        .find(([x, y]) => (x !== 0 || y !== 0) && this.#advance(moved(this.#at, x, y), mode, now));
      this.#stretch ??= { mode, ms: 0, px: 0 };
      this.#stretch.px += taken ? distance(view, { x: 0, y: 0 }, { x: taken[0], y: taken[1] }) : 0;
      this.#stretch.ms += ms / parts;
    }
    if (this.#stretch && this.#stretch.ms >= pause - ms / 2) this.flush(now);
  }

  /** Goes a little further, if a step that the server takes can bring it there. */
  #advance(next: Spot, mode: Gait, now: number): boolean {
    const [from, step] = [this.pos, { ...nearest(next), mode }];
    if (!isSame(from, step)) {
      if (this.#isNearAWall(step) && !this.#isNearAWall(from)) return false;
      const refusal = this.#check(this.#head, step, now);
      if (refusal) {
        // A stretch that has gone round a corner takes two steps.
        const mayBend = (refusal === "blocked" || refusal === "occupied") && !isSame(from, this.#head);
        if (!mayBend || this.#check(from, step, now)) return false;
        this.flush(now);
      }
    }
    this.#beyond = [next.x - this.#head.x, next.y - this.#head.y];
    return true;
  }

  #isNearAWall(pos: Pos): boolean {
    const [{ view, clearance }, { x, y }] = [this, ofLead(this.view, pos)];
    const corner = (by: number) => tileOf(view, { x: x + by, y: y + by });
    const [first, last] = [corner(-clearance), corner(clearance)];
    for (let row = first.y; clearance > 0 && row <= last.y; row++) {
      for (let column = first.x; column <= last.x; column++) {
        if (stops(view, view.stepRules.crosses, column, row)) return true;
      }
    }
    return false;
  }
}

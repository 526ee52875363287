// Where everyone is drawn: the player by prediction, and the others by playback.

import { Clock } from "./clock.js";
import { Playback } from "./playback.js";
import { type Spot, moved } from "./point.js";
import type { Predictor } from "./predictor.js";
import type { Update } from "./types.js";
import type { View } from "./view.js";

const LONGEST_CHAIN = 16;

export class Scene {
  readonly clock = new Clock();
  readonly #playback: Playback;
  /** As of the last frame, another decides where the player goes. */
  #isCarried = false;

  constructor(private readonly view: View, readonly predictor: Predictor) {
    this.#playback = new Playback(view);
  }

  /** For a frame about the world, which has just come. */
  follow(update: Update, now: number): void {
    const { me, map, stepRules } = this.view;
    if (!me || !map) return;
    const drawn = (this.#isCarried ? this.position(me.id, now) : undefined) ?? this.predictor.drawn(now);
    this.clock.follow(update, map.tickMs, now);
    this.#playback.follow(update, this.clock, now);
    this.predictor.follow(update, drawn, now, this.clock.roundTrip ?? 0);
    // Its own last steps are still being played back, and have been shown already.
    if (stepRules.carried && !this.#isCarried) this.#playback.rest(me);
    this.#isCarried = stepRules.carried;
  }

  flight(id: bigint, now: number): Spot | undefined {
    const it = this.view.projectiles.get(id);
    const ms = it ? Math.min(this.clock.shownSince(it.tick, now) - it.delayMs, it.ms ?? Infinity) : -1;
    if (!it || ms < 0) return undefined;
    const [vx, vy] = it.velocity;
    const yaw = ((180 * Math.atan2(vx, -vy)) / Math.PI + 360) % 360;
    return { x: it.x + (vx * ms) / 1000, y: it.y + (vy * ms) / 1000, z: 0, yaw };
  }

  position(id: bigint, now: number): Spot | undefined {
    const [seat, own] = [this.#seatOf(id), this.view.me && this.#seatOf(this.view.me.id)];
    const isPredicted = seat.lead === own?.lead && !this.#isCarried;
    const below = isPredicted ? moved(this.predictor.drawn(now), -own.dx, -own.dy) : this.#playback.position(seat.lead, now);
    const turned = id === this.view.me?.id ? this.predictor.drawn(now) : id === seat.lead ? below : this.#playback.position(id, now);
    return below && turned && { ...moved(below, seat.dx, seat.dy), yaw: turned.yaw };
  }

  /**
   * The entity at the bottom of what this one rides, and the way from there to this one. A group is drawn
   * as one, so that a mount keeps up with the player who steers it.
   */
  #seatOf(id: bigint): { lead: bigint; dx: number; dy: number } {
    let [seat, ride] = [{ lead: id, dx: 0, dy: 0 }, this.view.rides.get(id)];
    for (let height = 0; ride && height < LONGEST_CHAIN; height++) {
      seat = { lead: ride.carrier, dx: seat.dx + ride.offset[0], dy: seat.dy + ride.offset[1] };
      ride = this.view.rides.get(ride.carrier);
    }
    return seat;
  }
}

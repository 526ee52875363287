// The host's clock, and how late its frames come.
//
// Delay is only ever added on the way, so the quickest frame and the quickest probe of the last seconds
// say the most. Each is timed across both clocks: their sum is the least round trip, and half of that is
// taken to be each way.

import type { Update } from "./types.js";

/** A sample counts for one or two of these, so that drift and a change of route are followed. */
const PERIOD_MS = 10_000;
/** After each enter, so many probes go out in quick succession. */
const FIRST_PROBES = 10;
const FIRST_PAUSE_MS = 90;
const PROBE_EVERY_MS = 1000;
/** What each frame that is in time leaves of the wait for late ones. */
const CALMING = 0.99;
const LONGEST_WAIT_MS = 400;

/** The least of this period's samples, and of the last one's. */
class Least {
  #now = Infinity;
  #before = Infinity;

  get value(): number {
    return Math.min(this.#now, this.#before);
  }

  add(sample: number): void {
    this.#now = Math.min(this.#now, sample);
  }

  turn(): void {
    [this.#before, this.#now] = [this.#now, Infinity];
  }
}

export class Clock {
  tickMs = 1;
  roundTrip: number | null = null;
  /** The last frame's, without wrapping. */
  #tick = 0;
  /** Each is the receiver's time less the sender's. */
  #down = new Least();
  #up = new Least();
  /** Like `#down`, for the latest of the recent frames. */
  #late = 0;
  #leastTrip = 0;
  #beganAt = 0;
  #turnedAt = 0;
  #probes = 0;
  #probeAt = 0;

  /** When the last frame's moves should begin to be shown: once it would be here, however late. */
  get due(): number {
    return this.#tick * this.tickMs + this.#late;
  }

  /** For a frame about the world, which has just come. */
  follow({ tick, enter, echo }: Update, tickMs: number, now: number): void {
    this.#tick = enter ? tick : this.#tick + ((tick - this.#tick) >>> 0);
    this.tickMs = Math.max(tickMs, 1);
    const start = this.#tick * this.tickMs;
    const down = now - start;
    // No round trip takes less than no time, so then the ticks have jumped.
    if (enter || down + this.#up.value < -this.tickMs / 2) {
      [this.#down, this.#up, this.#late, this.#probes] = [new Least(), new Least(), down, 0];
      this.#beganAt = this.#turnedAt = this.#probeAt = now;
    }
    const sent = echo ? Math.floor(now) - ((Math.floor(now) - echo[0]) >>> 0) : -Infinity;
    const up = echo && sent >= Math.floor(this.#beganAt) ? start - echo[1] / 1000 - sent : null;
    // Both at once, or a change of lag would be known one way alone, and pass for one of the clock.
    if (now - this.#turnedAt > PERIOD_MS && (up !== null || this.#up.value === Infinity)) {
      this.#down.turn();
      this.#up.turn();
      this.#turnedAt = now;
    }
    this.#down.add(down);
    if (up !== null) {
      this.#up.add(up);
      const trip = Math.max(up + down, 0);
      this.roundTrip = this.roundTrip === null ? trip : this.roundTrip + (trip - this.roundTrip) / 4;
    }
    const least = this.#down.value;
    if (this.#up.value < Infinity) this.#leastTrip = Math.max(this.#up.value + least, 0);
    this.#late = Math.min(Math.max(least + (this.#late - least) * CALMING, down), least + LONGEST_WAIT_MS);
  }

  /** The number of a probe to send now, if one is due. It is the time. */
  probe(now: number): number | null {
    if (now < this.#probeAt) return null;
    this.#probeAt = now + (++this.#probes < FIRST_PROBES ? FIRST_PAUSE_MS : PROBE_EVERY_MS);
    return Math.max(Math.floor(now) >>> 0, 1);
  }

  serverTick(now: number): number {
    return (now - this.#down.value + this.#leastTrip / 2) / this.tickMs;
  }

  /** How long ago the start of an earlier frame's tick was on the screen. */
  shownSince(tick: number, now: number): number {
    return now - this.due + ((this.#tick - tick) >>> 0) * this.tickMs;
  }

  /** A tick's end is on the screen once its moves have been shown. */
  seenTick(now: number): number {
    return (now - this.#late) / this.tickMs - 1;
  }
}

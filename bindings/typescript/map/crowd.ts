// The entities on the screen: read from the feed, and moved smoothly between two of its answers.

import type { Box, Pair } from "./api.js";
import type { Camera } from "./camera.js";
import { newPen } from "./dom.js";

const [HEAD_BYTES, DOT_BYTES] = [28, 9];
/** A little longer than the usual time between two steps. */
const GLIDE_MS = 240;
/** A longer move is a teleport, or a handle that has a new owner. */
const LONGEST_GLIDE_PX = 320;
const TAIL_MS = 420;
/** From few to many. */
const HEAT = ["#2358a800", "#2779b878", "#3fc1c0b8", "#ffd166e0", "#fff6e0f0"];

export class Dot {
  kind = 0;
  /** The answer that last had it. */
  heard = 0;
  tailX: number;
  tailY: number;
  #toX: number;
  #toY: number;
  #msLeft = 0;

  constructor(readonly handle: number, public x: number, public y: number) {
    this.tailX = this.#toX = x;
    this.tailY = this.#toY = y;
  }

  aim(x: number, y: number): void {
    if (x === this.#toX && y === this.#toY) return;
    const isJump = Math.abs(x - this.x) + Math.abs(y - this.y) > LONGEST_GLIDE_PX;
    this.#toX = x;
    this.#toY = y;
    this.#msLeft = GLIDE_MS;
    if (isJump) this.advance(GLIDE_MS, 1);
  }

  advance(ms: number, tailShare: number): void {
    const share = ms < this.#msLeft ? ms / this.#msLeft : 1;
    this.#msLeft -= ms;
    this.x += (this.#toX - this.x) * share;
    this.y += (this.#toY - this.y) * share;
    this.tailX += (this.x - this.tailX) * tailShare;
    this.tailY += (this.y - this.tailY) * tailShare;
  }
}

export class Crowd {
  readonly dots = new Map<number, Dot>();
  /** In place of the dots, when there are too many. */
  density: { picture: HTMLCanvasElement; box: Box } | null = null;
  count = 0;
  #answers = 0;

  read(feed: DataView): void {
    const word = (index: number) => feed.getUint32(4 * index, true);
    const [cell, columns, rows] = [word(4), word(5), word(6)];
    this.count = word(1);
    this.#answers++;
    this.density = cell === 0 ? null : {
      picture: paintDensity(new Uint16Array(feed.buffer, HEAD_BYTES), columns, rows),
      box: [word(2), word(3), columns * cell, rows * cell],
    };
    for (let at = HEAD_BYTES; cell === 0 && at < feed.byteLength; at += DOT_BYTES) {
      const [who, low] = [feed.getUint32(at, true), feed.getUint32(at + 4, true)];
      const [handle, x, y] = [who >>> 8, low & 0xfffff, (low >>> 20) | (feed.getUint8(at + 8) << 12)];
      let dot = this.dots.get(handle);
      if (!dot) this.dots.set(handle, (dot = new Dot(handle, x, y)));
      dot.aim(x, y);
      dot.kind = (who >> 4) & 7;
      dot.heard = this.#answers;
    }
    for (const dot of this.dots.values()) if (dot.heard !== this.#answers) this.dots.delete(dot.handle);
  }

  advance(ms: number): void {
    const tailShare = 1 - Math.exp(-ms / TAIL_MS);
    for (const dot of this.dots.values()) dot.advance(ms, tailShare);
  }

  /** The nearest dot within `reach` of a point on the screen. */
  under(camera: Camera, [x, y]: Pair, reach: number): Dot | null {
    let [nearest, least]: [Dot | null, number] = [null, reach];
    for (const dot of this.dots.values()) {
      const distance = Math.hypot(camera.x(dot.x) - x, camera.y(dot.y) - y);
      if (distance < least) [nearest, least] = [dot, distance];
    }
    return nearest;
  }
}

const heatRamp = ((): Uint32Array => {
  const pen = newPen(256, 1);
  const ramp = (pen.fillStyle = pen.createLinearGradient(0, 0, 256, 0));
  HEAT.forEach((colour, index) => ramp.addColorStop(index / (HEAT.length - 1), colour));
  pen.fillRect(0, 0, 256, 1);
  return new Uint32Array(pen.getImageData(0, 0, 256, 1).data.buffer);
})();

/** Along one axis, whose `length` cells are `stride` apart. */
function blur(cells: Float32Array, stride: number, length: number): Float32Array {
  return cells.map((own, index) => {
    const at = Math.floor(index / stride) % length;
    const [before, after] = [at > 0 ? cells[index - stride] : own, at < length - 1 ? cells[index + stride] : own];
    return ((before ?? 0) + 2 * own + (after ?? 0)) / 4;
  });
}

/** On a logarithmic scale, so that one packed square does not black out the rest. */
function paintDensity(counts: Uint16Array, columns: number, rows: number): HTMLCanvasElement {
  const [pen, image] = [newPen(columns, rows), new ImageData(columns, rows)];
  const pixels = new Uint32Array(image.data.buffer);
  const spread = blur(blur(Float32Array.from(counts), 1, columns), columns, rows);
  const top = Math.log1p(spread.reduce((most, count) => Math.max(most, count), 8));
  spread.forEach((count, index) => (pixels[index] = heatRamp[Math.floor((255 * Math.log1p(count)) / top)] ?? 0));
  pen.putImageData(image, 0, 0);
  return pen.canvas;
}

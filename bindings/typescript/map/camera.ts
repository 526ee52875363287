// Which part of the map is on the screen, and the gestures that change that.

import type { Box, Pair } from "./api.js";

const MOST_SCALE = 4;
/** Around a fitted map. */
const PADDING_PX = 12;

/** A press that moves less than this is a click. A finger is less steady than a mouse. */
const slackOf = ({ pointerType }: PointerEvent): number => (pointerType === "mouse" ? 5 : 12);

/** `reach` is how far from `at` the thing that was meant may be. */
type OnClick = (at: Pair, reach: number) => void;

export class Camera {
  /** Screen pixels for each of the map's. */
  scale = 1;
  /** Rises with each change. */
  moves = 0;
  #centre: Pair = [0, 0];
  #size: Pair = [1, 1];
  #screen: Pair = [1, 1];
  #isFitted = true;

  constructor(canvas: HTMLElement, onClick: OnClick) {
    const measure = () => {
      this.#screen = [canvas.clientWidth, canvas.clientHeight];
      if (this.#isFitted) this.fit();
      this.moves++;
    };
    measure();
    new ResizeObserver(measure).observe(canvas);
    this.#followPointers(canvas, onClick);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 500)), [event.offsetX, event.offsetY]);
    }, { passive: false });
    canvas.addEventListener("keydown", ({ key }) => {
      const along = (back: string, forth: string) => 60 * (Number(key === back) - Number(key === forth));
      if (key.startsWith("Arrow")) this.#pan(along("ArrowLeft", "ArrowRight"), along("ArrowUp", "ArrowDown"));
      if (["+", "=", "-"].includes(key)) this.zoom(key === "-" ? 1 / 1.5 : 1.5);
    });
  }

  x(mapX: number): number {
    return (mapX - this.#centre[0]) * this.scale + this.#screen[0] / 2;
  }

  y(mapY: number): number {
    return (mapY - this.#centre[1]) * this.scale + this.#screen[1] / 2;
  }

  box([x, y, width, height]: Box): Box {
    return [this.x(x), this.y(y), width * this.scale, height * this.scale];
  }

  /** The part of a box on the screen that is within a little of it; null if none is. */
  clipped([x, y, width, height]: Box): Box | null {
    const [left, top] = [Math.max(x, -50), Math.max(y, -50)];
    const [right, bottom] = [Math.min(x + width, this.#screen[0] + 50), Math.min(y + height, this.#screen[1] + 50)];
    return left <= right && top <= bottom ? [left, top, right - left, bottom - top] : null;
  }

  /** The whole map, on the screen. */
  get frame(): Box {
    return this.box([0, 0, ...this.#size]);
  }

  /** The screen, on the map. */
  get sight(): Box {
    const [width, height] = [this.#screen[0] / this.scale, this.#screen[1] / this.scale];
    return [this.#centre[0] - width / 2, this.#centre[1] - height / 2, width, height];
  }

  fit(size = this.#size): void {
    this.#size = size;
    this.scale = this.#fittingScale();
    this.lookAt([size[0] / 2, size[1] / 2]);
    this.#isFitted = true;
  }

  lookAt([x, y]: Pair): void {
    this.#centre = [Math.max(0, Math.min(x, this.#size[0])), Math.max(0, Math.min(y, this.#size[1]))];
    this.#isFitted = false;
    this.moves++;
  }

  /** The point of the map under `at` stays there. */
  zoom(factor: number, at: Pair = [this.#screen[0] / 2, this.#screen[1] / 2]): void {
    const before = this.scale;
    this.scale = Math.max(this.#fittingScale() / 2, Math.min(before * factor, MOST_SCALE));
    const shift = 1 - this.scale / before;
    this.#pan((at[0] - this.#screen[0] / 2) * shift, (at[1] - this.#screen[1] / 2) * shift);
  }

  #pan(dx: number, dy: number): void {
    this.lookAt([this.#centre[0] - dx / this.scale, this.#centre[1] - dy / this.scale]);
  }

  #fittingScale(): number {
    const [across, down] = [this.#screen[0] - 2 * PADDING_PX, this.#screen[1] - 2 * PADDING_PX];
    return Math.min(Math.max(across, 50) / this.#size[0], Math.max(down, 50) / this.#size[1], MOST_SCALE);
  }

  #followPointers(canvas: HTMLElement, onClick: OnClick): void {
    const pointers = new Map<number, Pair>();
    let travelled = 0;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      travelled = pointers.size === 0 ? 0 : Infinity;
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    canvas.onpointermove = (event) => {
      const { pointerId, offsetX, offsetY } = event;
      const [from, other] = [pointers.get(pointerId), [...pointers].find(([id]) => id !== pointerId)?.[1]];
      if (!from) return;
      pointers.set(pointerId, [offsetX, offsetY]);
      travelled += Math.hypot(offsetX - from[0], offsetY - from[1]);
      if (other) {
        const gap = (x: number, y: number) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
        this.zoom(gap(offsetX, offsetY) / gap(...from), other);
      } else if (travelled >= slackOf(event)) {
        this.#pan(offsetX - from[0], offsetY - from[1]);
      }
    };
    canvas.onpointerup = (event) => {
      const slack = slackOf(event);
      if (pointers.delete(event.pointerId) && travelled < slack) onClick([event.offsetX, event.offsetY], 9 + slack);
    };
    canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  }
}

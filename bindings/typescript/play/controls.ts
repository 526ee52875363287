// Keys, mouse and fingers, as a wish to move and a zoom.

import type { Pair } from "../src/index.js";

const KEYS: Partial<Record<string, Pair>> = {
  ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0],
  KeyW: [0, -1], KeyS: [0, 1], KeyA: [-1, 0], KeyD: [1, 0],
};
const ZOOM_KEYS: Partial<Record<string, number>> = { "+": 1.25, "=": 1.25, "-": 0.8 };

/** A finger that is this share of the way from the player to the screen's edge runs. */
const RUN_FROM = 0.7;

export class Controls {
  zoom = 1;
  #isShiftDown = false;
  readonly #held = new Set<string>();
  /** The fingers, or the mouse, that are down. */
  readonly #pointers = new Map<number, PointerEvent>();
  /** Until every finger is lifted, so that the last one of a pinch does not walk. */
  #isPinching = false;

  constructor(surface: HTMLElement) {
    addEventListener("keydown", (event) => {
      this.#isShiftDown = event.shiftKey;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      this.#zoomBy(ZOOM_KEYS[event.key] ?? 1);
      if (!KEYS[event.code]) return;
      this.#held.add(event.code);
      event.preventDefault();
    });
    addEventListener("keyup", (event) => {
      this.#isShiftDown = event.shiftKey;
      this.#held.delete(event.code);
    });
    // A key that is let go in another window sends no keyup here.
    addEventListener("blur", () => this.#held.clear());
    surface.addEventListener("wheel", ({ deltaY }) => this.#zoomBy(0.9 ** Math.sign(deltaY)), { passive: true });
    this.#followPointers(surface);
  }

  /** Each of x and y is -1, 0 or 1. */
  get wish(): Pair {
    if (this.#steering) {
      const angle = Math.atan2(this.#steering.clientY - innerHeight / 2, this.#steering.clientX - innerWidth / 2);
      return [Math.round(1.3 * Math.cos(angle)), Math.round(1.3 * Math.sin(angle))];
    }
    const pulls = [...this.#held].map((code) => KEYS[code] ?? [0, 0]);
    const axis = (index: 0 | 1) => Math.sign(pulls.reduce((sum, pull) => sum + pull[index], 0));
    return [axis(0), axis(1)];
  }

  get running(): boolean {
    if (this.#steering?.pointerType !== "touch") return this.#isShiftDown;
    const { clientX, clientY } = this.#steering;
    return Math.max(Math.abs((2 * clientX) / innerWidth - 1), Math.abs((2 * clientY) / innerHeight - 1)) > RUN_FROM;
  }

  get #steering(): PointerEvent | undefined {
    return this.#isPinching ? undefined : [...this.#pointers.values()][0];
  }

  #followPointers(surface: HTMLElement): void {
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
      this.#isPinching = this.#pointers.size > 1;
    };
    surface.onpointermove = (event) => {
      const before = this.#pointers.get(event.pointerId);
      if (!before) return;
      this.#pointers.set(event.pointerId, event);
      const other = [...this.#pointers.values()].find((it) => it !== event);
      if (!other) return;
      const gap = (it: PointerEvent) => Math.max(1, Math.hypot(it.clientX - other.clientX, it.clientY - other.clientY));
      this.#zoomBy(gap(event) / gap(before));
    };
    surface.onpointerup = surface.onpointercancel = ({ pointerId }) => {
      this.#pointers.delete(pointerId);
      if (this.#pointers.size === 0) this.#isPinching = false;
    };
    // A long press would open a menu in the middle of a walk.
    surface.oncontextmenu = () => this.#pointers.size === 0;
  }

  #zoomBy(factor: number): void {
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.4), 4);
  }
}

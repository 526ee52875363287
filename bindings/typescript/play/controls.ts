// Keys, pointer and wheel, as a wish to move and a zoom.

import type { Pair } from "../src/index.js";

const KEYS: Partial<Record<string, Pair>> = {
  ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0],
  KeyW: [0, -1], KeyS: [0, 1], KeyA: [-1, 0], KeyD: [1, 0],
};
const ZOOM_KEYS: Partial<Record<string, number>> = { "+": 1.25, "=": 1.25, "-": 0.8 };

export class Controls {
  running = false;
  zoom = 1;
  readonly #held = new Set<string>();
  #pointer: Pair | null = null;

  constructor(surface: HTMLElement) {
    addEventListener("keydown", (event) => {
      this.running = event.shiftKey;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      this.#zoomBy(ZOOM_KEYS[event.key] ?? 1);
      if (!KEYS[event.code]) return;
      this.#held.add(event.code);
      event.preventDefault();
    });
    addEventListener("keyup", (event) => {
      this.running = event.shiftKey;
      this.#held.delete(event.code);
    });
    // A key that is let go in another window sends no keyup here.
    addEventListener("blur", () => this.#held.clear());
    surface.addEventListener("wheel", ({ deltaY }) => this.#zoomBy(0.9 ** Math.sign(deltaY)), { passive: true });
    for (const type of ["pointerdown", "pointermove", "pointerup", "pointerleave"] as const) {
      surface.addEventListener(type, ({ buttons, clientX, clientY }) => {
        const angle = Math.atan2(clientY - innerHeight / 2, clientX - innerWidth / 2);
        const isDown = buttons === 1 && type !== "pointerleave";
        this.#pointer = isDown ? [Math.round(1.3 * Math.cos(angle)), Math.round(1.3 * Math.sin(angle))] : null;
      });
    }
  }

  /** Each of x and y is -1, 0 or 1. */
  get wish(): Pair {
    const pulls = [...this.#held].map((code) => KEYS[code] ?? [0, 0]);
    const axis = (index: 0 | 1) => Math.sign(pulls.reduce((sum, pull) => sum + pull[index], 0));
    return this.#pointer ?? [axis(0), axis(1)];
  }

  #zoomBy(factor: number): void {
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.4), 4);
  }
}

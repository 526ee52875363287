// Thousands of entities, written straight into pixels: a call to the pen for each would be too slow.

import type { Camera } from "./camera.js";
import type { Crowd } from "./crowd.js";
import { type Pen, newPen } from "./dom.js";
import { GOLD, KINDS } from "./look.js";

function pixelOf(colour: string): number {
  const parts = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...parts, 255).buffer)[0] ?? 0;
}

const [OF_KIND, HELD] = [KINDS.map(({ colour }) => pixelOf(colour)), pixelOf(GOLD)];
let sheet = { pen: newPen(1, 1), image: new ImageData(1, 1) };

/** Those in `held` are gold. */
export function drawSpecks(pen: Pen, camera: Camera, crowd: Crowd, held?: Set<number>): void {
  const [width, height] = [Math.max(1, pen.canvas.clientWidth), Math.max(1, pen.canvas.clientHeight)];
  if (sheet.image.width !== width || sheet.image.height !== height) {
    sheet = { pen: newPen(width, height), image: new ImageData(width, height) };
  }
  const pixels = new Uint32Array(sheet.image.data.buffer).fill(0);
  const side = Math.round(Math.max(2, Math.min(16 * camera.scale, 6)));
  // Players last, so that they lie on top.
  for (const arePlayers of [false, true]) {
    for (const { handle, kind, x, y } of crowd.dots.values()) {
      if ((kind === 0) !== arePlayers) continue;
      const left = Math.round(camera.x(x) - side / 2);
      const top = Math.round(camera.y(y) - side / 2);
      if (left < 0 || top < 0 || left + side > width || top + side > height) continue;
      const pixel = held?.has(handle) ? HELD : (OF_KIND[kind] ?? 0);
      for (let row = top; row < top + side; row++) {
        for (let column = left; column < left + side; column++) pixels[row * width + column] = pixel;
      }
    }
  }
  sheet.pen.putImageData(sheet.image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(sheet.pen.canvas, 0, 0);
  pen.imageSmoothingEnabled = true;
}

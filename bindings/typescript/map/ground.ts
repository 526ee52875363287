// The lower canvas: walls, blocks, regions and portals. It is drawn only when something changed.

import type { Places } from "../play/terrain.js";
import type { Box, Pair, Walls } from "./api.js";
import type { Camera } from "./camera.js";
import { type Pen, clear, newPen } from "./dom.js";
import { GOOD, PORTAL, REGION, WALL, label } from "./look.js";

const FLOOR = "#0f1a26";
/** The walls are stamped once in each colour, shifted by so many screen pixels. */
const STAMPS = [["#070d15", 2, 3], ["#4a6583", -1, -1], [WALL, 0, 0]] as const;
const MOST_LABELS = 200;

export interface Relief {
  stamps: HTMLCanvasElement[];
  box: Box;
}

export function reliefOf({ tile, step, columns, rows, walls }: Walls): Relief {
  const [bits, rowBytes, mask] = [atob(walls), Math.ceil(columns / 8), new ImageData(columns, rows)];
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      mask.data[4 * (y * columns + x) + 3] = 255 * ((bits.charCodeAt(y * rowBytes + (x >> 3)) >> (x & 7)) & 1);
    }
  }
  const stamps = STAMPS.map(([colour]) => {
    const pen = newPen(columns, rows);
    pen.putImageData(mask, 0, 0);
    pen.globalCompositeOperation = "source-in";
    pen.fillStyle = colour;
    pen.fillRect(0, 0, columns, rows);
    return pen.canvas;
  });
  return { stamps, box: [0, 0, columns * step * tile[0], rows * step * tile[1]] };
}

export function drawGround(pen: Pen, camera: Camera, block: Pair, relief: Relief, places: Places): void {
  clear(pen);
  pen.save();
  pen.beginPath();
  pen.roundRect(...camera.frame, 8);
  pen.clip();
  pen.fillStyle = FLOOR;
  pen.fill();
  drawBlocks(pen, camera, block);
  const [x, y, width, height] = camera.box(relief.box);
  const tilePx = width / (relief.stamps[0]?.width ?? 1);
  pen.imageSmoothingEnabled = tilePx < 2;
  relief.stamps.forEach((stamp, index) => {
    const [, dx = 0, dy = 0] = STAMPS[index] ?? [];
    const depth = Math.min(tilePx / 6, 1);
    pen.drawImage(stamp, x + dx * depth, y + dy * depth, width, height);
  });
  pen.restore();
  drawPlaces(pen, camera, places);
}

function drawBlocks(pen: Pen, camera: Camera, [across, down]: Pair): void {
  if (Math.min(across, down) * camera.scale < 12) return;
  const [left, top, width, height] = camera.sight;
  pen.fillStyle = "#8fb8e810";
  for (let x = Math.ceil(left / across) * across; x < left + width; x += across) {
    pen.fillRect(Math.round(camera.x(x)), 0, 1, height * camera.scale);
  }
  for (let y = Math.ceil(top / down) * down; y < top + height; y += down) {
    pen.fillRect(0, Math.round(camera.y(y)), width * camera.scale, 1);
  }
}

function drawPlaces(pen: Pen, camera: Camera, { regions, portals }: Places): void {
  const labels: [string, number, number, string][] = [];
  for (const { name, safe, rect, points } of regions) {
    const [box, colour] = [camera.box(rect), safe ? GOOD : REGION];
    if (!camera.clipped(box)) continue;
    pen.beginPath();
    if (points) points.forEach(([x, y]) => pen.lineTo(camera.x(x), camera.y(y)));
    else pen.rect(...box);
    pen.closePath();
    pen.fillStyle = `${colour}${safe ? "1a" : "0a"}`;
    pen.strokeStyle = `${colour}${safe ? "b0" : "40"}`;
    pen.fill();
    pen.stroke();
    const text = safe ? `${name} · safe zone` : name;
    if (box[2] > 60 && text) labels.push([text, box[0] + box[2] / 2, box[1] + (points ? box[3] / 2 : 0), colour]);
  }
  for (const { to, rect } of portals) {
    const [x, y, width, height] = camera.box(rect);
    if (!camera.clipped([x, y, width, height])) continue;
    pen.fillStyle = `${PORTAL}c0`;
    pen.fillRect(x, y, width, height);
    for (const [grow, alpha] of [[3, "c0"], [7, "50"]] as const) {
      pen.strokeStyle = PORTAL + alpha;
      pen.beginPath();
      pen.roundRect(x - grow, y - grow, width + 2 * grow, height + 2 * grow, grow + 2);
      pen.stroke();
    }
    if (Math.max(width, height) > 4) labels.push([`→ ${to}`, x + width / 2, y - 22, PORTAL]);
  }
  labels.slice(0, MOST_LABELS).forEach((it) => label(pen, ...it));
}

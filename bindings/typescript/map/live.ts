// The upper canvas, drawn for each frame: seams, hazards, entities and the selection.

import type { Box, MapState, Pair, Presence } from "./api.js";
import type { Camera } from "./camera.js";
import type { Crowd, Dot } from "./crowd.js";
import { type Pen, clear, count } from "./dom.js";
import { BAD, FIRE, GOLD, GOOD, INK, KINDS, label, shardColour } from "./look.js";
import { drawSpecks } from "./specks.js";

/** With more than this, dots are specks with no tail. */
const FINE_DOTS = 2500;
const MOST_RAYS = 150;
const MOST_LABELS = 40;
/** On a narrower map, a shard's whole label would hide too much of it. */
const WIDE_PX = 480;

/** The selected entities that are on this map. */
export interface Selection {
  a: Presence;
  held: Set<number>;
  b: Presence | null;
  /** Of the answer to whether A sees B. */
  colour: string;
}

export interface Scene {
  camera: Camera;
  crowd: Crowd;
  state: MapState;
  /** Where they are drawn, on their way to `state.seams`. */
  seams: number[];
  selection: Selection | null;
  now: number;
}

export function drawLive(pen: Pen, scene: Scene): void {
  const { camera, crowd, selection } = scene;
  clear(pen);
  if (selection) drawWindow(pen, scene, selection);
  drawHazards(pen, scene);
  if (crowd.density) pen.drawImage(crowd.density.picture, ...camera.box(crowd.density.box));
  else if (crowd.count > FINE_DOTS) drawSpecks(pen, camera, crowd, selection?.held);
  else drawDots(pen, scene);
  drawSeams(pen, scene);
  if (selection) drawSelection(pen, scene, selection);
}

function placeOf({ camera, crowd }: Scene, { handle, pos }: Presence): Pair {
  const dot = crowd.dots.get(handle);
  return [camera.x(dot?.x ?? pos[0]), camera.y(dot?.y ?? pos[1])];
}

function circle(pen: Pen, x: number, y: number, radius: number): void {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function stroke(pen: Pen, colour: string, width: number, dash: number[], trace: () => void): void {
  pen.beginPath();
  trace();
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
}

function drawWindow(pen: Pen, scene: Scene, { a, held }: Selection): void {
  const { camera, crowd, state } = scene;
  const [x, y, width, height] = a.window;
  const [left, top] = [Math.max(x, 0), Math.max(y, 0)];
  const onMap: Box = [left, top, Math.min(x + width, state.size[0]) - left, Math.min(y + height, state.size[1]) - top];
  const box = camera.clipped(camera.box(onMap));
  if (box) {
    pen.fillStyle = "#ffeec814";
    pen.fillRect(...box);
    stroke(pen, `${GOLD}d0`, 1.5, [], () => pen.roundRect(...box, 3));
  }
  if (held.size > MOST_RAYS) return;
  const from = placeOf(scene, a);
  stroke(pen, `${GOLD}40`, 1, [], () => held.forEach((handle) => {
    const dot = crowd.dots.get(handle);
    if (!dot) return;
    pen.moveTo(...from);
    pen.lineTo(camera.x(dot.x), camera.y(dot.y));
  }));
}

function drawHazards(pen: Pen, { camera, state, now }: Scene): void {
  state.hazards.forEach(({ name, rect, msLeft }, index) => {
    const box = camera.clipped(camera.box(rect));
    if (!box) return;
    const [x, y, width, height] = box;
    pen.globalAlpha = Math.min(1, 0.3 + msLeft / 1500) * (0.9 + 0.1 * Math.sin(now / 110 + index));
    for (const [grow, colour] of [[8, `${FIRE}14`], [4, `${FIRE}30`], [0, FIRE], [-3, "#ffd9a0"]] as const) {
      if (Math.min(width, height) + 2 * grow <= 0) continue;
      pen.fillStyle = colour;
      pen.beginPath();
      pen.roundRect(x - grow, y - grow, width + 2 * grow, height + 2 * grow, 3 + Math.max(grow, 0));
      pen.fill();
    }
    pen.globalAlpha = 1;
    if (index < MOST_LABELS && Math.max(width, height) > 10) label(pen, name, x + width / 2, y - 18, FIRE);
  });
}

function drawDots(pen: Pen, { camera, crowd, selection }: Scene): void {
  // One path for each colour and brightness: changing the pen's style costs more than a dot.
  const groups = KINDS.flatMap(({ colour }) => [false, true].map((isLit) => ({ colour, isLit, dots: [] as Dot[] })));
  for (const dot of crowd.dots.values()) {
    groups[2 * dot.kind + Number(selection?.held.has(dot.handle) ?? true)]?.dots.push(dot);
  }
  const radius = Math.max(2.4, Math.min(13 * camera.scale, 7));
  pen.lineCap = "round";
  // Players last, so that they lie on top.
  for (const { colour, isLit, dots } of groups.reverse()) {
    pen.fillStyle = colour;
    pen.globalAlpha = isLit ? 1 : 0.8;
    stroke(pen, `${colour}48`, radius * 1.1, [], () => dots.forEach(({ x, y, tailX, tailY }) => {
      pen.moveTo(camera.x(tailX), camera.y(tailY));
      pen.lineTo(camera.x(x), camera.y(y));
    }));
    const discs = isLit && selection ? [[2.3, `${colour}30`], [1.2, colour]] as const : [[1, colour]] as const;
    for (const [size, shade] of discs) {
      pen.fillStyle = shade;
      for (const { x, y } of dots) {
        pen.beginPath();
        circle(pen, camera.x(x), camera.y(y), radius * size);
        pen.fill();
      }
    }
  }
  pen.globalAlpha = 1;
  pen.lineCap = "butt";
}

function drawSeams(pen: Pen, { camera, state, seams }: Scene): void {
  const [left, , width] = camera.clipped(camera.frame) ?? [0, 0, 0];
  const [right, edges] = [Math.min(left + width, pen.canvas.clientWidth), [0, ...seams, state.size[1]]];
  state.shards.forEach(({ entities, ticksBehind }, index) => {
    const [top = 0, bottom = 0] = edges.slice(index).map((y) => camera.y(Math.min(y, state.size[1])));
    const isLate = ticksBehind > 2;
    const colour = isLate ? BAD : shardColour(index);
    if (bottom - top < 1 || bottom < 0 || (seams.length === 0 && !isLate)) return;
    if (isLate) {
      pen.fillStyle = `${BAD}18`;
      pen.fillRect(left, top, right - left, bottom - top);
    }
    pen.fillStyle = colour;
    pen.fillRect(right - 3, top + 1, 3, bottom - top - 2);
    if (index > 0) {
      stroke(pen, `${colour}a0`, 1, [7, 5], () => {
        pen.moveTo(left, Math.round(top) + 0.5);
        pen.lineTo(right, Math.round(top) + 0.5);
      });
    }
    const text = isLate || width >= WIDE_PX ? `shard ${index} · ${isLate ? "stalled" : count(entities)}` : String(index);
    if (bottom - Math.max(top, 0) > 28) label(pen, text, right - 10, Math.max(top, 0) + 16, colour, 1);
  });
}

function drawSelection(pen: Pen, scene: Scene, { a, b, colour }: Selection): void {
  const [from, { camera, crowd }] = [placeOf(scene, a), scene];
  stroke(pen, `${GOLD}90`, 1, [], () => a.withheld.slice(0, FINE_DOTS).forEach((handle) => {
    const dot = crowd.dots.get(handle);
    if (dot) circle(pen, camera.x(dot.x), camera.y(dot.y), 5);
  }));
  if (b) {
    const to = placeOf(scene, b);
    stroke(pen, colour, 1.5, colour === GOOD ? [] : [5, 4], () => {
      pen.moveTo(...from);
      pen.lineTo(...to);
    });
    drawPin(pen, to, "B", "#e4ecf5");
  }
  drawPin(pen, from, "A", GOLD);
}

function drawPin(pen: Pen, [x, y]: Pair, letter: string, colour: string): void {
  stroke(pen, `${colour}50`, 5, [], () => circle(pen, x, y, 11));
  pen.fillStyle = colour;
  pen.beginPath();
  circle(pen, x, y, 9);
  pen.fill();
  pen.fillStyle = INK;
  pen.font = "bold 11px Inter, system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillText(letter, x - pen.measureText(letter).width / 2, y + 0.5);
}

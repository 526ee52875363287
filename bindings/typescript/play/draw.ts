// Draws the terrain, and on it only what is in the client's view.

import type { Client, Dir, Kind, MapInfo, Pos, TileClass } from "../src/index.js";
import type { Key } from "../map/dom.js";
import type { Box, Terrain } from "./terrain.js";

const COLOURS: Record<Kind | "you", string> = {
  you: "#ffd166", player: "#6cc4ff", npc: "#c3a6ff", monster: "#ff7b72", item: "#f6f8fa", decoration: "#8fa08f",
};
const VOID = "#0b1016";
const GROUND = ["#2f4f3c", "#31523e", "#2d4c3a", "#335540"];
const WALL = { top: "#16212a", face: "#0f171e", rim: "#3c5262" };
const CLASSES: Partial<Record<TileClass, string>> = {
  door: "#6b4a2b", water: "#23507a", fence: "#6f6a55", pit: "#05070a", lava: "#a33a17", thicket: "#1b3423",
};
const SERVER = "#ffffff70";
const PORTAL = "#d2a8ff";
const FIRE = "#ff7828";
const OVERVIEW_PX = 200;
/** The least size of a map's pixel on the screen at first, so that figures can be told apart on a phone. */
const LEAST_SCALE = 0.5;

export const LEGEND: Key[] = [
  ...Object.entries(COLOURS).map(([name, colour]): Key => [name === "npc" ? "NPC" : name, colour, "dot"]),
  ["fire wall", FIRE, "area"],
  ["portal", PORTAL, "area"],
  ["you, on the server", SERVER, "dot"],
];

type Pen = CanvasRenderingContext2D;

export interface Scene {
  client: Client;
  map: MapInfo;
  /** Where the player is drawn. */
  me: Pos;
  /** Null while it loads. */
  terrain: Terrain | null;
  now: number;
}

/** The blocks that the server tells the player about. With a margin it may be one block off. */
function windowOf({ block, radius, size }: MapInfo, me: Pos): Box {
  const span = (at: number, axis: 0 | 1) => {
    const own = Math.floor(at / block[axis]);
    const start = Math.max((own - radius[axis]) * block[axis], 0);
    return [start, Math.min((own + radius[axis] + 1) * block[axis], size[axis]) - start] as const;
  };
  const [[x, width], [y, height]] = [span(me.x, 0), span(me.y, 1)];
  return [x, y, width, height];
}

function fill(pen: Pen, colour: string, ...box: Box): void {
  pen.fillStyle = colour;
  pen.fillRect(...box);
}

function drawTerrain(pen: Pen, terrain: Terrain, [left, top, width, height]: Box): void {
  const [across, down] = terrain.tile;
  // A little overlap, or seams show between tiles at most zooms.
  const bleed = 1 / pen.getTransform().a;
  const [right, bottom] = [Math.min(left + width, terrain.size[0]), Math.min(top + height, terrain.size[1])];
  for (let row = Math.max(Math.floor(top / down), 0); row * down < bottom; row++) {
    for (let column = Math.max(Math.floor(left / across), 0); column * across < right; column++) {
      const [x, y] = [column * across, row * down];
      const isWall = terrain.isBlocked(column, row);
      const shade = Math.imul(Math.imul(column, 0x9e3779b1) ^ row, 0x85ebca77) >>> 30;
      const special = CLASSES[terrain.classAt(column, row) ?? "ground"];
      fill(pen, special ?? (isWall ? WALL.top : (GROUND[shade] ?? VOID)), x, y, across + bleed, down + bleed);
      if (!isWall || special) continue;
      if (!terrain.isBlocked(column, row + 1)) fill(pen, WALL.face, x, y + 0.7 * down, across + bleed, 0.3 * down);
      if (!terrain.isBlocked(column, row - 1)) fill(pen, WALL.rim, x, y, across + bleed, 2);
    }
  }
}

function drawPlaces(pen: Pen, { regions, portals }: Terrain, now: number): void {
  const label = (text: string, colour: string, [x, y, width]: Box) => {
    [pen.font, pen.textAlign, pen.fillStyle] = ["600 24px system-ui, sans-serif", "center", colour];
    pen.fillText(text, x + width / 2, y - 12);
  };
  for (const { name, safe, rect, points } of regions) {
    pen.beginPath();
    if (points) for (const point of points) pen.lineTo(...point);
    else pen.rect(...rect);
    pen.fillStyle = safe ? "#ffe9a81c" : "#7fb2ff0e";
    pen.fill();
    label(safe ? `${name} (safe)` : name, "#ffffff90", rect);
  }
  for (const { to, rect } of portals) {
    pen.globalAlpha = 0.7 + 0.2 * Math.sin(now / 300);
    fill(pen, PORTAL, ...rect);
    pen.globalAlpha = 1;
    label(`to ${to}`, PORTAL, rect);
  }
}

function drawFigure(pen: Pen, kind: Kind | "you", { x, y }: Pos, dir: Dir): void {
  pen.beginPath();
  if (kind === "item" || kind === "decoration") {
    pen.roundRect(x - 6, y - 6, 12, 12, 3);
  } else if (dir === null) {
    pen.arc(x, y, 10, 0, 2 * Math.PI);
  } else {
    // A drop whose tip shows where it looks.
    const angle = ((dir - 2) * Math.PI) / 4;
    pen.arc(x, y, 10, angle + 0.9, angle - 0.9);
    pen.lineTo(x + 17 * Math.cos(angle), y + 17 * Math.sin(angle));
    pen.closePath();
  }
  [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [COLOURS[kind], VOID, 2];
  pen.fill();
  pen.stroke();
}

function drawWindow(pen: Pen, map: MapInfo, seen: Box, line: number): void {
  pen.beginPath();
  pen.rect(0, 0, ...map.size);
  pen.rect(...seen);
  pen.fillStyle = `${VOID}a0`;
  pen.fill("evenodd");
  [pen.strokeStyle, pen.lineWidth] = [`${COLOURS.you}b0`, line];
  pen.strokeRect(...seen);
}

/** Darkens the tiles in the window to whose middles the player has no line of sight. */
function drawFog(pen: Pen, { view }: Client, { tile: [across, down] }: MapInfo, [left, top, width, height]: Box): void {
  const eye = view.me;
  if (!eye) return;
  pen.beginPath();
  for (let y = Math.floor(top / down) * down; y < top + height; y += down) {
    for (let x = Math.floor(left / across) * across; x < left + width; x += across) {
      if (!view.lineOfSight(eye, { x: x + across / 2, y: y + down / 2 })) pen.rect(x, y, across, down);
    }
  }
  pen.fillStyle = `${VOID}80`;
  pen.fill();
}

export function drawWorld(pen: Pen, { client, map, me, terrain, now }: Scene, zoom: number): void {
  const { canvas } = pen;
  const fit = (length: number) => Math.round(length * devicePixelRatio);
  const [width, height] = [fit(canvas.clientWidth), fit(canvas.clientHeight)];
  if (canvas.width !== width || canvas.height !== height) [canvas.width, canvas.height] = [width, height];
  pen.resetTransform();
  fill(pen, VOID, 0, 0, width, height);

  // Wide enough at first that an edge of the usual window shows.
  const scale = zoom * Math.max(Math.max(width, height) / 2200, LEAST_SCALE * devicePixelRatio);
  const [left, top] = [me.x - width / 2 / scale, me.y - height / 2 / scale];
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  if (terrain) {
    drawTerrain(pen, terrain, [left, top, width / scale, height / scale]);
    drawPlaces(pen, terrain, now);
  }
  pen.globalAlpha = 0.5 + 0.12 * Math.sin(now / 120);
  for (const { x, y, width, height } of client.view.hazards.values()) {
    fill(pen, FIRE, x, y, width, height);
  }
  pen.globalAlpha = 1;
  const seen = windowOf(map, client.view.me ?? me);
  if (map.wallsHide && terrain) drawFog(pen, client, map, seen);
  drawWindow(pen, map, seen, 1.5 / scale);
  for (const other of client.view.entities()) {
    drawFigure(pen, other.kind, client.position(other.id, now) ?? other, other.dir);
  }
  pen.beginPath();
  pen.arc(me.x, me.y, 26, 0, 2 * Math.PI);
  pen.fillStyle = `${COLOURS.you}38`;
  pen.fill();
  const told = client.view.me ?? me;
  pen.beginPath();
  pen.arc(told.x, told.y, 9, 0, 2 * Math.PI);
  pen.fillStyle = SERVER;
  pen.fill();
  drawFigure(pen, "you", me, client.predicted.dir);
}

/** The whole map in small. Its ground is drawn once for each terrain. */
export class Overview {
  #ground: { of: Terrain; image: ImageData } | null = null;

  constructor(private readonly pen: Pen) {}

  draw({ client, map, me, terrain }: Scene): void {
    const { pen } = this;
    pen.canvas.hidden = !terrain;
    if (!terrain) return;
    const scale = OVERVIEW_PX / Math.max(...map.size);
    if (this.#ground?.of !== terrain) this.#ground = { of: terrain, image: this.#survey(terrain, scale) };
    pen.putImageData(this.#ground.image, 0, 0);
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    drawWindow(pen, map, windowOf(map, client.view.me ?? me), 1 / scale);
    const dot = (colour: string, { x, y }: Pos, side: number) =>
      fill(pen, colour, x - side / 2, y - side / 2, side, side);
    for (const seen of client.view.entities()) dot(COLOURS[seen.kind], seen, 2 / scale);
    for (const { rect: [x, y] } of terrain.portals) dot(PORTAL, { x, y }, 5 / scale);
    dot(COLOURS.you, me, 5 / scale);
  }

  #survey(terrain: Terrain, scale: number): ImageData {
    const { pen } = this;
    const [width, height] = [Math.ceil(terrain.size[0] * scale), Math.ceil(terrain.size[1] * scale)];
    [pen.canvas.width, pen.canvas.height] = [width, height];
    const tileAt = (at: number, axis: 0 | 1) => Math.floor((at + 0.5) / scale / terrain.tile[axis]);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        fill(pen, terrain.isBlocked(tileAt(x, 0), tileAt(y, 1)) ? WALL.top : "#44705a", x, y, 1, 1);
      }
    }
    return pen.getImageData(0, 0, width, height);
  }
}

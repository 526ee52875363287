// Colours, and the label that all layers share.

import type { Key, Pen } from "./dom.js";

/** In the order of their codes. */
export const KINDS = [
  { name: "player", colour: "#6cc4ff" },
  { name: "NPC", colour: "#c3a6ff" },
  { name: "monster", colour: "#ff7b72" },
  { name: "item", colour: "#f6f8fa" },
  { name: "decoration", colour: "#8fa08f" },
] as const;

export const [GOLD, GOOD, BAD, FIRE, PORTAL, INK] = ["#ffd166", "#5fe0a8", "#ff7b72", "#ff9838", "#d28bff", "#070b11"];

export const [WALL, REGION] = ["#26384d", "#8fa8c8"];

const SHARDS = ["#7dd3e8", "#a5b4fc", "#f0abd4", "#c4dc8c", "#f5c98f", "#8ee0c6"];

export const shardColour = (index: number): string => SHARDS[index % SHARDS.length] ?? GOLD;

export const LEGEND: Key[] = [
  ...KINDS.map(({ name, colour }): Key => [name, colour, "dot"]),
  ["wall", WALL, "area"],
  ["fire wall (hazard)", FIRE, "area"],
  ["portal", PORTAL, "area"],
  ["safe zone", GOOD, "frame"],
  ["region", REGION, "frame"],
  ["A's sight", GOLD, "frame"],
  ["seam between shards", shardColour(1), "dashes"],
];

const LONGEST_LABEL = 40;

/** Text on a dark pill whose middle, left or right end is at `x`. */
export function label(pen: Pen, text: string, x: number, y: number, colour: string, anchor: 0 | 0.5 | 1 = 0.5): void {
  const shown = text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL)}…` : text;
  pen.font = "600 11px Inter, system-ui, sans-serif";
  pen.textBaseline = "middle";
  const width = pen.measureText(shown).width + 14;
  const left = Math.round(x - anchor * width);
  pen.fillStyle = `${INK}d0`;
  pen.beginPath();
  pen.roundRect(left, Math.round(y) - 10, width, 20, 10);
  pen.fill();
  pen.fillStyle = colour;
  pen.fillText(shown, left + 7, Math.round(y) + 0.5);
}

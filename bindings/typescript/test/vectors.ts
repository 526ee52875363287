// Reads `schemas/vectors.json`.

import { readFileSync } from "node:fs";

export interface Vector {
  hex: string;
  update?: object;
  view?: object | null;
  refused?: string;
}

const file = new URL("../../../../schemas/vectors.json", import.meta.url);

export const { cases } = JSON.parse(readFileSync(file, "utf8")) as {
  cases: { name: string; frames: Vector[] }[];
};

export function bytesOf({ hex }: Vector): Uint8Array {
  return Uint8Array.from(Buffer.from(hex, "hex"));
}

/** The frames of the case whose name starts so. */
export function framesOf(name: string): Uint8Array[] {
  const found = cases.find((vector) => vector.name.startsWith(name));
  if (!found) throw new Error(`no vector is named ${name}`);
  return found.frames.map(bytesOf);
}

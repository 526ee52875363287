// The pages' only ways to write into the document. None of them parses markup.

export function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

export function make<K extends keyof HTMLElementTagNameMap>(tag: K, text = "", colour = ""): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  made.textContent = text;
  if (colour) made.style.setProperty("--colour", colour);
  return made;
}

/** Leaves equal text alone, so that a selection in it survives. */
export function show(id: string, text: string | number): void {
  if (element(id).textContent !== String(text)) element(id).textContent = String(text);
}

/** Likewise for children. */
export function fill(id: string, children: HTMLElement[]): void {
  const parent = element(id);
  if (parent.textContent !== children.map((child) => child.textContent).join("")) parent.replaceChildren(...children);
}

/** What a colour means. The pages' styles draw each mark. */
export type Key = readonly [name: string, colour: string, mark: "dot" | "area" | "frame" | "dashes"];

export function showLegend(keys: Key[]): void {
  fill("legend", keys.map(([name, colour, mark]) => Object.assign(make("li", name, colour), { className: mark })));
}

export type Pen = CanvasRenderingContext2D;

export function penOf(canvas: HTMLElement): Pen {
  const pen = (canvas as HTMLCanvasElement).getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  return pen;
}

export function newPen(width: number, height: number): Pen {
  return penOf(Object.assign(make("canvas"), { width, height }));
}

/** Empties a canvas, at the screen's own resolution and in CSS pixels. */
export function clear(pen: Pen): void {
  const { canvas } = pen;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
}

export const count = (number: number): string => Math.round(number).toLocaleString("en");

// The numbers beside the map.

import type { MapState, Overview, Shard } from "./api.js";
import { type Pen, clear, count, element, make, penOf, show } from "./dom.js";
import { shardColour } from "./look.js";

const HISTORY = 48;
/** Rates are taken over this many answers, which steadies them. */
const SPAN = 5;

export class ShardPanel {
  #states: MapState[] = [];
  #rows: { entities: HTMLElement; chart: Pen; time: HTMLElement; loads: number[] }[] = [];

  show(state: MapState): void {
    const hasRestarted = state.tick < (this.#states.at(-1)?.tick ?? 0);
    if (hasRestarted || this.#rows.length !== state.shards.length) this.#build(state.shards.length);
    this.#states = [...this.#states.slice(-SPAN), state];
    const [before = state] = this.#states;
    const ticks = state.tick - before.tick;
    const total = (of: MapState, key: keyof Shard) => of.shards.reduce((sum, shard) => sum + shard[key], 0);
    show("entities", count(total(state, "entities")));
    show("players", count(total(state, "players")));
    show("missed", count(total(state, "missedTicks")));
    show("budget", `entities · work in a ${state.tickMs} ms tick`);
    element("empty").hidden = state.unspawned === 0 || total(state, "entities") > total(state, "players");
    show("unspawned", count(state.unspawned));
    if (ticks <= 0) return;
    const crossed = Math.max(0, total(state, "migrations") - total(before, "migrations"));
    show("crossings", count((1000 * crossed) / (ticks * state.tickMs)));
    state.shards.forEach(({ entities, busyMs, ticksBehind }, index) => {
      const [row, load] = [this.#rows[index], Math.max(0, busyMs - (before.shards[index]?.busyMs ?? 0)) / ticks];
      if (!row) return;
      row.loads = [...row.loads.slice(1 - HISTORY), load];
      row.entities.textContent = count(entities);
      row.time.textContent = ticksBehind > 2 ? "stalled" : `${load.toFixed(load < 10 ? 2 : 0)} ms`;
      row.time.classList.toggle("bad", ticksBehind > 2 || load > state.tickMs / 2);
    });
    // One scale for all, so that a shard with more than its share stands out.
    const top = Math.max(0.01, ...this.#rows.map(({ loads }) => Math.max(...loads)));
    this.#rows.forEach(({ chart, loads }, index) => drawChart(chart, loads, top, shardColour(index)));
  }

  #build(shards: number): void {
    this.#states = [];
    element("shards").replaceChildren();
    this.#rows = Array.from({ length: shards }, (_, index) => {
      const [entities, canvas, time] = [make("span"), make("canvas"), make("span")];
      element("shards").appendChild(make("li")).append(make("b", String(index), shardColour(index)), entities, canvas, time);
      return { entities, chart: penOf(canvas), time, loads: [] };
    });
  }
}

function drawChart(pen: Pen, loads: number[], top: number, colour: string): void {
  const { clientWidth: width, clientHeight: height } = pen.canvas;
  const x = (index: number) => width * (1 - (loads.length - 1 - index) / (HISTORY - 1));
  clear(pen);
  pen.beginPath();
  loads.forEach((load, index) => pen.lineTo(x(index), 1 + (height - 2) * (1 - load / top)));
  pen.strokeStyle = colour;
  pen.stroke();
  pen.lineTo(width, height);
  pen.lineTo(x(0), height);
  pen.fillStyle = `${colour}28`;
  pen.fill();
}

let lastSent = { bytes: Infinity, at: 0 };

export function showOverview({ maps, canPlay, connections, sentBytes }: Overview, current: string): void {
  const picker = element("maps") as HTMLSelectElement;
  const names = maps.map(({ name }) => name);
  // Replacing the options would close a picker that is open.
  if (JSON.stringify(names) !== JSON.stringify([...picker.options].map(({ value }) => value))) {
    picker.replaceChildren();
    names.forEach((name) => picker.add(new Option(name, name)));
  }
  if (picker.value !== current) picker.value = current;
  element("play").hidden = !canPlay;
  if (connections === null || sentBytes === null) return;
  const now = performance.now();
  const kilobytes = (sentBytes - lastSent.bytes) / (now - lastSent.at);
  lastSent = { bytes: sentBytes, at: now };
  show("clients", count(connections));
  if (kilobytes >= 0) show("sent", kilobytes < 999 ? `${count(kilobytes)} kB/s` : `${(kilobytes / 1000).toFixed(1)} MB/s`);
}

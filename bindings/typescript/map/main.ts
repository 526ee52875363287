// The live map: asks the admin listener at a few rates, and draws what it last heard.

import type { Places } from "../play/terrain.js";
import { type MapState, type Pair, type Walls, ask, askJson } from "./api.js";
import { Camera } from "./camera.js";
import { Crowd } from "./crowd.js";
import { clear, count, element, penOf, show, showLegend } from "./dom.js";
import { type Relief, drawGround, reliefOf } from "./ground.js";
import { Inspector } from "./inspector.js";
import { drawLive } from "./live.js";
import { LEGEND } from "./look.js";
import { ShardPanel, showOverview } from "./panel.js";
import { checkServer } from "./status.js";

/** The most tiles on a side of the walls' picture. */
const TERRAIN_SIDE = 2048;
const SEAM_GLIDE_MS = 200;
/** A typed id is shown with at least this many screen pixels for each of the map's. */
const SOUGHT_SCALE = 0.1;

/** All that belongs to one map, so that a late answer about the last one lands nowhere. */
class Watched {
  readonly crowd = new Crowd();
  readonly panel = new ShardPanel();
  loaded: { state: MapState; relief: Relief; places: Places } | null = null;
  seams: number[] = [];
  /** The camera's moves when the ground was drawn. */
  drawnAt = -1;

  constructor(readonly name: string, public focus: Pair | null = null) {}

  async refresh(): Promise<void> {
    const [path, before] = [["maps", this.name], this.loaded];
    const state = await askJson<MapState>(path);
    const relief = before?.state.terrainRevision === state.terrainRevision
      ? before.relief : reliefOf(await askJson<Walls>([...path, "terrain"], `?most=${TERRAIN_SIDE}`));
    const places = before?.state.placesRevision === state.placesRevision
      ? before.places : await askJson<Places>([...path, "places"]);
    if (this !== watched) return;
    if (String(before?.state.size) !== String(state.size)) camera.fit(state.size);
    if (relief !== before?.relief || places !== before.places) this.drawnAt = -1;
    if (this.focus) {
      camera.zoom(Math.max(1, SOUGHT_SCALE / camera.scale));
      camera.lookAt(this.focus);
      this.focus = null;
    }
    this.loaded = { state, relief, places };
    this.panel.show(state);
  }

  async refreshCrowd(): Promise<void> {
    if (!this.loaded) return;
    // A little more than the screen, so that a pan finds them there.
    const [x, y, width, height] = camera.sight;
    const sides = { left: x - width / 20, top: y - height / 20, right: x + 1.05 * width, bottom: y + 1.05 * height };
    const query = Object.entries(sides).map(([side, at]) => `${side}=${Math.round(at)}`).join("&");
    this.crowd.read(new DataView(await (await ask(["maps", this.name, "entities"], `?${query}`)).arrayBuffer()));
    if (this !== watched) return;
    element("notice").hidden = !this.crowd.density;
    show("notice", `${count(this.crowd.count)} entities, by density. Zoom in to see each.`);
  }
}

let watched: Watched | null = null;
const [ground, live] = [penOf(element("ground")), penOf(element("live"))];

const inspector = new Inspector((map, { pos }) => {
  if (watched?.name === map) watched.focus = pos;
  else watched = new Watched(map, pos);
});

const camera = new Camera(live.canvas, (at, reach) => {
  const dot = watched?.crowd.under(camera, at, reach);
  if (!watched || !dot) return;
  // A click that finds no one changes nothing.
  askJson<{ id: string }>(["maps", watched.name, "handles", dot.handle]).then(({ id }) => inspector.pick(id), console.debug);
});

async function refreshOverview(): Promise<void> {
  const overview = await checkServer();
  const [first] = overview.maps;
  if (!overview.maps.some(({ name }) => name === watched?.name)) watched = first ? new Watched(first.name) : null;
  showOverview(overview, watched?.name ?? "");
}

/** Never two requests of a kind at once, and none while the page is hidden. */
function repeat(everyMs: number, work: () => Promise<void> | undefined): void {
  const once = async () => {
    const began = performance.now();
    let pause = everyMs;
    try {
      if (!document.hidden) await work();
    } catch (error) {
      // The server is away or a map has just closed, and the next overview shows which.
      console.debug(error);
      pause = 1000;
    }
    setTimeout(() => void once(), Math.max(everyMs / 4, began + pause - performance.now()));
  };
  void once();
}

let lastFrame = 0;

function frame(now: number): void {
  requestAnimationFrame(frame);
  const ms = now - lastFrame;
  lastFrame = now;
  if (!watched?.loaded) {
    [ground, live].forEach(clear);
    return;
  }
  const { crowd, loaded: { state, relief, places }, seams } = watched;
  if (watched.drawnAt !== camera.moves) drawGround(ground, camera, state.block, relief, places);
  watched.drawnAt = camera.moves;
  watched.seams = state.seams.map((to, index) => to + ((seams[index] ?? to) - to) * Math.exp(-ms / SEAM_GLIDE_MS));
  crowd.advance(ms);
  drawLive(live, { camera, crowd, state, seams: watched.seams, selection: inspector.on(watched.name), now });
}

showLegend(LEGEND);
element("maps").onchange = () => (watched = new Watched((element("maps") as HTMLSelectElement).value));
element("in").onclick = () => camera.zoom(1.6);
element("out").onclick = () => camera.zoom(1 / 1.6);
element("fit").onclick = () => camera.fit();
addEventListener("keydown", ({ key }) => key === "Escape" && inspector.clear());

repeat(1000, refreshOverview);
repeat(250, () => watched?.refresh());
repeat(100, () => watched?.refreshCrowd());
repeat(200, () => inspector.refresh());
requestAnimationFrame(frame);

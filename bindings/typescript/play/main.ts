// The play page: one guest among the others, shown nothing that a client is not told.

import { type Client, type Update, connect } from "../src/index.js";
import { element, penOf, show } from "../map/dom.js";
import { Controls } from "./controls.js";
import { COLOURS, Overview, drawWorld } from "./draw.js";
import { Hero } from "./hero.js";
import { type Terrain, fetchJson, loadTerrain } from "./terrain.js";

function giveUp(why: unknown): void {
  show("notice-text", why instanceof Error ? why.message : String(why));
  element("notice").hidden = element("again").hidden = false;
}

const hero = new Hero();
const counts = { checksums: 0, corrections: 0, violations: 0 };
let terrain: Terrain | null = null;
let pinged = 0;

function onUpdate(update: Update, client: Client): void {
  const { view } = client;
  const { map, me } = view;
  if (!map || !me) return;
  hero.follow(update, client);
  if (update.enter) {
    terrain = null;
    loadTerrain(map, view).then((loaded) => {
      // The player may have gone on to another map meanwhile.
      if (view.map === map) terrain = loaded;
    }, giveUp);
  }
  if (update.checked && !update.violation) show("checksums", `${++counts.checksums} right`);
  if (update.correction) show("corrections", ++counts.corrections);
  if (update.violation) show("violations", ++counts.violations);
  if (update.pong !== null) show("ping", `${Math.round(performance.now() - pinged)} ms`);
  show("map", map.name);
  show("position", `${me.x}, ${me.y}`);
  show("in-view", view.size);
}

function measureEachSecond(client: Client): void {
  let received = 0;
  pinged = performance.now();
  setInterval(() => {
    const now = performance.now();
    show("rate", `${((client.bytesReceived - received) / (now - pinged)).toFixed(1)} kB/s`);
    [received, pinged] = [client.bytesReceived, now];
    client.ping(0);
  }, 1000);
}

async function play(): Promise<void> {
  const { websocket } = (await fetchJson("api/play")) as { websocket?: string | null };
  if (!websocket) throw new Error("This server has no WebSocket listener.");
  let isOpen = true;
  const client = await connect(websocket, {
    onUpdate,
    onClose: ({ text }) => {
      isOpen = false;
      giveUp(`Disconnected: ${text}`);
    },
  });
  element("notice").hidden = true;
  measureEachSecond(client);

  const [world, overview] = [penOf(element("world")), new Overview(penOf(element("overview")))];
  const controls = new Controls(world.canvas);
  const frame = (now: number): void => {
    if (terrain) hero.walk(client, terrain, controls.wish, controls.running, now);
    const { map } = client.view;
    if (map) {
      const scene = { client, map, hero, terrain, now };
      drawWorld(world, scene, controls.zoom);
      overview.draw(scene);
    }
    if (isOpen) requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}

for (const [name, colour] of Object.entries(COLOURS)) {
  const entry = element("legend").appendChild(document.createElement("li"));
  entry.textContent = name;
  entry.style.setProperty("--colour", colour);
}
element("again").onclick = () => location.reload();
play().catch(giveUp);

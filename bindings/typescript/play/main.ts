// The play page: one guest among the others, shown nothing that a client is not told.

import { type Client, LoginError, type Update, connect } from "../src/index.js";
import { element, penOf, show, showLegend } from "../map/dom.js";
import { Controls } from "./controls.js";
import { LEGEND, Overview, drawWorld } from "./draw.js";
import { Hero } from "./hero.js";
import { type Terrain, fetchJson, loadTerrain } from "./terrain.js";

/** A server that leaves this many pings in a row unanswered, one a second, counts as hung. */
const SILENT_PINGS = 3;

let hasGivenUp = false;

function giveUp(why: unknown): void {
  hasGivenUp = true;
  show("notice-text", why instanceof Error ? why.message : String(why));
  element("notice").hidden = element("again").hidden = false;
}

function showSilence(isSilent: boolean): void {
  if (hasGivenUp) return;
  show("notice-text", isSilent ? "The server does not answer." : "");
  element("notice").hidden = !isSilent;
}

const hero = new Hero();
const counts = { checksums: 0, corrections: 0, violations: 0 };
let terrain: Terrain | null = null;
let unansweredPings = 0;

function onUpdate(update: Update, client: Client): void {
  const { view } = client;
  const { map, me } = view;
  if (!map || !me) return;
  hero.follow(update, client);
  if (update.enter) {
    show("id", String(me.id));
    element("find").setAttribute("href", `./#a=${me.id}`);
    element("you").hidden = false;
    terrain = null;
    loadTerrain(map, view).then((loaded) => {
      // The player may have gone on to another map meanwhile.
      if (view.map === map) terrain = loaded;
    }, giveUp);
  }
  if (update.checked && !update.violation) show("checksums", `${++counts.checksums} right`);
  if (update.correction) show("corrections", ++counts.corrections);
  if (update.violation) show("violations", ++counts.violations);
  if (update.pong !== null) {
    show("ping", `${(Math.round(performance.now()) - update.pong) >>> 0} ms`);
    unansweredPings = 0;
    showSilence(false);
  }
  show("map", map.name);
  show("position", `${me.x}, ${me.y}`);
  show("in-view", view.size);
}

function measureEachSecond(client: Client): void {
  let [received, since] = [0, performance.now()];
  setInterval(() => {
    const now = performance.now();
    show("rate", `${((client.bytesReceived - received) / (now - since)).toFixed(1)} kB/s`);
    [received, since] = [client.bytesReceived, now];
    if (unansweredPings++ >= SILENT_PINGS) showSilence(true);
    // The answer brings the time back.
    client.ping(Math.round(now) >>> 0);
  }, 1000);
}

async function join(): Promise<Client> {
  const { websocket, guests } = (await fetchJson("api/play")) as { websocket: string | null; guests: boolean };
  if (!guests) throw new Error("This page joins as a guest, and this server lets no guests in.");
  if (!websocket) throw new Error("This server has no WebSocket listener. Start it with --websocket 127.0.0.1:7402.");
  try {
    return await connect(websocket, { onUpdate, onClose: ({ text }) => giveUp(`Disconnected: ${text}`) });
  } catch (cause) {
    // A browser does not tell a page why a WebSocket was refused.
    if (!(cause instanceof LoginError) || cause.close.code !== "lost") throw cause;
    throw new Error(`Cannot connect to ${websocket}. The server may need --origin ${location.origin}.`, { cause });
  }
}

async function play(): Promise<void> {
  const client = await join();
  showSilence(false);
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
    if (!hasGivenUp) requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
}

showLegend(LEGEND);
// On a small screen the figures start folded away.
element("more").toggleAttribute("open", innerWidth > 640 && innerHeight > 480);
element("again").onclick = () => location.reload();
play().catch(giveUp);

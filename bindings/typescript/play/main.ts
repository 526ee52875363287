// The play page: one guest among the others, shown nothing that a client is not told.

import { Client, LoginError, type Options, type Update } from "../src/index.js";
import { openWebSocket } from "../src/websocket.js";
import { element, penOf, show, showLegend } from "../map/dom.js";
import { Controls } from "./controls.js";
import { LEGEND, Overview, drawWorld } from "./draw.js";
import { lagging } from "./lag.js";
import { type Terrain, fetchJson, loadTerrain } from "./terrain.js";

/** A server that leaves this many pings in a row unanswered, one a second, counts as hung. */
const SILENT_PINGS = 3;
/** How far the figure keeps from walls, so that it is not drawn inside them. */
const GIRTH = 9;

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

const lag = element("lag") as HTMLInputElement;
const counts = { checksums: 0, corrections: 0, violations: 0 };
let terrain: Terrain | null = null;
let unansweredPings = 0;

function onUpdate(update: Update, client: Client): void {
  const { view } = client;
  const { map, me } = view;
  if (!map || !me) return;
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
  if (client.roundTrip !== null) show("ping", `${Math.round(client.roundTrip)} ms`);
  if (update.pong !== null) {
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
    client.ping(0);
  }, 1000);
}

async function join(): Promise<Client> {
  const { websocket, guests } = (await fetchJson("api/play")) as { websocket: string | null; guests: boolean };
  if (!guests) throw new Error("This page joins as a guest, and this server lets no guests in.");
  if (!websocket) throw new Error("This server has no WebSocket listener. Start it with --websocket 127.0.0.1:7402.");
  const options: Options = {
    predict: true, clearance: GIRTH, onUpdate, onClose: ({ text }) => giveUp(`Disconnected: ${text}`),
  };
  const roundTrip = () => lag.valueAsNumber;
  try {
    return await Client.over((events) => lagging((own) => openWebSocket(websocket, own), events, roundTrip), options);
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
  let last = performance.now();
  const frame = (): void => {
    const now = performance.now();
    client.walk(controls.wish, now - last, controls.running ? "run" : "walk");
    last = now;
    const [{ map }, me] = [client.view, client.view.me && client.position(client.view.me.id, now)];
    if (map && me) {
      const scene = { client, map, me, terrain, now };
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
lag.oninput = () => show("lag-ms", `${lag.value} ms`);
element("again").onclick = () => location.reload();
play().catch(giveUp);

// The nearcast client for browsers, and for any runtime that has `WebSocket`.

import { Client, type Options } from "./client.js";

export { Client, LoginError, type Options, type Transport, type TransportEvents } from "./client.js";
export { Motion } from "./motion.js";
export type { Step } from "./requests.js";
export { Violation } from "./types.js";
export type {
  Close, CloseCode, Correction, Dir, Face, Hazard, Kind, MapInfo, Message, Mode, Move, Pair, Pos,
  Reason, Ride, Rule, Seen, Speeds, TileChange, Update, Want,
} from "./types.js";
export { View } from "./view.js";

/** Logs in at a `ws://` or `wss://` address. Resolves once the player is in the world. */
export function connect(url: string | URL, options?: Options): Promise<Client> {
  return Client.over((events) => {
    if (typeof WebSocket === "undefined") {
      throw new Error("this runtime has no WebSocket; use connectTcp from nearcast/node");
    }
    const socket = new WebSocket(url);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => events.opened();
    socket.onmessage = ({ data }: MessageEvent<unknown>) => {
      if (data instanceof ArrayBuffer) events.received(new Uint8Array(data));
      else events.ended("the server sent text, so it is no nearcast server");
    };
    socket.onerror = () => events.ended(`the connection to ${String(url)} failed`);
    socket.onclose = ({ reason }) => events.ended(reason || "the connection ended");
    return { send: (bytes) => socket.send(bytes.slice()), close: () => socket.close() };
  }, options);
}

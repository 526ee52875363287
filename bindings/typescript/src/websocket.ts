// The transport for browsers, and for any runtime that has `WebSocket`.

import type { Transport, TransportEvents } from "./client.js";

export function openWebSocket(url: string | URL, events: TransportEvents): Transport {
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
}

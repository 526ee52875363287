// Plain TCP, for Node.

import { createConnection } from "node:net";

import { Client, type Options } from "./client.js";

/** Logs in over TCP. Resolves once the player is in the world. */
export function connectTcp(host: string, port: number, options?: Options): Promise<Client> {
  return Client.over((events) => {
    const socket = createConnection({ host, port, noDelay: true }, () => events.opened());
    socket.on("data", (bytes) => events.received(bytes));
    socket.on("error", (error) => events.ended(error.message));
    socket.on("close", () => events.ended("the connection ended"));
    return { send: (bytes) => socket.write(bytes), close: () => socket.destroySoon() };
  }, options);
}

// Holds a transport's bytes back, as a slow link would.

import type { Transport, TransportEvents } from "../src/index.js";

/** Of each way's delay, the share by which it varies. */
const JITTER = 0.4;

/** Runs what it is given after half of the round trip, in order. */
function delayLine(roundTrip: () => number): (deliver: () => void) => void {
  let last = Promise.resolve();
  return (deliver) => {
    const ms = (roundTrip() / 2) * (1 + JITTER * (Math.random() - 0.5));
    const due = ms > 0 ? new Promise((resolve) => setTimeout(resolve, ms)) : null;
    last = last.then(() => due).then(deliver);
  };
}

export function lagging(
  open: (events: TransportEvents) => Transport,
  events: TransportEvents,
  roundTrip: () => number,
): Transport {
  const [up, down] = [delayLine(roundTrip), delayLine(roundTrip)];
  const inner = open({
    opened: () => events.opened(),
    received: (bytes) => down(() => events.received(bytes)),
    ended: (why) => down(() => events.ended(why)),
  });
  return { send: (bytes) => up(() => inner.send(bytes)), close: () => up(() => inner.close()) };
}

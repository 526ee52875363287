// A player's connection, over any transport that carries bytes in order.

import { Motion } from "./motion.js";
import * as requests from "./requests.js";
import { Splitter } from "./splitter.js";
import type { Close, Pos, Update, Want } from "./types.js";
import { View } from "./view.js";

const LOGIN_WAIT_MS = 10_000;
/** A whole view is the dearest thing that a client can ask for. */
const REFRESH_PAUSE_MS = 1000;

export interface Options {
  /** From the game's login service. Without one the player is a guest. */
  readonly token?: string;
  /** The additions to ask for. `view.wants` says which the server knows. */
  readonly wants?: readonly Want[];
  /** Called for each frame, the first one included, once the view has it. */
  readonly onUpdate?: (update: Update, client: Client) => void;
  /** Called once if a connection that had logged in ends, unless `close` ended it. */
  readonly onClose?: (close: Close) => void;
}

export interface Transport {
  send(bytes: Uint8Array): void;
  close(): void;
}

/** What a transport calls. */
export interface TransportEvents {
  opened(): void;
  received(bytes: Uint8Array): void;
  ended(why: string): void;
}

/** The login failed. */
export class LoginError extends Error {
  override readonly name = "LoginError";

  constructor(readonly close: Close) {
    super(`could not log in (${close.code}): ${close.text}`);
  }
}

/** Throws a callback's exception again by itself, so that the frames after it still reach the view. */
function shielded(callback: () => void): void {
  try {
    callback();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

/**
 * Keeps the view and answers pings. When a frame breaks a rule it reports that in
 * `Update.violation` and asks for a fresh view, once a second at most.
 */
export class Client {
  readonly view = new View();
  readonly #motion = new Motion(this.view);
  readonly #splitter = new Splitter();
  readonly #transport: Transport;
  readonly #loginTimer: ReturnType<typeof setTimeout>;
  #refreshPause: ReturnType<typeof setTimeout> | undefined;
  #bytesReceived = 0;
  #closed = false;

  private constructor(
    open: (events: TransportEvents) => Transport,
    private readonly options: Options,
    private readonly login: { resolve(client: Client): void; reject(error: Error): void },
  ) {
    const hello = requests.hello(options.token ?? "", options.wants);
    this.#transport = open({
      opened: () => this.#send(hello),
      received: (bytes) => this.#receive(bytes),
      ended: (text) => this.#end({ code: "lost", text }),
    });
    this.#loginTimer = setTimeout(() => this.#end({ code: "timeout", text: "no answer" }), LOGIN_WAIT_MS);
  }

  /**
   * Logs in over the transport that `open` makes, which must call its events only after it has
   * returned. Resolves once the player is in the world, or rejects with a `LoginError`.
   */
  static over(open: (events: TransportEvents) => Transport, options: Options = {}): Promise<Client> {
    return new Promise((resolve, reject) => new Client(open, options, { resolve, reject }));
  }

  get bytesReceived(): number {
    return this.#bytesReceived;
  }

  /** Where to draw an entity, if it is in view. `now` is on the clock of `performance.now`. */
  position(id: bigint, now = performance.now()): Pos | undefined {
    return this.#motion.position(id, now);
  }

  /** Asks to move. A refusal comes back as `Update.correction`. */
  step(step: requests.Step): void {
    this.#send(requests.step(step, this.view.reset));
  }

  /** Sends up to 16 KiB to the game, in order with the steps. */
  send(bytes: Uint8Array): void {
    this.#send(requests.message(bytes));
  }

  /** Asks for a frame whose `pong` is `nonce`. */
  ping(nonce: number): void {
    this.#send(requests.ping(nonce));
  }

  /** Asks for the whole view again. */
  refresh(): void {
    this.#send(requests.refresh());
  }

  /** Leaves the world. Later requests are dropped. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#loginTimer);
    clearTimeout(this.#refreshPause);
    this.#transport.close();
  }

  #send(message: Uint8Array): void {
    if (!this.#closed) this.#transport.send(message);
  }

  #receive(bytes: Uint8Array): void {
    this.#bytesReceived += bytes.length;
    try {
      for (const frame of this.#splitter.push(bytes)) if (!this.#closed) this.#apply(frame);
    } catch (error) {
      this.#end({ code: "malformed", text: String(error) });
    }
  }

  #apply(frame: Uint8Array): void {
    const update = this.view.apply(frame);
    const failure = this.view.map ? null : update.violation;
    const close = update.close ?? (failure && { code: "malformed" as const, text: failure.message });
    if (close) {
      this.#end(close);
      return;
    }
    if (update.ping !== null) this.#send(requests.pong(update.ping));
    if (update.enter) {
      clearTimeout(this.#loginTimer);
      this.login.resolve(this);
    }
    this.#heal();
    this.#motion.follow(update, performance.now());
    shielded(() => this.options.onUpdate?.(update, this));
  }

  #heal(): void {
    if (this.view.exact || !this.view.map || this.#refreshPause !== undefined) return;
    this.refresh();
    this.#refreshPause = setTimeout(() => {
      this.#refreshPause = undefined;
      this.#heal();
    }, REFRESH_PAUSE_MS);
  }

  #end(close: Close): void {
    if (this.#closed) return;
    this.close();
    if (this.view.map) shielded(() => this.options.onClose?.(close));
    else this.login.reject(new LoginError(close));
  }
}

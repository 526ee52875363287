// A player's connection, over any transport that carries bytes in order.

import { Fetch } from "./fetch.js";
import { Motion } from "./motion.js";
import type { Point } from "./point.js";
import { Predictor } from "./predictor.js";
import * as requests from "./requests.js";
import { Scene } from "./scene.js";
import { Splitter } from "./splitter.js";
import type { Terrain } from "./terrain.js";
import type { Close, Dir, Pair, Pos, Reason, Update, Want } from "./types.js";
import { View } from "./view.js";

const LOGIN_WAIT_MS = 10_000;
/** A whole view is the dearest thing that a client can ask for. */
const REFRESH_PAUSE_MS = 1000;
const BEAT_MS = 100;
/** After this long without a frame it pings, which a gateway answers even while its server is away. */
const QUIET_MS = 2000;
/** And after this long more, the connection counts as lost. */
const SILENT_MS = 8000;
const RECONNECT_FOR_MS = 60_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
/** After these, another connection may fare better. */
const PASSING: readonly Close["code"][] = ["lost", "other", "slow", "timeout", "full", "shutdown"];

export interface Options {
  /**
   * From the game's login service. Without one the player is a guest. A function is asked at the start,
   * and again whenever a reconnecting client's ticket is no longer good.
   */
  readonly token?: string | (() => string | Promise<string>);
  /** The additions to ask for. `view.wants` says which the server knows. */
  readonly wants?: readonly Want[];
  /** Move the player at once, fetch the walls, keep the server's time, and even out jitter. */
  readonly predict?: boolean;
  /** Terrains that the game has shipped or stored. The server is not asked for what they have. */
  readonly terrains?: readonly Terrain[];
  /** How many px `walk` keeps from walls, so that a figure is not drawn inside them. 0 by default. */
  readonly clearance?: number;
  /** Connect again after a loss, for up to a minute, or for this many ms. */
  readonly reconnect?: boolean | number;
  /** Called for each frame, the first one included, once the view has it. */
  readonly onUpdate?: (update: Update, client: Client) => void;
  /** Called when a connection is lost and the client begins to connect again. */
  readonly onInterrupt?: (close: Close) => void;
  /** Called once if a connection that had logged in ends for good, unless `close` ended it. */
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
 *
 * Times are milliseconds, on the clock of `performance.now`.
 */
export class Client {
  readonly view = new View();
  readonly #motion = new Motion(this.view);
  /** Null unless it predicts. */
  readonly #scene: Scene | null = null;
  readonly #fetch = new Fetch();
  readonly #patience: number;
  #transport: Transport | null = null;
  /** Rises with each connection's end, so that what an old one still says is ignored. */
  #epoch = 0;
  #isEntered = false;
  #outage: { since: number; failures: number } | null = null;
  /** For the login, or for the next attempt. */
  #timer: ReturnType<typeof setTimeout> | undefined;
  #refreshPause: ReturnType<typeof setTimeout> | undefined;
  #beat: ReturnType<typeof setInterval> | undefined;
  #heardAt = 0;
  #pingedAt: number | null = null;
  #bytesReceived = 0;

  private constructor(
    private readonly open: (events: TransportEvents) => Transport,
    private readonly options: Options,
    private readonly login: { resolve(client: Client): void; reject(error: Error): void },
  ) {
    const { predict, reconnect = false, clearance = 0, terrains = [] } = options;
    this.#patience = reconnect === true ? RECONNECT_FOR_MS : Number(reconnect);
    for (const terrain of terrains) this.view.addTerrain(terrain);
    if (predict) {
      const post = (step: requests.Step, number: number) => this.#send(requests.step(step, this.view.reset, number));
      this.#scene = new Scene(this.view, new Predictor(this.view, post, clearance));
    }
    this.#connect();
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

  /** False from a loss until the player has entered again. Meanwhile requests are dropped. */
  get connected(): boolean {
    return this.#isEntered;
  }

  /** With `predict`: where the player will be, and look, once the server has had all its steps. */
  get predicted(): Pos & { readonly dir: Dir } {
    const { pos, dir } = this.#predicting().predictor;
    return { ...pos, dir };
  }

  /** With `predict`: to the map's host and back, without the wait for a tick. Null until that has answered. */
  get roundTrip(): number | null {
    return this.#predicting().clock.roundTrip;
  }

  /** With `predict`: the tick that the map's host is in, and how far through it. */
  serverTick(now = performance.now()): number {
    return this.#predicting().clock.serverTick(now);
  }

  /** With `predict`: the tick at which `position` shows the others. */
  seenTick(now = performance.now()): number {
    return this.#predicting().clock.seenTick(now);
  }

  /** Where to draw an entity, if it is in view. */
  position(id: bigint, now = performance.now()): Point | undefined {
    return (this.#scene ?? this.#motion).position(id, now);
  }

  /** With `predict`: likewise a projectile, turned the way that it flies, once it is launched on the screen. */
  flight(id: bigint, now = performance.now()): Point | undefined {
    return this.#predicting().flight(id, now);
  }

  /**
   * With `predict`: walks or runs for `elapsed`, sliding along walls. `wish` has x and y, and a length of
   * 1 or more for full speed. Call it each time you draw, with [0, 0] to stand.
   */
  walk(wish: Pair, elapsed: number, mode: "walk" | "run" = "walk"): void {
    const { predictor } = this.#predicting();
    if (this.#isEntered) predictor.walk(wish, mode, elapsed, performance.now());
  }

  /** With `predict`, on a map with poses: turns to so many degrees clockwise from up. `walk` sends it. */
  look(yaw: number): void {
    this.#predicting().predictor.look(yaw);
  }

  /** Likewise goes to this height, unless it returns why the server would refuse. */
  climb(z: number): Reason | null {
    const { predictor } = this.#predicting();
    return this.#isEntered ? predictor.climb(z, performance.now()) : "too_far";
  }

  /**
   * Asks to move. A refusal comes back as `Update.correction`. With `predict`, a step that the server
   * would refuse is not sent, and the reason is returned.
   */
  step(step: requests.Step): Reason | null {
    if (this.#scene) return this.#isEntered ? this.#scene.predictor.step(step, performance.now()) : "too_far";
    this.#send(requests.step(step, this.view.reset));
    return null;
  }

  /** Sends up to 16 KiB to the game, in order with the steps. With `predict`, it names `seenTick`. */
  send(bytes: Uint8Array): void {
    this.#scene?.predictor.flush(performance.now());
    this.#send(requests.message(bytes, this.#scene ? this.view.hostTick(Math.round(this.seenTick())) : 0));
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
    if (this.view.wants.includes("resume")) this.#send(requests.refresh({ farewell: true }));
    this.#hangUp();
  }

  #predicting(): Scene {
    if (!this.#scene) throw new Error("this needs the option `predict`");
    return this.#scene;
  }

  #connect(): void {
    const [token, epoch] = [this.view.ticket ?? this.options.token ?? "", this.#epoch];
    if (typeof token === "string") {
      this.#dial(token);
    } else {
      Promise.resolve().then(token).then((fresh) => {
        if (epoch === this.#epoch) this.#dial(fresh);
      }).catch((error: unknown) => {
        if (epoch === this.#epoch) this.#end({ code: "lost", text: String(error) });
      });
    }
    this.#timer = setTimeout(() => this.#end({ code: "timeout", text: "no answer" }), LOGIN_WAIT_MS);
  }

  #dial(token: string): void {
    const wants = [...(this.options.wants ?? [])];
    if (this.#scene) wants.push("prediction", "terrain", "clock", "rides");
    if (this.#patience > 0) wants.push("resume");
    const [hello, splitter, epoch] = [requests.hello(token, wants), new Splitter(), this.#epoch];
    const isCurrent = () => epoch === this.#epoch;
    this.#transport = this.open({
      opened: () => {
        if (isCurrent()) this.#transport?.send(hello);
      },
      received: (bytes) => {
        this.#bytesReceived += bytes.length;
        try {
          for (const frame of splitter.push(bytes)) if (isCurrent()) this.#apply(frame);
        } catch (error) {
          if (isCurrent()) this.#end({ code: "malformed", text: String(error) });
        }
      },
      ended: (text) => {
        if (isCurrent()) this.#end({ code: "lost", text });
      },
    });
  }

  #hangUp(): void {
    const transport = this.#transport;
    [this.#transport, this.#isEntered, this.#epoch] = [null, false, this.#epoch + 1];
    clearTimeout(this.#timer);
    clearTimeout(this.#refreshPause);
    clearInterval(this.#beat);
    this.#refreshPause = this.#beat = undefined;
    transport?.close();
  }

  #send(message: Uint8Array): void {
    if (this.#isEntered) this.#transport?.send(message);
  }

  #apply(frame: Uint8Array): void {
    const lastTick = this.view.tick;
    const [update, now] = [this.view.apply(frame), performance.now()];
    const failure = this.#isEntered || update.enter ? null : update.violation;
    const close = update.close ?? (failure && { code: "malformed" as const, text: failure.message });
    if (close) {
      this.#end(close);
      return;
    }
    [this.#heardAt, this.#pingedAt] = [now, null];
    if (update.ping !== null) this.#transport?.send(requests.pong(update.ping));
    if (update.enter) {
      clearTimeout(this.#timer);
      [this.#isEntered, this.#outage] = [true, null];
      if (this.#scene || this.#patience > 0) this.#beat ??= setInterval(() => this.#keepInTouch(), BEAT_MS);
      this.login.resolve(this);
    }
    this.#heal();
    if (update.enter || this.view.tick !== lastTick) {
      (this.#scene ?? this.#motion).follow(update, now);
      const pieces = this.#fetch.follow(this.view, update);
      if (pieces.length > 0) this.#send(requests.refresh({ pieces }));
    }
    shielded(() => this.options.onUpdate?.(update, this));
  }

  #keepInTouch(): void {
    const now = performance.now();
    const probe = this.view.wants.includes("clock") ? this.#scene?.clock.probe(now) : null;
    if (probe) this.#send(requests.refresh({ probe }));
    if (this.#patience === 0) return;
    if (this.#pingedAt === null && now - this.#heardAt > QUIET_MS) {
      this.#pingedAt = now;
      this.ping(0);
    } else if (this.#pingedAt !== null && now - this.#pingedAt > SILENT_MS) {
      this.#end({ code: "timeout", text: "the server does not answer" });
    }
  }

  #heal(): void {
    if (this.view.exact || !this.#isEntered || this.#refreshPause !== undefined) return;
    this.refresh();
    this.#refreshPause = setTimeout(() => {
      this.#refreshPause = undefined;
      this.#heal();
    }, REFRESH_PAUSE_MS);
  }

  #end(close: Close): void {
    this.#hangUp();
    if (!this.view.map) {
      this.login.reject(new LoginError(close));
      return;
    }
    const [now, isTicketRefused] = [performance.now(), close.code === "login" && this.view.ticket !== null];
    const outage = (this.#outage ??= { since: now, failures: 0 });
    if (now - outage.since >= this.#patience || !(isTicketRefused || PASSING.includes(close.code))) {
      shielded(() => this.options.onClose?.(close));
      return;
    }
    this.view.awaitEnter(isTicketRefused);
    this.#scene?.predictor.disconnect();
    // The pauses double, and are spread so that a server's clients do not all come back at once.
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** outage.failures++, LONGEST_PAUSE_MS);
    this.#timer = setTimeout(() => {
      try {
        this.#connect();
      } catch (error) {
        this.#end({ code: "lost", text: String(error) });
      }
    }, pause * (0.5 + Math.random() / 2));
    if (outage.failures === 1) shielded(() => this.options.onInterrupt?.(close));
  }
}

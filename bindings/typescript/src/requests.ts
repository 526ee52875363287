// What a client sends, each as one size-prefixed message.

import { Builder, type Offset } from "flatbuffers";

import { Body } from "./generated/body.js";
import { Hello } from "./generated/hello.js";
import { Message } from "./generated/message.js";
import { Ping } from "./generated/ping.js";
import { Pong } from "./generated/pong.js";
import { Refresh } from "./generated/refresh.js";
import { Request } from "./generated/request.js";
import { Step as StepTable } from "./generated/step.js";
import { DIRS, type Dir, FACES, type Face, MODES, type Mode, type Pos, WANTS, type Want } from "./types.js";

const VERSION = 1;
const MESSAGE_BYTES = 16 * 1024;

/** A request to move to `x`, `y`, in whole pixels. */
export interface Step extends Pos {
  /** "walk" by default. */
  readonly mode?: Mode;
  /** "forward" by default. */
  readonly face?: Face;
  /** By default the player keeps its direction. */
  readonly dir?: Dir;
  /** What others are shown, in px/s. By default the player's own for the mode. */
  readonly speed?: number;
  /** On a map with `heights`: the height, and degrees clockwise from up. By default each stays. */
  readonly z?: number;
  readonly yaw?: number;
}

function request(type: Body, body: (builder: Builder) => Offset): Uint8Array {
  const builder = new Builder(128);
  builder.finishSizePrefixed(Request.createRequest(builder, type, body(builder)));
  return builder.asUint8Array();
}

// The builder would wrap or round a bad value in silence.
function whole(what: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new RangeError(`${what} must be a whole number from ${least} to ${most}, not ${value}`);
}

function hundredths(degrees: number): number {
  if (!Number.isFinite(degrees)) throw new RangeError(`a yaw of ${degrees} is no angle`);
  return ((Math.round(degrees * 100) % 36_000) + 36_000) % 36_000;
}

function codeOf<T>(what: string, values: readonly T[], value: T): number {
  if (values.includes(value)) return values.indexOf(value);
  throw new RangeError(`unknown ${what} ${String(value)}`);
}

export function hello(token: string, wants: readonly Want[] = []): Uint8Array {
  const bits = wants.reduce((all, want) => all | (1 << codeOf("addition", WANTS, want)), 0);
  return request(Body.Hello, (builder) =>
    Hello.createHello(builder, VERSION, builder.createString(token), bits),
  );
}

export function step(asked: Step, reset: number, number = 0): Uint8Array {
  const coordinate = (what: string, value: number) => whole(what, value, -(2 ** 31), 2 ** 31 - 1);
  return request(Body.Step, (builder) =>
    StepTable.createStep(
      builder,
      codeOf("mode", MODES, asked.mode ?? "walk"),
      codeOf("face", FACES, asked.face ?? "forward"),
      codeOf("direction", DIRS, asked.dir ?? null),
      whole("speed", asked.speed ?? 0, 0, 0xffff),
      coordinate("x", asked.x),
      coordinate("y", asked.y),
      reset,
      number,
      asked.z === undefined ? null : whole("z", asked.z, -0x8000, 0x7fff),
      asked.yaw === undefined ? null : hundredths(asked.yaw),
    ),
  );
}

export function message(bytes: Uint8Array, seenTick: number): Uint8Array {
  whole("a message's length", bytes.length, 0, MESSAGE_BYTES);
  return request(Body.Message, (builder) => Message.createMessage(builder, builder.createByteVector(bytes), seenTick));
}

/** With one of these, it asks for that and not for a view. */
export function refresh(instead: { probe?: number; pieces?: readonly number[]; farewell?: true } = {}): Uint8Array {
  return request(Body.Refresh, (builder) => {
    const pieces = instead.pieces ? Refresh.createPiecesVector(builder, [...instead.pieces]) : 0;
    return Refresh.createRefresh(builder, instead.probe ?? 0, pieces, instead.farewell ?? false);
  });
}

export function ping(nonce: number): Uint8Array {
  return request(Body.Ping, (builder) => Ping.createPing(builder, whole("a nonce", nonce, 0, 2 ** 32 - 1)));
}

export function pong(nonce: number): Uint8Array {
  return request(Body.Pong, (builder) => Pong.createPong(builder, nonce));
}

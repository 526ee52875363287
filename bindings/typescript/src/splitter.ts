// Cuts a byte stream into size-prefixed messages. A WebSocket message may hold any part of it.

/** The bytes of the little-endian length before each message. */
export const PREFIX = 4;
/** The longest frame: a view of a million entities fits. */
const FRAME_BYTES = 64 * 2 ** 20;

/** The length that `bytes` announce, not counting the prefix. */
export function announced(bytes: Uint8Array): number | null {
  return bytes.length < PREFIX ? null : new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
}

export class Splitter {
  /** Sized for the prefix, and then for the message that it announces. */
  private message = new Uint8Array(PREFIX);
  private filled = 0;

  /** The messages that `chunk` completes, prefix included. Throws on one that is over the limit. */
  *push(chunk: Uint8Array): Generator<Uint8Array> {
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, this.message.length - this.filled);
      this.message.set(piece, this.filled);
      this.filled += piece.length;
      chunk = chunk.subarray(piece.length);
      if (this.filled < this.message.length) return;

      const { message } = this;
      const size = announced(message) ?? 0;
      if (size > FRAME_BYTES) {
        throw new RangeError(`a frame of ${size} bytes is over the limit of ${FRAME_BYTES}`);
      }
      if (message.length < PREFIX + size) {
        this.message = new Uint8Array(PREFIX + size);
        this.message.set(message);
      } else {
        [this.message, this.filled] = [new Uint8Array(PREFIX), 0];
        yield message;
      }
    }
  }
}

"""Size-prefixed FlatBuffers over a socket, which both protocols use."""

import socket
import struct
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import flatbuffers

from ._errors import Closed, Violation

T = TypeVar("T")
Peer: TypeAlias = tuple[str, int] | socket.socket

_LONGEST = 64 << 20


def pack(builder: flatbuffers.Builder, table: Any) -> int:
    try:
        return int(table.Pack(builder))
    except (TypeError, AttributeError, struct.error) as error:
        # Nothing points at the half-written table, so the builder can go on.
        builder.nested = False
        raise ValueError(f"a field has the wrong type or is out of range: {error}") from error


def encode(table: Any) -> bytes:
    builder = flatbuffers.Builder(128)
    builder.FinishSizePrefixed(pack(builder, table))
    return bytes(builder.Output())


def decode(read: Callable[[bytes, int], T], message: bytes) -> T:
    if len(message) < 8 or int.from_bytes(message[:4], "little") != len(message) - 4:
        raise Violation("malformed", "the length prefix is wrong")
    try:
        return read(message, 4)
    except (struct.error, TypeError, ValueError, IndexError) as error:
        # Python's FlatBuffers has no verifier: a failed read is the only sign of damage.
        raise Violation("malformed", f"the buffer cannot be read: {error}") from error


def as_bytes(vector: Sequence[int] | None) -> bytes:
    # Where numpy is installed a vector is an array, which has no truth value.
    return b"" if vector is None else bytes(vector)


def as_ints(vector: Sequence[int] | None) -> list[int]:
    return [] if vector is None else [int(number) for number in vector]


class Stream:
    def __init__(self, peer: Peer, timeout: float) -> None:
        if not timeout > 0:
            raise ValueError(f"a timeout is above 0 seconds, not {timeout!r}")
        if isinstance(peer, tuple):
            peer = socket.create_connection(peer, timeout)
        elif not isinstance(peer, socket.socket):
            raise TypeError(f"expected (host, port) or a connected socket, not {peer!r}")
        if peer.family in (socket.AF_INET, socket.AF_INET6):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = peer
        self._timeout = timeout
        self._buffer = bytearray()
        self._closed: Closed | None = None

    def send(self, message: bytes) -> None:
        if self._closed:
            raise self._closed
        self._socket.settimeout(self._timeout)
        try:
            self._socket.sendall(message)
        except TimeoutError as error:
            # Part of the message may be out, and nothing can follow that.
            raise self.close(None, "the server does not read") from error
        except OSError:
            pass  # The server's reason may be waiting, and `receive` raises it.

    def receive(self, deadline: float | None) -> bytes | None:
        """The next message with its prefix, or None at `deadline` on the monotonic clock."""
        while not self._closed:
            if len(self._buffer) >= 4:
                length = int.from_bytes(self._buffer[:4], "little")
                if length > _LONGEST:
                    raise self.close(None, f"a message of {length} bytes: is this nearcast's port?")
                if len(self._buffer) >= 4 + length:
                    message = bytes(self._buffer[: 4 + length])
                    del self._buffer[: 4 + length]
                    return message
            # Never 0, which would make the socket raise other errors than TimeoutError.
            left = None if deadline is None else max(deadline - time.monotonic(), 1e-6)
            self._socket.settimeout(left)
            try:
                chunk = self._socket.recv(1 << 16)
            except TimeoutError:
                return None
            except OSError as error:
                raise self.close(None, f"the connection broke: {error}") from error
            if not chunk:
                self.close(None, "the server ended the connection")
            self._buffer += chunk
        raise self._closed

    def close(self, code: int | None = None, text: str = "this side closed it") -> Closed:
        """Returns the error that every later call raises."""
        self._socket.close()
        self._closed = self._closed or Closed(code, text)
        return self._closed

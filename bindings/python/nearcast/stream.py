"""Size-prefixed FlatBuffers over a socket."""

import socket
import time
from collections.abc import Iterable
from typing import Protocol, TypeVar

import flatbuffers

from .generated.frame import CloseT

T = TypeVar("T")

PREFIX = 4
LONGEST = 64 << 20
PATIENCE_S = 30.0


class Closed(ConnectionError):
    """The server ended the connection, for a reason in `generated.frame.CloseCode`."""

    def __init__(self, close: CloseT) -> None:
        super().__init__(f"the server closed the connection: {close.text}")
        self.code = close.code


class Packable(Protocol):
    def Pack(self, builder: flatbuffers.Builder) -> object: ...


def items(vector: Iterable[T] | None) -> list[T]:
    """An absent vector is None, and with NumPy installed a vector of numbers is an array."""
    if vector is None:
        return []
    return list(getattr(vector, "tolist", lambda: vector)())


class Stream:
    """Takes an address, or a socket that is connected already, such as one with TLS."""

    def __init__(self, server: tuple[str, int] | socket.socket) -> None:
        if isinstance(server, tuple):
            server = socket.create_connection(server, PATIENCE_S)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = server
        self._unread = bytearray()

    def send(self, root: Packable) -> None:
        builder = flatbuffers.Builder()
        builder.FinishSizePrefixed(root.Pack(builder))
        self._socket.settimeout(PATIENCE_S)
        self._socket.sendall(builder.Output())

    def receive(self, timeout: float = PATIENCE_S) -> bytes:
        """The next message, with its prefix. After a TimeoutError it can be called again."""
        deadline = time.monotonic() + timeout
        while True:
            size = int.from_bytes(self._unread[:PREFIX], "little")
            if size > LONGEST:
                raise ConnectionError(f"not a nearcast server: it announced {size} bytes")
            if len(self._unread) >= PREFIX + size:
                message = bytes(self._unread[: PREFIX + size])
                del self._unread[: PREFIX + size]
                return message
            # A timeout of 0 would raise another error.
            self._socket.settimeout(max(deadline - time.monotonic(), 1e-3))
            if not (more := self._socket.recv(1 << 16)):
                raise ConnectionError("the connection ended without a word from the server")
            self._unread += more

    def close(self) -> None:
        self._socket.close()

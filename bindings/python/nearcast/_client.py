"""One player's connection."""

import time
from collections.abc import Sequence
from typing import Any, Self

from ._errors import Violation
from ._model import Update
from ._stream import Peer, Stream, encode
from ._view import NO_DIRECTION, View
from .generated import client as wire
from .generated.frame import Face, Mode, Wants

_LONGEST_MESSAGE = 16_384


class Client:
    """Logs in with `token`, or as a guest, and returns once `view` has entered a map.

    `timeout` is in seconds, and bounds the login and each send. `wants` has the bits of
    `generated.frame.Wants`: the additions to ask for.
    """

    def __init__(
        self, server: Peer, token: str | None = None, *, timeout: float = 30, wants: int = 0
    ) -> None:
        self.view = View()
        self._first: Update | None = None
        self._stream = Stream(server, timeout)
        try:
            self._send(wire.Body.Hello, wire.HelloT(version=1, token=token, wants=wants))
            # Kept for `receive`: the first frame may carry messages.
            self._first = self.receive(timeout)
            if self._first is None:
                raise TimeoutError(f"the server did not answer the hello in {timeout} s")
        except Violation as error:
            raise self._stream.close(None, f"is this the clients' port? {error}") from error
        except BaseException:
            self.close()
            raise

    def receive(self, timeout: float | None = None) -> Update | None:
        """Applies the next frame to `view`, or returns None after `timeout` seconds.

        Call it often: it answers the server's pings. It raises `Closed` at the end, and
        `Violation` for a bad frame, after which it has asked for a refresh and can go on.
        """
        if self._first is not None:
            first, self._first = self._first, None
            return first
        deadline = None if timeout is None else time.monotonic() + timeout
        while (message := self._stream.receive(deadline)) is not None:
            try:
                update = self.view.apply(message)
            except Violation:
                self.refresh()
                raise
            if update.close is not None:
                raise self._stream.close(update.close.code, update.close.text or "")
            if update.ping is not None:
                self._send(wire.Body.Pong, wire.PongT(update.ping))
            if self.view.entered:
                return update
        return None

    def step(
        self,
        x: int,
        y: int,
        *,
        mode: int = Mode.Walk,
        face: int = Face.Forward,
        dir: int = NO_DIRECTION,
        speed: int = 0,
        number: int = 0,
        z: int | None = None,
        yaw: float | None = None,
    ) -> None:
        """Asks to move. `view.me` follows only when the server's answer is received.

        `z` and `yaw`, in degrees clockwise from up, count on a map with `heights`.
        With `Wants.Prediction`, a `number` other than 0 comes back as `Update.answered`.
        """
        # The server would close the connection for these.
        if not (0 <= mode <= Mode.Teleport and 0 <= face <= Face.Jump and 0 <= dir <= NO_DIRECTION):
            raise ValueError(f"mode is 0-4, face 0-2 and dir 0-8, not {mode}, {face} and {dir}")
        if z is not None and not -(2**15) <= z < 2**15:
            raise ValueError(f"z is from -32768 to 32767, not {z}")
        hundredths = None if yaw is None else round(yaw * 100) % 36_000
        step = wire.StepT(mode, face, dir, speed, x, y, self.view.reset, number, z, hundredths)
        self._send(wire.Body.Step, step)

    def send(self, payload: bytes, *, seen_tick: int | None = None) -> None:
        """Sends bytes to the game, perhaps with the tick that the player is looking at."""
        if not isinstance(payload, bytes | bytearray):
            raise TypeError(f"a message is bytes, not {type(payload).__name__}")
        if len(payload) > _LONGEST_MESSAGE:
            raise ValueError(f"a message has at most {_LONGEST_MESSAGE} bytes, not {len(payload)}")
        seen = 0 if seen_tick is None else (seen_tick - self.view.tick_shift) % 2**32
        self._send(wire.Body.Message, wire.MessageT(payload, seen))

    def refresh(self) -> None:
        """Asks for the whole view again."""
        self._send(wire.Body.Refresh, wire.RefreshT())

    def probe(self, number: int) -> None:
        """With `Wants.Clock`: asks the map's host for an `echo` with this number, not 0."""
        if not (self.view.wants & Wants.Clock and number):
            raise ValueError("a probe needs Wants.Clock, and a number other than 0")
        self._send(wire.Body.Refresh, wire.RefreshT(probe=number))

    def ask_for_terrain(self, pieces: Sequence[tuple[int, int]]) -> None:
        """With `Wants.Terrain`: asks for 1 to 64 of `view.pieces`, by column and row."""
        if not (self.view.wants & Wants.Terrain and 0 < len(pieces) <= 64):
            raise ValueError("terrain needs Wants.Terrain, and 1 to 64 pieces at a time")
        numbers = [column | row << 16 for column, row in pieces]
        self._send(wire.Body.Refresh, wire.RefreshT(pieces=numbers))

    def ping(self, nonce: int) -> None:
        """Asks for an update with this `pong`."""
        self._send(wire.Body.Ping, wire.PingT(nonce))

    def close(self) -> None:
        self._stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, body_type: int, body: Any) -> None:
        self._stream.send(encode(wire.RequestT(body_type, body)))

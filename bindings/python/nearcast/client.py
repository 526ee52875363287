"""A player's connection, as docs/protocol.md describes it."""

import socket
import time

from .generated import client as wire
from .generated.frame import Mode
from .stream import PATIENCE_S, Closed, Stream
from .view import Update, View


class Client:
    """Logs in with a token, or as a guest, and waits until the player is in the world.

    A frame that breaks a rule raises `Violation`. The view is right again after `refresh`.
    """

    def __init__(self, server: tuple[str, int] | socket.socket, token: str | None = None) -> None:
        self.view = View()
        self._stream = Stream(server)
        self._first: Update | None = None
        try:
            self._request(wire.Body.Hello, wire.HelloT(1, token))
            deadline, update = time.monotonic() + PATIENCE_S, None
            while not (update and update.enter):
                if not (update := self.poll(deadline - time.monotonic())):
                    raise TimeoutError("no answer to the login")
        except Exception:
            self.close()
            raise
        self._first = update

    def poll(self, timeout: float = 0.0) -> Update | None:
        """Applies the next frame, if one comes within `timeout` seconds, and answers a ping."""
        if self._first:
            first, self._first = self._first, None
            return first
        try:
            update = self.view.apply(self._stream.receive(timeout))
        except TimeoutError:
            return None
        if update.close:
            raise Closed(update.close)
        if update.ping is not None:
            self._request(wire.Body.Pong, wire.PongT(update.ping))
        return update

    def step(self, x: int, y: int, mode: int = Mode.Walk) -> None:
        """Asks to move. The answer is the player's own move, or a correction."""
        self._request(wire.Body.Step, wire.StepT(mode, x=x, y=y, reset=self.view.reset))

    def send(self, message: bytes) -> None:
        """Sends up to 16 KiB to the game, in order with the steps."""
        self._request(wire.Body.Message, wire.MessageT(message))

    def refresh(self) -> None:
        """Asks for the whole view again."""
        self._request(wire.Body.Refresh, wire.RefreshT())

    def close(self) -> None:
        self._stream.close()

    def _request(
        self,
        kind: int,
        body: wire.HelloT | wire.StepT | wire.MessageT | wire.RefreshT | wire.PongT,
    ) -> None:
        self._stream.send(wire.RequestT(kind, body))

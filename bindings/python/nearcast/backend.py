"""The game's end of the backend link, as docs/backend.md describes it."""

import hmac
import logging
import socket
import time
from collections.abc import Iterator

from .generated import backend as wire
from .stream import PREFIX, Closed, Packable, Stream, items

log = logging.getLogger(__name__)


class Refused(Exception):
    """The world refused a request, for a reason in `generated.backend.RefusalCode`."""

    def __init__(self, refusal: wire.RefusalT) -> None:
        super().__init__(refusal.text)
        self.code = refusal.code


def issue_token(secret: bytes, entity: int, lifetime_s: int = 60) -> str:
    """A login token for a player that the game has spawned."""
    claim = f"v1.{entity}.{int(time.time()) + lifetime_s}"
    return f"{claim}.{hmac.new(secret, claim.encode(), 'sha256').hexdigest()}"


class Backend:
    """A request's body is one of the classes of `Body` in `generated.backend`, such as `SpawnT`."""

    def __init__(
        self, server: tuple[str, int] | socket.socket, secret: bytes, *, moves: bool = True
    ) -> None:
        self.tick = 0
        """The last tick that has ended."""
        self.missed = 0
        """Events that were dropped, before this connection or during it."""
        self._requests: list[wire.RequestT] = []
        self._events: list[wire.EventT] = []
        self._events_done = 0
        self._tick_told = 0
        self._stream = Stream(server)
        try:
            self._stream.send(wire.BatchT(wire.HelloT(1, secret, noMoves=not moves)))
            welcome = self._receive().welcome
            if welcome is None:
                raise ConnectionError("not a backend listener: it sent no welcome")
        except OSError:
            self.close()
            raise
        self.welcome = welcome
        self._last_request = welcome.lastRequest

    def do(self, body: Packable, entity: int = 0, map: str | None = None) -> None:
        """Adds a command to the next batch. If it is refused at once, that is logged."""
        request = wire.RequestT(0, entity, map)
        request.bodyType = getattr(wire.Body, type(body).__name__.removesuffix("T"))
        request.body = body  # type: ignore[assignment]  # The line above has checked it.
        self._requests.append(request)

    def ask(self, body: Packable, entity: int = 0, map: str | None = None) -> wire.AnswerT:
        """Sends a request after those that wait, and gives its answer. Raises `Refused`."""
        self.do(body, entity, map)
        self._last_request += 1
        self._requests[-1].id = self._last_request
        self._flush(prompt=True)
        while True:
            for answer in items(self._receive().answers):
                if answer.request == self._last_request:
                    if answer.refusal:
                        raise Refused(answer.refusal)
                    return answer

    def events(self) -> Iterator[wire.EventT]:
        """Sends the commands that wait, and gives the next tick's events. Take them all."""
        self._flush(prompt=False)
        while self.tick == self._tick_told:
            self._receive()
        self._tick_told = self.tick
        events, self._events = self._events, []
        for event in events:
            yield event
            self._events_done += 1

    def entities(self) -> Iterator[wire.EntityT]:
        """Every entity in the world, once all commands so far have taken effect."""
        self.do(wire.SettleT())
        after = None
        while True:
            page = self.ask(wire.ListEntitiesT(after))
            yield from items(page.entities)
            if not page.more:
                return
            after = page.entities[-1].id

    def close(self) -> None:
        self._stream.close()

    def _flush(self, prompt: bool) -> None:
        requests, self._requests = self._requests, []
        self._stream.send(wire.BatchT(None, requests, prompt, self._events_done))

    def _receive(self) -> wire.ReportT:
        report = wire.ReportT.InitFromPackedBuf(self._stream.receive(), PREFIX)
        self.missed += report.missed
        for answer in items(report.answers):
            if answer.refusal and not answer.request:
                log.warning("refused, about entity %d: %r", answer.entity, answer.refusal.text)
        self._events += items(report.events)
        self.tick = report.tick or self.tick
        if report.close:
            raise Closed(report.close)
        return report

"""The game's end of the backend link."""

import contextlib
import time
from collections import deque
from collections.abc import Iterable
from typing import Protocol, Self

import flatbuffers

from ._errors import Closed, Refused, Violation
from ._stream import Peer, Stream, as_bytes, decode, encode, pack
from ._token import secret_bytes
from .generated import backend as wire

_BODY_TYPES: dict[type, int] = {
    getattr(wire, f"{name}T"): number
    for name, number in vars(wire.Body).items()
    if hasattr(wire, f"{name}T")
}
# Well below the server's 16 MiB, so that one more large request still fits.
_FULL_BATCH = 4 << 20


class _Body(Protocol):
    def Pack(self, builder: flatbuffers.Builder) -> None: ...


class Backend:
    """Links to a server as its game, in place of any other link of that `name`.

    `maps` (a last `*` stands for any ending) and `kinds` limit the events, unless they are empty.
    `moves=False` leaves out `Moved` events. `repeats=True` asks for the `Expired` and `Missing`
    events that the last game got and did not finish with. A server that is silent for `timeout`
    seconds is taken for dead. Every call raises `Closed` once the link is over.
    """

    def __init__(
        self,
        server: Peer,
        secret: str | bytes,
        *,
        name: str = "",
        maps: Iterable[str] = (),
        kinds: Iterable[int] = (),
        moves: bool = True,
        repeats: bool = False,
        timeout: float = 30,
    ) -> None:
        hello = wire.HelloT(
            version=1, secret=secret_bytes(secret), noMoves=not moves, repeats=repeats
        )
        hello.name, hello.kinds = name, list(kinds)
        hello.maps = [maps] if isinstance(maps, str) else list(maps)
        self.missed = 0  # events that no game will get; read the world again when it rises
        self.saved: wire.SavedT | None = None  # the newest save that is durable
        self._save_failed: wire.SaveFailedT | None = None
        self._timeout = timeout
        self._builder = flatbuffers.Builder()
        self._queued: list[int] = []
        self._answers: dict[int, wire.AnswerT] = {}
        self._events: list[wire.EventT] = []
        self._events_read = self._events_given = self._events_done = 0
        # Finished ticks: the number, the events, and the server's count of events by its end.
        self._ticks: deque[tuple[int, list[wire.EventT], int]] = deque()
        self._stream = Stream(server, timeout)
        self._stream.send(encode(wire.BatchT(hello=hello)))
        welcome = self._read().welcome
        if welcome is None:
            raise self._stream.close(None, "no welcome: is this the backend's port?")
        self.run: int = welcome.run  # changes when the server restarts
        self.tick: int = welcome.tick  # the one whose events were given last
        self.tick_ms: int = welcome.tickMs
        self.restored: wire.RestoredT | None = welcome.restored  # the save that this run began from
        if (restored := self.restored) is not None:
            restored.bytes = as_bytes(restored.bytes)
        self._last_request = welcome.lastRequest

    def do(self, body: _Body, *, entity: int = 0, map: str | None = None) -> None:
        """Queues a command until the next `ask`, `events` or `close`.

        If it is refused, a later tick has a `Refused` event with request 0.
        """
        self._queue(0, body, entity, map)
        if self._builder.Offset() > _FULL_BATCH:
            self._flush(prompt=False)

    def ask(self, body: _Body, *, entity: int = 0, map: str | None = None) -> wire.AnswerT:
        """Sends the queued commands and this request, and waits for its answer or `Refused`."""
        self._last_request += 1
        self._queue(self._last_request, body, entity, map)
        self._flush(prompt=True)
        while self._last_request not in self._answers:
            self._read()
        answer = self._answers.pop(self._last_request)
        if answer.refusal is not None:
            raise Refused(answer.refusal.code, answer.refusal.text or "")
        answer.entities = answer.entities or []
        answer.points = answer.points or []
        answer.maps = answer.maps or []
        for found in answer.entities:
            found.state = as_bytes(found.state)
        for settings in answer.settings or ():
            for slot in settings.slots or ():
                slot.state = as_bytes(slot.state)
        return answer

    def save(self, data: bytes | None = None) -> wire.SavedT:
        """Saves all commands so far, with the game's own `data`, and waits until it is durable.

        It raises `Refused` if the save fails. To go on meanwhile, `ask` for a `SaveT`, and watch
        `saved.request`.
        """
        request = self.ask(wire.SaveT(data)).request
        while self.saved is None or self.saved.request < request:
            if self._save_failed is not None and self._save_failed.request >= request:
                raise Refused(wire.RefusalCode.Other, self._save_failed.text or "")
            self._read()
        return self.saved

    def events(self) -> list[wire.EventT]:
        """Sends the queued commands, and waits for the next tick's events.

        The call also tells the server that the events of the call before are dealt with.
        """
        self._events_done = self._events_given
        self._flush(prompt=False)
        while not self._ticks:
            self._read()
        self.tick, events, self._events_given = self._ticks.popleft()
        return events

    def close(self) -> None:
        """Sends the queued commands, and ends the link."""
        with contextlib.suppress(Closed):
            if self._queued:
                # Closing with reports unread resets the socket, which can lose the last batch.
                self.ask(wire.SettleT())
        self._stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is not None:
            self._queued.clear()  # Half of a tick's commands is worse than none.
        self.close()

    def _queue(self, id: int, body: _Body, entity: int, map: str | None) -> None:
        if type(body) not in _BODY_TYPES:
            raise TypeError(f"expected a body of generated.backend, such as SpawnT, not {body!r}")
        request = wire.RequestT(id, entity, map, _BODY_TYPES[type(body)])
        request.body = body  # type: ignore[assignment]  # flatc gives the union no name
        # Packed at once, so that a bad field raises here and spares the rest of the batch.
        self._queued.append(pack(self._builder, request))

    def _flush(self, *, prompt: bool) -> None:
        builder, queued = self._builder, self._queued
        self._builder, self._queued = flatbuffers.Builder(), []
        wire.BatchStartRequestsVector(builder, len(queued))
        for request in reversed(queued):
            builder.PrependUOffsetTRelative(request)
        requests = builder.EndVector()
        wire.BatchStart(builder)
        wire.BatchAddRequests(builder, requests)
        wire.BatchAddPrompt(builder, prompt)
        wire.BatchAddEventsDone(builder, self._events_done)
        builder.FinishSizePrefixed(wire.BatchEnd(builder))
        self._stream.send(bytes(builder.Output()))

    def _read(self) -> wire.ReportT:
        message = self._stream.receive(time.monotonic() + self._timeout)
        if message is None:
            raise self._stream.close(None, f"the server was silent for {self._timeout} s")
        try:
            report = decode(wire.ReportT.InitFromPackedBuf, message)
        except Violation as error:
            raise self._stream.close(None, f"is this the backend's port? {error}") from error
        self.missed += report.missed
        self.saved = report.saved or self.saved
        self._save_failed = report.saveFailed or self._save_failed
        for answer in report.answers or ():
            if answer.request:
                self._answers[answer.request] = answer
            else:
                # So that a game finds the refusals of both stages in one place.
                kind, refusal = wire.EventKind.Refused, answer.refusal
                self._events.append(wire.EventT(kind, answer.entity, bytes=b"", refusal=refusal))
        for event in report.events or ():
            event.bytes = as_bytes(event.bytes)
            self._events.append(event)
            self._events_read += 1
        if report.tick:
            self._ticks.append((report.tick, self._events, self._events_read))
            self._events = []
        if report.close is not None:
            raise self._stream.close(report.close.code, report.close.text or "")
        return report

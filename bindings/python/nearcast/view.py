"""What one player sees: frames go in, and each is held to the rules of docs/protocol.md."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from .generated import frame as wire
from .stream import PREFIX, items

NO_DIR = 8


class Violation(Exception):
    """A frame broke `rule`, as docs/protocol.md names it. It may have been applied in part."""

    def __init__(self, rule: str) -> None:
        super().__init__(f"a frame broke the rule {rule!r}")
        self.rule = rule


@dataclass
class Entity:
    id: int
    kind: int
    x: int
    y: int
    dir: int
    state: bytes


@dataclass(frozen=True)
class Move:
    id: int
    start: tuple[int, int]
    to: tuple[int, int]
    mode: int
    face: int
    dir: int
    speed: int


@dataclass(frozen=True)
class Message:
    about: int | None
    payload: bytes


@dataclass
class Update:
    """What one frame changed. Entities and hazards are named by their ids."""

    tick: int
    enter: bool = False
    gone: list[int] = field(default_factory=list)
    appear: list[int] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    correction: wire.CorrectionT | None = None
    tiles: dict[tuple[int, int], bool] = field(default_factory=dict)
    hazards: list[int] = field(default_factory=list)
    hazards_gone: list[int] = field(default_factory=list)
    checked: bool = False
    ping: int | None = None
    pong: int | None = None
    close: wire.CloseT | None = None


def require(holds: object, rule: str) -> None:
    if not holds:
        raise Violation(rule)


def is_after(tick: int, other: int) -> bool:
    return 0 < (tick - other) % 2**32 < 2**31


def checksum_term(handle: int, x: int, y: int) -> int:
    z = (handle << 40 | x << 20 | y) * 0x9E3779B97F4A7C15 % 2**64
    return (z ^ z >> 32) * 0x9E3779B97F4A7C15 % 2**64 >> 32


def decode(message: bytes) -> wire.FrameT:
    """Python's FlatBuffers has no verifier, but a read past the end raises."""
    require(int.from_bytes(message[:PREFIX], "little") == len(message) - PREFIX, "malformed")
    try:
        return wire.FrameT.InitFromPackedBuf(message, PREFIX)
    except (struct.error, TypeError, ValueError, IndexError) as error:
        raise Violation("malformed") from error


def is_control(frame: wire.FrameT) -> bool:
    about_the_world = {k: v for k, v in vars(frame).items() if k not in ("ping", "pong", "close")}
    return about_the_world.pop("tick") == 0 and all(v is None for v in about_the_world.values())


class Payload:
    def __init__(self, frame: wire.FrameT) -> None:
        self._bytes, self._taken = bytes(items(frame.payload)), 0

    def take(self, length: int) -> bytes:
        self._taken += length
        require(self._taken <= len(self._bytes), "payload")
        return self._bytes[self._taken - length : self._taken]

    def is_used_up(self) -> bool:
        return self._taken == len(self._bytes)


class View:
    def __init__(self) -> None:
        self.map: wire.EnterT | None = None
        """The last `enter`, with the map's name and settings."""
        self.tick = 0
        self.reset = 0
        self.speeds = wire.SpeedsT()
        self.entities: dict[int, Entity] = {}
        """By id, with the player."""
        self.hazards: dict[int, wire.HazardT] = {}
        self.tiles: dict[tuple[int, int], bool] = {}
        """Whether a tile is blocked, for those that the game has set."""
        self._held: dict[int, Entity] = {}

    @property
    def me(self) -> Entity:
        if self.map is None:
            raise LookupError("the player has not entered the world")
        return self.entities[self.map.id]

    def apply(self, message: bytes) -> Update:
        """Applies one whole frame, with its size prefix."""
        frame = decode(message)
        update = Update(frame.tick, ping=frame.ping, pong=frame.pong, close=frame.close)
        if is_control(frame):
            return update
        require(self.map or frame.enter, "not_entered")
        require(not self.map or is_after(frame.tick, self.tick), "tick_order")
        self.tick, payload = frame.tick, Payload(frame)
        if frame.enter:
            require(frame.speeds and frame.reset is not None, "malformed")
            self._enter(frame.enter)
            update.enter = True
        self._come_and_go(frame, payload, update)
        self._move(frame, update)
        for note in items(frame.states):
            entity = self._entity(note.handle)
            entity.state = payload.take(note.length)
            update.states.append(entity.id)
        for note in items(frame.messages):
            about = self._entity(note.handle).id if note.handle else None
            update.messages.append(Message(about, payload.take(note.length)))
        require(payload.is_used_up(), "payload")
        self.speeds = frame.speeds or self.speeds
        self.reset = self.reset if frame.reset is None else frame.reset
        if correction := frame.correction:
            require(frame.reset is not None, "malformed")
            require(correction.reason <= wire.Reason.Occupied, "malformed")
            self._put(self.me, correction.x, correction.y, correction.dir)
            update.correction = correction
        self._follow_ground(frame, update)
        if frame.checksum is not None:
            terms = (checksum_term(handle, it.x, it.y) for handle, it in self._held.items())
            require(sum(terms) % 2**32 == frame.checksum, "checksum")
            update.checked = True
        return update

    def _enter(self, enter: wire.EnterT) -> None:
        tile, block = (enter.tileWidth, enter.tileHeight), (enter.blockWidth, enter.blockHeight)
        require(all((enter.width, enter.height, *tile, *block)), "malformed")
        self.map = enter
        self.entities, self.hazards, self.tiles, self._held = {}, {}, {}, {}
        state = bytes(items(enter.state))
        self._hold(
            enter.handle, Entity(enter.id, wire.Kind.Player, enter.x, enter.y, enter.dir, state)
        )

    def _come_and_go(self, frame: wire.FrameT, payload: Payload, update: Update) -> None:
        for handle in items(frame.gone):
            entity = self._entity(handle)
            require(entity is not self.me, "unknown_handle")
            del self._held[handle], self.entities[entity.id]
            update.gone.append(entity.id)
        for it in items(frame.appear):
            self._hold(
                it.handle, Entity(it.id, it.kind, it.x, it.y, it.dir, payload.take(it.length))
            )
            update.appear.append(it.id)

    def _moves(self, frame: wire.FrameT) -> Iterator[Move]:
        def near(low: int, held: int) -> int:
            return held + (low - held + 512) % 1024 - 512

        for short in items(frame.moves):
            who, it = short.who, self._entity(short.who & 0xFFFFFF)
            to = near(short.to & 1023, it.x), near(short.to >> 10 & 1023, it.y)
            yield Move(
                it.id, (it.x, it.y), to, who >> 24 & 3, who >> 26 & 3, who >> 28, short.to >> 20
            )
        for long in items(frame.longMoves):
            it, face, dir = self._entity(long.handle), long.heading >> 4 & 3, long.heading & 15
            yield Move(it.id, (it.x, it.y), (long.x, long.y), long.mode, face, dir, long.speed)

    def _move(self, frame: wire.FrameT, update: Update) -> None:
        placed = {*update.appear, self.me.id} if update.enter else set(update.appear)
        moved = set()
        for move in self._moves(frame):
            require(move.mode <= wire.Mode.Teleport and move.face <= wire.Face.Jump, "malformed")
            require(move.id not in moved, "two_moves")
            require(move.id not in placed or move.to == move.start, "contradiction")
            moved.add(move.id)
            self._put(self.entities[move.id], *move.to, move.dir)
            update.moves.append(move)

    def _follow_ground(self, frame: wire.FrameT, update: Update) -> None:
        assert self.map
        for tile in items(frame.tiles):
            self._require_on_map(tile.x * self.map.tileWidth, tile.y * self.map.tileHeight)
            update.tiles[tile.x, tile.y] = tile.blocked
        self.tiles |= update.tiles
        told_gone = set(items(frame.hazardsGone))
        for hazard in list(self.hazards.values()):
            if hazard.id in told_gone or not is_after(hazard.ends, frame.tick):
                update.hazards_gone.append(self.hazards.pop(hazard.id).id)
        for hazard in items(frame.hazards):
            self.hazards[hazard.id] = hazard
            update.hazards.append(hazard.id)

    def _entity(self, handle: int) -> Entity:
        require(handle in self._held, "unknown_handle")
        return self._held[handle]

    def _hold(self, handle: int, entity: Entity) -> None:
        require(0 < handle < 2**24 and entity.kind <= wire.Kind.Decoration, "malformed")
        require(handle not in self._held, "second_appear")
        require(entity.id not in self.entities, "duplicate_id")
        self._put(entity, entity.x, entity.y, entity.dir)
        self._held[handle] = self.entities[entity.id] = entity

    def _put(self, entity: Entity, x: int, y: int, dir: int) -> None:
        require(dir <= NO_DIR, "malformed")
        self._require_on_map(x, y)
        entity.x, entity.y, entity.dir = x, y, entity.dir if dir == NO_DIR else dir

    def _require_on_map(self, x: int, y: int) -> None:
        require(self.map and 0 <= x < self.map.width and 0 <= y < self.map.height, "off_map")

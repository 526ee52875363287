"""Applies frames in the order, and by the rules, of docs/protocol.md."""

import io
from collections.abc import Iterator

from ._errors import Violation
from ._model import Entity, Heights, Map, Message, Move, Pose, Projectile, Ride, Update
from ._stream import as_bytes, as_ints, decode
from ._terrain import Pieces
from .generated.frame import (
    EnterT,
    Face,
    FrameT,
    HazardT,
    HeightsT,
    Kind,
    Mode,
    PoseT,
    ProjectileEnd,
    Readers,
    Reason,
    StepRulesT,
    Wants,
)

NO_DIRECTION = 8
_SLOTS = 8
# A control frame has none of these.
_VIEW_FIELDS = [name for name in vars(FrameT()) if name not in ("tick", "ping", "pong", "close")]


class View:
    """What one player sees. Read it freely, and change it only through `apply`."""

    def __init__(self) -> None:
        self.tick = 0
        self.reset = 0
        self.walk_speed = 0
        self.run_speed = 0
        self.wants = 0  # the additions that were asked for and that the server knows
        self.entities: dict[int, Entity] = {}  # by id, the player among them
        self.hazards: dict[int, HazardT] = {}
        self.tiles: dict[tuple[int, int], bool] = {}  # (column, row): whether it is blocked
        self.rides: dict[int, Ride] = {}  # by the rider's id, with `Wants.Rides`
        self._riders: dict[int, int] = {}  # those ids, by handle
        self.step_rules: StepRulesT | None = None
        self.ticket: str | None = None  # a token that gets this player back
        self.tick_shift = 0  # what a gateway has added to the host's ticks
        self.terrain_hash = 0
        # (column, row): the classes of 64 x 64 tiles, row by row
        self.pieces: dict[tuple[int, int], bytes] = {}
        self._pieces = Pieces()
        self.projectiles: dict[int, Projectile] = {}  # by id, with `Wants.Projectiles`
        self._handles: dict[int, Entity] = {}
        self._home: tuple[Map, Entity] | None = None

    @property
    def entered(self) -> bool:
        return self._home is not None

    @property
    def map(self) -> Map:
        return self._entered()[0]

    @property
    def me(self) -> Entity:
        return self._entered()[1]

    def apply(self, message: bytes) -> Update:
        """Applies one frame, length prefix included.

        Raises `Violation` at the first broken rule. The view is then unsure until the next `enter`.
        """
        frame = decode(FrameT.InitFromPackedBuf, message)
        update = Update(tick=frame.tick, ping=frame.ping, pong=frame.pong, close=frame.close)
        # Tick 0 alone does not make a control frame, because ticks wrap.
        if frame.tick == 0 and all(_is_absent(frame, name) for name in _VIEW_FIELDS):
            return update
        if not self.entered:
            _need(frame.enter is not None, "not_entered", "a frame came before enter")
        elif not _after(frame.tick, self.tick):
            raise Violation("tick_order", f"tick {frame.tick} came after {self.tick}")
        self.tick = frame.tick

        if frame.enter is not None:
            whole = frame.speeds is not None and frame.reset is not None
            _need(whole, "malformed", "enter lacks speeds or reset")
            self._enter(frame.enter)
            update.enter = True
        payload = _Payload(as_bytes(frame.payload))
        placed = sum(len(it or ()) for it in (frame.appear, frame.longMoves, frame.moves))
        due = placed if self.map.heights else 0
        _need(len(frame.poses or ()) == due, "payload", "the poses do not match the moves")
        self._come_and_go(frame, payload, update)
        self._move(frame, update)
        self._read_notes(frame, payload, update)
        self._fill_slots(frame, update)
        self._steer(frame, update)
        self._change_ground(frame, update)
        self._seat(frame, update)
        self._read_answers(frame, update)
        self._shoot(frame, update)
        if frame.checksum is not None:
            own = sum(_term(handle, e.x, e.y) for handle, e in self._handles.items()) % 2**32
            _need(own == frame.checksum, "checksum", f"{frame.checksum:#x} is not {own:#x}")
            update.checked = True
        return update

    def _entered(self) -> tuple[Map, Entity]:
        if self._home is None:
            raise RuntimeError("the view has had no frame with enter")
        return self._home

    def _enter(self, e: EnterT) -> None:
        map = Map(
            name=e.map or "",
            size=(e.width, e.height),
            tile=(e.tileWidth, e.tileHeight),
            block=(e.blockWidth, e.blockHeight),
            radius=(e.radiusX, e.radiusY),
            margin=e.margin,
            tick_ms=e.tickMs,
            heights=None if e.heights is None else _heights(e.heights),
            walls_hide=e.wallsHide,
        )
        _need(e.map is not None, "malformed", "enter names no map")
        _need(all(map.size + map.tile + map.block), "malformed", "enter has a size of 0")
        me = Entity(id=e.id, kind=Kind.Player, x=e.x, y=e.y, dir=e.dir, state=as_bytes(e.state))
        me.pose = _pose(e.pose)
        self._home = map, me
        self.wants = e.wants
        self.tick_shift = (self.tick - e.hostTick) % 2**32 if e.wants & Wants.Clock else 0
        self.step_rules, self._pieces = None, Pieces()
        if e.terrainHash != self.terrain_hash:
            self.terrain_hash, self.pieces = e.terrainHash, {}
        for table in (self.entities, self.hazards, self.tiles, self._handles):
            table.clear()
        self.rides.clear()
        self._riders.clear()
        self.projectiles.clear()
        self._hold(e.handle, me)

    def _come_and_go(self, frame: FrameT, payload: "_Payload", update: Update) -> None:
        for handle in as_ints(frame.gone):
            entity = self._held(handle)
            _need(entity is not self.me, "unknown_handle", "the player itself is gone")
            del self._handles[handle], self.entities[entity.id]
            update.gone.append(entity.id)
        for index, a in enumerate(frame.appear or ()):
            state = payload.take(a.length)
            self._hold(a.handle, Entity(id=a.id, kind=a.kind, x=a.x, y=a.y, dir=a.dir, state=state))
            self.entities[a.id].pose = _pose_at(frame, index)
            update.appear.append(a.id)

    def _move(self, frame: FrameT, update: Update) -> None:
        fresh = {*update.appear, self.me.id} if update.enter else {*update.appear}
        moved: set[int] = set()
        for move in self._unpack_moves(frame):
            known = move.mode <= Mode.Teleport and move.face <= Face.Jump
            _need(known, "malformed", "an unknown mode or face")
            if move.id in moved:
                raise Violation("two_moves", f"{move.id} moves twice")
            if move.id in fresh and move.to != move.start:
                raise Violation("contradiction", f"{move.id} moves away from where it appears")
            self._check_place(*move.to, move.dir)
            entity = self.entities[move.id]
            entity.x, entity.y = move.to
            entity.pose = move.pose
            if move.dir != NO_DIRECTION:
                entity.dir = move.dir
            moved.add(move.id)
            update.moves.append(move)

    def _unpack_moves(self, frame: FrameT) -> Iterator[Move]:
        first_long = len(frame.appear or ())
        for index, short in enumerate(frame.moves or (), first_long + len(frame.longMoves or ())):
            entity = self._held(short.who & 0xFFFFFF)
            yield Move(
                id=entity.id,
                start=(entity.x, entity.y),
                to=(_near(short.to & 1023, entity.x), _near(short.to >> 10 & 1023, entity.y)),
                mode=short.who >> 24 & 3,
                face=short.who >> 26 & 3,
                dir=short.who >> 28,
                speed=short.to >> 20,
                pose=_pose_at(frame, index),
            )
        for index, long in enumerate(frame.longMoves or (), first_long):
            entity = self._held(long.handle)
            yield Move(
                id=entity.id,
                start=(entity.x, entity.y),
                to=(long.x, long.y),
                mode=long.mode,
                face=long.heading >> 4 & 3,
                dir=long.heading & 15,
                speed=long.speed,
                pose=_pose_at(frame, index),
            )

    def _read_notes(self, frame: FrameT, payload: "_Payload", update: Update) -> None:
        for note in frame.states or ():
            entity = self._held(note.handle)
            entity.state = payload.take(note.length)
            update.states.append(entity.id)
        for note in frame.messages or ():
            about = self._held(note.handle).id if note.handle else None
            update.messages.append(Message(about=about, payload=payload.take(note.length)))
        _need(not payload.read(1), "payload", "bytes are left over")

    def _fill_slots(self, frame: FrameT, update: Update) -> None:
        payload = _Payload(as_bytes(frame.slotPayload))
        for note in frame.slots or ():
            _need(note.readers <= Readers.All and note.number < _SLOTS, "malformed", "no such slot")
            data, entity = payload.take(note.length), self._held(note.handle)
            if data:
                entity.slots[note.readers, note.number] = data
            else:
                entity.slots.pop((note.readers, note.number), None)
            update.slots.append((entity.id, note.readers, note.number))
        _need(not payload.read(1), "payload", "bytes of slots are left over")

    def _steer(self, frame: FrameT, update: Update) -> None:
        if frame.speeds is not None:
            self.walk_speed, self.run_speed = frame.speeds.walk, frame.speeds.run
        if frame.reset is not None:
            self.reset = frame.reset
        if (fix := frame.correction) is not None:
            _need(frame.reset is not None, "malformed", "a correction lacks reset")
            _need(fix.reason <= Reason.Occupied, "malformed", "an unknown reason")
            self._check_place(fix.x, fix.y, fix.dir)
            self.me.x, self.me.y, self.me.dir = fix.x, fix.y, fix.dir
            self.me.pose = _pose(frame.correctionPose)
            update.correction = fix

    def _change_ground(self, frame: FrameT, update: Update) -> None:
        for tile in frame.tiles or ():
            # By its first pixel, since the last column and row may be partial.
            self._check_place(tile.x * self.map.tile[0], tile.y * self.map.tile[1], NO_DIRECTION)
            self.tiles[tile.x, tile.y] = tile.blocked
            update.tiles.append(tile)
        told = set(as_ints(frame.hazardsGone))
        for hazard in list(self.hazards.values()):
            if hazard.id in told or not _after(hazard.ends, frame.tick):
                del self.hazards[hazard.id]
                update.hazards_gone.append(hazard.id)
        update.hazards = frame.hazards or []
        self.hazards.update((hazard.id, hazard) for hazard in update.hazards)

    def _seat(self, frame: FrameT, update: Update) -> None:
        for handle in as_ints(frame.ridesEnded):
            _need(handle in self._riders, "unknown_handle", "a ride ends that is not held")
            update.rides_ended.append(self._riders.pop(handle))
            self.rides.pop(update.rides_ended[-1], None)
        for ride in frame.rides or ():
            rider, carrier = self._held(ride.rider).id, self._held(ride.carrier).id
            self._riders[ride.rider] = rider
            self.rides[rider] = Ride(
                rider=rider, carrier=carrier, offset=(ride.dx, ride.dy), steers=ride.steers
            )
            update.rides.append(rider)

    def _read_answers(self, frame: FrameT, update: Update) -> None:
        update.answered = frame.answered or None
        if frame.stepRules is not None:
            self.step_rules, update.step_rules = frame.stepRules, True
        if frame.echo is not None:
            update.echo = frame.echo.probe, frame.echo.earlyUs
        self.ticket = as_bytes(frame.ticket).decode(errors="replace") or self.ticket
        width, height = (64 * side for side in self.map.tile)
        for column, row, tiles in self._pieces.take(as_bytes(frame.terrain)):
            self._check_place(column * width, row * height, NO_DIRECTION)
            self.pieces[column, row] = tiles
            update.pieces.append((column, row))

    def _shoot(self, frame: FrameT, update: Update) -> None:
        for gone in frame.projectilesGone or ():
            _need(gone.id in self.projectiles, "unknown_handle", "an unknown projectile is gone")
            del self.projectiles[gone.id]
            if gone.cause < ProjectileEnd.Unseen:
                self._check_place(gone.x, gone.y, NO_DIRECTION)
            update.projectiles_gone.append(gone)
        for told in frame.projectiles or ():
            _need(told.id not in self.projectiles, "second_appear", "a projectile is held already")
            self._check_place(told.x, told.y, NO_DIRECTION)
            self.projectiles[told.id] = Projectile(
                id=told.id,
                look=told.look,
                x=told.x,
                y=told.y,
                velocity=(told.vx, told.vy),
                tick=frame.tick,
                delay_ms=told.delayMs,
                ms=told.ms or None,
            )
            update.projectiles.append(told.id)

    def _hold(self, handle: int, entity: Entity) -> None:
        _need(0 < handle < 2**24, "malformed", "a handle is out of range")
        _need(entity.kind <= Kind.Decoration, "malformed", "an unknown kind")
        if handle in self._handles:
            raise Violation("second_appear", f"handle {handle} is held already")
        if entity.id in self.entities:
            raise Violation("duplicate_id", f"id {entity.id} is held already")
        self._check_place(entity.x, entity.y, entity.dir)
        self._handles[handle] = self.entities[entity.id] = entity

    def _held(self, handle: int) -> Entity:
        if handle not in self._handles:
            raise Violation("unknown_handle", f"handle {handle} is not held")
        return self._handles[handle]

    def _check_place(self, x: int, y: int, dir: int) -> None:
        _need(dir <= NO_DIRECTION, "malformed", "an unknown direction")
        width, height = self.map.size
        if not (0 <= x < width and 0 <= y < height):
            raise Violation("off_map", f"({x}, {y}) is outside {width} x {height} px")


class _Payload(io.BytesIO):
    def take(self, length: int) -> bytes:
        part = self.read(length)
        _need(len(part) == length, "payload", "the lengths run past its end")
        return part


def _is_absent(frame: FrameT, name: str) -> bool:
    return getattr(frame, name) is None or (name == "answered" and frame.answered == 0)


def _need(holds: bool, rule: str, text: str) -> None:
    if not holds:
        raise Violation(rule, text)


def _heights(h: HeightsT) -> Heights:
    return Heights(range=(h.minZ, h.maxZ), rate=h.rate, from_game=h.fromGame)


def _pose(pose: PoseT | None) -> Pose | None:
    return None if pose is None else Pose(z=pose.z, yaw=pose.yaw % 36_000 / 100)


def _pose_at(frame: FrameT, index: int) -> Pose | None:
    return _pose(frame.poses[index]) if frame.poses else None


def _after(tick: int, other: int) -> bool:
    return 0 < (tick - other) % 2**32 < 2**31


def _near(low: int, held: int) -> int:
    return held + (low - held + 512) % 1024 - 512


def _term(handle: int, x: int, y: int) -> int:
    z = (handle << 40 | x << 20 | y) * 0x9E3779B97F4A7C15 % 2**64
    z = (z ^ z >> 32) * 0x9E3779B97F4A7C15 % 2**64
    return z >> 32

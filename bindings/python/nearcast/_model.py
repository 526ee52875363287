"""What a view holds, and what a frame changes. Enums are the plain ints of `generated.frame`."""

from dataclasses import dataclass, field

from .generated.frame import CloseT, CorrectionT, HazardT, ProjectileGoneT, TileChangeT


@dataclass(frozen=True, kw_only=True)
class Pose:
    z: int
    yaw: float  # degrees clockwise from up


@dataclass(frozen=True, kw_only=True)
class Heights:
    """What a map lets a step do to the player's height."""

    range: tuple[int, int]
    rate: int  # px/s; 0 for no limit
    from_game: bool


@dataclass(frozen=True, kw_only=True)
class Map:
    name: str
    size: tuple[int, int]
    tile: tuple[int, int]
    block: tuple[int, int]
    radius: tuple[int, int]
    margin: int
    tick_ms: int
    heights: Heights | None = None  # there if the map has poses, and the client wants them
    walls_hide: bool = False


@dataclass(kw_only=True)
class Entity:
    """The view changes it in place, until it is gone or the next `enter`."""

    id: int
    kind: int
    x: int
    y: int
    dir: int
    state: bytes
    pose: Pose | None = None
    # By readers and number: those that are not empty, and that this client may read.
    slots: dict[tuple[int, int], bytes] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Move:
    id: int
    start: tuple[int, int]
    to: tuple[int, int]
    mode: int
    face: int
    dir: int
    speed: int
    pose: Pose | None = None


@dataclass(frozen=True, kw_only=True)
class Message:
    about: int | None
    payload: bytes


@dataclass(frozen=True, kw_only=True)
class Ride:
    """One entity on another, by their ids. Both are in the view."""

    rider: int
    carrier: int
    offset: tuple[int, int]
    steers: bool


@dataclass(frozen=True, kw_only=True)
class Projectile:
    """It is at `x`, `y` when `delay_ms` of `tick` have passed, and flies on until it is gone."""

    id: int
    look: int
    x: int
    y: int
    velocity: tuple[int, int]  # in px/s
    tick: int
    delay_ms: int
    ms: int | None  # how long it takes for its range, if `x` and `y` are where it was launched


@dataclass(kw_only=True)
class Update:
    """What one frame changed. The lists of ints hold ids, never handles."""

    tick: int
    enter: bool = False
    gone: list[int] = field(default_factory=list)
    appear: list[int] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    slots: list[tuple[int, int, int]] = field(default_factory=list)  # id, readers and number
    messages: list[Message] = field(default_factory=list)
    correction: CorrectionT | None = None
    tiles: list[TileChangeT] = field(default_factory=list)
    hazards_gone: list[int] = field(default_factory=list)
    hazards: list[HazardT] = field(default_factory=list)
    rides_ended: list[int] = field(default_factory=list)
    rides: list[int] = field(default_factory=list)
    answered: int | None = None  # the number of the last step that was taken or refused
    step_rules: bool = False
    pieces: list[tuple[int, int]] = field(default_factory=list)
    echo: tuple[int, int] | None = None  # a probe, and its `early_us`
    projectiles_gone: list[ProjectileGoneT] = field(default_factory=list)
    projectiles: list[int] = field(default_factory=list)
    checked: bool = False
    ping: int | None = None
    pong: int | None = None
    close: CloseT | None = None

//! The words that every layer shares: entities, their kinds, and the parts of a move.

use std::ops::BitOr;

use crate::base::geom::{Dir, Pos};
use crate::base::pose::Posing;

/// Declares an enum whose values have a wire code and a name in scripts.
macro_rules! coded {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $value:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $value,)* }

        impl $name {
            const ALL: &[$name] = &[$($name::$value),*];

            /// The value with this place in the list, from 0, as on the wire.
            pub fn from_code(code: u8) -> Option<$name> {
                $name::ALL.get(usize::from(code)).copied()
            }

            /// The value with this name, in any letter case.
            pub fn from_name(name: &str) -> Option<$name> {
                $name::ALL.iter().copied().find(|value| value.name().eq_ignore_ascii_case(name))
            }

            /// The name in replay scripts and logs.
            pub fn name(self) -> &'static str {
                match self { $($name::$value => $text,)* }
            }
        }
    };
}
pub(crate) use coded;

coded! {
    /// What an entity is. Players, NPCs and monsters are actors.
    Kind {
        /// Gets a frame each tick in which its view changes.
        Player = "player",
        /// An actor that the game controls.
        Npc = "npc",
        /// An actor that usually has a behaviour.
        Monster = "monster",
        /// Lies on the ground, and blocks no one.
        Item = "item",
        /// Scenery that comes and goes.
        Decoration = "decoration",
    }
}

coded! {
    /// How an entity moves.
    Mode {
        /// On the spot.
        Turn = "turn",
        /// At its walk speed.
        Walk = "walk",
        /// At its run speed.
        Run = "run",
        /// A dash that walls stop. A client needs a grant for it.
        Charge = "charge",
        /// Straight to the target. A client needs a grant for it.
        Teleport = "teleport",
    }
}

coded! {
    /// How an entity holds itself while it moves.
    Face {
        /// Looking where it goes.
        Forward = "forward",
        /// Backing away.
        Backward = "backward",
        /// In the air. Walls stop it all the same.
        Jump = "jump",
    }
}

coded! {
    /// Why a step was refused: the first of these that applies.
    Reason {
        /// The target is off the map.
        Outside = "outside",
        /// A charge or teleport without a grant.
        NotGranted = "not_granted",
        /// Beyond the time allowance or the grant's range, or a turn that changes position.
        TooFar = "too_far",
        /// A wall is in the way.
        Blocked = "blocked",
        /// Another actor is on the target's tile.
        Occupied = "occupied",
    }
}

impl Kind {
    pub(crate) fn is_actor(self) -> bool {
        Kinds::ACTORS.contains(self)
    }
}

/// A set of kinds, to filter a query: `Kind::Player | Kind::Monster`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kinds(u8);

impl Kinds {
    /// Every kind.
    pub const ALL: Kinds = Kinds(u8::MAX);
    /// Players, NPCs and monsters.
    pub const ACTORS: Kinds = Kinds(0b111);

    /// The set in which bit n stands for the kind with wire code n.
    pub const fn from_bits(bits: u8) -> Kinds {
        Kinds(bits)
    }

    /// For the link and saves, where 0 stands for all.
    pub(crate) fn unless_zero(bits: u8) -> Option<Kinds> {
        (bits != 0).then_some(Kinds(bits))
    }

    pub(crate) fn bits(self) -> u8 {
        self.0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.iter().copied().filter(move |&kind| self.contains(kind))
    }

    /// Whether `kind` is in the set.
    pub const fn contains(self, kind: Kind) -> bool {
        self.has_code(kind as u8)
    }

    pub(crate) const fn has_code(self, code: u8) -> bool {
        self.0 >> code & 1 != 0
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Kinds {
        Kinds(1 << kind as u8)
    }
}

impl<K: Into<Kinds>> BitOr<K> for Kinds {
    type Output = Kinds;

    fn bitor(self, other: K) -> Kinds {
        Kinds(self.0 | other.into().0)
    }
}

impl BitOr for Kind {
    type Output = Kinds;

    fn bitor(self, other: Kind) -> Kinds {
        Kinds::from(self) | other
    }
}

/// A spawned entity. It stays valid across shards and maps, and is refused once despawned, even if
/// its id is spawned again. Use it only with its own world: another may take it for one of its own.
/// The default is no entity, which every call refuses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Entity {
    pub(crate) id: u64,
    /// What the wire carries. Never 0 for a spawned entity.
    pub(crate) handle: u32,
    /// How often the handle was used before.
    pub(crate) generation: u32,
}

impl Entity {
    /// The game's own id for it.
    pub fn id(self) -> u64 {
        self.id
    }
}

/// An open map. It is refused once the map is closed. Use it only with its own world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MapId {
    pub(crate) index: u16,
    pub(crate) serial: u32,
}

impl MapId {
    /// Stands for a map that was closed before a save.
    pub(crate) const CLOSED: MapId = MapId { index: u16::MAX, serial: u32::MAX };
}

/// A client's request to move. The server checks it, and answers a refusal with a correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Step {
    pub(crate) to: Pos,
    pub(crate) mode: Mode,
    pub(crate) face: Face,
    pub(crate) dir: Option<Dir>,
    pub(crate) speed: u16,
    pub(crate) reset: Option<u32>,
    pub(crate) number: u16,
    pub(crate) posing: Posing,
}

impl Step {
    /// A step to `to`, facing forward, at the entity's own speed for `mode`.
    pub fn new(mode: Mode, to: Pos) -> Step {
        Step {
            to,
            mode,
            face: Face::Forward,
            dir: None,
            speed: 0,
            reset: None,
            number: 0,
            posing: Posing::KEEP,
        }
    }

    /// How the entity holds itself.
    pub fn face(self, face: Face) -> Step {
        Step { face, ..self }
    }

    /// Where the entity looks afterwards. With none it keeps its direction.
    pub fn dir(self, dir: impl Into<Option<Dir>>) -> Step {
        Step { dir: dir.into(), ..self }
    }

    /// The speed that others are shown, in px/s: never more than the entity may have, and 0 for that.
    pub fn speed(self, speed: u16) -> Step {
        Step { speed, ..self }
    }

    /// On a map with poses, its height afterwards in px. The map's limits apply.
    pub fn z(self, z: i16) -> Step {
        Step { posing: Posing { z: Some(z), ..self.posing }, ..self }
    }

    /// On a map with poses, where exactly it looks afterwards, in degrees clockwise from up.
    pub fn yaw(self, degrees: f32) -> Step {
        Step { posing: Posing { yaw: Some(degrees.into()), ..self.posing }, ..self }
    }

    /// The reset number that the client held. A step with an outdated one is dropped in silence.
    pub fn reset(self, reset: u32) -> Step {
        Step { reset: Some(reset), ..self }
    }

    /// A number other than 0, which comes back once the step is taken or refused, in the frame of a
    /// player that wants [`Wants::PREDICTION`](crate::Wants::PREDICTION).
    pub fn number(self, number: u16) -> Step {
        Step { number, ..self }
    }
}

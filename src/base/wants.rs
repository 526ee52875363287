//! The additions to frames that a client may ask for.

use std::ops::BitOr;

/// A set of additions to a player's frames: `Wants::SLOTS | Wants::POSE`. A client gets only those
/// that it asks for, so one that knows of none gets nothing that it cannot read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wants(u8);

impl Wants {
    /// No addition.
    pub const NONE: Wants = Wants(0);
    /// The slots of entities' states, with those for the owner or its group alone.
    pub const SLOTS: Wants = Wants(1);
    /// Height and yaw, on a map that has them.
    pub const POSE: Wants = Wants(1 << 1);
    /// What rides what.
    pub const RIDES: Wants = Wants(1 << 2);
    /// Projectiles in flight.
    pub const PROJECTILES: Wants = Wants(1 << 3);
    /// All of the above, which tell more of the view. A later release may have more.
    pub const VIEW: Wants = Wants(0b1111);
    /// Answers to numbered steps, and the rules by which steps are checked.
    pub const PREDICTION: Wants = Wants(1 << 4);
    /// The map's terrain, on request. A server may keep it back.
    pub const TERRAIN: Wants = Wants(1 << 5);
    /// Answers to probes of the host's clock.
    pub const CLOCK: Wants = Wants(1 << 6);
    /// A ticket by which to get the player back after a lost connection.
    pub const RESUME: Wants = Wants(1 << 7);

    /// As scripts write them, from the lowest bit up.
    pub(crate) const NAMES: &[&str] =
        &["slots", "pose", "rides", "projectiles", "prediction", "terrain", "clock", "resume"];

    /// The set with the bits of `Hello.wants`, less those that this release does not know.
    pub const fn from_bits(bits: u32) -> Wants {
        Wants(bits as u8)
    }

    /// As in `Hello.wants`.
    pub const fn bits(self) -> u32 {
        self.0 as u32
    }

    /// Whether it has all of `other`.
    #[inline]
    pub const fn contains(self, other: Wants) -> bool {
        self.0 & other.0 == other.0
    }

    pub(crate) const fn without(self, other: Wants) -> Wants {
        Wants(self.0 & !other.0)
    }

    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        (0..).zip(Wants::NAMES).filter(move |(bit, _)| self.0 >> bit & 1 != 0).map(|it| *it.1)
    }
}

impl BitOr for Wants {
    type Output = Wants;

    #[inline]
    fn bitor(self, other: Wants) -> Wants {
        Wants(self.0 | other.0)
    }
}

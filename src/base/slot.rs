//! The slots of an entity's state, and who may read each.

use crate::base::entity::coded;
use crate::base::error::{Result, within_limit};
use crate::base::limits;

coded! {
    /// Whose clients get a slot's bytes, while they have its entity in view.
    Readers {
        /// The entity's own client.
        Owner = "owner",
        /// Its own, and those of the players in its group.
        Group = "group",
        /// Every viewer's.
        All = "all",
    }
}

/// A part of an entity's state that is set and sent by itself. Each kind of readers has 8, numbered
/// from 0, so no change of one slot can widen who reads another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Slot {
    /// Who gets it.
    pub readers: Readers,
    /// Which of theirs it is.
    pub number: u8,
}

impl Slot {
    /// One of the slots of these readers.
    pub const fn new(readers: Readers, number: u8) -> Slot {
        Slot { readers, number }
    }

    /// One for the entity's own client alone.
    pub const fn owner(number: u8) -> Slot {
        Slot::new(Readers::Owner, number)
    }

    /// One for its own client and its group's.
    pub const fn group(number: u8) -> Slot {
        Slot::new(Readers::Group, number)
    }

    /// One for every viewer.
    pub const fn all(number: u8) -> Slot {
        Slot::new(Readers::All, number)
    }

    pub(crate) fn check(self) -> Result<()> {
        within_limit("a slot's number", self.number.into(), usize::from(limits::SLOTS) - 1)
    }

    /// Its place among all of an entity's. The most private come first.
    #[inline]
    pub(crate) fn key(self) -> u8 {
        self.readers as u8 * limits::SLOTS + self.number
    }

    #[inline]
    pub(crate) fn from_key(key: u8) -> Slot {
        let readers = Readers::from_code(key / limits::SLOTS).unwrap_or(Readers::Owner);
        Slot::new(readers, key % limits::SLOTS)
    }
}

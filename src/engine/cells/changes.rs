//! What happened to a shard's entities between two of its snapshots.

use super::{Block, Spot};
use crate::sync::Place;

/// What a client that holds an entity must hear of it, as bits.
pub(crate) mod news {
    pub(crate) const SHORT_MOVE: u8 = 1;
    pub(crate) const LONG_MOVE: u8 = 1 << 1;
    /// With `LONG_MOVE`: it is told as a teleport, whatever the last move was.
    pub(crate) const TELEPORT: u8 = 1 << 2;
    pub(crate) const STATE: u8 = 1 << 3;
    /// A slot of its state has changed, or the group that reads some.
    pub(crate) const SLOTS: u8 = 1 << 4;
}

/// A short move in its wire form, which every viewer of its block and layers gets as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SharedMove {
    pub(crate) record: [u8; 8],
    pub(crate) block: Block,
    pub(crate) layers: u32,
}

/// The pose of a [`SharedMove`]. It has the same block, so that both lists sort alike.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SharedPose {
    pub(crate) record: [u8; 4],
    pub(crate) block: Block,
}

/// Whatever else happened to an entity, filed under one block. A change of block or layers is filed
/// twice: as leaving under the old ones, and as arriving under the new.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub(crate) at: Block,
    /// Where it went if it leaves, and else where it was.
    pub(crate) other: Block,
    pub(crate) layers: u32,
    pub(crate) other_layers: u32,
    pub(crate) place: Place,
    /// The handle, then the news, then whether it leaves.
    word: u32,
}

impl Change {
    const LEAVES: u32 = 1 << 31;

    pub(crate) fn leaving((from, to): (Spot, Spot), place: Place, handle: u32) -> Change {
        Change { word: handle | Change::LEAVES, ..Change::arriving((to, from), place, handle, 0) }
    }

    pub(crate) fn arriving(
        (from, to): (Spot, Spot),
        place: Place,
        handle: u32,
        news: u8,
    ) -> Change {
        let (layers, other_layers, word) = (to.layers, from.layers, handle | u32::from(news) << 24);
        Change { at: to.block, other: from.block, layers, other_layers, place, word }
    }

    #[inline]
    pub(crate) fn handle(&self) -> u32 {
        self.word & 0xFF_FFFF
    }

    #[inline]
    pub(crate) fn news(&self) -> u8 {
        (self.word >> 24) as u8 & 0x7F
    }

    #[inline]
    pub(crate) fn leaves(&self) -> bool {
        self.word & Change::LEAVES != 0
    }
}

/// All that happened to an entity that is or was far-visible. No one block would do to file it under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FarChange {
    pub(crate) from: Spot,
    pub(crate) to: Spot,
    pub(crate) place: Place,
    pub(crate) handle: u32,
    pub(crate) news: u8,
}

/// What happened to each slot, in two bits. It spares those who follow an entity a look at it.
#[derive(Debug, Default)]
pub(crate) struct Touches(Vec<u64>);

impl Touches {
    /// It has a [`SharedMove`].
    pub(crate) const MOVED: u8 = 1;
    /// Anything else, a message about it included.
    pub(crate) const OTHER: u8 = 2;

    #[inline]
    pub(crate) fn of(&self, slot: u32) -> u8 {
        self.0.get(slot as usize / 32).map_or(0, |word| (word >> (slot % 32 * 2)) as u8 & 3)
    }

    #[inline]
    pub(crate) fn add(&mut self, slot: u32, touch: u8) {
        self.0[slot as usize / 32] |= u64::from(touch) << (slot % 32 * 2);
    }

    pub(crate) fn reset(&mut self, slots: usize) {
        self.0.clear();
        self.0.resize(slots.div_ceil(32), 0);
    }
}

//! The slots that a tick has touched.

use crate::base::geom::Pos;
use crate::engine::cells::{Block, Spot, StrayKey};

/// What has happened to a slot in this tick.
pub(super) mod did {
    pub(crate) const MOVE: u16 = 1;
    pub(crate) const TELEPORT: u16 = 1 << 1;
    pub(crate) const RESTATE: u16 = 1 << 2;
    pub(crate) const RELAYER: u16 = 1 << 3;
    /// It is not in the cell lists: it came from nowhere, or from another strip.
    pub(crate) const ENTER: u16 = 1 << 4;
    pub(crate) const VANISH: u16 = 1 << 5;
    pub(crate) const EMIGRATE: u16 = 1 << 6;
    pub(crate) const FREE_SLOT: u16 = 1 << 7;
    /// There is a message about it.
    pub(crate) const SPEAK: u16 = 1 << 8;
    /// A slot of its state has changed, or its group.
    pub(crate) const RESLOT: u16 = 1 << 9;
}

/// A touched slot, as it was when the tick began.
#[derive(Clone, Copy)]
pub(super) struct Dirty {
    pub(super) slot: u32,
    /// With `PLAYER`, if it is one.
    pub(super) who: u32,
    pub(super) from: Block,
    pub(super) start: Pos,
    pub(super) layers: u32,
    pub(super) reach: u16,
    pub(super) did: u16,
    pub(super) stray: StrayKey,
}

impl Dirty {
    pub(super) const PLAYER: u32 = 1 << 31;

    #[inline]
    pub(super) fn handle(&self) -> u32 {
        self.who & !Dirty::PLAYER
    }

    #[inline]
    pub(super) fn is_player(&self) -> bool {
        self.who & Dirty::PLAYER != 0
    }

    pub(super) fn spot(&self) -> Spot {
        Spot { block: self.from, layers: self.layers, reach: self.reach.into() }
    }

    #[inline]
    pub(super) fn did(&self, any: u16) -> bool {
        self.did & any != 0
    }
}

//! The players whose frames are to be made, and their order.

use super::viewer::Viewer;
use crate::engine::cells::{Block, Grid};
use crate::engine::sight::Lens;
use crate::sync::Place;

pub(crate) struct Seat {
    pub(crate) address: u64,
    /// None for a plain viewer: one that has the usual lens, is in the block that it was in, and has
    /// nothing of its own.
    pub(crate) viewer: Option<Box<Viewer>>,
    pub(crate) block: Block,
    pub(crate) place: Place,
    pub(crate) outlet: u16,
}

/// A lens and an index. In their order, those that can share work are together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// From the high bits down: the belt, the radius down and the layers seen.
    high: u64,
    /// The row in the belt, the radius across, the column and the index.
    low: u64,
}

impl Key {
    #[inline]
    pub(super) fn new(
        block: Block,
        (x, y): (i32, i32),
        sees: u32,
        index: usize,
        grid: &Grid,
    ) -> Key {
        let belt = block.row >> grid.belt_shift;
        let row = block.row - (belt << grid.belt_shift);
        Key {
            high: (belt as u64) << 43 | (y as u64) << 32 | u64::from(sees),
            low: (row as u64) << 55 | (x as u64) << 44 | (block.col as u64) << 24 | index as u64,
        }
    }

    #[inline]
    pub(super) fn of(lens: Lens, index: usize, grid: &Grid) -> Key {
        Key::new(lens.window.centre(), lens.window.radius(), lens.sees, index, grid)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.low as usize & 0xFF_FFFF
    }

    #[inline]
    pub(super) fn lens(self, grid: &Grid) -> Lens {
        let row = ((self.high >> 43) as i32) << grid.belt_shift | (self.low >> 55) as i32;
        let block = Block { col: (self.low >> 24) as i32 & 0xF_FFFF, row };
        let radius = ((self.low >> 44) as i32 & 0x7FF, (self.high >> 32) as i32 & 0x7FF);
        Lens { window: block.window(radius), sees: self.high as u32 }
    }

    /// Whether both lenses have the same rows and layers.
    #[inline]
    pub(super) fn shares_lane(&self, other: &Key) -> bool {
        (self.high ^ other.high) | (self.low ^ other.low) >> 55 == 0
    }

    /// Within a lane, equal for equal lenses.
    #[inline]
    pub(super) fn class(self) -> u64 {
        self.low >> 24
    }
}

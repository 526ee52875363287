//! A map's blocks, and the windows of them that entities see.

use super::{Hiding, Motion, Sight};
use crate::base::error::Result;
use crate::base::geom::Pos;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) col: i32,
    pub(crate) row: i32,
}

impl Block {
    /// In no window: where a spawn comes from and a despawn goes.
    pub(crate) const NOWHERE: Block = Block { col: i32::MIN / 2, row: i32::MIN / 2 };

    #[inline]
    pub(crate) fn window(self, (x, y): (i32, i32)) -> Window {
        Window { left: self.col - x, right: self.col + x, top: self.row - y, bottom: self.row + y }
    }
}

/// All that decides who sees an entity, pins aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spot {
    pub(crate) block: Block,
    pub(crate) layers: u32,
    /// The radius in blocks from which it is far-visible, or 0.
    pub(crate) reach: i32,
}

impl Spot {
    /// The blocks from which it is far-visible.
    #[inline]
    pub(crate) fn far_window(self) -> Window {
        self.block.window((self.reach, self.reach))
    }
}

/// A rectangle of blocks, its edges included. It may reach beyond the map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Window {
    pub(crate) left: i32,
    pub(crate) right: i32,
    pub(crate) top: i32,
    pub(crate) bottom: i32,
}

impl Window {
    pub(crate) const EVERYWHERE: Window =
        Window { left: 0, right: 1 << 20, top: 0, bottom: 1 << 20 };

    #[inline]
    pub(crate) fn has_row(self, row: i32) -> bool {
        row.wrapping_sub(self.top) as u32 <= (self.bottom - self.top) as u32
    }

    #[inline]
    pub(crate) fn contains(self, block: Block) -> bool {
        let has_col = block.col.wrapping_sub(self.left) as u32 <= (self.right - self.left) as u32;
        has_col & self.has_row(block.row)
    }

    #[inline]
    pub(crate) fn has_any_row(self, (top, bottom): (i32, i32)) -> bool {
        (self.top <= bottom) & (top <= self.bottom)
    }

    #[inline]
    pub(crate) fn radius(self) -> (i32, i32) {
        ((self.right - self.left) >> 1, (self.bottom - self.top) >> 1)
    }

    #[inline]
    pub(crate) fn centre(self) -> Block {
        Block { col: (self.left + self.right) >> 1, row: (self.top + self.bottom) >> 1 }
    }

    /// The smallest that has both.
    pub(crate) fn joined(self, other: Window) -> Window {
        let (left, right) = (self.left.min(other.left), self.right.max(other.right));
        Window { left, right, top: self.top.min(other.top), bottom: self.bottom.max(other.bottom) }
    }

    pub(crate) fn overlaps(self, other: Window) -> bool {
        self.left <= other.right
            && other.left <= self.right
            && self.top <= other.bottom
            && other.top <= self.bottom
    }
}

/// One axis of the grid.
#[derive(Clone, Copy, Debug)]
struct Axis {
    pixels: u32,
    block: i32,
    /// 2⁴¹ / `block`, rounded up: exact for 20-bit coordinates, and much faster than a division.
    reciprocal: u64,
}

impl Axis {
    fn new(pixels: u32, block: u32) -> Axis {
        Axis { pixels, block: block as i32, reciprocal: (1 << 41) / u64::from(block) + 1 }
    }

    #[inline]
    fn index(self, pixel: i32) -> i32 {
        ((pixel as u64 * self.reciprocal) >> 41) as i32
    }

    fn clamped_index(self, pixel: i32) -> i32 {
        self.index(pixel.clamp(0, self.pixels as i32 - 1))
    }

    fn keep_or_leave(self, index: i32, pixel: i32, margin: i32) -> i32 {
        let kept = index * self.block - margin..(index + 1) * self.block + margin;
        if kept.contains(&pixel) { index } else { self.index(pixel) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    x: Axis,
    y: Axis,
    pub(crate) radius: (i32, i32),
    pub(crate) margin: i32,
    /// A belt is 2 to this power of block rows, which share one cell list. It is chosen so that a window
    /// spans about five belts, however small its blocks are.
    pub(crate) belt_shift: u32,
    /// None unless walls hide.
    pub(crate) hiding: Option<Hiding>,
}

impl Grid {
    pub(crate) fn new(size: (u32, u32), tile: (u32, u32), sight: Sight) -> Result<Grid> {
        let block = sight.checked_block(tile)?;
        Ok(Grid {
            x: Axis::new(size.0, block.0),
            y: Axis::new(size.1, block.1),
            radius: (sight.radius.0 as i32, sight.radius.1 as i32),
            margin: sight.margin as i32,
            belt_shift: (sight.radius.1 / 2).clamp(1, 256).ilog2(),
            hiding: None,
        })
    }

    /// Makes walls hide. `tile` and `sight` are those that it was made from.
    pub(crate) fn hide_behind_walls(&mut self, tile: (u32, u32), sight: Sight, look_ahead: u32) {
        self.hiding = Some(Hiding::new(sight, [self.block_size(), tile], look_ahead));
    }

    pub(crate) fn size(&self) -> (u32, u32) {
        (self.x.pixels, self.y.pixels)
    }

    pub(crate) fn block_size(&self) -> (u32, u32) {
        (self.x.block as u32, self.y.block as u32)
    }

    pub(crate) fn cols(&self) -> u32 {
        self.x.pixels.div_ceil(self.x.block as u32)
    }

    pub(crate) fn rows(&self) -> u32 {
        self.y.pixels.div_ceil(self.y.block as u32)
    }

    #[inline]
    pub(crate) fn contains(&self, pos: Pos) -> bool {
        ((pos.x as u32) < self.x.pixels) & ((pos.y as u32) < self.y.pixels)
    }

    /// The position on the map that is nearest to `pos`.
    pub(crate) fn nearest(&self, pos: Pos) -> Pos {
        let (width, height) = self.size();
        Pos::new(pos.x.clamp(0, width as i32 - 1), pos.y.clamp(0, height as i32 - 1))
    }

    /// The block that holds `pos`, which is on the map.
    #[inline]
    pub(crate) fn block_at(&self, pos: Pos) -> Block {
        Block { col: self.x.index(pos.x), row: self.y.index(pos.y) }
    }

    pub(crate) fn block_nearest(&self, pos: Pos) -> Block {
        Block { col: self.x.clamped_index(pos.x), row: self.y.clamped_index(pos.y) }
    }

    /// The block that an entity counts as in, which the margin can make differ from its position's.
    #[inline]
    pub(crate) fn block_of(&self, motion: &Motion) -> Block {
        let Block { col, row } = self.block_at(motion.pos);
        Block { col: col + i32::from(motion.lag[0]), row: row + i32::from(motion.lag[1]) }
    }

    /// The block of an entity that began the tick in `block` and has walked to `pos`.
    pub(crate) fn block_after_walk(&self, block: Block, pos: Pos) -> Block {
        Block {
            col: self.x.keep_or_leave(block.col, pos.x, self.margin),
            row: self.y.keep_or_leave(block.row, pos.y, self.margin),
        }
    }

    /// The first and last pixel where an entity of this block can stand.
    pub(crate) fn pixels_of(&self, block: Block) -> (Pos, Pos) {
        let (x, y) = (block.col * self.x.block, block.row * self.y.block);
        let beyond = self.margin - 1;
        (
            Pos::new(x - self.margin, y - self.margin),
            Pos::new(x + self.x.block + beyond, y + self.y.block + beyond),
        )
    }

    /// The first and last pixel of the map where an entity in `window` can stand.
    pub(crate) fn pixels_in(&self, window: Window) -> [Pos; 2] {
        let block = |col: i32, row: i32| Block {
            col: col.clamp(0, self.x.index(self.x.pixels as i32 - 1)),
            row: row.clamp(0, self.y.index(self.y.pixels as i32 - 1)),
        };
        let first = self.pixels_of(block(window.left, window.top)).0;
        [first, self.pixels_of(block(window.right, window.bottom)).1].map(|pos| self.nearest(pos))
    }

    /// The blocks that a box of pixels touches.
    pub(crate) fn blocks_under(&self, (first, last): (Pos, Pos)) -> Window {
        let last = Pos::new(last.x.max(first.x), last.y.max(first.y));
        let (first, last) = (self.block_nearest(first), self.block_nearest(last));
        Window { left: first.col, right: last.col, top: first.row, bottom: last.row }
    }

    /// The blocks whose entities can stand in a box of pixels.
    pub(crate) fn blocks_around(&self, (first, last): (Pos, Pos)) -> Window {
        let shift =
            |pos: Pos, by: i32| Pos::new(pos.x.saturating_add(by), pos.y.saturating_add(by));
        self.blocks_under((shift(first, -self.margin), shift(last, self.margin)))
    }
}

//! The jumps of jump point search: how far a path can run before it may have to turn.

use super::Terrain;
use crate::base::geom::Tile;

/// A straight jump ends after this many words even if it met nothing. Without that, one search
/// on open ground would sweep the whole map however near its goal is.
const WORDS_A_JUMP: u32 = 3;

/// A direction, as x and y of -1, 0 or 1.
pub(super) type Heading = (i32, i32);

pub(super) fn heading(from: Tile, to: Tile) -> Heading {
    ((to.x - from.x).signum(), (to.y - from.y).signum())
}

pub(super) fn ahead(tile: Tile, (dx, dy): Heading) -> Tile {
    Tile::new(tile.x + dx, tile.y + dy)
}

pub(super) struct Jumper<'a> {
    pub(super) terrain: &'a Terrain,
    pub(super) goal: Tile,
    /// Words scanned and nodes expanded so far.
    pub(super) work: u64,
    pub(super) budget: u64,
}

impl Jumper<'_> {
    /// The next tile that way which the search has to look at; none if it is a dead end.
    #[inline]
    pub(super) fn jump(&mut self, from: Tile, heading: Heading) -> Option<Tile> {
        match heading {
            (dx, 0) => self.along_row(from, dx),
            (0, dy) => self.along_column(from, dy),
            _ => self.diagonally(from, heading),
        }
    }

    fn diagonally(&mut self, mut at: Tile, heading: Heading) -> Option<Tile> {
        loop {
            let next = ahead(at, heading);
            if self.terrain.is_blocked(next) || !self.terrain.corner_is_free(at, next) {
                return None;
            }
            at = next;
            if at == self.goal
                || self.work > self.budget
                || self.along_row(at, heading.0).is_some()
                || self.along_column(at, heading.1).is_some()
            {
                return Some(at);
            }
        }
    }

    #[inline]
    fn along_row(&mut self, from: Tile, step: i32) -> Option<Tile> {
        let (terrain, goal) = (self.terrain, (self.goal.y == from.y).then_some(self.goal.x));
        let x =
            self.scan(|side, index| terrain.row_word(from.y + side, index), from.x, step, goal)?;
        Some(Tile::new(x, from.y))
    }

    #[inline]
    fn along_column(&mut self, from: Tile, step: i32) -> Option<Tile> {
        let (terrain, goal) = (self.terrain, (self.goal.x == from.x).then_some(self.goal.y));
        let y =
            self.scan(|side, index| terrain.column_word(from.x + side, index), from.y, step, goal)?;
        Some(Tile::new(from.x, y))
    }

    /// Runs along a line, 64 tiles at a time, to the goal or to where a wall beside it ends.
    /// `free(side, index)` gives a word of the line itself (0) or of one next to it (-1, 1).
    #[inline]
    fn scan(
        &mut self,
        free: impl Fn(i32, i32) -> u64,
        start: i32,
        step: i32,
        goal: Option<i32>,
    ) -> Option<i32> {
        let forward = step > 0;
        let mut index = start >> 6;
        let mut unseen = if forward { !1 << (start & 63) } else { (1 << (start & 63)) - 1 };
        // The tiles beside the last one of the word before, moved to where they precede this word.
        let mut carried = [0; 2];
        for word in 1..=WORDS_A_JUMP {
            self.work += 1;
            let line = free(0, index);
            let mut stops = !line;
            for (side, carry) in [-1, 1].into_iter().zip(&mut carried) {
                let beside = free(side, index);
                let (behind, last) =
                    if forward { (beside << 1, beside >> 63) } else { (beside >> 1, beside << 63) };
                stops |= beside & !(behind | std::mem::replace(carry, last));
            }
            if let Some(goal) = goal.filter(|goal| goal >> 6 == index) {
                stops |= 1 << (goal & 63);
            }
            if word == WORDS_A_JUMP {
                stops |= if forward { 1 << 63 } else { 1 };
            }
            stops &= unseen;
            if stops != 0 {
                let bit = if forward { stops.trailing_zeros() } else { stops.ilog2() };
                return (line >> bit & 1 == 1).then_some(index * 64 + bit as i32);
            }
            index += step;
            unseen = u64::MAX;
        }
        None
    }
}

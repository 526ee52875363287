//! The part of the rule that walls add, on a map where they hide. It is the same both ways.
//!
//! Two entities pass if the cell of one is in the other's [`Vista`]. Where no such set holds, they pass
//! if they have a line of sight.

use crate::base::geom::Pos;
use crate::engine::cells::{Grid, Hiding, Profile};
use crate::map::{Cell, Terrain, Vista};

#[derive(Clone, Copy)]
pub(crate) struct Walls<'a> {
    terrain: &'a Terrain,
    /// Its blocked tiles are those that stop sight.
    opaque: &'a Terrain,
    hiding: &'a Hiding,
}

/// What decides whether walls hide an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cover {
    /// It stands in a tile that stops sight, so it sees no one and no one sees it.
    #[default]
    Whole,
    ByCell,
    ByLine,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stance {
    pos: Pos,
    pub(crate) cell: Cell,
    pub(crate) cover: Cover,
}

/// What walls leave in sight from one stance.
#[derive(Clone, Copy)]
pub(crate) struct Vantage<'a> {
    walls: Walls<'a>,
    own: Stance,
    /// None on open ground, and unless it goes by its cell.
    vista: Option<&'a Vista>,
}

/// How a vantage judges all in some area who go by their cells.
pub(crate) enum Screen<'a> {
    Open,
    Set(&'a Vista),
    /// Ask [`Vantage::shows`] of each.
    Mixed,
}

impl<'a> Walls<'a> {
    /// None unless this map's walls hide.
    #[inline]
    pub(crate) fn of(grid: &'a Grid, terrain: &'a Terrain) -> Option<Walls<'a>> {
        grid.hiding.as_ref().map(|hiding| Walls { terrain, opaque: terrain.sight(), hiding })
    }

    /// That of an entity that stands at `pos`, or looks from there.
    #[inline]
    pub(crate) fn stance(&self, pos: Pos, who: &Profile) -> Stance {
        self.stance_at(pos, who.traits().radius)
    }

    #[inline]
    pub(crate) fn stance_at(&self, pos: Pos, radius: Option<(i32, i32)>) -> Stance {
        let tile = self.opaque.tile_of(pos);
        let cover = if self.opaque.is_blocked(tile) {
            Cover::Whole
        } else if self.opaque.is_in_split_cell(tile) || !self.hiding.has_room(radius) {
            Cover::ByLine
        } else {
            Cover::ByCell
        };
        Stance { pos, cell: Cell::of(tile), cover }
    }

    #[inline]
    pub(crate) fn vantage(self, own: Stance) -> Vantage<'a> {
        let vista =
            (own.cover == Cover::ByCell).then(|| self.opaque.vista(self.hiding.outlook, own.cell));
        Vantage { walls: self, own, vista: vista.flatten() }
    }
}

impl<'a> Vantage<'a> {
    #[inline]
    pub(crate) fn shows(&self, other: Stance) -> bool {
        match (self.own.cover, other.cover) {
            (Cover::Whole, _) | (_, Cover::Whole) => false,
            (Cover::ByCell, Cover::ByCell) if self.covers(other.cell) => {
                self.vista.is_none_or(|vista| vista.has(other.cell))
            }
            _ => self.walls.terrain.is_in_sight(self.own.pos, other.pos),
        }
    }

    #[inline]
    pub(crate) fn shows_entity(&self, pos: Pos, who: &Profile) -> bool {
        self.shows(self.walls.stance(pos, who))
    }

    pub(crate) fn shows_spot(&self, pos: Pos) -> bool {
        self.shows(self.walls.stance_at(pos, None))
    }

    /// For the box of pixels with these corners.
    #[inline]
    pub(crate) fn screen(&self, corners: [Pos; 2]) -> Screen<'a> {
        let is_covered = |pos| self.covers(Cell::of(self.walls.opaque.tile_of(pos)));
        match self.vista {
            _ if self.own.cover != Cover::ByCell || !corners.into_iter().all(is_covered) => {
                Screen::Mixed
            }
            Some(vista) => Screen::Set(vista),
            None => Screen::Open,
        }
    }

    /// The first and the last pixel of these columns of its set, each a bit modulo 64.
    #[inline]
    pub(crate) fn pixels_across(&self, columns: u64) -> std::ops::Range<i32> {
        let (first, width) = (self.own.cell.x - 32, 2 * self.walls.opaque.tile_size().0 as i32);
        let columns = columns.rotate_right(first as u32 & 63);
        let (left, right) = (columns.trailing_zeros() as i32, 64 - columns.leading_zeros() as i32);
        (first + left) * width..(first + right) * width - 1
    }

    #[inline]
    fn covers(&self, cell: Cell) -> bool {
        self.walls.hiding.outlook.covers(self.own.cell, cell)
    }
}

//! Tiles' classes, and the terrain as it is for whoever may cross some of them.
//!
//! A map's own terrain is a walker's. Any other mask gets a whole terrain of its own, so that lines,
//! paths and islands cost a boat what they cost a walker. It is made when it is first asked for, shares
//! the chunks that are the same, and is mended with each door from then on.

use std::sync::{Arc, OnceLock};

use super::chunk::SIDE;
use super::grid::Terrain;
use super::marks::{self, Marks, PLAIN, Planes};
use crate::base::geom::Tile;
use crate::base::tile_class::{Crosses, TileClass};

impl Terrain {
    /// The terrain whose free tiles are those of these classes.
    #[inline]
    pub(crate) fn crossing(&self, crosses: Crosses) -> &Terrain {
        debug_assert_eq!(
            self.crosses,
            Crosses::GROUND.bits(),
            "only a map's own terrain has classes"
        );
        // Masks that differ only in classes which the map lacks share a terrain.
        let wanted =
            crosses.bits() & (self.marks.used | (TileClass::Ground | TileClass::Wall).bits());
        if wanted == self.crosses { self } else { self.variant(wanted) }
    }

    /// The terrain whose blocked tiles are those that stop sight.
    #[inline]
    pub(crate) fn sight(&self) -> &Terrain {
        self.crossing(Crosses::SEE_THROUGH)
    }

    fn variant(&self, wanted: u8) -> &Terrain {
        let mut at = self;
        while at.crosses != wanted {
            at = at.next.get().unwrap_or_else(|| {
                // Before the cell is entered, so that no thread waits while another makes one.
                let made = self.make_variant(wanted);
                at.next.get_or_init(|| made)
            });
        }
        at
    }

    #[cold]
    fn make_variant(&self, crosses: u8) -> Terrain {
        let blank = Terrain { crosses, marks: Marks::default(), ..self.clone() };
        blank.with_squares(self.squares().map(|(at, free)| {
            let (planes, ground) = (self.marks.square(at), blank.fill());
            let crossed = |y| marks::marked_as(planes, y, Crosses::from_bits(crosses));
            (at, std::array::from_fn(|y| free[y] & ground | !free[y] & crossed(y)))
        }))
    }

    /// Off the map it is a wall.
    pub(crate) fn class_of(&self, tile: Tile) -> TileClass {
        if self.is_blocked(tile) { self.mark_of(tile) } else { TileClass::Ground }
    }

    /// The class that a tile has whenever it is blocked.
    pub(crate) fn mark_of(&self, tile: Tile) -> TileClass {
        if self.has_tile(tile) { self.marks.get(tile) } else { TileClass::Wall }
    }

    #[cfg(feature = "net")]
    pub(crate) fn has_classes(&self) -> bool {
        self.marks.used != 0
    }

    /// Does nothing off the map.
    pub(crate) fn set_blocked(&mut self, tile: Tile, blocked: bool) {
        self.set_tile(tile, blocked, self.mark_of(tile));
    }

    /// Does nothing off the map.
    pub(crate) fn set_tile(&mut self, tile: Tile, blocked: bool, mark: TileClass) {
        if !self.has_tile(tile) {
            return;
        }
        if self.mark_of(tile) != mark {
            self.marks.set(tile, mark);
        }
        self.mend(tile, TileClass::of(blocked, Some(mark)));
    }

    fn mend(&mut self, tile: Tile, class: TileClass) {
        self.set_bit(tile, self.crosses >> class as u8 & 1 == 0);
        let next = self.next.get().cloned().map(|mut next| {
            next.mend(tile, class);
            next
        });
        self.next = Arc::new(next.map_or_else(OnceLock::new, OnceLock::from));
    }

    /// A terrain of the same size whose tiles are what `class_of` says.
    pub(in crate::map) fn with_classes(&self, class_of: impl Fn(Tile) -> TileClass) -> Terrain {
        let walled = self.with_walls(|tile| class_of(tile) != TileClass::Ground);
        let marked = walled.squares().map(|((column, row), free)| {
            let mut planes = PLAIN;
            for (x, y) in (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| (x, y))) {
                let (left, top) = (column as usize * SIDE, row as usize * SIDE);
                let tile = Tile::new((left + x) as i32, (top + y) as i32);
                if free[y] >> x & 1 == 0 && self.has_tile(tile) {
                    marks::put(&mut planes, (x, y), class_of(tile));
                }
            }
            ((column, row), planes)
        });
        walled.with_marks(marked)
    }

    /// The squares of tiles that have more than plain walls, each with its column and row.
    pub(crate) fn marks(&self) -> impl Iterator<Item = ((u32, u32), &Planes)> {
        self.marks.squares()
    }

    /// The same walls with these [`Terrain::marks`].
    pub(in crate::map) fn with_marks(
        &self,
        squares: impl Iterator<Item = ((u32, u32), Planes)>,
    ) -> Terrain {
        let mut marks = Marks::default();
        squares.filter(|it| it.1 != PLAIN).for_each(|(at, planes)| marks.set_square(at, planes));
        Terrain { marks, next: Arc::default(), ..self.clone() }
    }

    /// The tiles whose class is not the same in two terrains of one size.
    #[cfg(feature = "cli")]
    pub(crate) fn differences<'a>(&'a self, other: &'a Terrain) -> impl Iterator<Item = Tile> + 'a {
        let squares = self.marks().chain(other.marks()).map(|it| it.0);
        let remarked = squares.filter(|&at| self.marks.square(at) != other.marks.square(at));
        let tiles = std::collections::BTreeSet::from_iter(remarked).into_iter().flat_map(|at| {
            let (left, top, side) = (at.0 as usize * SIDE, at.1 as usize * SIDE, 0..SIDE);
            side.flat_map(move |y| {
                (0..SIDE).map(move |x| Tile::new((left + x) as i32, (top + y) as i32))
            })
        });
        let is_another_wall = |&tile: &Tile| {
            self.is_blocked(tile)
                && other.is_blocked(tile)
                && self.mark_of(tile) != other.mark_of(tile)
        };
        self.wall_differences(other).chain(tiles.filter(is_another_wall))
    }
}

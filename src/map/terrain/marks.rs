//! The class that each tile has while it is blocked. An open door keeps its mark.

use std::sync::Arc;

use super::chunk::SIDE;
use crate::base::geom::Tile;
use crate::base::tile_class::{Crosses, TileClass};
use crate::base::trie::Trie;

/// For each bit of a class's code, the rows of a square of tiles. A plain wall has the code 0 here.
pub(crate) type Planes = [[u64; SIDE]; 3];

pub(super) const PLAIN: Planes = [[0; SIDE]; 3];

/// Only squares that have had more than plain walls are stored.
#[derive(Clone, Default)]
pub(super) struct Marks {
    squares: Trie<Arc<Planes>>,
    /// A bit for each special class that any tile has had.
    pub(super) used: u8,
}

fn key((column, row): (u32, u32)) -> u128 {
    u128::from(row) << 32 | u128::from(column)
}

/// A tile's square, and its column and row in that.
fn place(tile: Tile) -> ((u32, u32), usize, usize) {
    let (x, y) = (tile.x as usize, tile.y as usize);
    (((x / SIDE) as u32, (y / SIDE) as u32), x % SIDE, y % SIDE)
}

/// The tiles of row `y` that are marked as one of `classes`.
pub(super) fn marked_as(planes: &Planes, y: usize, classes: Crosses) -> u64 {
    let with_code = |code: u8| {
        let plane =
            |bit: usize| if code >> bit & 1 == 1 { planes[bit][y] } else { !planes[bit][y] };
        plane(0) & plane(1) & plane(2)
    };
    let special = classes.classes().filter_map(TileClass::if_special);
    let plain = if classes.contains(TileClass::Wall) { !planes[1][y] & !planes[2][y] } else { 0 };
    special.fold(plain, |tiles, class| tiles | with_code(class as u8))
}

impl Marks {
    pub(super) fn square(&self, at: (u32, u32)) -> &Planes {
        self.squares.get(key(at)).map_or(&PLAIN, |planes| planes)
    }

    pub(super) fn squares(&self) -> impl Iterator<Item = ((u32, u32), &Planes)> {
        let entries = self.squares.entries_from(0);
        entries.map(|it| ((it.key as u32, (it.key >> 32) as u32), &*it.value))
    }

    pub(super) fn set_square(&mut self, at: (u32, u32), planes: Planes) {
        for class in Crosses::ALL.classes().filter_map(TileClass::if_special) {
            let is_used = (0..SIDE).any(|y| marked_as(&planes, y, class.into()) != 0);
            self.used |= u8::from(is_used) << class as u8;
        }
        self.squares.insert(key(at), Arc::new(planes));
    }

    /// Never [`TileClass::Ground`].
    pub(super) fn get(&self, tile: Tile) -> TileClass {
        let (square, x, y) = place(tile);
        let planes = self.square(square);
        let code = (0..3).map(|bit| ((planes[bit][y] >> x & 1) as u8) << bit).sum();
        TileClass::of(true, TileClass::from_code(code))
    }

    pub(super) fn set(&mut self, tile: Tile, class: TileClass) {
        let (square, x, y) = place(tile);
        let mut planes = *self.square(square);
        put(&mut planes, (x, y), class);
        self.used |= class.if_special().map_or(0, |class| 1 << class as u8);
        self.squares.insert(key(square), Arc::new(planes));
    }
}

pub(super) fn put(planes: &mut Planes, (x, y): (usize, usize), class: TileClass) {
    for (bit, plane) in planes.iter_mut().enumerate() {
        plane[y] = plane[y] & !(1 << x) | u64::from(class.special_code() >> bit & 1) << x;
    }
}

//! Where to put an actor whose own spot will not do.

use std::collections::{HashSet, VecDeque};

use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::map::Terrain;

/// The order in which a search tries a tile's sides, which decides between tiles that are equally far.
#[derive(Clone, Copy)]
pub(crate) struct Sides([(i32, i32); 4]);

impl Sides {
    pub(crate) const DOWN_FIRST: Sides = Sides([(0, 1), (1, 0), (-1, 0), (0, -1)]);

    /// Those of the tile of `pos`, the nearest to it first.
    pub(crate) fn nearest_to(terrain: &Terrain, pos: Pos) -> Sides {
        let (width, height) = (terrain.tile_size().0 as i32, terrain.tile_size().1 as i32);
        let (x, y) = (pos.x.rem_euclid(width), pos.y.rem_euclid(height));
        let Sides(mut sides) = Sides::DOWN_FIRST;
        sides.sort_by_key(|&side| match side {
            (0, 1) => height - 1 - y,
            (1, 0) => width - 1 - x,
            (-1, 0) => x,
            _ => y,
        });
        Sides(sides)
    }
}

/// `pos` if its tile is free and `suits`, or else the centre of the nearest tile that does. The search
/// may leave a wall but enters none, so it never ends behind one.
pub(crate) fn nearest_room(
    terrain: &Terrain,
    pos: Pos,
    suits: impl FnMut(Tile) -> bool,
) -> Option<Pos> {
    nearest_room_by(terrain, pos, Sides::DOWN_FIRST, suits)
}

pub(crate) fn nearest_room_by(
    terrain: &Terrain,
    pos: Pos,
    Sides(sides): Sides,
    mut suits: impl FnMut(Tile) -> bool,
) -> Option<Pos> {
    let start = terrain.tile_of(pos);
    if !terrain.is_blocked(start) && suits(start) {
        return Some(pos);
    }
    let (mut met, mut open) = (HashSet::from([start]), VecDeque::from([start]));
    while let Some(tile) = open.pop_front().filter(|_| met.len() < limits::ROOM_TILES) {
        for (dx, dy) in sides {
            let next = Tile::new(tile.x + dx, tile.y + dy);
            let is_free = !terrain.is_blocked(next);
            if (is_free || terrain.is_blocked(tile) && terrain.has_tile(next)) && met.insert(next) {
                if is_free && suits(next) {
                    return Some(terrain.centre(next));
                }
                open.push_back(next);
            }
        }
    }
    None
}

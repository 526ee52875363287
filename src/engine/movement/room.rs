//! Where to put an actor whose own spot will not do.

use std::collections::{HashSet, VecDeque};

use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::map::Terrain;

/// `pos` if its tile is free and `suits`, or else the centre of the nearest tile that does. The search
/// may leave a wall but enters none, so it never ends behind one.
pub(crate) fn nearest_room(
    terrain: &Terrain,
    pos: Pos,
    mut suits: impl FnMut(Tile) -> bool,
) -> Option<Pos> {
    let start = terrain.tile_of(pos);
    if !terrain.is_blocked(start) && suits(start) {
        return Some(pos);
    }
    let (mut met, mut open) = (HashSet::from([start]), VecDeque::from([start]));
    while let Some(tile) = open.pop_front().filter(|_| met.len() < limits::ROOM_TILES) {
        for (dx, dy) in [(0, 1), (1, 0), (-1, 0), (0, -1)] {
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

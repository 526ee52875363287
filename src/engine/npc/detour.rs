//! Short ways round actors and safe zones, by A* on the tiles near the walker. The search for a whole
//! path knows only walls, which lets it scan 64 tiles at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::way::Way;
use crate::base::geom::{Dir, Tile};
use crate::base::limits;

/// The side of the square of tiles that is searched, with the walker in its middle.
const SIDE: i32 = 64;
const STRAIGHT: u16 = 5;
const DIAGONAL: u16 = 7;

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Unknown,
    Closed,
    Open,
    Reached { cost: u16, by: Dir },
}

/// A search's working memory, kept so that the next one allocates nothing.
#[derive(Default)]
pub(super) struct Detours {
    corner: (i32, i32),
    cells: Vec<Cell>,
    /// The estimate, the cost and the tile. Of equal estimates, that which got farthest comes first.
    open: BinaryHeap<(Reverse<u32>, u16, Tile)>,
}

fn estimate(from: Tile, to: Tile) -> u32 {
    let (dx, dy) = (from.x.abs_diff(to.x), from.y.abs_diff(to.y));
    dx.abs_diff(dy) * u32::from(STRAIGHT) + dx.min(dy) * u32::from(DIAGONAL)
}

impl Detours {
    /// Fills `tiles` with the way to `goal`, or to a neighbour if it is taken, and says that it did.
    /// Failing that, the way leads as near as it can. The last tile comes first; the start is left out.
    pub(super) fn find(&mut self, way: &Way<'_>, goal: Tile, tiles: &mut Vec<Tile>) -> bool {
        let (start, is_taken) = (way.start(), way.obstacle_on(goal).is_some());
        let is_end = |tile| if is_taken { way.are_neighbours(tile, goal) } else { tile == goal };
        self.corner = (start.x - SIDE / 2, start.y - SIDE / 2);
        self.cells.clear();
        self.cells.resize((SIDE * SIDE) as usize, Cell::Unknown);
        self.open.clear();
        self.offer(start, (0, Dir::Up), goal);
        let (mut best, mut expanded) = (start, 0);
        while let Some((_, cost, tile)) = self.open.pop()
            && expanded < limits::DETOUR_TILES
        {
            if is_end(tile) {
                best = tile;
                break;
            }
            if matches!(self.cell(tile), Some(Cell::Reached { cost: least, .. }) if *least == cost)
            {
                best = std::cmp::min_by_key(best, tile, |&it| estimate(it, goal));
                self.expand(way, (tile, cost), goal);
                expanded += 1;
            }
        }
        tiles.clear();
        let mut tile = best;
        while let Some(&mut Cell::Reached { by, .. }) = self.cell(tile)
            && tile != start
        {
            tiles.push(tile);
            tile = Tile::new(tile.x - by.offset().0, tile.y - by.offset().1);
        }
        is_end(best)
    }

    fn expand(&mut self, way: &Way<'_>, (tile, cost): (Tile, u16), goal: Tile) {
        for dir in Dir::ALL {
            let (dx, dy) = dir.offset();
            let next = Tile::new(tile.x + dx, tile.y + dy);
            // A short step along a diagonal may end on either tile beside it.
            let touched = [next, Tile::new(next.x, tile.y), Tile::new(tile.x, next.y)];
            if touched.into_iter().all(|it| self.is_open(way, it)) {
                let length = if dx != 0 && dy != 0 { DIAGONAL } else { STRAIGHT };
                self.offer(next, (cost + length, dir), goal);
            }
        }
    }

    fn cell(&mut self, tile: Tile) -> Option<&mut Cell> {
        let (x, y) = (tile.x - self.corner.0, tile.y - self.corner.1);
        let is_inside = (0..SIDE).contains(&x) && (0..SIDE).contains(&y);
        is_inside.then(|| &mut self.cells[(y * SIDE + x) as usize])
    }

    fn is_open(&mut self, way: &Way<'_>, tile: Tile) -> bool {
        let Some(cell) = self.cell(tile) else { return false };
        if *cell == Cell::Unknown {
            let is_closed = way.terrain().is_blocked(tile) || way.obstacle_on(tile).is_some();
            *cell = if is_closed { Cell::Closed } else { Cell::Open };
        }
        *cell != Cell::Closed
    }

    fn offer(&mut self, tile: Tile, (cost, by): (u16, Dir), goal: Tile) {
        if let Some(cell) = self.cell(tile)
            && !matches!(*cell, Cell::Reached { cost: known, .. } if known <= cost)
        {
            *cell = Cell::Reached { cost, by };
            self.open.push((Reverse(u32::from(cost) + estimate(tile, goal)), cost, tile));
        }
    }
}

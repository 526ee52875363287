//! Walls that hide. The rules leave open who is shown near a corner, so the model's maps have none:
//! each wall runs from edge to edge, and opens or shuts as a whole.

use fastrand::Rng;
use nearcast::{Pos, Tile, TileClass};

use super::ops::Op;
use super::{Ground, TILE};

#[derive(Clone, Debug)]
pub(super) struct Partitions {
    is_upright: bool,
    /// The column or the row of each.
    lines: Vec<i32>,
    pub look_ahead: u32,
}

impl Partitions {
    pub fn at_random(rng: &mut Rng, size: (i32, i32)) -> Partitions {
        let is_upright = rng.bool();
        let tiles = if is_upright { size.0 } else { size.1 } / TILE;
        let lines = Vec::from_iter((0..rng.i32(1..=3)).map(|_| rng.i32(0..tiles)));
        Partitions { is_upright, lines, look_ahead: rng.choice([0, 32, 200]).unwrap() }
    }

    fn tile(&self, line: i32, along: i32) -> Tile {
        if self.is_upright { Tile::new(line, along) } else { Tile::new(along, line) }
    }
}

impl Ground {
    /// Whether a shut wall is between the two, or on either.
    pub(super) fn parts(&self, a: Pos, b: Pos) -> bool {
        let Some(partitions) = &self.partitions else { return false };
        let [a, b] = [a, b].map(|it| match partitions.is_upright {
            true => it.x.clamp(0, self.size.0 - 1) / TILE,
            false => it.y.clamp(0, self.size.1 - 1) / TILE,
        });
        partitions.lines.iter().filter(|it| (a.min(b)..=a.max(b)).contains(it)).any(|&line| {
            let wall = self.walls.get(&partitions.tile(line, 0));
            wall.is_some_and(|it| it.0 && it.1 != TileClass::Water)
        })
    }

    /// The calls that make one of the walls of map number `map` something else.
    pub(super) fn rebuild_a_wall(&self, map: usize, rng: &mut Rng) -> Vec<Op> {
        use TileClass::*;
        let Some(partitions) = &self.partitions else { return Vec::new() };
        let line = partitions.lines[rng.usize(..partitions.lines.len())];
        let class = rng.choice([Wall, Wall, Door, Thicket, Water, Ground]).unwrap();
        let length = if partitions.is_upright { self.size.1 } else { self.size.0 } / TILE;
        (0..length)
            .map(|along| Op::SetTileClass(map, partitions.tile(line, along), class))
            .collect()
    }
}

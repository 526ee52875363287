//! Shortest paths by jump point search (Harabor and Grastien), with no corner cut.
//!
//! Nothing is worked out ahead but the terrain's islands, so a door counts from the next search.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, HashMap};
use std::f64::consts::SQRT_2;
use std::hash::{BuildHasherDefault, Hasher};

use super::Terrain;
use super::jump::{Heading, Jumper, ahead, heading};
use crate::base::geom::{Dir, Tile};

// Whole costs make ties exact. Their ratio is √2 to 18 digits.
const STRAIGHT: u64 = 543_339_720;
const DIAGONAL: u64 = 768_398_401;

/// A shortest way between two tiles.
#[derive(Clone, Debug, PartialEq)]
pub struct TilePath {
    length: f64,
    waypoints: Vec<Tile>,
}

impl TilePath {
    pub(super) fn find(terrain: &Terrain, from: Tile, to: Tile) -> Option<TilePath> {
        if terrain.is_blocked(from) {
            return None;
        }
        let mut waypoints = Vec::new();
        match Pathfinder::default().find(terrain, from, to, u32::MAX, &mut waypoints) {
            Search::Found { length } => Some(TilePath { length, waypoints }),
            Search::Unreachable | Search::OverBudget => None,
        }
    }

    /// The length in tiles. A diagonal step counts √2.
    pub fn length(&self) -> f64 {
        self.length
    }

    /// The tiles at which the path turns, and then the goal. The start is left out.
    /// Each is in a straight or diagonal line from the one before.
    pub fn waypoints(&self) -> &[Tile] {
        &self.waypoints
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Search {
    Found { length: f64 },
    Unreachable,
    OverBudget,
}

/// SipHash would take most of a search's time, and the keys are not a client's to choose.
#[derive(Default)]
struct TileHasher(u64);

impl Hasher for TileHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_i32(byte.into()));
    }

    fn write_i32(&mut self, value: i32) {
        self.0 = self.0.rotate_left(32) ^ u64::from(value as u32);
    }

    fn finish(&self) -> u64 {
        let product = u128::from(self.0) * 0x9E37_79B9_7F4A_7C15;
        (product >> 64) as u64 ^ product as u64
    }
}

#[derive(Clone, Copy)]
struct Node {
    cost: u64,
    parent: Tile,
}

/// The least estimate comes first, and of equal ones that which got farthest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    estimate: Reverse<u64>,
    cost: u64,
    tile: Tile,
}

/// A search's working memory, kept so that the next one allocates nothing.
#[derive(Default)]
pub(crate) struct Pathfinder {
    nodes: HashMap<Tile, Node, BuildHasherDefault<TileHasher>>,
    open: BinaryHeap<Candidate>,
    work: u32,
}

/// The straight and the diagonal steps between two tiles on open ground.
fn steps(from: Tile, to: Tile) -> (u64, u64) {
    let (dx, dy) = (from.x.abs_diff(to.x), from.y.abs_diff(to.y));
    (dx.abs_diff(dy).into(), dx.min(dy).into())
}

fn octile(from: Tile, to: Tile) -> u64 {
    let (straight, diagonal) = steps(from, to);
    straight * STRAIGHT + diagonal * DIAGONAL
}

impl Terrain {
    /// Whether a path joins two tiles. Whoever stands in a closed door may leave it on any side.
    pub(crate) fn has_path(&self, from: Tile, to: Tile) -> bool {
        let goal = self.island(to);
        goal.is_some()
            && self.has_tile(from)
            && [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)]
                .into_iter()
                .any(|offset| self.island(ahead(from, offset)) == goal)
    }
}

/// Calls `visit` with each way on from `tile` that no other path covers as cheaply.
fn successors(terrain: &Terrain, tile: Tile, arrived: Heading, mut visit: impl FnMut(Heading)) {
    match arrived {
        (0, 0) => Dir::ALL.map(Dir::offset).into_iter().for_each(visit),
        (dx, dy) if dx != 0 && dy != 0 => [(dx, 0), (0, dy), arrived].into_iter().for_each(visit),
        (dx, dy) => {
            visit(arrived);
            for side in [(dy, dx), (-dy, -dx)] {
                let beside = ahead(tile, side);
                if !terrain.is_blocked(beside) && terrain.is_blocked(ahead(beside, (-dx, -dy))) {
                    visit(side);
                    visit((dx + side.0, dy + side.1));
                }
            }
        }
    }
}

impl Pathfinder {
    /// Replaces `waypoints` with the turns of a shortest path and then `to`, or with nothing.
    ///
    /// A unit of `budget` is one node expanded or 64 tiles scanned. An unreachable goal costs none.
    pub(crate) fn find(
        &mut self,
        terrain: &Terrain,
        from: Tile,
        to: Tile,
        budget: u32,
        waypoints: &mut Vec<Tile>,
    ) -> Search {
        waypoints.clear();
        self.work = 0;
        if !terrain.has_path(from, to) {
            return Search::Unreachable;
        }
        self.nodes.clear();
        self.open.clear();
        self.offer(from, Node { cost: 0, parent: from }, to);

        let mut jumper = Jumper { terrain, goal: to, work: 0, budget: budget.into() };
        let search = self.run(&mut jumper, from, waypoints);
        self.work = jumper.work.try_into().unwrap_or(u32::MAX);
        search
    }

    /// How much of its budget the last search took.
    pub(crate) fn work(&self) -> u32 {
        self.work
    }

    fn run(&mut self, jumper: &mut Jumper<'_>, from: Tile, waypoints: &mut Vec<Tile>) -> Search {
        let (terrain, to) = (jumper.terrain, jumper.goal);
        while let Some(Candidate { cost, tile, .. }) = self.open.pop() {
            let node = self.nodes[&tile];
            if node.cost < cost {
                continue;
            }
            if tile == to {
                return Search::Found { length: self.trace(from, to, waypoints) };
            }
            jumper.work += 1;
            if jumper.work > jumper.budget {
                return Search::OverBudget;
            }
            successors(terrain, tile, heading(node.parent, tile), |onward| {
                if let Some(next) = jumper.jump(tile, onward) {
                    self.offer(next, Node { cost: cost + octile(tile, next), parent: tile }, to);
                }
            });
        }
        Search::Unreachable
    }

    fn offer(&mut self, tile: Tile, node: Node, goal: Tile) {
        match self.nodes.entry(tile) {
            Entry::Occupied(known) if known.get().cost <= node.cost => return,
            entry => entry.insert_entry(node),
        };
        let estimate = Reverse(node.cost + octile(tile, goal));
        self.open.push(Candidate { estimate, cost: node.cost, tile });
    }

    /// Follows the parents back from `to`, keeps the turns, and gives the length.
    fn trace(&self, from: Tile, to: Tile, waypoints: &mut Vec<Tile>) -> f64 {
        let (mut straight, mut diagonal) = (0, 0);
        let (mut tile, mut onward) = (to, None);
        while tile != from {
            let parent = self.nodes[&tile].parent;
            let arrived = Some(heading(parent, tile));
            if arrived != onward {
                waypoints.push(tile);
            }
            let leg = steps(parent, tile);
            (straight, diagonal) = (straight + leg.0, diagonal + leg.1);
            (tile, onward) = (parent, arrived);
        }
        if from == to {
            waypoints.push(to);
        }
        waypoints.reverse();
        straight as f64 + diagonal as f64 * SQRT_2
    }
}

//! Every Moving AI scenario, by `Map::path` and by the `pathfinding` crate's A*.
//!
//! `NEARCAST_DATA=... cargo bench --bench paths [-- MAP]`. Both must give the published lengths.

#[path = "../tests/real_data/scenarios.rs"]
mod scenarios;

use std::f64::consts::SQRT_2;
use std::path::PathBuf;
use std::time::Instant;

use nearcast::{Dir, Map, Tile};
use scenarios::Scenario;

const STRAIGHT: u64 = 1 << 32;
const DIAGONAL: u64 = (STRAIGHT as f64 * SQRT_2) as u64;
const DOORS: usize = 2000;

/// The baseline's grid: one integer a node, and each node's legal moves worked out beforehand.
struct Grid {
    width: i32,
    moves: Vec<u8>,
}

impl Grid {
    fn new(map: &Map) -> Grid {
        let (width, height) = (map.tiles().0 as i32, map.tiles().1 as i32);
        let free = |x, y| !map.is_blocked(Tile::new(x, y));
        let moves_from = |node: i32| {
            let (x, y) = (node % width, node / width);
            let legal = Dir::ALL
                .map(Dir::offset)
                .map(|(dx, dy)| free(x + dx, y + dy) && free(x + dx, y) && free(x, y + dy));
            (0..8).map(|dir| u8::from(legal[dir]) << dir).sum()
        };
        Grid { width, moves: (0..width * height).map(moves_from).collect() }
    }

    fn shortest(&self, from: Tile, to: Tile) -> Option<f64> {
        let width = self.width;
        let steps = Dir::ALL
            .map(Dir::offset)
            .map(|(dx, dy)| (dy * width + dx, if dx * dy == 0 { STRAIGHT } else { DIAGONAL }));
        let successors = |&node: &i32| {
            let (legal, steps) = (self.moves[node as usize], &steps);
            (0..8)
                .filter(move |dir| legal >> dir & 1 == 1)
                .map(move |dir| (node + steps[dir].0, steps[dir].1))
        };
        let octile = |&node: &i32| {
            let (dx, dy) = ((node % width).abs_diff(to.x), (node / width).abs_diff(to.y));
            u64::from(dx.abs_diff(dy)) * STRAIGHT + u64::from(dx.min(dy)) * DIAGONAL
        };
        let (start, goal) = (from.y * width + from.x, to.y * width + to.x);
        let (_, cost) =
            pathfinding::prelude::astar(&start, successors, octile, |&node| node == goal)?;
        Some(cost as f64 / STRAIGHT as f64)
    }
}

/// The mean microseconds a path.
fn time(scenarios: &[Scenario], shortest: impl Fn(Tile, Tile) -> Option<f64>) -> f64 {
    let start = Instant::now();
    for scenario in scenarios {
        scenario.assert_optimal(shortest(scenario.from, scenario.to));
    }
    start.elapsed().as_secs_f64() * 1e6 / scenarios.len() as f64
}

/// The mean microseconds to close or open a door while another copy of the map is in use.
fn time_doors(map: &mut Map, scenarios: &[Scenario]) -> f64 {
    let start = Instant::now();
    for scenario in scenarios.iter().cycle().take(DOORS) {
        for closed in [true, false] {
            let before = map.clone();
            map.set_blocked(scenario.to, closed).expect("the goal is on the map");
            assert_ne!(map.is_blocked(scenario.to), before.is_blocked(scenario.to));
        }
    }
    start.elapsed().as_secs_f64() * 1e6 / (2 * DOORS) as f64
}

fn main() {
    let Some(folder) = std::env::var_os("NEARCAST_DATA").map(PathBuf::from) else {
        return println!("skipped: NEARCAST_DATA is not set");
    };
    let wanted = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    println!("map       paths  nearcast µs     A* µs   ratio  door µs");
    for name in scenarios::MOVING_AI.into_iter().filter(|name| name.contains(&wanted)) {
        let (mut map, scenarios) = scenarios::moving_ai(&folder, name);
        let grid = Grid::new(&map);
        // The doors come first, so that the paths are found on a terrain that they have rebuilt.
        let door = time_doors(&mut map, &scenarios);
        let ours = time(&scenarios, |from, to| map.path(from, to).map(|path| path.length()));
        let theirs = time(&scenarios, |from, to| grid.shortest(from, to));
        let (paths, ratio) = (scenarios.len(), theirs / ours);
        println!("{name:8} {paths:6} {ours:12.1} {theirs:9.1} {ratio:6.1}x {door:8.1}");
    }
}

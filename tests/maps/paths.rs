use std::f64::consts::SQRT_2;

use fastrand::Rng;
use nearcast::{Dir, Map, Tile, TilePath};
use pathfinding::prelude::dijkstra_all;

const UNIT: f64 = 1e12;

fn moves(map: &Map, from: Tile) -> impl Iterator<Item = (Tile, u64)> + use<'_> {
    Dir::ALL.map(Dir::offset).into_iter().filter_map(move |(dx, dy)| {
        let to = Tile::new(from.x + dx, from.y + dy);
        let touched = [to, Tile::new(from.x, to.y), Tile::new(to.x, from.y)];
        let length = if dx * dy == 0 { 1.0 } else { SQRT_2 };
        touched.iter().all(|&tile| !map.is_blocked(tile)).then_some((to, (length * UNIT) as u64))
    })
}

/// Follows the path by legal moves, and gives the length walked.
fn walk(map: &Map, mut at: Tile, path: &TilePath) -> f64 {
    let mut walked = 0;
    for &waypoint in path.waypoints() {
        assert!(map.can_walk(map.centre(at), map.centre(waypoint)));
        let (dx, dy) = ((waypoint.x - at.x).signum(), (waypoint.y - at.y).signum());
        while at != waypoint {
            let next = Tile::new(at.x + dx, at.y + dy);
            walked += moves(map, at).find(|step| step.0 == next).expect("a legal move").1;
            at = next;
        }
    }
    walked as f64 / UNIT
}

fn any_tile(rng: &mut Rng, map: &Map) -> Tile {
    Tile::new(rng.u32(..map.tiles().0) as i32, rng.u32(..map.tiles().1) as i32)
}

/// Toggles short runs of tiles, then checks paths from one tile against Dijkstra's.
/// Gives how many goals were reachable and how many were not.
fn shuffle_and_check(seed: u64, rng: &mut Rng, map: &mut Map, runs: u32) -> [u32; 2] {
    for _ in 0..runs {
        let (start, (dx, dy)) = (any_tile(rng, map), Dir::ALL[rng.usize(..8)].offset());
        let blocked = !map.is_blocked(start);
        for along in 0..rng.i32(1..12) {
            // A run may leave the map, which is refused.
            let _ = map.set_blocked(Tile::new(start.x + dx * along, start.y + dy * along), blocked);
        }
    }
    let from = any_tile(rng, map);
    map.set_blocked(from, false).unwrap();
    let shortest = dijkstra_all(&from, |&tile| moves(map, tile));
    let mut tally = [0; 2];
    for to in (0..40).map(|_| any_tile(rng, map)) {
        let expected =
            shortest.get(&to).map(|found| found.1 as f64 / UNIT).or((to == from).then_some(0.0));
        let path = map.path(from, to);
        assert_eq!(path.is_some(), expected.is_some(), "seed {seed}: {from:?} to {to:?}");
        tally[usize::from(path.is_none())] += 1;
        if let Some((path, expected)) = path.zip(expected) {
            assert_eq!(path.waypoints().last(), Some(&to));
            for length in [path.length(), walk(map, from, &path)] {
                assert!(
                    (length - expected).abs() < 1e-6,
                    "seed {seed}: {from:?} to {to:?}: {length}, not {expected}"
                );
            }
        }
    }
    tally
}

#[test]
fn paths_are_as_short_as_dijkstras_while_doors_open_and_close() {
    let seeds = if cfg!(debug_assertions) { 24 } else { 1500 };
    let (mut reachable, mut unreachable) = (0, 0);
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        // Long maps, either way round, make jumps run over several words and end in the open.
        let (columns, rows) = [(12, 9), (70, 66), (420, 14), (14, 420)][seed as usize % 4];
        let mut map =
            Map::with_tiles("maze", columns * 32 - rng.u32(..32), rows * 16, (32, 16)).unwrap();
        let runs = 1 + columns * rows / [40, 300, 3000][seed as usize % 3];
        for _ in 0..3 {
            let [found, none] = shuffle_and_check(seed, rng, &mut map, runs);
            (reachable, unreachable) = (reachable + found, unreachable + none);
        }
    }
    assert!(reachable > 1000 && unreachable > 100, "{reachable} and {unreachable}");
}

#[test]
fn a_path_crosses_the_largest_map() {
    let map = Map::new("plain", 1 << 20, 1 << 20).unwrap();
    let path = map.path(Tile::new(0, 0), Tile::new(32_767, 1000)).unwrap();
    assert_eq!(path.waypoints(), [Tile::new(1000, 1000), Tile::new(32_767, 1000)]);
}

#[test]
fn no_path_starts_or_ends_off_the_map_or_in_a_wall() {
    let (map, free) = (Map::demo(), Tile::new(50, 50));
    for bad in [Tile::new(0, 0), Tile::new(-1, 5), Tile::new(160, 5), Tile::new(i32::MAX, i32::MIN)]
    {
        assert_eq!((map.path(free, bad), map.path(bad, free)), (None, None));
    }
}

//! What the engine relies on and the public API does not show.

use fastrand::Rng;

use super::{Area, Map, Pathfinder, Search, Terrain};
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits::MAP_SIDE;

fn littered(rng: &mut Rng) -> Terrain {
    let tile_size = (rng.u32(1..12), rng.u32(1..12));
    let mut terrain = Terrain::open((rng.u32(20..90), rng.u32(20..90)), tile_size).unwrap();
    for _ in 0..rng.u32(0..20) {
        terrain.set_blocked(terrain.tile_of(anywhere(rng, &terrain)), true);
    }
    terrain
}

fn anywhere(rng: &mut Rng, terrain: &Terrain) -> Pos {
    Pos::new(rng.u32(..terrain.width()) as i32, rng.u32(..terrain.height()) as i32)
}

fn with_walls(side: u32, walls: &[(i32, i32)]) -> Terrain {
    let mut terrain = Terrain::open((side, side), (32, 32)).unwrap();
    walls.iter().for_each(|&(x, y)| terrain.set_blocked(Tile::new(x, y), true));
    terrain
}

#[test]
fn a_line_touches_the_tiles_that_fine_sampling_finds() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let terrain = littered(rng);
        let (from, to) = (anywhere(rng, &terrain), anywhere(rng, &terrain));
        // Every crossing is at a multiple of 2 / `samples`, so odd multiples fall between them.
        let (dx, dy) = (to.x - from.x, to.y - from.y);
        let samples = 4 * dx.abs().max(1) * dy.abs().max(1);
        let axis = |start: i32, delta: i32, at: i32| {
            (start * samples + samples / 2 + delta * at) / samples
        };
        let mut sampled: Vec<Tile> = (1..samples)
            .step_by(2)
            .map(|at| terrain.tile_of(Pos::new(axis(from.x, dx, at), axis(from.y, dy, at))))
            .collect();
        sampled.dedup();
        // Where the whole coordinates' line meets a corner, the tile that is only grazed may be left out.
        let touched: Vec<Tile> = terrain.tiles_on(from, to).collect();
        let (width, height) = (terrain.tile_size().0 as i32, terrain.tile_size().1 as i32);
        let is_on_line =
            |(x, y): (i32, i32)| (x * width - from.x) * dy == (y * height - from.y) * dx;
        sampled.retain(|tile @ &Tile { x, y }| {
            touched.contains(tile)
                || ![(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)].into_iter().any(is_on_line)
        });
        assert_eq!(touched, sampled, "seed {seed}");
    }
}

#[test]
fn a_corner_is_cut_only_where_that_is_allowed() {
    let terrain = with_walls(640, &[(11, 10)]);
    let (a, b) = (Pos::new(336, 336), Pos::new(368, 368));
    assert!(!terrain.is_clear(a, b, false) && !terrain.is_clear(b, a, false));
    assert!(terrain.is_clear(a, b, true) && terrain.is_clear(b, a, true));
}

#[test]
fn whoever_stands_in_a_closed_door_can_leave_but_not_return() {
    let terrain = with_walls(640, &[(1, 1)]);
    let (door, outside) = (Tile::new(1, 1), Tile::new(4, 1));
    assert!(terrain.is_clear(terrain.centre(door), terrain.centre(outside), false));
    assert!(!terrain.is_clear(terrain.centre(outside), terrain.centre(door), false));
    let find = |from, to| Pathfinder::default().find(&terrain, from, to, 100, &mut Vec::new());
    assert_eq!(find(door, outside), Search::Found { length: 3.0 });
    assert_eq!(find(outside, door), Search::Unreachable);
}

#[test]
fn reach_stops_at_the_last_pixel_before_a_wall_or_the_edge() {
    let terrain = with_walls(650, &[(5, 0)]);
    assert_eq!(terrain.reach(Pos::new(3, 3), Pos::new(600, 3), false), Pos::new(159, 3));
    assert_eq!(terrain.reach(Pos::new(0, 40), Pos::new(i32::MAX, 40), false), Pos::new(649, 40));
    assert_eq!(terrain.reach(Pos::new(9, 40), Pos::new(-91, -60), false), Pos::new(0, 31));
}

#[test]
fn a_flight_stops_at_the_first_wall_that_it_grazes_or_at_the_edge() {
    let terrain = with_walls(650, &[(5, 3), (1, 0), (0, 1)]);
    for [from, to, stop] in [
        [(100, 98), (600, 77), (159, 96)],
        [(100, 94), (600, 103), (183, 95)],
        [(100, 95), (600, 95), (600, 95)],
        [(16, 16), (80, 80), (31, 31)],
        [(600, 40), (900, 40), (649, 40)],
        [(9, 240), (-91, 140), (0, 231)],
    ] {
        let [from, to, stop] = [from, to, stop].map(|(x, y)| Pos::new(x, y));
        assert_eq!(terrain.first_stop(from, to), stop, "from {from:?}");
    }
}

#[test]
fn what_reach_gives_can_always_be_walked_to() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let (terrain, cut) = (littered(rng), rng.bool());
        let from = anywhere(rng, &terrain);
        let far = if seed % 4 == 0 { i32::MAX } else { 120 };
        let to = Pos::new(rng.i32(-far..far), rng.i32(-far..far));
        assert!(terrain.is_clear(from, terrain.reach(from, to, cut), cut), "seed {seed}");
    }
}

#[test]
fn free_spot_finds_the_only_free_tile_and_knows_when_there_is_none() {
    let (rng, gap) = (&mut Rng::with_seed(1), Tile::new(130, 77));
    let terrain = with_walls(6400, &[]).with_walls(|tile| tile != gap);
    assert_eq!(terrain.free_spot(rng, None), Some(terrain.centre(gap)));
    for area in [
        Rect::new(0, 0, 130 * 32, 6400),
        Rect::new(131 * 32, 0, u32::MAX, 6400),
        Rect::new(-9, -9, 5, 5),
        Rect::default(),
    ] {
        assert_eq!(terrain.free_spot(rng, Some(area)), None, "{area:?}");
    }
}

#[test]
fn an_unreachable_goal_costs_no_budget_even_on_the_largest_map() {
    let mut terrain = with_walls(MAP_SIDE, &[(19_999, 64), (20_001, 64), (20_000, 63)]);
    let (from, goal, door) = (Tile::new(5, 30_000), Tile::new(20_000, 64), Tile::new(20_000, 65));
    let find =
        |terrain: &Terrain| Pathfinder::default().find(terrain, from, goal, 0, &mut Vec::new());
    assert_eq!(find(&terrain), Search::OverBudget);
    terrain.set_blocked(door, true);
    assert_eq!(find(&terrain), Search::Unreachable);
    terrain.set_blocked(door, false);
    assert_eq!(find(&terrain), Search::OverBudget);
}

#[test]
fn a_short_path_on_a_vast_plain_takes_little_budget() {
    let terrain = with_walls(MAP_SIDE, &[(9005, 8999), (9005, 9000), (9005, 9001)]);
    let (from, to) = (Tile::new(9000, 9000), Tile::new(9012, 9001));
    let search = Pathfinder::default().find(&terrain, from, to, 300, &mut Vec::new());
    assert!(matches!(search, Search::Found { .. }), "{search:?}");
}

#[test]
fn a_search_that_ran_out_of_budget_does_not_affect_the_next() {
    let (map, from, to) = (Map::demo(), Tile::new(50, 50), Tile::new(145, 13));
    let (mut finder, mut waypoints) = (Pathfinder::default(), vec![from]);
    assert_eq!(finder.find(map.terrain(), to, from, 20, &mut waypoints), Search::OverBudget);
    assert_eq!(waypoints, []);
    finder.find(map.terrain(), from, to, u32::MAX, &mut waypoints);
    assert_eq!(waypoints, map.path(from, to).unwrap().waypoints());
}

/// Labels the islands one tile at a time.
fn flooded(terrain: &Terrain) -> Vec<(Tile, u32)> {
    let (columns, rows) = (terrain.tiles().0 as i32, terrain.tiles().1 as i32);
    let (mut seen, mut labelled) = (vec![false; (columns * rows) as usize], Vec::new());
    for source in 0..columns * rows {
        let mut frontier = vec![Tile::new(source % columns, source / columns)];
        while let Some(tile @ Tile { x, y }) = frontier.pop() {
            if !terrain.is_blocked(tile)
                && !std::mem::replace(&mut seen[(y * columns + x) as usize], true)
            {
                labelled.push((tile, source as u32));
                frontier.extend(
                    [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)].map(|(x, y)| Tile::new(x, y)),
                );
            }
        }
    }
    labelled
}

#[test]
fn islands_match_a_flood_fill_as_walls_come_and_go() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let mut terrain = Terrain::open((rng.u32(60..270), rng.u32(60..140)), (1, 1)).unwrap();
        for round in 0..8 {
            // Fences, often along a chunk's edge, that close off yards and leave some chunks open.
            let corner = terrain.tile_of(anywhere(rng, &terrain));
            let (left, top) =
                if rng.bool() { (corner.x, corner.y) } else { (corner.x | 63, corner.y & !63) };
            let (right, bottom) = (left + rng.i32(2..150), top + rng.i32(2..90));
            let across = (left..=right).flat_map(|x| [(x, top), (x, bottom)]);
            for (x, y) in across.chain((top..=bottom).flat_map(|y| [(left, y), (right, y)])) {
                terrain.set_blocked(Tile::new(x, y), true);
            }
            terrain.set_blocked(Tile::new(left, top + 1), rng.bool());

            let mut pairs: Vec<_> = flooded(&terrain)
                .into_iter()
                .map(|(tile, label)| (terrain.island(tile), label))
                .collect();
            pairs.dedup();
            pairs.sort_unstable();
            let one_to_one = pairs
                .iter()
                .enumerate()
                .all(|(index, a)| pairs[..index].iter().all(|b| a.0 != b.0 && a.1 != b.1));
            assert!(one_to_one, "seed {seed}, round {round}: {pairs:?}");
        }
    }
}

#[test]
fn a_rectangle_covers_what_it_overlaps_and_a_polygon_the_centres_inside() {
    let covered = |area: Area| -> Vec<(i32, i32)> {
        let tiles = (-1..5).flat_map(|y| (-1..5).map(move |x| (x, y)));
        tiles.filter(|&(x, y)| area.covers(Tile::new(x, y), (32, 16))).collect()
    };
    assert_eq!(covered(Area::Rect(Rect::new(31, 16, 33, 16))), [(0, 1), (1, 1)]);
    assert_eq!(covered(Area::Rect(Rect::new(5, 5, 0, 9))), []);
    let wedge = [Pos::new(0, 0), Pos::new(80, 0), Pos::new(0, 40)];
    assert_eq!(covered(Area::Polygon(wedge.into())), [(0, 0), (1, 0), (0, 1)]);
}

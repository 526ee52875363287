//! Walls that hide, on real maps.

use std::path::Path;

use nearcast::{Map, Pos, Tile};

use crate::wall_rules::{Maze, Tally};

fn check(map: &Map, look_ahead: u32) -> Tally {
    let (mut rng, (width, height)) = (fastrand::Rng::with_seed(1), (map.width(), map.height()));
    let anywhere =
        std::iter::repeat_with(|| Pos::new(rng.i32(0..width as i32), rng.i32(0..height as i32)));
    let is_free = |pos: &Pos| !map.is_blocked(Tile::new(pos.x / 32, pos.y / 32));
    let spots = Vec::from_iter(anywhere.filter(is_free).take(250));
    Maze::new(map, ((384, 384), (2, 2)), look_ahead, &spots).check()
}

pub fn most_pairs_with_no_line_of_sight_are_hidden_and_the_rules_hold(data: &Path) {
    for name in ["den520d", "lak303d", "brc202d"] {
        let Tally { hidden, shown } =
            check(&Map::load(data.join(format!("movingai/{name}.map"))).unwrap(), 0);
        assert!(100 * hidden >= 65 * (hidden + shown), "{name}: {hidden} hidden, {shown} shown");
    }
    let forest = Map::load(data.join("manaworld/maps/007-1.tmx")).unwrap();
    assert!(check(&forest, 32).hidden > 0);
}

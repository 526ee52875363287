//! Moving AI scenarios: where a path starts and ends, and its published length.

use std::path::Path;

use nearcast::{Map, Tile};

pub const MOVING_AI: [&str; 4] = ["arena", "lak303d", "den520d", "brc202d"];

pub struct Scenario {
    pub from: Tile,
    pub to: Tile,
    length: f64,
}

impl Scenario {
    /// The published lengths have six significant digits.
    #[track_caller]
    pub fn assert_optimal(&self, found: Option<f64>) {
        let Scenario { from, to, length } = self;
        let is_right = found.is_some_and(|found| (found - length).abs() <= length * 1e-5);
        assert!(is_right, "{from:?} to {to:?}: {found:?}, but {length} is published");
    }
}

pub fn moving_ai(folder: &Path, name: &str) -> (Map, Vec<Scenario>) {
    let map = Map::load(folder.join(format!("movingai/{name}.map"))).unwrap();
    let text = std::fs::read_to_string(folder.join(format!("movingai/{name}.map.scen"))).unwrap();
    let scenario = |line: &str| {
        let fields: Vec<f64> =
            line.split('\t').skip(4).map(|field| field.parse().unwrap()).collect();
        let tile = |at: usize| Tile::new(fields[at] as i32, fields[at + 1] as i32);
        Scenario { from: tile(0), to: tile(2), length: fields[4] }
    };
    (map, text.lines().skip(1).filter(|line| !line.is_empty()).map(scenario).collect())
}

//! What the targets share.

use nearcast::client::View;
use nearcast::{Map, MapError, Tile, World};

/// Cuts `data` into size-prefixed messages. A prefix that reaches too far is mended, or nearly every
/// mutation that changes a length would stop at the first check.
pub fn messages(mut data: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    std::iter::from_fn(move || {
        let (prefix, rest) = data.split_first_chunk()?;
        let size = rest.len().min(u32::from_le_bytes(*prefix) as usize);
        data = &rest[size..];
        Some([&(size as u32).to_le_bytes(), &rest[..size]].concat())
    })
}

/// The files that a map can refer to. Their contents follow the map's own, each after this byte.
const FILES_BESIDE: [&str; 4] = ["a.tsx", "a.tx", "a.tiled-project", "a.ldtkl"];
const FILE_SEPARATOR: u8 = 0x1C;

/// Reads a map and the files beside it, with the defaults and with every setting.
pub fn load_map(bytes: &[u8]) {
    let mut files = bytes.split(|&byte| byte == FILE_SEPARATOR);
    let (map, mut loader) = (files.next().unwrap_or_default(), Map::loader());
    let folder = (map.len() < bytes.len()).then(|| tempfile::tempdir().unwrap());
    if let Some(folder) = &folder {
        for (name, content) in FILES_BESIDE.iter().zip(files) {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        loader = loader.within(folder.path());
    }
    check_map(loader.parse("fuzz", map));
    let loader = loader.collision_layers(["w*s"]).collision_properties(["z=1", "water"]);
    check_map(loader.collision_objects(["crate"]).collision_shapes(true).parse("fuzz", map));
}

/// A map that loads must be usable, and one that does not must say why.
fn check_map(loaded: Result<Map, MapError>) {
    match loaded {
        Ok(map) => {
            let (columns, rows) = map.tiles();
            assert!(map.blocked_count() <= u64::from(columns) * u64::from(rows));
            let far = Tile::new(columns.min(32) as i32 - 1, rows.min(32) as i32 - 1);
            map.can_walk(map.centre(Tile::new(0, 0)), map.centre(far));
            if columns.max(rows) <= 64 {
                map.path(Tile::new(0, 0), far);
            }
            map.regions().iter().for_each(|region| _ = region.bounds());
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// Runs a tick, whose frames must keep every rule.
pub fn tick(world: &mut World, views: &mut std::collections::HashMap<u64, View>) {
    world.tick().unwrap();
    for frame in world.frames() {
        views.entry(frame.player()).or_default().apply(&frame.parts().concat()).unwrap();
    }
}

//! A game's batches, carried out on a world whose frames are then checked.
#![no_main]

use nearcast::{Kind, Map, MapOptions, Pos, Spawn, World};

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let mut world = World::builder().shards(2).threads(1).stepped().unwrap();
    let options = MapOptions::new().history(2);
    let map = world.open_map(&Map::new("a", 512, 2560).unwrap(), options).unwrap();
    for (id, kind, y) in [(1, Kind::Player, 1100), (2, Kind::Npc, 1200)] {
        world.spawn(Spawn::new(id, kind, map, Pos::new(40, y))).unwrap();
    }
    let mut views = Default::default();
    for batch in nearcast_fuzz::messages(stream) {
        if nearcast::fuzzing::answer_batch(&mut world, &batch).is_ok() {
            nearcast_fuzz::tick(&mut world, &mut views);
        }
    }
});

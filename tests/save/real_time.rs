//! Saves of a world that runs on threads of its own.

use std::time::Duration;

use nearcast::*;

use crate::{furnished, restored};

const TICK: Duration = Duration::from_millis(5);

/// Tries again while a queue is full.
fn insist<T>(mut call: impl FnMut() -> Result<T>) -> T {
    loop {
        match call() {
            Err(Error::Busy) => std::thread::sleep(TICK),
            outcome => return outcome.unwrap(),
        }
    }
}

#[test]
fn a_save_has_every_command_before_its_cut_and_none_after() {
    let mut world = World::builder().shards(3).tick(TICK).real_time().unwrap();
    let map = Map::new("plain", 1024, 4096).unwrap();
    let maps =
        ["a", "b", "c"].map(|name| world.open_map(&map, MapOptions::new().name(name)).unwrap());
    let (mut rng, mut places) = (fastrand::Rng::with_seed(1), vec![(0, Pos::new(0, 0)); 60]);
    let spawn = |world: &mut World, id, (map, pos): (usize, Pos)| {
        insist(|| world.spawn(Spawn::new(id, Kind::Player, maps[map], pos)))
    };
    let mut entities = Vec::from_iter((0..60).map(|id| spawn(&mut world, id, places[0])));
    let mut checks = Vec::new();
    for request in 1..=30 {
        for _ in 0..3 {
            for _ in 0..40 {
                let (id, to) = (rng.usize(..60), Pos::new(rng.i32(0..1024), rng.i32(0..4096)));
                places[id] = (rng.usize(..3), to);
                if rng.u8(..8) == 0 {
                    insist(|| world.despawn(entities[id]));
                    entities[id] = spawn(&mut world, id as u64, places[id]);
                } else {
                    insist(|| world.change_map(entities[id], maps[places[id].0], to));
                }
            }
            std::thread::sleep(TICK * rng.u32(..3) / 2);
        }
        let pending = insist(|| world.start_save(SaveOptions::new().request(request)));
        checks.push((request, places.clone(), std::thread::spawn(|| pending.wait().unwrap())));
    }
    for (request, places, writer) in checks {
        let save = writer.join().unwrap();
        assert_eq!((save.request(), save.entities()), (request, 60));
        let (mut world, report) = restored(&save, &Restore::new());
        for (id, (map, pos)) in (0..).zip(places) {
            let info = world.read_entity(world.entity(id).unwrap()).unwrap();
            assert_eq!((info.map, info.pos), (report.maps[map], pos), "{id} in save {request}");
        }
    }
}

#[test]
fn a_map_that_is_closed_straight_after_the_cut_is_in_the_save() {
    let mut world = World::builder().tick(TICK).real_time().unwrap();
    for _ in 0..20 {
        let map = world.open_map(&Map::demo_cave(), MapOptions::new()).unwrap();
        world.spawn(Spawn::new(1, Kind::Item, map, Pos::new(1, 1))).unwrap();
        let pending = insist(|| world.start_save(SaveOptions::new()));
        world.close_map(map).unwrap();
        let save = pending.wait().unwrap();
        assert_eq!((save.maps(), save.entities()), (1, 1));
    }
}

#[test]
fn a_real_time_world_goes_on_from_the_saves_tick_with_whole_views() {
    let mut stepped = World::builder().stepped().unwrap();
    (0..50_000).for_each(|_| drop(stepped.tick()));
    furnished::furnish(&mut stepped).unwrap();
    let mut world = World::builder().shards(2).tick(TICK).frames(true).real_time().unwrap();
    world.restore(&stepped.save().unwrap(), &Restore::new()).unwrap();
    let hero = world.entity(1).unwrap();
    assert_eq!(world.find(hero).unwrap().pos(), Pos::new(40, 40));
    assert_eq!(world.read_entity(hero).unwrap().state, b"ann");
    let mut view = client::View::new();
    while view.get(5).is_none() {
        world.tick().unwrap();
        for frame in world.frames().filter(|frame| frame.player() == 1) {
            view.apply(&frame.parts().concat()).unwrap();
        }
    }
    assert!(world.save().unwrap().tick() >= 50_002);
}

#[test]
fn a_save_of_a_world_that_has_stopped_is_an_error() {
    let mut world = World::builder().tick(Duration::from_secs(10)).real_time().unwrap();
    world.open_map(&Map::demo(), MapOptions::new().populate(true)).unwrap();
    let pending = world.start_save(SaveOptions::new()).unwrap();
    assert_eq!(world.start_save(SaveOptions::new()).unwrap_err(), Error::Busy);
    world.shutdown().unwrap();
    assert!(matches!(pending.wait(), Err(Error::Stopped { .. })));
}

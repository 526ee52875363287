//! What programs rely on though no signature states it, so that a private field cannot take it away.

use std::time::Duration;

use nearcast::*;

/// It only has to compile.
const _: fn() = || {
    fn shared<T: Send + Sync>() {}
    shared::<(World, WorldBuilder, Map, MapLoader, MapOptions, MapError, Recording)>();
    shared::<(Error, Event, Entity, Spawn, Query<'_>, Frame<'_>, client::View)>();
    #[cfg(feature = "admin")]
    shared::<(Server, ServerBuilder, Backend, BackendBuilder, Admin, TokenKey, client::Client)>();
};

#[test]
fn the_default_entity_is_refused_by_both_drivers() {
    for mut world in [World::builder().stepped().unwrap(), World::builder().real_time().unwrap()] {
        let map = world.open_map(&Map::new("a", 64, 64).unwrap(), MapOptions::new()).unwrap();
        world.spawn(Spawn::new(0, Kind::Player, map, Pos::new(1, 1))).unwrap();
        let nobody = Entity::default();
        assert!(matches!(world.place(nobody, Pos::new(2, 2)), Err(Error::UnknownEntity { .. })));
        assert!(matches!(world.despawn(nobody), Err(Error::UnknownEntity { .. })));
        assert_eq!(world.find(nobody), None);
    }
}

#[test]
fn a_tick_that_is_not_whole_milliseconds_is_refused_and_not_rounded() {
    let refusal = World::builder().tick(Duration::from_secs(1) / 60).stepped().unwrap_err();
    assert!(refusal.to_string().contains("whole milliseconds"), "{refusal}");
}

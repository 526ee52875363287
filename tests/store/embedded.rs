//! `Store`, for a game in Rust.

use std::path::Path;
use std::time::Duration;

use nearcast::{Kind, Map, MapOptions, Pos, Restore, Spawn, Store, World};

use crate::served::{saves_in, wait_for};

fn open(folder: &Path) -> (World, Store) {
    let mut world = World::builder().stepped().unwrap();
    let store = Store::builder(folder).save_every(None).open(&mut world, &Restore::new()).unwrap();
    (world, store)
}

fn plain() -> Map {
    Map::new("plain", 1024, 1024).unwrap()
}

pub fn a_game_gets_back_its_world_its_request_and_its_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let (mut world, store) = open(folder.path());
    assert!(store.restored().is_none() && store.newest().is_none() && store.wait().is_err());
    let map = world.open_map(&plain(), MapOptions::new()).unwrap();
    let sword = world.spawn(Spawn::new(1, Kind::Item, map, Pos::new(8, 8))).unwrap();
    world.tick().unwrap();
    store.set_request(41);
    store.set_game_bytes("unclaimed").unwrap();
    store.save(&mut world).unwrap();
    store.set_request(42);
    world.despawn(sword).unwrap();
    world.tick().unwrap();
    let (saved, last_tick) = (store.wait().unwrap(), world.now());
    assert_eq!((saved.request, saved.tick), (41, last_tick - 1));
    drop(store);

    let (world, store) = open(folder.path());
    assert_eq!((store.newest(), store.restored_game_bytes()), (Some(saved), &b"unclaimed"[..]));
    assert!(world.entity(1).is_some() && world.now() >= last_tick);
    assert_eq!(store.shutdown(world).unwrap().request, 41);
    assert_eq!(open(folder.path()).1.restored_game_bytes(), b"unclaimed");
}

pub fn a_world_that_outruns_its_reserve_reserves_more() {
    let folder = tempfile::tempdir().unwrap();
    let reserved = || {
        let files = std::fs::read_dir(folder.path()).unwrap().map(|it| it.unwrap().file_name());
        let floors = files.filter_map(|it| it.to_str()?.strip_suffix(".floor").map(str::to_owned));
        floors.map(|it| it.split('-').nth(2).unwrap().parse::<u64>().unwrap()).max()
    };
    let (mut world, store) = open(folder.path());
    let first = reserved().unwrap();
    for _ in 0..first / 32 {
        world.tick().unwrap();
        store.save_if_due(&mut world);
    }
    wait_for(|| reserved() > Some(first));
    drop(store);
    assert!(open(folder.path()).0.now() > first);
}

pub fn a_store_can_be_used_inside_a_runtime() {
    let folder = tempfile::tempdir().unwrap();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let (world, store) = open(folder.path());
        store.shutdown(world).unwrap();
    });
    assert_eq!(saves_in(folder.path()).len(), 1);
}

pub fn wrong_settings_are_refused_and_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (mut world, store) = (World::builder().stepped().unwrap(), Store::builder(folder.path()));
    world.open_map(&plain(), MapOptions::new()).unwrap();
    for (store, cause) in [
        (store.clone().keep(0), "must be above 0"),
        (store.clone().save_every(Duration::ZERO), "must be above 0"),
        (store, "before the world's first map"),
    ] {
        assert!(store.open(&mut world, &Restore::new()).unwrap_err().to_string().contains(cause));
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

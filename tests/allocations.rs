//! A warm tick allocates nothing but `crossbeam-epoch`'s own bookkeeping.
//!
//! The count is the whole process's, so this target holds one test.

use std::alloc::System;

use nearcast::{Entity, Kind, Map, MapOptions, Pos, Spawn, World};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The crowd repeats itself after so many ticks, so the buffers stop growing.
const PERIOD: i32 = 12;

/// The bytes of the one allocation that the epoch makes when a thread hands over its garbage.
fn epoch_bag_bytes() -> usize {
    let collector = crossbeam_epoch::Collector::new();
    let handle = collector.register();
    let (guard, region) = (handle.pin(), Region::new(HEAP));
    guard.defer(|| ());
    guard.flush();
    assert_eq!(region.change().allocations, 1);
    region.change().bytes_allocated
}

fn assert_warm_ticks_allocate_only_bags(shards: usize, threads: usize, has_rules: bool) {
    let mut world =
        World::builder().shards(shards).threads(threads).rebalance(false).stepped().unwrap();
    let map = world
        .open_map(&Map::new("a", 4096, 4096).unwrap(), MapOptions::new().shards(shards))
        .unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let crowd: Vec<(Entity, Pos)> = (0..200)
        .map(|id| {
            let (kind, home) =
                ([Kind::Player, Kind::Npc][id % 2], Pos::new(rng.i32(0..3500), rng.i32(0..3500)));
            (world.spawn(Spawn::new(id as u64, kind, map, home).state(b"state")).unwrap(), home)
        })
        .collect();
    for party in crowd.chunks(10).filter(|_| has_rules) {
        world.set_layers(party[1].0, 2, 1).unwrap();
        world.pin(party[0].0, party[3].0, true).unwrap();
        world.set_cap(party[2].0, Some(10)).unwrap();
        world.set_detail(party[4].0, true).unwrap();
    }

    let (mut batch, mut buffer) = (crowd.clone(), Vec::with_capacity(1 << 20));
    let mut run = |ticks: i32| {
        for tick in 0..ticks {
            // Far enough to change block, and to cross seams both ways.
            let away = 90 * (tick % PERIOD - PERIOD / 2).abs();
            for (n, ((_, to), (_, home))) in batch.iter_mut().zip(&crowd).enumerate() {
                *to = Pos::new(home.x + away * (n as i32 % 3) / 2, home.y + away);
            }
            world.place_all(&batch[20..]).unwrap();
            batch[..20].iter().for_each(|&(entity, to)| world.place(entity, to).unwrap());
            world.tick().unwrap();
            buffer.clear();
            world.frames().for_each(|frame| frame.write_to(&mut buffer));
            assert!(!buffer.is_empty());
        }
    };
    run(40 * PERIOD);
    let (bag_bytes, region) = (epoch_bag_bytes(), Region::new(HEAP));
    run(3 * PERIOD);
    let change = region.change();
    let context = format!("{shards} shards, {threads} threads, rules: {has_rules}, {change:?}");
    assert_eq!(
        (change.reallocations, change.bytes_allocated),
        (0, change.allocations * bag_bytes),
        "{context}"
    );
}

#[test]
fn a_warm_tick_allocates_nothing_but_the_epochs_own() {
    for (shards, threads, has_rules) in [(1, 1, false), (4, 1, false), (4, 2, false), (4, 1, true)]
    {
        assert_warm_ticks_allocate_only_bags(shards, threads, has_rules);
    }
}

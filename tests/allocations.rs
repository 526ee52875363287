//! A warm tick allocates nothing but `crossbeam-epoch`'s own bookkeeping.
//!
//! The count is the whole process's, so this target holds one test.

use std::alloc::System;

use nearcast::{
    Audience, Entity, Event, Kind, Map, MapId, MapOptions, Mode, Pos, Shape, Spawn, Step, World,
};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, Stats, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The crowd repeats itself after so many ticks, so the buffers stop growing.
const PERIOD: i32 = 12;
/// Long enough for the pages that hold states to fill and be used again during the warm-up.
const STATE: [u8; 200] = [0; 200];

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

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Walk,
    /// With layers, pins, caps and level of detail.
    Rules,
    /// With checked steps, state changes, and messages to viewers and to areas.
    Battle,
    /// Like `Walk`, with the frames cut into jobs.
    Jobs,
}

fn fight(world: &mut World, map: MapId, tick: i32, crowd: &[(Entity, Pos)]) {
    for (turn, &(entity, to)) in (tick..).zip(crowd) {
        world.step(entity, Step::new(Mode::Run, to)).unwrap();
        match turn % PERIOD {
            0 => world.set_state(entity, &STATE.map(|_| tick as u8)),
            4 => world.send(Audience::Viewers(entity), b"a swing"),
            8 => world.send(Audience::Area(map, Shape::circle(to, 400)), b"a shout"),
            _ => Ok(()),
        }
        .unwrap();
    }
}

fn assert_warm_ticks_allocate_only_bags(shards: usize, threads: usize, style: Style) {
    let builder = World::builder().shards(shards).threads(threads).rebalance(false);
    #[cfg(feature = "cli")]
    let builder = match style {
        Style::Jobs => nearcast::__private::workload::with_tiny_jobs(builder),
        _ => builder,
    };
    let mut world = builder.stepped().unwrap();
    let map = world
        .open_map(&Map::new("a", 4096, 4096).unwrap(), MapOptions::new().shards(shards))
        .unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let crowd: Vec<(Entity, Pos)> = (0..200)
        .map(|id| {
            let (kind, home) =
                ([Kind::Player, Kind::Npc][id % 2], Pos::new(rng.i32(0..3500), rng.i32(0..3500)));
            (world.spawn(Spawn::new(id as u64, kind, map, home).state(&STATE)).unwrap(), home)
        })
        .collect();
    for party in crowd.chunks(10).filter(|_| style == Style::Rules) {
        world.set_layers(party[1].0, 2, 1).unwrap();
        world.pin(party[0].0, party[3].0, true).unwrap();
        world.set_cap(party[2].0, Some(10)).unwrap();
        world.set_detail(party[4].0, true).unwrap();
    }

    let (mut batch, mut buffer) = (crowd.clone(), Vec::with_capacity(1 << 20));
    let (mut events, stride) = (Vec::new(), if style == Style::Battle { 10 } else { 90 });
    let mut run = |ticks: i32, keeps_events: bool| {
        for tick in 0..ticks {
            // Far enough to change block, and to cross seams both ways.
            let away = stride * (PERIOD / 2 - (tick % PERIOD - PERIOD / 2).abs());
            for (n, ((_, to), (_, home))) in batch.iter_mut().zip(&crowd).enumerate() {
                *to = Pos::new(home.x + away * (n as i32 % 3) / 2, home.y + away);
            }
            if style == Style::Battle {
                fight(&mut world, map, tick, &batch);
            } else {
                world.place_all(&batch[20..]).unwrap();
                batch[..20].iter().for_each(|&(entity, to)| world.place(entity, to).unwrap());
            }
            match keeps_events {
                true => world.tick_into(&mut events).unwrap(),
                false => events = world.tick().unwrap(),
            }
            assert!(events.iter().all(|event| matches!(event, Event::Moved { .. })));
            assert!(style != Style::Battle || tick == 0 || events.len() == crowd.len());
            buffer.clear();
            world.frames().for_each(|frame| frame.write_to(&mut buffer));
            assert!(!buffer.is_empty());
        }
    };
    run(40 * PERIOD, true);
    let bag_bytes = epoch_bag_bytes();
    // A thread that is paused while pinned holds old snapshots back, and the pools then rightly grow.
    let tries = if threads == 1 { 1 } else { 20 };
    let mut changes = Vec::with_capacity(tries);
    let is_only_bags = |change: Stats| {
        (change.reallocations, change.bytes_allocated) == (0, change.allocations * bag_bytes)
    };
    let mut measure = |keeps_events| {
        let region = Region::new(HEAP);
        run(3 * PERIOD, keeps_events);
        region.change()
    };
    let is_clean =
        (0..tries).map(|_| measure(true)).inspect(|it| changes.push(*it)).any(is_only_bags);
    let context = format!("{shards} shards, {threads} threads, {style:?}");
    assert!(is_clean, "{context}: {changes:?}, with bags of {bag_bytes} bytes");
    // The measure is fine enough to notice the one list that `tick` returns.
    assert!(style != Style::Battle || !is_only_bags(measure(false)), "{context}");
}

#[test]
fn a_warm_tick_allocates_nothing_but_the_epochs_own() {
    for (shards, threads) in [(1, 1), (4, 1), (4, 2)] {
        assert_warm_ticks_allocate_only_bags(shards, threads, Style::Walk);
        assert_warm_ticks_allocate_only_bags(shards, threads, Style::Battle);
    }
    assert_warm_ticks_allocate_only_bags(4, 1, Style::Rules);
    assert_warm_ticks_allocate_only_bags(4, 1, Style::Jobs);
}

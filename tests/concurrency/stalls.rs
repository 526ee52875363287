use std::alloc::System;

use nearcast::{Audience, Behaviour, Error, Kind, MapOptions, Mind, Pos, Spawn};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::live::Live;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ABOVE: Pos = Pos::new(100, 490);
const BELOW: Pos = Pos::new(100, 530);

#[test]
fn a_stalled_shard_freezes_only_its_own_entities_and_nothing_flickers() {
    let mut live = Live::two_shards(MapOptions::new());
    live.spawn(1, Kind::Player, ABOVE);
    live.spawn(2, Kind::Player, BELOW);
    let (free, frozen) = (live.spawn(3, Kind::Npc, ABOVE), live.spawn(4, Kind::Npc, BELOW));
    let stall = live.stall(5, BELOW);
    live.until_seen(1, 5, BELOW);

    live.world.place(frozen, Pos::new(110, 480)).unwrap();
    // Over the seam and back, and over it again: the stalled shard cannot take it meanwhile.
    for y in [500, 520, 540, 505, 525] {
        live.world.place(free, Pos::new(100, y)).unwrap();
        live.until_seen(1, 3, Pos::new(100, y));
    }
    assert_eq!((live.seen(1, 4), live.seen(2, 3)), (Some(BELOW), Some(ABOVE)));

    drop(stall);
    for player in [1, 2] {
        live.until_seen(player, 3, Pos::new(100, 525));
        live.until_seen(player, 4, Pos::new(110, 480));
    }
    live.until("both have migrated", |it| it.shard(0).migrations > 0 && it.shard(1).migrations > 0);
    for client in live.clients.values() {
        assert_eq!(client.notices.len(), 4, "each appears once: {:?}", client.notices);
    }
}

#[test]
fn missed_ticks_are_counted_and_not_replayed() {
    let mut live = Live::two_shards(MapOptions::new());
    let player = live.spawn(1, Kind::Player, BELOW);
    let stall = live.stall(2, BELOW);
    let before = live.shard(1).missed_ticks;
    live.until("it is far behind", |it| it.shard(1).ticks_behind > 30);
    live.world.place(player, Pos::new(104, 530)).unwrap();
    let released = live.world.now();

    drop(stall);
    live.until_seen(1, 1, Pos::new(104, 530));
    assert!(u64::from(live.clients[&1].view.tick()) >= released, "it went on from an old tick");
    assert!(live.shard(1).missed_ticks - before >= 28);
    assert!(live.shard(0).partial_ticks > 0);
}

#[test]
fn a_full_queue_is_an_error_and_loses_no_command_that_it_took() {
    let mut live = Live::two_shards(MapOptions::new().queue(8));
    let (near, far) = (live.spawn(1, Kind::Player, ABOVE), live.spawn(2, Kind::Player, BELOW));
    let stall = live.stall(3, BELOW);
    let mut tell = |number| live.world.send(Audience::Player(far), &[number]);
    (0..8).for_each(|number| tell(number).unwrap());
    assert_eq!(tell(8), Err(Error::Busy));
    live.world.place(near, Pos::new(104, 490)).unwrap();
    live.until_seen(1, 1, Pos::new(104, 490));

    drop(stall);
    live.insist(|world| world.send(Audience::Player(far), &[9]));
    live.until("the last arrives", |it| it.clients[&2].messages.contains(&9));
    assert_eq!(live.clients[&2].messages, [0, 1, 2, 3, 4, 5, 6, 7, 9]);
}

#[test]
fn convoys_that_pile_up_for_a_stalled_shard_lose_no_migrant() {
    let mut live = Live::two_shards(MapOptions::new());
    let lobby = nearcast::Map::new("lobby", 256, 256).unwrap();
    let (lobby, map) = (live.world.open_map(&lobby, MapOptions::new()).unwrap(), live.map);
    live.spawn(1, Kind::Player, BELOW);
    let stall = live.stall(2, BELOW);
    // The lobby shares a worker with the first shard. One convoy a tick.
    for id in 10..70 {
        let entity = live.world.spawn(Spawn::new(id, Kind::Npc, lobby, Pos::new(8, 8))).unwrap();
        live.world.change_map(entity, map, BELOW).unwrap();
        live.until("it has left", |it| it.world.map_of(entity) == Some(map));
    }
    drop(stall);
    live.until("all have come", |it| it.clients[&1].view.len() == 61);
    assert_eq!(live.clients[&1].notices.len(), 61);
}

#[test]
fn memory_stays_flat_during_a_long_stall() {
    let mut live = Live::two_shards(MapOptions::new());
    live.spawn(1, Kind::Player, BELOW);
    let crowd: Vec<_> = (10..210).map(|id| live.spawn(id, Kind::Npc, ABOVE)).collect();
    let _stall = live.stall(2, BELOW);
    let mut heap_after = |ticks: i32| {
        for tick in 0..ticks {
            // Across the seam and back, so that every tick rebuilds rows and has would-be migrants.
            let to = Pos::new(100 + tick, [480, 540][tick as usize % 2]);
            crowd.iter().for_each(|&entity| live.world.place(entity, to).unwrap());
            live.until("they have moved", |it| {
                let query = it.world.query(it.map).unwrap();
                query.get(crowd[199]).is_some_and(|found| found.pos() == to)
            });
        }
        let stats = HEAP.stats();
        stats.bytes_allocated - stats.bytes_deallocated
    };
    let (early, late) = (heap_after(50), heap_after(250));
    // One snapshot of this crowd is over 8 kB, so keeping each would take 2 MB.
    assert!(late < early + 400_000, "the heap grew from {early} to {late} bytes");
}

struct Bomb;

impl Behaviour for Bomb {
    fn think(&mut self, _: &mut Mind<'_>) {
        panic!("a bug in the game");
    }
}

#[test]
fn a_workers_panic_stops_the_world_and_every_call_says_why() {
    let mut live = Live::two_shards(MapOptions::new());
    let player = live.spawn(1, Kind::Player, ABOVE);
    let mut clone = live.world.try_clone().unwrap();
    live.world.spawn(Spawn::new(2, Kind::Monster, live.map, BELOW).behaviour(Bomb)).unwrap();
    let stopped = (0..30_000).find_map(|_| live.world.tick().err()).unwrap();
    assert!(
        matches!(&stopped, Error::Stopped { cause, .. } if cause.contains("a bug in the game"))
    );
    assert_eq!(clone.place(player, ABOVE), Err(stopped.clone()));
    assert_eq!(live.world.shutdown(), Err(stopped));
}

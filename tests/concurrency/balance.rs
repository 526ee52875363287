use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use nearcast::{Behaviour, Kind, Map, MapOptions, Mind, Pos, Sight, Spawn, World};

use crate::live::{Live, alone};

/// A crowd in the top quarter of a map of 1,024 px, which shuffles from tick to tick.
fn in_crowd(id: u64, tick: u64) -> Pos {
    Pos::new(((id * 37 + tick) % 1024) as i32, (id % 256) as i32)
}

#[test]
fn a_crowd_in_one_strip_is_spread_over_the_workers_and_no_client_can_tell() {
    let builder = World::builder().shards(4).tick(Duration::from_millis(25));
    let mut live = Live::new(builder, MapOptions::new().queue(8192));
    live.spawn(1, Kind::Player, Pos::new(500, 100));
    let crowd: Vec<_> = (10..3010).map(|id| live.spawn(id, Kind::Npc, in_crowd(id, 0))).collect();
    live.spawn(2, Kind::Item, Pos::new(500, 100));
    live.until_seen(1, 2, Pos::new(500, 100));
    let (notices, mut tick) = (live.clients[&1].notices.len(), 0);
    live.until("each shard has a share", |it| {
        tick += 1;
        for &entity in &crowd {
            let Pos { x, y } = in_crowd(entity.id(), 0);
            it.insist(|world| world.place(entity, Pos::new(x ^ (tick % 2), y)));
        }
        it.world.stats().iter().all(|shard| (500..1000).contains(&shard.entities))
    });
    assert_eq!(live.world.seams(live.map), [64, 128, 192]);
    assert_eq!(live.clients[&1].notices.len(), notices);
}

#[test]
fn seams_settle_and_do_not_swing_with_a_crowd_that_sways() {
    let _alone = alone();
    let mut world = World::builder().shards(2).threads(1).stepped().unwrap();
    let options = MapOptions::new().sight(Sight::new((16, 16), (1, 1)));
    let map = world.open_map(&Map::new("plain", 1024, 1024).unwrap(), options).unwrap();
    let spawn = |id| world.spawn(Spawn::new(id, Kind::Npc, map, in_crowd(id, 0))).unwrap();
    let crowd: Vec<_> = (0..2000).map(spawn).collect();
    let mut seams = vec![world.seams(map)];
    for tick in 0..240 {
        for &entity in &crowd {
            let Pos { x, y } = in_crowd(entity.id(), tick);
            world.place(entity, Pos::new(x, y + 10 * (tick / 20 % 2) as i32)).unwrap();
        }
        world.tick().unwrap();
        seams.push(world.seams(map));
    }
    seams.dedup();
    assert_eq!(seams, [[512], [128]]);
}

/// Takes a while, and notes each thread that it has run on.
struct Heavy(Arc<Mutex<Vec<ThreadId>>>);

impl Behaviour for Heavy {
    fn think(&mut self, _: &mut Mind<'_>) {
        thread::sleep(Duration::from_millis(1));
        self.0.lock().unwrap().push(thread::current().id());
    }
}

#[test]
fn two_busy_small_maps_on_one_worker_are_parted() {
    let builder = World::builder().threads(2).tick(Duration::from_millis(10));
    let mut live = Live::new(builder, MapOptions::new());
    let room = Map::new("room", 256, 256).unwrap();
    // Maps go to the two workers in turn, so the first and the third share one.
    let [_, third] = ["idle", "third"]
        .map(|name| live.world.open_map(&room, MapOptions::new().name(name)).unwrap());
    let threads = [(live.map, 100), (third, 200)].map(|(map, first)| {
        let threads = Arc::new(Mutex::new(Vec::new()));
        live.world.spawn(Spawn::new(first, Kind::Player, map, Pos::new(8, 8))).unwrap();
        for id in first + 1..=first + 40 {
            let monster = Spawn::new(id, Kind::Monster, map, Pos::new(8, 8));
            live.world.spawn(monster.behaviour(Heavy(Arc::clone(&threads)))).unwrap();
        }
        threads
    });
    let latest = |index: usize| threads[index].lock().unwrap().last().copied();
    live.until("they part", |_| latest(0).zip(latest(1)).is_some_and(|(a, b)| a != b));
    assert_eq!(threads[0].lock().unwrap()[0], threads[1].lock().unwrap()[0]);
    assert!(live.clients.values().all(|client| client.notices.len() == 40));
}

//! A shard that stalls, and its queue of commands running full.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Duration;

use nearcast::{Behaviour, Event, Kind, MapOptions, Mind, Pos, Spawn};

use crate::stage::*;

both_ways!(a_full_queue_delays_only_its_own_clients_and_loses_nothing);

const STALLED: u8 = 1;
const RELEASED: u8 = 2;

/// Holds its shard's worker until it is released.
struct Stall(Arc<AtomicU8>);

impl Behaviour for Stall {
    fn think(&mut self, _: &mut Mind<'_>) {
        self.0.fetch_max(STALLED, SeqCst);
        while self.0.load(SeqCst) != RELEASED {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Releases the worker even if the test fails.
struct Release(Arc<AtomicU8>);

impl Drop for Release {
    fn drop(&mut self) {
        self.0.store(RELEASED, SeqCst);
    }
}

fn a_full_queue_delays_only_its_own_clients_and_loses_nothing(way: Way) {
    let mut stage = Stage::with(way, MapOptions::new().queue(64), |server| server.io_threads(1));
    let (north, south) = (Pos::new(100, 100), Pos::new(100, 4000));
    let (mut stuck, leaver, mut free) =
        (stage.join(1, north), stage.join(2, north), stage.join(3, south));
    stage.spawn(4, Kind::Player, north);
    let release = Release(Arc::default());
    let monster =
        Spawn::new(9, Kind::Monster, stage.map, north).behaviour(Stall(Arc::clone(&release.0)));
    stage.world.spawn(monster).unwrap();
    eventually(|| release.0.load(SeqCst) == STALLED);

    let before = stage.server().stats().requests();
    let sent: Vec<Vec<u8>> = (0..400u32).map(|number| number.to_le_bytes().into()).collect();
    sent.iter().for_each(|message| stuck.send(message).unwrap());
    eventually(|| stage.server().stats().requests() >= before + 32);
    stroll(&mut free);
    // A leave and a login meet the full queue too.
    drop(leaver);
    let latecomer = stage.knock(&token(4));
    stroll(&mut free);
    assert!(stage.server().stats().requests() < before + 200);

    drop(release);
    let heard = || {
        stage.events(|event| match event {
            Event::Message { bytes, .. } => Some(bytes.to_vec()),
            _ => None,
        })
    };
    eventually(|| heard().len() >= sent.len());
    assert_eq!(heard(), sent);
    stroll(&mut stuck);
    let left = |event: &Event| {
        matches!(event, Event::Left { entity, .. } if entity.id() == 2).then_some(())
    };
    eventually(|| stage.events(left).len() == 1);
    stroll(&mut entered(latecomer));
}

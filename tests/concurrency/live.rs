//! A real-time world with a client for each player, and behaviours that hold a shard up.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nearcast::client::View;
use nearcast::{
    Behaviour, Entity, Error, Kind, Map, MapId, MapOptions, Mind, Pos, ShardStats, Sight, Spawn,
    World, WorldBuilder,
};

const PATIENCE: Duration = Duration::from_secs(120);

/// Runs the caller's test alone, so that the heap's size is its own doing.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
pub struct Client {
    pub view: View,
    /// Every id that came or went, in order.
    pub notices: Vec<u64>,
    pub messages: Vec<u8>,
}

pub struct Live {
    pub world: World,
    pub map: MapId,
    pub clients: BTreeMap<u64, Client>,
    _alone: MutexGuard<'static, ()>,
}

/// Holds its shard from its first thought until the other end is dropped.
struct Gate {
    entered: Option<Sender<()>>,
    release: Receiver<()>,
}

impl Behaviour for Gate {
    fn think(&mut self, _: &mut Mind<'_>) {
        if self.entered.take().is_some_and(|entered| entered.send(()).is_ok()) {
            let _ = self.release.recv();
        }
    }
}

impl Live {
    /// A map of 16 × 16 blocks of 64 px, seen two blocks far. With two shards, the seam is at 512.
    pub fn new(builder: WorldBuilder, options: MapOptions) -> Live {
        let _alone = alone();
        let mut world = builder.frames(true).checksum_every(1).real_time().unwrap();
        let options = options.sight(Sight::new((64, 64), (2, 2)));
        let map = world.open_map(&Map::new("live", 1024, 1024).unwrap(), options).unwrap();
        Live { world, map, clients: BTreeMap::new(), _alone }
    }

    pub fn two_shards(options: MapOptions) -> Live {
        Live::new(
            World::builder().shards(2).tick(Duration::from_millis(4)).rebalance(false),
            options,
        )
    }

    pub fn spawn(&mut self, id: u64, kind: Kind, pos: Pos) -> Entity {
        let map = self.map;
        self.insist(|world| world.spawn(Spawn::new(id, kind, map, pos)))
    }

    /// Tries again each tick while a queue is full.
    pub fn insist<T>(&mut self, mut call: impl FnMut(&mut World) -> Result<T, Error>) -> T {
        let mut result = None;
        self.until("a queue has room", |live| match call(&mut live.world) {
            Err(Error::Busy) => false,
            other => result.replace(other.unwrap()).is_none(),
        });
        result.unwrap()
    }

    /// Stalls the shard that has `pos`, which a player must see, until the result is dropped.
    pub fn stall(&mut self, id: u64, pos: Pos) -> Sender<()> {
        let ((entered, has_entered), (hold, release)) = (channel(), channel());
        let gate = Gate { entered: Some(entered), release };
        self.world.spawn(Spawn::new(id, Kind::Monster, self.map, pos).behaviour(gate)).unwrap();
        self.until("the shard stalls", |_| has_entered.try_recv().is_ok());
        hold
    }

    pub fn tick(&mut self) {
        assert_eq!(self.world.tick().unwrap(), []);
        for frame in self.world.frames() {
            let client = self.clients.entry(frame.player()).or_default();
            let update = client.view.apply(&frame.parts().concat()).unwrap();
            client.notices.extend(update.gone.iter().chain(&update.appear));
            client.messages.extend(update.messages.iter().map(|message| message.bytes[0]));
        }
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Live) -> bool) {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
            self.tick();
        }
    }

    pub fn seen(&self, player: u64, id: u64) -> Option<Pos> {
        Some(self.clients.get(&player)?.view.get(id)?.pos)
    }

    #[track_caller]
    pub fn until_seen(&mut self, player: u64, id: u64, pos: Pos) {
        self.until(&format!("{player} sees {id} at {pos:?}"), |it| {
            it.seen(player, id) == Some(pos)
        });
    }

    pub fn shard(&self, index: usize) -> ShardStats {
        self.world.stats().swap_remove(index)
    }
}

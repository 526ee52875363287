//! A small real-time world whose shards a model races, and the clients that read its frames.

use std::collections::BTreeMap;

use nearcast::client::View;
use nearcast::probe::{self, ManualDriver, Shard};
use nearcast::{Entity, Kind, Kinds, Map, MapId, MapOptions, Pos, Sight, Spawn, World};

use super::{explore, spawn};

const BLOCK: u32 = 64;

/// What a client was told, moves aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Told {
    Enter,
    Gone(u64),
    Appear(u64),
    Message(u8),
}

#[derive(Default)]
struct Client {
    view: View,
    told: Vec<Told>,
}

/// One column of blocks, two rows a strip, seen one row far: the first seam is at y = 128.
pub struct Table {
    pub world: World,
    pub map: MapId,
    pub shards: Vec<Shard>,
    pub tick: u64,
    manual: ManualDriver,
    clients: BTreeMap<u64, Client>,
}

pub fn at(y: i32) -> Pos {
    Pos::new(8, y)
}

/// A tick that waits for no one.
pub fn run(shard: &mut Shard, tick: u64) {
    shard.begin(tick);
    shard.publish();
    shard.finish();
}

/// Explores `model` on a fresh table, with at most this many preemptions.
pub fn model(strips: u32, preemptions: usize, model: fn(&mut Table)) {
    explore(Some(preemptions), move || {
        probe::with_no_reclamation(|| model(&mut Table::new(strips)))
    });
}

impl Table {
    fn new(strips: u32) -> Table {
        let (mut world, manual) = probe::world_by_hand().unwrap();
        let sight = Sight::new((BLOCK, BLOCK), (0, 1));
        let options = MapOptions::new().sight(sight).shards(strips as usize).queue(4);
        let map = Map::new("table", BLOCK, 2 * strips * BLOCK).unwrap();
        let map = world.open_map(&map, options).unwrap();
        Table {
            world,
            map,
            shards: manual.take_shards(),
            tick: 0,
            manual,
            clients: BTreeMap::new(),
        }
    }

    /// Spawns them with ids from 1, and forgets what their clients are told at first.
    pub fn seat<const N: usize>(&mut self, cast: [(Kind, i32); N]) -> [Entity; N] {
        let mut ids = 1..;
        let entities = cast.map(|(kind, y)| {
            self.world.spawn(Spawn::new(ids.next().unwrap(), kind, self.map, at(y))).unwrap()
        });
        self.step();
        self.clients.values_mut().for_each(|client| client.told.clear());
        entities
    }

    /// Runs each shard on its own thread for its number of ticks, with no meeting, while `game` runs.
    /// Then all catch up in step.
    pub fn race(&mut self, ticks: [u64; 2], game: impl FnOnce(&mut World)) {
        let first = self.tick + 1;
        let start = |(mut shard, ticks): (Shard, u64)| {
            spawn(move || {
                (first..first + ticks).for_each(|tick| run(&mut shard, tick));
                shard
            })
        };
        let threads: Vec<_> = self.shards.drain(..).zip(ticks).map(start).collect();
        game(&mut self.world);
        self.shards.extend(threads.into_iter().map(|thread| thread.join().unwrap()));
        self.tick += ticks[0].max(ticks[1]);
        self.read();
        (0..2).for_each(|_| self.step());
    }

    /// One tick with every shard on time.
    pub fn step(&mut self) {
        self.tick += 1;
        self.manual.set_tick(self.tick);
        for shard in &mut self.shards {
            shard.begin(self.tick);
            shard.publish();
        }
        self.shards.iter_mut().for_each(Shard::finish);
        self.read();
    }

    /// Each frame must keep the protocol's rules and its checksum.
    pub fn read(&mut self) {
        assert_eq!(self.world.tick().unwrap(), [], "no command may be refused");
        for frame in self.world.frames() {
            let Client { view, told } = self.clients.entry(frame.player()).or_default();
            let update = view.apply(&frame.parts().concat()).unwrap();
            told.extend(update.enter.then_some(Told::Enter));
            told.extend(update.gone.iter().map(|&id| Told::Gone(id)));
            told.extend(update.appear.iter().map(|&id| Told::Appear(id)));
            told.extend(update.messages.iter().map(|message| Told::Message(message.bytes[0])));
        }
    }

    pub fn told(&self, player: Entity) -> &[Told] {
        &self.clients[&player.id()].told
    }

    /// The ids and heights that a player's client holds, its own too.
    pub fn view(&self, player: Entity) -> Vec<(u64, i32)> {
        let view = &self.clients[&player.id()].view;
        sorted(view.entities().chain(view.me()).map(|seen| (seen.id, seen.pos.y)))
    }

    /// The ids and heights that a query finds.
    pub fn census(&self) -> Vec<(u64, i32)> {
        let found = self.world.query(self.map).unwrap().all(Kinds::ALL);
        sorted(found.iter().map(|found| (found.id(), found.pos().y)))
    }

    pub fn strip_of(&self, entity: Entity) -> Option<u8> {
        probe::strip_of(&self.world, entity)
    }
}

fn sorted(pairs: impl Iterator<Item = (u64, i32)>) -> Vec<(u64, i32)> {
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_unstable();
    pairs
}

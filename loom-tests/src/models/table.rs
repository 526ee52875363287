//! A small real-time world whose shards a model races, and the clients that read its frames.

use std::collections::BTreeMap;

use loom::thread::JoinHandle;
use nearcast::client::View;
use nearcast::probe::{self, ManualDriver, Shard};
use nearcast::{
    Entity, Error, Event, Kind, Kinds, Map, MapId, MapOptions, Pos, Sight, Spawn, World,
};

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
    refusals: Vec<(u64, Error)>,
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

/// Explores `model` on a fresh table, with at most this many preemptions. `cargo loom-deep` raises
/// a bound of one to two.
pub fn model(strips: u32, preemptions: usize, model: fn(&mut Table)) {
    explore_table((strips, false), preemptions, model);
}

/// Like [`model`], on one strip whose frames are cut into jobs.
pub fn model_with_jobs(preemptions: usize, model: fn(&mut Table)) {
    explore_table((1, true), preemptions, model);
}

fn explore_table((strips, has_jobs): (u32, bool), preemptions: usize, model: fn(&mut Table)) {
    let is_deep = std::env::var_os("NEARCAST_LOOM_DEEP").is_some();
    explore(Some(if is_deep { preemptions.max(2) } else { preemptions }), move || {
        probe::with_no_reclamation(|| {
            let mut table = Table::new(strips, has_jobs);
            model(&mut table);
            assert_eq!(table.refusals, [], "a command was refused");
        })
    });
}

fn open_map(world: &mut World, name: &str, strips: u32) -> MapId {
    let sight = Sight::new((BLOCK, BLOCK), (0, 1));
    let options = MapOptions::new().sight(sight).shards(strips as usize).queue(4);
    world.open_map(&Map::new(name, BLOCK, 2 * strips * BLOCK).unwrap(), options).unwrap()
}

impl Table {
    fn new(strips: u32, has_jobs: bool) -> Table {
        let (mut world, manual) = probe::world_by_hand(has_jobs).unwrap();
        let map = open_map(&mut world, "table", strips);
        Table {
            world,
            map,
            shards: manual.take_shards(),
            tick: 0,
            manual,
            clients: BTreeMap::new(),
            refusals: Vec::new(),
        }
    }

    /// Opens another map, whose shards come last in `shards`.
    pub fn open(&mut self, name: &str, strips: u32) -> MapId {
        let map = open_map(&mut self.world, name, strips);
        self.shards.extend(self.manual.take_shards());
        map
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
    /// Then those that are not done catch up in step.
    pub fn race(&mut self, ticks: [u64; 2], game: impl FnOnce(&mut World)) {
        let start = |(mut shard, ticks): (Shard, u64)| {
            let first = shard.finished_tick() + 1;
            spawn(move || {
                (first..first + ticks).for_each(|tick| run(&mut shard, tick));
                (!shard.is_done()).then_some(shard)
            })
        };
        let threads: Vec<_> = self.shards.drain(..).zip(ticks).map(start).collect();
        game(&mut self.world);
        self.shards.extend(threads.into_iter().filter_map(|thread| thread.join().unwrap()));
        self.tick = self.shards.iter().map(Shard::finished_tick).fold(self.tick, u64::max);
        self.read();
        (0..2).for_each(|_| self.step());
    }

    /// Has `call` use a clone of the world on a thread of its own, as a server does. Only one
    /// thread may spawn or despawn, since loom cannot see the locks of the id directory.
    pub fn meanwhile<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut World) -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let mut clone = self.world.try_clone().unwrap();
        spawn(move || call(&mut clone))
    }

    /// One tick with every shard on time.
    pub fn step(&mut self) {
        self.step_unread();
        self.read();
    }

    /// The shards' part of a tick. Those that are done are dropped, as a worker drops them.
    pub fn step_unread(&mut self) {
        self.tick += 1;
        self.manual.set_tick(self.tick);
        for shard in &mut self.shards {
            shard.begin(self.tick);
            shard.publish();
        }
        self.shards.iter_mut().for_each(Shard::finish);
        self.shards.retain(|shard| !shard.is_done());
    }

    /// Each frame must keep the protocol's rules and its checksum.
    pub fn read(&mut self) {
        let events = self.world.tick().unwrap().into_iter();
        for event in events.filter(|it| !matches!(it, Event::Attached { .. })) {
            let Event::Refused { entity, error, .. } = event else { panic!("{event:?}") };
            self.refusals.push((entity.id(), error));
        }
        for frame in self.world.frames() {
            let Client { view, told } = self.clients.entry(frame.player()).or_default();
            let update = view.apply(&frame.parts().concat()).unwrap();
            told.extend(update.enter.then_some(Told::Enter));
            told.extend(update.gone.iter().map(|&id| Told::Gone(id)));
            told.extend(update.appear.iter().map(|&id| Told::Appear(id)));
            told.extend(update.messages.iter().map(|message| Told::Message(message.bytes[0])));
        }
    }

    /// The ids whose commands a shard has refused, and why. Any that a model leaves fail it.
    pub fn take_refusals(&mut self) -> Vec<(u64, Error)> {
        std::mem::take(&mut self.refusals)
    }

    /// The handles that the next `N` entities get, in rising order. Free ones are used first.
    pub fn next_handles<const N: usize>(&mut self) -> [u32; N] {
        let mut handles = std::array::from_fn(|index| {
            let spawn = Spawn::new(100 + index as u64, Kind::Npc, self.map, at(0));
            probe::handle_of(self.world.spawn(spawn).unwrap())
        });
        handles.sort_unstable();
        handles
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

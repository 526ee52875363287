//! The internals that `loom-tests` models. Each item only passes its calls on to the shipped code.
#![allow(missing_docs, reason = "the items that these stand for have the docs")]

use std::ops::Deref;
use std::time::Duration;

use crate::engine::shard::{self, JobSize, Moment};
use crate::sync::primitives::epoch;
use crate::sync::{self, Shared, SnapshotCell};
use crate::{Entity, Result, Tile, World, world};

/// Runs one execution of a model with the real `crossbeam-epoch`.
pub fn with_real_epoch(body: impl FnOnce()) {
    epoch::execute(true, body);
}

/// Runs one execution of a model in which no snapshot is freed before the end.
pub fn with_no_reclamation(body: impl FnOnce()) {
    epoch::execute(false, body);
}

/// Calls `watch` with a value's address whenever a cell follows its pointer to that value.
pub fn on_follow(watch: impl Fn(usize) + 'static) {
    epoch::on_follow(watch);
}

pub fn reclaim() {
    sync::reclaim();
}

pub struct Cell<T: Send + Sync + 'static>(SnapshotCell<T>);

impl<T: Send + Sync + 'static> Cell<T> {
    /// With the address of `first`.
    pub fn new(first: T) -> (Cell<T>, usize) {
        let first = Shared::new(first);
        let address = Shared::as_ptr(&first).addr();
        (Cell(SnapshotCell::new(first)), address)
    }

    pub fn load(&self) -> impl Deref<Target = T> + use<T> {
        self.0.load()
    }

    pub fn publish(&self, value: T) {
        self.0.publish(Shared::new(value));
    }

    pub fn publish_newer(&self, value: T, age: impl Fn(&T) -> u64) -> bool {
        self.0.publish_newer(&Shared::new(value), age)
    }
}

pub struct Alarm(sync::Alarm);

impl Alarm {
    pub fn new(sleepers: usize) -> Alarm {
        Alarm(sync::Alarm::new(sleepers))
    }

    pub fn enlist(&self, index: usize) {
        self.0.enlist(index);
    }

    pub fn sleep(&self) {
        self.0.sleep(Duration::MAX);
    }

    pub fn stop(&self) {
        self.0.stop();
    }

    pub fn is_stopping(&self) -> bool {
        self.0.is_stopping()
    }
}

/// The sleep of a map whose strips each have a worker of the same number.
pub struct Sleep(sync::Sleep, std::sync::Arc<[sync::Bell]>);

impl Sleep {
    pub fn new(strips: usize) -> Sleep {
        let bells = sync::Bell::for_workers(strips);
        Sleep(sync::Sleep::new(0, strips, &bells), bells)
    }

    pub fn ring(&self) {
        self.0.ring();
    }

    /// Whether the worker's bell has rung.
    pub fn answer(&self, worker: usize) -> bool {
        let mut has_rung = false;
        self.1[worker].answer(|_| has_rung = true);
        has_rung
    }

    pub fn pass(&self, worker: usize, tick: u64) {
        self.1[worker].pass(tick);
    }

    pub fn lie_down(&self, strip: usize) {
        self.0.lie_down(strip);
    }

    pub fn get_up(&self, strip: usize) {
        self.0.get_up(strip);
    }

    pub fn slept_through(&self, strip: usize) -> Option<u64> {
        self.0.slept_through(strip)
    }
}

pub struct Voter(usize, sync::Ballot);

impl Voter {
    pub fn new(strip: usize) -> Voter {
        Voter(strip, sync::Ballot::default())
    }

    pub fn vote(&mut self, sleep: &Sleep, is_idle: impl FnOnce() -> bool) -> bool {
        sleep.0.vote((self.0, self.0), &mut self.1, is_idle)
    }
}

/// A number that starts at 0.
pub struct Versions(sync::Versions<u64>);

impl Default for Versions {
    fn default() -> Versions {
        Versions(sync::Versions::new(Shared::new(0), 0))
    }
}

impl Versions {
    pub fn add_one(&self) -> Result<()> {
        self.0.edit(false, |number| Ok(number + 1))
    }

    /// The version chosen for `tick`, and its number.
    pub fn choose(&self, tick: u64) -> (u64, u64) {
        let version = self.0.choose(tick);
        (version, *self.0.get(version))
    }
}

pub struct Occupancy(sync::Occupancy);

impl Occupancy {
    pub fn new(tiles: (u32, u32), actors: &[Tile]) -> Occupancy {
        let occupancy = sync::Occupancy::new(tiles, false);
        actors.iter().for_each(|&tile| occupancy.enter(tile, sync::Footprint::SOLID));
        Occupancy(occupancy)
    }

    pub fn by_layer(tiles: (u32, u32)) -> Occupancy {
        Occupancy(sync::Occupancy::new(tiles, true))
    }

    pub fn claim(&self, from: Tile, to: Tile) -> bool {
        self.0.claim(from, to, sync::Footprint::SOLID)
    }

    /// For an actor that is in the layers `fills`, and sees `minds`.
    pub fn enter_if_free(&self, tile: Tile, (fills, minds): (u32, u32)) -> bool {
        self.0.enter_if_free(tile, sync::Footprint { fills, minds })
    }

    pub fn leave(&self, tile: Tile, fills: u32) {
        self.0.leave(tile, sync::Footprint { fills, minds: 0 });
    }
}

pub struct Crew(sync::Crew);

impl Crew {
    pub fn new(threads: usize) -> std::io::Result<Crew> {
        sync::Crew::new(threads).map(Crew)
    }

    pub fn for_each<T: Send>(&mut self, items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        self.0.for_each(items, work);
    }

    /// Each thread calls `before` with its index, meets the others, and calls `after`.
    pub fn meet(&mut self, before: impl Fn(usize) + Sync, after: impl Fn(usize) + Sync) {
        let mut indexes = Vec::from_iter(0..self.0.threads());
        self.0.share(&mut [(); 0], &mut indexes, |_, &mut index, round| {
            before(index);
            round.meet(1, || false);
            after(index);
        });
    }
}

pub struct Routes(sync::Routes);

impl Default for Routes {
    fn default() -> Routes {
        Routes(sync::Routes::new())
    }
}

impl Routes {
    pub fn open(&self, handle: u32) {
        self.0.open(0, handle, sync::Owner { map: 0, strip: 0 });
    }

    pub fn free(&self, handle: u32) {
        self.0.free(handle);
    }

    pub fn take_freed(&self) -> impl Iterator<Item = u32> {
        self.0.take_freed()
    }
}

/// What stands for an entity on the wire and in the table of routes.
pub fn handle_of(entity: Entity) -> u32 {
    entity.handle
}

/// A real-time world whose shards the model runs.
pub fn world_by_hand(has_jobs: bool) -> Result<(World, ManualDriver)> {
    let jobs = if has_jobs { JobSize::TINY } else { JobSize::for_workers(1) };
    let (world, manual) = World::builder().checksum_every(1).jobs(jobs).by_hand()?;
    Ok((world, ManualDriver(manual)))
}

/// The strip that an entity's commands go to.
pub fn strip_of(world: &World, entity: Entity) -> Option<u8> {
    Some(world.owner_of(entity)?.strip)
}

/// Takes an entity and its riders out for another world, as a handoff does.
pub fn take_entity(world: &mut World, entity: Entity) -> Result<()> {
    world.take_entity(entity).map(drop)
}

/// Whether pins, eyes and tasks let go of the entity.
pub fn has_ended(world: &World, entity: Entity) -> bool {
    world.has_ended(entity)
}

pub struct ManualDriver(world::ManualDriver);

impl ManualDriver {
    pub fn set_tick(&self, tick: u64) {
        self.0.set_tick(tick);
    }

    pub fn take_shards(&self) -> Vec<Shard> {
        self.0.take_shards().map(Shard).collect()
    }
}

pub struct Shard(Box<shard::Shard>);

impl Shard {
    pub fn begin(&mut self, tick: u64) {
        self.0.begin(Moment { tick, ms: 50 * tick });
    }

    pub fn publish(&mut self) {
        self.0.publish();
    }

    pub fn is_met(&self) -> bool {
        self.0.is_met()
    }

    pub fn ends_a_wait(&self) -> bool {
        self.0.ends_a_wait()
    }

    pub fn take_back(&mut self) -> bool {
        self.0.take_back()
    }

    pub fn end_tick(&mut self) {
        self.0.end_tick();
    }

    pub fn finish(&mut self) {
        self.0.finish();
    }

    pub fn finished_tick(&self) -> u64 {
        self.0.finished_tick()
    }

    pub fn is_done(&self) -> bool {
        self.0.is_done()
    }
}

pub struct Framer(Box<world::Framer>);

impl Framer {
    pub fn for_workers(count: usize) -> impl Iterator<Item = Framer> {
        world::Framer::for_workers(count).map(|framer| Framer(Box::new(framer)))
    }

    pub fn make_frames(&mut self, shard: &mut Shard) {
        self.0.make_frames(&mut shard.0, |_| {});
    }

    pub fn run_own(&mut self) {
        self.0.run_own();
    }

    pub fn steal(&mut self) -> bool {
        self.0.steal().is_some()
    }
}

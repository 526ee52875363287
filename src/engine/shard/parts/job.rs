//! The frames of a run of one shard's players, as a value that any thread can make them from.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::seating::{SEATS_AT_ONCE, Seating};
use crate::base::prefetch::prefetch;
use crate::engine::shard::shared::{Env, Instance};
use crate::engine::view::{Burst, Composer, Picture, Progress, Seat, Stage};
use crate::sync::primitives::Sender;
use crate::sync::{Pool, Shared};
use crate::wire::Batch;

/// What all of a shard's frames have in common in one tick.
#[derive(Default)]
pub(crate) struct Common {
    pub(crate) progress: Progress,
    /// Those of whole views so far.
    pub(crate) burst_bytes: AtomicU64,
}

impl Common {
    /// Adds the frames of `seats` to `batch`, and returns the work that they took.
    pub(super) fn compose(
        &self,
        (stage, env, instance): (&Stage<'_>, &Env, &Instance),
        seats: &mut [Seat],
        (composer, batch): (&mut Composer, &mut Batch),
    ) -> u64 {
        let (pressure, mut total) = (|outlet| env.outlets.pressure(outlet), 0);
        let burst = &mut Burst::new(&pressure, &self.burst_bytes);
        composer.compose(stage, (seats, burst), batch, |row, work| {
            instance.count_work(row, work);
            total += work;
        });
        total
    }
}

/// What a job holds only while it is out.
pub(super) struct Errand {
    /// That of the shard's last frames, and this tick's.
    pub(super) pictures: [Picture; 2],
    pub(super) common: Shared<Common>,
    pub(super) home: Sender<Box<Job>>,
}

/// It owns or shares all that it needs, so its shard can go on ticking while it is out.
pub(crate) struct Job {
    env: Arc<Env>,
    instance: Arc<Instance>,
    /// Its tick, and its index among that tick's.
    pub(super) label: (u64, usize),
    pub(super) errand: Option<Errand>,
    pub(super) seating: Seating,
    batches: Pool<Batch>,
    pub(super) batch: Option<Shared<Batch>>,
    /// The outlets that had no room for the batch.
    pub(super) full: Vec<u16>,
    pub(super) work: u64,
    pub(super) nanos: u64,
}

impl Job {
    pub(super) fn new(env: &Arc<Env>, instance: &Arc<Instance>) -> Job {
        Job {
            env: Arc::clone(env),
            instance: Arc::clone(instance),
            label: (0, 0),
            errand: None,
            seating: Seating::default(),
            batches: Pool::default(),
            batch: None,
            full: Vec::new(),
            work: 0,
            nanos: 0,
        }
    }

    /// Makes the frames, and sends them to their outlets.
    pub(crate) fn run(&mut self, composer: &mut Composer) {
        let Some(Errand { pictures: [before, picture], common, .. }) = &self.errand else { return };
        let (env, instance) = (&*self.env, &*self.instance);
        let stage = Stage::new(env.facts(instance), [before, picture], &common.progress);
        let belt = |seat: &Seat| seat.block.row >> instance.grid.belt_shift;
        let batch = self.batches.lend(|batch| {
            batch.begin(picture.tick);
            let mut rest = &mut self.seating.seats[..];
            while let Some(last) = rest[..rest.len().min(SEATS_AT_ONCE)].last().map(belt) {
                let seats;
                (seats, rest) = rest.split_at_mut(rest.partition_point(|it| belt(it) <= last));
                seats.iter().filter_map(|seat| seat.viewer.as_deref()).for_each(prefetch);
                self.work += common.compose((&stage, env, instance), seats, (composer, batch));
            }
        });
        env.outlets.deliver(&batch, &mut self.full);
        self.batch = Some(batch);
    }

    /// Call it after `run`, with the time that that took.
    pub(crate) fn go_home(mut self: Box<Job>, nanos: u64) {
        // The rest is dropped first, so that the shard can use it again.
        let Some(home) = self.errand.take().map(|errand| errand.home) else { return };
        self.nanos = nanos;
        // There is room for all that can be out, so this fails only if the world has stopped.
        let _ = home.try_send(self);
    }
}

//! What each of a driver's threads makes frames with: its scratch memory, and its deque of jobs.

use std::time::Instant;

use crate::engine::shard::{Job, Shard};
use crate::engine::view::Composer;
use crate::sync::Deque;

/// Aligned so that two threads' share no cache line.
#[repr(align(128))]
pub(crate) struct Framer {
    composer: Composer,
    jobs: Deque<Box<Job>>,
}

impl Framer {
    pub(crate) fn for_workers(count: usize) -> impl Iterator<Item = Framer> {
        Deque::for_workers(count).map(|jobs| Framer { composer: Composer::default(), jobs })
    }

    /// Makes the shard's frames, or leaves them as jobs. It calls `announce` with each job's index.
    pub(crate) fn make_frames(
        &mut self,
        shard: &mut Shard,
        mut announce: impl FnMut(usize),
    ) -> usize {
        let mut count = 0;
        shard.make_frames(&mut self.composer, &mut |job| {
            self.jobs.push(job);
            announce(count);
            count += 1;
        });
        count
    }

    /// Runs each of its jobs that no one has started.
    pub(crate) fn run_own(&mut self) {
        while let Some(job) = self.jobs.pop() {
            self.run(job);
        }
    }

    /// Runs one of another worker's jobs, if there is any, and returns that worker's index.
    pub(crate) fn steal(&mut self) -> Option<usize> {
        let (victim, job) = self.jobs.steal()?;
        self.run(job);
        Some(victim)
    }

    fn run(&mut self, mut job: Box<Job>) {
        let start = Instant::now();
        job.run(&mut self.composer);
        job.go_home(start.elapsed().as_nanos() as u64);
    }

    /// Call it every tick.
    pub(crate) fn tidy(&mut self, tick: u64) {
        self.composer.tidy(tick);
    }
}

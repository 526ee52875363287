//! All that every shard of a world shares.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::{Abroad, Atlas, Instance, JournalQueue, Outlets, Reports};
use crate::engine::view::Facts;
use crate::sync::{Bell, Routes, Shared, SnapshotCell};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) tick_ms: u32,
    pub(crate) checksum_every: u32,
    /// Whether players that no server has taken get frames.
    pub(crate) frames_for_game: bool,
    /// The ticks in which nothing must happen on a map before it falls asleep.
    pub(crate) quiet_ticks: u64,
    pub(crate) jobs: JobSize,
}

/// How finely a shard cuts a tick's frames into jobs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JobSize {
    pub(crate) most_jobs: usize,
    /// In the units of [`RowLoad`](crate::engine::metrics::RowLoad).
    pub(crate) least_work: u64,
}

impl JobSize {
    /// As many as a worker's deque holds without growing.
    const MOST_JOBS: usize = 64;

    /// Several jobs for each worker even out their sizes, and each is worth waking a thread for.
    pub(crate) fn for_workers(workers: usize) -> JobSize {
        let most_jobs = if workers > 1 { (8 * workers).min(JobSize::MOST_JOBS) } else { 1 };
        JobSize { most_jobs, least_work: 100_000 }
    }

    /// Even a few players' frames are cut up, so that small games meet jobs.
    #[cfg(any(feature = "cli", loom))]
    pub(crate) const TINY: JobSize = JobSize { most_jobs: 3, least_work: 1 };
}

/// Orders messages, and numbers hazards and the ids that the world makes up. It guards no other data.
pub(crate) struct Numbers(AtomicU64);

impl Numbers {
    pub(crate) fn take(&self) -> u64 {
        self.0.fetch_add(1, Relaxed)
    }

    /// The first of so many in a row.
    #[cfg(feature = "cluster")]
    pub(crate) fn take_run(&self, count: u64) -> u64 {
        self.0.fetch_add(count, Relaxed)
    }

    pub(crate) fn raise_to(&self, floor: u64) {
        self.0.fetch_max(floor, Relaxed);
    }

    /// The one that is taken next.
    pub(crate) fn peek(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

pub(crate) struct Env {
    pub(crate) numbers: Numbers,
    pub(crate) settings: Settings,
    pub(crate) routes: Routes,
    pub(crate) atlas: SnapshotCell<Atlas>,
    pub(crate) outlets: Outlets,
    /// One for each worker.
    pub(crate) bells: Arc<[Bell]>,
    /// None if the driver takes the reports and the game's frames from the shards itself, and has
    /// them send their convoys.
    pub(crate) reports: Option<Reports>,
    /// Set before the first map is opened, if the world is recorded.
    pub(crate) journals: OnceLock<Arc<JournalQueue>>,
    /// Likewise if the world is one host of a cluster.
    pub(crate) abroad: OnceLock<Abroad>,
}

impl Env {
    pub(crate) fn new(settings: Settings, reports: Option<Reports>, workers: usize) -> Env {
        let atlas = SnapshotCell::new(Shared::new(Atlas::default()));
        Env {
            settings,
            numbers: Numbers(1.into()),
            routes: Routes::new(),
            atlas,
            outlets: Outlets::new(workers * settings.jobs.most_jobs),
            bells: Bell::for_workers(workers),
            reports,
            journals: OnceLock::new(),
            abroad: OnceLock::new(),
        }
    }

    pub(crate) fn facts<'a>(&'a self, instance: &'a Instance) -> Facts<'a> {
        let (Instance { name, id, grid, .. }, Settings { tick_ms, checksum_every, .. }) =
            (instance, self.settings);
        let chart = &instance.chart;
        let heights = instance.rules.pose.then_some(instance.rules.heights);
        Facts {
            name,
            map: id.index,
            grid,
            chart,
            routes: &self.routes,
            tick_ms,
            checksum_every,
            heights,
        }
    }

    /// The ticks that cover `duration`.
    pub(crate) fn ticks_in(&self, duration: std::time::Duration) -> u64 {
        duration.as_millis().div_ceil(self.settings.tick_ms.into()).min(u32::MAX.into()) as u64
    }
}

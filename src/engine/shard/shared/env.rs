//! All that every shard of a world shares.

use std::sync::{Arc, OnceLock};

use super::{Atlas, JournalQueue, Outlets, Reports};
use crate::sync::{Bell, Routes, Shared, SnapshotCell};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) tick_ms: u32,
    pub(crate) checksum_every: u32,
    /// Whether players that no server has taken get frames.
    pub(crate) frames_for_game: bool,
    /// The ticks in which nothing must happen on a map before it falls asleep.
    pub(crate) quiet_ticks: u64,
}

pub(crate) struct Env {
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
}

impl Env {
    pub(crate) fn new(settings: Settings, reports: Option<Reports>, workers: usize) -> Env {
        let atlas = SnapshotCell::new(Shared::new(Atlas::default()));
        Env {
            settings,
            routes: Routes::new(),
            atlas,
            outlets: Outlets::new(),
            bells: Bell::for_workers(workers),
            reports,
            journals: OnceLock::new(),
        }
    }

    /// The ticks that cover `duration`.
    pub(crate) fn ticks_in(&self, duration: std::time::Duration) -> u64 {
        duration.as_millis().div_ceil(self.settings.tick_ms.into()).min(u32::MAX.into()) as u64
    }
}

//! All that every shard of a world shares.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::{Instance, JournalQueue, Outlets, Reports};
use crate::base::entity::MapId;
use crate::sync::{Routes, Shared, SnapshotCell};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) tick_ms: u32,
    pub(crate) checksum_every: u32,
    /// Whether players that no server has taken get frames.
    pub(crate) frames_for_game: bool,
}

/// The open maps. Opening or closing one publishes a new atlas.
#[derive(Clone, Default)]
pub(crate) struct Atlas {
    /// By index. A closed map stays until its last entity is gone.
    pub(crate) instances: Vec<Option<Arc<Instance>>>,
    pub(crate) by_name: HashMap<Arc<str>, u16>,
}

impl Atlas {
    #[inline]
    pub(crate) fn at(&self, index: u16) -> Option<&Arc<Instance>> {
        self.instances.get(usize::from(index))?.as_ref().filter(|instance| !instance.is_closed())
    }

    #[inline]
    pub(crate) fn get(&self, id: MapId) -> Option<&Arc<Instance>> {
        self.at(id.index).filter(|instance| instance.id == id)
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Arc<Instance>> {
        self.at(*self.by_name.get(name)?)
    }

    pub(crate) fn open_instances(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.instances.iter().flatten().filter(|instance| !instance.is_closed())
    }
}

pub(crate) struct Env {
    pub(crate) settings: Settings,
    pub(crate) routes: Routes,
    pub(crate) atlas: SnapshotCell<Atlas>,
    pub(crate) outlets: Outlets,
    /// None if the driver takes the reports and the game's frames from the shards itself, and has
    /// them send their convoys.
    pub(crate) reports: Option<Reports>,
    /// Set before the first map is opened, if the world is recorded.
    pub(crate) journals: OnceLock<Arc<JournalQueue>>,
}

impl Env {
    pub(crate) fn new(settings: Settings, reports: Option<Reports>) -> Env {
        let atlas = SnapshotCell::new(Shared::new(Atlas::default()));
        Env {
            settings,
            routes: Routes::new(),
            atlas,
            outlets: Outlets::new(),
            reports,
            journals: OnceLock::new(),
        }
    }

    /// The ticks that cover `duration`.
    pub(crate) fn ticks_in(&self, duration: std::time::Duration) -> u64 {
        duration.as_millis().div_ceil(self.settings.tick_ms.into()).min(u32::MAX.into()) as u64
    }
}

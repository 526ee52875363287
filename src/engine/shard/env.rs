//! All that every shard of a world shares.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::outlet::Outlets;
use super::{Instance, JournalQueue};
use crate::base::entity::{Entity, MapId};
use crate::base::event::{self, Event};
use crate::sync::primitives::{self, AtomicU64, Ordering, Receiver, Sender};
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

/// What one shard has for the game.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) events: Vec<Event>,
    /// Entities that went with their map. The game's side forgets their ids and frees their handles.
    pub(crate) orphans: Vec<Entity>,
}

impl Report {
    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.orphans.is_empty()
    }
}

/// The way from the shards to the game in real time.
pub(crate) struct Reports {
    queue: (Sender<Report>, Receiver<Report>),
    emptied: (Sender<Report>, Receiver<Report>),
    unread: AtomicU64,
    limit: u64,
    lost: AtomicU64,
}

impl Reports {
    pub(crate) fn new(limit: usize) -> Reports {
        let room = if cfg!(loom) { 8 } else { 8192 };
        Reports {
            queue: primitives::bounded(room),
            emptied: primitives::bounded(room / 8),
            unread: AtomicU64::new(0),
            limit: limit as u64,
            lost: AtomicU64::new(0),
        }
    }

    /// Events beyond the limit are counted as lost. Orphans that do not fit stay in `report`.
    pub(super) fn send(&self, report: &mut Report) {
        if report.is_empty() {
            return;
        }
        let count = report.events.len() as u64;
        let weight = event::weight(&report.events) as u64;
        if self.unread.fetch_add(weight, Ordering::Relaxed) + weight <= self.limit {
            let full = std::mem::replace(report, self.emptied.1.try_recv().unwrap_or_default());
            let Err(refused) = self.queue.0.try_send(full) else { return };
            *report = refused.into_inner();
        }
        self.unread.fetch_sub(weight, Ordering::Relaxed);
        self.lost.fetch_add(count, Ordering::Relaxed);
        report.events.clear();
    }

    /// Has `read` empty each report that is waiting.
    pub(crate) fn read_all(&self, mut read: impl FnMut(&mut Report)) {
        for _ in 0..self.queue.1.len() {
            let Ok(mut report) = self.queue.1.try_recv() else { break };
            self.unread.fetch_sub(event::weight(&report.events) as u64, Ordering::Relaxed);
            read(&mut report);
            let _ = self.emptied.0.try_send(report);
        }
    }

    pub(crate) fn take_lost(&self) -> u64 {
        self.lost.swap(0, Ordering::Relaxed)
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

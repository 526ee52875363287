//! The way of events from the shards to the game.

use crate::base::entity::Entity;
use crate::base::event::{self, Event};
use crate::sync::primitives::{self, AtomicU64, Ordering, Receiver, Sender};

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
    pub(crate) fn send(&self, report: &mut Report) {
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

//! The way from the thread that owns the world to the link's own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::owed::is_owed;
use super::stats::LinkStats;
use crate::base::event::{Event, weight};
use crate::world::Run;

/// Reached only if the link's thread is held up for many ticks.
const WAITING_EVENTS: usize = 1 << 21;

/// All that was posted since the link's thread last looked.
#[derive(Default)]
pub(super) struct Posted {
    /// The last tick, or 0 for none.
    pub(super) tick: u64,
    pub(super) events: Vec<Event>,
    runs: Vec<Run>,
    pub(super) lost: u64,
}

impl Posted {
    /// Each event, after the name of its map where that is known.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Option<&str>, &Event)> {
        let runs = self.runs.iter();
        runs.flat_map(|(count, map)| std::iter::repeat_n(map.as_deref(), *count)).zip(&self.events)
    }
}

#[derive(Default)]
pub(super) struct EventQueue {
    waiting: Mutex<Posted>,
    linked: AtomicBool,
    stats: Mutex<Vec<LinkStats>>,
}

impl EventQueue {
    pub(super) fn push(&self, tick: u64, mut events: Vec<Event>, mut runs: Vec<Run>) {
        let mut waiting = self.waiting.lock();
        waiting.tick = tick;
        if waiting.events.is_empty() {
            (waiting.events, waiting.runs) = (events, runs);
            return;
        }
        if weight(&waiting.events) + weight(&events) > WAITING_EVENTS {
            let count = events.len();
            // These say who is connected, which a game that has missed events will ask, or cannot be asked.
            events.retain(|event| {
                is_owed(event) || matches!(event, Event::Joined { .. } | Event::Left { .. })
            });
            waiting.lost += (count - events.len()) as u64;
            runs = vec![(events.len(), None)];
        }
        waiting.runs.append(&mut runs);
        waiting.events.append(&mut events);
    }

    pub(super) fn push_lost(&self, count: u64) {
        let mut waiting = self.waiting.lock();
        waiting.lost = waiting.lost.saturating_add(count);
    }

    pub(super) fn take(&self) -> Posted {
        std::mem::take(&mut self.waiting.lock())
    }

    pub(super) fn set_stats(&self, links: impl Iterator<Item = LinkStats>) {
        let mut stats = self.stats.lock();
        stats.clear();
        stats.extend(links);
    }

    #[cfg(feature = "admin")]
    pub(super) fn stats(&self) -> Vec<LinkStats> {
        self.stats.lock().clone()
    }

    pub(super) fn set_linked(&self, linked: bool) {
        self.linked.store(linked, Relaxed);
    }

    pub(super) fn is_linked(&self) -> bool {
        self.linked.load(Relaxed)
    }
}

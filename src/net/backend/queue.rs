//! The way from the thread that owns the world to the link's own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::owed::is_owed;
use crate::base::event::{Event, weight};

/// Reached only if the link's thread is held up for many ticks.
const WAITING_EVENTS: usize = 1 << 21;

/// All that was posted since the link's thread last looked.
#[derive(Default)]
pub(super) struct Posted {
    /// The last tick, or 0 for none.
    pub(super) tick: u64,
    pub(super) events: Vec<Event>,
    pub(super) lost: u64,
}

#[derive(Default)]
pub(super) struct EventQueue {
    waiting: Mutex<Posted>,
    linked: AtomicBool,
}

impl EventQueue {
    pub(super) fn push(&self, tick: u64, mut events: Vec<Event>) {
        let mut waiting = self.waiting.lock();
        waiting.tick = tick;
        if waiting.events.is_empty() {
            waiting.events = events;
            return;
        }
        if weight(&waiting.events) + weight(&events) > WAITING_EVENTS {
            let count = events.len();
            // These say who is connected, which a game that has missed events will ask, or cannot be asked.
            events.retain(|event| {
                is_owed(event) || matches!(event, Event::Joined { .. } | Event::Left { .. })
            });
            waiting.lost += (count - events.len()) as u64;
        }
        waiting.events.append(&mut events);
    }

    pub(super) fn push_lost(&self, count: u64) {
        let mut waiting = self.waiting.lock();
        waiting.lost = waiting.lost.saturating_add(count);
    }

    pub(super) fn take(&self) -> Posted {
        std::mem::take(&mut self.waiting.lock())
    }

    pub(super) fn set_linked(&self, linked: bool) {
        self.linked.store(linked, Relaxed);
    }

    pub(super) fn is_linked(&self) -> bool {
        self.linked.load(Relaxed)
    }
}

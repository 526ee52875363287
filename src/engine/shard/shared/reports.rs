//! The way of events from the shards to the game.

use std::sync::Arc;

use crate::base::entity::Entity;
use crate::base::event::{self, Event};
use crate::sync::primitives::{self, AtomicU64, Ordering, Receiver, Sender};

/// What one shard has for the game.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) events: Vec<Event>,
    /// In real time, the name of the map that the events happened on.
    pub(crate) map: Option<Arc<str>>,
    /// Entities that went with their map. The game's side forgets their ids and frees their handles.
    pub(crate) orphans: Vec<Entity>,
    /// Orphans to come whose handles are kept, since they go on in another world and may return.
    pub(crate) away: Vec<Entity>,
}

impl Report {
    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.orphans.is_empty() && self.away.is_empty()
    }
}

/// The way from the shards to the game in real time.
pub(crate) struct Reports {
    queue: (Sender<Report>, Receiver<Report>),
    /// Takes what a full `queue` does not, and all after it until it is empty again. It grows only
    /// for a game that has stopped reading, and `limit` bounds it.
    overflow: (Sender<Report>, Receiver<Report>),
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
            overflow: primitives::unbounded(),
            emptied: primitives::bounded(room / 8),
            unread: AtomicU64::new(0),
            limit: limit as u64,
            lost: AtomicU64::new(0),
        }
    }

    /// Events beyond the limit are counted as lost. Their orphans stay in `report`.
    pub(crate) fn send(&self, report: &mut Report) {
        if report.is_empty() {
            return;
        }
        let count = report.events.len() as u64;
        let weight = event::weight(&report.events) as u64;
        if self.unread.fetch_add(weight, Ordering::Relaxed) + weight <= self.limit {
            return self.enqueue(report);
        }
        self.unread.fetch_sub(weight, Ordering::Relaxed);
        self.lost.fetch_add(count, Ordering::Relaxed);
        report.events.clear();
    }

    fn enqueue(&self, report: &mut Report) {
        if self.overflow.0.is_empty() {
            let full = std::mem::replace(report, self.emptied.1.try_recv().unwrap_or_default());
            let Err(refused) = self.queue.0.try_send(full) else { return };
            *report = refused.into_inner();
        }
        // There may be a million of these, so each takes only the room that it needs.
        let mut tight = std::mem::take(report);
        tight.events.shrink_to_fit();
        let _ = self.overflow.0.try_send(tight);
    }

    /// Has `read` empty each report that is waiting, in the order in which they were sent.
    pub(crate) fn read_all(&self, mut read: impl FnMut(&mut Report)) {
        // Counted first, so that every report sent before one of these is among those read.
        let overflowed = self.overflow.1.len();
        let queued = self.queue.1.try_iter().take(self.queue.1.len());
        for mut report in queued.chain(self.overflow.1.try_iter().take(overflowed)) {
            self.unread.fetch_sub(event::weight(&report.events) as u64, Ordering::Relaxed);
            read(&mut report);
            let _ = self.emptied.0.try_send(report);
        }
    }

    pub(crate) fn take_lost(&self) -> u64 {
        self.lost.swap(0, Ordering::Relaxed)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn events_are_kept_in_order_up_to_the_limit_in_however_many_reports() {
        let reports = Reports::new(20_000);
        for _ in 0..2 {
            for id in 0..20_005 {
                let events = vec![Event::Joined { entity: Entity { id, ..Entity::default() } }];
                reports.send(&mut Report { events, ..Report::default() });
            }
            assert_eq!(reports.take_lost(), 5);
            let mut events = Vec::new();
            reports.read_all(|report| events.append(&mut report.events));
            let ids = events.iter().map(|event| match event {
                Event::Joined { entity } => entity.id,
                other => panic!("{other:?}"),
            });
            assert!(ids.eq(0..20_000));
        }
    }
}

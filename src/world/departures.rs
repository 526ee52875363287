//! In real time: entities that were sent to another map, and may still be on the old one. Closing that
//! map must not cut them off, so their commands find it here once the atlas has dropped it.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::base::entity::{Entity, MapId};
use crate::engine::shard::{Atlas, Instance};
use crate::sync::Owner;

/// A handover takes a tick, or a few if commands keep coming just as it is tried.
const HANDOVER_TICKS: u64 = 8;

#[derive(Clone)]
pub(super) struct Departure {
    from: Weak<Instance>,
    strip: u8,
    /// None for a recall, whose end only the shard knows.
    to: Option<MapId>,
    tick: u64,
}

impl Departure {
    pub(super) fn new(from: &Arc<Instance>, strip: u8, to: Option<MapId>, tick: u64) -> Departure {
        Departure { from: Arc::downgrade(from), strip, to, tick }
    }

    /// The old map, until the entity must have left it. A late shard has all the time that it needs.
    fn origin(&self) -> Option<Arc<Instance>> {
        let is_recent =
            |it: &Arc<Instance>| it.published_tick(self.strip.into()) < self.tick + HANDOVER_TICKS;
        self.from.upgrade().filter(|it| !it.is_retired() && is_recent(it))
    }
}

#[derive(Default)]
struct Book {
    latest: FxHashMap<Entity, Departure>,
    /// How many were left by the last sweep.
    swept: usize,
}

#[derive(Default)]
pub(super) struct Departures(Mutex<Book>);

impl Departures {
    pub(super) fn note(&self, entity: Entity, departure: Departure) {
        let mut book = self.0.lock();
        if book.latest.len() > 2 * book.swept + 64 {
            book.latest.retain(|_, it| it.origin().is_some());
            book.swept = book.latest.len();
        }
        book.latest.insert(entity, departure);
    }

    /// For an entity whose `owner` is closed: that map, and the one that the entity counts as on. None
    /// if it goes with its map.
    #[cold]
    pub(super) fn find(
        &self,
        entity: Entity,
        owner: Owner,
        atlas: &Atlas,
    ) -> Option<(Arc<Instance>, MapId)> {
        let departure = self.0.lock().latest.get(&entity)?.clone();
        let from = departure.origin().filter(|it| it.id.index == owner.map)?;
        let to = departure.to.map_or(Some(from.id), |to| Some(atlas.get(to)?.id))?;
        Some((from, to))
    }
}

//! In real time: entities that were sent to another map or ride one that was, and may still be on the old
//! map. Closing that must not cut them off, so their commands find it here once the atlas has dropped it.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::base::entity::{Entity, MapId};
use crate::engine::cells::Scene;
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
    /// What each was last told to ride, for as long as the map's scene may not show that.
    seats: FxHashMap<Entity, (Option<Entity>, Departure)>,
    /// How many were left by the last sweep.
    swept: usize,
}

impl Book {
    fn sweep(&mut self) {
        if self.latest.len() + self.seats.len() > 2 * self.swept + 64 {
            self.latest.retain(|_, it| it.origin().is_some());
            self.seats.retain(|_, it| it.1.origin().is_some());
            self.swept = self.latest.len() + self.seats.len();
        }
    }

    /// Each carrier of the map with one of its riders, after all the commands so far. Sorted.
    fn rides(&self, map: &Arc<Instance>, scene: &Scene) -> Vec<(Entity, Entity)> {
        let is_recent = |it: &Departure| it.origin().is_some_and(|from| Arc::ptr_eq(&from, map));
        let asked = self.seats.iter().filter(|it| is_recent(&it.1.1));
        let shown = scene.riders().map(|it| it.profile()).filter_map(|it| {
            let is_outdated = self.seats.get(&it.entity()).is_some_and(|it| is_recent(&it.1));
            Some((it.traits().ride.filter(|_| !is_outdated)?.carrier, it.entity()))
        });
        let asked = asked.filter_map(|(&rider, it)| Some((it.0?, rider)));
        let mut rides = Vec::from_iter(shown.chain(asked));
        rides.sort_unstable();
        rides
    }
}

#[derive(Default)]
pub(super) struct Departures(Mutex<Book>);

impl Departures {
    pub(super) fn note(&self, entity: Entity, departure: Departure) {
        let mut book = self.0.lock();
        book.sweep();
        book.latest.insert(entity, departure);
    }

    /// For an attach, or with no carrier a detach. Only the map and the time of `when` count.
    pub(super) fn note_seat(&self, rider: Entity, carrier: Option<Entity>, when: Departure) {
        let mut book = self.0.lock();
        book.sweep();
        book.seats.insert(rider, (carrier, when));
    }

    /// For a map that is being closed: those who ride one that is leaving it go where that one goes.
    pub(super) fn note_riders(&self, map: &Arc<Instance>) {
        let mut book = self.0.lock();
        let leaves = |it: &Departure| it.origin().is_some_and(|from| Arc::ptr_eq(&from, map));
        let leaving = book.latest.iter().filter(|it| leaves(it.1));
        let mut open = Vec::from_iter(leaving.map(|(&entity, it)| (entity, it.clone())));
        let rides =
            if open.is_empty() { Vec::new() } else { book.rides(map, &map.timeline.latest()) };
        while let Some((carrier, departure)) = open.pop() {
            let first = rides.partition_point(|it| it.0 < carrier);
            for &(_, rider) in rides[first..].iter().take_while(|it| it.0 == carrier) {
                if !book.latest.get(&rider).is_some_and(leaves) {
                    book.latest.insert(rider, departure.clone());
                    open.push((rider, departure.clone()));
                }
            }
        }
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

//! What the world, the server and the backend link ask of the host, and tell it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Driver, Journey, Outcome, Search};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::pose::{Posing, Yaw};
use crate::engine::shard::{Exit, Goal};
use crate::map::Map;
use crate::net::cluster::protocol::{Census, Input, Key, Landing, Record, Stored};
use crate::net::member::{Call, Departure, UNDECIDED, Whereabouts};
use crate::world::MapOptions;

const IDS_IN_A_READ: usize = 128;
const READ_AGAIN: Duration = Duration::from_millis(40);
/// A game in Rust spawns a player before its host has registered it.
const REGISTRATION_LAG: Duration = Duration::from_millis(200);

impl Driver {
    pub(super) fn answer(&mut self, call: Call) {
        if self.term.epoch == 0 {
            // Whoever still waits asks again, in the next term.
            let book = &mut *self.own.member.book.lock();
            (book.lookups, book.registrations, book.openings, book.departures) = Default::default();
            return;
        }
        match call {
            Call::Exit(exit) => self.set_out(exit),
            Call::Find(id) => {
                _ = self
                    .term
                    .searches
                    .insert(id, Search { due: Instant::now(), unregistered_since: None })
            }
            Call::Register(id) => {
                self.term.newcomers.push(id);
                self.term.registering.insert(id);
            }
            Call::SpawnedPlayer(id) => self.term.newcomers.push(id),
            Call::Lacks(ids) => {
                self.term
                    .suspects
                    .extend(ids.into_iter().filter(|&id| self.node.knows(id)).map(|id| (id, None)));
            }
            Call::ClosedMap => self.term.has_closed_map = true,
            Call::OpenMap(recipe, is_for_here) => self.create(*recipe, is_for_here),
            // With no map, it has nothing that is not saved.
            Call::Save if self.node.mirror().maps_of(self.term.epoch).next().is_none() => {
                let saves = &mut self.own.member.book.lock().saves;
                saves.saved = (saves.asked, self.own.world.now());
            }
            Call::Save => self.tell(Input::SaveIsDue),
        }
    }

    fn set_out(&mut self, Exit { entity, mut riders, map, goal, tag }: Exit) {
        if self.term.journeys.values().any(|it| it.entity == entity) {
            if let Goal::Exact(..) = goal {
                let error =
                    Error::Invalid(format!("entity {} is on its way to another host", entity.id()));
                self.own.world.announce(Event::Refused { entity, error, tag });
            }
            return;
        }
        let landing = match goal {
            Goal::Exact(pos, Posing { z, yaw }) => {
                Landing::Exact { x: pos.x, y: pos.y, z, yaw: yaw.map(Yaw::hundredths) }
            }
            Goal::Near(pos) => Landing::Near(pos.x, pos.y),
            Goal::Tile(tile) => Landing::Tile(tile.x, tile.y),
            Goal::Entry(name) => Landing::Entry(name),
        };
        riders.push(entity.id());
        let departure =
            Departure { map: Arc::clone(&map), revision: UNDECIDED, at: Instant::now() };
        self.own
            .member
            .book
            .lock()
            .departures
            .extend(riders.iter().map(|&id| (id, departure.clone())));
        self.tickets += 1;
        self.tell(Input::Cross { ticket: self.tickets, to: map.to_string(), landing });
        self.term
            .journeys
            .insert(self.tickets, Journey { entity, ids: riders, map, tag, unfit: None });
    }

    fn create(&mut self, (map, options): (Map, MapOptions), is_for_here: bool) {
        let (name, size) = (options.name_for(&map).to_owned(), (map.width(), map.height()));
        let is_closed_here =
            || self.node.epoch_of(&name).is_some() && self.own.world.map(&name).is_none();
        // The gateway may know that the name is free before this host does, so then etcd decides.
        if !is_for_here && self.node.mirror().maps.contains_key(&name) && !is_closed_here() {
            return self.settle_opening(&name, Err(Error::DuplicateMap { name: name.clone() }));
        }
        self.term.awaited_maps.extend(is_for_here.then(|| name.clone()));
        self.term.drafts.insert(name.clone(), (map, options));
        self.tell(Input::Create { map: name, size, is_for_here });
    }

    pub(super) fn settle_opening(&mut self, map: &str, outcome: Result<()>) {
        self.term.awaited_maps.remove(map);
        self.own
            .member
            .book
            .lock()
            .openings
            .get_mut(map)
            .into_iter()
            .for_each(|ask| ask.settle(outcome.clone()));
    }

    /// Whether a map is on its way to or from this host. One that cannot be read must not hold up all else.
    pub(super) fn is_loading(&self) -> bool {
        self.term.unopened > 0
            || self.node.maps_in_transit().any(|map| !self.term.unloadable.contains_key(map))
    }

    /// Call it only while the world has taken all orders: it then differs from the node only by what the
    /// game has done, and by those who are being taken out.
    pub(super) fn review_world(&mut self) {
        if std::mem::take(&mut self.term.has_closed_map) {
            let closed = Vec::from_iter(
                self.maps.extract_if(|_, map| self.own.world.instance(*map).is_err()),
            );
            for (name, _) in closed {
                self.own.member.book.lock().running.remove(&name);
                self.tell(Input::Closed(name.to_string()));
            }
        }
        let is_done =
            |map: &String| self.maps.contains_key(&**map) || self.node.epoch_of(map).is_none();
        for map in Vec::from_iter(self.term.created.extract_if(is_done)) {
            self.settle_opening(&map, Ok(()));
        }
        // Until then, those who have gone with a map look despawned.
        if self.term.cut.as_ref().is_some_and(|cut| cut.has_closed_maps && cut.tick.is_none()) {
            return;
        }
        self.review_ids();
        self.review_searches();
    }

    fn review_ids(&mut self) {
        let (member, epoch) = (Arc::clone(&self.own.member), self.term.epoch);
        let (world, node, term) = (&self.own.world, &mut self.node, &mut self.term);
        // The book first: a player is in the world before its registration leaves that.
        let is_here =
            |id| member.book.lock().registrations.contains_key(&id) || world.entity(id).is_some();
        for id in term.newcomers.drain(..).filter(|&id| is_here(id)) {
            node.handle(epoch, Input::Spawned(id));
            term.suspects.insert(id, None);
        }
        term.registering.retain(|&id| {
            let is_held = node.holds(id) && !node.is_frozen(id);
            if !is_held && node.knows(id) && !node.is_frozen(id) {
                return true;
            }
            let answer = if is_held { Ok(()) } else { Err(Error::DuplicateId { id }) };
            member
                .book
                .lock()
                .registrations
                .get_mut(&id)
                .into_iter()
                .for_each(|ask| ask.settle(answer.clone()));
            false
        });
        // A rider is gone from the world before its shard's answer names it.
        let takes_done = term.takes.front().map_or(term.takes_begun, |take| take.0);
        term.suspects.retain(|&id, seen| {
            if is_here(id) {
                return false;
            }
            let is_sure = *seen.get_or_insert(term.takes_begun) <= takes_done;
            if is_sure {
                node.handle(epoch, Input::Despawned(id));
            }
            !is_sure
        });
    }

    fn review_searches(&mut self) {
        if self.term.searches.is_empty() {
            return;
        }
        let (now, may_read, mut to_read) =
            (Instant::now(), !self.term.is_reading && !self.is_loading(), Vec::new());
        let (node, moved) = (&self.node, &self.term.moved);
        let lookups = &mut self.own.member.book.lock().lookups;
        self.term.searches.retain(|&id, search| {
            let Some(ask) = lookups.get_mut(&id).filter(|ask| ask.answer.is_none()) else {
                return false;
            };
            match moved.get(&id) {
                _ if node.knows(id) || node.is_frozen(id) => {}
                Some((map, _)) if node.epoch_of(map).is_none() => {
                    ask.settle(Whereabouts::On(map.to_string()))
                }
                _ if may_read && search.due <= now && to_read.len() < IDS_IN_A_READ => {
                    to_read.push(id)
                }
                _ => {}
            }
            true
        });
        if !to_read.is_empty() {
            self.term.is_reading = true;
            let (census, back) = (node.mirror().census(), self.courier());
            self.own.etcd.spawn(|etcd| async move {
                let keys = Vec::from_iter(to_read.iter().map(|&id| Key::Id(id)));
                let records = etcd.read(&keys).await.ok();
                back(Outcome::Found(to_read, census, records));
            });
        }
    }

    pub(super) fn take_findings(
        &mut self,
        ids: &[u64],
        census: Option<&Census>,
        records: Option<BTreeMap<Key, Stored>>,
    ) {
        self.term.is_reading = false;
        let (mirror, now) = (self.node.mirror(), Instant::now());
        for id in ids {
            let Some(search) = self.term.searches.get_mut(id) else { continue };
            search.due = now + READ_AGAIN;
            let Some(records) = &records else { continue };
            let record = records.get(&Key::Id(*id));
            let is_vacant = census.zip(record).is_some_and(|(census, it)| census.is_vacant(it));
            let found = match record.map(|it| &it.value) {
                _ if is_vacant => Some(Whereabouts::Nowhere),
                // It is on its way here, or its map's next owner has yet to register it.
                Some(&Record::Id { term }) if term == self.term.epoch || mirror.is_over(term) => {
                    None
                }
                Some(&Record::Id { term }) => {
                    mirror.maps_of(term).next().map(|it| Whereabouts::On(it.0.clone()))
                }
                _ => {
                    let is_sure =
                        now - *search.unregistered_since.get_or_insert(now) >= REGISTRATION_LAG;
                    (is_sure && census.is_some()).then_some(Whereabouts::Nowhere)
                }
            };
            if let Some(found) = found.filter(|_| !self.node.knows(*id)) {
                self.own
                    .member
                    .book
                    .lock()
                    .lookups
                    .get_mut(id)
                    .into_iter()
                    .for_each(|ask| ask.settle(found.clone()));
            }
        }
    }
}

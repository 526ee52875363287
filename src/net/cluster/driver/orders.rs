//! Carries out the node's orders in the world, one after another.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::state::{Affairs, Cut, Driver};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::{Pos, Tile};
use crate::base::pose::{Posing, Yaw};
use crate::engine::shard::Goal;
use crate::net::cluster::protocol::{
    Blob, Input, Landing, Order, PARCEL_BYTES, PARCEL_IDS, Parcel, Refusal,
};
use crate::net::member::{Book, Departure, UNDECIDED};
use crate::world::{SaveOptions, check_alive, ids_in};

/// The ids that a term makes up have its prefix above so many bits.
const PREFIX_SHIFT: u32 = 40;
/// How long a cut waits for a late shard to take the last requests for a map that it closes.
const WITHDRAWAL_TICKS: u64 = 4;

fn blobs(sessions: Vec<(u64, Vec<u8>)>) -> Vec<(u64, Blob)> {
    sessions.into_iter().map(|(id, bytes)| (id, Blob(bytes))).collect()
}

impl Driver {
    /// An error ends the host: it cannot keep its word, and others go on from its last save.
    pub(super) fn follow_orders(&mut self) -> Result<()> {
        loop {
            while let Some(order) = self.node.next_order() {
                match order {
                    Order::Commit { serial, txn } => self.commit(serial, txn),
                    Order::Load { map, file } => self.load(map, file),
                    Order::Draft { map, file } => self.draft(map, file),
                    Order::Write { file, ledger } => self.write(file, ledger),
                    Order::Begin { prefix } => self.begin_term(prefix),
                    Order::End => self.end_term(),
                    order => {
                        self.term.unopened += usize::from(matches!(order, Order::Open { .. }));
                        self.orders.push_back(order);
                    }
                }
            }
            let Some(order) = self.orders.pop_front() else { return Ok(()) };
            match self.carry_out(&order) {
                Err(Error::Busy) => {
                    self.orders.push_front(order);
                    return Ok(());
                }
                outcome => outcome?,
            }
        }
    }

    fn begin_term(&mut self, prefix: u64) {
        self.own.world.raise_numbers(prefix << PREFIX_SHIFT);
        self.term = Affairs { epoch: self.node.epoch(), ..Affairs::default() };
        self.own.member.book.lock().incarnation = self.term.epoch;
        tracing::info!("joined the cluster, with epoch {}", self.term.epoch);
    }

    pub(super) fn end_term(&mut self) {
        let mut book = self.own.member.book.lock();
        let (sizes, saves) = (std::mem::take(&mut book.sizes), std::mem::take(&mut book.saves));
        *book = Book { sizes, saves, ..Book::default() };
        drop(book);
        if !self.maps.is_empty() {
            tracing::warn!(
                "closing {} maps, which go on elsewhere from their last save",
                self.maps.len()
            );
        }
        for (name, map) in std::mem::take(&mut self.maps) {
            if self.own.world.close_map(map).is_ok() {
                self.own.world.announce(Event::MapWent { map, name });
            }
        }
        (self.term, self.orders) = Default::default();
    }

    /// After [`Error::Busy`], call it again later.
    fn carry_out(&mut self, order: &Order) -> Result<()> {
        match order {
            Order::Open { map, without, registered, is_rollback } => {
                self.open(map, (without, registered), *is_rollback)?
            }
            Order::Put { map, parcel, landing } => self.put(map, parcel, landing.as_ref())?,
            Order::Evict(id) => self.evict(*id)?,
            Order::Take { ticket } => self.take(*ticket)?,
            Order::Crossed { ticket, ids, to, outcome } => {
                self.crossed(*ticket, (ids, to), *outcome)
            }
            Order::Created { map, is_new: true } => {
                if self.term.awaited_maps.contains(map) {
                    self.term.created.insert(map.clone());
                } else {
                    self.settle_opening(map, Ok(()));
                }
            }
            Order::Created { map, is_new: false } => {
                self.settle_opening(map, Err(Error::DuplicateMap { name: map.clone() }));
            }
            Order::Cut { maps, closing } => self.cut(maps, closing)?,
            Order::Saved => {
                let (cut, saves) = (self.term.cut.take(), &mut self.own.member.book.lock().saves);
                saves.saved = cut.map_or(saves.saved, |cut| (cut.asked, cut.tick.unwrap_or(0)));
                (saves.failure, self.term.save_trouble) = (None, None);
            }
            Order::Commit { .. }
            | Order::Load { .. }
            | Order::Draft { .. }
            | Order::Write { .. } => {}
            Order::Begin { .. } | Order::End => {}
        }
        Ok(())
    }

    /// Despawns whoever has the id, and gives whether there was one.
    fn make_way(&mut self, id: u64) -> Result<bool> {
        self.porter.make_way(id);
        match self.own.world.entity(id).map(|entity| self.own.world.despawn(entity)) {
            None | Some(Err(Error::UnknownEntity { .. } | Error::UnknownMap)) => Ok(false),
            Some(outcome) => outcome.map(|()| true),
        }
    }

    fn evict(&mut self, id: u64) -> Result<()> {
        if let Some(entity) = self.own.world.entity(id)
            && self.make_way(id)?
        {
            tracing::warn!("despawned entity {id}: another host has its id");
            self.own.world.announce(Event::Refused {
                entity,
                error: Error::DuplicateId { id },
                tag: 0,
            });
        }
        Ok(())
    }

    fn open(
        &mut self,
        name: &str,
        (without, registered): (&[u64], &[u64]),
        is_rollback: bool,
    ) -> Result<()> {
        registered.iter().try_for_each(|&id| self.make_way(id).map(drop))?;
        self.term.unopened -= 1;
        let Some(loaded) = self.term.loaded.remove(name) else { return Ok(()) };
        let without = FxHashSet::from_iter(without.iter().copied());
        let restored =
            self.own.world.open_saved(&loaded.save, &loaded.options, &|id| !without.contains(&id));
        let restored = restored
            .map_err(|why| Error::Stopped { cause: format!("cannot open map {name:?}: {why}") })?;
        for (ids, what) in [
            (&restored.without_behaviour, "have lost their behaviour"),
            (&restored.left_out, "have ids that are taken"),
        ] {
            ids.first().inspect(|id| {
                tracing::warn!("{} entities of map {name:?} {what}, such as {id}", ids.len())
            });
        }
        let (map, name, tick) = (restored.maps[0], Arc::<str>::from(name), loaded.save.tick());
        if is_rollback {
            tracing::warn!("running map {name:?} from its save of tick {tick}");
        } else {
            tracing::info!("running map {name:?}");
        }
        self.maps.insert(Arc::clone(&name), map);
        self.welcome(registered, loaded.sessions.iter().filter(|it| !without.contains(&it.0)));
        self.own
            .member
            .book
            .lock()
            .running
            .insert(Arc::clone(&name), self.node.epoch_of(&name).unwrap_or(0));
        self.own.world.announce(Event::MapCame {
            map,
            name,
            rolled_back_to: is_rollback.then_some(tick),
        });
        Ok(())
    }

    /// For those who are in the world again.
    fn welcome<'a>(&mut self, ids: &[u64], sessions: impl Iterator<Item = &'a (u64, Blob)>) {
        self.porter.unpack(sessions.map(|(id, bytes)| (*id, &*bytes.0)));
        let mut book = self.own.member.book.lock();
        for id in ids {
            self.term.suspects.entry(*id).and_modify(|seen| *seen = None);
            self.term.moved.remove(id);
            book.lookups.remove(id);
            book.departures.remove(id);
        }
    }

    fn put(&mut self, name: &str, parcel: &Parcel, landing: Option<&Landing>) -> Result<()> {
        if parcel.ids.iter().any(|&id| self.own.world.is_going_away(id)) {
            return Err(Error::Busy);
        }
        parcel.ids.iter().try_for_each(|&id| self.make_way(id).map(drop))?;
        let porter = self.porter.clone();
        let _landing = porter.landing();
        let map = self.maps.get(name).copied().ok_or(Error::UnknownMap);
        let (map, lead) = match map.and_then(|map| Ok((map, self.land(map, parcel, landing)?))) {
            Ok(landed) => landed,
            // The game has closed the map just now, with all who were on it.
            Err(Error::UnknownMap) => {
                self.term.suspects.extend(parcel.ids.iter().map(|&id| (id, None)));
                return Ok(());
            }
            // The game has spawned one of the ids just now.
            Err(Error::Busy | Error::DuplicateId { .. }) => return Err(Error::Busy),
            Err(why) => {
                return Err(Error::Stopped {
                    cause: format!("cannot take in entity {}: {why}", parcel.ids[0]),
                });
            }
        };
        self.welcome(&parcel.ids, parcel.sessions.iter().filter(|it| parcel.ids.contains(&it.0)));
        let (world, from) = (&self.own.world, Arc::<str>::from(&*parcel.from));
        let by_portal = matches!(landing, Some(Landing::Tile(..) | Landing::Entry(_)));
        match landing {
            None => {}
            Some(Landing::Back) => {
                world.announce(Event::Refused { entity: lead, error: Error::UnknownMap, tag: 0 })
            }
            Some(_) => {
                for entity in parcel.ids.iter().filter_map(|&id| world.entity(id)) {
                    world.announce(Event::Crossed {
                        entity,
                        from: Arc::clone(&from),
                        to: map,
                        by_portal,
                    });
                }
            }
        }
        Ok(())
    }

    fn land(&mut self, map: MapId, parcel: &Parcel, landing: Option<&Landing>) -> Result<Entity> {
        let goal = match landing {
            None | Some(Landing::Back) => None,
            Some(&Landing::Exact { x, y, z, yaw }) => {
                Some(Goal::Exact(Pos::new(x, y), Posing { z, yaw: yaw.map(Yaw::from_hundredths) }))
            }
            Some(&Landing::Near(x, y)) => Some(Goal::Near(Pos::new(x, y))),
            Some(&Landing::Tile(x, y)) => Some(Goal::Tile(Tile::new(x, y))),
            Some(Landing::Entry(name)) => Some(Goal::Entry(name.clone())),
        };
        let to = goal.map(|goal| self.own.world.landing(map, &goal)).transpose()?;
        self.own.world.put_some((&parcel.bytes.0, &parcel.ids), to, &self.own.restore)
    }

    fn take(&mut self, ticket: u64) -> Result<()> {
        let taken = self.term.journeys.get(&ticket).map(|it| self.own.world.take_entity(it.entity));
        match taken {
            Some(Ok(pending)) => {
                self.term.takes.push_back((self.term.takes_begun, ticket, pending));
                self.term.takes_begun += 1;
            }
            Some(Err(error @ (Error::Busy | Error::Stopped { .. }))) => return Err(error),
            _ => self.tell(Input::Taken { ticket, parcel: None, is_fit: true }),
        }
        Ok(())
    }

    /// In their order: of two with one id, the one that was spawned while the other was being taken loses.
    pub(super) fn collect_takes(&mut self) -> Result<()> {
        while let Some(bytes) = self.term.takes.front_mut().and_then(|it| it.2.try_take())
            && let Some((_, ticket, _)) = self.term.takes.pop_front()
        {
            let bytes = match bytes {
                Err(error @ Error::Stopped { .. }) => return Err(error),
                bytes => bytes.ok(),
            };
            let parcel = bytes.map(|bytes| self.wrap(ticket, bytes)).transpose()?;
            let is_fit = self.term.journeys.get(&ticket).is_none_or(|it| it.unfit.is_none());
            self.tell(Input::Taken { ticket, parcel, is_fit });
        }
        Ok(())
    }

    fn wrap(&mut self, ticket: u64, bytes: Vec<u8>) -> Result<Parcel> {
        let (from, ids) = ids_in(&bytes)?;
        if let Some(journey) = self.term.journeys.get_mut(&ticket) {
            journey.unfit = check_alive(&bytes).err();
            let departure = Departure {
                map: Arc::clone(&journey.map),
                revision: UNDECIDED,
                at: Instant::now(),
            };
            self.own
                .member
                .book
                .lock()
                .departures
                .extend(ids.iter().map(|&id| (id, departure.clone())));
            journey.ids.extend(&ids);
        }
        Ok(Parcel { sessions: blobs(self.porter.pack(&ids)), ids, from, bytes: Blob(bytes) })
    }

    fn crossed(&mut self, ticket: u64, (ids, to): (&[u64], &str), outcome: Result<u64, Refusal>) {
        let (journey, map) = (self.term.journeys.remove(&ticket), Arc::<str>::from(to));
        let marked = journey.as_ref().map_or(&[][..], |it| &it.ids);
        let mut book = self.own.member.book.lock();
        for id in marked {
            // A rider may have gone with its carrier before its own turn came.
            if book.departures.get(id).is_some_and(|it| it.revision == UNDECIDED)
                && !self.node.is_frozen(*id)
            {
                book.departures.remove(id);
            }
        }
        self.term.suspects.extend(marked.iter().chain(ids).map(|&id| (id, None)));
        if let Ok(revision) = outcome {
            let departure = Departure { map, revision, at: Instant::now() };
            book.departures.extend(ids.iter().map(|&id| (id, departure.clone())));
            // The game may have spawned another with such an id while it was frozen.
            self.term.newcomers.extend(ids);
        }
        drop(book);
        let (Err(refusal), Some(journey)) = (outcome, journey) else { return };
        let id = journey.entity.id();
        let stays = |why: &str| Error::Invalid(format!("entity {id} stays: {why}"));
        let error = match refusal {
            Refusal::UnknownMap => Error::UnknownMap,
            Refusal::Failover => stays(&format!("map {to:?} is in failover")),
            Refusal::EtcdIsAway => {
                stays(&format!("map {to:?} is on another host, and etcd does not answer"))
            }
            Refusal::IdIsTaken => Error::DuplicateId { id },
            Refusal::TooLarge if ids.len() > PARCEL_IDS => Error::Limit {
                what: "the number of entities in one handoff",
                limit: PARCEL_IDS as u64,
            },
            Refusal::TooLarge => {
                Error::Limit { what: "a handoff in bytes", limit: PARCEL_BYTES as u64 }
            }
            Refusal::Vanished => Error::UnknownEntity { id },
            Refusal::Unfit => journey.unfit.unwrap_or(Error::UnknownEntity { id }),
        };
        self.own.world.announce(Event::Refused { entity: journey.entity, error, tag: journey.tag });
    }

    fn cut(&mut self, maps: &[String], closing: &[String]) -> Result<()> {
        let (world, member) = (&mut self.own.world, &self.own.member);
        if !closing.is_empty() {
            // A teleport that is queued for a map must find it open.
            let tick = *self.term.withdrawn.get_or_insert_with(|| {
                let _gate = member.gate.write();
                let mut book = member.book.lock();
                closing.iter().for_each(|map| _ = book.running.remove(&**map));
                book.horizon.is_loading = true;
                world.next_tick()
            });
            if !world.has_reached(tick) && world.now() < tick + WITHDRAWAL_TICKS {
                return Err(Error::Busy);
            }
        }
        let open = |names: &[String]| {
            let ids = names.iter().filter_map(|name| self.maps.get(&**name).copied());
            Vec::from_iter(ids.filter(|&map| world.instance(map).is_ok()))
        };
        let (options, asked) = (
            SaveOptions::new().only(&open(maps)).closing(&open(closing)),
            member.book.lock().saves.asked,
        );
        let (sessions, pending) = self.porter.pack_all(|| world.start_save(options));
        // The game has closed a map just now.
        let pending = pending
            .map_err(|error| if error == Error::UnknownMap { Error::Busy } else { error })?;
        for (name, map) in closing.iter().filter_map(|name| self.maps.remove_entry(&**name)) {
            tracing::info!("giving up map {name:?}");
            world.announce(Event::MapWent { map, name });
        }
        let has_closed_maps = !closing.is_empty();
        self.term.withdrawn = None;
        self.term.cut =
            Some(Cut { save: None, tick: None, has_closed_maps, sessions: blobs(sessions), asked });
        self.encode(pending, closing.into());
        Ok(())
    }
}

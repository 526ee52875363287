//! Opening the maps that a term has been given: each from its save, and then every later handoff.

use std::collections::BTreeMap;

use super::mirror::Mirror;
use super::orders::{Contents, Order};
use super::records::{Landing, Parcel};
use super::term::{MapStage, Owned, Term};

/// The pulses between two tries to open a map.
const RETRY: u32 = 10;

/// An entity's newest copy on a map.
#[derive(Clone, Copy)]
struct Newest {
    /// The index of its parcel, unless it is in the saved world.
    parcel: Option<usize>,
    /// None if it is not registered.
    number: Option<u64>,
}

type Parcels<'a> = Vec<(&'a Parcel, Option<&'a Landing>)>;

fn replay<'a>(
    (map, created, revision): (&str, u64, u64),
    Contents { ledger, entities }: &'a Contents,
    mirror: &'a Mirror,
) -> (BTreeMap<u64, Newest>, Parcels<'a>) {
    let numbers = BTreeMap::from_iter(ledger.numbers.iter().copied());
    let saved = entities.iter().map(|&(id, is_player)| {
        (id, Newest { parcel: None, number: numbers.get(&id).copied().or(is_player.then_some(0)) })
    });
    let (mut newest, mut parcels) = (BTreeMap::from_iter(saved), Parcels::new());
    // The game may have spawned another with a frozen id, on any map. The number is the frozen one's.
    ledger.frozen.iter().flat_map(|it| &it.ids).for_each(|id| _ = newest.remove(id));
    for parcel in ledger.frozen.iter().filter(|it| it.from == map) {
        let at = Some(parcels.len());
        // It may be a player, and it was about to be registered anyway.
        let copy = |&id| (id, Newest { parcel: at, number: numbers.get(&id).copied().or(Some(0)) });
        newest.extend(parcel.ids.iter().map(copy));
        parcels.push((parcel, None));
    }
    for (number, handoff) in mirror.handoffs_after(revision) {
        let ids = handoff.parcel.ids.iter();
        // An earlier map may have had its name.
        if handoff.to == map && handoff.epoch >= created {
            let copy = Newest { parcel: Some(parcels.len()), number: Some(number) };
            newest.extend(ids.map(|&id| (id, copy)));
            parcels.push((&handoff.parcel, Some(&handoff.landing)));
        } else {
            ids.for_each(|id| _ = newest.remove(id));
        }
    }
    (newest, parcels)
}

impl Term {
    /// Only a term's own step takes a map from it.
    pub(super) fn follow_maps(&mut self, mirror: &Mirror) {
        if std::mem::replace(&mut self.edition, mirror.edition) == mirror.edition {
            return;
        }
        self.maps
            .retain(|name, it| mirror.maps.get(name).is_some_and(|map| map.modified == it.epoch));
        for (name, map) in mirror.maps_of(self.epoch) {
            if !self.maps.contains_key(name) {
                let (epoch, base, stage) =
                    (map.modified, map.value.base.clone(), MapStage::Unopened(0));
                self.maps.insert(name.clone(), Owned { epoch, base, is_reopened: false, stage });
            }
        }
        self.load_maps();
    }

    pub(super) fn load_maps(&mut self) {
        for (name, owned) in self.maps.iter_mut().filter(|it| it.1.stage == MapStage::Unopened(0)) {
            owned.stage = MapStage::Loading;
            self.orders.push_back(Order::Load { map: name.clone(), file: owned.base.file.clone() });
        }
    }

    pub(super) fn not_loaded(&mut self, map: &str) {
        if let Some(owned) = self.maps.get_mut(map) {
            owned.stage = MapStage::Unopened(RETRY);
        }
    }

    pub(super) fn loaded(&mut self, map: String, contents: Option<Contents>, mirror: &Mirror) {
        // Its last save is under way, and leaves this map to the next owner.
        let is_too_late = self.saving.as_ref().is_some_and(|it| it.base.is_final);
        let Some(owned) = self.maps.get_mut(&map).filter(|it| it.stage == MapStage::Loading) else {
            return;
        };
        owned.stage = match contents {
            _ if is_too_late => MapStage::Unopened(RETRY),
            Some(_) => MapStage::Open,
            None => MapStage::Forgotten,
        };
        let (revision, is_rollback) = (owned.base.revision, !owned.base.is_final);
        let created = mirror.maps.get(&map).map_or(0, |it| it.created);
        if contents.is_none() && !is_too_late {
            self.turn_back_all((&map, created, revision), mirror);
        }
        let Some(contents) = contents.filter(|_| !is_too_late) else { return };
        let (mut newest, parcels) = replay((&map, created, revision), &contents, mirror);
        // Of two copies on one host, the one with the higher number stays.
        newest
            .retain(|&id, copy| self.registry.number(id).is_none_or(|own| copy.number > Some(own)));
        let is_in = |id: &u64, parcel| newest.get(id).is_some_and(|it| it.parcel == parcel);
        let saved = contents.entities.iter().map(|it| it.0);
        let without = saved.filter(|id| !is_in(id, None)).collect();
        let mut registered = Vec::new();
        for (&id, copy) in &newest {
            let Some(number) = copy.number else { continue };
            self.outdate(id);
            self.registry.restored(id, number);
            registered.extend(copy.parcel.is_none().then_some(id));
        }
        contents.ledger.releases.iter().for_each(|&(id, number)| self.registry.release(id, number));
        self.orders.push_back(Order::Open { map: map.clone(), without, registered, is_rollback });
        for (at, (parcel, landing)) in parcels.into_iter().enumerate() {
            let ids = Vec::from_iter(parcel.ids.iter().copied().filter(|id| is_in(id, Some(at))));
            if !ids.is_empty() {
                self.put(map.clone(), Parcel { ids, ..parcel.clone() }, landing.cloned());
            }
        }
    }

    /// The game closed this map just before its save, so those who were sent to it since go back.
    fn turn_back_all(&mut self, map: (&str, u64, u64), mirror: &Mirror) {
        let nobody = Contents::default();
        let (newest, parcels) = replay(map, &nobody, mirror);
        for (at, (parcel, landing)) in parcels.into_iter().enumerate() {
            let mut ids = Vec::new();
            for &id in &parcel.ids {
                let copy = newest.get(&id).filter(|it| it.parcel == Some(at));
                let Some(number) = copy.and_then(|it| it.number) else { continue };
                if landing == Some(&Landing::Back) {
                    self.registry.release(id, number);
                } else if self.registry.number(id) < Some(number) {
                    self.registry.restored(id, number);
                    ids.push(id);
                }
            }
            if !ids.is_empty() {
                self.turn_back(map.0, Parcel { ids, ..parcel.clone() });
            }
        }
    }

    pub(super) fn closed(&mut self, map: &str) {
        if let Some(owned) = self.maps.get_mut(map).filter(|it| it.stage == MapStage::Open) {
            owned.stage = MapStage::Closed;
            self.is_save_due = true;
        }
    }
}

//! Saves, and the moves of maps that they carry.
//!
//! Entities go between a host's maps without etcd. So one cut has all of those maps, and the step that
//! gives some away also makes that cut count for the rest.

use std::collections::{BTreeMap, BTreeSet};

use super::mirror::Mirror;
use super::orders::{Ledger, Order};
use super::placement;
use super::records::{Base, Key, MapRecord, Op, Record, SaveRecord};
use super::term::{CrossingStage, MapStage, SaveStage, Saving, Term};

/// The most maps that one step gives away.
const GIFTS: usize = 32;
/// The pulses between a save that failed and the next.
const RETRY: u32 = 10;

/// Whether no record points to a file, and none ever will. Of the terms that go on, only its own can tell.
pub(super) fn garbage<'a>(mirror: &'a Mirror, own: Option<&'a Term>) -> impl Fn(&str) -> bool + 'a {
    let bases =
        mirror.maps.iter().map(|(name, map)| mirror.own_save(name, map).unwrap_or(&map.value.base));
    let mut needed = BTreeSet::from_iter(bases.map(|base| &*base.file));
    if let Some(term) = own {
        needed.extend(term.saving.iter().map(|it| &*it.base.file));
        needed.extend(term.drafts.values().map(|it| &*it.file));
    }
    move |file| {
        let term = file.split_once('-').and_then(|it| it.0.parse().ok());
        let is_past = |term| mirror.is_over(term) || own.is_some_and(|own| own.epoch == term);
        term.is_some_and(is_past) && !needed.contains(file)
    }
}

impl Term {
    fn open_maps(&self) -> impl Iterator<Item = &String> {
        self.maps.iter().filter(|(_, it)| it.stage == MapStage::Open).map(|it| it.0)
    }

    /// The maps that should go, with the terms that get them.
    fn gifts(&self, mirror: &Mirror) -> Vec<(String, u64)> {
        let is_open = |map: &str| self.maps.get(map).is_some_and(|it| it.stage == MapStage::Open);
        let wishes = mirror.moves.iter().filter_map(|(map, wish)| {
            let (epoch, to) = &wish.value;
            let is_good = is_open(map) && self.maps[map].epoch == *epoch && *to != self.host;
            (is_good && mirror.takes_maps(to)).then(|| (map.clone(), mirror.hosts[to].created))
        });
        let mut gifts = Vec::from_iter(wishes.take(GIFTS));
        if gifts.is_empty() && mirror.is_draining(&self.host) {
            let open = mirror.maps_of(self.epoch).filter(|(name, _)| is_open(name));
            let spread = placement::spread(mirror, open.map(|(name, map)| (name, &map.value)));
            gifts.extend(spread.into_iter().take(GIFTS).map(|(name, term)| (name.clone(), term)));
        }
        gifts
    }

    /// Starts a save if one is wanted. Before one that closes maps, no entity and no number may be in
    /// doubt; it says whether that is what it waits for.
    pub(super) fn awaits_quiet(&mut self, mirror: &Mirror) -> bool {
        if let Some(saving) = &self.saving {
            return saving.base.is_final;
        }
        let is_shut = |stage| matches!(stage, MapStage::Unopened(_) | MapStage::Loading);
        if self.save_pause > 0 || self.maps.values().any(|it| it.is_reopened && is_shut(it.stage)) {
            return false;
        }
        let is_final = self.is_leaving && !self.is_store_failing;
        let gifts = if is_final || self.is_store_failing { Vec::new() } else { self.gifts(mirror) };
        let is_quiet = self.step.is_none()
            && self.crossings.values().all(|it| matches!(it.stage, CrossingStage::Waiting));
        let closes = is_final || !gifts.is_empty();
        if closes && is_quiet {
            self.cut(gifts, is_final);
            return is_final;
        }
        if self.is_save_due && !closes {
            self.cut(Vec::new(), false);
        }
        closes
    }

    fn cut(&mut self, gifts: Vec<(String, u64)>, is_final: bool) {
        self.is_save_due = false;
        let maps = Vec::from_iter(self.open_maps().cloned());
        let closing: Vec<_> =
            if is_final { maps.clone() } else { gifts.iter().map(|it| it.0.clone()).collect() };
        let (mut without, mut closed) = (Vec::new(), Vec::new());
        for (name, owned) in &mut self.maps {
            match owned.stage {
                MapStage::Unopened(_) | MapStage::Loading => without.push(name.clone()),
                MapStage::Closed => closed.push(name.clone()),
                MapStage::Open if closing.contains(name) => owned.stage = MapStage::Leaving,
                _ => {}
            }
        }
        let taking = self.crossings.iter().filter_map(|(&ticket, it)| match &it.stage {
            CrossingStage::Taking(outdated) => Some((ticket, outdated.clone())),
            _ => None,
        });
        let awaited = taking.collect();
        let ledger = Ledger {
            numbers: self.registry.numbers(),
            releases: self.registry.releases(),
            frozen: self.frozen().cloned().collect(),
        };
        let count = self.next_count();
        let file = format!("{:020}-{count:020}.save", self.epoch);
        let (base, stage) = (Base { file, revision: self.seen, is_final }, SaveStage::Cutting);
        self.saving = Some(Saving { base, ledger, without, gifts, closed, awaited, stage });
        self.orders.push_back(Order::Cut { maps, closing });
    }

    /// Until then it does not know which of its ids have left with their maps.
    pub(super) fn is_closing_maps(&self) -> bool {
        let closes = |it: &Saving| it.base.is_final || !it.gifts.is_empty();
        self.saving.as_ref().is_some_and(|it| it.stage == SaveStage::Cutting && closes(it))
    }

    pub(super) fn was_cut(&mut self, leavers: Vec<u64>) {
        let Some(saving) = &mut self.saving else { return };
        saving.stage = SaveStage::Cut;
        // An id may have come since, with a higher number, and that copy stays.
        let numbers = BTreeMap::from_iter(saving.ledger.numbers.iter().copied());
        for id in leavers {
            if self.registry.number(id) <= numbers.get(&id).copied() {
                self.registry.forget(id);
            }
        }
    }

    pub(super) fn write_if_whole(&mut self) {
        let is_whole = |it: &&mut Saving| it.stage == SaveStage::Cut && it.awaited.is_empty();
        if let Some(saving) = self.saving.as_mut().filter(is_whole) {
            saving.stage = SaveStage::Writing;
            let (file, ledger) = (saving.base.file.clone(), std::mem::take(&mut saving.ledger));
            self.orders.push_back(Order::Write { file, ledger });
        }
    }

    pub(super) fn written(&mut self, is_durable: bool) {
        let Some(saving) = &mut self.saving else { return };
        (saving.stage, self.is_store_failing) = (SaveStage::Written, !is_durable);
        if is_durable {
            return;
        }
        for owned in self.maps.values_mut().filter(|it| it.stage == MapStage::Leaving) {
            owned.base = Base { is_final: true, ..saving.base.clone() };
            (owned.is_reopened, owned.stage) = (true, MapStage::Unopened(0));
        }
        (self.saving, self.is_save_due, self.save_pause) = (None, true, RETRY);
        self.load_maps();
    }

    /// Adds a written save to a step, and says whether the term ends with it.
    pub(super) fn ask_save(&mut self, mirror: &Mirror, ops: &mut Vec<Op>) -> bool {
        let Some(saving) = self.saving.as_mut().filter(|it| it.stage == SaveStage::Written) else {
            return false;
        };
        saving.stage = SaveStage::Asked;
        let save = SaveRecord { base: saving.base.clone(), without: saving.without.clone() };
        ops.push(Op::Put(Key::Save(self.epoch), Record::Save(save)));
        for (name, term) in &saving.gifts {
            let Some(map) = mirror.maps.get(name) else { continue };
            let (base, players) = (
                Base { is_final: true, ..saving.base.clone() },
                mirror.players_on(name, &map.value),
            );
            let map = MapRecord { term: *term, base, players, size: map.value.size };
            ops.push(Op::Put(Key::Map(name.clone()), Record::Map(map)));
        }
        saving.base.is_final
    }

    /// The mirror has the last step.
    pub(super) fn decide_save(&mut self) {
        let Some(saving) = self.saving.take_if(|it| it.stage == SaveStage::Asked) else { return };
        for name in saving.closed {
            self.maps.entry(name).and_modify(|it| it.stage = MapStage::Forgotten);
        }
        self.orders.push_back(Order::Saved);
    }
}

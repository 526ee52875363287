//! One host's part in the protocol, through all its terms.

use std::collections::VecDeque;

use super::mirror::{Mirror, Update};
use super::orders::{Input, Order};
use super::records::{Addresses, Check, HostRecord, Key, Op, Record, Txn};
use super::term::{MapStage, Term};
use super::{chores, saving};

/// Tell it what has happened, call [`Node::advance`], and carry out its orders.
#[derive(Debug)]
pub(crate) struct Node {
    name: String,
    run: u64,
    addresses: Addresses,
    mirror: Mirror,
    term: Option<Term>,
    /// Those of no term.
    orders: VecDeque<Order>,
    /// The mirror's edition on which it last asked to join.
    asked_at: Option<u64>,
    is_leaving: bool,
}

impl Node {
    pub(crate) fn new(name: String, run: u64, addresses: Addresses) -> Node {
        let (mirror, orders) = Default::default();
        Node { name, run, addresses, mirror, term: None, orders, asked_at: None, is_leaving: false }
    }

    pub(crate) fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    /// That of its term, or 0.
    pub(crate) fn epoch(&self) -> u64 {
        self.term.as_ref().map_or(0, |term| term.epoch)
    }

    /// Whether etcd names this term as the id's holder.
    pub(crate) fn holds(&self, id: u64) -> bool {
        self.term.as_ref().is_some_and(|term| term.registry.holds(id))
    }

    pub(crate) fn is_frozen(&self, id: u64) -> bool {
        self.term.as_ref().is_some_and(|term| term.is_frozen(id))
    }

    /// Whether it holds the id, or claims it.
    pub(crate) fn knows(&self, id: u64) -> bool {
        self.term.as_ref().is_some_and(|term| term.registry.number(id).is_some())
    }

    /// Tells the files that can be deleted.
    pub(crate) fn garbage(&self) -> impl Fn(&str) -> bool {
        saving::garbage(&self.mirror, self.term.as_ref())
    }

    /// Whether all that [`Node::leave`] asks for is done.
    pub(crate) fn has_left(&self) -> bool {
        self.is_leaving && self.term.is_none()
    }

    /// Whether it has a term, runs all its maps, and has nothing under way.
    #[cfg(feature = "cli")]
    pub(crate) fn is_at_rest(&self) -> bool {
        self.term.as_ref().is_some_and(|term| {
            !(self.is_leaving || term.is_save_due || term.step.is_some() || term.saving.is_some())
                && term.crossings.is_empty()
                && term.drafts.is_empty()
                && term.registry.is_at_rest()
                && term.maps.values().all(|it| it.stage == MapStage::Open)
        })
    }

    /// The epoch of a map that it owns.
    pub(crate) fn epoch_of(&self, map: &str) -> Option<u64> {
        Some(self.term.as_ref()?.maps.get(map)?.epoch)
    }

    /// Its maps that it has yet to open, or has closed for their next owners.
    pub(crate) fn maps_in_transit(&self) -> impl Iterator<Item = &String> {
        let maps = self.term.iter().flat_map(|term| &term.maps);
        maps.filter(|(_, it)| it.stage != MapStage::Open && !it.stage.is_closed()).map(|it| it.0)
    }

    /// Has it close its maps, save them, and end its term, so that others go on with nothing lost.
    pub(crate) fn leave(&mut self) {
        self.is_leaving = true;
    }

    pub(crate) fn update(&mut self, update: Update) {
        self.mirror.apply(update);
        let own = self.mirror.hosts.get(&self.name).filter(|it| it.value.run == self.run);
        if self.term.take_if(|term| own.is_none_or(|it| it.created != term.epoch)).is_some() {
            self.orders = [Order::End].into();
        }
        if let Some(own) = own.filter(|_| self.term.is_none()) {
            self.orders.push_back(Order::Begin { prefix: own.value.prefix });
            let (host, epoch, seen) = (self.name.clone(), own.created, self.mirror.revision);
            self.term = Some(Term { host, epoch, seen, ..Term::default() });
        }
        self.term.iter_mut().for_each(|term| term.catch_up(&self.mirror));
    }

    /// `epoch` is that of the term whose order or world the input comes from.
    pub(crate) fn handle(&mut self, epoch: u64, input: Input) {
        if let Some(term) = self.term.as_mut().filter(|it| it.epoch == epoch) {
            term.handle(input, &self.mirror);
        }
    }

    /// Pass false for `may_fence` soon after etcd was out of reach: the others' leases may have lapsed
    /// for the same reason, and they are about to renew them.
    pub(crate) fn advance(&mut self, may_fence: bool) {
        match &mut self.term {
            Some(term) => {
                term.is_leaving = self.is_leaving;
                term.advance(&self.mirror, may_fence);
            }
            None if self.is_leaving => {}
            None => self.join(),
        }
    }

    pub(crate) fn next_order(&mut self) -> Option<Order> {
        self.orders.pop_front().or_else(|| self.term.as_mut()?.orders.pop_front())
    }

    fn join(&mut self) {
        let (mirror, name) = (&self.mirror, &self.name);
        let Some(lease) = mirror.leases.get(name).filter(|it| it.value == self.run) else { return };
        if self.asked_at.replace(mirror.edition) == Some(mirror.edition) {
            return;
        }
        // First it ends the term of an earlier process of its name.
        let txn = chores::fence(mirror, name).map(|op| Txn::new(Vec::new(), vec![op]));
        let txn = txn.unwrap_or_else(|| {
            let (count, addresses) = (mirror.joins.0 + 1, self.addresses);
            let host = HostRecord { run: self.run, prefix: count, addresses, settled: 0 };
            let checks = vec![
                Check::Created(Key::Host(name.clone()), 0),
                Check::Modified(Key::Lease(name.clone()), lease.modified),
                Check::Modified(Key::Joins, mirror.joins.1),
            ];
            let puts = vec![
                Op::Put(Key::Host(name.clone()), Record::Host(host)),
                Op::Put(Key::Step(name.clone()), Record::Step {}),
                Op::Put(Key::Joins, Record::Joins { count }),
            ];
            Txn::new(checks, puts)
        });
        self.orders.push_back(Order::Commit { serial: 0, txn });
    }
}

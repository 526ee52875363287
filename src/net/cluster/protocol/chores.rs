//! What any host does for the cluster: ending the terms of the silent, taking their maps, and tidying.
//! Each is conditional on what it rests on, so two hosts may try the same.

use std::collections::BTreeMap;

use super::mirror::Mirror;
use super::placement;
use super::records::{Base, Check, HostRecord, Key, MapRecord, Op, Record};
use super::term::{MapStage, Term};

/// The most handoffs that one step deletes, since every host hears of each.
const SWEEP: usize = 4096;

/// Ends the term of a host that has no lease.
pub(super) fn fence(mirror: &Mirror, name: &str) -> Option<Op> {
    let host = mirror.hosts.get(name).filter(|_| !mirror.has_lease(name))?;
    let lease = mirror.leases.get(name).map_or(0, |it| it.modified);
    let checks = vec![
        Check::Created(Key::Host(name.into()), host.created),
        Check::Modified(Key::Lease(name.into()), lease),
    ];
    Some(Op::If(checks, resign(name).into()))
}

pub(super) fn resign(name: &str) -> [Op; 2] {
    [Op::Delete(Key::Host(name.into())), Op::Delete(Key::Step(name.into()))]
}

impl Term {
    pub(super) fn chores(&mut self, mirror: &Mirror, may_fence: bool) -> Vec<Op> {
        let mut ops = Vec::new();
        let load = self.load.take().filter(|it| mirror.loads.get(&self.epoch) != Some(it));
        ops.extend(load.map(|players| Op::Put(Key::Load(self.epoch), Record::Load { players })));
        ops.extend(self.settle(mirror));
        if self.idle_at == Some(mirror.edition) {
            return ops;
        }
        let own = ops.len();
        if may_fence && mirror.has_lease(&self.host) {
            ops.extend(mirror.hosts.keys().filter_map(|name| fence(mirror, name)));
        }
        if !self.is_leaving {
            self.adopt(mirror, &mut ops);
        }
        let forgotten = self.maps.iter().filter(|(_, it)| it.stage == MapStage::Forgotten);
        ops.extend(forgotten.map(|(name, _)| Op::Delete(Key::Map(name.clone()))));
        if mirror.hosts.keys().next() == Some(&self.host) {
            tidy(mirror, &mut ops);
        }
        self.idle_at = (ops.len() == own).then_some(mirror.edition);
        ops
    }

    fn settle(&self, mirror: &Mirror) -> Option<Op> {
        let host = &mirror.hosts.get(&self.host)?.value;
        let mut unopened = u64::MAX;
        for owned in self.maps.values() {
            let is_shut = matches!(owned.stage, MapStage::Unopened(_) | MapStage::Loading);
            // Claims are dropped with a map that is closed for a move, and their entities may have come
            // from any other map.
            if owned.stage == MapStage::Leaving || is_shut && owned.is_reopened {
                return None;
            } else if is_shut {
                unopened = unopened.min(owned.epoch);
            }
        }
        let settled = self.maps.values().map(|it| it.epoch).filter(|&it| it < unopened).max()?;
        (settled > host.settled && !self.registry.is_restoring()).then(|| {
            Op::Put(
                Key::Host(self.host.clone()),
                Record::Host(HostRecord { settled, ..host.clone() }),
            )
        })
    }

    /// Takes its share of the maps whose terms are over.
    fn adopt(&self, mirror: &Mirror, ops: &mut Vec<Op>) {
        let orphans = mirror.maps.iter().filter(|(_, map)| mirror.is_over(map.value.term));
        let spread = placement::spread(mirror, orphans.map(|(name, map)| (name, &map.value)));
        for (name, _) in spread.into_iter().filter(|it| it.1 == self.epoch) {
            let (map, key) = (&mirror.maps[name], Key::Map(name.clone()));
            let given = || Base { is_final: false, ..map.value.base.clone() };
            let record = MapRecord {
                term: self.epoch,
                base: mirror.own_save(name, map).cloned().unwrap_or_else(given),
                size: map.value.size,
                players: mirror.players_on(name, &map.value),
            };
            let unchanged = Check::Modified(key.clone(), map.modified);
            ops.push(Op::If(vec![unchanged], vec![Op::Put(key, Record::Map(record))]));
        }
    }
}

/// Deletes what no map needs any more.
fn tidy(mirror: &Mirror, ops: &mut Vec<Op>) {
    let is_past = |term: &&u64| mirror.is_over(**term) && mirror.maps_of(**term).next().is_none();
    ops.extend(mirror.saves.keys().filter(is_past).map(|&term| Op::Delete(Key::Save(term))));
    ops.extend(mirror.loads.keys().filter(is_past).map(|&term| Op::Delete(Key::Load(term))));
    for (name, wish) in &mirror.moves {
        let (epoch, to) = &wish.value;
        if mirror.maps.get(name).is_none_or(|it| it.modified != *epoch) || !mirror.takes_maps(to) {
            let key = Key::Move(name.clone());
            ops.push(Op::If(
                vec![Check::Modified(key.clone(), wish.modified)],
                vec![Op::Delete(key)],
            ));
        }
    }
    // A stale copy may be on any map that has shared a host with the one that the entity left.
    let maps = mirror.maps.iter();
    let bases = maps.map(|(name, map)| mirror.own_save(name, map).unwrap_or(&map.value.base));
    let saved = bases.map(|base| base.revision).min().unwrap_or(mirror.revision);
    let spent = mirror.handoffs.keys().take_while(|it| it.0 <= saved).take(SWEEP);
    let mut last = BTreeMap::new();
    spent.for_each(|&(_, term, count)| _ = last.insert(term, count));
    let range =
        |(term, count)| Op::DeleteRange(Key::Handoff(term, 0), Key::Handoff(term, count + 1));
    ops.extend(last.into_iter().map(range));
}

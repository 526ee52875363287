//! etcd as its documentation has it: revisions, transactions and a history to watch.

use std::collections::{BTreeMap, BTreeSet};

use crate::net::cluster::protocol::{Answer, Check, Key, Op, Record, Stored, Txn, Update};

#[derive(Default)]
pub(super) struct Etcd {
    pub(super) revision: u64,
    pub(super) records: BTreeMap<Key, Stored>,
    /// Of all but the ids.
    pub(super) history: Vec<Update>,
}

impl Etcd {
    /// Also gives what was written. etcd refuses a transaction that could write a key twice.
    pub(super) fn commit(&mut self, txn: &Txn) -> Result<(Answer, Vec<Record>), String> {
        check_keys(&txn.then)?;
        let (succeeded, mut ops) = (self.holds(&txn.when), Vec::new());
        if succeeded {
            self.choose(&txn.then, &mut ops);
        }
        let (revision, mut changes, mut written) = (self.revision + 1, Vec::new(), Vec::new());
        for op in ops {
            match op {
                Op::Put(key, value) | Op::PutLeased(key, value, _) => {
                    let created = self.records.get(key).map_or(revision, |it| it.created);
                    let stored = Stored { value: value.clone(), created, modified: revision };
                    self.records.insert(key.clone(), stored.clone());
                    changes.push((key.clone(), Some(stored)));
                    written.push(value.clone());
                }
                Op::Delete(key) => {
                    changes.extend(self.records.remove(key).map(|_| (key.clone(), None)))
                }
                Op::DeleteRange(first, end) => {
                    let deleted = self.records.extract_if(first.clone()..end.clone(), |_, _| true);
                    changes.extend(deleted.map(|(key, _)| (key, None)));
                }
                Op::If(..) => {}
            }
        }
        self.revision += u64::from(!changes.is_empty());
        changes.retain(|it| !matches!(it.0, Key::Id(_)));
        self.history.extend((!changes.is_empty()).then_some(Update {
            revision,
            is_whole: false,
            changes,
        }));
        let found =
            txn.reads.iter().filter_map(|key| Some((key.clone(), self.records.get(key)?.clone())));
        Ok((Answer { succeeded, found: found.collect() }, written))
    }

    fn holds(&self, checks: &[Check]) -> bool {
        checks.iter().all(|check| match check {
            Check::Created(key, at) => self.records.get(key).map_or(0, |it| it.created) == *at,
            Check::Modified(key, at) => self.records.get(key).map_or(0, |it| it.modified) == *at,
        })
    }

    fn choose<'a>(&self, ops: &'a [Op], chosen: &mut Vec<&'a Op>) {
        for op in ops {
            match op {
                Op::If(checks, then) if self.holds(checks) => self.choose(then, chosen),
                op => chosen.push(op),
            }
        }
    }

    pub(super) fn list(&self) -> Update {
        let live = self.records.iter().filter(|it| !matches!(it.0, Key::Id(_)));
        let changes = live.map(|(key, stored)| (key.clone(), Some(stored.clone()))).collect();
        Update { revision: self.revision, is_whole: true, changes }
    }

    pub(super) fn has_term(&self, host: &str, epoch: u64) -> bool {
        self.records.get(&Key::Host(host.into())).is_some_and(|it| it.created == epoch)
    }
}

fn check_keys(ops: &[Op]) -> Result<(), String> {
    let (mut open, mut puts, mut deletes) = (Vec::from_iter(ops), BTreeSet::new(), Vec::new());
    while let Some(op) = open.pop() {
        match op {
            Op::Put(key, _) | Op::PutLeased(key, ..) if !puts.insert(key) => {
                return Err(format!("a transaction puts {key:?} twice"));
            }
            Op::Put(..) | Op::PutLeased(..) => {}
            Op::Delete(_) | Op::DeleteRange(..) => deletes.push(op),
            Op::If(_, then) => open.extend(then),
        }
    }
    let clashes = |op: &&Op| match op {
        Op::DeleteRange(first, end) => puts.range::<&Key, _>(first..end).next().is_some(),
        Op::Delete(key) => puts.contains(key),
        _ => false,
    };
    deletes
        .into_iter()
        .find(clashes)
        .map_or(Ok(()), |op| Err(format!("a transaction puts what it deletes: {op:?}")))
}

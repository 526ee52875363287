//! A copy of a cluster's records, all but the ids, as of one revision.

use std::collections::BTreeMap;

use super::records::{
    Base, Charter, Handoff, HostRecord, Key, MapRecord, Record, SaveRecord, Stored,
};

/// What a watch brings: whole revisions, in their order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Update {
    pub(crate) revision: u64,
    /// It lists all that there is.
    pub(crate) is_whole: bool,
    pub(crate) changes: Vec<(Key, Option<Stored>)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Mirror {
    pub(crate) revision: u64,
    /// Counts the changes of what follows, down to `loads`.
    pub(crate) edition: u64,
    pub(crate) charter: Option<Charter>,
    pub(crate) hosts: BTreeMap<String, Stored<HostRecord>>,
    /// These two have runs.
    pub(crate) leases: BTreeMap<String, Stored<u64>>,
    pub(crate) drains: BTreeMap<String, u64>,
    pub(crate) maps: BTreeMap<String, Stored<MapRecord>>,
    /// The map's epoch, and the host that it should go to.
    pub(crate) moves: BTreeMap<String, Stored<(u64, String)>>,
    pub(crate) loads: BTreeMap<u64, BTreeMap<String, u64>>,
    /// The count, and its revision.
    pub(crate) joins: (u64, u64),
    /// The revision of each host's last step.
    pub(crate) steps: BTreeMap<String, u64>,
    pub(crate) saves: BTreeMap<u64, SaveRecord>,
    /// By revision, term and count.
    pub(crate) handoffs: BTreeMap<(u64, u64, u64), Handoff>,
    handoff_revisions: BTreeMap<(u64, u64), u64>,
}

/// The terms at a moment when every map ran and had registered who is on it. An id whose record,
/// though read later, had been written by then and names a term that was over, belongs to no entity.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Census {
    revision: u64,
    pub(crate) terms: Vec<u64>,
    /// How many terms there have been.
    pub(crate) joins: u64,
}

impl Census {
    /// Whether an id's record belongs to no entity. A later one may, whichever term it names: a map can
    /// be given to a term that is over, and a handoff can follow it there.
    pub(crate) fn is_vacant(&self, record: &Stored) -> bool {
        record.modified <= self.revision
            && matches!(record.value, Record::Id { term } if !self.terms.contains(&term))
    }
}

impl Mirror {
    pub(crate) fn apply(&mut self, Update { revision, is_whole, changes }: Update) {
        if is_whole {
            *self = Mirror { edition: self.edition + 1, ..Mirror::default() };
        }
        self.revision = revision;
        for (key, stored) in changes {
            let is_log = matches!(key, Key::Step(_) | Key::Handoff(..) | Key::Save(_));
            self.edition += u64::from(!is_log);
            match stored {
                Some(stored) => self.put(key, stored),
                None => self.delete(&key),
            }
        }
    }

    fn put(&mut self, key: Key, Stored { value, created, modified }: Stored) {
        match (key, value) {
            (Key::Charter, Record::Charter(charter)) => self.charter = Some(charter),
            (Key::Host(name), Record::Host(value)) => {
                self.hosts.insert(name, Stored { value, created, modified });
            }
            (Key::Lease(name), Record::Lease { run }) => {
                self.leases.insert(name, Stored { value: run, created, modified });
            }
            (Key::Drain(name), Record::Drain { run }) => _ = self.drains.insert(name, run),
            (Key::Map(name), Record::Map(value)) => {
                self.maps.insert(name, Stored { value, created, modified });
            }
            (Key::Move(name), Record::Move { epoch, to }) => {
                self.moves.insert(name, Stored { value: (epoch, to), created, modified });
            }
            (Key::Load(term), Record::Load { players }) => _ = self.loads.insert(term, players),
            (Key::Joins, Record::Joins { count }) => self.joins = (count, modified),
            (Key::Step(name), Record::Step {}) => _ = self.steps.insert(name, modified),
            (Key::Save(term), Record::Save(save)) => _ = self.saves.insert(term, save),
            (Key::Handoff(term, count), Record::Handoff(handoff)) => {
                self.handoff_revisions.insert((term, count), modified);
                self.handoffs.insert((modified, term, count), handoff);
            }
            _ => {}
        }
    }

    fn delete(&mut self, key: &Key) {
        match key {
            Key::Charter => self.charter = None,
            Key::Host(name) => _ = self.hosts.remove(name),
            Key::Lease(name) => _ = self.leases.remove(name),
            Key::Drain(name) => _ = self.drains.remove(name),
            Key::Map(name) => _ = self.maps.remove(name),
            Key::Move(name) => _ = self.moves.remove(name),
            Key::Load(term) => _ = self.loads.remove(term),
            Key::Step(name) => _ = self.steps.remove(name),
            Key::Save(term) => _ = self.saves.remove(term),
            &Key::Handoff(term, count) => {
                if let Some(revision) = self.handoff_revisions.remove(&(term, count)) {
                    self.handoffs.remove(&(revision, term, count));
                }
            }
            Key::Joins | Key::Id(_) => {}
        }
    }

    pub(crate) fn host_of(&self, term: u64) -> Option<(&str, &HostRecord)> {
        let (name, host) = self.hosts.iter().find(|(_, host)| host.created == term)?;
        Some((name, &host.value))
    }

    /// One that began after this revision is not.
    pub(crate) fn is_over(&self, term: u64) -> bool {
        term <= self.revision && self.host_of(term).is_none()
    }

    pub(crate) fn has_lease(&self, host: &str) -> bool {
        let run = self.hosts.get(host).map(|it| it.value.run);
        run.is_some() && self.leases.get(host).map(|it| it.value) == run
    }

    pub(crate) fn is_draining(&self, host: &str) -> bool {
        let run = self.hosts.get(host).map(|it| &it.value.run);
        run.is_some() && self.drains.get(host) == run
    }

    pub(crate) fn takes_maps(&self, host: &str) -> bool {
        self.has_lease(host) && !self.is_draining(host)
    }

    pub(crate) fn maps_of(&self, term: u64) -> impl Iterator<Item = (&String, &Stored<MapRecord>)> {
        self.maps.iter().filter(move |(_, map)| map.value.term == term)
    }

    /// Whether its owner has opened it, and has registered who is on it.
    pub(crate) fn is_running(&self, map: &Stored<MapRecord>) -> bool {
        self.host_of(map.value.term).is_some_and(|(_, host)| host.settled >= map.modified)
    }

    /// If so, no save has a copy of an entity that will yet be registered.
    pub(crate) fn is_settled(&self) -> bool {
        self.maps.values().all(|map| self.is_running(map))
    }

    pub(crate) fn census(&self) -> Option<Census> {
        let terms = self.hosts.values().map(|host| host.created).collect();
        self.is_settled().then_some(Census { revision: self.revision, terms, joins: self.joins.0 })
    }

    /// The owner's last save, if that has the map.
    pub(crate) fn own_save(&self, name: &str, map: &Stored<MapRecord>) -> Option<&Base> {
        let save = self.saves.get(&map.value.term)?;
        let has_it =
            map.modified <= save.base.revision && !save.without.iter().any(|it| it == name);
        has_it.then_some(&save.base)
    }

    pub(crate) fn players_on(&self, name: &str, map: &MapRecord) -> u64 {
        self.loads.get(&map.term).and_then(|it| it.get(name)).copied().unwrap_or(map.players)
    }

    /// With their revisions, oldest first.
    pub(crate) fn handoffs_after(&self, revision: u64) -> impl Iterator<Item = (u64, &Handoff)> {
        self.handoffs.range((revision.saturating_add(1), 0, 0)..).map(|(key, it)| (key.0, it))
    }

    pub(crate) fn has_handoff(&self, term: u64, count: u64) -> bool {
        self.handoff_revisions.contains_key(&(term, count))
    }
}

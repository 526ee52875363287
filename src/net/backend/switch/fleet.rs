//! A cluster's hosts as one game's links to them find them now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::net::directory::Directory;

pub(super) struct Fleet<'a> {
    pub(super) directory: &'a Directory,
    /// The hosts that answer, or may yet, and whether the link to each is up. The others are away.
    pub(super) present: BTreeMap<u64, bool>,
}

impl Fleet<'_> {
    pub(super) fn has(&self, host: u64) -> bool {
        self.present.contains_key(&host)
    }

    pub(super) fn is_in_failover(&self, map: &str) -> bool {
        self.directory.maps.get(map).is_some_and(|listed| !self.has(listed.host))
    }

    pub(super) fn in_failover(&self) -> impl Iterator<Item = &Arc<str>> {
        self.directory.maps.iter().filter(|(_, listed)| !self.has(listed.host)).map(|(map, _)| map)
    }
}

/// One question to every host that is present.
pub(super) struct Round {
    /// Tells its replies from those to a round that went on without their host.
    pub(super) number: u64,
    pub(super) unsent: BTreeSet<u64>,
    pub(super) awaited: BTreeSet<u64>,
}

impl Round {
    pub(super) fn new(number: u64, fleet: &Fleet<'_>) -> Round {
        let hosts = BTreeSet::from_iter(fleet.present.keys().copied());
        Round { number, unsent: hosts.clone(), awaited: hosts }
    }

    /// It goes on without those that are away.
    pub(super) fn is_over(&mut self, fleet: &Fleet<'_>) -> bool {
        self.awaited.retain(|&host| fleet.has(host));
        self.awaited.is_empty()
    }
}

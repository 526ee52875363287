//! All that a gateway knows of a cluster: the hosts that are alive, and which of them has each map.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::net::live::Live;
use crate::net::threads::Bell;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Directory {
    /// A random number that was made with the cluster; 0 until etcd has shown it.
    pub(crate) run: u64,
    pub(crate) tick_ms: u32,
    /// The players on each map, as of a second ago.
    pub(crate) players: BTreeMap<Arc<str>, u64>,
    /// By their incarnations. A host gets a new one each time that it joins.
    pub(crate) hosts: BTreeMap<u64, ListedHost>,
    pub(crate) maps: BTreeMap<Arc<str>, ListedMap>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ListedHost {
    pub(crate) name: String,
    pub(crate) gateway: SocketAddr,
    pub(crate) backend: Option<SocketAddr>,
    pub(crate) admin: Option<SocketAddr>,
    pub(crate) players: u64,
    pub(crate) is_draining: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ListedMap {
    /// The incarnation that has it, or had it last. If that is not listed, the map is in failover.
    pub(crate) host: u64,
    /// It rises with each change of owner, also past a map of the same name that was closed.
    pub(crate) epoch: u64,
}

impl Directory {
    /// As `nearcast cluster status --json` prints it.
    pub(crate) fn describe(&self) -> Value {
        let maps_of = |is_its: &dyn Fn(u64) -> bool| {
            Vec::from_iter(
                self.maps.iter().filter(|(_, map)| is_its(map.host)).map(|(name, _)| &**name),
            )
        };
        let mut hosts = Vec::from_iter(&self.hosts);
        hosts.sort_by_key(|(_, host)| &host.name);
        let hosts = hosts.into_iter().map(|(&epoch, host)| {
            json!({
                "name": host.name,
                "maps": maps_of(&|it| it == epoch),
                "players": host.players,
                "draining": host.is_draining,
                "epoch": epoch,
                "gateway": host.gateway,
                "admin": host.admin,
            })
        });
        json!({
            "hosts": Vec::from_iter(hosts),
            "in_failover": maps_of(&|it| !self.hosts.contains_key(&it)),
            "players_by_map": Value::from_iter(self.players.iter().map(|(map, &players)| (&**map, players))),
        })
    }
}

/// The newest directory, for threads that must wake when it changes.
#[derive(Clone)]
pub(crate) struct DirectoryFeed {
    newest: Live<Directory>,
    bells: Arc<Mutex<Vec<Arc<Bell>>>>,
}

impl DirectoryFeed {
    pub(crate) fn new(first: Directory) -> DirectoryFeed {
        DirectoryFeed { newest: Live::new(first), bells: Arc::default() }
    }

    pub(crate) fn publish(&self, directory: Directory) {
        self.newest.update(|_| directory);
        self.bells.lock().iter().for_each(|bell| bell.ring());
    }

    pub(crate) fn newest(&self) -> Arc<Directory> {
        self.newest.newest()
    }

    /// The bell rings after each change.
    pub(super) fn follow(&self, bell: Arc<Bell>) -> Live<Directory> {
        self.bells.lock().push(bell);
        let mut live = self.newest.clone();
        live.refresh();
        live
    }
}

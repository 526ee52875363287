//! One I/O thread's links: to the server, or to each host of a cluster. It picks the link for a session.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use mio::{Registry, Token};

use super::carried::{Tag, Trace};
use super::chart::Chart;
use super::uplink::{Destination, LinkTarget, Uplink};
use crate::base::error::Result;
use crate::net::directory::Directory;
use crate::net::live::Live;
use crate::net::threads::{Reactor, cannot_start};
use crate::wire::generated::gateway::PartKind;

/// Stands for the one server of a gateway that has no cluster.
pub(super) const SERVER: u64 = 0;

pub(super) struct Uplinks {
    /// By their hosts' incarnations.
    pub(super) all: BTreeMap<u64, Uplink>,
    pub(super) chart: Chart,
    /// None without a cluster.
    directory: Option<Live<Directory>>,
    target: Live<LinkTarget>,
    registry: Arc<Registry>,
    next_token: Token,
}

impl Uplinks {
    /// Its sockets' events come with the tokens from `first` on.
    pub(super) fn new(
        target: &Live<LinkTarget>,
        reactor: &Reactor,
        first: Token,
    ) -> Result<Uplinks> {
        let mut links = Uplinks {
            all: BTreeMap::new(),
            chart: Chart::default(),
            directory: None,
            target: target.clone(),
            registry: Arc::new(reactor.registry().try_clone().map_err(cannot_start)?),
            next_token: first,
        };
        match &target.destination {
            Destination::Server(address) => links.add(SERVER, *address),
            Destination::Cluster(feed) => {
                let directory = links.directory.insert(feed.follow(reactor.bell())).newest();
                links.follow(directory);
            }
        }
        Ok(links)
    }

    fn add(&mut self, host: u64, address: SocketAddr) {
        self.all.entry(host).or_insert_with(|| {
            self.next_token.0 += 1;
            let registry = Arc::clone(&self.registry);
            Uplink::new(self.target.clone(), (address, host), registry, self.next_token)
        });
    }

    /// None unless the directory has changed. It then gives the links to hosts that have lost their lease.
    pub(super) fn refresh(&mut self) -> Option<Vec<Uplink>> {
        let directory = self.directory.as_mut()?;
        let newest = directory.refresh().then(|| directory.newest())?;
        Some(self.follow(newest))
    }

    fn follow(&mut self, directory: Arc<Directory>) -> Vec<Uplink> {
        directory.hosts.iter().for_each(|(&host, listed)| self.add(host, listed.gateway));
        let lost = self.all.extract_if(.., |host, _| !directory.hosts.contains_key(host));
        let lost = lost.map(|(_, link)| link).collect();
        self.chart.read(directory);
        lost
    }

    /// The host to ask for a player, if its link is up.
    pub(super) fn host_for(&self, trace: &Trace) -> Option<u64> {
        let is_up = |host: &u64| self.all.get(host).is_some_and(|link| link.terms().is_some());
        if self.directory.is_none() {
            return Some(SERVER).filter(is_up);
        }
        let owner = trace.map.as_ref().and_then(|map| self.chart.owner(map)).map(|it| it.host);
        let known = trace.left.filter(is_up).or(owner.filter(is_up));
        if known.is_some() || owner.is_some() && trace.left.is_none() {
            return known;
        }
        // Any host can look a player up.
        let lively = self.all.iter().filter(|(_, link)| link.is_lively()).map(|(&host, _)| host);
        fastrand::choice(Vec::from_iter(lively))
    }

    pub(super) fn push(&mut self, tag: Tag, kind: PartKind, bytes: &[u8]) {
        self.all.get_mut(&tag.host).into_iter().for_each(|link| link.push(tag.number, kind, bytes));
    }

    pub(super) fn close(&mut self, tag: Tag) {
        self.all.get_mut(&tag.host).into_iter().for_each(|link| link.close(tag.number));
    }

    pub(super) fn is_backed_up(&self, host: u64) -> bool {
        self.all.get(&host).is_some_and(Uplink::is_backed_up)
    }
}

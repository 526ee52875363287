//! Keeps a gateway's directory up to date. It only reads etcd.

use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::etcd::{Cluster, Etcd, News, Range, Trouble};
use super::protocol::Mirror;
use crate::base::error::Result;
use crate::net::directory::{Directory, DirectoryFeed, ListedHost, ListedMap};

/// A gateway that cannot reach etcd for so long starts without it.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Follower {
    pub(crate) feed: DirectoryFeed,
    _etcd: oneshot::Sender<()>,
}

impl Follower {
    /// Fails if etcd refuses it, though not if etcd is away.
    pub(crate) fn start(cluster: &Cluster) -> Result<Follower> {
        let ((etcd, guard), feed) =
            (Etcd::start(cluster)?, DirectoryFeed::new(Directory::default()));
        let (first, heard) = mpsc::sync_channel(1);
        let (shared, mut mirror, mut is_troubled) = (feed.clone(), Mirror::default(), false);
        let hear = move |news| match news {
            News::Update(update) => {
                mirror.apply(update);
                shared.publish(directory(&mirror));
                let _ = first.try_send(Ok(()));
            }
            News::Trouble(Some(trouble)) => {
                let is_fatal = !matches!(trouble, Trouble::Away(_))
                    && first.try_send(Err(trouble.clone())).is_ok();
                if !std::mem::replace(&mut is_troubled, true) && !is_fatal {
                    tracing::warn!(
                        "going by the last that is known of the cluster, since {trouble}"
                    );
                }
            }
            News::Trouble(None) => {
                is_troubled = false;
                tracing::info!("etcd answers again");
            }
        };
        etcd.spawn(|etcd| etcd.watch(Range::Directory, hear));
        heard.recv_timeout(PATIENCE).unwrap_or(Ok(()))?;
        Ok(Follower { feed, _etcd: guard })
    }
}

pub(super) fn directory(mirror: &Mirror) -> Directory {
    let (run, tick_ms) = mirror.charter.map_or((0, 0), |it| (it.id, it.tick_ms as u32));
    let mut directory = Directory { run, tick_ms, ..Directory::default() };
    for (name, host) in &mirror.hosts {
        let (addresses, is_draining) = (host.value.addresses, mirror.is_draining(name));
        let (gateway, backend, admin) = (addresses.gateway, addresses.backend, addresses.admin);
        let listed =
            ListedHost { name: name.clone(), gateway, backend, admin, players: 0, is_draining };
        directory.hosts.insert(host.created, listed);
    }
    for (name, map) in &mirror.maps {
        let (host, players) = (map.value.term, mirror.players_on(name, &map.value));
        directory.hosts.entry(host).and_modify(|it| it.players += players);
        directory.maps.insert(name.as_str().into(), ListedMap { host, epoch: map.modified });
        directory.players.extend((players > 0).then(|| (name.as_str().into(), players)));
    }
    directory
}

//! What an operator asks of a cluster. It leaves wishes in etcd, and the maps' owners carry them out.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::etcd::{Cluster, Etcd, Range};
use super::follower::directory;
use super::protocol::{Key, Mirror, Op, Record, Txn, placement};
use crate::base::error::{Error, Result};
use crate::net::directory::Directory;

/// For an etcd that is away.
const PATIENCE: Duration = Duration::from_secs(5);
/// For the next map to arrive.
const MOVE_PATIENCE: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(25);
const WISHES_AT_ONCE: usize = 512;

pub(crate) struct Operator {
    etcd: Etcd,
    _guard: oneshot::Sender<()>,
}

/// Each map, with the name of its new host.
pub(crate) type Moves = BTreeMap<String, String>;

impl Operator {
    pub(crate) fn new(cluster: &Cluster) -> Result<Operator> {
        Etcd::start(cluster).map(|(etcd, _guard)| Operator { etcd, _guard })
    }

    fn look(&self) -> Result<Mirror> {
        let mut mirror = Mirror::default();
        mirror.apply(
            self.etcd
                .wait_for(PATIENCE, |etcd| async move { etcd.list(Range::Directory).await })?,
        );
        Ok(mirror)
    }

    /// Without the hosts whose leases have lapsed.
    pub(crate) fn status(&self) -> Result<Directory> {
        let mirror = self.look()?;
        let mut directory = directory(&mirror);
        directory.hosts.retain(|_, host| mirror.has_lease(&host.name));
        Ok(directory)
    }

    pub(crate) fn move_map(&self, map: &str, host: &str) -> Result<Moves> {
        let mirror = self.look()?;
        if !mirror.maps.contains_key(map) {
            return Err(Error::Invalid(format!("the cluster has no map named {map:?}")));
        }
        check_alive(&mirror, host)?;
        if owner(&mirror, map) == Some(host) {
            return Ok(Moves::new());
        }
        self.carry_out([(map.into(), host.into())].into())
    }

    pub(crate) fn balance(&self) -> Result<Moves> {
        let mirror = self.look()?;
        self.carry_out(
            placement::balance(&mirror)
                .into_iter()
                .map(|(map, to)| (map.into(), to.into()))
                .collect(),
        )
    }

    fn carry_out(&self, moves: Moves) -> Result<Moves> {
        self.wait(|mirror| {
            let (mut left, mut wishes) = (0, Vec::new());
            // One that the game has closed meanwhile has no record.
            for (map, to, record) in
                moves.iter().filter_map(|(map, to)| Some((map, to, mirror.maps.get(map)?)))
            {
                if owner(mirror, map) == Some(to) {
                    left += usize::from(!mirror.is_running(record));
                    continue;
                }
                check_alive(mirror, to)?;
                if mirror.is_draining(to) {
                    return Err(Error::Invalid(format!(
                        "host {to:?} is drained, and takes no map until it restarts"
                    )));
                }
                left += 1;
                if mirror.moves.get(map).is_none_or(|wish| wish.value.0 != record.modified) {
                    wishes.push(Op::Put(
                        Key::Move(map.clone()),
                        Record::Move { epoch: record.modified, to: to.clone() },
                    ));
                }
            }
            for wishes in wishes.chunks(WISHES_AT_ONCE) {
                self.etcd.commit_now(&Txn::new(Vec::new(), wishes.into()), PATIENCE)?;
            }
            Ok(left)
        })?;
        Ok(moves)
    }

    pub(crate) fn drain(&self, host: &str) -> Result<Moves> {
        let mirror = self.look()?;
        check_alive(&mirror, host)?;
        let (term, run) = (mirror.hosts[host].created, mirror.hosts[host].value.run);
        let check_room = |mirror: &Mirror| {
            let has_room =
                mirror.hosts.keys().any(|other| other != host && mirror.takes_maps(other));
            if has_room || mirror.maps_of(term).next().is_none() {
                return Ok(());
            }
            Err(Error::Invalid(format!(
                "no other host can take the maps of {host:?}; start one first"
            )))
        };
        check_room(&mirror)?;
        let drain = Op::Put(Key::Drain(host.into()), Record::Drain { run });
        self.etcd.commit_now(&Txn::new(Vec::new(), vec![drain]), PATIENCE)?;
        let mut moves =
            Moves::from_iter(mirror.maps_of(term).map(|(map, _)| (map.clone(), String::new())));
        self.wait(|mirror| {
            check_room(mirror)?;
            moves.extend(mirror.maps_of(term).map(|(map, _)| (map.clone(), String::new())));
            moves.retain(|map, _| mirror.maps.contains_key(map));
            moves
                .iter_mut()
                .for_each(|(map, to)| *to = owner(mirror, map).unwrap_or_default().into());
            let records = moves.keys().map(|map| &mirror.maps[map]);
            Ok(records.filter(|it| it.value.term == term || !mirror.is_running(it)).count())
        })?;
        Ok(moves)
    }

    /// Until `left` counts no map that has yet to arrive.
    fn wait(&self, mut left: impl FnMut(&Mirror) -> Result<usize>) -> Result<()> {
        let mut least = (usize::MAX, Instant::now());
        loop {
            match left(&self.look()?)? {
                0 => return Ok(()),
                count if count < least.0 => least = (count, Instant::now()),
                count if least.1.elapsed() > MOVE_PATIENCE => {
                    return Err(Error::Invalid(format!(
                        "{count} maps have not moved in {MOVE_PATIENCE:?}; see the hosts' logs"
                    )));
                }
                _ => {}
            }
            std::thread::sleep(GLANCE);
        }
    }
}

fn owner<'a>(mirror: &'a Mirror, map: &str) -> Option<&'a str> {
    Some(mirror.host_of(mirror.maps.get(map)?.value.term)?.0)
}

fn check_alive(mirror: &Mirror, host: &str) -> Result<()> {
    if mirror.has_lease(host) {
        return Ok(());
    }
    let alive = Vec::from_iter(mirror.hosts.keys().filter(|it| mirror.has_lease(it)));
    Err(Error::Invalid(format!("no live host is named {host:?}; there are {alive:?}")))
}

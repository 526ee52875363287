//! Which host has each entity. Most are in no registry, so the gateway remembers, or asks all hosts.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fleet::{Fleet, Round};
use super::reply::Reply;
use crate::base::error::Error;
use crate::wire::generated::backend::{Answer, RefusalCode};

/// Past this many, all are forgotten.
const REMEMBERED: usize = 1 << 22;
const IDS_IN_A_ROUND: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Search {
    /// Each entity's last known host and map.
    known: FxHashMap<u64, (u64, Arc<str>)>,
    pub(super) asking: Option<Asking>,
}

pub(super) struct Asking {
    pub(super) round: Round,
    pub(super) ids: Vec<u64>,
    found: FxHashSet<u64>,
    /// Those that a host has let go, with the revision and the map of the latest handoff.
    travelling: FxHashMap<u64, (u64, Arc<str>)>,
    /// The least revision that a host has followed etcd to, and the latest at which a map changed hands.
    seen: u64,
    charted: u64,
    /// A host has maps that it cannot look into yet.
    is_partial: bool,
}

/// What a round has shown of an entity: none if it was found, or else what its requests are told.
pub(super) type Findings = FxHashMap<u64, Option<Reply>>;

impl Search {
    pub(super) fn host_of(&self, id: u64) -> Option<u64> {
        self.known.get(&id).map(|known| known.0)
    }

    pub(super) fn remember(&mut self, id: u64, host: u64, map: Arc<str>) {
        if self.known.len() >= REMEMBERED {
            self.known.clear();
        }
        self.known.insert(id, (host, map));
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.known.remove(&id);
    }

    pub(super) fn begin(&mut self, round: Round, mut ids: Vec<u64>) {
        ids.truncate(IDS_IN_A_ROUND);
        let (found, travelling) = Default::default();
        self.asking = Some(Asking {
            round,
            ids,
            found,
            travelling,
            seen: u64::MAX,
            charted: 0,
            is_partial: false,
        });
    }

    pub(super) fn hear(&mut self, (host, round): (u64, u64), answer: Option<Answer<'_>>) {
        let Some(mut asking) = self.asking.take_if(|it| it.round.number == round) else { return };
        asking.round.awaited.remove(&host);
        asking.is_partial |= answer.is_none_or(|answer| answer.more());
        asking.seen = asking.seen.min(answer.map_or(0, |answer| answer.seen()));
        asking.charted = asking.charted.max(answer.map_or(0, |answer| answer.charted()));
        for location in answer.and_then(|answer| answer.located()).into_iter().flatten() {
            let (id, map) = (location.id(), Arc::from(location.map().unwrap_or_default()));
            if location.revision() == 0 {
                asking.found.insert(id);
                self.remember(id, host, map);
            } else if asking.travelling.get(&id).is_none_or(|it| it.0 < location.revision()) {
                asking.travelling.insert(id, (location.revision(), map));
            }
        }
        self.asking = Some(asking);
    }

    /// Ends a round that is over. An entity that is not among its findings must be sought again.
    pub(super) fn conclude(&mut self, fleet: &Fleet<'_>) -> Option<(u64, Findings)> {
        let asking = self.asking.take_if(|asking| asking.round.is_over(fleet))?;
        let (suspect, mut findings) = (fleet.in_failover().next(), Findings::default());
        for &id in &asking.ids {
            let travel = asking.travelling.get(&id);
            let map = travel.map(|it| &it.1).or(self.known.get(&id).map(|known| &known.1));
            let refusal = match (map.filter(|map| fleet.is_in_failover(map)), suspect) {
                _ if asking.found.contains(&id) => None,
                (Some(map), _) => Some(Reply::unavailable(map)),
                _ if asking.is_partial
                    || travel.map_or(0, |it| it.0).max(asking.charted) > asking.seen =>
                {
                    continue;
                }
                (None, Some(map)) => {
                    let text =
                        format!("no host has id {id}, which may be on map {map:?}, in failover");
                    Some(Reply::Refusal(RefusalCode::Unavailable, text))
                }
                (None, None) => {
                    self.forget(id);
                    Some(Error::UnknownEntity { id }.into())
                }
            };
            findings.insert(id, refusal);
        }
        Some((asking.round.number, findings))
    }
}

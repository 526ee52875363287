//! The ids that one term holds in etcd, or is about to: players, and entities that have crossed.
//!
//! An entity's *number* is the revision of its id's record. It goes with the entity into saves and to
//! other hosts, and whoever shows it may change the record.

use std::collections::{BTreeMap, BTreeSet};

use super::mirror::{Census, Mirror};
use super::records::{Check, Key, Op, Record, Stored};

/// The pulses that a new player waits for another host to let go of its id, as after a despawn there.
const RELEASE_WAIT: u32 = 3;
/// Likewise for a failover to show whether the id's last holder was saved.
const FAILOVER_WAIT: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// The next step claims it, if its record has this revision.
    Due(u64),
    Asked,
    /// Until the next pulse.
    Waiting,
}

#[derive(Clone, Copy, Debug)]
struct Claim {
    /// 0 if it has none yet.
    number: u64,
    stage: Stage,
    is_restored: bool,
    /// It was despawned while its claim was on the way.
    is_gone: bool,
    waited: u32,
}

#[derive(Debug, Default)]
pub(super) struct Registry {
    held: BTreeMap<u64, u64>,
    claims: BTreeMap<u64, Claim>,
    /// Ids and numbers.
    releases: BTreeSet<(u64, u64)>,
}

impl Registry {
    pub(super) fn holds(&self, id: u64) -> bool {
        self.held.contains_key(&id)
    }

    pub(super) fn number(&self, id: u64) -> Option<u64> {
        let claim = || self.claims.get(&id).filter(|it| !it.is_gone).map(|it| it.number);
        self.held.get(&id).copied().or_else(claim)
    }

    /// Whether its record may be about to change.
    pub(super) fn is_in_flux(&self, id: u64) -> bool {
        self.claims.contains_key(&id) || self.is_releasing(id)
    }

    fn is_releasing(&self, id: u64) -> bool {
        self.releases.range((id, 0)..=(id, u64::MAX)).next().is_some()
    }

    #[cfg(feature = "cli")]
    pub(super) fn is_at_rest(&self) -> bool {
        self.claims.is_empty() && self.releases.is_empty()
    }

    pub(super) fn is_restoring(&self) -> bool {
        self.claims.values().any(|it| it.is_restored)
    }

    /// Whether a claim has met another's record.
    pub(super) fn needs_census(&self) -> bool {
        self.claims.values().any(|it| it.waited > 0)
    }

    pub(super) fn numbers(&self) -> Vec<(u64, u64)> {
        let claims = self.claims.iter().filter(|(_, it)| !it.is_gone);
        let claims = claims.map(|(&id, it)| (id, it.number));
        self.held.iter().map(|(&id, &number)| (id, number)).chain(claims).collect()
    }

    pub(super) fn releases(&self) -> Vec<(u64, u64)> {
        self.releases.iter().copied().collect()
    }

    pub(super) fn spawned(&mut self, id: u64) {
        if !self.holds(id) {
            let fresh = Claim {
                number: 0,
                stage: Stage::Due(0),
                is_restored: false,
                is_gone: false,
                waited: 0,
            };
            self.claims.entry(id).or_insert(fresh).is_gone = false;
        }
    }

    pub(super) fn restored(&mut self, id: u64, number: u64) {
        self.held.remove(&id);
        let asked = self.claims.get(&id).map(|it| it.stage).filter(|&it| it == Stage::Asked);
        let stage = asked.unwrap_or(Stage::Due(number));
        self.claims
            .insert(id, Claim { number, stage, is_restored: true, is_gone: false, waited: 0 });
    }

    /// The handoff has written the record.
    pub(super) fn arrived(&mut self, id: u64, number: u64) {
        self.claims.remove(&id);
        self.held.insert(id, number);
    }

    pub(super) fn despawned(&mut self, id: u64) {
        self.release(id, self.number(id).unwrap_or(0));
        match self.claims.get_mut(&id) {
            Some(claim) if claim.stage == Stage::Asked => (claim.is_gone, claim.number) = (true, 0),
            _ => self.forget(id),
        }
    }

    pub(super) fn release(&mut self, id: u64, number: u64) {
        self.releases.extend((number != 0).then_some((id, number)));
    }

    /// It is another host's concern now.
    pub(super) fn forget(&mut self, id: u64) {
        self.held.remove(&id);
        self.claims.remove(&id);
    }

    pub(super) fn pulse(&mut self) {
        for claim in self.claims.values_mut().filter(|it| it.stage == Stage::Waiting) {
            (claim.stage, claim.waited) = (Stage::Due(claim.number), claim.waited + 1);
        }
    }

    /// Adds up to `room` releases to a step. They are kept until [`Registry::released`], for saves.
    pub(super) fn ask_releases(&self, ops: &mut Vec<Op>, room: usize) -> Vec<(u64, u64)> {
        let mut asked = Vec::from_iter(self.releases.iter().copied().take(room));
        asked.dedup_by_key(|it| it.0);
        ops.extend(asked.iter().map(|&(id, number)| {
            Op::If(vec![Check::Modified(Key::Id(id), number)], vec![Op::Delete(Key::Id(id))])
        }));
        asked
    }

    pub(super) fn released(&mut self, asked: &[(u64, u64)]) {
        asked.iter().for_each(|it| _ = self.releases.remove(it));
    }

    /// Likewise claims. New players go first, since their logins wait.
    pub(super) fn ask_claims(&mut self, term: u64, ops: &mut Vec<Op>, room: usize) -> Vec<u64> {
        let due = self.claims.iter().filter(|(id, _)| !self.is_releasing(**id));
        let mut due = Vec::from_iter(due.filter_map(|(&id, claim)| match claim.stage {
            Stage::Due(revision) => Some((claim.is_restored, id, revision)),
            _ => None,
        }));
        due.sort_unstable();
        let ask = |(_, id, revision)| {
            self.claims.entry(id).and_modify(|it| it.stage = Stage::Asked);
            let put = Op::Put(Key::Id(id), Record::Id { term });
            ops.push(Op::If(vec![Check::Modified(Key::Id(id), revision)], vec![put]));
            id
        };
        due.into_iter().take(room).map(ask).collect()
    }

    /// `found` is the id's record after the step with this `revision`. Says whether the id is another's.
    pub(super) fn is_lost(
        &mut self,
        (id, found): (u64, Option<&Stored>),
        revision: u64,
        census: Option<&Census>,
        mirror: &Mirror,
    ) -> bool {
        let Some(claim) = self.claims.get_mut(&id).filter(|it| it.stage == Stage::Asked) else {
            return false;
        };
        let (modified, term) = match found {
            Some(&Stored { value: Record::Id { term }, modified, .. }) => (modified, term),
            other => (other.map_or(0, |it| it.modified), 0),
        };
        if modified == revision || claim.is_gone {
            match claim.is_gone {
                true if modified == revision => self.release(id, revision),
                true => {}
                false => _ = self.held.insert(id, revision),
            }
            self.claims.remove(&id);
            return false;
        }
        // A newer copy has come since the record was read, so this says nothing of it.
        if (1..claim.number).contains(&modified) {
            claim.stage = Stage::Due(claim.number);
            return false;
        }
        let is_orphan = mirror.is_over(term);
        // This copy was despawned after its save, and the id has been given out again. If that entity was
        // saved too, it has the first right.
        claim.is_restored &= found.is_none_or(|it| it.created <= claim.number) || !is_orphan;
        let is_vacant = census.zip(found).is_some_and(|(census, it)| census.is_vacant(it));
        let patience = if is_orphan { FAILOVER_WAIT } else { RELEASE_WAIT };
        claim.stage = if modified == 0
            || modified == claim.number
            || is_orphan && (claim.is_restored || is_vacant)
        {
            Stage::Due(modified)
        } else if claim.waited < patience && !claim.is_restored {
            Stage::Waiting
        } else {
            self.claims.remove(&id);
            return true;
        };
        false
    }
}

//! Handoffs, on the side that they leave and on the side that they reach.

use super::mirror::Mirror;
use super::orders::{Order, Refusal};
use super::records::{Check, Handoff, Key, Landing, Op, Parcel, Record};
use super::term::{Crossing, CrossingStage, MapStage, Term};

/// By default etcd takes 128 operations in a transaction, nested ones included, and 1.5 MiB.
pub(crate) const PARCEL_IDS: usize = 64;
pub(crate) const PARCEL_BYTES: usize = 768 << 10;
/// With a step unanswered for so many pulses, entities stay where they are.
const STALL: u32 = 10;

fn size(parcel: &Parcel) -> usize {
    let sessions = parcel.sessions.iter().map(|it| it.1.0.len() + 32).sum::<usize>();
    parcel.bytes.0.len() + sessions + 128 * parcel.ids.len() + 1024
}

impl Term {
    fn is_stalled(&self) -> bool {
        self.step.as_ref().is_some_and(|step| step.pulses >= STALL)
    }

    pub(super) fn cross(&mut self, ticket: u64, to: String, landing: Landing) {
        self.crossings.insert(ticket, Crossing { to, landing, stage: CrossingStage::Waiting });
    }

    /// Takes those that wait out of the world, if it `may_take`, and gives up on those that cannot go.
    pub(super) fn tend_crossings(&mut self, mirror: &Mirror, may_take: bool) {
        let (is_stalled, mut refused) = (self.is_stalled(), Vec::new());
        for (&ticket, crossing) in &mut self.crossings {
            let is_waiting = matches!(crossing.stage, CrossingStage::Waiting);
            let refusal = match (&crossing.stage, mirror.maps.get(&crossing.to)) {
                (CrossingStage::Taking(_) | CrossingStage::Frozen(_, Some(_)), _) => continue,
                (CrossingStage::Frozen(parcel, _), _) if parcel.ids.is_empty() => {
                    Refusal::IdIsTaken
                }
                (CrossingStage::Frozen(parcel, _), _)
                    if parcel.ids.len() > PARCEL_IDS || size(parcel) > PARCEL_BYTES =>
                {
                    Refusal::TooLarge
                }
                (_, None) => Refusal::UnknownMap,
                _ if self.maps.get(&crossing.to).is_some_and(|it| it.stage.is_closed()) => {
                    Refusal::UnknownMap
                }
                // It has nowhere to stay.
                _ if crossing.landing == Landing::Back => continue,
                _ if is_stalled => Refusal::EtcdIsAway,
                (_, Some(map))
                    if is_waiting && !mirror.is_running(map) && !map.value.base.is_final =>
                {
                    Refusal::Failover
                }
                _ => {
                    if is_waiting && may_take {
                        crossing.stage = CrossingStage::Taking(Vec::new());
                        self.orders.push_back(Order::Take { ticket });
                    }
                    continue;
                }
            };
            refused.push((ticket, refusal));
        }
        refused.into_iter().for_each(|(ticket, refusal)| self.refuse(ticket, refusal));
    }

    fn refuse(&mut self, ticket: u64, refusal: Refusal) {
        let Some(Crossing { to, stage, .. }) = self.crossings.remove(&ticket) else { return };
        let mut ids = Vec::new();
        if let CrossingStage::Frozen(parcel, _) = stage {
            ids.clone_from(&parcel.ids);
            if self.maps.get(&parcel.from).is_some_and(|it| it.stage == MapStage::Open) {
                self.put(parcel.from.clone(), parcel, None);
            } else {
                parcel.ids.iter().for_each(|&id| self.registry.despawned(id));
            }
        }
        self.orders.push_back(Order::Crossed { ticket, ids, to, outcome: Err(refusal) });
    }

    pub(super) fn put(&mut self, map: String, parcel: Parcel, landing: Option<Landing>) {
        if !parcel.ids.is_empty() {
            parcel.ids.iter().for_each(|&id| self.outdate(id));
            self.orders.push_back(Order::Put { map, parcel, landing });
        }
    }

    /// A copy of this id that is on its way out no longer counts.
    pub(super) fn outdate(&mut self, id: u64) {
        for crossing in self.crossings.values_mut() {
            match &mut crossing.stage {
                CrossingStage::Waiting => {}
                CrossingStage::Taking(outdated) => outdated.push(id),
                CrossingStage::Frozen(parcel, _) => parcel.ids.retain(|&it| it != id),
            }
        }
    }

    pub(super) fn frozen(&self) -> impl Iterator<Item = &Parcel> {
        self.crossings.values().filter_map(|crossing| match &crossing.stage {
            CrossingStage::Frozen(parcel, _) => Some(parcel),
            _ => None,
        })
    }

    pub(super) fn is_frozen(&self, id: u64) -> bool {
        self.frozen().any(|parcel| parcel.ids.contains(&id))
    }

    pub(super) fn taken(&mut self, ticket: u64, mut parcel: Option<Parcel>, is_fit: bool) {
        let Some(CrossingStage::Taking(outdated)) = self.crossings.get(&ticket).map(|it| &it.stage)
        else {
            return;
        };
        if let Some(parcel) = &mut parcel {
            parcel.ids.retain(|&id| !self.is_frozen(id));
        }
        // To the save, only what has outdated it before the cut counts.
        if let Some(saving) = &mut self.saving
            && let Some(mut stale) = saving.awaited.remove(&ticket)
            && let Some(mut parcel) = parcel.clone()
        {
            stale.extend(saving.ledger.frozen.iter().flat_map(|it| &it.ids));
            parcel.ids.retain(|id| !stale.contains(id));
            saving.ledger.frozen.push(parcel);
        }
        let Some(mut parcel) = parcel else { return self.refuse(ticket, Refusal::Vanished) };
        parcel.ids.retain(|id| !outdated.contains(id));
        self.crossings
            .entry(ticket)
            .and_modify(|it| it.stage = CrossingStage::Frozen(parcel, None));
        if !is_fit {
            self.refuse(ticket, Refusal::Unfit);
        }
    }

    /// Adds up to `room` handoffs to a step.
    pub(super) fn ask_crossings(&mut self, mirror: &Mirror, ops: &mut Vec<Op>, room: usize) {
        let (full, mut bytes) = (ops.len() + room, 0);
        for crossing in self.crossings.values_mut() {
            let CrossingStage::Frozen(parcel, asked @ None) = &mut crossing.stage else { continue };
            let Some(map) = mirror.maps.get(&crossing.to) else { continue };
            if parcel.ids.iter().any(|&id| self.registry.is_in_flux(id)) {
                continue;
            }
            bytes += size(parcel);
            if ops.len() == full || bytes > PARCEL_BYTES {
                return;
            }
            self.count += 1;
            *asked = Some((self.count, map.modified));
            let (to, landing) = (crossing.to.clone(), crossing.landing.clone());
            let mut checks = vec![Check::Modified(Key::Map(to.clone()), map.modified)];
            let handoff = Handoff { parcel: parcel.clone(), to, epoch: map.modified, landing };
            let mut puts =
                vec![Op::Put(Key::Handoff(self.epoch, self.count), Record::Handoff(handoff))];
            for &id in &parcel.ids {
                checks.push(Check::Modified(Key::Id(id), self.registry.number(id).unwrap_or(0)));
                puts.push(Op::Put(Key::Id(id), Record::Id { term: map.value.term }));
            }
            ops.push(Op::If(checks, puts));
        }
    }

    /// The mirror has the step that asked for them.
    pub(super) fn decide_crossings(&mut self, mirror: &Mirror, revision: u64) {
        let (mut gone, mut refused) = (Vec::new(), Vec::new());
        for (&ticket, crossing) in &mut self.crossings {
            let CrossingStage::Frozen(parcel, asked) = &mut crossing.stage else { continue };
            let Some((count, epoch)) = asked.take() else { continue };
            if mirror.has_handoff(self.epoch, count) {
                // One that a failover has brought here since is no part of the parcel any more.
                parcel.ids.iter().for_each(|&id| self.registry.forget(id));
                gone.push((ticket, parcel.ids.clone(), crossing.to.clone()));
            } else if mirror.maps.get(&crossing.to).is_some_and(|it| it.modified == epoch) {
                for &id in &parcel.ids {
                    self.registry.number(id).inspect(|&number| self.registry.restored(id, number));
                }
                refused.push(ticket);
            }
        }
        for (ticket, ids, to) in gone {
            self.crossings.remove(&ticket);
            self.orders.push_back(Order::Crossed { ticket, ids, to, outcome: Ok(revision) });
        }
        refused.into_iter().for_each(|ticket| self.refuse(ticket, Refusal::IdIsTaken));
    }

    /// Sends a parcel that has come to a closed map back to where it came from.
    pub(super) fn turn_back(&mut self, closed: &str, mut parcel: Parcel) {
        for &id in &parcel.ids {
            self.outdate(id);
            self.orders.push_back(Order::Evict(id));
        }
        let to = std::mem::replace(&mut parcel.from, closed.into());
        // The driver's tickets count up.
        let (ticket, stage) = (u64::MAX - self.next_count(), CrossingStage::Frozen(parcel, None));
        self.crossings.insert(ticket, Crossing { to, landing: Landing::Back, stage });
    }

    /// Those for a map that is not open yet, or no longer, are in the next owner's replay. Those
    /// for one that the game has just closed go back.
    pub(super) fn receive_handoffs(&mut self, mirror: &Mirror) {
        for (number, Handoff { parcel, to, epoch, landing }) in mirror.handoffs_after(self.seen) {
            match self.maps.get(to).filter(|it| it.epoch == *epoch).map(|it| it.stage) {
                Some(MapStage::Open) => {
                    parcel.ids.iter().for_each(|&id| self.registry.arrived(id, number));
                    self.put(to.clone(), parcel.clone(), Some(landing.clone()));
                }
                Some(stage) if stage.is_closed() && *landing != Landing::Back => {
                    parcel.ids.iter().for_each(|&id| self.registry.arrived(id, number));
                    self.turn_back(to, parcel.clone());
                }
                Some(stage) if stage.is_closed() => {
                    parcel.ids.iter().for_each(|&id| self.registry.release(id, number));
                }
                _ => {}
            }
        }
    }
}

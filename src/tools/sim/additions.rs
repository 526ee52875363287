//! Whether a client holds poses and slots as it should.

use super::client::Client;
use super::ledger::{Fact, digest_of_slot};
use super::truth::Truth;
use super::{Fault, ensure};
use crate::base::pose::Pose;
use crate::base::slot::{Readers, Slot};
use crate::base::wants::Wants;
use crate::client::Seen;

impl Fact {
    pub(super) fn has_pose(&self, pose: Pose) -> bool {
        self.z == pose.z && self.yaw.is_none_or(|it| it == pose.yaw)
    }

    /// Its slots, with each digest that the player `me` may not read as 0.
    fn slots_for(&self, me: &Fact, is_own: bool) -> [u64; Fact::SLOTS.len()] {
        let is_mate = self.group != 0 && self.group == me.group;
        std::array::from_fn(|index| match Fact::SLOTS[index].readers {
            Readers::Owner if !is_own => 0,
            Readers::Group if !is_own && !is_mate => 0,
            _ => self.slots[index],
        })
    }
}

impl Client {
    /// Whatever may be late, all that the last frame has told is true, and is for this player.
    pub(super) fn check_told_additions(&self, id: usize, truth: &Truth<'_>) -> Result<(), Fault> {
        let update = self.view.update();
        let placed = update.appear.iter().copied().chain(update.moves.iter().map(|it| it.id));
        for seen in placed.filter_map(|it| self.view.get(it)) {
            ensure!(self.has_true_pose(seen, truth), "it is told a wrong pose; {seen:?}");
        }
        for &(other, slot) in &update.slots {
            let told = digest_of_slot(self.view.get(other).map_or(&[], |it| it.slot(slot)));
            let index = Fact::SLOTS.iter().position(|&it| it == slot).ok_or("an unknown slot")?;
            let is_true = readings(id, other as usize, truth).any(|it| it[index] == told);
            ensure!(is_true, "it is told a slot that is wrong or not for it; {slot:?} of {other}");
        }
        Ok(())
    }

    /// For a view with no budget or level of detail, unless it is at rest.
    pub(super) fn check_held_additions(&self, id: usize, truth: &Truth<'_>) -> Result<(), Fault> {
        for seen in self.view.entities().chain(self.view.me()) {
            ensure!(self.has_true_pose(seen, truth), "it holds a wrong pose; {seen:?}");
            let held = Fact::SLOTS.map(|it: Slot| digest_of_slot(seen.slot(it)));
            let is_true = match self.view.wants().contains(Wants::SLOTS) {
                true => readings(id, seen.id as usize, truth).any(|it| it == held),
                false => seen.slots.is_empty(),
            };
            ensure!(is_true, "it holds wrong slots; {seen:?}");
        }
        Ok(())
    }

    fn has_true_pose(&self, seen: &Seen, truth: &Truth<'_>) -> bool {
        if !self.view.wants().contains(Wants::POSE) {
            return seen.pose == Pose::default();
        }
        let mut facts = truth.facts(seen.id as usize);
        facts.any(|it| it.spot.is_some_and(|it| it.pos == seen.pos) && it.has_pose(seen.pose))
    }
}

/// What the player `id` may read of `other`, for each choice among the open facts of both.
fn readings(
    id: usize,
    other: usize,
    truth: &Truth<'_>,
) -> impl Iterator<Item = [u64; Fact::SLOTS.len()]> {
    let (own, theirs) = (truth.facts(id), truth.facts(other));
    own.flat_map(move |me| theirs.clone().map(move |it| it.slots_for(me, id == other)))
}

//! What a client needs to foresee the fate of its steps.

use super::Shard;
use crate::base::limits;
use crate::base::step_rules::StepRules;
use crate::base::wants::Wants;

impl Shard {
    fn predicts(&self, slot: u32) -> bool {
        let extra = self.store.bodies[slot as usize].extra.as_ref();
        extra.is_some_and(|it| it.wants.contains(Wants::PREDICTION))
    }

    #[inline(never)]
    pub(super) fn answer_step(&mut self, slot: u32, number: u16) {
        if self.predicts(slot) {
            self.edit_viewer(slot, |viewer| viewer.asides().answer(number));
        }
    }

    /// Call it after a change to anything that [`Shard::rules_of`] reads. What is as before is not told.
    #[inline]
    pub(super) fn tell_rules(&mut self, slot: u32) {
        if self.predicts(slot) {
            let rules = self.rules_of(slot);
            self.edit_viewer(slot, |viewer| viewer.asides().set_rules(rules));
        }
    }

    /// Likewise for all who ride the entity too, since one may steer it.
    pub(super) fn retell_rules(&mut self, slot: u32) {
        self.tell_rules(slot);
        if self.is_tied(slot) {
            self.for_each_aboard(slot, Shard::tell_rules);
        }
    }

    fn rules_of(&mut self, slot: u32) -> StepRules {
        let (helm, map) = (self.helm_of(slot), self.instance.rules);
        let lead = helm.map_or(slot, |(lead, _)| lead);
        let occupancy = self.footprint(lead).is_some();
        let mover = &self.store.body(lead).extra().mover;
        StepRules {
            crosses: mover.crosses,
            euclidean: map.euclidean,
            cut_corners: map.cut_corners,
            occupancy,
            solid_actors: occupancy && map.solid_actors,
            rooted: mover.rooted,
            carried: helm.is_none(),
            steers: helm.filter(|_| lead != slot).map(|(_, offset)| offset),
            grants: mover.grants.map(|grant| grant.map(|it| (it.range, it.until_ms))),
        }
    }

    /// The tick with these low bits, if a map's history could still have it. 0 stands for none.
    pub(super) fn recent_tick(&self, low: u32) -> Option<u64> {
        let age = (self.now.tick as u32).wrapping_sub(low);
        let is_recent = low != 0 && age as usize <= limits::HISTORY_TICKS;
        self.now.tick.checked_sub(age.into()).filter(|_| is_recent)
    }
}

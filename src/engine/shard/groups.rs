//! Moves a carrier and its riders as one: to another strip, or to another map.

use std::sync::Arc;

use super::footing::Landing;
use super::parts::flag;
use super::{Instance, Shard};
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::engine::cells::Ghost;
use crate::engine::op::{EntityOp, Spawn};

impl Shard {
    /// Promises each group that another strip should have, if it can have all of it. `border.leads` has
    /// the leads that stand outside this one, and the ghosts from `known` on are this tick's.
    pub(super) fn promise_groups(&mut self, known: usize) {
        let (mut leads, mut group) =
            (std::mem::take(&mut self.border.leads), std::mem::take(&mut self.border.group));
        let boarders = self.border.boarders.iter().filter_map(|&it| self.find(it));
        leads.extend(boarders.filter_map(|it| self.chain_from(it).last()));
        let (mut last, mut convoy, mut room) = (None, 0, 0);
        for lead in leads.drain(..) {
            self.list_group(lead, &mut group);
            let to = self.strip_for(&group);
            if last.replace(to) != Some(to) {
                (convoy, room) = self.next_convoy(to, known);
            }
            let bodies = group.iter().map(|&it| &self.store.bodies[it as usize]);
            let owners = (self.owner(), self.instance.owner(to));
            if room == 0
                || bodies.clone().any(|it| it.is(flag::OVERDUE))
                || !self.env.routes.hand_over_together(bodies.map(|it| it.handle), owners)
            {
                continue;
            }
            room = room.saturating_sub(group.len());
            for &slot in &group {
                self.border.ghosts.push(Ghost { slot, to: to as u8, is_listed: true, convoy });
                self.store
                    .body(slot)
                    .ties()
                    .boarding
                    .iter_mut()
                    .for_each(|it| it.has_missed = true);
            }
        }
        (self.border.leads, self.border.group) = (leads, group);
    }

    /// The entity leaves its own carrier, and takes its riders along. `to` is on that map.
    pub(super) fn move_group_to_map(
        &mut self,
        slot: u32,
        instance: Arc<Instance>,
        (to, landing): (Pos, Landing),
    ) -> Result<()> {
        let group = self.group_of(slot);
        let admitted = group.iter().take_while(|_| instance.admit()).count();
        if admitted < group.len() {
            (0..admitted).for_each(|_| instance.dismiss());
            return Err(Error::UnknownMap);
        }
        self.leave_carrier(slot);
        // A recording has each of them leave and arrive by itself.
        group[1..].iter().for_each(|&rider| self.note(rider, |_| EntityOp::Detach));
        let leave = |member| {
            self.void_steps(member);
            self.note(member, |_| EntityOp::Leave);
            let mut migrant = self.depart(member);
            migrant.leave_for(to, landing == Landing::WhereFree);
            if migrant.body.is(flag::TIED) {
                // Each that arrives enters itself again.
                migrant.body.ties().riders.clear();
            }
            migrant
        };
        let migrants = Vec::from_iter(group.into_iter().map(leave));
        self.border.see_off(migrants, instance);
        Ok(())
    }

    /// For those who came in one command with their carrier.
    pub(super) fn spawn_riders(&mut self, riders: Vec<Spawn>) {
        for rider in riders {
            let entity = rider.entity;
            self.spawn(entity, rider);
            self.env.routes.delivered(entity.handle);
        }
        // They could be named before that command was sent.
        std::mem::take(&mut self.border.early).into_iter().for_each(|it| self.receive(it));
    }
}

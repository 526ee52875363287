//! What a rider's steps do: they move its carrier if it has the steering, and otherwise only turn it.

use super::Shard;
use super::parts::flag;
use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::{Dir, Pos};
use crate::base::pose::Posing;
use crate::engine::cells::Gait;
use crate::engine::movement::Speeds;

impl Shard {
    fn is_rooted(&self, slot: u32) -> bool {
        self.store.bodies[slot as usize].extra.as_ref().is_some_and(|it| it.mover.rooted)
    }

    /// The lead that a rider's steps move, and the rider's offset from it. Each carrier in between must
    /// steer too.
    pub(super) fn helm_of(&self, slot: u32) -> Option<(u32, (i32, i32))> {
        let (mut at, mut offset) = (slot, (0, 0));
        while let Some(ride) = self.ride_of(at) {
            (ride.steers && !self.is_rooted(at)).then_some(())?;
            offset = (offset.0 + ride.offset.0, offset.1 + ride.offset.1);
            at = self.find(ride.carrier)?;
        }
        Some((at, offset))
    }

    /// Whether a player has the steering of this entity.
    #[inline]
    pub(super) fn is_steered(&self, slot: u32) -> bool {
        self.is_tied(slot) && self.has_pilot(slot)
    }

    fn has_pilot(&self, slot: u32) -> bool {
        let mut steering =
            self.riders_of(slot).filter(|&it| self.ride_of(it).is_some_and(|it| it.steers));
        steering.any(|it| self.store.bodies[it as usize].is(flag::PLAYER) || self.has_pilot(it))
    }

    /// Whether its behaviour must wait, since another decides where it goes.
    #[inline]
    pub(super) fn is_led(&self, slot: u32) -> bool {
        self.ride_of(slot).is_some() || self.is_steered(slot)
    }

    /// The step has the rider's current reset number.
    pub(super) fn step_aboard(&mut self, slot: u32, step: &Step) {
        let is_turn = step.mode == Mode::Turn;
        // The carrier may have moved since the client sent it, so a turn is not held to its position.
        if let Some((lead, (dx, dy))) = self.helm_of(slot)
            && (is_turn || self.instance.grid.contains(step.to))
        {
            let to = if is_turn {
                self.store.pos(lead)
            } else {
                Pos::new(step.to.x - dx, step.to.y - dy)
            };
            return self.take_step(lead, &Step { to, ..*step }, slot);
        }
        let from = self.store.pos(slot);
        // Its height is its carrier's.
        let step = &Step { posing: Posing { z: None, ..step.posing }, ..*step };
        if is_turn || step.to == from && matches!(step.mode, Mode::Walk | Mode::Run) {
            let gait =
                Gait { mode: Mode::Turn, face: step.face, dir: Dir::code(step.dir), speed: 0 };
            self.prepare_pose(slot, step.posing);
            return self.stride(slot, from, gait);
        }
        let reason = match self.judge_step(slot, step) {
            Err(reason @ (Reason::Outside | Reason::NotGranted)) => reason,
            _ => Reason::TooFar,
        };
        self.refuse_step(slot, reason);
    }

    /// Steps that were aimed from the entity's old position no longer count, whoever sent them.
    #[inline(never)]
    pub(super) fn overrule_pilots(&mut self, slot: u32) {
        self.for_each_aboard(slot, |shard, rider| {
            if shard.ride_of(rider).is_some_and(|it| it.steers) {
                shard.void_steps(rider);
            }
        });
    }

    /// Tells the clients of the entity, and of all who ride it, how fast their steps may be now.
    pub(super) fn retell_speeds(&mut self, slot: u32) {
        self.retell_rules(slot);
        if self.is_tied(slot) {
            self.tell_speeds(slot);
            self.for_each_aboard(slot, Shard::tell_speeds);
        }
    }

    fn tell_speeds(&mut self, slot: u32) {
        let speeds = self.ride_of(slot).map(|_| match self.helm_of(slot) {
            Some((lead, _)) if !self.is_rooted(lead) => self.store.bodies[lead as usize].speeds,
            _ => Speeds::ROOTED,
        });
        if std::mem::replace(&mut self.store.body(slot).ties().speeds, speeds) != speeds {
            self.edit_viewer(slot, |viewer| viewer.tell_speeds = true);
        }
    }
}

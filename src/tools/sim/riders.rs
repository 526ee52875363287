//! What an op leads to for a carrier and all who ride it.
//!
//! A group's commands share one queue, so they apply in the order given. That does not hold while it is
//! between two maps, or while an attach waits, and then most ops have no forecast.

use super::foresight::{Forecast, Foresight, Grant, Outcome, STALE_RESET, grant_for};
use super::ledger::{Fact, Seat, Spot};
use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::Pos;
use crate::base::ride::Ride;
use crate::base::tile_class::TileClass;
use crate::engine::op::EntityOp;

/// Well within the world's limits on riders.
const LARGEST_GROUP: usize = 8;

/// By id. The entity that the op names need not be among them.
pub(super) type Forecasts = Vec<(usize, Forecast)>;

impl Foresight<'_> {
    pub(super) fn for_all(&self, op: &EntityOp) -> Option<Forecasts> {
        let lead = self.seats.lead_of(self.id);
        let (group, rides) = (self.seats.group_of(lead), lead != self.id);
        group.iter().all(|&it| self.of(it).is_free()).then_some(())?;
        let is_lead_move = !rides
            && matches!(
                op,
                EntityOp::Place(..)
                    | EntityOp::PlaceAs(..)
                    | EntityOp::Teleport(..)
                    | EntityOp::ChangeMap(..)
            );
        if group.len() > 1
            && !is_lead_move
            && group.iter().any(|&it| self.tracks[it].is_travelling())
        {
            return None;
        }
        let mut next = match op {
            EntityOp::Attach(ride) => self.attach(ride)?,
            EntityOp::Move(..) if rides => return None,
            EntityOp::Place(..)
            | EntityOp::PlaceAs(..)
            | EntityOp::KnockBack(..)
            | EntityOp::WalkTo(_)
                if rides =>
            {
                self.only(Outcome::Refused)
            }
            EntityOp::Step(step) if rides => return self.step_aboard(step),
            EntityOp::Detach if rides => self.set_down()?,
            _ => self.op(op)?,
        };
        let ends = matches!(op, EntityOp::Kill | EntityOp::Despawn);
        let jumps =
            matches!(op, EntityOp::Teleport(..) | EntityOp::ChangeMap(..) | EntityOp::Recall);
        if rides && (ends || jumps) && !next.facts.is_empty() {
            next.facts.iter_mut().for_each(|fact| fact.looks.seat = None);
            next.outcomes.insert(0, Outcome::Detached);
        }
        if ends {
            let set_down = |(id, _)| Some((id, self.of(id).set_down()?));
            let riders = self.seats.riders_of(self.id).map(set_down);
            return riders.chain([Some((self.id, next))]).collect();
        }
        self.with_riders(next)
    }

    fn of(&self, id: usize) -> Foresight<'_> {
        Foresight { id, ..*self }
    }

    fn only(&self, outcome: Outcome) -> Forecast {
        Forecast { role: self.roles[self.id], facts: Vec::new(), outcomes: vec![outcome] }
    }

    /// Where one that may not cross the ground ends up depends on the doors.
    fn set_down(&self) -> Option<Forecast> {
        let facts = vec![self.looking(|it| it.seat = None)];
        let stays = self.roles[self.id].crosses.contains(TileClass::Ground);
        stays.then(|| Forecast { facts, ..self.only(Outcome::Detached) })
    }

    /// `next` for the entity, and the same move for all who ride it.
    fn with_riders(&self, next: Forecast) -> Option<Forecasts> {
        let (before, after) = (self.last(), next.facts.last().copied());
        let mut all = vec![(self.id, next)];
        let Some(after) = after.filter(|it| (it.spot, it.z) != (before.spot, before.z)) else {
            return Some(all);
        };
        for (id, seat) in self.seats.riders_of(self.id) {
            let (rider, there) = (self.of(id), after.spot?);
            let to = Spot { pos: seat.on(there.pos), ..there };
            let mut next =
                Forecast { role: self.roles[id], facts: Vec::new(), outcomes: Vec::new() };
            if after.spot == before.spot {
                next.facts.push(rider.last());
            } else if after.teleports == before.teleports {
                next.facts.push(rider.walked(to, to.pos)?);
            } else {
                rider.jump(&mut next, to)?;
            }
            let last = next.facts.last_mut()?;
            (last.is_awaited, last.z, last.yaw) = (after.is_awaited, after.z, None);
            if last.stay != rider.last().stay {
                next.role.home_pose = (after.z, None);
            }
            all.extend(rider.with_riders(next)?);
        }
        Some(all)
    }

    fn attach(&self, ride: &Ride) -> Option<Forecast> {
        let (carrier, own) = (ride.carrier.id() as usize, self.seats.group_of(self.id));
        if own.contains(&carrier) {
            return Some(self.only(Outcome::Refused));
        }
        let (life, lead) = (self.life_of(ride.carrier)?, self.seats.lead_of(carrier));
        let (old, others) = (self.seats.carrier_of(self.id), self.seats.group_of(lead));
        // Whatever is still to move either of them would race the attach.
        let is_certain = self.tracks[carrier].is_settled()
            && others.iter().all(|&it| self.of(it).is_free())
            && (old.is_none() || others.contains(&self.id))
            && own.len() + others.len() <= LARGEST_GROUP;
        let there = self.tracks[carrier]
            .last()
            .spot
            .filter(|it| is_certain && self.last().is_on(it.map))?;
        let offset = [ride.offset.0.try_into().ok()?, ride.offset.1.try_into().ok()?];
        let seat = Seat { carrier: life, offset, steers: ride.steers };
        let seated = self.looking(|it| it.seat = Some(seat));
        let seated = self.landed(seated, Spot { pos: seat.on(there.pos), ..there })?;
        let leaves = old.filter(|&it| it != carrier).map(|_| Outcome::Detached);
        Some(Forecast {
            role: self.roles[self.id],
            facts: vec![Fact {
                is_awaited: true,
                z: self.tracks[carrier].last().z,
                yaw: None,
                ..seated
            }],
            outcomes: leaves.into_iter().chain([Outcome::Attached]).collect(),
        })
    }

    fn step_aboard(&self, step: &Step) -> Option<Forecasts> {
        if let Some(reset) = step.reset {
            return (reset == STALE_RESET).then(Vec::new);
        }
        let (here, is_turn) = (self.last().spot?, step.mode == Mode::Turn);
        let has = |outcome| Some(vec![(self.id, self.only(outcome))]);
        if !is_turn && !self.arenas[here.map].whole().contains(step.to) {
            return has(Outcome::Corrected(Reason::Outside));
        }
        if let Some((lead, offset)) = self.seats.helm_of(self.id, &|it| self.roles[it].is_rooted) {
            let (lead, aim) = (self.of(lead), if is_turn { here.pos } else { step.to });
            let to = Pos::new(aim.x - offset.x, aim.y - offset.y);
            let next = lead.op(&EntityOp::Step(Step { to, ..*step }))?;
            return match next.outcomes[..] {
                [corrected @ Outcome::Corrected(_)] => has(corrected),
                _ => lead.with_riders(next),
            };
        }
        has(match grant_for(step.mode).map(|index| self.roles[self.id].grants[index]) {
            None if is_turn || step.to == here.pos => Outcome::Moved(here.pos),
            Some(Grant::Unknown) => return None,
            Some(Grant::None) => Outcome::Corrected(Reason::NotGranted),
            _ => Outcome::Corrected(Reason::TooFar),
        })
    }
}

//! Riders in the model: a rider is wherever its carrier is, plus its offset.

use nearcast::client::View;
use nearcast::{Dir, Event, Face, Mode, Pos, Pose, Reason, Wants};

use super::ops::Op;
use super::{Eye, Id, Model, tile_of};

const LONGEST_CHAIN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ride {
    pub carrier: Id,
    pub offset: (i32, i32),
    pub steers: bool,
}

/// A rider, a carrier, and whether it got on or off.
pub(super) type Seating = (Id, Id, bool);

impl Model {
    pub(super) fn riders_of(&self, id: Id) -> Vec<Id> {
        let rides_it = |other: &&Id| self.bodies[other].ride.is_some_and(|it| it.carrier == id);
        self.bodies.keys().filter(rides_it).copied().collect()
    }

    /// Where the rider `id` sits if its carrier is at `pos`.
    fn seat(&self, id: Id, pos: Pos) -> Pos {
        let body = &self.bodies[&id];
        let (size, (dx, dy)) = (self.grounds[body.map].size, body.ride.unwrap().offset);
        Pos::new((pos.x + dx).clamp(0, size.0 - 1), (pos.y + dy).clamp(0, size.1 - 1))
    }

    fn height(&self, id: Id) -> usize {
        self.riders_of(id).into_iter().map(|it| 1 + self.height(it)).max().unwrap_or(0)
    }

    pub(super) fn attach(&mut self, id: Id, ride: Ride) -> Option<()> {
        let (body, carrier) = (self.bodies.get(&id)?, self.bodies.get(&ride.carrier)?);
        let below = |it: &Id| Some(self.bodies[it].ride?.carrier);
        let chain = Vec::from_iter(std::iter::successors(Some(ride.carrier), below));
        let is_allowed = !chain.contains(&id) && chain.len() + self.height(id) <= LONGEST_CHAIN;
        (body.map == carrier.map && is_allowed).then_some(())?;
        let (from, there) = (body.pos, carrier.pos);
        let z = Some(carrier.added.pose.z());
        if body.ride.is_some_and(|old| old.carrier != ride.carrier) {
            self.detach(id)?;
        }
        self.bodies.get_mut(&id)?.ride = Some(ride);
        self.seatings.push((id, ride.carrier, true));
        let seat = self.seat(id, there);
        if seat == from {
            return self.turn(id, z, None);
        }
        self.strike(id, z, None);
        self.shift(id, seat, Mode::Teleport, None)
    }

    pub(super) fn detach(&mut self, id: Id) -> Option<()> {
        let ride = self.bodies.get_mut(&id)?.ride.take();
        self.seatings.extend(ride.map(|it| (id, it.carrier, false)));
        Some(())
    }

    /// All who ride `id`, directly or not, make this move to their seats.
    pub(super) fn carry(&mut self, id: Id, mode: Mode, heading: Option<(Face, Dir)>) -> Option<()> {
        let pos = self.bodies[&id].pos;
        self.riders_of(id).into_iter().try_for_each(|rider| {
            self.shift_alone(rider, self.seat(rider, pos), mode, heading)?;
            self.carry(rider, mode, heading)
        })
    }

    /// All who ride `id` take its height and its yaw.
    pub(super) fn lift_riders(&mut self, id: Id) {
        let pose = self.bodies[&id].added.pose;
        for rider in self.riders_of(id) {
            self.strike(rider, Some(pose.z()), Some(pose.yaw()));
            self.lift_riders(rider);
        }
    }

    /// Its riders follow `id` to the map that it has just come to.
    pub(super) fn ferry(&mut self, id: Id) {
        let (map, pos) = (self.bodies[&id].map, self.bodies[&id].pos);
        for rider in self.riders_of(id) {
            self.bodies.get_mut(&rider).unwrap().map = map;
            self.land(rider, map, self.seat(rider, pos));
        }
    }

    /// Whom a step of `id` moves, and where to. None for a passenger.
    fn helm(&self, id: Id, mode: Mode, to: Pos) -> Option<(Id, Pos)> {
        let Some(Ride { carrier, offset: (dx, dy), steers }) = self.bodies[&id].ride else {
            return Some((id, to));
        };
        let to = if mode == Mode::Turn {
            self.bodies[&carrier].pos
        } else {
            Pos::new(to.x - dx, to.y - dy)
        };
        self.helm(carrier, mode, to).filter(|_| steers)
    }

    /// Whom the step moves, how and where to, or why not. None if the rules allow either answer.
    pub(super) fn judge_anyone(
        &self,
        id: Id,
        mode: Mode,
        to: Pos,
    ) -> Option<Result<(Id, Mode, Pos), Reason>> {
        let body = &self.bodies[&id];
        if mode != Mode::Turn && !self.grounds[body.map].contains(to) {
            return Some(Err(Reason::Outside));
        }
        Some(match (self.helm(id, mode, to), mode) {
            (Some((lead, to)), _) => self.judge(lead, mode, to)?.map(|()| (lead, mode, to)),
            (None, Mode::Turn) => Ok((id, Mode::Turn, body.pos)),
            (None, Mode::Walk | Mode::Run) if to == body.pos => Ok((id, Mode::Turn, to)),
            (None, Mode::Charge) if body.purse.charge.is_none() => Err(Reason::NotGranted),
            (None, Mode::Teleport) if body.purse.teleport.is_none() => Err(Reason::NotGranted),
            (None, _) => Err(Reason::TooFar),
        })
    }

    pub(super) fn step(
        &mut self,
        id: Id,
        (mode, to): (Mode, Pos),
        heading: Option<(Face, Dir)>,
        pose: Option<Pose>,
    ) -> Option<()> {
        match self.judge_anyone(id, mode, to)? {
            Ok((mover, mode, to)) => {
                let body = self.bodies.get_mut(&mover)?;
                body.purse.pay(mode, body.pos, to);
                body.lately.steps += 1;
                let may_climb = body.ride.is_none() && !self.grounds[body.map].z_from_game;
                self.strike(mover, pose.filter(|_| may_climb).map(Pose::z), pose.map(Pose::yaw));
                let beyond = self.enter_portal(mover, mode, to);
                self.shift(mover, to, mode, heading)?;
                beyond.map_or(Some(()), |(map, pos)| self.change_map(mover, map, pos))
            }
            Err(reason) => self.bodies.get_mut(&id).map(|it| it.lately.refusals.push(reason)),
        }
    }

    /// Whether `op` has a rider get off inside a wall, or a spectator come back where there is no room.
    /// The rules leave open which of the nearest tiles it then takes.
    pub(super) fn is_in_doubt(&self, op: &Op) -> bool {
        let is_walled_in = |id: &Id| {
            let body = &self.bodies[id];
            body.ride.is_some() && self.grounds[body.map].stops(body.crosses, tile_of(body.pos))
        };
        match op {
            Op::Detach(id) => is_walled_in(id),
            Op::Spectate(id, Eye::Own) if self.bodies[id].eye != Eye::Own => {
                let body = &self.bodies[id];
                let (ground, tile) = (&self.grounds[body.map], tile_of(body.pos));
                let is_taken =
                    self.on_map(body.map).any(|it| it.0 != *id && tile_of(it.1.pos) == tile);
                ground.occupancy && (is_taken || ground.stops(body.crosses, tile))
            }
            Op::Despawn(id) => self.riders_of(*id).iter().any(is_walled_in),
            _ => self.is_portal_in_doubt(op),
        }
    }

    pub(super) fn check_seatings(&self, events: &[Event]) {
        let seating = |event: &Event| match event {
            Event::Attached { entity, carrier, .. } => Some((entity.id(), carrier.id(), true)),
            Event::Detached { entity, carrier, .. } => Some((entity.id(), carrier.id(), false)),
            _ => None,
        };
        let (mut told, mut due) =
            (Vec::from_iter(events.iter().filter_map(seating)), self.seatings.clone());
        told.sort_unstable();
        due.sort_unstable();
        assert_eq!(told, due, "who got on and off (left) is not as in the model (right)");
    }

    /// However far behind a client is, it holds each rider on its seat, and if it asks knows of just those.
    pub(super) fn check_seats(&self, view: &View, context: &str) {
        let mut due = Vec::new();
        for rider in view.entities().chain(view.me()) {
            let ride = self.bodies[&rider.id].ride;
            if let Some(carrier) = ride.and_then(|it| view.get(it.carrier)) {
                due.extend(ride.map(|it| (rider.id, it.carrier, it.offset, it.steers)));
                assert_eq!(
                    rider.pose.z(),
                    carrier.pose.z(),
                    "{context}: the height of {}",
                    rider.id
                );
                let seat = self.seat(rider.id, carrier.pos);
                assert_eq!(
                    rider.pos, seat,
                    "{context}: {} is off its seat on {}",
                    rider.id, carrier.id
                );
            }
        }
        due.retain(|_| view.wants().contains(Wants::RIDES));
        due.sort_unstable();
        let mut told =
            Vec::from_iter(view.rides().map(|it| (it.rider, it.carrier, it.offset, it.steers)));
        told.sort_unstable();
        assert_eq!(told, due, "{context}: the rides (left) are not the model's (right)");
    }
}

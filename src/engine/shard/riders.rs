//! Riders: getting on and off, and going along with each move of the carrier.
//!
//! A *group* is an entity and all who ride it, directly or not. The one at the bottom, which rides
//! nothing, is its *lead*. One shard owns a whole group, so every snapshot has each rider on its seat.
//! Only on a closed map, whose entities go one by one, can a carrier or a rider be missing.

use super::Shard;
use super::parts::{Migrant, flag};
use super::zones::Contact;
use crate::base::entity::{Entity, Face, Mode};
use crate::base::error::{Error, Result, within_limit};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::base::pose::{Pose, Posing};
use crate::base::ride::Ride;
use crate::engine::cells::Gait;
use crate::engine::op::EntityOp;

impl Shard {
    #[inline]
    pub(super) fn is_tied(&self, slot: u32) -> bool {
        self.store.bodies[slot as usize].is(flag::TIED)
    }

    #[inline]
    pub(super) fn ride_of(&self, slot: u32) -> Option<Ride> {
        if self.is_tied(slot) { self.store.state.profiles.at(slot).traits().ride } else { None }
    }

    /// Like `slot_of`, for an entity that may be long gone.
    pub(super) fn find(&self, entity: Entity) -> Option<u32> {
        self.slot_of(entity).filter(|&slot| self.store.state.profiles.at(slot).is(entity))
    }

    /// The entity itself, its carrier, and so on down to the lead.
    pub(super) fn chain_from(&self, slot: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(slot), |&at| self.find(self.ride_of(at)?.carrier))
    }

    pub(super) fn riders_of(&self, slot: u32) -> impl Iterator<Item = u32> {
        let riders =
            self.store.bodies[slot as usize].ties_if_any().map_or(&[][..], |it| &it.riders);
        riders.iter().filter_map(|&rider| self.find(rider))
    }

    /// Makes `group` the entity and all who ride it, each after its own carrier.
    pub(super) fn list_group(&self, slot: u32, group: &mut Vec<u32>) {
        group.clear();
        group.push(slot);
        let mut done = 0;
        while let Some(&carrier) = group.get(done) {
            group.extend(self.riders_of(carrier));
            done += 1;
        }
    }

    pub(super) fn group_of(&self, slot: u32) -> Vec<u32> {
        let mut group = Vec::new();
        self.list_group(slot, &mut group);
        group
    }

    /// Visits all who ride the entity, each after its own carrier. `visit` must leave them seated.
    pub(super) fn for_each_aboard(&mut self, slot: u32, mut visit: impl FnMut(&mut Shard, u32)) {
        let mut group = std::mem::take(&mut self.border.group);
        self.list_group(slot, &mut group);
        group[1..].iter().for_each(|&rider| visit(self, rider));
        self.border.group = group;
    }

    #[inline]
    pub(super) fn check_afoot(&self, slot: u32) -> Result<()> {
        #[cold]
        fn rides(id: u64, carrier: u64) -> Error {
            Error::Invalid(format!(
                "entity {id} rides {carrier}: move its carrier, or detach it first"
            ))
        }
        match self.ride_of(slot) {
            Some(ride) => Err(rides(self.store.entity(slot).id, ride.carrier.id)),
            None => Ok(()),
        }
    }

    /// Whether the entity, with all who ride it, may ride `carrier`.
    pub(super) fn check_seat(&self, slot: u32, carrier: u32) -> Result<()> {
        if self.chain_from(carrier).any(|it| it == slot) {
            let [id, to] = [slot, carrier].map(|it| self.store.entity(it).id);
            return Err(Error::Invalid(format!(
                "entity {id} cannot ride {to}: that makes a circle"
            )));
        }
        let group = self.group_of(slot);
        let height = self.chain_from(group[group.len() - 1]).take_while(|&it| it != slot).count();
        let is_aboard = self.chain_from(slot).last() == self.chain_from(carrier).last();
        self.check_load(carrier, if is_aboard { 0 } else { group.len() }, height + 1)
    }

    /// Whether `carrier` can take `count` more riders, stacked `height` high.
    fn check_load(&self, carrier: u32, count: usize, height: usize) -> Result<()> {
        if self.store.bodies[carrier as usize].is(flag::DEAD) {
            let id = self.store.entity(carrier).id;
            return Err(Error::Invalid(format!("entity {id} was killed, and carries no one")));
        }
        let (depth, lead) = self.chain_from(carrier).enumerate().last().unwrap_or((0, carrier));
        within_limit("the riders in one chain", depth + height, limits::RIDE_CHAIN)?;
        within_limit(
            "the riders of one carrier",
            self.group_of(lead).len() - 1 + count,
            limits::RIDERS,
        )
    }

    fn seat_on(&self, carrier: u32, ride: &Ride) -> Pos {
        self.instance.grid.nearest(ride.seat(self.store.pos(carrier)))
    }

    fn add_rider(&mut self, carrier: u32, rider: Entity) {
        let riders = &mut self.store.body(carrier).ties().riders;
        if let Err(at) = riders.binary_search(&rider) {
            riders.insert(at, rider);
        }
    }

    /// The seat has passed [`Shard::check_seat`].
    pub(super) fn mount(&mut self, slot: u32, carrier: u32, ride: Ride) {
        if self.ride_of(slot).is_some_and(|old| old.carrier != ride.carrier) {
            self.unseat(slot, false);
        }
        self.leave_tile(self.store.pos(slot), self.footprint(slot));
        let (entity, seat) = (self.store.entity(slot), self.seat_on(carrier, &ride));
        self.add_rider(carrier, entity);
        self.store.body(slot).ties();
        self.store.edit_traits(slot, |traits| traits.ride = Some(ride));
        self.store.set_carrier(slot, carrier);
        self.note(slot, |_| EntityOp::Attach(Box::new(ride)));
        self.overrule(slot);
        self.retell_speeds(slot);
        self.emit(Event::Attached { entity, carrier: ride.carrier });
        let height = Posing { z: Some(self.store.pose(carrier).z), yaw: None };
        if seat == self.store.pos(slot) {
            self.pose_in_place(slot, height);
        } else {
            self.prepare_pose(slot, height);
            self.jump(slot, seat);
        }
    }

    fn jump(&mut self, slot: u32, to: Pos) {
        let gait = Gait { mode: Mode::Teleport, face: Face::Forward, dir: Dir::NONE, speed: 0 };
        self.force(slot, to, Contact::Stands, |_| gait);
    }

    pub(super) fn detach(&mut self, slot: u32) {
        self.call_off_boarding(slot);
        self.unseat(slot, true);
    }

    /// For one that is about to be put elsewhere, so that a wall does not matter.
    #[inline]
    pub(super) fn leave_carrier(&mut self, slot: u32) {
        if self.is_tied(slot) {
            self.call_off_boarding(slot);
            self.unseat(slot, false);
        }
    }

    /// For one that is about to be killed or despawned. Returns those who ride it directly, for
    /// [`Shard::set_down`] once its own tile is free.
    #[inline]
    pub(super) fn break_ties(&mut self, slot: u32) -> Vec<u32> {
        self.leave_carrier(slot);
        if self.is_tied(slot) { self.riders_of(slot).collect() } else { Vec::new() }
    }

    pub(super) fn set_down(&mut self, riders: Vec<u32>) {
        riders.into_iter().for_each(|rider| self.unseat(rider, true));
    }

    fn unseat(&mut self, slot: u32, leaves_wall: bool) {
        let Some(Ride { carrier, .. }) = self.ride_of(slot) else { return };
        let (entity, from) = (self.store.entity(slot), self.store.pos(slot));
        if let Some(carrier) = self.find(carrier) {
            self.store.body(carrier).ties().riders.retain(|&it| it != entity);
            self.tidy_ties(carrier);
        }
        self.store.edit_traits(slot, |traits| traits.ride = None);
        self.note(slot, |_| EntityOp::Detach);
        self.overrule(slot);
        self.retell_speeds(slot);
        self.tidy_ties(slot);
        let (terrain, print) = (self.terrain_for(slot), self.footprint(slot));
        let is_walled_in = leaves_wall && terrain.is_blocked(terrain.tile_of(from));
        let room = is_walled_in.then(|| self.reserve_way_out(slot)).flatten();
        self.enter_tile(from, print);
        self.emit(Event::Detached {
            entity,
            carrier,
            pos: room.as_ref().map_or(from, |it| it.pos),
        });
        if let Some(room) = room {
            self.jump(slot, room.pos);
            self.release(room);
        }
    }

    /// One with no ties left is a plain entity again.
    pub(super) fn tidy_ties(&mut self, slot: u32) {
        let rides = self.ride_of(slot).is_some();
        let body = self.store.body(slot);
        if !rides
            && body.ties_if_any().is_some_and(|it| it.riders.is_empty() && it.boarding.is_none())
        {
            body.drop_ties();
        }
    }

    /// Has all who ride the entity make the move that it has just made. No portal takes them alone.
    #[inline(never)]
    pub(super) fn carry(&mut self, slot: u32, contact: Contact) {
        let gait = self.store.state.motions.at(slot).gait();
        let contact = if contact == Contact::Walks { Contact::Passes } else { contact };
        self.for_each_aboard(slot, |shard, rider| {
            let Some(ride) = shard.ride_of(rider) else { return };
            let Some(carrier) = shard.find(ride.carrier) else { return };
            let (to, shown) = (shard.seat_on(carrier, &ride), shard.shown_as(rider, gait));
            shard.prepare_pose(rider, shard.store.pose(carrier).into());
            let from = shard.store.put(rider, to, |_| shown);
            shard.note_move(rider);
            if shard.store.body(rider).is(flag::ACTOR) {
                shard.touch_zones(rider, (from, to), contact);
            }
        });
    }

    /// For one that comes from another map or a save, after its carrier. Without that, it comes on foot.
    /// If the carrier `has_moved` to get here, the rider takes its yaw as with any move.
    #[inline]
    pub(super) fn find_seat(&mut self, migrant: &mut Migrant, has_moved: bool) {
        let Some(ride) = migrant.profile.traits().ride else { return };
        let carrier = self.find(ride.carrier).filter(|&it| self.check_load(it, 1, 1).is_ok());
        let entity = migrant.profile.entity();
        migrant.body.ties();
        migrant.body.set(flag::SEEKS_ROOM, carrier.is_none());
        if let Some(carrier) = carrier {
            migrant.motion.pos = self.seat_on(carrier, &ride);
            let pose = self.store.pose(carrier);
            migrant.pose = if has_moved { pose } else { Pose { z: pose.z, ..migrant.pose } };
            self.add_rider(carrier, entity);
        } else {
            migrant.profile.edit_traits(|traits| traits.ride = None);
            let room = self.make_room_for(migrant);
            self.release(room);
            self.emit(Event::Detached { entity, carrier: ride.carrier, pos: migrant.motion.pos });
        }
    }

    /// For one that has had [`Shard::find_seat`], once it has a slot.
    #[inline]
    pub(super) fn resume_ride(&mut self, slot: u32) {
        if self.is_tied(slot) {
            if let Some(ride) = self.ride_of(slot) {
                self.note(slot, |_| EntityOp::Attach(Box::new(ride)));
            }
            self.retell_speeds(slot);
            self.tidy_ties(slot);
        }
    }
}

//! Brings a rider to its carrier's shard. The rider's whole group goes there, wherever it stands.
//!
//! In real time the attach waits meanwhile, and the group migrates as usual. A stepped world has every
//! shard at hand, and moves the group at once, with what has happened to it in the tick so far.

use std::hash::BuildHasher;

use super::Shard;
use super::parts::Boarding;
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::ride::Ride;

impl Shard {
    pub(super) fn attach(&mut self, slot: u32, ride: Ride) -> Result<()> {
        self.check_alive(slot)?;
        let carrier = self.carrier_for(slot, &ride)?;
        self.call_off_boarding(slot);
        if let Some(carrier) = carrier {
            self.mount(slot, carrier, ride);
        } else {
            self.store.body(slot).ties().boarding = Some(Boarding::new(ride));
            self.border.boarders.push(self.store.entity(slot));
        }
        Ok(())
    }

    /// The carrier's slot. None while it is on another shard of the map, or on its way to this one.
    fn carrier_for(&self, slot: u32, ride: &Ride) -> Result<Option<u32>> {
        if let Some(carrier) = self.find(ride.carrier) {
            return self.check_seat(slot, carrier).map(|()| Some(carrier));
        }
        let (id, to) = (self.store.entity(slot).id, ride.carrier.id);
        match self.env.routes.locate(ride.carrier) {
            Some((owner, _)) if owner.map == self.instance.id.index => Ok(None),
            Some(_) => Err(Error::Invalid(format!(
                "entity {id} cannot ride {to}, which is on another map"
            ))),
            None => Err(Error::UnknownEntity { id: to }),
        }
    }

    pub(super) fn boarding_of(&self, slot: u32) -> Option<Boarding> {
        self.store.bodies[slot as usize].ties_if_any()?.boarding
    }

    /// For an attach that has just been given with this tag.
    pub(super) fn tag_boarding(&mut self, slot: u32, tag: u64) {
        if let Some(boarding) = self.boarding_of(slot) {
            self.store.body(slot).ties().boarding = Some(Boarding { tag, ..boarding });
        }
    }

    pub(super) fn call_off_boarding(&mut self, slot: u32) {
        if let Some(Boarding { ride, tag, .. }) = self.boarding_of(slot) {
            let (id, to) = (self.store.entity(slot).id, ride.carrier.id);
            let text = format!("a later command for entity {id} came before it could get on {to}");
            self.refuse_boarding(slot, Error::Invalid(text), tag);
        }
    }

    fn refuse_boarding(&mut self, slot: u32, error: Error, tag: u64) {
        self.store.body(slot).ties().boarding = None;
        self.tidy_ties(slot);
        self.emit(Event::Refused { entity: self.store.entity(slot), error, tag });
    }

    /// Seats those whose carriers are here now.
    pub(super) fn board_waiting(&mut self) {
        let mut boarders = std::mem::take(&mut self.border.boarders);
        boarders.sort_unstable();
        boarders.dedup();
        boarders.retain(|&rider| {
            let Some(slot) = self.find(rider) else { return false };
            let Some(Boarding { ride, tag, .. }) = self.boarding_of(slot) else { return false };
            match self.carrier_for(slot, &ride) {
                Ok(None) => return true,
                Ok(Some(carrier)) => {
                    self.store.body(slot).ties().boarding = None;
                    self.mount(slot, carrier, ride);
                }
                Err(error) => self.refuse_boarding(slot, error, tag),
            }
            false
        });
        self.border.boarders = boarders;
    }

    /// The strip that should have a group: that of the first carrier for which a member waits, or else
    /// the one that its lead stands in.
    pub(super) fn strip_for(&self, group: &[u32]) -> usize {
        let waiting = group.iter().find_map(|&it| Some((it, self.boarding_of(it)?)));
        let Some((slot, Boarding { ride, has_missed, .. })) = waiting else {
            let block = self.instance.grid.block_of(self.store.state.motions.at(group[0]));
            return self.instance.strip_of_row(block.row);
        };
        // Two groups that each wait for the other would change places for ever, if both always went.
        let toss = rustc_hash::FxBuildHasher.hash_one((self.now.tick, self.store.entity(slot).id));
        let stays = has_missed && fastrand::Rng::with_seed(toss).bool();
        let owner = self.env.routes.locate(ride.carrier).map(|it| it.0);
        let owner = owner.filter(|it| it.map == self.instance.id.index && !stays);
        owner.map_or(self.strip, |it| it.strip.into())
    }

    /// For a driver with no tick under way: gives strip `to` the group of `rider`, which `from` has.
    pub(crate) fn bring_over(shards: &mut [Shard], rider: Entity, (from, to): (usize, usize)) {
        // The driver reads events strip by strip, and an entity's must keep their order.
        let Some((first, others)) = shards.split_first_mut() else { return };
        others.iter_mut().for_each(|it| first.report.events.append(&mut it.report.events));
        let Ok([old, new]) = shards.get_disjoint_mut([from, to]) else { return };
        let Some(lead) = old.find(rider).and_then(|it| old.chain_from(it).last()) else { return };
        let group = old.group_of(lead);
        let handles = group.iter().map(|&it| old.store.bodies[it as usize].handle);
        if !old.env.routes.hand_over_together(handles, (old.owner(), new.owner())) {
            return;
        }
        old.journal.send(old.now.tick);
        old.gauges().migrations.add(group.len() as u64);
        for slot in group {
            let (migrant, so_far) = old.store.withdraw(slot);
            let slot = new.admit(migrant, false);
            new.store.resume(slot, so_far);
        }
    }
}

//! Migration: handing entities to other strips and other maps, and adopting theirs.
//!
//! An entity that stands in another strip is *promised* to it before the publish: its route changes
//! owner, and the snapshot lists it as a ghost. It leaves in a convoy after the frames, with what its
//! client has been told. The ghost counts until the new owner's snapshot acknowledges the convoy.
//! An entity that cannot be promised, because commands are on their way to it, its frame is overdue or
//! the other strip is late, stays with its owner and goes on as before.

use std::sync::Arc;

use super::Shard;
use super::parts::{Migrant, Traveller, flag};
use super::shared::{Action, CONVOYS_OUT, Command, Era};
use crate::engine::cells::{Adoption, Belt, Ghost, State};
use crate::engine::op::{EntityOp, Op};
use crate::sync::Owner;

/// The most entities in a tick from one strip to another, so that a seam's move is spread out.
const CONVOY_SIZE: usize = 4096;
/// The room that a spare convoy may keep, however few it carried.
const USUAL_CONVOY: usize = 256;

/// The rows and slots of those that stand outside the rows `first..end`.
pub(super) fn outside(state: &State, (first, end): (i32, i32)) -> impl Iterator<Item = (i32, u32)> {
    let (belts, end) = (&state.belts, end.max(first));
    let above = belts.iter().take_while(|belt| belt.top < first).count();
    let reaches_below = move |belt: &&Belt| belt.top + (1 << state.belt_shift) > end;
    let members =
        belts[..above].iter().chain(belts[above..].iter().rev().take_while(reaches_below));
    let rows = members
        .flat_map(|belt| belt.cells.members.iter().map(|&it| (belt.block_of(it).row, it.slot())));
    rows.filter(move |(row, _)| !(first..end).contains(row))
}

impl Shard {
    pub(crate) fn adopt(&mut self) {
        let mut has_adopted = false;
        for _ in 0..self.border.inbox.len() {
            let own = self.border.era.number;
            let is_too_new = |era: &Era| era.number > own && self.instance.era() > own;
            let Some(mut convoy) = self.border.inbox.take(self.now.tick, is_too_new) else { break };
            let latecomers = convoy.era.take().filter(|era| era.number < own).map(|era| {
                (era, Vec::from_iter(convoy.migrants.iter().map(|it| it.profile.entity())))
            });
            has_adopted = true;
            let aboard = convoy.migrants.len();
            if let Some((strip, number)) = convoy.from {
                self.border.received[strip] = number;
                let picture = convoy.picture.take().filter(|it| !it.is_same_as(&self.picture));
                for mut migrant in convoy.migrants.drain(..) {
                    if let Some(picture) = &picture {
                        migrant.body.leave_picture(picture, &self.env.facts(&self.instance));
                    }
                    let spot = migrant.profile.spot(self.instance.grid.block_of(&migrant.motion));
                    self.border.adoptions.push(Adoption { from: strip as u8, spot });
                    let slot = self.admit(migrant, false);
                    self.settle_regions(slot);
                }
            } else {
                for migrant in convoy.migrants.drain(..) {
                    match &mut self.border.landings {
                        Some(waiting) if migrant.body.is(flag::SEEKS_ROOM) => waiting.push(migrant),
                        _ => self.land(migrant),
                    }
                }
                self.drop_early_copies(&mut convoy.commands);
                convoy.commands.drain(..).for_each(|command| self.receive(command));
            }
            if let Some((era, latecomers)) = latecomers {
                self.copy_latecomers(&era, latecomers);
            }
            // One that a moving seam or a stall once filled would keep that size for good.
            let is_oversized = convoy.migrants.capacity() > 4 * aboard + USUAL_CONVOY;
            if !is_oversized {
                self.border.spares.put(convoy);
            }
        }
        if std::mem::take(&mut self.border.has_early_spawn) || has_adopted {
            std::mem::take(&mut self.border.early).into_iter().for_each(|it| self.receive(it));
        }
    }

    fn land(&mut self, mut migrant: Migrant) {
        self.find_seat(&mut migrant, true);
        let room = self.make_room_for(&mut migrant);
        let arrival =
            EntityOp::ChangeMap(self.instance.id, migrant.motion.pos, self.noted(migrant.pose));
        self.journal.write(|| Op::Entity(migrant.profile.entity(), arrival));
        let slot = self.arrive(migrant);
        self.resume_ride(slot);
        self.release(room);
    }

    /// With occupancy, those who come by a portal wait from now until [`Shard::land_in_turn`].
    pub(crate) fn hold_landings(&mut self) {
        self.border.landings = self.instance.occupancy.is_some().then(Vec::new);
    }

    /// Lands those who wait on one map's `shards`, in the order of the ids. Who gets which tile then does
    /// not depend on the seams of either map.
    pub(crate) fn land_in_turn(shards: &mut [Shard]) {
        let mut turns = Vec::new();
        for (index, shard) in shards.iter_mut().enumerate() {
            let mut lead = 0;
            for migrant in shard.border.landings.take().into_iter().flatten() {
                // Riders come straight after their lead, and land with it.
                if migrant.profile.traits().ride.is_none() {
                    lead = migrant.profile.id;
                }
                turns.push((lead, index, migrant));
            }
        }
        turns.sort_by_key(|&(lead, ..)| lead);
        turns.into_iter().for_each(|(_, index, migrant)| shards[index].land(migrant));
    }

    /// Puts those that have left the map into convoys, once no command for them is left in the queue.
    pub(super) fn dispatch_travellers(&mut self) {
        for mut traveller in self.border.take_travellers() {
            self.hand_over_members(&mut traveller);
            if traveller.members.iter().any(|&(_, is_handed)| !is_handed) {
                self.border.keep(traveller);
            } else if !traveller.members.is_empty() {
                self.gauges().migrations.add(traveller.members.len() as u64);
                traveller.members.iter().for_each(|_| self.instance.dismiss());
                let convoy = self.border.convoy(&traveller.to, traveller.strip, None);
                // One that has only just come may have had frames in the ticks that this shard missed.
                convoy.framed = self.now.tick.saturating_sub(1);
                convoy.migrants.extend(traveller.members.into_iter().map(|it| it.0));
                convoy.commands.extend(traveller.commands);
            }
        }
    }

    /// Each goes as soon as it can, or a few busy riders could hold up a whole ferry for ever. Its later
    /// commands then wait for it on the other map.
    fn hand_over_members(&mut self, Traveller { members, to, strip, commands }: &mut Traveller) {
        let (routes, owner, output) = (&self.env.routes, to.owner(*strip), &self.output);
        let evicted = Vec::from_iter(members.extract_if(.., |(migrant, is_handed)| {
            let entity = migrant.profile.entity();
            if *is_handed || output.is_overdue(entity.handle) {
                return false;
            }
            let is_in_flight =
                |it: &&Command| it.entity == entity && !matches!(it.action, Action::Copy(_));
            *is_handed = routes.hand_over(
                entity.handle,
                owner,
                commands.iter().filter(is_in_flight).count(),
            );
            !*is_handed && routes.is_dead(entity)
        }));
        // This map was closed, and their ids have new holders.
        for (migrant, _) in evicted {
            self.retire(&migrant, true);
            to.dismiss();
            let own = commands.extract_if(.., |it| it.entity == migrant.profile.entity());
            own.for_each(|command| self.receive(command));
        }
    }

    /// For a driver with no tick under way: sends the entity that has just left the map, if one has,
    /// and says who must adopt it.
    #[inline]
    pub(crate) fn send_traveller(&mut self) -> Option<Owner> {
        let (_, traveller) = self.border.travellers.first_key_value()?;
        let owner = traveller.to.owner(traveller.strip);
        self.dispatch_travellers();
        self.journal.send(self.now.tick);
        self.send_convoys();
        Some(owner)
    }

    /// The number of this tick's convoy to a strip, and the room in it. The ghosts from `known` on are
    /// this tick's.
    pub(super) fn next_convoy(&self, to: usize, known: usize) -> (u64, usize) {
        let convoy = self.border.sent[to] + 1;
        let has_credit = convoy <= CONVOYS_OUT
            || (self.picture.scene.sources.get(to))
                .is_some_and(|it| it.has_received(self.strip, convoy - CONVOYS_OUT));
        let is_open = to != self.strip
            && has_credit
            && self.instance.published_tick(to) >= self.previous_tick;
        let aboard =
            || self.border.ghosts[known..].iter().filter(|it| usize::from(it.to) == to).count();
        (convoy, if is_open { CONVOY_SIZE.saturating_sub(aboard()) } else { 0 })
    }

    /// Promises those who stand in other strips to them, and says whether there were any.
    pub(super) fn promise_emigrants(&mut self) -> bool {
        let (instance, known) = (&self.instance, self.border.ghosts.len());
        // For the row at hand: its strip, its convoy, and the room in that.
        let (mut row, mut to, mut convoy, mut room) = (-1, 0, 0, 0);
        for (its_row, slot) in outside(&self.store.state, instance.rows_of(self.strip)) {
            if std::mem::replace(&mut row, its_row) != its_row
                && (convoy == 0 || to != instance.strip_of_row(row))
            {
                to = instance.strip_of_row(row);
                (convoy, room) = self.next_convoy(to, known);
            }
            let body = &self.store.bodies[slot as usize];
            if body.is(flag::TIED) {
                let is_lead = self.ride_of(slot).is_none();
                self.border.leads.extend(is_lead.then_some(slot));
            } else if room > 0
                && !body.is(flag::OVERDUE)
                && self.env.routes.hand_over(body.handle, instance.owner(to), 0)
            {
                self.border.ghosts.push(Ghost { slot, to: to as u8, is_listed: true, convoy });
                room -= 1;
            }
        }
        self.promise_groups(known);
        let border = &mut self.border;
        for ghost in &border.ghosts[known..] {
            border.sent[usize::from(ghost.to)] = ghost.convoy;
        }
        border.promised = border.ghosts.len() - known;
        border.promised > 0
    }

    /// Lets go of the ghosts that their new owners show, and packs this tick's promised entities.
    pub(super) fn emigrate(&mut self) {
        let (instance, strip) = (Arc::clone(&self.instance), self.strip);
        self.border.ghosts.retain(|ghost| {
            let is_shown =
                self.picture.scene.sources[usize::from(ghost.to)].has_received(strip, ghost.convoy);
            if is_shown {
                self.store.free_slot(ghost.slot);
            }
            !is_shown
        });
        self.border.spares.tidy(self.now.tick);
        let promised = std::mem::take(&mut self.border.promised);
        self.gauges().migrations.add(promised as u64);
        for index in self.border.ghosts.len() - promised..self.border.ghosts.len() {
            self.border.ghosts[index].is_listed = false;
            let Ghost { slot, to, convoy, .. } = self.border.ghosts[index];
            let migrant = self.store.emigrate(slot);
            let convoy = self.border.convoy(&instance, usize::from(to), Some((strip, convoy)));
            convoy.picture.get_or_insert_with(|| self.picture.clone());
            convoy.framed = self.now.tick;
            convoy.migrants.push(migrant);
        }
    }

    pub(crate) fn send_convoys(&mut self) {
        self.border.send_convoys();
    }
}

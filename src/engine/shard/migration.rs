//! Migration: handing entities to other strips and other maps, and adopting theirs.
//!
//! An entity that stands in another strip is *promised* to it before the publish: its route changes
//! owner, and the snapshot lists it as a ghost. It leaves in a convoy after the frames, with what its
//! client has been told. The ghost counts until the new owner's snapshot acknowledges the convoy.
//! An entity that cannot be promised, because commands are on their way to it or the other strip is
//! late, stays with its owner and goes on as before.

use std::sync::Arc;

use super::Shard;
use super::parts::flag;
use super::shared::CONVOYS_OUT;
use crate::engine::cells::Ghost;
use crate::engine::op::{EntityOp, Op};
use crate::sync::Owner;

/// The most entities in a tick from one strip to another, so that a seam's move is spread out.
const CONVOY_SIZE: usize = 4096;
/// The room that a spare convoy may keep, however few it carried.
const USUAL_CONVOY: usize = 256;

impl Shard {
    pub(crate) fn adopt(&mut self) {
        let mut has_adopted = false;
        for _ in 0..self.border.inbox.len() {
            let Some(mut convoy) = self.border.inbox.take(self.now.tick) else { break };
            has_adopted = true;
            let aboard = convoy.migrants.len();
            if let Some((strip, number)) = convoy.from {
                self.border.received[strip] = number;
                let extras =
                    convoy.migrants.iter_mut().filter_map(|it| it.body.extra.as_deref_mut());
                self.output.composer.take_over(&convoy.heard, extras.map(|it| &mut it.viewer));
                for migrant in convoy.migrants.drain(..) {
                    let slot = self.admit(migrant, false);
                    self.settle_regions(slot);
                }
            } else {
                for mut migrant in convoy.migrants.drain(..) {
                    let room = self.make_room_for(&mut migrant);
                    let arrival = EntityOp::ChangeMap(self.instance.id, migrant.motion.pos);
                    self.journal.write(|| Op::Entity(migrant.profile.entity(), arrival));
                    self.arrive(migrant);
                    self.release(room);
                }
                convoy.commands.drain(..).for_each(|command| self.receive(command));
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

    /// Puts those that have left the map into convoys, once no command for them is left in the queue.
    pub(super) fn dispatch_travellers(&mut self) {
        for (handle, traveller) in std::mem::take(&mut self.border.travellers) {
            let strip = traveller.to.strip_at(traveller.migrant.motion.pos);
            let owner = traveller.to.owner(strip);
            if self.env.routes.hand_over(handle, owner, traveller.commands.len()) {
                let convoy = self.border.convoy(&traveller.to, strip, None);
                // One that has only just come may have had frames in the ticks that this shard missed.
                convoy.framed = self.now.tick.saturating_sub(1);
                convoy.migrants.push(traveller.migrant);
                convoy.commands.extend(traveller.commands);
                self.gauges().migrations.add(1);
                self.instance.dismiss();
            } else if self.env.routes.is_dead(traveller.migrant.profile.entity()) {
                // This map was closed, and the traveller's id has a new holder.
                self.retire(&traveller.migrant, true);
                traveller.to.dismiss();
                traveller.commands.into_iter().for_each(|command| self.receive(command));
            } else {
                self.border.travellers.insert(handle, traveller);
            }
        }
    }

    /// For a driver with no tick under way: sends the entity that has just left the map, if one has,
    /// and says who must adopt it.
    #[inline]
    pub(crate) fn send_traveller(&mut self) -> Option<Owner> {
        let (_, traveller) = self.border.travellers.first_key_value()?;
        let owner = traveller.to.owner(traveller.to.strip_at(traveller.migrant.motion.pos));
        self.dispatch_travellers();
        self.journal.send(self.now.tick);
        self.send_convoys();
        Some(owner)
    }

    /// Promises those who stand in other strips to them, and says whether there were any.
    pub(super) fn promise_emigrants(&mut self) -> bool {
        let (instance, border, rows) = (&self.instance, &mut self.border, &self.store.state.rows);
        let (first_row, end_row) = instance.rows_of(self.strip);
        let above = rows.iter().take_while(|row| row.index < first_row);
        let below = rows.iter().rev().take_while(|row| row.index >= end_row.max(first_row));
        let known = border.ghosts.len();
        for row in above.chain(below) {
            let to = instance.strip_of_row(row.index);
            let convoy = border.sent[to] + 1;
            let has_credit = convoy <= CONVOYS_OUT
                || (self.scene.sources.get(to))
                    .is_some_and(|it| it.has_received(self.strip, convoy - CONVOYS_OUT));
            if to == self.strip || !has_credit || instance.published_tick(to) < self.previous_tick {
                continue;
            }
            let aboard =
                border.ghosts[known..].iter().filter(|it| usize::from(it.to) == to).count();
            for member in row.cells.members.iter().take(CONVOY_SIZE - aboard) {
                let slot = member.slot();
                if self.env.routes.hand_over(
                    self.store.bodies[slot as usize].handle,
                    instance.owner(to),
                    0,
                ) {
                    border.ghosts.push(Ghost { slot, to: to as u8, is_listed: true, convoy });
                }
            }
        }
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
                self.scene.sources[usize::from(ghost.to)].has_received(strip, ghost.convoy);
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
            let mut migrant = self.store.emigrate(slot);
            if migrant.body.flags & (flag::LINKED | flag::MUTED) == flag::LINKED {
                let (handle, viewer) = (migrant.body.handle, &mut migrant.body.extra().viewer);
                self.output.composer.hand_over((&self.scene, &instance.grid), handle, viewer);
            }
            let convoy = self.border.convoy(&instance, usize::from(to), Some((strip, convoy)));
            if convoy.heard.is_empty() {
                convoy.heard.extend(self.scene.sources.iter().map(|source| source.serial));
            }
            convoy.framed = self.now.tick;
            convoy.migrants.push(migrant);
        }
    }

    pub(crate) fn send_convoys(&mut self) {
        self.border.send_convoys();
    }
}

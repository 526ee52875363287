//! The slots that hold a shard's entities. A command writes its entity's slot at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::dirty::{Dirty, did};
use super::effect::Effect;
use super::girths::Girths;
use super::roll::Roll;
use crate::base::entity::{Entity, Mode};
use crate::base::error::Result;
use crate::base::geom::Pos;
use crate::base::pose::Pose;
use crate::base::slot::Slot;
use crate::base::wants::Wants;
use crate::engine::cells::{
    Block, BytesEditor, ChunkPool, Filling, Gait, Grid, Letter, Mail, Motion, Presence, Profile,
    Slots, Snapshot, Spot, State, StrayKey, Strays, Text, Traits,
};
use crate::engine::shard::parts::{Body, flag};
use crate::engine::view::Viewer;
use crate::sync::{Buffer, Spares};

pub(crate) struct Migrant {
    pub(crate) motion: Motion,
    pub(crate) profile: Profile,
    pub(crate) body: Body,
    /// The game's own, and their revision.
    pub(crate) bytes: (Vec<u8>, u16),
    /// Likewise its entry in `State::slots`.
    pub(crate) slots: (Vec<u8>, u16),
    pub(crate) pose: Pose,
}

/// What has happened to an entity in the tick so far, and the messages about it with their order.
pub(crate) struct SoFar(Dirty, Vec<(u64, Vec<u8>)>);

pub(crate) struct Store {
    grid: Grid,
    pub(crate) state: State,
    pub(crate) bodies: Vec<Body>,
    pub(crate) entities: u32,
    pub(crate) players: u32,
    /// All that any of its players has ever wanted. Nothing is worked out for the other additions.
    pub(crate) wanted: Wants,
    /// The slots of entities that want view events.
    pub(crate) watchers: Vec<u32>,
    /// Lowest first, so that after a crowd has left, a tick copies as few chunks as before it came.
    free: BinaryHeap<Reverse<u32>>,
    /// That of the next snapshot.
    serial: u64,
    dirty: Buffer<Dirty>,
    /// This tick's messages to several.
    pub(crate) mail: Mail,
    effect: Effect,
    /// For `state.far_visible`, `state.far_sighted` and `watchers`.
    rolls: [Roll; 3],
    riders: Roll,
    girths: Girths,
    bytes_editor: BytesEditor,
    slots_editor: BytesEditor,
    pose_pool: ChunkPool<Pose>,
    spare_bytes: Spares<Vec<u8>, 256>,
    motion_pool: ChunkPool<Motion>,
    profile_pool: ChunkPool<Profile>,
    carrier_pool: ChunkPool<u32>,
}

impl Store {
    pub(crate) fn new(grid: Grid, strip: usize, has_poses: bool) -> Store {
        Store {
            grid,
            state: State {
                belt_shift: grid.belt_shift,
                strays: Strays::new(grid.belt_shift),
                ..State::default()
            },
            bodies: Vec::new(),
            entities: 0,
            players: 0,
            wanted: Wants::NONE,
            watchers: Vec::new(),
            free: BinaryHeap::new(),
            serial: 1,
            dirty: Buffer::default(),
            mail: Mail::default(),
            effect: Effect::new(grid, strip, has_poses),
            rolls: Default::default(),
            riders: Roll::default(),
            girths: Girths::default(),
            bytes_editor: BytesEditor::default(),
            slots_editor: BytesEditor::default(),
            pose_pool: ChunkPool::default(),
            spare_bytes: Spares::default(),
            motion_pool: ChunkPool::default(),
            profile_pool: ChunkPool::default(),
            carrier_pool: ChunkPool::default(),
        }
    }

    #[inline]
    pub(crate) fn body(&mut self, slot: u32) -> &mut Body {
        &mut self.bodies[slot as usize]
    }

    #[inline]
    pub(crate) fn pos(&self, slot: u32) -> Pos {
        self.state.motions.at(slot).pos
    }

    #[inline]
    pub(crate) fn pose(&self, slot: u32) -> Pose {
        self.state.pose_of(slot)
    }

    /// Only a move or an arrival in the same tick tells viewers of it.
    #[inline]
    pub(crate) fn put_pose(&mut self, slot: u32, pose: Pose) {
        if self.pose(slot) != pose {
            *self.state.poses.edit(slot, &mut self.pose_pool) = pose;
        }
    }

    pub(crate) fn entity(&self, slot: u32) -> Entity {
        self.state.profiles.at(slot).entity()
    }

    pub(crate) fn is_dirty(&self) -> bool {
        !self.dirty.is_empty() || !self.mail.is_empty()
    }

    /// For a store with no changes to publish.
    pub(crate) fn drop_buffers(&mut self) {
        (self.dirty, self.mail, self.spare_bytes) = Default::default();
        self.state.strays = Strays::new(self.grid.belt_shift);
        (self.motion_pool, self.profile_pool, self.carrier_pool, self.pose_pool) =
            Default::default();
        self.effect.drop_buffers();
        self.bytes_editor.drop_buffers();
        self.slots_editor.drop_buffers();
    }

    /// The slot's index in `dirty`. The hint's top byte is the serial, so old hints need no clearing.
    #[inline(always)]
    fn touch(&mut self, slot: u32) -> usize {
        let (body, stamp) = (&mut self.bodies[slot as usize], (self.serial as u32) << 24);
        let hint = (body.dirty ^ stamp) as usize;
        if self.dirty.get(hint).is_some_and(|dirty| dirty.slot == slot) {
            return hint;
        }
        let (index, motion) = (self.dirty.len(), self.state.motions.at(slot));
        body.dirty = stamp | index as u32;
        let mut dirty = Dirty {
            slot,
            who: body.handle | if body.is(flag::PLAYER) { Dirty::PLAYER } else { 0 },
            from: self.grid.block_of(motion),
            start: motion.pos,
            layers: 1,
            reach: 0,
            did: 0,
            stray: StrayKey::NONE,
        };
        if body.is(flag::LAYERED | flag::DEAD) {
            let profile = self.state.profiles.at(slot);
            (dirty.layers, dirty.reach) = (profile.layers, profile.reach);
            if body.is(flag::DEAD) {
                (dirty.from, dirty.did) = (Block::NOWHERE, did::ENTER | did::VANISH);
            }
        }
        self.dirty.push(dirty);
        index
    }

    fn mark(&mut self, slot: u32, did: u16) -> &mut Dirty {
        let index = self.touch(slot);
        self.dirty[index].did |= did;
        &mut self.dirty[index]
    }

    /// Whether the entity has made a move in this tick.
    pub(crate) fn has_moved(&mut self, slot: u32) -> bool {
        self.mark(slot, 0).did & did::MOVE != 0
    }

    /// Moves an entity with no check, and returns where it was.
    #[inline(always)]
    pub(crate) fn put(&mut self, slot: u32, to: Pos, gait: impl FnOnce(Pos) -> Gait) -> Pos {
        let index = self.touch(slot);
        let dirty = &mut self.dirty[index];
        let stored = self.state.motions.edit(slot, &mut self.motion_pool);
        let mut motion = *stored;
        let from = std::mem::replace(&mut motion.pos, to);
        let mut gait = gait(from);
        // Counted once a tick, or 256 of them would look like none.
        motion.moves = motion.moves.wrapping_add(u8::from(dirty.did & did::MOVE == 0));
        dirty.did |= did::MOVE;
        let has_teleported = dirty.did & did::TELEPORT != 0;
        if gait.mode == Mode::Teleport || has_teleported {
            dirty.did |= did::TELEPORT;
            motion.teleports = motion.teleports.wrapping_add(u8::from(!has_teleported));
            gait.mode = Mode::Teleport;
        }
        motion.set_gait(gait);
        let mut block = self.grid.block_at(to);
        if self.grid.margin > 0 {
            let holding = block;
            if dirty.did & did::TELEPORT == 0 && dirty.from != Block::NOWHERE {
                block = self.grid.block_after_walk(dirty.from, to);
            }
            motion.lag = [(block.col - holding.col) as i8, (block.row - holding.row) as i8];
        }
        if (block != dirty.from) | (dirty.stray != StrayKey::NONE) {
            motion.set_presence(Presence::Stray);
            self.state.strays.file(slot, block, &mut dirty.stray);
        }
        *stored = motion;
        from
    }

    /// Adds an entity. One that `is_new` to the map comes from nowhere; any other was where it is.
    pub(crate) fn insert(&mut self, migrant: Migrant, is_new: bool) -> u32 {
        let Migrant { mut motion, profile, mut body, bytes, slots, pose } = migrant;
        let slot = self.free.pop().map(|it| it.0).unwrap_or_else(|| {
            self.bodies.push(Body::default());
            self.bodies.len() as u32 - 1
        });
        let traits = profile.traits();
        self.rolls[0].set(&mut self.state.far_visible, slot, false, traits.far_visible.is_some());
        self.rolls[1].set(&mut self.state.far_sighted, slot, false, traits.is_far_sighted());
        self.rolls[2].set(&mut self.watchers, slot, false, body.is(flag::WATCHES));
        self.riders.set(&mut self.state.riders, slot, false, traits.ride.is_some());
        self.girths.change(&mut self.state.widest_body, 0, traits.body);
        self.state.change_lookout(slot, [None, profile.lookout()]);
        self.entities += 1;
        self.players += u32::from(body.is(flag::PLAYER));
        if let Some(extra) = body.extra.as_ref().filter(|_| body.is(flag::PLAYER)) {
            self.wanted = self.wanted | extra.wants;
        }
        body.set(flag::LAYERED, (profile.layers, profile.reach) != (1, 0));
        motion.set_presence(Presence::Stray);
        *self.state.motions.edit(slot, &mut self.motion_pool) = motion;
        *self.state.profiles.edit(slot, &mut self.profile_pool) = profile;
        *self.body(slot) = body;
        self.put_pose(slot, if self.effect.has_poses() { pose } else { Pose::default() });
        self.bytes_editor.set(&mut self.state.bytes, slot, &bytes.0, bytes.1);
        self.slots_editor.set(&mut self.state.slots, slot, &slots.0, slots.1);
        for spare in [bytes.0, slots.0].into_iter().filter(|it| it.capacity() > 0) {
            self.spare_bytes.put(spare);
        }
        let dirty = self.mark(slot, did::ENTER);
        if is_new {
            dirty.from = Block::NOWHERE;
        }
        self.file_stray(slot);
        slot
    }

    fn file_stray(&mut self, slot: u32) {
        let (index, block) = (self.touch(slot), self.grid.block_of(self.state.motions.at(slot)));
        self.state.strays.file(slot, block, &mut self.dirty[index].stray);
    }

    /// Takes an entity off the map.
    pub(crate) fn remove(&mut self, slot: u32) -> Migrant {
        self.take(slot, did::VANISH | did::FREE_SLOT, Presence::Absent)
    }

    /// Takes an entity out for another strip. Its slot stays as a ghost until `free_slot`.
    pub(crate) fn emigrate(&mut self, slot: u32) -> Migrant {
        self.take(slot, did::EMIGRATE, Presence::Ghost)
    }

    /// Takes an entity out for a strip that will publish it in this very tick, so it leaves no ghost.
    pub(crate) fn withdraw(&mut self, slot: u32) -> (Migrant, SoFar) {
        let letters = Vec::from_iter(self.letters_about(slot).map(|it| (it.0, it.1.to_vec())));
        let touched = self.touch(slot);
        if !letters.is_empty() {
            self.mail.letters.retain(|it| it.touched as usize != touched);
        }
        let dirty = self.dirty[touched];
        self.state.strays.strike(dirty.stray);
        (self.take(slot, did::EMIGRATE | did::FREE_SLOT, Presence::Ghost), SoFar(dirty, letters))
    }

    /// For one that another strip has withdrawn, straight after its `insert`.
    pub(crate) fn resume(&mut self, slot: u32, SoFar(old, letters): SoFar) {
        let dirty = self.mark(slot, 0);
        *dirty = Dirty { slot, did: old.did | did::ENTER, stray: dirty.stray, ..old };
        // Only a tick's mail at its limit refuses, and the call that sent them has returned.
        letters.iter().for_each(|(order, bytes)| drop(self.post_about(slot, *order, bytes)));
    }

    fn take(&mut self, slot: u32, did: u16, presence: Presence) -> Migrant {
        self.mark(slot, did);
        let motion = self.state.motions.edit(slot, &mut self.motion_pool);
        motion.set_presence(presence);
        let (motion, profile) = (*motion, self.state.profiles.at(slot).clone());
        let body = std::mem::take(self.body(slot));
        self.rolls[2].set(&mut self.watchers, slot, body.is(flag::WATCHES), false);
        self.entities -= 1;
        self.players -= u32::from(body.is(flag::PLAYER));
        let [bytes, slots] = [&self.state.bytes, &self.state.slots].map(|table| {
            let held = table.get(slot);
            let mut copy = if held.is_empty() {
                Vec::new()
            } else {
                self.spare_bytes.take().unwrap_or_default()
            };
            held.clone_into(&mut copy);
            (copy, table.revision(slot))
        });
        Migrant { motion, profile, body, bytes, slots, pose: self.pose(slot) }
    }

    pub(crate) fn free_slot(&mut self, slot: u32) {
        let traits = self.state.profiles.at(slot).traits();
        self.rolls[0].set(&mut self.state.far_visible, slot, traits.far_visible.is_some(), false);
        self.rolls[1].set(&mut self.state.far_sighted, slot, traits.is_far_sighted(), false);
        self.riders.set(&mut self.state.riders, slot, traits.ride.is_some(), false);
        self.girths.change(&mut self.state.widest_body, traits.body, 0);
        self.state.change_lookout(slot, [self.state.profiles.at(slot).lookout(), None]);
        self.bytes_editor.set(&mut self.state.bytes, slot, &[], 0);
        self.slots_editor.set(&mut self.state.slots, slot, &[], 0);
        self.free.push(Reverse(slot));
    }

    /// Takes an entity off the map but keeps its slot.
    pub(crate) fn kill(&mut self, slot: u32) {
        self.mark(slot, did::VANISH);
        self.state.motions.edit(slot, &mut self.motion_pool).set_presence(Presence::Absent);
        self.body(slot).set(flag::DEAD, true);
    }

    /// Brings back one that was killed in an earlier tick.
    pub(crate) fn revive(&mut self, slot: u32, pos: Pos) {
        self.mark(slot, 0).did = did::ENTER | did::RELAYER;
        self.body(slot).set(flag::DEAD, false);
        self.state.profiles.edit(slot, &mut self.profile_pool).begin_new_life();
        let motion = self.state.motions.edit(slot, &mut self.motion_pool);
        (motion.pos, motion.lag) = (pos, [0; 2]);
        motion.set_presence(Presence::Stray);
        self.file_stray(slot);
    }

    pub(crate) fn edit_profile(&mut self, slot: u32) -> &mut Profile {
        self.mark(slot, did::RELAYER);
        self.state.profiles.edit(slot, &mut self.profile_pool)
    }

    pub(crate) fn edit_traits(&mut self, slot: u32, edit: impl FnOnce(&mut Traits)) {
        let lists = |traits: &Traits| (traits.far_visible.is_some(), traits.is_far_sighted());
        let profile = self.edit_profile(slot);
        let rode = profile.traits().ride.is_some();
        let (was, old_body) = (lists(profile.traits()), profile.traits().body);
        let old_lookout = profile.lookout();
        profile.edit_traits(edit);
        let lookout = profile.lookout();
        let new_body = profile.traits().body;
        let rides = profile.traits().ride.is_some();
        let (is, is_layered) = (lists(profile.traits()), (profile.layers, profile.reach) != (1, 0));
        self.rolls[0].set(&mut self.state.far_visible, slot, was.0, is.0);
        self.rolls[1].set(&mut self.state.far_sighted, slot, was.1, is.1);
        self.riders.set(&mut self.state.riders, slot, rode, rides);
        self.girths.change(&mut self.state.widest_body, old_body, new_body);
        self.state.change_lookout(slot, [old_lookout, lookout]);
        self.body(slot).set(flag::LAYERED, is_layered);
        self.body(slot).set(flag::OWN_FRAME, true);
        self.body(slot).viewer_if_any().into_iter().for_each(Viewer::resight);
    }

    /// Notes a change of the entity's state or slots, and returns its revision for this tick.
    fn revise(&mut self, slot: u32, what: u16) -> u16 {
        // Counted once a tick, or 65,536 of them would look like none.
        let dirty = self.mark(slot, 0);
        let is_first = !dirty.did(did::RESTATE | did::RESLOT);
        dirty.did |= what;
        self.state.bytes.revision(slot).wrapping_add(is_first.into())
    }

    pub(crate) fn restate(&mut self, slot: u32, bytes: &[u8]) {
        let revision = self.revise(slot, did::RESTATE);
        self.bytes_editor.set(&mut self.state.bytes, slot, bytes, revision);
        if !self.slots_of(slot).is_unused() {
            self.slots_editor.set_revision(&mut self.state.slots, slot, revision);
        }
    }

    fn slots_of(&self, slot: u32) -> Slots<'_> {
        Slots(self.state.slots.get(slot))
    }

    /// Replaces one slot of the entity's state.
    pub(crate) fn fill(&mut self, slot: u32, which: Slot, bytes: &[u8]) -> Result<()> {
        let old = self.slots_of(slot);
        old.check_room(which, bytes)?;
        // Until its first slot, only its state has raised its revision.
        let restated = if old.is_unused() { &self.state.bytes } else { &self.state.slots };
        let (restated, revision) = (restated.revision(slot), self.revise(slot, did::RESLOT));
        let mut new = self.spare_bytes.take().unwrap_or_default();
        self.slots_of(slot).write_with(Filling { slot: which, revision, bytes }, &mut new);
        self.slots_editor.set(&mut self.state.slots, slot, &new, restated);
        self.bytes_editor.set_revision(&mut self.state.bytes, slot, revision);
        self.spare_bytes.put(new);
        Ok(())
    }

    pub(crate) fn regroup(&mut self, slot: u32, group: u32) {
        self.edit_traits(slot, |traits| traits.group = group);
        if self.slots_of(slot).has_private() {
            let revision = self.revise(slot, did::RESLOT);
            self.bytes_editor.set_revision(&mut self.state.bytes, slot, revision);
        }
    }

    /// For a player whose next frame has `enter`. Returns what it wanted before.
    pub(crate) fn set_wants(&mut self, slot: u32, wants: Wants) -> Wants {
        self.wanted = self.wanted | wants;
        self.body(slot).set_wants(wants)
    }

    pub(crate) fn set_carrier(&mut self, slot: u32, carrier: u32) {
        *self.state.carriers.edit(slot, &mut self.carrier_pool) = carrier;
    }

    pub(crate) fn set_watching(&mut self, slot: u32, on: bool) {
        let was = self.body(slot).is(flag::WATCHES);
        self.rolls[2].set(&mut self.watchers, slot, was, on);
        self.body(slot).set(flag::WATCHES, on);
    }

    /// Keeps a message for the viewers of the entity in `slot`.
    pub(crate) fn post_about(&mut self, slot: u32, order: u64, bytes: &[u8]) -> Result<()> {
        let text = Text::keep(order, bytes, &mut self.mail.bytes)?;
        let touched = self.touch(slot);
        self.dirty[touched].did |= did::SPEAK;
        let (profile, touched) = (self.state.profiles.at(slot), touched as u32);
        let (about, life, spot) = (profile.entity(), profile.life, Spot::default());
        self.mail.letters.push(Letter { text, about, life, touched, is_last_word: false, spot });
        Ok(())
    }

    /// The order and the bytes of this tick's messages about the entity in `slot`.
    pub(crate) fn letters_about(&mut self, slot: u32) -> impl Iterator<Item = (u64, &[u8])> {
        let touched = self.touch(slot);
        let letters =
            if self.dirty[touched].did & did::SPEAK == 0 { &[] } else { &self.mail.letters[..] };
        let (about, bytes) =
            (letters.iter().filter(move |it| it.touched as usize == touched), &self.mail.bytes);
        about.map(|it| (it.text.order, &bytes[it.text.range()]))
    }

    /// Brings the cell lists up to date, and works out what viewers must be told.
    pub(crate) fn settle(&mut self) {
        if self.dirty.is_empty() {
            return;
        }
        self.effect.address_letters(&self.state, &self.dirty, &mut self.mail);
        self.effect.settle((&mut self.state, &mut self.motion_pool), &self.dirty, &mut self.bodies);
        // Before the belts are rebuilt, so that a mass spawn does not hold the memory for both.
        self.dirty.recycle();
        self.state.strays.clear();
        self.effect.edit_belts(&mut self.state, self.serial);
        let freed = std::mem::take(&mut self.effect.freed);
        freed.iter().for_each(|&slot| self.free_slot(slot));
        self.effect.freed = freed;
        self.effect.freed.recycle();
        self.bytes_editor.tidy(&mut self.state.bytes);
        self.slots_editor.tidy(&mut self.state.slots);
    }

    pub(crate) fn write(&mut self, snapshot: &mut Snapshot) {
        snapshot.serial = self.serial;
        self.spare_bytes.tidy(self.serial);
        self.serial += 1;
        snapshot.players = self.players;
        snapshot.state.share_from(&self.state);
        self.effect.write(snapshot);
    }
}

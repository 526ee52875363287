//! A shard's entities, and the net effect of a tick on them.
//!
//! A command writes the entity's slot at once. The cell lists, the encoded moves and the changes are
//! worked out once, at the tick's end, from where each touched entity began and where it is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::body::{Body, flag};
use crate::base::entity::{Entity, Mode};
use crate::base::geom::Pos;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{
    Block, Buckets, Change, ChunkPool, Edit, Gait, Grid, Motion, Presence, Profile, RowEditor,
    SharedMove, Snapshot, State, Traits,
};
use crate::sync::Buffer;
use crate::wire;

/// What has happened to a slot in this tick.
mod did {
    pub(crate) const MOVE: u16 = 1;
    pub(crate) const TELEPORT: u16 = 1 << 1;
    pub(crate) const RESTATE: u16 = 1 << 2;
    pub(crate) const RELAYER: u16 = 1 << 3;
    /// It is not in the cell lists: it came from nowhere, or from another strip.
    pub(crate) const ENTER: u16 = 1 << 4;
    pub(crate) const VANISH: u16 = 1 << 5;
    pub(crate) const EMIGRATE: u16 = 1 << 6;
    pub(crate) const FREE_SLOT: u16 = 1 << 7;
}

/// A touched slot, as it was when the tick began.
#[derive(Clone, Copy)]
struct Dirty {
    slot: u32,
    handle: u32,
    from: Block,
    start: Pos,
    layers: u32,
    did: u16,
    is_player: bool,
}

pub(crate) struct Migrant {
    pub(crate) motion: Motion,
    pub(crate) profile: Profile,
    pub(crate) body: Body,
}

pub(crate) struct Store {
    grid: Grid,
    pub(crate) state: State,
    pub(crate) bodies: Vec<Body>,
    pub(crate) entities: u32,
    pub(crate) players: u32,
    /// The slots of entities that want view events.
    pub(crate) watchers: Vec<u32>,
    /// Lowest first, so that after a crowd has left, a tick copies as few chunks as before it came.
    free: BinaryHeap<Reverse<u32>>,
    /// That of the next snapshot.
    serial: u64,
    dirty: Buffer<Dirty>,
    moves: Buffer<SharedMove>,
    changes: Buffer<Change>,
    editor: RowEditor,
    buckets: Buckets,
    motion_pool: ChunkPool<Motion>,
    profile_pool: ChunkPool<Profile>,
}

fn set_member(slots: &mut Vec<u32>, slot: u32, was: bool, is: bool) {
    if is && !was {
        slots.push(slot);
    } else if was
        && !is
        && let Some(at) = slots.iter().position(|&other| other == slot)
    {
        slots.swap_remove(at);
    }
}

impl Store {
    pub(crate) fn new(grid: Grid) -> Store {
        Store {
            grid,
            state: State::default(),
            bodies: Vec::new(),
            entities: 0,
            players: 0,
            watchers: Vec::new(),
            free: BinaryHeap::new(),
            serial: 1,
            dirty: Buffer::default(),
            moves: Buffer::default(),
            changes: Buffer::default(),
            editor: RowEditor::default(),
            buckets: Buckets::default(),
            motion_pool: ChunkPool::default(),
            profile_pool: ChunkPool::default(),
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

    pub(crate) fn entity(&self, slot: u32) -> Entity {
        self.state.profiles.at(slot).entity()
    }

    pub(crate) fn is_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    /// For a store with no changes to publish.
    pub(crate) fn drop_buffers(&mut self) {
        (self.dirty, self.moves, self.changes, self.state.strays) = Default::default();
        (self.editor, self.buckets, self.motion_pool, self.profile_pool) = Default::default();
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
            handle: body.handle,
            from: self.grid.block_of(motion),
            start: motion.pos,
            layers: 1,
            did: 0,
            is_player: body.is(flag::PLAYER),
        };
        if body.is(flag::LAYERED | flag::DEAD) {
            dirty.layers = self.state.profiles.at(slot).layers;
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
    #[inline]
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
        if block != dirty.from && motion.presence() == Presence::Listed {
            motion.set_presence(Presence::Stray);
            self.state.strays.push(slot);
        }
        *stored = motion;
        from
    }

    /// Adds an entity. One that `is_new` to the map comes from nowhere; any other was where it is.
    pub(crate) fn insert(&mut self, migrant: Migrant, is_new: bool) -> u32 {
        let Migrant { mut motion, profile, mut body } = migrant;
        let slot = self.free.pop().map(|it| it.0).unwrap_or_else(|| {
            self.bodies.push(Body::default());
            self.bodies.len() as u32 - 1
        });
        let traits = profile.traits();
        set_member(&mut self.state.far_visible, slot, false, traits.far_visible.is_some());
        set_member(&mut self.state.far_sighted, slot, false, traits.is_far_sighted());
        set_member(&mut self.watchers, slot, false, body.is(flag::WATCHES));
        self.entities += 1;
        self.players += u32::from(body.is(flag::PLAYER));
        body.set(flag::LAYERED, profile.layers != 1);
        motion.set_presence(Presence::Stray);
        self.state.strays.push(slot);
        *self.state.motions.edit(slot, &mut self.motion_pool) = motion;
        *self.state.profiles.edit(slot, &mut self.profile_pool) = profile;
        *self.body(slot) = body;
        let dirty = self.mark(slot, did::ENTER);
        if is_new {
            dirty.from = Block::NOWHERE;
        }
        slot
    }

    /// Takes an entity off the map.
    pub(crate) fn remove(&mut self, slot: u32) -> Migrant {
        self.take(slot, did::VANISH | did::FREE_SLOT, Presence::Absent)
    }

    /// Takes an entity out for another strip. Its slot stays as a ghost until `free_slot`.
    pub(crate) fn emigrate(&mut self, slot: u32) -> Migrant {
        self.take(slot, did::EMIGRATE, Presence::Ghost)
    }

    fn take(&mut self, slot: u32, did: u16, presence: Presence) -> Migrant {
        self.mark(slot, did);
        let motion = self.state.motions.edit(slot, &mut self.motion_pool);
        motion.set_presence(presence);
        let (motion, profile) = (*motion, self.state.profiles.at(slot).clone());
        let body = std::mem::take(self.body(slot));
        set_member(&mut self.watchers, slot, body.is(flag::WATCHES), false);
        self.entities -= 1;
        self.players -= u32::from(body.is(flag::PLAYER));
        Migrant { motion, profile, body }
    }

    pub(crate) fn free_slot(&mut self, slot: u32) {
        let traits = self.state.profiles.at(slot).traits();
        set_member(&mut self.state.far_visible, slot, traits.far_visible.is_some(), false);
        set_member(&mut self.state.far_sighted, slot, traits.is_far_sighted(), false);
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
        self.state.strays.push(slot);
    }

    pub(crate) fn edit_profile(&mut self, slot: u32) -> &mut Profile {
        self.mark(slot, did::RELAYER);
        self.state.profiles.edit(slot, &mut self.profile_pool)
    }

    pub(crate) fn edit_traits(&mut self, slot: u32, edit: impl FnOnce(&mut Traits)) {
        let lists = |traits: &Traits| (traits.far_visible.is_some(), traits.is_far_sighted());
        let profile = self.edit_profile(slot);
        let was = lists(profile.traits());
        profile.edit_traits(edit);
        let (is, is_layered) = (lists(profile.traits()), profile.layers != 1);
        set_member(&mut self.state.far_visible, slot, was.0, is.0);
        set_member(&mut self.state.far_sighted, slot, was.1, is.1);
        self.body(slot).set(flag::LAYERED, is_layered);
        self.body(slot).set(flag::OWN_FRAME, true);
    }

    pub(crate) fn restate(&mut self, slot: u32, state: crate::sync::Bytes) {
        self.mark(slot, did::RESTATE);
        let profile = self.state.profiles.edit(slot, &mut self.profile_pool);
        profile.revision = profile.revision.wrapping_add(1);
        profile.edit_traits(|traits| traits.state = Some(state));
    }

    pub(crate) fn set_watching(&mut self, slot: u32, on: bool) {
        let was = self.body(slot).is(flag::WATCHES);
        set_member(&mut self.watchers, slot, was, on);
        self.body(slot).set(flag::WATCHES, on);
    }

    /// Brings the cell lists up to date, and encodes each move once.
    pub(crate) fn settle(&mut self) {
        if self.dirty.is_empty() {
            return;
        }
        let mut all = std::mem::take(&mut self.dirty);
        for (at, dirty) in all.iter().enumerate() {
            all.get(at + 12).inspect(|coming| prefetch(self.state.motions.at(coming.slot)));
            let motion = self.state.motions.at(dirty.slot);
            let is_plain_move = (dirty.did == did::MOVE)
                & (dirty.layers & 1 != 0)
                & (motion.presence() == Presence::Listed)
                & wire::is_short(dirty.start, motion);
            if is_plain_move {
                let record = wire::short_move(dirty.handle, motion);
                self.moves.push(SharedMove { block: dirty.from, record });
            } else {
                self.settle_one(dirty);
            }
        }
        all.recycle();
        self.dirty = all;
        self.state.strays.recycle();
        self.editor.apply(&mut self.state.rows, self.serial, &mut self.buckets);
    }

    fn settle_one(&mut self, dirty: &Dirty) {
        let &Dirty { slot, handle, from, is_player, .. } = dirty;
        let did = |what: u16| dirty.did & what != 0;
        let mut motion = *self.state.motions.at(slot);
        if motion.presence() == Presence::Stray {
            motion.set_presence(Presence::Listed);
            *self.state.motions.edit(slot, &mut self.motion_pool) = motion;
        }
        let is_here = !did(did::VANISH | did::EMIGRATE);
        let to = if is_here { self.grid.block_of(&motion) } else { Block::NOWHERE };
        let layers =
            if did(did::RELAYER) { self.state.profiles.at(slot).layers } else { dirty.layers };
        // A change of layers is told as leaving the block and coming back.
        let crossed = to != from || layers != dirty.layers;
        if crossed && !did(did::ENTER) {
            self.editor.edits.push(Edit::remove(from, slot, is_player));
        }
        if is_here && (crossed || did(did::ENTER)) {
            self.editor.edits.push(Edit::add(to, slot, is_player, crossed));
        }
        if did(did::FREE_SLOT) {
            self.free_slot(slot);
        }
        let layers_before = dirty.layers;
        let change = Change { handle, slot, layers_before, layers, ..Change::default() };
        if crossed && from != Block::NOWHERE && !did(did::EMIGRATE) {
            self.changes.push(Change { at: from, other: to, leaves: true, ..change });
        }
        if !is_here {
            return;
        }
        let mut moves = did(did::MOVE) && from != Block::NOWHERE;
        let is_long = moves && !wire::is_short(dirty.start, &motion);
        if moves && !is_long && layers & 1 != 0 {
            self.moves.push(SharedMove { block: to, record: wire::short_move(handle, &motion) });
            moves = false;
        }
        let (arrives, restates) = (crossed, did(did::RESTATE));
        if arrives || moves || restates {
            self.changes.push(Change {
                at: to,
                other: from,
                arrives,
                moves,
                is_long,
                restates,
                ..change
            });
        }
        if is_player && crossed {
            self.body(slot).set(flag::OWN_FRAME, true);
        }
    }

    pub(crate) fn write(&mut self, snapshot: &mut Snapshot) {
        snapshot.serial = self.serial;
        self.serial += 1;
        snapshot.players = self.players;
        snapshot.state.share_from(&self.state);
        self.buckets.drain_sorted(&mut self.moves, |it| it.block.row, &mut snapshot.moves);
        self.buckets.drain_sorted(&mut self.changes, |it| it.at.row, &mut snapshot.changes);
    }
}

//! A tick's net effect, worked out once at its end from where each touched entity began and where it is.

use super::dirty::{Dirty, did};
use crate::base::prefetch::prefetch;
use crate::engine::cells::{
    BeltEditor, Block, Buckets, Change, ChunkPool, Edit, FarChange, Grid, Mail, Motion, Presence,
    Seen, SharedMove, SharedPose, Snapshot, Spot, State, Touches, news,
};
use crate::engine::shard::parts::{Body, flag};
use crate::sync::{Buffer, Place};
use crate::wire;

pub(super) struct Effect {
    grid: Grid,
    strip: usize,
    moves: Buffer<SharedMove>,
    /// One for each move, on a map with poses.
    poses: Option<Buffer<SharedPose>>,
    uncommon_layers: u32,
    changes: Buffer<Change>,
    far_changes: Buffer<FarChange>,
    touches: Touches,
    /// The slots of those that left the map.
    pub(super) freed: Buffer<u32>,
    editor: BeltEditor,
    buckets: Buckets,
}

impl Effect {
    pub(super) fn new(grid: Grid, strip: usize, has_poses: bool) -> Effect {
        let (moves, uncommon_layers, changes, far_changes, touches, freed, editor, buckets) =
            Default::default();
        Effect {
            grid,
            strip,
            moves,
            poses: has_poses.then(Buffer::default),
            uncommon_layers,
            changes,
            far_changes,
            touches,
            freed,
            editor,
            buckets,
        }
    }

    pub(super) fn drop_buffers(&mut self) {
        *self = Effect::new(self.grid, self.strip, self.has_poses());
    }

    pub(super) fn has_poses(&self) -> bool {
        self.poses.is_some()
    }

    /// Says where each letter is heard.
    pub(super) fn address_letters(&self, state: &State, dirty: &[Dirty], mail: &mut Mail) {
        for letter in mail.letters.iter_mut() {
            let dirty = &dirty[letter.touched as usize];
            let seen = Seen::new(state, self.strip, dirty.slot);
            letter.is_last_word = dirty.did(did::VANISH);
            letter.spot = if letter.is_last_word { dirty.spot() } else { seen.spot(&self.grid) };
            letter.life = seen.profile().life;
        }
        mail.letters.sort_unstable_by_key(|letter| letter.about.handle);
    }

    pub(super) fn settle(
        &mut self,
        (state, pool): (&mut State, &mut ChunkPool<Motion>),
        all: &[Dirty],
        bodies: &mut [Body],
    ) {
        self.touches.reset(bodies.len());
        for (at, dirty) in all.iter().enumerate() {
            all.get(at + 12).inspect(|coming| prefetch(state.motions.at(coming.slot)));
            let motion = state.motions.at(dirty.slot);
            let is_plain_move = (dirty.did == did::MOVE)
                & (dirty.reach == 0)
                & (motion.presence() == Presence::Listed)
                & wire::is_short(dirty.start, motion);
            if is_plain_move {
                self.share_move(dirty, dirty.spot(), (state, motion));
                continue;
            }
            if motion.presence() == Presence::Stray {
                state.motions.edit(dirty.slot, pool).set_presence(Presence::Listed);
            }
            if self.settle_one(state, dirty) && dirty.is_player() {
                bodies[dirty.slot as usize].set(flag::OWN_FRAME, true);
            }
        }
    }

    pub(super) fn edit_belts(&mut self, state: &mut State, serial: u64) {
        self.editor.apply((&mut state.belts, self.grid.belt_shift), serial, &mut self.buckets);
    }

    #[inline]
    fn share_move(
        &mut self,
        dirty: &Dirty,
        Spot { block, layers, .. }: Spot,
        (state, motion): (&State, &Motion),
    ) {
        if let Some(poses) = &mut self.poses {
            poses.push(SharedPose { record: state.pose_of(dirty.slot).to_wire(), block });
        }
        self.moves.push(SharedMove {
            record: wire::short_move(dirty.handle(), motion),
            block,
            layers,
        });
        self.uncommon_layers |= !layers;
        self.touches.add(dirty.slot, Touches::MOVED);
    }

    /// Says whether it is here, and in another spot than it was.
    fn settle_one(&mut self, state: &State, dirty: &Dirty) -> bool {
        let (slot, handle, is_player, from) =
            (dirty.slot, dirty.handle(), dirty.is_player(), dirty.spot());
        let (seen, is_here) =
            (Seen::new(state, self.strip, slot), !dirty.did(did::VANISH | did::EMIGRATE));
        let to = match () {
            () if !is_here => Spot { block: Block::NOWHERE, ..from },
            () if dirty.did(did::RELAYER) => seen.spot(&self.grid),
            () => Spot { block: self.grid.block_of(seen.motion), ..from },
        };
        // A change of layers is told as leaving the block and coming back.
        let (crossed, shift) = (to != from, self.grid.belt_shift);
        if crossed && !dirty.did(did::ENTER) {
            self.editor.edits.push(Edit::remove((from.block, shift), slot, is_player));
        }
        if is_here && (crossed || dirty.did(did::ENTER)) {
            self.editor.edits.push(Edit::add((to.block, shift), slot, is_player, crossed));
        }
        self.touches.add(slot, Touches::OTHER);
        self.freed.extend(dirty.did(did::FREE_SLOT).then_some(slot));
        if !dirty.did(did::EMIGRATE) {
            let mut what = if is_here && from.block != Block::NOWHERE {
                news_of(dirty, seen.motion)
            } else {
                0
            };
            let place = Place::new(self.strip, slot);
            if from.reach > 0 || to.reach > 0 {
                self.far_changes.push(FarChange { from, to, place, handle, news: what });
                return is_here && crossed;
            }
            if what & news::SHORT_MOVE != 0 {
                self.share_move(dirty, to, (state, seen.motion));
                what &= !news::SHORT_MOVE;
            }
            if crossed && from.block != Block::NOWHERE {
                self.changes.push(Change::leaving((from, to), place, handle));
            }
            if is_here && (crossed || what != 0) {
                self.changes.push(Change::arriving((from, to), place, handle, what));
            }
        }
        is_here && crossed
    }

    pub(super) fn write(&mut self, snapshot: &mut Snapshot) {
        let shift = self.grid.belt_shift;
        if let Some(poses) = &mut self.poses {
            self.buckets.drain_sorted(poses, move |it| it.block.row >> shift, &mut snapshot.poses);
        }
        snapshot.move_belts.drain_sorted(
            &mut self.moves,
            move |it| it.block.row >> shift,
            &mut snapshot.moves,
        );
        snapshot.change_belts.drain_sorted(
            &mut self.changes,
            move |it| it.at.row >> shift,
            &mut snapshot.changes,
        );
        snapshot.uncommon_layers = std::mem::take(&mut self.uncommon_layers);
        snapshot.far_changes.copy_from(&self.far_changes);
        self.far_changes.recycle();
        std::mem::swap(&mut snapshot.touches, &mut self.touches);
        self.touches.reset(0);
    }
}

#[inline]
fn news_of(dirty: &Dirty, motion: &Motion) -> u8 {
    let moves =
        if wire::is_short(dirty.start, motion) { news::SHORT_MOVE } else { news::LONG_MOVE };
    (if dirty.did(did::MOVE) { moves } else { 0 })
        | if dirty.did(did::RESTATE) { news::STATE } else { 0 }
        | if dirty.did(did::RESLOT) { news::SLOTS } else { 0 }
}

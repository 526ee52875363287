//! Writes what a client must hear of an entity into a frame.

use super::stage::Stage;
use super::told::Told;
use crate::base::entity::Mode;
use crate::base::pose::Pose;
use crate::base::slot::Readers;
use crate::base::wants::Wants;
use crate::engine::cells::{Seen, is_since, news};
use crate::wire::{self, Aside, Batch, Draft, Posed};

/// A frame that is being put together.
pub(super) struct Pen<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) batch: &'a mut Batch,
    /// The additions that the frame has.
    pub(super) wants: Wants,
}

impl<'a> Pen<'a> {
    #[inline(always)]
    pub(super) fn new(stage: &Stage<'_>, draft: &'a mut Draft, batch: &'a mut Batch) -> Pen<'a> {
        Pen { draft, batch, wants: stage.additions() }
    }

    #[inline(always)]
    pub(super) fn appear(&mut self, seen: Seen<'_>) {
        let profile = seen.profile();
        self.draft.appear((profile.id, profile.handle), seen.motion, seen.bytes(), self.batch);
        if self.wants != Wants::NONE {
            self.add_to_appear(seen);
        }
    }

    #[inline(never)]
    fn add_to_appear(&mut self, seen: Seen<'_>) {
        self.pose(Posed::Appear, || seen.pose());
        self.slots(seen, None);
    }

    #[inline(always)]
    fn pose(&mut self, of: Posed, pose: impl FnOnce() -> Pose) {
        if self.wants.contains(Wants::POSE) {
            self.draft.additions().pose(of, pose());
        }
    }

    /// The slots that all may read: those set since the revision `held`, or else all that have bytes.
    /// Of the others it only leaves word.
    #[inline]
    pub(super) fn slots(&mut self, seen: Seen<'_>, held: Option<u16>) {
        if self.wants.contains(Wants::SLOTS) && !seen.slots().is_unused() {
            self.write_slots(seen, held);
        }
    }

    #[inline(never)]
    fn write_slots(&mut self, seen: Seen<'_>, held: Option<u16>) {
        let (profile, slots) = (seen.profile(), seen.slots());
        for it in slots.iter().filter(|it| it.slot.readers == Readers::All) {
            if held
                .map_or(!it.bytes.is_empty(), |held| is_since(it.revision, (held, seen.revision())))
            {
                self.draft.additions().slot(profile.handle, it.slot, it.bytes, self.batch);
            }
        }
        if slots.has_private() {
            let (handle, group) = (profile.handle, profile.traits().group);
            self.draft.asides.push(Aside { place: seen.place, handle, group });
        }
    }

    /// A short move that is in its wire form already.
    #[inline(always)]
    pub(super) fn step(&mut self, record: [u8; 8], pose: impl FnOnce() -> Pose) {
        self.draft.short_move(record);
        self.pose(Posed::Move, pose);
    }

    /// Likewise for many. `pose_of` takes a handle.
    #[inline]
    pub(super) fn steps(&mut self, records: &[[u8; 8]], pose_of: impl Fn(u32) -> Pose) {
        self.draft.short_moves(records);
        if self.wants.contains(Wants::POSE) {
            records.iter().for_each(|&it| self.pose(Posed::Move, || pose_of(wire::handle_of(it))));
        }
    }

    /// For a client that lacks only what the entity's last snapshot brought.
    #[inline]
    pub(super) fn update(&mut self, handle: u32, seen: Seen<'_>, what: u8) {
        self.tell(handle, seen, what, || seen.revision().wrapping_sub(1));
    }

    /// For a client that holds it as `held`.
    #[inline]
    pub(super) fn update_from(&mut self, held: Told, seen: Seen<'_>, what: u8) {
        self.tell(held.handle(), seen, what, || held.revision());
    }

    #[inline(always)]
    fn tell(&mut self, handle: u32, seen: Seen<'_>, what: u8, held: impl FnOnce() -> u16) {
        let motion = seen.motion;
        if what & news::LONG_MOVE != 0 {
            let is_teleport = what & news::TELEPORT != 0;
            let mode = if is_teleport { Mode::Teleport as u8 } else { motion.mode_code() };
            self.draft.long_move(handle, motion, mode);
            self.pose(Posed::LongMove, || seen.pose());
        } else if what & news::SHORT_MOVE != 0 {
            self.step(wire::short_move(handle, motion), || seen.pose());
        }
        if what & news::STATE != 0 {
            self.draft.state(handle, seen.bytes(), self.batch);
        }
        if self.wants.contains(Wants::SLOTS) && what & (news::STATE | news::SLOTS) != 0 {
            self.slots(seen, Some(held()));
        }
    }

    /// Brings what the client holds up to date.
    #[inline]
    pub(super) fn catch_up(&mut self, held: &mut Told, seen: Seen<'_>) {
        self.update_from(*held, seen, held.news(seen));
        *held = Told::of(seen);
    }
}

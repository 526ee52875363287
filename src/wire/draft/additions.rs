//! The poses and slots in a frame, for a client that has asked for them.

use super::rope::Rope;
use crate::base::pose::Pose;
use crate::base::slot::Slot;
use crate::wire::batch::Batch;
use crate::wire::record::words;

pub(super) const POSE_BYTES: usize = 4;
pub(super) const SLOT_NOTE_BYTES: usize = 8;

/// The lists that have a pose for each item, in the order of `Frame.poses`.
#[derive(Clone, Copy)]
pub(crate) enum Posed {
    Appear,
    LongMove,
    Move,
}

#[derive(Default)]
pub(crate) struct Additions {
    pub(super) poses: [Rope; 3],
    pub(super) correction_pose: Option<[u8; POSE_BYTES]>,
    pub(super) slots: Rope,
    pub(super) slot_payload: Rope,
}

impl Additions {
    pub(super) fn ropes(&mut self) -> [&mut Rope; 5] {
        let Additions { poses: [a, b, c], slots, slot_payload, .. } = self;
        [a, b, c, slots, slot_payload]
    }

    pub(super) fn clear(&mut self) {
        self.ropes().into_iter().for_each(Rope::clear);
        self.correction_pose = None;
    }

    pub(super) fn size(&self) -> usize {
        self.poses.iter().chain([&self.slots, &self.slot_payload]).map(Rope::len).sum()
    }

    /// For the item that was added to that list last.
    #[inline]
    pub(crate) fn pose(&mut self, of: Posed, pose: Pose) {
        self.poses[of as usize].own.put(pose.to_wire());
    }

    /// For moves of the batch's, with which the frame ends.
    #[inline]
    pub(crate) fn shared_poses(&mut self, poses: &[[u8; POSE_BYTES]]) {
        self.poses[Posed::Move as usize].own.push(poses.as_flattened());
    }

    pub(crate) fn correction_pose(&mut self, pose: Pose) {
        self.correction_pose = Some(pose.to_wire());
    }

    pub(crate) fn slot(&mut self, handle: u32, slot: Slot, bytes: &[u8], batch: &mut Batch) {
        let rest = bytes.len() as u32 | (slot.readers as u32) << 16 | u32::from(slot.number) << 24;
        self.slots.own.put(words::<2, SLOT_NOTE_BYTES>([handle, rest]));
        self.slot_payload.push_payload(bytes, batch);
    }

    pub(super) fn include(&mut self, class: &mut Additions) {
        self.ropes().into_iter().zip(class.ropes()).for_each(|(own, shared)| own.extend(shared));
    }

    /// Likewise without those whose appears are omitted. `appears` has the handle of each of the class's.
    pub(super) fn include_but(
        &mut self,
        class: &Additions,
        appears: impl Iterator<Item = u32>,
        is_omitted: impl Fn(u32) -> bool,
    ) {
        let ([own, moves @ ..], [shared, shared_moves @ ..]) = (&mut self.poses, &class.poses);
        moves.iter_mut().zip(shared_moves).for_each(|(own, shared)| own.extend(shared));
        let mut done = 0;
        for (at, handle) in (0..shared.len()).step_by(POSE_BYTES).zip(appears) {
            if is_omitted(handle) {
                own.extend_with(shared, std::mem::replace(&mut done, at + POSE_BYTES)..at);
            }
        }
        own.extend_with(shared, done..shared.len());

        let (mut done, mut bytes_done, mut bytes_at) = (0, 0, 0);
        let notes = class.slots.own.bytes().as_chunks::<SLOT_NOTE_BYTES>().0;
        for (at, &note) in (0..).step_by(SLOT_NOTE_BYTES).zip(notes) {
            let note = u64::from_le_bytes(note);
            let bytes_end = bytes_at + usize::from((note >> 32) as u16);
            if is_omitted(note as u32) {
                self.slots.extend_with(&class.slots, done..at);
                self.slot_payload.extend_with(&class.slot_payload, bytes_done..bytes_at);
                (done, bytes_done) = (at + SLOT_NOTE_BYTES, bytes_end);
            }
            bytes_at = bytes_end;
        }
        self.slots.extend_with(&class.slots, done..class.slots.len());
        self.slot_payload.extend_with(&class.slot_payload, bytes_done..bytes_at);
    }
}

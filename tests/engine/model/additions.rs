//! Poses, slots and groups in the model, and what a client must hold of them.

use std::collections::{BTreeMap, BTreeSet};

use nearcast::client::{Seen, Update};
use nearcast::{Mode, Pose, Readers, Slot, Wants};

use super::{Body, Id, Model};

/// Each slot's bytes begin with this and a number of their own, and no other bytes do.
pub(super) const MARK: &[u8] = b"<slot>";

#[derive(Clone, Debug, Default)]
pub(super) struct Added {
    pub pose: Pose,
    pub group: u32,
    pub shares_sight: bool,
    /// By readers and number, without empty ones.
    slots: BTreeMap<(u8, u8), Vec<u8>>,
    pub wants: Wants,
}

impl Added {
    /// The group that it shares sight with.
    pub fn team(&self) -> Option<u32> {
        (self.shares_sight && self.group != 0).then_some(self.group)
    }
}

impl Body {
    pub(super) fn fill(&mut self, slot: Slot, bytes: Vec<u8>) {
        let key = (slot.readers as u8, slot.number);
        self.added.slots.insert(key, bytes);
        self.added.slots.retain(|_, bytes| !bytes.is_empty());
        self.lately.filled.push(slot);
    }
}

impl Model {
    /// Sets a pose with no move. A map without poses has none.
    pub(super) fn strike(&mut self, id: Id, z: Option<i16>, yaw: Option<f32>) {
        let body = self.bodies.get_mut(&id).unwrap();
        let old = body.added.pose;
        body.added.pose = match self.grounds[body.map].pose {
            true => Pose::new(z.unwrap_or(old.z()), yaw.unwrap_or(old.yaw())),
            false => Pose::default(),
        };
    }

    /// Likewise as a move on the spot, if that changes anything.
    pub(super) fn turn(&mut self, id: Id, z: Option<i16>, yaw: Option<f32>) -> Option<()> {
        let (old, pos) = (self.bodies[&id].added.pose, self.bodies[&id].pos);
        self.strike(id, z, yaw);
        if self.bodies[&id].added.pose == old {
            Some(())
        } else {
            self.shift(id, pos, Mode::Turn, None)
        }
    }

    pub(super) fn set_pose(&mut self, id: Id, z: Option<i16>, yaw: Option<f32>) -> Option<()> {
        let body = self.bodies.get(&id)?;
        (self.grounds[body.map].pose && (z.is_none() || body.ride.is_none())).then_some(())?;
        self.turn(id, z, yaw)
    }

    /// The slots of `other` that the client of `id` may read.
    fn readable(&self, id: Id, other: Id) -> Vec<(Slot, Box<[u8]>)> {
        let (me, it) = (&self.bodies[&id].added, &self.bodies[&other].added);
        let slots = it.slots.iter().map(|(&(readers, number), bytes)| {
            (Slot::new(Readers::from_code(readers).unwrap(), number), bytes[..].into())
        });
        let may_read = |slot: Slot| match slot.readers {
            Readers::Owner => id == other,
            Readers::Group => id == other || it.group != 0 && it.group == me.group,
            _ => true,
        };
        slots.filter(|it| me.wants.contains(Wants::SLOTS) && may_read(it.0)).collect()
    }

    pub(super) fn check_slots(&self, id: Id, seen: &Seen, context: &str) {
        assert_eq!(seen.slots, self.readable(id, seen.id), "{context}: the slots of {}", seen.id);
    }

    pub(super) fn check_pose(&self, id: Id, seen: &Seen, context: &str) {
        let wants = self.bodies[&id].added.wants.contains(Wants::POSE);
        let due = if wants { self.bodies[&seen.id].added.pose } else { Pose::default() };
        assert_eq!(seen.pose, due, "{context}: the pose of {}", seen.id);
    }

    /// Wherever in a frame's raw bytes a slot is, its client holds that entity and may read it now.
    pub(super) fn check_secrecy(&self, id: Id, held: &BTreeSet<Id>, frame: &[u8], context: &str) {
        for at in (0..frame.len()).filter(|&at| frame[at..].starts_with(MARK)) {
            let mut readable = held.iter().chain([&id]).flat_map(|&other| self.readable(id, other));
            let is_allowed = readable.any(|(_, bytes)| frame[at..].starts_with(&bytes));
            assert!(is_allowed, "{context}: the frame has a slot at {at} that is not for it");
        }
    }

    /// For a client that was up to date: no slot is sent because another has changed.
    pub(super) fn check_thrift(&self, id: Id, update: &Update, context: &str) {
        for &(other, slot) in update.slots.iter().filter(|_| !update.enter) {
            let [mine, its] = [id, other].map(|it| &self.bodies[&it].lately);
            let is_due = update.appear.contains(&other)
                || its.filled.contains(&slot)
                || slot.readers == Readers::Group && (mine.regrouped || its.regrouped);
            let times = update.slots.iter().filter(|&&it| it == (other, slot)).count();
            assert!(is_due && times == 1, "{context}: {slot:?} of {other} is sent again");
        }
    }
}

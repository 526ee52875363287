//! Heights and yaws. A pose changes only together with a move, which is what tells viewers of it.

use super::Shard;
use super::zones::Contact;
use crate::base::entity::{Face, Mode};
use crate::base::error::{Error, Result};
use crate::base::geom::{Dir, Pos};
use crate::base::pose::{Pose, Posing, Yaw};
use crate::engine::cells::Gait;

impl Shard {
    /// What a journal must say of a move that ends in `pose`.
    #[inline]
    pub(super) fn noted(&self, pose: Pose) -> Posing {
        if self.instance.rules.pose { pose.into() } else { Posing::KEEP }
    }

    /// For an entity that is about to make a move.
    #[inline]
    pub(super) fn prepare_pose(&mut self, slot: u32, posing: Posing) {
        if self.instance.rules.pose {
            self.store.put_pose(slot, posing.applied_to(self.store.pose(slot)));
        }
    }

    /// Likewise for one that is about to walk or turn by itself, which looks where it goes.
    #[inline]
    pub(super) fn prepare_to_face(&mut self, slot: u32, (from, to): (Pos, Pos)) {
        if self.instance.rules.pose {
            self.prepare_pose(slot, Posing { z: None, yaw: Some(Yaw::towards(from, to)) });
        }
    }

    /// Makes a move of the game's, which ends on a map that `has_poses` or not.
    #[inline(always)]
    pub(super) fn with_pose(
        &mut self,
        slot: u32,
        (posing, has_poses): (Posing, bool),
        make_move: impl FnOnce(&mut Shard) -> Result<()>,
    ) -> Result<()> {
        let old = (has_poses && !posing.keeps_all()).then(|| self.store.pose(slot));
        old.into_iter().for_each(|old| self.store.put_pose(slot, posing.applied_to(old)));
        make_move(self)
            .inspect_err(|_| old.into_iter().for_each(|it| self.store.put_pose(slot, it)))
    }

    pub(super) fn set_pose(&mut self, slot: u32, posing: Posing) -> Result<()> {
        if !self.instance.rules.pose {
            let name = &self.instance.name;
            return Err(Error::Invalid(format!("map {name:?} has no poses; open it with `pose`")));
        }
        self.check_alive(slot)?;
        if posing.z.is_some() {
            self.check_afoot(slot)?;
        }
        self.pose_in_place(slot, posing);
        Ok(())
    }

    /// A move on the spot, if the pose is another.
    pub(super) fn pose_in_place(&mut self, slot: u32, posing: Posing) {
        let old = self.store.pose(slot);
        if posing.applied_to(old) != old {
            self.prepare_pose(slot, posing);
            let turn = Gait { mode: Mode::Turn, face: Face::Forward, dir: Dir::NONE, speed: 0 };
            let gait = self.shown_as(slot, turn);
            self.force(slot, self.store.pos(slot), Contact::Passes, |_| gait);
        }
    }
}

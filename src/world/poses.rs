//! Height and yaw, on a map with [`MapOptions::pose`](crate::MapOptions::pose).

use super::handle::World;
use crate::base::entity::{Entity, MapId};
use crate::base::error::Result;
use crate::base::geom::Pos;
use crate::base::pose::Pose;
use crate::engine::op::{EntityOp, Setting};

impl World {
    /// [`World::place`], which also sets the entity's pose if its map has poses.
    pub fn place_posed(&mut self, entity: Entity, to: Pos, pose: Pose) -> Result<()> {
        self.apply_to(entity, EntityOp::Place(to, pose.into()))
    }

    /// Likewise [`World::teleport`].
    pub fn teleport_posed(&mut self, entity: Entity, to: Pos, pose: Pose) -> Result<()> {
        self.apply_to(entity, EntityOp::Teleport(to, pose.into()))
    }

    /// Likewise [`World::change_map`], if the new map has poses.
    pub fn change_map_posed(
        &mut self,
        entity: Entity,
        map: MapId,
        to: Pos,
        pose: Pose,
    ) -> Result<()> {
        self.apply_to(entity, EntityOp::ChangeMap(map, to, pose.into()))
    }

    /// Sets an entity's height in px, its yaw in degrees clockwise from up, or both. Viewers get a move on
    /// the spot, and a walk goes on. It is refused on a map without poses, and so is a rider's height.
    pub fn set_pose(&mut self, entity: Entity, z: Option<i16>, yaw: Option<f32>) -> Result<()> {
        self.set(entity, Setting::SetPose { z, yaw: yaw.map(Into::into) })
    }
}

#[cfg(all(test, feature = "net", not(loom)))]
mod tests {
    use super::*;
    use crate::client::View;
    use crate::{Kind, Map, MapOptions, Slot, Spawn, Wants};

    #[test]
    fn a_link_that_drains_gets_the_poses_and_slots_that_it_missed_and_no_others() {
        for missed in 1..=8 {
            let (mut world, mut view) = (World::builder().stepped().unwrap(), View::new());
            let (hill, options) = (Map::new("hill", 8192, 640).unwrap(), MapOptions::new());
            let map = world.open_map(&hill, options.pose(true)).unwrap();
            let [me, near, far, leaver] = [(1, 9), (2, 99), (3, 8000), (4, 99)].map(|(id, x)| {
                let it = world.spawn(Spawn::new(id, Kind::Player, map, Pos::new(x, 9))).unwrap();
                world.set_group(it, 1).unwrap();
                world.set_slot(it, Slot::all(0), b"name").unwrap();
                world.set_slot(it, Slot::group(0), b"old").unwrap();
                it
            });
            world.set_wants(me, Wants::VIEW).unwrap();
            world.pin(me, far, true).unwrap();
            let mut tick = |world: &mut World| {
                world.tick().unwrap();
                for frame in world.frames().filter(|it| it.player() == 1) {
                    view.apply(&frame.parts().concat()).unwrap();
                }
            };
            tick(&mut world);
            world.hold(me, true).unwrap();
            world.set_group(leaver, 2).unwrap();
            for z in 1..=missed {
                for it in [near, far, leaver] {
                    world.set_pose(it, Some(z), None).unwrap();
                    world.set_slot(it, Slot::group(0), b"new").unwrap();
                }
                tick(&mut world);
            }
            world.hold(me, false).unwrap();
            tick(&mut world);
            for (id, bytes) in [(2, &b"new"[..]), (3, b"new"), (4, b"")] {
                let seen = view.get(id).unwrap();
                assert_eq!((seen.pose.z(), seen.slot(Slot::group(0))), (missed, bytes));
            }
            assert_eq!(view.update().slots.len(), 3);
        }
    }
}

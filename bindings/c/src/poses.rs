//! Height and yaw, on a map with `NC_RULE_POSE`.

use std::mem::MaybeUninit;

use nearcast::{Pose, Shape};

use crate::codes::NcPoint;
use crate::entities::{NcMove, NcStep};
use crate::pointers::{Results, list, needed};
use crate::queries::{NcFound, ask_about, within};
use crate::registry::{NcEntity, NcMap, NcWorld, with_game};
use crate::status::{Fault, NcStatus, Outcome, each};

/// How high an entity is, and where exactly it looks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NcPose {
    /// In pixels.
    pub z: i16,
    /// Degrees clockwise from up.
    pub yaw: f32,
}

fn angle(yaw: f32) -> Outcome<f32> {
    let no_angle = || Fault::new(NcStatus::Invalid, format!("a yaw of {yaw} is no angle"));
    yaw.is_finite().then_some(yaw).ok_or_else(no_angle)
}

impl NcPose {
    fn read(self) -> Outcome<Pose> {
        Ok(Pose::new(self.z, angle(self.yaw)?))
    }
}

/// Sets an entity's height, its yaw or both, as a move on the spot. What is null stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_pose(
    world: NcWorld,
    entity: NcEntity,
    z: Option<&i16>,
    yaw: Option<&f32>,
) -> NcStatus {
    with_game(world, |game| {
        let yaw = yaw.copied().map(angle).transpose()?;
        Ok(game.world.set_pose(game.entities.get(entity)?, z.copied(), yaw)?)
    })
}

/// An entity's pose. `NC_STATUS_OFF_MAP` as for `nc_get`.
#[unsafe(no_mangle)]
pub extern "C" fn nc_pose(
    world: NcWorld,
    entity: NcEntity,
    pose: Option<&mut MaybeUninit<NcPose>>,
) -> NcStatus {
    ask_about(world, entity, |query, entity| {
        let absent =
            || Fault::new(NcStatus::OffMap, format!("entity {} is on no map now", entity.id()));
        let found = query.get(entity).ok_or_else(absent)?.pose();
        needed("pose", pose)?.write(NcPose { z: found.z(), yaw: found.yaw() });
        Ok(())
    })
}

/// `nc_place`, with one of `poses` for each move.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_place_posed(
    world: NcWorld,
    moves: *const NcMove,
    poses: *const NcPose,
    count: usize,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let (moves, poses) =
            unsafe { (list("moves", moves, count)?, list("poses", poses, count)?) };
        each(moves, |index, given| {
            let entity = game.entities.get(given.entity)?;
            Ok(game.world.place_posed(entity, given.to.into(), poses[index].read()?)?)
        })
    })
}

/// `nc_step`, with one of `poses` for each step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_step_posed(
    world: NcWorld,
    steps: *const NcStep,
    poses: *const NcPose,
    count: usize,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let (steps, poses) =
            unsafe { (list("steps", steps, count)?, list("poses", poses, count)?) };
        each(steps, |index, given| {
            let step = given.read()?.z(poses[index].z).yaw(angle(poses[index].yaw)?);
            Ok(game.world.step(game.entities.get(given.entity)?, step)?)
        })
    })
}

/// `nc_teleport`, which also sets the entity's pose.
#[unsafe(no_mangle)]
pub extern "C" fn nc_teleport_posed(
    world: NcWorld,
    entity: NcEntity,
    map: NcMap,
    to: NcPoint,
    pose: NcPose,
) -> NcStatus {
    with_game(world, |game| {
        let (entity, map) = (game.entities.get(entity)?, game.map(map)?);
        Ok(game.world.change_map_posed(entity, map, to.into(), pose.read()?)?)
    })
}

/// `nc_within_circle`, for those whose height is from `min_z` to `max_z`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_within_cylinder(
    world: NcWorld,
    map: NcMap,
    centre: NcPoint,
    radius: u32,
    min_z: i16,
    max_z: i16,
    kinds: u8,
    out: *mut NcFound,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        let query = game.world.query(game.map(map)?)?.z_range(min_z, max_z);
        // SAFETY: the crate's rule.
        let results = unsafe { Results::new(out, capacity, count) }?;
        within(&query, Shape::circle(centre.into(), radius), kinds, results)
    })
}

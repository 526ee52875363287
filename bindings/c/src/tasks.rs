//! What the game has an entity keep doing.

use nearcast::{Dir, Goal, Pos, Task};

use crate::codes::{NcPoint, decode, unused};
use crate::pointers::list;
use crate::registry::{NcEntity, NcWorld, with_game};
use crate::status::NcStatus;

/// The kind of a task, and which fields of `NcTask` it reads.
#[repr(u8)]
pub enum NcGoal {
    /// Stand still.
    Stop,
    /// Stand still, and look at `other`, or with 0 towards `dir`.
    Face,
    /// Stay within `distance` of `other`.
    Follow,
    /// Stay at least `distance` from `other`.
    Flee,
    /// Go round `route`, again and again.
    Patrol,
    /// Chase `other` as a monster does, at most `distance` from home; with 0, anywhere.
    Target,
}

/// Why the world ended a task.
#[repr(u8)]
pub enum NcTaskEnd {
    /// The other entity was despawned, or has been off the map for a second.
    Lost,
    /// For a second there has been no way.
    NoPath,
    /// A chase has led too far from home.
    Leash,
    /// The entity was killed, or has left the map of its route.
    Left,
}

/// What an entity keeps doing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcTask {
    pub other: NcEntity,
    /// Up to 1,024 points.
    pub route: *const NcPoint,
    pub route_count: usize,
    /// In px. To follow or flee, between the edges of the two bodies.
    pub distance: u32,
    /// An `NcGoal`.
    pub goal: u8,
    /// 0 to 7.
    pub dir: u8,
    /// It follows, flees or patrols at its run speed.
    pub runs: bool,
    /// Must be zero.
    pub reserved: [u64; 4],
}

/// Gives an entity a task in place of its last one, whether or not a player is near. Null ends it. One
/// that `roams` does so only while it has no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_set_task(
    world: NcWorld,
    entity: NcEntity,
    task: Option<&NcTask>,
) -> NcStatus {
    with_game(world, |game| {
        let entity = game.entities.get(entity)?;
        let Some(given) = task else { return Ok(game.world.set_task(entity, None)?) };
        unused(given.reserved)?;
        // SAFETY: the crate's rule.
        let route = unsafe { list("route", given.route, given.route_count) }?;
        let mut task = Task::stop().runs(given.runs);
        (task.goal, task.distance) = (decode("goal", given.goal, Goal::from_code)?, given.distance);
        task.route = route.iter().map(|&point| Pos::from(point)).collect();
        if given.other != 0 {
            task.other = Some(game.entities.get(given.other)?);
        } else if task.goal == Goal::Face {
            task.dir = Some(decode("direction", given.dir, Dir::from_index)?);
        }
        Ok(game.world.set_task(entity, task)?)
    })
}

//! Spawning and moving entities.

use std::mem::MaybeUninit;
use std::time::Duration;

use nearcast::{Dir, Face, Kind, Mode, Monster, Spawn, Step};

use crate::codes::{NcPoint, decode, dir_if_any, unless_none, unused};
use crate::pointers::{list, needed, room};
use crate::registry::{NcEntity, NcMap, NcWorld, command, with_game};
use crate::status::{Fault, NcStatus, Outcome, each};

/// A new entity. It may stand in a wall. `NC_SPAWN_INIT` has the defaults.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcSpawn {
    /// The game's own id, which frames, events and queries name it by. Keep it below 2^63.
    pub id: u64,
    pub map: NcMap,
    pub at: NcPoint,
    /// Unless 0, it comes back here this long after `nc_kill`. Not for players.
    pub respawn_ms: u32,
    /// An `NcKind`.
    pub kind: u8,
    /// 0 to 7, or `NC_NO_DIR`.
    pub dir: u8,
    /// It wanders and chases players by itself, as the built-in monster does.
    pub roams: bool,
    /// Must be zero.
    pub reserved: [u64; 4],
}

/// A move of the game's own.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcMove {
    pub entity: NcEntity,
    pub to: NcPoint,
}

/// A client's request to move. Start from `NC_STEP_INIT`: zero is a turn, with the reset number 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcStep {
    pub entity: NcEntity,
    pub to: NcPoint,
    /// The reset number that the client sent, or `NC_NONE`. With an outdated one, the step is dropped.
    pub reset: u32,
    /// What others are shown, in px/s; 0 for the entity's own.
    pub speed: u16,
    /// An `NcMode`.
    pub mode: u8,
    /// An `NcFace`.
    pub face: u8,
    /// 0 to 7, or `NC_NO_DIR` to keep the direction.
    pub dir: u8,
    /// Must be zero.
    pub reserved: [u8; 7],
}

impl NcStep {
    pub(crate) fn read(&self) -> Outcome<Step> {
        unused(self.reserved)?;
        let step = Step::new(decode("mode", self.mode, Mode::from_code)?, self.to.into())
            .face(decode("face", self.face, Face::from_code)?)
            .dir(dir_if_any(self.dir)?)
            .speed(self.speed);
        Ok(unless_none(self.reset).map_or(step, |reset| step.reset(reset)))
    }
}

/// Spawns a batch. `entities` gets `count` handles, and 0 for each spawn that was refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_spawn(
    world: NcWorld,
    spawns: *const NcSpawn,
    count: usize,
    entities: *mut NcEntity,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let (spawns, handles) =
            unsafe { (list("spawns", spawns, count)?, room("entities", entities, count)?) };
        each(spawns, |index, given| {
            let handle = handles[index].write(0);
            unused(given.reserved)?;
            let kind = decode("kind", given.kind, Kind::from_code)?;
            let mut spawn = Spawn::new(given.id, kind, game.map(given.map)?, given.at.into());
            if given.roams {
                spawn = spawn.behaviour(Monster::new());
            }
            if given.respawn_ms > 0 {
                spawn = spawn.respawn_after(Duration::from_millis(given.respawn_ms.into()));
            }
            *handle = game.entities.add(game.world.spawn(spawn.dir(dir_if_any(given.dir)?))?);
            Ok(())
        })
    })
}

/// Removes a batch for good. Their ids are free at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_despawn(
    world: NcWorld,
    entities: *const NcEntity,
    count: usize,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        each(unsafe { list("entities", entities, count) }?, |_, &handle| {
            let entity = game.entities.get(handle)?;
            game.world.despawn(entity)?;
            game.entities.remove(entity.id());
            Ok(())
        })
    })
}

/// Takes an entity off its map until its `respawn_ms` are over; without those, despawns it.
#[unsafe(no_mangle)]
pub extern "C" fn nc_kill(world: NcWorld, entity: NcEntity) -> NcStatus {
    with_game(world, |game| {
        let entity = game.entities.get(entity)?;
        game.world.kill(entity)?;
        if game.world.map_of(entity).is_none() {
            game.entities.remove(entity.id());
        }
        Ok(())
    })
}

/// The handle of the entity that has the game's `id` now.
#[unsafe(no_mangle)]
pub extern "C" fn nc_find(
    world: NcWorld,
    id: u64,
    entity: Option<&mut MaybeUninit<NcEntity>>,
) -> NcStatus {
    with_game(world, |game| {
        let handle = needed("entity", entity)?.write(0);
        let unknown = || Fault::new(NcStatus::UnknownEntity, format!("no entity has the id {id}"));
        *handle = game.entities.find(id).ok_or_else(unknown)?;
        Ok(())
    })
}

/// Makes a batch of the game's own moves, with no check of speed or walls, on all the world's threads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_place(world: NcWorld, moves: *const NcMove, count: usize) -> NcStatus {
    with_game(world, |game| {
        game.moves.clear();
        // SAFETY: the crate's rule.
        let looked_up = each(unsafe { list("moves", moves, count) }?, |_, given| {
            game.moves.push((game.entities.get(given.entity)?, given.to.into()));
            Ok(())
        });
        let placed = game.world.place_all(&game.moves);
        looked_up.and(placed.map_err(Fault::from))
    })
}

/// `nc_place`, shown as `NC_MODE_WALK`, `NC_MODE_RUN` or `NC_MODE_CHARGE` at `speed` px/s; with 0, at each
/// entity's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_place_as(
    world: NcWorld,
    moves: *const NcMove,
    count: usize,
    mode: u8,
    speed: u16,
) -> NcStatus {
    with_game(world, |game| {
        let mode = decode("mode", mode, Mode::from_code)?;
        // SAFETY: the crate's rule.
        each(unsafe { list("moves", moves, count) }?, |_, given| {
            Ok(game.world.place_as(
                game.entities.get(given.entity)?,
                given.to.into(),
                mode,
                speed,
            )?)
        })
    })
}

/// Checks a batch of clients' steps. A step that breaks a rule is no error: its client gets a
/// correction, and the game an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_step(world: NcWorld, steps: *const NcStep, count: usize) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        each(unsafe { list("steps", steps, count) }?, |_, given| {
            let step = given.read()?;
            Ok(game.world.step(game.entities.get(given.entity)?, step)?)
        })
    })
}

/// Teleports an entity, on its own map or to another.
#[unsafe(no_mangle)]
pub extern "C" fn nc_teleport(
    world: NcWorld,
    entity: NcEntity,
    map: NcMap,
    to: NcPoint,
) -> NcStatus {
    with_game(world, |game| {
        Ok(game.world.change_map(game.entities.get(entity)?, game.map(map)?, to.into())?)
    })
}

/// Teleports a player to the last safe zone that it entered.
#[unsafe(no_mangle)]
pub extern "C" fn nc_recall(world: NcWorld, player: NcEntity) -> NcStatus {
    command(world, player, |world, player| world.recall(player))
}

/// Sends an entity along the shortest path, at its walk speed.
#[unsafe(no_mangle)]
pub extern "C" fn nc_walk_to(world: NcWorld, entity: NcEntity, to: NcPoint) -> NcStatus {
    command(world, entity, |world, entity| world.walk_to(entity, to.into()))
}

/// Pushes an entity up to `distance` px, until a wall stops it.
#[unsafe(no_mangle)]
pub extern "C" fn nc_knock_back(
    world: NcWorld,
    entity: NcEntity,
    dir: u8,
    distance: u32,
) -> NcStatus {
    with_game(world, |game| {
        let dir = decode("direction", dir, Dir::from_index)?;
        Ok(game.world.knock_back(game.entities.get(entity)?, dir, distance)?)
    })
}

/// Sets an entity's speeds in px/s: 160 and 320 at first.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_speeds(world: NcWorld, entity: NcEntity, walk: u16, run: u16) -> NcStatus {
    command(world, entity, |world, entity| world.set_speeds(entity, walk, run))
}

/// Holds an entity where it is, or lets it go.
#[unsafe(no_mangle)]
pub extern "C" fn nc_root(world: NcWorld, entity: NcEntity, on: bool) -> NcStatus {
    command(world, entity, |world, entity| world.root(entity, on))
}

/// Allows an entity's client one `NC_MODE_CHARGE` or `NC_MODE_TELEPORT` of up to `range` px.
#[unsafe(no_mangle)]
pub extern "C" fn nc_grant(world: NcWorld, entity: NcEntity, mode: u8, range: u32) -> NcStatus {
    with_game(world, |game| {
        let mode = decode("mode", mode, Mode::from_code)?;
        Ok(game.world.grant(game.entities.get(entity)?, mode, range)?)
    })
}

/// `nc_grant`, which ends after `ms` if it has not been used.
#[unsafe(no_mangle)]
pub extern "C" fn nc_grant_for(
    world: NcWorld,
    entity: NcEntity,
    mode: u8,
    range: u32,
    ms: u32,
) -> NcStatus {
    with_game(world, |game| {
        let (mode, lifetime) =
            (decode("mode", mode, Mode::from_code)?, Duration::from_millis(ms.into()));
        Ok(game.world.grant_for(game.entities.get(entity)?, mode, range, lifetime)?)
    })
}

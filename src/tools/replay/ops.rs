//! Turns a line's keys into the op that they stand for.

use std::collections::HashMap;
use std::time::Duration;

use super::error::{Trouble, invalid};
use super::line::{
    HazardKeys, Keys, LaunchKeys, Line, PortalKeys, RegionKeys, SendKeys, SpawnKeys, StepKeys,
    TaskKeys,
};
use super::value::posing;
use crate::base::projectile::{Ending, Launch, Projectile, ProjectileId};
use crate::engine::movement::Speeds;
use crate::engine::op::{EntityOp, MapOp, Op};
use crate::{
    Audience, Entity, Error, Eye, Hazard, HazardId, MapId, Mode, Monster, Portal, Pos, Pose,
    Region, Ride, Shape, Spawn, Step, Task, Tile, TileClass, Wants, World,
};

/// Reset numbers start at 0 and only rise, so this one is never the current one.
const STALE_RESET: u32 = u32::MAX;

/// What a script's names stand for, beyond what the world knows.
#[derive(Default)]
pub(super) struct Names {
    pub(super) first_map: Option<MapId>,
    /// The map that the current line names.
    pub(super) named_map: Option<String>,
    pub(super) hazards: HashMap<(MapId, String), HazardId>,
}

/// The op of a line that stands alone. None if it names an entity or a map that `world` lacks.
pub(crate) fn read_op(world: &World, text: &str) -> Result<Option<Op>, String> {
    let Line { map, keys } = Line::parse(text)?;
    match (Names { named_map: map, ..Names::default() }).op(world, keys) {
        Err(Trouble::Invalid(cause)) => Err(cause),
        read => Ok(read.ok()),
    }
}

impl Names {
    /// The map that the line names, or else the first.
    pub(super) fn map(&self, world: &World) -> Result<MapId, Trouble> {
        let (map, cause) = match &self.named_map {
            Some(name) => (world.map(name), format!("unknown map {name:?}")),
            None => (self.first_map, "no map is open: start with a `map` op".into()),
        };
        map.ok_or(Trouble::Refused(cause))
    }

    /// The entity with this id, which must be on the map that the line names, if it names one.
    fn entity(&self, world: &World, id: u64) -> Result<Entity, Trouble> {
        let entity = world.entity(id).ok_or(Error::UnknownEntity { id })?;
        match &self.named_map {
            Some(name) if world.map_of(entity) != Some(self.map(world)?) => {
                Err(Trouble::Refused(format!("id {id} is not on map {name:?}")))
            }
            _ => Ok(entity),
        }
    }

    pub(super) fn op(&mut self, world: &World, keys: Keys) -> Result<Op, Trouble> {
        let op = match keys {
            Keys::Spawn(keys) => return Ok(Op::Spawn(Box::new(spawn(self.map(world)?, keys)))),
            Keys::Send(keys) => {
                let to = self.audience(world, &keys)?.in_layers(keys.layers).map_err(invalid)?;
                return Ok(Op::Send(to, keys.bytes.into()));
            }
            Keys::Teleport { id, x, y, z, yaw } if self.named_map.is_some() => {
                let entity = world.entity(id).ok_or(Error::UnknownEntity { id })?;
                return Ok(Op::Entity(
                    entity,
                    EntityOp::ChangeMap(self.map(world)?, Pos::new(x, y), posing(z, yaw)),
                ));
            }
            Keys::CloseMap {} => MapOp::Close,
            Keys::Seams { y } => MapOp::SetSeams(y.into()),
            Keys::SetTile { tile: (x, y), blocked } => MapOp::SetTile(Tile::new(x, y), blocked),
            Keys::TileClass { tile: (x, y), class } => {
                MapOp::SetTileClass(Tile::new(x, y), class.0)
            }
            Keys::Door { tile: (x, y), blocked, class } => {
                MapOp::Door(Tile::new(x, y), TileClass::of(blocked, class.map(|it| it.0)))
            }
            Keys::Region(keys) => MapOp::AddRegion(Box::new(region(keys)?)),
            Keys::RemoveRegion { name } => MapOp::RemoveRegion(name.into()),
            Keys::Portal(keys) => MapOp::AddPortal(Box::new(portal(&keys)?)),
            Keys::RemovePortal { name } => MapOp::RemovePortal(name.into()),
            Keys::Hazard(keys) => {
                self.map(world)?;
                let id = keys.id.map_or_else(|| world.new_hazard_id(), HazardId);
                MapOp::AddHazard(id, Box::new(hazard(&keys)))
            }
            Keys::Launch(keys) => MapOp::Launch(Box::new(launch(keys))),
            Keys::RemoveProjectile { id } => MapOp::RemoveProjectile(ProjectileId(id)),
            Keys::EndProjectile { id, x, y, cause } => MapOp::EndProjectile(Ending {
                id: ProjectileId(id),
                pos: Pos::new(x, y),
                cause: cause.0,
            }),
            Keys::RemoveHazard { name, id } => {
                MapOp::RemoveHazard(self.take_hazard(world, name, id)?)
            }
            keys => {
                let (id, op) = self.entity_op(world, keys)?;
                return Ok(Op::Entity(self.entity(world, id)?, op));
            }
        };
        Ok(Op::Map(self.map(world)?, op))
    }

    fn entity_op(&self, world: &World, keys: Keys) -> Result<(u64, EntityOp), Trouble> {
        Ok(match keys {
            Keys::Despawn { id } => (id, EntityOp::Despawn),
            Keys::Kill { id } => (id, EntityOp::Kill),
            Keys::Step(keys) => (keys.id, EntityOp::Step(step(&keys))),
            Keys::Place { id, x, y, mode, speed, z, yaw } => {
                let mode = mode.map_or(Mode::Walk, |mode| mode.0);
                (id, EntityOp::place(Pos::new(x, y), mode, speed.unwrap_or(0), posing(z, yaw)))
            }
            Keys::Task(keys) => (keys.id, EntityOp::SetTask(task(world, keys)?.map(Box::new))),
            Keys::Teleport { id, x, y, z, yaw } => {
                (id, EntityOp::Teleport(Pos::new(x, y), posing(z, yaw)))
            }
            Keys::Recall { id } => (id, EntityOp::Recall),
            Keys::KnockBack { id, dir, distance } => (id, EntityOp::KnockBack(dir.0, distance)),
            Keys::WalkTo { id, x, y } => (id, EntityOp::WalkTo(Pos::new(x, y))),
            Keys::Grant { id, mode, range, ms } => (id, EntityOp::Grant(mode.0, range, ms)),
            Keys::Pin { viewer, id, on } => {
                self.entity(world, viewer)?;
                (viewer, EntityOp::Pin(self.entity(world, id)?, on.unwrap_or(true)))
            }
            Keys::Spectate { id, at, through } => {
                let eye = match (at, through) {
                    (Some(pos), None) => Eye::At(pos.into()),
                    (None, Some(other)) => Eye::Through(self.entity(world, other)?),
                    (None, None) => Eye::Own,
                    _ => return Err(invalid("give at most one of `at` and `through`")),
                };
                (id, EntityOp::Spectate(eye))
            }
            Keys::Attach { id, to, dx, dy, steers } => {
                let ride =
                    Ride::on(self.entity(world, to)?).offset(dx.unwrap_or(0), dy.unwrap_or(0));
                (id, EntityOp::Attach(Box::new(ride.steers(steers.unwrap_or(false)))))
            }
            Keys::Detach { id } => (id, EntityOp::Detach),
            Keys::Refresh { id } => (id, EntityOp::Refresh),
            Keys::Wants { id, wants } => {
                (id, EntityOp::Wants(wants.iter().fold(Wants::NONE, |all, it| all | it.0)))
            }
            Keys::Move(keys) => (
                keys.id,
                EntityOp::Move(Pos::new(keys.x, keys.y), keys.gait(), posing(keys.z, keys.yaw)),
            ),
            Keys::Correct { id, reason } => (id, EntityOp::Correct(reason.0)),
            Keys::Leave { id } => (id, EntityOp::Leave),
            keys => {
                let (id, setting) = keys.into_setting().ok_or_else(|| invalid("this is no op"))?;
                (id, EntityOp::Set(setting))
            }
        })
    }

    fn audience(&self, world: &World, keys: &SendKeys) -> Result<Audience, Trouble> {
        let at = Pos::new;
        let shapes = [
            keys.rect.map(|area| Shape::rect(area.into())),
            keys.circle.map(|(x, y, radius)| Shape::circle(at(x, y), radius)),
            keys.cone.map(|it| Shape::cone(at(it.0, it.1), at(it.2, it.3), it.4, it.5)),
            keys.line.map(|it| Shape::line(at(it.0, it.1), at(it.2, it.3), it.4)),
        ];
        let mut shapes = shapes.into_iter().flatten();
        Ok(match (keys.id, keys.viewers, shapes.next(), shapes.next()) {
            (Some(id), None, None, _) => Audience::Player(self.entity(world, id)?),
            (None, Some(id), None, _) => Audience::Viewers(self.entity(world, id)?),
            (None, None, Some(shape), None) => Audience::Area(self.map(world)?, shape),
            (None, None, None, _) => Audience::Map(self.map(world)?),
            _ => {
                return Err(invalid(
                    "give at most one of `id`, `viewers`, `rect`, `circle`, `cone` and `line`",
                ));
            }
        })
    }

    fn take_hazard(
        &mut self,
        world: &World,
        name: Option<String>,
        id: Option<u64>,
    ) -> Result<HazardId, Trouble> {
        let map = self.map(world)?;
        match (name, id) {
            (None, Some(id)) => Ok(HazardId(id)),
            (Some(name), None) => {
                let unknown = Trouble::Refused(format!("unknown hazard {name:?}"));
                self.hazards.remove(&(map, name)).ok_or(unknown)
            }
            _ => Err(invalid("give either `name` or `id`")),
        }
    }
}

fn spawn(map: MapId, keys: SpawnKeys) -> Spawn {
    let usual = Speeds::default();
    let mut spawn = Spawn::new(keys.id, keys.kind.0, map, Pos::new(keys.x, keys.y))
        .dir(keys.dir.map(|dir| dir.0))
        .speeds(keys.walk.unwrap_or(usual.walk), keys.run.unwrap_or(usual.run))
        .crosses(keys.crosses)
        .body(keys.body)
        .pose(posing(keys.z, keys.yaw).applied_to(Pose::default()))
        .layers(keys.r#in.unwrap_or(1), keys.sees.unwrap_or(1));
    if let Some(state) = keys.state {
        spawn = spawn.state(state.as_slice());
    }
    if let Some(habits) = keys.behaviour {
        spawn = spawn.behaviour(Monster::from(habits));
    }
    if let Some(ms) = keys.respawn_ms {
        spawn = spawn.respawn_after(Duration::from_millis(ms.into()));
    }
    spawn
}

fn step(keys: &StepKeys) -> Step {
    let step = Step::new(keys.mode.map_or(Mode::Walk, |mode| mode.0), Pos::new(keys.x, keys.y))
        .dir(keys.dir.map(|dir| dir.0))
        .speed(keys.speed.map_or(0, |speed| speed.try_into().unwrap_or(u16::MAX)));
    let step = keys.face.map_or(step, |face| step.face(face.0));
    let reset = if keys.stale { Some(STALE_RESET) } else { keys.reset };
    Step { reset, posing: posing(keys.z, keys.yaw), ..step }
}

fn hazard(keys: &HazardKeys) -> Hazard {
    let [lasts, every] = [keys.ms, keys.every_ms].map(Duration::from_millis);
    let hazard =
        Hazard::new(&keys.name, keys.rect.into(), lasts, every).look(keys.look).layers(keys.layers);
    keys.owner.into_iter().fold(hazard, Hazard::owner)
}

fn launch(keys: LaunchKeys) -> Launch {
    let plain = Projectile::new(Pos::new(keys.x, keys.y), (keys.vx, keys.vy), keys.range);
    let projectile = Projectile {
        radius: keys.radius,
        crosses: keys.crosses.map_or(plain.crosses, Into::into),
        is_in: keys.r#in.unwrap_or(plain.is_in),
        hits: keys.hits.unwrap_or(plain.hits),
        kinds: keys.kinds.map_or(plain.kinds, Into::into),
        owner: keys.owner,
        pierces: keys.pierces,
        look: keys.look,
        ..plain
    };
    Launch { flown_ms: keys.flown_ms, ..Launch::new(ProjectileId(keys.id), projectile) }
}

fn region(keys: RegionKeys) -> Result<Region, Trouble> {
    let region = match (keys.rect, keys.polygon) {
        (Some(rect), None) => Region::rect(keys.name, rect.into()),
        (None, Some(points)) => {
            Region::polygon(keys.name, &points.into_iter().map(Pos::from).collect::<Vec<_>>())
        }
        _ => return Err(invalid("give either `rect` or `polygon`")),
    };
    Ok(region.safe(keys.safe))
}

pub(super) fn portal(keys: &PortalKeys) -> Result<Portal, Trouble> {
    let (area, to) = (keys.rect.into(), keys.to.as_deref().or(keys.gated.then_some("")));
    let portal = match (
        to,
        keys.tile.or((keys.gated && keys.entry.is_none()).then_some((0, 0))),
        &keys.entry,
    ) {
        (Some(map), Some((x, y)), None) => Portal::new(area, map, Tile::new(x, y)),
        (Some(map), None, Some(entry)) => Portal::to_entry(area, map, entry),
        _ => return Err(invalid("a portal needs `gated`, or `to` and either `tile` or `entry`")),
    };
    Ok(portal.named(&keys.name).gated(keys.gated))
}

fn task(world: &World, keys: TaskKeys) -> Result<Option<Task>, Trouble> {
    let TaskKeys { id: _, goal, other, dir, distance, route, runs } = keys;
    let Some(goal) = goal else {
        let is_bare = other.is_none() && dir.is_none() && route.is_empty();
        return if is_bare { Ok(None) } else { Err(invalid("missing key `goal`")) };
    };
    let other = other.map(|id| world.entity(id).ok_or(Error::UnknownEntity { id })).transpose()?;
    let (dir, route) = (dir.map(|dir| dir.0), route.into_iter().map(Pos::from).collect());
    Ok(Some(Task { goal: goal.0, other, dir, distance, route, runs }))
}

//! Reads a request as the op that it stands for.

use std::sync::LazyLock;

use super::projectiles::launch;
use super::values::{
    self, body, bytes, entity_with, map_in, millis, pair, pos, rect, required, tile, unknown,
};
use crate::base::entity::{Face, Kind, Kinds, Step};
use crate::base::error::{Error, Result};
use crate::base::event::HazardId;
use crate::base::pose::{Pose, Yaw};
use crate::base::projectile::ProjectileId;
use crate::base::ride::Ride;
use crate::base::slot::Readers;
use crate::base::task::{Goal, Task};
use crate::base::tile_class::Crosses;
use crate::engine::cells::Eye;
use crate::engine::movement::Hazard;
use crate::engine::npc::Monster;
use crate::engine::op::{Audience, EntityOp, MapOp, Op, OpKind, Setting, Spawn, with_settings};
use crate::sync::Bytes;
use crate::wire::generated::backend::{self as schema, Body, Request};
use crate::wire::generated::frame;
use crate::world::World;

/// The op of each of the schema's tables, by the table's number.
static KINDS: LazyLock<[Option<OpKind>; 256]> = LazyLock::new(|| {
    std::array::from_fn(|number| {
        let table = Body(number as u8).variant_name()?;
        OpKind::ALL.iter().copied().find(|kind| kind.table() == Some(table))
    })
});

/// What the generated code gives for a setting's field of type `T`.
trait Field<T> {
    fn value(self) -> T;
}

impl<T> Field<T> for T {
    fn value(self) -> T {
        self
    }
}

impl Field<Option<(u32, u32)>> for Option<&schema::Size> {
    fn value(self) -> Option<(u32, u32)> {
        self.map(pair)
    }
}

impl Field<Crosses> for u8 {
    fn value(self) -> Crosses {
        Crosses::from_bits(self)
    }
}

impl Field<Option<Kinds>> for u8 {
    fn value(self) -> Option<Kinds> {
        Kinds::unless_zero(self)
    }
}

impl Field<Bytes> for Option<flatbuffers::Vector<'_, u8>> {
    fn value(self) -> Bytes {
        bytes(self).into()
    }
}

impl Field<Readers> for frame::Readers {
    fn value(self) -> Readers {
        values::readers(self).unwrap_or(Readers::Owner)
    }
}

impl Field<Option<Yaw>> for Option<f32> {
    fn value(self) -> Option<Yaw> {
        self.map(Into::into)
    }
}

/// Refuses a setting's field for which its type has no value.
fn check_fields(request: Request<'_>) -> Result<()> {
    request.body_as_set_slot().map(|it| values::readers(it.readers())).transpose()?;
    request.body_as_set_pose().map(|it| values::posing(it.z(), it.yaw())).transpose().map(drop)
}

macro_rules! read_op {
    ($($name:ident, $read:ident, $_op:literal {
        $($field:ident $_key:literal: $_type:ty $(= $_default:expr)?),*
    })*) => {
        /// None if there is nothing to do.
        pub(super) fn read(world: &World, request: Request<'_>) -> Result<Option<Op>> {
            let number = request.body_type().0;
            let no_such = || unknown("request", number);
            let subject = || entity_with(world, request.entity());
            let map = || map_in(world, request);
            let on_subject = |op| subject().map(|entity| Op::Entity(entity, op));
            Ok(Some(match KINDS[usize::from(number)].ok_or_else(no_such)? {
                OpKind::Spawn => Op::Spawn(Box::new(spawn(world, request)?)),
                OpKind::Send => send(world, request)?,
                OpKind::Despawn => on_subject(EntityOp::Despawn)?,
                OpKind::Kill => on_subject(EntityOp::Kill)?,
                OpKind::Recall => on_subject(EntityOp::Recall)?,
                OpKind::Refresh => on_subject(EntityOp::Refresh)?,
                OpKind::Step => Op::Entity(subject()?, step(request)?),
                OpKind::Place => on_subject(place(request)?)?,
                OpKind::SetTask => Op::Entity(subject()?, set_task(world, request)?),
                OpKind::WalkTo => {
                    on_subject(EntityOp::WalkTo(pos(body(request.body_as_walk_to())?.to())))?
                }
                OpKind::Teleport | OpKind::ChangeMap => Op::Entity(subject()?, teleport(world, request)?),
                OpKind::KnockBack => on_subject(knock_back(request)?)?,
                OpKind::Grant => Op::Entity(subject()?, grant(request)?),
                OpKind::Attach => Op::Entity(subject()?, attach(world, request)?),
                OpKind::Detach => on_subject(EntityOp::Detach)?,
                OpKind::Pin => return pin(world, request),
                OpKind::Spectate => Op::Entity(subject()?, spectate(world, request)?),
                $(OpKind::$name => {
                    check_fields(request)?;
                    let given = body(request.$read())?;
                    on_subject(EntityOp::Set(Setting::$name { $($field: given.$field().value()),* }))?
                })*
                OpKind::CloseMap => Op::Map(map()?, MapOp::Close),
                OpKind::SetTile => Op::Map(map()?, set_tile(request)?),
                OpKind::SetTileClass => Op::Map(map()?, set_tile_class(request)?),
                OpKind::AddRegion => Op::Map(map()?, add_region(request)?),
                OpKind::RemoveRegion => {
                    let name = body(request.body_as_remove_region())?.name();
                    Op::Map(map()?, MapOp::RemoveRegion(name.into()))
                }
                OpKind::AddPortal => {
                    let portal = values::portal(body(request.body_as_add_portal())?.way())?;
                    Op::Map(map()?, MapOp::AddPortal(Box::new(portal)))
                }
                OpKind::RemovePortal => {
                    let name = body(request.body_as_remove_portal())?.name();
                    Op::Map(map()?, MapOp::RemovePortal(name.into()))
                }
                OpKind::AddHazard => Op::Map(map()?, add_hazard(world, request)?),
                OpKind::RemoveHazard => {
                    let id = HazardId(body(request.body_as_remove_hazard())?.hazard());
                    Op::Map(map()?, MapOp::RemoveHazard(id))
                }
                OpKind::Launch => Op::Map(map()?, launch(world, request)?),
                OpKind::RemoveProjectile => {
                    let id = ProjectileId(body(request.body_as_remove_projectile())?.projectile());
                    Op::Map(map()?, MapOp::RemoveProjectile(id))
                }
                OpKind::EndProjectile => return Err(no_such()),
                OpKind::SetSeams => {
                    let heights = body(request.body_as_set_seams())?.heights();
                    Op::Map(map()?, MapOp::SetSeams(heights.iter().collect()))
                }
                OpKind::Wants => return Err(no_such()),
                OpKind::Move | OpKind::Correct | OpKind::Leave | OpKind::Door => return Err(no_such()),
            }))
        }
    };
}
with_settings!(read_op);

fn spawn(world: &World, request: Request<'_>) -> Result<Spawn> {
    let given = body(request.body_as_spawn())?;
    let map = world.map(required("map", request.map())?).ok_or(Error::UnknownMap)?;
    let code = required("kind", given.kind())?.0;
    let kind = Kind::from_code(code).ok_or_else(|| unknown("kind", code))?;
    let mut spawn = Spawn::new(request.entity(), kind, map, pos(given.at()))
        .dir(values::dir(given.dir())?)
        .speeds(given.walk(), given.run())
        .state(bytes(given.state()))
        .crosses(Crosses::from_bits(given.crosses()))
        .body(given.body())
        .pose(values::posing(Some(given.z()), Some(given.yaw()))?.applied_to(Pose::default()))
        .layers(given.is_in(), given.sees());
    if let Some(it) = given.monster() {
        spawn =
            spawn.behaviour(Monster::new().wander(it.wander()).chase(it.chase()).leash(it.leash()));
    }
    if let Some(ms) = given.respawn_ms() {
        spawn = spawn.respawn_after(millis(ms));
    }
    Ok(spawn)
}

fn send(world: &World, request: Request<'_>) -> Result<Op> {
    let send = body(request.body_as_tell())?;
    let audience = match send.to() {
        schema::Audience::Player => Audience::Player(entity_with(world, request.entity())?),
        schema::Audience::Viewers => Audience::Viewers(entity_with(world, request.entity())?),
        schema::Audience::Area => {
            Audience::Area(map_in(world, request)?, values::shape(required("area", send.area())?)?)
        }
        schema::Audience::Map => Audience::Map(map_in(world, request)?),
        other => return Err(unknown("audience", other.0)),
    };
    let audience = audience.in_layers(send.layers())?;
    Ok(Op::Send(audience, bytes(send.bytes()).into()))
}

fn place(request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_place())?;
    let posing = values::posing(given.z(), given.yaw())?;
    Ok(EntityOp::place(pos(given.to()), values::place_mode(given.mode())?, given.speed(), posing))
}

fn set_task(world: &World, request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_set_task())?;
    let Some(code) = given.goal().0.checked_sub(1) else {
        // An unset goal must not end a task in silence where one was meant to begin.
        if given.other().is_some() || given.route().is_some_and(|it| !it.is_empty()) {
            return Err(Error::Invalid(
                "the request has `other` or `route`, so it needs `goal`".into(),
            ));
        }
        return Ok(EntityOp::SetTask(None));
    };
    let goal = Goal::from_code(code).ok_or_else(|| unknown("goal", given.goal().0))?;
    let other = given.other().map(|id| entity_with(world, id)).transpose()?;
    let task = Task {
        goal,
        other,
        dir: if goal == Goal::Face && other.is_none() { values::dir(given.dir())? } else { None },
        distance: given.distance(),
        route: given.route().into_iter().flatten().map(pos).collect(),
        runs: given.runs(),
    };
    Ok(EntityOp::SetTask(Some(Box::new(task))))
}

fn step(request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_step())?;
    let face = Face::from_code(given.face().0).ok_or_else(|| unknown("face", given.face().0))?;
    let step = Step::new(values::mode(given.mode())?, pos(given.to()))
        .face(face)
        .dir(values::dir(given.dir())?)
        .speed(given.speed());
    let posing = values::posing(given.z(), given.yaw())?;
    Ok(EntityOp::Step(Step { reset: given.reset(), posing, ..step }))
}

fn teleport(world: &World, request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_teleport())?;
    let (to, posing) = (pos(given.to()), values::posing(given.z(), given.yaw())?);
    Ok(match request.map() {
        Some(_) => EntityOp::ChangeMap(map_in(world, request)?, to, posing),
        None => EntityOp::Teleport(to, posing),
    })
}

fn knock_back(request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_knock_back())?;
    Ok(EntityOp::KnockBack(required("dir", values::dir(given.dir())?)?, given.distance()))
}

fn grant(request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_grant())?;
    let ms = Some(given.ms()).filter(|&ms| ms > 0);
    Ok(EntityOp::Grant(values::mode(given.mode())?, given.range(), ms))
}

fn pin(world: &World, request: Request<'_>) -> Result<Option<Op>> {
    let (viewer, given) = (entity_with(world, request.entity())?, body(request.body_as_pin())?);
    match entity_with(world, given.other()) {
        Ok(other) => Ok(Some(Op::Entity(viewer, EntityOp::Pin(other, given.on())))),
        // A pin ends with its entity, but outlasts its stay on another host.
        Err(_) if !given.on() => {
            let away = world.entity_away(given.other());
            Ok(away.map(|other| Op::Entity(viewer, EntityOp::Pin(other, false))))
        }
        Err(error) => Err(error),
    }
}

fn spectate(world: &World, request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_spectate())?;
    Ok(EntityOp::Spectate(match (given.at(), given.through()) {
        (None, None) => Eye::Own,
        (Some(at), None) => Eye::At(pos(at)),
        (None, Some(id)) => Eye::Through(entity_with(world, id)?),
        (Some(_), Some(_)) => {
            return Err(Error::Invalid("give `at` or `through`, not both".into()));
        }
    }))
}

fn attach(world: &World, request: Request<'_>) -> Result<EntityOp> {
    let given = body(request.body_as_attach())?;
    let ride = Ride::on(entity_with(world, given.carrier())?).offset(given.dx(), given.dy());
    Ok(EntityOp::Attach(Box::new(ride.steers(given.steers()))))
}

fn set_tile(request: Request<'_>) -> Result<MapOp> {
    let given = body(request.body_as_set_tile())?;
    Ok(MapOp::SetTile(tile(given.tile()), given.blocked()))
}

fn set_tile_class(request: Request<'_>) -> Result<MapOp> {
    let given = body(request.body_as_set_tile_class())?;
    Ok(MapOp::SetTileClass(tile(given.tile()), values::tile_class(given.tile_class())?))
}

fn add_region(request: Request<'_>) -> Result<MapOp> {
    let area = body(request.body_as_add_region())?.area();
    Ok(MapOp::AddRegion(Box::new(values::region(area)?)))
}

fn add_hazard(world: &World, request: Request<'_>) -> Result<MapOp> {
    let given = body(request.body_as_add_hazard())?;
    let (lasts, every) = (millis(given.lasts_ms()), millis(given.every_ms()));
    let hazard = Hazard::new(given.name(), rect(given.rect()), lasts, every)
        .look(given.look())
        .layers(given.layers());
    Ok(MapOp::AddHazard(world.new_hazard_id(), Box::new(Hazard { owner: given.owner(), ..hazard })))
}

//! Turns a request into calls on the world.

use rustc_hash::FxHashSet;

use super::maps::{self, Library};
use super::outcome::Outcome;
use super::questions;
use super::values::{self, bytes, millis, pair, pos, required, unknown};
use crate::base::entity::{Entity, Face, Kind, MapId, Step};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::engine::cells::Eye;
use crate::engine::npc::Monster;
use crate::engine::shard::Spawn;
use crate::map::Map;
use crate::wire::generated::backend::{self as schema, Body, Request};
use crate::world::{Audience, World};

/// How far a request got before it had to wait.
#[derive(Default)]
pub(super) struct Progress {
    placed: usize,
    first_refusal: Option<Error>,
    settles_in: Option<u64>,
}

/// What the link knows beyond the world.
pub(super) struct Desk {
    library: Library,
    /// May still hold some that were despawned, since no event says so.
    connected: FxHashSet<Entity>,
    sweep_at: usize,
}

pub(super) fn entity_with(world: &World, id: u64) -> Result<Entity> {
    world.entity(id).ok_or(Error::UnknownEntity { id })
}

/// The map that a request names, or else its entity's.
pub(super) fn map_in(world: &World, request: Request<'_>) -> Result<MapId> {
    let map = match request.map() {
        Some(name) => world.map(name),
        None => world.map_of(entity_with(world, request.entity())?),
    };
    map.ok_or(Error::UnknownMap)
}

impl Desk {
    pub(super) fn new(offered: Vec<Map>) -> Desk {
        Desk { library: Library::new(offered), connected: FxHashSet::default(), sweep_at: 0 }
    }

    pub(super) fn note_connections(&mut self, world: &World, events: &[Event]) {
        for event in events {
            match event {
                Event::Joined { entity } => _ = self.connected.insert(*entity),
                Event::Left { entity } => _ = self.connected.remove(entity),
                _ => {}
            }
        }
        if self.connected.len() > self.sweep_at {
            self.connected.retain(|&entity| world.map_of(entity).is_some());
            self.sweep_at = 2 * self.connected.len();
        }
    }

    /// After [`Error::Busy`], call it again later with the same `progress`.
    pub(super) fn carry_out(
        &mut self,
        world: &mut World,
        request: Request<'_>,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        world.set_tag(request.id());
        match request.body_type() {
            Body::Query => return questions::ask(world, request),
            Body::ListEntities => return questions::list(world, request, &self.connected),
            Body::ListMaps => return Ok(maps::list(world)),
            Body::ReadMap => return maps::read(world, map_in(world, request)?),
            Body::AddHazard => return maps::add_hazard(world, request),
            Body::OpenMap => self.library.open(world, request),
            Body::CloseMap => self.library.close(world, map_in(world, request)?),
            Body::SetTile
            | Body::AddRegion
            | Body::RemoveRegion
            | Body::RemoveHazard
            | Body::SetSeams => maps::edit(world, request),
            Body::Spawn => spawn(world, request),
            Body::PlaceAll => place_all(world, body(request.body_as_place_all())?, progress),
            Body::Tell => send(world, request),
            Body::Settle => {
                let tick = *progress.settles_in.get_or_insert_with(|| world.settling_tick());
                if world.has_reached(tick) { Ok(()) } else { Err(Error::Busy) }
            }
            _ => command(world, request),
        }?;
        Ok(Outcome::default())
    }
}

pub(super) fn body<T>(body: Option<T>) -> Result<T> {
    required("body", body)
}

fn spawn(world: &mut World, request: Request<'_>) -> Result<()> {
    let given = body(request.body_as_spawn())?;
    let map = world.map(required("map", request.map())?).ok_or(Error::UnknownMap)?;
    let code = required("kind", given.kind())?.0;
    let kind = Kind::from_code(code).ok_or_else(|| unknown("kind", code))?;
    let mut spawn = Spawn::new(request.entity(), kind, map, pos(given.at()))
        .dir(values::dir(given.dir())?)
        .speeds(given.walk(), given.run())
        .state(bytes(given.state()))
        .layers(given.is_in(), given.sees());
    if let Some(it) = given.monster() {
        spawn =
            spawn.behaviour(Monster::new().wander(it.wander()).chase(it.chase()).leash(it.leash()));
    }
    if let Some(ms) = given.respawn_ms() {
        spawn = spawn.respawn_after(millis(ms));
    }
    world.spawn(spawn).map(drop)
}

fn place_all(world: &mut World, all: schema::PlaceAll<'_>, progress: &mut Progress) -> Result<()> {
    while progress.placed < all.moves().len() {
        let next = all.moves().get(progress.placed);
        match entity_with(world, next.entity()).and_then(|it| world.place(it, pos(next.to()))) {
            Ok(()) => {}
            Err(Error::Busy) => return Err(Error::Busy),
            Err(error) => _ = progress.first_refusal.get_or_insert(error),
        }
        progress.placed += 1;
    }
    progress.first_refusal.take().map_or(Ok(()), Err)
}

fn send(world: &mut World, request: Request<'_>) -> Result<()> {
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
    world.send(audience, bytes(send.bytes()))
}

fn step(given: schema::Step<'_>) -> Result<Step> {
    let face = Face::from_code(given.face().0).ok_or_else(|| unknown("face", given.face().0))?;
    let step = Step::new(values::mode(given.mode())?, pos(given.to()))
        .face(face)
        .dir(values::dir(given.dir())?)
        .speed(given.speed());
    Ok(given.reset().map_or(step, |reset| step.reset(reset)))
}

fn eye(world: &World, given: schema::Spectate<'_>) -> Result<Eye> {
    match (given.at(), given.through()) {
        (None, None) => Ok(Eye::Own),
        (Some(at), None) => Ok(Eye::At(pos(at))),
        (None, Some(id)) => entity_with(world, id).map(Eye::Through),
        (Some(_), Some(_)) => Err(Error::Invalid("give `at` or `through`, not both".into())),
    }
}

/// The requests about one entity that is in the world.
fn command(world: &mut World, request: Request<'_>) -> Result<()> {
    let subject = entity_with(world, request.entity());
    match request.body_type() {
        Body::Despawn => world.despawn(subject?),
        Body::Kill => world.kill(subject?),
        Body::Recall => world.recall(subject?),
        Body::Refresh => world.refresh(subject?),
        Body::Step => world.step(subject?, step(body(request.body_as_step())?)?),
        Body::Place => world.place(subject?, pos(body(request.body_as_place())?.to())),
        Body::WalkTo => world.walk_to(subject?, pos(body(request.body_as_walk_to())?.to())),
        Body::Teleport => {
            let to = pos(body(request.body_as_teleport())?.to());
            match request.map() {
                Some(_) => world.change_map(subject?, map_in(world, request)?, to),
                None => world.teleport(subject?, to),
            }
        }
        Body::KnockBack => {
            let given = body(request.body_as_knock_back())?;
            let dir = required("dir", values::dir(given.dir())?)?;
            world.knock_back(subject?, dir, given.distance())
        }
        Body::SetSpeeds => {
            let given = body(request.body_as_set_speeds())?;
            world.set_speeds(subject?, given.walk(), given.run())
        }
        Body::Root => world.root(subject?, body(request.body_as_root())?.on()),
        Body::Grant => {
            let given = body(request.body_as_grant())?;
            world.grant(subject?, values::mode(given.mode())?, given.range())
        }
        Body::SetState => {
            world.set_state(subject?, bytes(body(request.body_as_set_state())?.state()))
        }
        Body::SetLayers => {
            let given = body(request.body_as_set_layers())?;
            world.set_layers(subject?, given.is_in(), given.sees())
        }
        Body::Pin => {
            let (viewer, given) = (subject?, body(request.body_as_pin())?);
            match entity_with(world, given.other()) {
                Ok(other) => world.pin(viewer, other, given.on()),
                // A pin ends with its entity.
                Err(_) if !given.on() => Ok(()),
                Err(error) => Err(error),
            }
        }
        Body::SetRadius => {
            world.set_radius(subject?, body(request.body_as_set_radius())?.blocks().map(pair))
        }
        Body::SetFarVisible => {
            world.set_far_visible(subject?, body(request.body_as_set_far_visible())?.blocks())
        }
        Body::Spectate => world.spectate(subject?, eye(world, body(request.body_as_spectate())?)?),
        Body::Watch => world.watch(subject?, body(request.body_as_watch())?.on()),
        Body::SetCap => world.set_cap(subject?, body(request.body_as_set_cap())?.cap()),
        Body::SetPriority => {
            world.set_priority(subject?, body(request.body_as_set_priority())?.priority())
        }
        Body::SetDetail => world.set_detail(subject?, body(request.body_as_set_detail())?.on()),
        Body::SetBudget => world.set_budget(subject?, body(request.body_as_set_budget())?.budget()),
        other => Err(unknown("request", other.0)),
    }
}

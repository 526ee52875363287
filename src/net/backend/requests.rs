//! Carries out the game's requests.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::maps::{self, Library};
use super::outcome::Outcome;
use super::read_back::Reading;
use super::values::{body, check_poses, entity_with, place_mode, pos, posing};
use super::{ops, questions, saves};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::engine::op::{EntityOp, MapOp, Op};
use crate::net::member::{Horizon, Member};
use crate::net::store::Saver;
use crate::wire::generated::backend::{self as schema, Body, Request};
use crate::world::World;

/// How far a request got before it had to wait.
#[derive(Default)]
pub(super) struct Progress {
    placed: usize,
    first_refusal: Option<Error>,
    settles_in: Option<u64>,
    reading: Reading,
    /// Of a cluster's host, when it began.
    pub(super) horizon: Option<Horizon>,
}

/// What the link knows beyond the world.
pub(super) struct Handler {
    pub(super) library: Library,
    pub(super) saver: Option<Arc<Saver>>,
    pub(super) member: Option<Arc<Member>>,
    /// May still hold some that were despawned, since no event says so.
    connected: FxHashSet<Entity>,
    sweep_at: usize,
}

impl Handler {
    pub(super) fn new(library: Library) -> Handler {
        Handler { library, saver: None, member: None, connected: FxHashSet::default(), sweep_at: 0 }
    }

    pub(super) fn note_connections(&mut self, world: &World, events: &[Event]) {
        for event in events {
            match event {
                Event::Joined { entity } => _ = self.connected.insert(*entity),
                Event::Left { entity } | Event::Crossed { entity, .. } => {
                    _ = self.connected.remove(entity)
                }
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
        match request.body_type() {
            Body::Query => return questions::ask(world, request),
            Body::ListEntities => return questions::list(world, request, &self.connected),
            Body::ReadEntities => {
                let settings = progress.reading.go_on(world, request)?;
                return Ok(Outcome { settings, ..Outcome::default() });
            }
            Body::ListMaps => return Ok(maps::list(world)),
            Body::ReadMap => return maps::read(world, request),
            Body::OpenMap => return self.library.open(world, request),
            Body::Save => return saves::save(self.saver.as_ref(), world, request),
            Body::PlaceAll => place_all(world, body(request.body_as_place_all())?, progress),
            Body::Settle => {
                let tick = *progress.settles_in.get_or_insert_with(|| world.settling_tick());
                if world.has_reached(tick) { Ok(()) } else { Err(Error::Busy) }
            }
            _ => return self.apply(world, request),
        }?;
        Ok(Outcome::default())
    }

    fn apply(&mut self, world: &mut World, request: Request<'_>) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        match ops::read(world, request)? {
            None => {}
            Some(Op::Map(map, MapOp::Close)) => self.library.close(world, map)?,
            Some(op) => {
                if let Op::Map(_, MapOp::AddHazard(id, _)) = op {
                    outcome.hazard = id.get();
                }
                if let Op::Map(_, MapOp::Launch(launch)) = &op {
                    outcome.projectile = launch.id.get();
                }
                world.apply(op)?;
            }
        }
        Ok(outcome)
    }
}

fn place_all(world: &mut World, all: schema::PlaceAll<'_>, progress: &mut Progress) -> Result<()> {
    let (mode, speed) = (place_mode(all.mode())?, all.speed());
    check_poses(all)?;
    while progress.placed < all.moves().len() {
        let next = all.moves().get(progress.placed);
        let at = progress.placed;
        let placed = entity_with(world, next.entity()).and_then(|entity| {
            let posing = posing(all.zs().map(|it| it.get(at)), all.yaws().map(|it| it.get(at)))?;
            world.apply(Op::Entity(entity, EntityOp::place(pos(next.to()), mode, speed, posing)))
        });
        match placed {
            Ok(()) => {}
            Err(Error::Busy) => return Err(Error::Busy),
            Err(error) => _ = progress.first_refusal.get_or_insert(error),
        }
        progress.placed += 1;
    }
    progress.first_refusal.take().map_or(Ok(()), Err)
}

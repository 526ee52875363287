//! Requests as a host of a cluster gets them, from a gateway. Each is answered, and one that cannot be
//! carried out here and now goes back with a detour.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::maps;
use super::outcome::{EntityRow, Outcome, Relay};
use super::requests::{Handler, Progress};
use super::routes::{Course, Route};
use super::values::{body, entity_with, pos, posing};
use crate::base::error::{Error, Result};
use crate::net::member::{Departure, Member, UNDECIDED, Whereabouts};
use crate::wire::generated::backend::{Body, Detour, Request};
use crate::wire::generated::frame::Kind;
use crate::world::World;

/// How long a map's requests keep their order with a player's spawn that waits for etcd.
const REGISTRATION_HOLD: Duration = Duration::from_millis(500);

/// What has been sent back from one batch. Later requests for the same must follow it.
#[derive(Default)]
pub(super) struct SentBack {
    entities: FxHashSet<u64>,
    maps: FxHashSet<String>,
}

pub(super) struct Relayed<'a> {
    pub(super) handler: &'a mut Handler,
    pub(super) world: &'a mut World,
    pub(super) member: &'a Member,
    pub(super) recalled: &'a mut FxHashMap<u64, u64>,
    pub(super) sent_back: &'a mut SentBack,
}

fn relaying(relay: Relay) -> Outcome {
    Outcome { relay: Some(relay), ..Outcome::default() }
}

fn sending_back(detour: Detour) -> Outcome {
    relaying(Relay { detour, ..Relay::default() })
}

impl Relayed<'_> {
    /// Like [`Handler::carry_out`].
    pub(super) fn carry_out(
        mut self,
        request: Request<'_>,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        let member = self.member;
        let _gate = member.gate.read();
        if let Some(locate) = request.body_as_locate() {
            // First, so that all who had come by then are found.
            let horizon = member.horizon();
            let located = locate.ids().iter().filter_map(|id| self.location(id)).collect();
            let more = horizon.is_loading || member.horizon().is_loading;
            return Ok(Outcome {
                more,
                ..relaying(Relay { located, horizon, ..Relay::default() })
            });
        }
        let course = Course::of(request)?;
        let is_behind =
            |id: Option<u64>| id.is_some_and(|id| self.sent_back.entities.contains(&id));
        let detour = if is_behind(course.entity) || is_behind(course.other) {
            Detour::Later
        } else if course.map.is_some_and(|map| self.sent_back.maps.contains(map)) {
            // So that a row of spawns waits for etcd once.
            if self.needs_registration(request) {
                member.prepare_registration(request.entity());
            }
            Detour::Later
        } else if let Some(detour) = self.obstacle(course) {
            detour
        } else {
            match self.attempt(request, course, progress) {
                Ok(mut outcome) => match outcome.relay.get_or_insert_default().detour {
                    Detour::None => return Ok(outcome),
                    detour => detour,
                },
                // It may have left since the first look.
                Err(error @ (Error::UnknownEntity { .. } | Error::UnknownMap)) => {
                    self.obstacle(course).ok_or(error)?
                }
                Err(error) => return Err(error),
            }
        };
        self.sent_back.entities.extend(course.entity.into_iter().chain(course.other));
        if course.holds_map() && detour != Detour::Registering {
            self.sent_back.maps.extend(course.map.map(str::to_owned));
        }
        Ok(sending_back(detour))
    }

    /// The map on which this host runs the entity.
    fn map_here(&self, id: u64) -> Option<String> {
        let entity = self.world.entity(id).filter(|_| !self.member.is_leaving(id))?;
        self.member.seat_of(self.world, entity).map(|(map, _)| map)
    }

    /// Whether it may be about to leave, by a recall or on a carrier, with no departure to say so yet.
    fn may_leave(&self, id: u64) -> bool {
        let is_off = |id| self.recalled.contains_key(&id) || self.member.is_leaving(id);
        self.recalled.contains_key(&id) || self.world.carriers_of(id).into_iter().any(is_off)
    }

    fn location(&self, id: u64) -> Option<(u64, Arc<str>, u64)> {
        if self.may_leave(id) {
            return Some((id, "".into(), UNDECIDED));
        }
        if let Some(map) = self.map_here(id) {
            return Some((id, map.into(), 0));
        }
        self.member.departure(id).map(|Departure { map, revision, .. }| (id, map, revision))
    }

    fn obstacle(&self, course: Course<'_>) -> Option<Detour> {
        let may_leave = course.entity.into_iter().chain(course.other).any(|id| self.may_leave(id));
        match course.route {
            _ if may_leave || course.other.is_some_and(|id| self.member.is_leaving(id)) => {
                Some(Detour::Later)
            }
            Route::Entity | Route::Teleport => {
                self.map_here(course.entity?).is_none().then_some(Detour::NotHere)
            }
            Route::Map | Route::Spawn => {
                self.member.epoch(course.map?).is_none().then_some(Detour::Later)
            }
            Route::Everywhere => self.member.horizon().is_loading.then_some(Detour::Later),
            Route::OpenMap => self.member.is_opening(course.map?).then_some(Detour::Later),
        }
    }

    /// An ordinary spawn does not, unless its id has just been handed off.
    fn needs_registration(&self, request: Request<'_>) -> bool {
        let (id, spawn) = (request.entity(), request.body_as_spawn());
        spawn.is_some_and(|it| {
            it.kind() == Some(Kind::Player) || self.member.departure(id).is_some()
        }) && self.world.entity(id).is_none()
    }

    fn attempt(
        &mut self,
        request: Request<'_>,
        course: Course<'_>,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        let (id, member) = (request.entity(), self.member);
        match (course.route, course.map) {
            (Route::Spawn, _) if self.needs_registration(request) => {
                if member.register(id)?.is_pending() {
                    let is_late = member.time_registering(id) > REGISTRATION_HOLD;
                    return Ok(sending_back(if is_late {
                        Detour::Registering
                    } else {
                        Detour::Later
                    }));
                }
                let outcome = self.handler.carry_out(self.world, request, progress);
                if !matches!(outcome, Err(Error::Busy)) {
                    member.unregister(id);
                }
                outcome
            }
            (Route::Teleport, Some(map)) if member.epoch(map).is_none() => {
                let (entity, given) =
                    (entity_with(self.world, id)?, body(request.body_as_teleport())?);
                let goal = (map, pos(given.to()), posing(given.z(), given.yaw())?);
                match member.teleport_away(entity, goal, self.world.tag()) {
                    // The gateway has heard of the map, and this host has yet to.
                    Err(Error::UnknownMap) => Ok(sending_back(Detour::Later)),
                    // The gateway must know that it is on its way.
                    outcome => outcome.map(|()| {
                        relaying(Relay {
                            located: vec![(id, map.into(), UNDECIDED)],
                            ..Relay::default()
                        })
                    }),
                }
            }
            (Route::OpenMap, Some(name)) => self.open(name, request),
            (Route::Everywhere, _) => self.share(request, progress),
            _ if self.pins_a_stranger(request) => self.pin_stranger(id, request),
            _ => {
                let mut outcome = self.handler.carry_out(self.world, request, progress)?;
                if request.body_type() == Body::Recall {
                    self.recalled.insert(id, self.world.settling_tick());
                    outcome.relay = Some(Relay {
                        located: vec![(id, "".into(), UNDECIDED)],
                        ..Relay::default()
                    });
                }
                Ok(outcome)
            }
        }
    }

    fn open(&self, name: &str, request: Request<'_>) -> Result<Outcome> {
        let (member, library) = (self.member, &self.handler.library);
        let (map, options) = match library.prepare(self.world, request) {
            // The source has moved away since this host began to open the instance.
            Err(Error::UnknownMap) if let Some(opened) = member.take_opened(name) => {
                return opened.map(|()| Outcome::default());
            }
            Err(Error::UnknownMap) if self.world.map(name).is_some() => {
                return Err(Error::DuplicateMap { name: name.into() });
            }
            // The source may be on its way to or from this host.
            Err(Error::UnknownMap) if member.horizon().is_loading => {
                return Ok(sending_back(Detour::Later));
            }
            Err(Error::UnknownMap) => return Ok(sending_back(Detour::NoSource)),
            prepared => prepared?,
        };
        // The gateway has picked this host for its load, unless no other has the source.
        let source = request.body_as_open_map().and_then(|it| it.source());
        let is_picked = source.is_none_or(|source| library.offers(source));
        // The gateway may know that the name is free before this host does, and then etcd must decide.
        let is_for_here = is_picked || member.book.lock().sizes.contains_key(name);
        Ok(match member.open_map(&map, &options, is_for_here)? {
            Poll::Ready(()) => maps::opened(&map, request),
            Poll::Pending => sending_back(Detour::Opening),
        })
    }

    fn pins_a_stranger(&self, request: Request<'_>) -> bool {
        request.body_as_pin().is_some_and(|it| it.on() && self.world.entity(it.other()).is_none())
    }

    /// Only of one that is registered can this host learn that another has it.
    fn pin_stranger(&mut self, id: u64, request: Request<'_>) -> Result<Outcome> {
        let (viewer, other) = (entity_with(self.world, id)?, body(request.body_as_pin())?.other());
        match self.member.find(other) {
            Whereabouts::Pending => Ok(sending_back(Detour::Later)),
            Whereabouts::Nowhere => Err(Error::UnknownEntity { id: other }),
            Whereabouts::On(_) => self.world.pin_away(viewer, other).map(|()| Outcome::default()),
        }
    }

    /// This host's part of an answer about the whole world. No world has those who are between two hosts,
    /// so it adds whom it has let go.
    fn share(&mut self, request: Request<'_>, progress: &mut Progress) -> Result<Outcome> {
        let horizon = *progress.horizon.get_or_insert_with(|| self.member.horizon());
        let mut outcome = match request.body_as_save() {
            Some(save) if save.bytes().is_some() => {
                return Err(Error::Invalid("a cluster's saves hold no bytes of the game's".into()));
            }
            Some(_) => Outcome { tick: self.member.ask_for_save(), ..Outcome::default() },
            None => self.handler.carry_out(self.world, request, progress)?,
        };
        let book = self.member.book.lock();
        let row = |(&id, it): (&u64, &Departure)| (id, Arc::clone(&it.map), it.revision);
        let mut located = Vec::new();
        if let Some(read) = request.body_as_read_entities() {
            located.extend(
                read.ids().iter().filter_map(|id| book.departures.get_key_value(&id)).map(row),
            );
        } else if let Some(list) = request.body_as_list_entities() {
            let last =
                outcome.entities.last().filter(|_| outcome.more).map_or(u64::MAX, |row| row.id);
            let is_listed =
                |id: u64| outcome.entities.binary_search_by_key(&id, |row| row.id).is_ok();
            let is_missing = |id: u64| list.after() < Some(id) && id <= last && !is_listed(id);
            located.extend(book.departures.iter().filter(|it| is_missing(*it.0)).map(row));
            outcome.entities.extend(located.iter().map(|(id, map, _)| EntityRow {
                id: *id,
                found: None,
                state: Vec::new(),
                map: Some(map.to_string()),
                connected: false,
            }));
            outcome.entities.sort_by_key(|row| row.id);
        }
        let is_loading = book.horizon.is_loading && request.body_type() != Body::Save;
        let detour = if is_loading { Detour::Later } else { Detour::None };
        Ok(Outcome { relay: Some(Relay { detour, located, horizon }), ..outcome })
    }
}

//! Encodes what the game is told.

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Push, Vector, WIPOffset};

use super::outcome::{Contents, EntityRow, MapRow, Outcome, Relay};
use super::projectiles::write_projectile;
use super::read_back::{write_opening, write_portal, write_settings};
use super::saves::{SaveNews, write_origin};
use super::values::{wire_outline, wire_point, wire_rect};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::Dir;
use crate::engine::movement::LiveHazard;
use crate::map::{Region, SpawnArea};
use crate::net::store::Origin;
use crate::wire::control::{CloseCode, write_close};
use crate::wire::generated::backend::{self as schema, EventKind, RefusalCode};
use crate::wire::generated::frame;
use crate::world::World;

type Builder = FlatBufferBuilder<'static>;
type Tables<T> = Option<WIPOffset<Vector<'static, ForwardsUOffset<T>>>>;

/// A builder that has grown past this is not kept: emptying it costs its whole length.
const KEPT_BYTES: usize = 4 << 20;

/// What a report has besides answers and events.
#[derive(Default)]
pub(super) struct Ending<'a> {
    pub(super) welcome: Option<schema::WelcomeArgs<'static>>,
    /// For the welcome, with the last of this link's requests that it holds.
    pub(super) origin: Option<(&'a Origin, u64)>,
    pub(super) saves: SaveNews,
    pub(super) tick: u64,
    pub(super) close: Option<(CloseCode, &'a str)>,
}

/// The next report.
pub(super) struct NextReport {
    builder: Builder,
    /// The builder still holds the last report.
    is_spent: bool,
    answers: Vec<WIPOffset<schema::Answer<'static>>>,
    events: Vec<WIPOffset<schema::Event<'static>>>,
    pub(super) missed: u64,
}

impl NextReport {
    pub(super) fn new() -> NextReport {
        let (answers, events) = (Vec::new(), Vec::new());
        NextReport { builder: Builder::new(), is_spent: false, answers, events, missed: 0 }
    }

    pub(super) fn len(&self) -> usize {
        if self.is_spent { 0 } else { self.builder.unfinished_data().len() }
    }

    fn begin(&mut self) {
        if std::mem::take(&mut self.is_spent) {
            if self.builder.finished_data().len() > KEPT_BYTES {
                self.builder = Builder::new();
            }
            self.builder.reset();
        }
    }

    pub(super) fn answer(&mut self, request: u64, entity: u64, outcome: &Result<Outcome>) {
        if request == 0 && outcome.as_ref().is_ok_and(|it| it.relay.is_none()) {
            return;
        }
        self.begin();
        let out = &mut self.builder;
        let blank = schema::AnswerArgs { request, entity, ..Default::default() };
        let relay = outcome.as_ref().ok().and_then(|outcome| outcome.relay.as_ref());
        let blank = match relay {
            None => blank,
            Some(Relay { detour, located, horizon }) => schema::AnswerArgs {
                detour: *detour,
                located: tables(out, located, |out, &(id, ref map, revision)| {
                    let map = Some(out.create_string(map));
                    schema::Location::create(out, &schema::LocationArgs { id, map, revision })
                }),
                seen: horizon.seen,
                charted: horizon.charted,
                ..blank
            },
        };
        let answer = match outcome {
            Err(error) => schema::AnswerArgs { refusal: Some(refusal(out, error)), ..blank },
            Ok(outcome) => schema::AnswerArgs {
                tick: outcome.tick,
                entities: tables(out, &outcome.entities, entity_row),
                more: outcome.more,
                yes: outcome.yes,
                distance: outcome.distance,
                points: list(out, &Vec::from_iter(outcome.points.iter().copied().map(wire_point))),
                hazard: outcome.hazard,
                projectile: outcome.projectile,
                settings: tables(out, &outcome.settings, write_settings),
                maps: tables(out, &outcome.maps, map_row),
                warnings: tables(out, &outcome.warnings, |out, text| out.create_string(text)),
                ..blank
            },
        };
        self.answers.push(schema::Answer::create(out, &answer));
    }

    pub(super) fn event(&mut self, world: &World, event: &Event) {
        self.begin();
        let out = &mut self.builder;
        let mut args = schema::EventArgs::default();
        let (mut start, mut at) = (None, None);
        let (kind, entity) = match event {
            Event::Missing { id, until } => {
                args.other = Some(*until);
                (EventKind::Missing, *id)
            }
            Event::Joined { entity } => (EventKind::Joined, entity.id()),
            Event::Left { entity } => (EventKind::Left, entity.id()),
            Event::Expired { entity, map, pos } => {
                args.name = world.map_name(*map).map(|name| out.create_string(&name));
                at = Some(wire_point(*pos));
                (EventKind::Expired, entity.id())
            }
            Event::Arrived { entity } => (EventKind::Arrived, entity.id()),
            Event::Halted { entity } => (EventKind::Halted, entity.id()),
            Event::Respawned { entity } => (EventKind::Respawned, entity.id()),
            Event::Moved { entity, from, to, mode } => {
                (start, at) = (Some(wire_point(*from)), Some(wire_point(*to)));
                args.mode = frame::Mode(*mode as u8);
                (EventKind::Moved, entity.id())
            }
            Event::Corrected { entity, pos, reason } => {
                (at, args.reason) = (Some(wire_point(*pos)), frame::Reason(*reason as u8));
                (EventKind::Corrected, entity.id())
            }
            Event::Message { entity, bytes, seen_tick } => {
                args.other = *seen_tick;
                args.bytes = Some(out.create_vector(bytes));
                (EventKind::Message, entity.id())
            }
            Event::RegionEnter { entity, name } => {
                args.name = Some(out.create_string(name));
                (EventKind::RegionEnter, entity.id())
            }
            Event::RegionLeave { entity, name } => {
                args.name = Some(out.create_string(name));
                (EventKind::RegionLeave, entity.id())
            }
            Event::SafeZoneBound { entity, name } => {
                args.name = Some(out.create_string(name));
                (EventKind::SafeZoneBound, entity.id())
            }
            Event::HazardHit { entity, hazard, name, owner } => {
                args.name = Some(out.create_string(name));
                (args.hazard, args.other) = (hazard.get(), *owner);
                (EventKind::HazardHit, entity.id())
            }
            Event::Portal { entity, from, to } => {
                args.name = world.map_name(*from).map(|name| out.create_string(&name));
                args.to_map = world.map_name(*to).map(|name| out.create_string(&name));
                (EventKind::Portal, entity.id())
            }
            Event::AtPortal { entity, pilot, map, pos, portal } => {
                args.name = Some(out.create_string(portal.name()));
                args.map = world.map_name(*map).map(|name| out.create_string(&name));
                args.portal = Some(write_portal(out, portal));
                (args.other, at) = (pilot.map(|it| it.id()), Some(wire_point(*pos)));
                (EventKind::AtPortal, entity.id())
            }
            Event::TaskEnded { entity, cause } => {
                args.cause = schema::TaskEnd(*cause as u8);
                (EventKind::TaskEnded, entity.id())
            }
            Event::Crossed { entity, from, to, .. } => {
                args.name = Some(out.create_string(from));
                args.to_map = world.map_name(*to).map(|name| out.create_string(&name));
                (EventKind::Portal, entity.id())
            }
            Event::MapCame { name, rolled_back_to, .. } => {
                (args.name, args.other) = (Some(out.create_string(name)), *rolled_back_to);
                (EventKind::RolledBack, 0)
            }
            Event::MapWent { .. } => return,
            Event::ViewEnter { viewer, entity } => {
                args.other = Some(entity.id());
                (EventKind::ViewEnter, viewer.id())
            }
            Event::ViewLeave { viewer, entity } => {
                args.other = Some(entity.id());
                (EventKind::ViewLeave, viewer.id())
            }
            Event::Attached { entity, carrier } => {
                args.other = Some(carrier.id());
                (EventKind::Attached, entity.id())
            }
            Event::Detached { entity, carrier, pos } => {
                (args.other, at) = (Some(carrier.id()), Some(wire_point(*pos)));
                (EventKind::Detached, entity.id())
            }
            Event::ProjectileHit { entity, projectile, owner, pos } => {
                (args.projectile, args.other, at) =
                    (projectile.get(), *owner, Some(wire_point(*pos)));
                (EventKind::ProjectileHit, entity.id())
            }
            Event::ProjectileEnded { projectile, owner, pos, cause } => {
                (args.projectile, args.other, at) =
                    (projectile.get(), *owner, Some(wire_point(*pos)));
                args.ending = frame::ProjectileEnd(*cause as u8);
                (EventKind::ProjectileEnded, 0)
            }
            Event::Refused { entity, error, tag } => {
                (args.request, args.refusal) = (*tag, Some(refusal(out, error)));
                (EventKind::Refused, entity.id())
            }
        };
        let (start, at) = (start.as_ref(), at.as_ref());
        let args = schema::EventArgs { kind, entity, start, at, ..args };
        self.events.push(schema::Event::create(out, &args));
    }

    /// The size-prefixed report. This is empty afterwards.
    pub(super) fn finish(&mut self, ending: Ending<'_>) -> &[u8] {
        self.begin();
        let out = &mut self.builder;
        let restored = ending.origin.map(|origin| write_origin(out, origin));
        let welcome = ending.welcome.map(|welcome| schema::WelcomeArgs { restored, ..welcome });
        let (saved, save_failed) = ending.saves.write(out);
        let report = schema::ReportArgs {
            welcome: welcome.map(|welcome| schema::Welcome::create(out, &welcome)),
            saved,
            save_failed,
            missed: std::mem::take(&mut self.missed),
            answers: list(out, &self.answers),
            events: list(out, &self.events),
            tick: ending.tick,
            close: ending.close.map(|(code, text)| write_close(out, code, text)),
        };
        let root = schema::Report::create(out, &report);
        out.finish_size_prefixed(root, None);
        self.answers.clear();
        self.events.clear();
        self.is_spent = true;
        self.builder.finished_data()
    }
}

/// With the id of the entity that it is about.
pub(super) fn kind_of(event: &Event) -> (EventKind, u64) {
    let (kind, entity) = match event {
        Event::Missing { id, .. } => return (EventKind::Missing, *id),
        Event::ProjectileEnded { .. } => return (EventKind::ProjectileEnded, 0),
        Event::ProjectileHit { entity, .. } => (EventKind::ProjectileHit, entity),
        Event::MapCame { .. } | Event::MapWent { .. } => return (EventKind::RolledBack, 0),
        Event::Crossed { entity, .. } => (EventKind::Portal, entity),
        Event::Joined { entity, .. } => (EventKind::Joined, entity),
        Event::Left { entity, .. } => (EventKind::Left, entity),
        Event::Expired { entity, .. } => (EventKind::Expired, entity),
        Event::Arrived { entity, .. } => (EventKind::Arrived, entity),
        Event::Halted { entity, .. } => (EventKind::Halted, entity),
        Event::Respawned { entity, .. } => (EventKind::Respawned, entity),
        Event::Moved { entity, .. } => (EventKind::Moved, entity),
        Event::Corrected { entity, .. } => (EventKind::Corrected, entity),
        Event::Message { entity, .. } => (EventKind::Message, entity),
        Event::RegionEnter { entity, .. } => (EventKind::RegionEnter, entity),
        Event::RegionLeave { entity, .. } => (EventKind::RegionLeave, entity),
        Event::SafeZoneBound { entity, .. } => (EventKind::SafeZoneBound, entity),
        Event::HazardHit { entity, .. } => (EventKind::HazardHit, entity),
        Event::Portal { entity, .. } => (EventKind::Portal, entity),
        Event::AtPortal { entity, .. } => (EventKind::AtPortal, entity),
        Event::TaskEnded { entity, .. } => (EventKind::TaskEnded, entity),
        Event::Refused { entity, .. } => (EventKind::Refused, entity),
        Event::Attached { entity, .. } => (EventKind::Attached, entity),
        Event::Detached { entity, .. } => (EventKind::Detached, entity),
        Event::ViewEnter { viewer, .. } => (EventKind::ViewEnter, viewer),
        Event::ViewLeave { viewer, .. } => (EventKind::ViewLeave, viewer),
    };
    (kind, entity.id())
}

/// An empty list is left out.
fn list<T: Push>(out: &mut Builder, items: &[T]) -> Option<WIPOffset<Vector<'static, T::Output>>> {
    (!items.is_empty()).then(|| out.create_vector(items))
}

fn tables<I, T>(
    out: &mut Builder,
    items: impl IntoIterator<Item = I>,
    write: impl Fn(&mut Builder, I) -> WIPOffset<T>,
) -> Tables<T> {
    let offsets: Vec<_> = items.into_iter().map(|item| write(out, item)).collect();
    list(out, &offsets)
}

pub(super) fn refusal_code(error: &Error) -> RefusalCode {
    match error {
        Error::UnknownEntity { .. } => RefusalCode::UnknownEntity,
        Error::DuplicateId { .. } => RefusalCode::DuplicateId,
        Error::UnknownMap => RefusalCode::UnknownMap,
        Error::DuplicateMap { .. } => RefusalCode::DuplicateMap,
        Error::OffMap { .. } => RefusalCode::OffMap,
        Error::NoPath { .. } => RefusalCode::NoPath,
        Error::Limit { .. } => RefusalCode::Limit,
        Error::Invalid(_) => RefusalCode::Invalid,
        _ => RefusalCode::Other,
    }
}

fn refusal(out: &mut Builder, error: &Error) -> WIPOffset<schema::Refusal<'static>> {
    let (code, text) = (refusal_code(error), Some(out.create_string(&error.to_string())));
    schema::Refusal::create(out, &schema::RefusalArgs { code, text })
}

fn entity_row(out: &mut Builder, row: &EntityRow) -> WIPOffset<schema::Entity<'static>> {
    let at = row.found.map(|found| wire_point(found.pos()));
    let entity = schema::EntityArgs {
        id: row.id,
        kind: frame::Kind(row.found.map_or(0, |found| found.kind() as u8)),
        at: at.as_ref(),
        dir: Dir::code(row.found.and_then(|found| found.dir())),
        state: list(out, &row.state),
        map: row.map.as_deref().map(|name| out.create_string(name)),
        connected: row.connected,
        body: row.found.map_or(0, |found| found.body()),
        z: row.found.map_or(0, |found| found.pose().z()),
        yaw: row.found.map_or(0.0, |found| found.pose().yaw()),
        absent: row.found.is_none(),
        spectator: row.found.is_some_and(|found| found.is_spectator()),
    };
    schema::Entity::create(out, &entity)
}

fn map_row(out: &mut Builder, row: &MapRow) -> WIPOffset<schema::MapInfo<'static>> {
    let [size, tile] = [row.size, row.tile].map(|(x, y)| schema::Size::new(x, y));
    let mut map = schema::MapInfoArgs {
        name: Some(out.create_string(&row.name)),
        size: Some(&size),
        tile: Some(&tile),
        ..Default::default()
    };
    if let Some(Contents {
        ground,
        tick,
        seams,
        spawn_areas,
        opening,
        walls,
        classes,
        projectiles,
    }) = &row.contents
    {
        let doors = ground.games_doors();
        let doors = doors.map(|it| {
            let class = frame::TileClass(it.class().special_code());
            frame::TileChange::new(it.tile.x, it.tile.y, it.blocked, class)
        });
        map.doors = list(out, &Vec::from_iter(doors));
        map.regions = tables(out, ground.regions().into_iter().map(|it| &it.region), region);
        map.portals = tables(out, ground.portals.all(), write_portal);
        map.hazards = tables(out, ground.live_hazards(*tick).map(|it| &**it), hazard);
        map.opening = opening.as_ref().map(|info| write_opening(out, info));
        map.walls = list(out, walls);
        map.classes = list(out, classes);
        map.projectiles = tables(out, projectiles, write_projectile);
        map.seams = list(out, seams);
        map.spawn_areas = tables(out, spawn_areas, spawn_area);
    }
    schema::MapInfo::create(out, &map)
}

fn region(out: &mut Builder, region: &Region) -> WIPOffset<schema::Region<'static>> {
    let (rect, polygon) = wire_outline(region);
    let region = schema::RegionArgs {
        name: Some(out.create_string(region.name())),
        rect: rect.as_ref(),
        polygon: list(out, &polygon),
        safe: region.is_safe(),
    };
    schema::Region::create(out, &region)
}

fn spawn_area(
    out: &mut Builder,
    (area, monsters): &(SpawnArea, Vec<u64>),
) -> WIPOffset<schema::SpawnArea<'static>> {
    let property = |out: &mut Builder, (name, value): (&str, &str)| {
        let (name, value) = (Some(out.create_string(name)), Some(out.create_string(value)));
        schema::Property::create(out, &schema::PropertyArgs { name, value })
    };
    let rect = area.rect().map(wire_rect);
    let area = schema::SpawnAreaArgs {
        name: Some(out.create_string(area.name())),
        rect: rect.as_ref(),
        count: area.count(),
        respawn_ms: area.respawn().map(|it| it.as_millis().try_into().unwrap_or(u32::MAX)),
        properties: tables(out, area.properties(), property),
        monsters: list(out, monsters),
    };
    schema::SpawnArea::create(out, &area)
}

fn hazard(out: &mut Builder, live: &LiveHazard) -> WIPOffset<schema::LiveHazard<'static>> {
    let hazard = schema::LiveHazardArgs {
        id: live.id.get(),
        name: Some(out.create_string(&live.given.name)),
        rect: Some(&wire_rect(live.given.rect)),
        ends: live.ends,
        every_ms: live.given.every.as_millis().try_into().unwrap_or(u32::MAX),
        owner: live.given.owner,
        look: live.given.look,
        layers: live.given.layers,
    };
    schema::LiveHazard::create(out, &hazard)
}

//! What the live map is told in JSON. Ids are strings, since JavaScript's numbers would round them.

use std::hash::{Hash, Hasher};

use serde_json::{Value, json};

use super::http::Response;
use crate::base::entity::{Entity, Kind};
use crate::base::error::Error;
use crate::base::geom::Rect;
use crate::engine::cells::{Parts, Seen, Window};
use crate::engine::view::{ClientState, Holding};
use crate::map::Area;
use crate::net::server::ServerStats;
use crate::world::FrozenMap;
use crate::world::World;

/// The most handles that are listed of one view.
const LISTED: usize = 20_000;
/// The most bytes of an entity's state that are shown.
const STATE_SHOWN: usize = 120;

pub(super) fn maps(world: &World, server: Option<&ServerStats>, can_play: bool) -> Response {
    let (shards, tick_ms) = (world.stats(), world.tick_length().as_millis() as u64);
    let maps = shards.chunk_by(|a, b| a.map == b.map).map(|shards| {
        json!({
            "name": &*shards[0].map_name,
            "entities": shards.iter().map(|shard| shard.entities).sum::<u64>(),
            "behindMs": shards.iter().map(|shard| shard.ticks_behind * tick_ms).max(),
        })
    });
    Response::json(&json!({
        "maps": Value::from_iter(maps),
        "canPlay": can_play,
        "connections": server.map(ServerStats::connections),
        "sentBytes": server.map(ServerStats::bytes_out),
    }))
}

/// What changes often, and two revisions that say when to ask for the terrain and places again.
pub(super) fn map(world: &World, map: &FrozenMap<'_>, run: u64) -> Response {
    let (instance, ground) = (&map.instance, map.instance.ground.in_use());
    let tick_ms = world.tick_length().as_millis() as u64;
    let shards = world.stats_of(instance).into_iter().map(|shard| {
        json!({
            "entities": shard.entities,
            "players": shard.players,
            "busyMs": shard.busy_time.as_secs_f64() * 1000.0,
            "ticksBehind": shard.ticks_behind,
            "missedTicks": shard.missed_ticks,
            "migrations": shard.migrations,
        })
    });
    let hazards = ground.live_hazards(map.tick).map(|hazard| {
        let ms_left = (hazard.ends - map.tick).saturating_mul(tick_ms);
        json!({ "name": &*hazard.given.name, "rect": rect(hazard.area), "msLeft": ms_left })
    });
    let mut places = rustc_hash::FxHasher::default();
    for it in ground.regions() {
        let Rect { x, y, width, height } = it.region.bounds();
        (&it.name, x, y, width, height, it.region.is_safe()).hash(&mut places);
        if let Area::Polygon(points) = it.region.area() {
            points.hash(&mut places);
        }
    }
    Response::json(&json!({
        "tick": world.now(),
        "tickMs": tick_ms,
        "size": instance.grid.size(),
        "block": instance.grid.block_size(),
        "seams": world.seams(instance.id),
        "shards": Value::from_iter(shards),
        "hazards": Value::from_iter(hazards),
        "unspawned": instance.unspawned.get(),
        "terrainRevision": format!("{run:x}.{}.{}", instance.id.serial, ground.last_door()),
        "placesRevision": format!("{run:x}.{}.{:x}", instance.id.serial, places.finish()),
    }))
}

pub(super) fn places(map: &FrozenMap<'_>) -> Response {
    let ground = map.instance.ground.in_use();
    let regions = ground.regions().into_iter().map(|it| {
        let points = match it.region.area() {
            Area::Rect(_) => None,
            Area::Polygon(points) => Some(Vec::from_iter(points.iter().map(|it| [it.x, it.y]))),
        };
        let (safe, bounds) = (it.region.is_safe(), rect(it.region.bounds()));
        json!({ "name": &*it.name, "safe": safe, "rect": bounds, "points": points })
    });
    let portals = ground.portals.all().into_iter().filter(|it| it.is_active()).map(|it| {
        let to = if it.destination_map().is_empty() { it.name() } else { it.destination_map() };
        json!({ "to": to, "rect": rect(it.area()) })
    });
    Response::json(&json!({
        "regions": Value::from_iter(regions),
        "portals": Value::from_iter(portals),
    }))
}

/// The feed carries handles to stay small; a click asks whose one is.
pub(super) fn id_of(map: &FrozenMap<'_>, handle: u32) -> Result<Response, Response> {
    let (survey, mut id) = (map.survey(), None);
    survey.parts.for_each_in(survey.grid, Window::EVERYWHERE, |seen| {
        if seen.profile().handle == handle {
            id = Some(seen.profile().id);
        }
    });
    let id = id.ok_or_else(|| Response::not_found("it has left the map"))?;
    Ok(Response::json(&json!({ "id": id.to_string() })))
}

/// An entity, its map, and for a player what its shard says that the client holds.
pub(super) struct Subject<'a> {
    pub(super) entity: Entity,
    pub(super) map: FrozenMap<'a>,
    pub(super) holding: Option<Holding>,
}

impl Subject<'_> {
    pub(super) fn find(world: &World, id: u64) -> Result<Subject<'_>, Error> {
        let unknown = Error::UnknownEntity { id };
        let entity = world.entity(id).ok_or(unknown.clone())?;
        Ok(Subject {
            entity,
            map: world.frozen(world.map_of(entity).ok_or(unknown)?)?,
            holding: None,
        })
    }

    pub(super) fn with_holding(world: &mut World, id: u64) -> Result<Subject<'_>, Error> {
        let first = Subject::find(world, id)?;
        let (entity, kind) = (first.entity, first.seen().map(|seen| seen.motion.kind()));
        let holding = (kind == Some(Kind::Player)).then(|| world.holding(entity)).flatten();
        Ok(Subject { holding, ..Subject::find(world, id)? })
    }

    /// None while it waits to respawn, or is between two maps.
    pub(super) fn seen(&self) -> Option<Seen<'_>> {
        self.map.survey().find(self.entity)
    }
}

pub(super) fn entity(world: &mut World, id: u64) -> Result<Response, Response> {
    let subject = Subject::with_holding(world, id)?;
    let (survey, instance) = (subject.map.survey(), &subject.map.instance);
    let Some(seen) = subject.seen() else {
        return Ok(Response::json(
            &json!({ "id": id.to_string(), "map": &*instance.name, "here": null }),
        ));
    };
    let (mut held, mut withheld, mut kinds) = (Vec::new(), Vec::new(), [0_u32; 5]);
    survey.for_each_visible(seen, |other| {
        let handle = other.profile().handle;
        if subject.holding.as_ref().is_some_and(|holding| holding.lacks(handle)) {
            withheld.push(handle);
        } else {
            held.push(handle);
            kinds[other.motion.kind() as usize] += 1;
        }
    });
    let (window, (across, down)) = (survey.eye(seen).1.window, survey.grid.block_size());
    let (across, down) = (i64::from(across), i64::from(down));
    let (profile, traits) = (seen.profile(), seen.profile().traits());
    let state = &seen.bytes()[..seen.bytes().len().min(STATE_SHOWN)];
    let holding = subject.holding.as_ref();
    let here = json!({
        "handle": profile.handle,
        "kind": seen.motion.kind().name(),
        "pos": [seen.motion.pos.x, seen.motion.pos.y],
        "shard": seen.place.strip(),
        "state": String::from_utf8_lossy(state),
        "layers": [traits.is_in, traits.sees],
        "pins": traits.pins.len(),
        "window": [
            i64::from(window.left) * across,
            i64::from(window.top) * down,
            i64::from(window.right - window.left + 1) * across,
            i64::from(window.bottom - window.top + 1) * down,
        ],
        "client": holding.map(|holding| match holding.link {
            ClientState::None => "none",
            ClientState::BackedUp => "backed up",
            ClientState::Flowing => "connected",
        }),
        "cap": holding.and_then(|holding| holding.cap),
        "kinds": kinds,
        "held": held[..held.len().min(LISTED)],
        "withheld": withheld[..withheld.len().min(LISTED)],
        "withheldCount": withheld.len(),
    });
    Ok(Response::json(&json!({ "id": id.to_string(), "map": &*instance.name, "here": here })))
}

fn rect(Rect { x, y, width, height }: Rect) -> Value {
    json!([x, y, width, height])
}

//! Reads a map's block of a save. All in it passes the same checks as what the game gives.

use std::time::Duration;

use super::blocks::damaged;
use crate::base::entity::Entity;
use crate::base::error::{Result, within_limit};
use crate::base::event::HazardId;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;
use crate::base::pose::Heights;
use crate::base::tile_class::TileClass;
use crate::engine::cells::Sight;
use crate::engine::movement::{Door, Ground, Hazard, LiveHazard, Rules};
use crate::engine::shard::Env;
use crate::map::{Map, Portal, Region, SpawnArea};
use crate::wire::generated::save as fb;
use crate::world::map_options::MapOptions;
use crate::world::spawn_areas::Population;

fn tile(point: &fb::Point) -> Tile {
    Tile::new(point.x(), point.y())
}

fn size(size: &fb::Size) -> (u32, u32) {
    (size.width(), size.height())
}

fn rect(rect: &fb::Rect) -> Rect {
    Rect::new(rect.x(), rect.y(), rect.width(), rect.height())
}

pub(super) fn read_layout(layout: fb::Layout<'_>) -> Result<Map> {
    let (width, height) = size(layout.size());
    let mut map = Map::with_tiles(layout.name(), width, height, size(layout.tile()))?;
    map.is_games = layout.is_games();
    let walls = layout.walls().unwrap_or_default();
    if walls.iter().any(|square| square.free().len() != 64) {
        return Err(damaged("a square of walls has not 64 rows").into());
    }
    let rows = |square: fb::Walls<'_>| std::array::from_fn(|y| square.free().get(y));
    map.set_squares(walls.iter().map(|it| ((it.column(), it.row()), rows(it))));
    let marks = layout.marks().unwrap_or_default();
    if marks.iter().any(|square| square.planes().len() != 3 * 64) {
        return Err(damaged("a square of classes has not 192 rows").into());
    }
    map.set_marks(marks.iter().map(|it| {
        let plane = |bit: usize| std::array::from_fn(|y| it.planes().get(64 * bit + y));
        ((it.column(), it.row()), std::array::from_fn(plane))
    }));
    for it in layout.regions().into_iter().flatten() {
        map.add_region(region(it))?;
    }
    for it in layout.portals().into_iter().flatten() {
        map.add_portal(portal(it))?;
    }
    for it in layout.entries().into_iter().flatten() {
        map.set_entry(it.name(), tile(it.tile()))?;
    }
    for it in layout.spawn_areas().into_iter().flatten() {
        let area = it
            .rect()
            .map(rect)
            .into_iter()
            .fold(SpawnArea::new(it.name(), it.count()), SpawnArea::within);
        let properties = it.properties().into_iter().flatten();
        let area = properties.fold(area, |area, it| area.with_property(it.name(), it.value()));
        let delay = it.respawn_ms().map(Duration::from_millis);
        map.add_spawn_area(delay.into_iter().fold(area, SpawnArea::respawn_after))?;
    }
    Ok(map)
}

fn portal(it: fb::Portal<'_>) -> Portal {
    let portal = match it.entry() {
        Some(entry) => Portal::to_entry(rect(it.area()), it.map(), entry),
        None => Portal::new(rect(it.area()), it.map(), tile(it.tile())),
    };
    portal.active(!it.inactive()).named(it.name().unwrap_or_default()).gated(it.gated())
}

fn region(region: fb::Region<'_>) -> Region {
    let points = region.polygon().into_iter().flatten().map(|it| Pos::new(it.x(), it.y()));
    let shaped = match region.rect() {
        Some(area) => Region::rect(region.name(), rect(area)),
        None => Region::polygon(region.name(), &Vec::from_iter(points)),
    };
    shaped.safe(region.safe())
}

pub(super) fn read_options(it: fb::Options<'_>) -> MapOptions {
    MapOptions {
        name: None,
        sight: Sight {
            block: it.block().map(size),
            radius: size(it.radius()),
            margin: it.margin(),
        },
        rules: Rules {
            euclidean: it.euclidean(),
            cut_corners: it.cut_corners(),
            solid_actors: it.solid_actors(),
            occupancy_by_layer: it.occupancy_by_layer(),
            aggro_needs_sight: it.aggro_needs_sight(),
            pose: it.pose(),
            heights: Heights {
                range: (it.min_z(), it.max_z()),
                rate: it.z_rate(),
                from_game: it.z_from_game(),
            },
        },
        occupancy: it.occupancy(),
        shards: it.shards().map(|it| it as usize),
        history: it.history(),
        queue: it.queue().map(|it| it as usize),
        populate: it.populate(),
        walls_hide: it.walls_hide(),
        look_ahead: it.look_ahead(),
    }
}

pub(super) fn read_door(door: &fb::Door, saved: &Map) -> Door {
    let (tile, given) = (tile(door.tile()), TileClass::from_code(door.mark()));
    let mark = given.filter(|&it| it != TileClass::Ground).unwrap_or(saved.terrain().mark_of(tile));
    Door { tile, blocked: door.blocked(), mark }
}

/// Does to a map's fresh ground what the game had done to that of the `saved` one. `tick` is its first.
pub(super) fn read_ground(
    part: fb::MapPart<'_>,
    (fresh, saved): (&Ground, &Map),
    (env, tick): (&Env, u64),
) -> Result<Ground> {
    // Tiles of another size are other places.
    let doors = part.doors().filter(|_| saved.tile_size() == fresh.terrain.tile_size());
    let doors = doors.into_iter().flatten().map(|it| read_door(it, saved));
    let mut ground =
        fresh.with_doors(&Vec::from_iter(doors), part.door_changes().min(u64::MAX / 2))?;
    for name in part.removed_regions().into_iter().flatten() {
        ground = ground.without_region(name);
    }
    for added in part.added_regions().into_iter().flatten().map(region) {
        added.check()?;
        ground = ground.with_region(added)?;
    }
    for name in part.removed_portals().into_iter().flatten() {
        ground = ground.without_portal(name);
    }
    for added in part.added_portals().into_iter().flatten().map(portal) {
        added.check()?;
        ground = ground.with_portal(added)?;
    }
    for it in part.hazards().into_iter().flatten() {
        within_limit("a hazard's name in bytes", it.name().len(), limits::NAME_BYTES)?;
        let [lasts, every] = [it.ms(), it.every_ms()].map(Duration::from_millis);
        let given = Hazard {
            name: it.name().into(),
            rect: rect(it.rect()),
            lasts,
            every,
            owner: it.owner(),
            look: it.look(),
            layers: it.layers(),
        };
        let (ends, every_ticks) = (tick + env.ticks_in(lasts), env.ticks_in(every).max(1));
        if let Some(area) = ground.tiled(given.rect) {
            let hazard = LiveHazard { id: HazardId(it.id()), given, area, ends, every_ticks };
            ground = ground.with_hazard(hazard, tick)?;
        }
    }
    Ok(ground)
}

/// A monster stays with the area of `map` that has the name of its area in the `saved` one.
pub(super) fn read_population(
    part: fb::MapPart<'_>,
    (map, saved): (&Map, &Map),
    find: impl Fn(u64) -> Option<Entity>,
) -> Population {
    let areas = map.spawn_areas();
    let mut by_name = std::collections::HashMap::new();
    areas.iter().enumerate().rev().for_each(|(index, it)| _ = by_name.insert(it.name(), index));
    let monster = |origin: &fb::Origin| {
        let index = origin.area() as usize;
        let name = saved.spawn_areas().get(index)?.name();
        let is_same = areas.get(index).is_some_and(|it| it.name() == name);
        Some((find(origin.id())?, if is_same { index } else { *by_name.get(name)? }))
    };
    let monsters = part.origins().into_iter().flatten().filter_map(monster).collect();
    Population { areas: areas.into(), monsters }
}

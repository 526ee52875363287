//! Writes a map's block of a save.

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Vector, WIPOffset};

use super::blocks;
use super::projectiles::write_projectile;
use crate::base::entity::Entity;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::projectile::Launch;
use crate::engine::cells::Sight;
use crate::engine::movement::{Ground, Hazard, LiveHazard, Rules};
use crate::map::{Area, Map, Portal, Region, SpawnArea};
use crate::wire::generated::save as fb;
use crate::world::map_options::{MapOptions, Recipe};

pub(super) type Builder = FlatBufferBuilder<'static>;
type List<T> = WIPOffset<Vector<'static, ForwardsUOffset<T>>>;

pub(super) fn point(pos: Pos) -> fb::Point {
    fb::Point::new(pos.x, pos.y)
}

fn tile(tile: Tile) -> fb::Point {
    fb::Point::new(tile.x, tile.y)
}

fn size((width, height): (u32, u32)) -> fb::Size {
    fb::Size::new(width, height)
}

fn rect(Rect { x, y, width, height }: Rect) -> fb::Rect {
    fb::Rect::new(x, y, width, height)
}

/// None for an empty one.
pub(super) fn list<T, U: 'static>(
    to: &mut Builder,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Builder, T) -> WIPOffset<U>,
) -> Option<List<U>> {
    let written = Vec::from_iter(items.into_iter().map(|item| write(to, item)));
    (!written.is_empty()).then(|| to.create_vector(&written))
}

/// `tick` is the one under way.
pub(super) fn write_map(
    (to, bytes): (&mut Builder, &mut Vec<u8>),
    (name, entities): (&str, u32),
    (Recipe { map, options: given }, ground, monsters): (&Recipe, &Ground, &[(Entity, usize)]),
    flights: &[Launch],
    (tick, tick_ms): (u64, u32),
) {
    to.reset();
    let layout = layout(to, map);
    to.finish(layout, None);
    let layout = to.finished_data().to_vec();
    to.reset();
    // The layout has numbers of 8 bytes, and a reader may count on their alignment.
    to.push(0u64);
    if !layout.len().is_multiple_of(8) {
        to.push(0u32);
    }
    let layout = Some(to.create_vector(&layout));
    let doors = Vec::from_iter(
        ground.games_doors().map(|it| fb::Door::new(&tile(it.tile), it.blocked, it.mark as u8)),
    );
    let (removed, added) = ground.region_changes(map);
    let origins = monsters.iter().map(|&(monster, area)| fb::Origin::new(monster.id, area as u32));
    let part = fb::MapPartArgs {
        origins: Some(to.create_vector_from_iter(origins)),
        name: Some(to.create_string(name)),
        entities,
        layout,
        options: Some(options(to, given)),
        doors: Some(to.create_vector(&doors)),
        door_changes: ground.last_door(),
        projectiles: list(to, flights, write_projectile),
        removed_regions: list(to, removed, |to, name| to.create_string(name)),
        added_regions: list(to, added, region),
        removed_portals: list(to, ground.portals.removed(map), |to, name| to.create_string(name)),
        added_portals: list(to, ground.portals.added(), portal),
        hazards: list(to, ground.live_hazards(tick), |to, it| {
            hazard(to, it, (tick, tick_ms.into()))
        }),
    };
    let part = fb::MapPart::create(to, &part);
    to.finish(part, None);
    blocks::write_block(bytes, to.finished_data());
}

fn layout(to: &mut Builder, map: &Map) -> WIPOffset<fb::Layout<'static>> {
    let walls = list(to, map.terrain().squares(), |to, ((column, row), free)| {
        let free = Some(to.create_vector(free));
        fb::Walls::create(to, &fb::WallsArgs { column, row, free })
    });
    let marks = list(to, map.terrain().marks(), |to, ((column, row), planes)| {
        let planes = Some(to.create_vector(planes.as_flattened()));
        fb::Marks::create(to, &fb::MarksArgs { column, row, planes })
    });
    let (regions, portals, spawn_areas, entries) = map.places();
    let layout = fb::LayoutArgs {
        name: Some(to.create_string(map.name())),
        size: Some(&size((map.width(), map.height()))),
        tile: Some(&size(map.tile_size())),
        is_games: map.is_games,
        walls,
        marks,
        regions: list(to, regions, region),
        portals: list(to, portals, portal),
        spawn_areas: list(to, spawn_areas, spawn_area),
        entries: list(to, entries.iter(), |to, (name, at)| {
            let name = Some(to.create_string(name));
            fb::Entry::create(to, &fb::EntryArgs { name, tile: Some(&tile(*at)) })
        }),
    };
    fb::Layout::create(to, &layout)
}

fn region(to: &mut Builder, region: &Region) -> WIPOffset<fb::Region<'static>> {
    let (rect, polygon) = match region.area() {
        Area::Rect(area) => (Some(rect(*area)), None),
        Area::Polygon(points) => {
            (None, Some(to.create_vector_from_iter(points.iter().copied().map(point))))
        }
    };
    let name = Some(to.create_string(region.name()));
    fb::Region::create(
        to,
        &fb::RegionArgs { name, rect: rect.as_ref(), polygon, safe: region.is_safe() },
    )
}

fn portal(to: &mut Builder, portal: &Portal) -> WIPOffset<fb::Portal<'static>> {
    let portal = fb::PortalArgs {
        area: Some(&rect(portal.area())),
        map: Some(to.create_string(portal.destination_map())),
        tile: Some(&tile(portal.destination())),
        entry: portal.entry().map(|name| to.create_string(name)),
        inactive: !portal.is_active(),
        name: (!portal.name().is_empty()).then(|| to.create_string(portal.name())),
        gated: portal.is_gated(),
    };
    fb::Portal::create(to, &portal)
}

fn spawn_area(to: &mut Builder, area: &SpawnArea) -> WIPOffset<fb::SpawnArea<'static>> {
    let (name, rect) = (Some(to.create_string(area.name())), area.rect().map(rect));
    let properties = list(to, area.properties(), |to, (name, value)| {
        let [name, value] = [name, value].map(|text| Some(to.create_string(text)));
        fb::Property::create(to, &fb::PropertyArgs { name, value })
    });
    let respawn_ms = area.respawn().map(|it| it.as_millis().try_into().unwrap_or(u64::MAX));
    fb::SpawnArea::create(
        to,
        &fb::SpawnAreaArgs {
            name,
            rect: rect.as_ref(),
            count: area.count(),
            respawn_ms,
            properties,
        },
    )
}

fn options(to: &mut Builder, options: &MapOptions) -> WIPOffset<fb::Options<'static>> {
    let &MapOptions {
        name: _,
        sight,
        rules,
        occupancy,
        shards,
        history,
        queue,
        populate,
        walls_hide,
        look_ahead,
    } = options;
    let Sight { block, radius, margin } = sight;
    let Rules {
        euclidean,
        cut_corners,
        solid_actors,
        occupancy_by_layer,
        aggro_needs_sight,
        pose,
        heights,
    } = rules;
    let block = block.map(size);
    let options = fb::OptionsArgs {
        block: block.as_ref(),
        radius: Some(&size(radius)),
        margin,
        occupancy,
        solid_actors,
        occupancy_by_layer,
        aggro_needs_sight,
        euclidean,
        cut_corners,
        pose,
        min_z: heights.range.0,
        max_z: heights.range.1,
        z_rate: heights.rate,
        z_from_game: heights.from_game,
        populate,
        history,
        shards: shards.map(|it| it as u32),
        queue: queue.map(|it| it as u32),
        walls_hide,
        look_ahead,
    };
    fb::Options::create(to, &options)
}

fn hazard(
    to: &mut Builder,
    hazard: &LiveHazard,
    (tick, tick_ms): (u64, u64),
) -> WIPOffset<fb::Hazard<'static>> {
    let &LiveHazard { id, ref given, ends, every_ticks, area: _ } = hazard;
    let &Hazard { ref name, rect: covered, owner, look, layers, lasts: _, every: _ } = given;
    let hazard = fb::HazardArgs {
        id: id.0,
        name: Some(to.create_string(name)),
        rect: Some(&rect(covered)),
        ms: (ends - tick) * tick_ms,
        every_ms: every_ticks * tick_ms,
        owner,
        look,
        layers,
    };
    fb::Hazard::create(to, &hazard)
}

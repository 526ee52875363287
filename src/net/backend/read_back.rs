//! Reads back what the game has set on entities and maps, as the requests that would set it.

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::values::{body, wire_point, wire_rect};
use crate::base::entity::Kinds;
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Dir, Tile};
use crate::base::ride::Ride;
use crate::base::task::Task;
use crate::engine::cells::Eye;
use crate::map::{Map, Portal};
use crate::wire::generated::backend::{self as schema, Request};
use crate::wire::generated::frame;
use crate::world::{EntityInfo, GrantInfo, MapInfo, PendingEntity, World};

type Builder = FlatBufferBuilder<'static>;

/// The ids in one request.
const MOST_IDS: usize = 1024;

/// How far a `ReadEntities` has got.
#[derive(Default)]
pub(super) struct Reading {
    /// For each id so far; none if it is unknown.
    asked: Vec<Option<PendingEntity>>,
    answered: usize,
    /// With the names of their maps.
    rows: Vec<(EntityInfo, String)>,
}

impl Reading {
    /// It is [`Error::Busy`] until every entity's shard has answered.
    pub(super) fn go_on(
        &mut self,
        world: &mut World,
        request: Request<'_>,
    ) -> Result<Vec<(EntityInfo, String)>> {
        let ids = body(request.body_as_read_entities())?.ids();
        within_limit("the number of ids to read", ids.len(), MOST_IDS)?;
        for id in ids.iter().skip(self.asked.len()) {
            let asked = world.entity(id).map(|entity| world.copy_entity(entity));
            self.asked.push(asked.map_or(Ok(None), unless_gone)?);
        }
        for pending in &self.asked[self.answered..] {
            if let Some(pending) = pending {
                let info = unless_gone(world.try_read(pending).ok_or(Error::Busy)?)?;
                self.rows
                    .extend(info.and_then(|info| world.map_name(info.map).map(|map| (info, map))));
            }
            self.answered += 1;
        }
        Ok(std::mem::take(&mut self.rows))
    }
}

fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    if let Err(Error::UnknownEntity { .. }) = result { Ok(None) } else { result.map(Some) }
}

fn ms(time: std::time::Duration) -> u32 {
    time.as_millis().try_into().unwrap_or(u32::MAX)
}

fn size((x, y): (u32, u32)) -> schema::Size {
    schema::Size::new(x, y)
}

pub(super) fn write_settings(
    out: &mut Builder,
    (info, map): &(EntityInfo, String),
) -> WIPOffset<schema::Settings<'static>> {
    let &EntityInfo {
        entity,
        kind,
        map: _,
        pos,
        dir,
        speeds: (walk, run),
        is_rooted: rooted,
        crosses,
        body,
        charge,
        teleport,
        ref state,
        ref slots,
        group,
        shares_sight,
        pose,
        layers: (is_in, sees),
        ref pins,
        radius,
        far_visible,
        eye,
        watches,
        watch_range,
        watch_kinds,
        ref task,
        cap,
        priority,
        detail,
        budget,
        wants: _,
        has_behaviour,
        monster,
        respawn_after,
        respawns_in,
        walks_to,
        ride,
        boarding,
        ref riders,
    } = info;
    let [ride, boarding] = [ride, boarding].map(|ride| {
        let Ride { carrier, offset: (dx, dy), steers } = ride?;
        Some(schema::Attach::create(
            out,
            &schema::AttachArgs { carrier: carrier.id(), dx, dy, steers },
        ))
    });
    let [charge, teleport] = [charge, teleport].map(|grant| {
        let GrantInfo { range, ends_in } = grant?;
        Some(schema::Granted::create(
            out,
            &schema::GrantedArgs { range, ends_in_ms: ends_in.map(ms) },
        ))
    });
    let monster = monster.map(|(wander, chase, leash)| {
        schema::Monster::create(out, &schema::MonsterArgs { wander, chase, leash })
    });
    let (eye_at, eye_through) = match eye {
        Eye::Own => (None, None),
        Eye::At(pos) => (Some(wire_point(pos)), None),
        Eye::Through(other) => (None, Some(other.id())),
    };
    let (radius, walks_to) = (radius.map(size), walks_to.map(wire_point));
    let slots = Vec::from_iter(slots.iter().map(|(slot, bytes)| {
        let (readers, state) = (frame::Readers(slot.readers as u8), Some(out.create_vector(bytes)));
        schema::SetSlot::create(out, &schema::SetSlotArgs { readers, number: slot.number, state })
    }));
    let settings = schema::SettingsArgs {
        slots: Some(out.create_vector(&slots)),
        group,
        shares_sight,
        z: pose.z(),
        yaw: pose.yaw(),
        id: entity.id(),
        kind: frame::Kind(kind as u8),
        map: Some(out.create_string(map)),
        at: Some(&wire_point(pos)),
        dir: Dir::code(dir),
        walk,
        run,
        rooted,
        crosses: crosses.bits(),
        body,
        charge,
        teleport,
        state: Some(out.create_vector(state)),
        is_in,
        sees,
        pins: Some(out.create_vector_from_iter(pins.iter().map(|pin| pin.id()))),
        radius: radius.as_ref(),
        far_visible,
        eye_at: eye_at.as_ref(),
        eye_through,
        watches,
        watch_range,
        watch_kinds: if watch_kinds == Kinds::ALL { 0 } else { watch_kinds.bits() },
        task: task.as_ref().map(|task| write_task(out, task)),
        cap,
        priority,
        detail,
        budget,
        has_behaviour,
        monster,
        respawn_ms: respawn_after.map(ms),
        respawns_in_ms: respawns_in.map(ms),
        walks_to: walks_to.as_ref(),
        ride,
        boarding,
        riders: Some(out.create_vector_from_iter(riders.iter().map(|rider| rider.id()))),
    };
    schema::Settings::create(out, &settings)
}

fn write_task(out: &mut Builder, task: &Task) -> WIPOffset<schema::SetTask<'static>> {
    let &Task { goal, other, dir, distance, ref route, runs } = task;
    let task = schema::SetTaskArgs {
        goal: schema::Goal(goal as u8 + 1),
        other: other.map(|it| it.id()),
        dir: dir.map_or(0, |dir| dir as u8),
        distance,
        route: Some(out.create_vector_from_iter(route.iter().copied().map(wire_point))),
        runs,
    };
    schema::SetTask::create(out, &task)
}

/// What opens the map as open ground, with its portals and options.
pub(super) fn write_opening(
    out: &mut Builder,
    info: &MapInfo,
) -> WIPOffset<schema::OpenMap<'static>> {
    let (map, sight) = (&info.map, info.sight);
    let portals = Vec::from_iter(map.portals().iter().map(|it| write_portal(out, it)));
    let opening = schema::OpenMapArgs {
        size: Some(&size((map.width(), map.height()))),
        tile: Some(&size(map.tile_size())),
        portals: Some(out.create_vector(&portals)),
        block: Some(&size(sight.block.unwrap_or(map.tile_size()))),
        radius: Some(&size(sight.radius)),
        margin: sight.margin,
        occupancy: info.occupancy,
        euclidean: info.euclidean,
        cut_corners: info.cut_corners,
        populate: info.populate,
        history: info.history,
        shards: info.shards.map(|it| it as u32),
        queue: info.queue.map(|it| it as u32),
        solid_actors: info.solid_actors,
        occupancy_by_layer: info.occupancy_by_layer,
        aggro_needs_sight: info.aggro_needs_sight,
        pose: info.pose,
        min_z: Some(info.heights.range.0),
        max_z: Some(info.heights.range.1),
        z_rate: info.heights.rate,
        z_from_game: info.heights.from_game,
        walls_hide: info.walls_hide,
        look_ahead: Some(info.look_ahead),
        ..Default::default()
    };
    schema::OpenMap::create(out, &opening)
}

pub(super) fn write_portal(
    out: &mut Builder,
    portal: &Portal,
) -> WIPOffset<schema::Portal<'static>> {
    let portal = schema::PortalArgs {
        area: Some(&wire_rect(portal.area())),
        map: Some(out.create_string(portal.destination_map())),
        tile: Some(&schema::Point::new(portal.destination().x, portal.destination().y)),
        entry: portal.entry().map(|name| out.create_string(name)),
        inactive: !portal.is_active(),
        name: Some(out.create_string(portal.name())),
        gated: portal.is_gated(),
    };
    schema::Portal::create(out, &portal)
}

/// A bit for each tile, set for a wall. Each row starts a new byte.
pub(super) fn wall_bits(map: &Map, most_bytes: usize) -> Result<Vec<u8>> {
    let (columns, rows) = map.tiles();
    let row_bytes = columns.div_ceil(8) as usize;
    within_limit("an answer in bytes", row_bytes * rows as usize, most_bytes)?;
    let word = move |y, index: u32| {
        let on_map = u64::MAX >> (64 * (index + 1)).saturating_sub(columns);
        (!map.terrain().row_word(y, index as i32) & on_map).to_le_bytes()
    };
    let row = |y| (0..columns.div_ceil(64)).flat_map(move |index| word(y, index)).take(row_bytes);
    Ok((0..rows as i32).flat_map(row).collect())
}

/// Each tile's class, row by row. Empty for a map with only plain walls.
pub(super) fn class_codes(map: &Map, most_bytes: usize) -> Result<Vec<u8>> {
    let (columns, rows) = if map.terrain().has_classes() { map.tiles() } else { (0, 0) };
    within_limit("an answer in bytes", columns as usize * rows as usize, most_bytes)?;
    let row = |y| (0..columns as i32).map(move |x| map.tile_class(Tile::new(x, y)) as u8);
    Ok((0..rows as i32).flat_map(row).collect())
}

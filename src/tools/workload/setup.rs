//! Opens a game's map in a world and spawns its crowd, with the settings of its style.

use std::time::Duration;

use super::game::Game;
use super::rules::{PARTY, Rules, TILE};
use super::style::Part;
use crate::{
    Entity, Eye, Hazard, Kind, Map, MapId, MapOptions, Pos, Rect, Region, Result, Sight, Spawn,
    Tile, Wants, World,
};

/// Each lasts as many ticks, and one is added in each tick.
const HAZARDS: u32 = 200;
const REGIONS_A_SIDE: i32 = 16;
const DOORS: u32 = 16;
const HISTORY_TICKS: u32 = 20;

/// Doors are in a column of their own beyond the walkers' ground, so that they stop no one.
fn door_column(rules: Rules) -> i32 {
    (rules.workload.side + TILE - 1) / TILE
}

pub(super) fn open_map(world: &mut World, shards: usize, game: &Game) -> Result<MapId> {
    let rules @ Rules { workload, style } = game.rules();
    let width =
        if style.has(Part::Doors) { TILE * (door_column(rules) + 1) } else { workload.side };
    let (block, radius) = (rules.view().0 as u32, rules.view().1 as u32);
    let sight = match style.has(Part::Tiles) {
        true => Sight::tiles(radius, radius),
        false => Sight::new((block, block), (radius, radius)),
    };
    let options = MapOptions::new()
        .shards(shards)
        // In real time, every spawn and the first moves may wait for one shard at once.
        .queue(2 * workload.entities() as usize + 1)
        .sight(sight.margin(rules.margin() as u32))
        .occupancy(style.has(Part::Occupancy))
        .pose(style.has(Part::Pose))
        .history(if style.has(Part::History) { HISTORY_TICKS } else { 0 });
    let map =
        world.open_map(&Map::new(workload.name, width as u32, workload.side as u32)?, options)?;
    if style.has(Part::Regions) {
        let pitch = workload.side / REGIONS_A_SIDE;
        for number in 0..REGIONS_A_SIDE.pow(2) {
            let (x, y) = (number % REGIONS_A_SIDE * pitch, number / REGIONS_A_SIDE * pitch);
            let rect = Rect::new(x, y, pitch as u32 / 2, pitch as u32 / 2);
            world.add_region(map, Region::rect(format!("region-{number}"), rect))?;
        }
    }
    if style.has(Part::Hazards) {
        for ticks in 1..HAZARDS {
            add_hazard(world, map, game, ticks, ticks)?;
        }
    }
    Ok(map)
}

fn add_hazard(world: &mut World, map: MapId, game: &Game, number: u32, ticks: u32) -> Result<()> {
    let positions = game.walkers().positions();
    let Pos { x, y } = positions[number as usize % positions.len()];
    let (rect, lasts) = (Rect::new(x, y, 64, 64), world.tick_length() * ticks);
    world.add_hazard(map, Hazard::new("fire", rect, lasts, Duration::from_secs(1))).map(drop)
}

/// Makes one tick's changes to hazards and doors.
pub(super) fn change_ground(world: &mut World, map: MapId, game: &Game) -> Result<()> {
    let (rules, tick) = (game.rules(), game.tick());
    if rules.style.has(Part::Hazards) {
        add_hazard(world, map, game, HAZARDS + tick, HAZARDS)?;
    }
    if rules.style.has(Part::Doors) {
        let door = Tile::new(door_column(rules), (tick % DOORS) as i32);
        world.set_tile(map, door, (tick / DOORS).is_multiple_of(2))?;
    }
    Ok(())
}

/// Returns the entities by id.
pub(super) fn spawn_all(world: &mut World, map: MapId, game: &Game) -> Result<Vec<Entity>> {
    let rules = game.rules();
    let mut entities = Vec::with_capacity(game.walkers().positions().len());
    for (id, &pos) in (0..).zip(game.walkers().positions()) {
        let kind = if rules.is_player(id) { Kind::Player } else { Kind::Npc };
        let (is_in, sees) = rules.layers(id);
        let spawn = Spawn::new(id.into(), kind, map, pos).layers(is_in, sees);
        let spawn = spawn.pose(rules.pose_at(pos).unwrap_or_default());
        entities.push(world.spawn(spawn.state(game.state(id).as_ref().map_or(&[], |it| it)))?);
    }
    for (id, &entity) in (0..).zip(&entities) {
        if let Some(slots) = game.slots(id) {
            world.set_group(entity, 1 + id / PARTY)?;
            slots.iter().try_for_each(|(slot, bytes)| world.set_slot(entity, *slot, bytes))?;
        }
        if let Some(radius) = rules.far_radius(id) {
            world.set_far_visible(entity, Some(radius as u32))?;
        }
        if rules.is_player(id) {
            set_up_player(world, rules, id, &entities)?;
        } else if rules.style.has(Part::Watch) {
            world.watch(entity, true)?;
        }
    }
    Ok(entities)
}

fn set_up_player(world: &mut World, rules: Rules, id: u32, entities: &[Entity]) -> Result<()> {
    let player = entities[id as usize];
    for mate in rules.party(id).filter(|&mate| mate != id) {
        world.pin(player, entities[mate as usize], true)?;
    }
    if let Some(radius) = rules.own_radius(id) {
        world.set_radius(player, Some((radius as u32, radius as u32)))?;
    }
    if let Some(followed) = rules.followed(id) {
        world.spectate(player, Eye::Through(entities[followed as usize]))?;
    }
    if rules.style.has(Part::Asking) {
        world.set_wants(player, Wants::VIEW)?;
    }
    if rules.cap().is_some() {
        world.set_cap(player, rules.cap())?;
    }
    if rules.has_detail() {
        world.set_detail(player, true)?;
    }
    if rules.budget().is_some() {
        world.set_budget(player, rules.budget())?;
    }
    Ok(())
}

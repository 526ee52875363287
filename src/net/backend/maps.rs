//! Requests that open, close and read maps.

use std::collections::HashMap;
use std::path::PathBuf;

use super::outcome::{ANSWER_BYTES, Contents, MapRow, Outcome};
use super::projectiles::PROJECTILE_BYTES;
use super::read_back::{class_codes, wall_bits};
use super::values::{self, body, map_in, pair, required, tile};
use crate::base::entity::MapId;
use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;
use crate::engine::cells::Sight;
use crate::engine::movement::Ground;
use crate::map::{Map, MapError, MapLoader, SpawnArea};
use crate::wire::generated::backend::{OpenMap, Request};
use crate::world::{MapOptions, World};

/// The most layers, properties and classes that one request may name as walls.
const WALL_NAMES: usize = 256;

/// The maps of which a game can open instances.
pub(super) struct Library {
    offered: Vec<Map>,
    folder: Option<PathBuf>,
    opened: HashMap<MapId, Map>,
}

impl Library {
    pub(super) fn new(offered: Vec<Map>, folder: Option<PathBuf>) -> Library {
        Library { offered, folder, opened: HashMap::new() }
    }

    pub(super) fn offer(&mut self, maps: Vec<Map>) {
        self.offered = maps;
    }

    pub(super) fn offers(&self, name: &str) -> bool {
        self.offered.iter().any(|map| map.name() == name)
    }

    pub(super) fn open(&mut self, world: &mut World, request: Request<'_>) -> Result<Outcome> {
        let (map, options) = self.prepare(world, request)?;
        let (id, outcome) = (world.open_map(&map, options)?, opened(&map, request));
        self.opened.insert(id, map);
        Ok(outcome)
    }

    /// What an `OpenMap` asks for.
    pub(super) fn prepare(&self, world: &World, request: Request<'_>) -> Result<(Map, MapOptions)> {
        let (name, given) = (required("map", request.map())?, body(request.body_as_open_map())?);
        let refused = |error: MapError| Error::Invalid(error.to_string());
        let mut map = match (given.source(), given.file(), given.path(), given.size()) {
            (Some(source), None, None, None) => self.named(world, source)?,
            (None, Some(file), None, None) => {
                self.loader(given)?.parse(name, file.bytes()).map_err(refused)?
            }
            (None, None, Some(_), None) if self.folder.is_none() => {
                let cause = "`path` needs a folder of maps; set backend.map_folder on the server";
                return Err(Error::Invalid(cause.into()));
            }
            (None, None, Some(path), None) => {
                within_limit("a path's length in bytes", path.len(), 16 * limits::NAME_BYTES)?;
                self.loader(given)?.load(path.replace('\\', "/")).map_err(refused)?
            }
            (None, None, None, Some(size)) => match given.tile() {
                Some(tile) => Map::with_tiles(name, size.x(), size.y(), pair(tile))?,
                None => Map::new(name, size.x(), size.y())?,
            },
            _ => {
                return Err(Error::Invalid(
                    "give one of `source`, `file`, `path` and `size`".into(),
                ));
            }
        };
        let (walls, portals) =
            (given.walls().unwrap_or_default(), given.portals().unwrap_or_default());
        map.is_games |= given.source().is_none() || !walls.is_empty() || !portals.is_empty();
        map.is_games |= given.classes().is_some_and(|it| !it.is_empty());
        for wall in walls {
            map.set_blocked(tile(wall), true)?;
        }
        for it in given.classes().unwrap_or_default() {
            map.set_tile_class(tile(it.tile()), values::tile_class(it.tile_class())?)?;
        }
        for it in portals {
            map.add_portal(values::portal(it)?)?;
        }
        Ok((map, options(given)?.name(name)))
    }

    fn loader(&self, given: OpenMap<'_>) -> Result<MapLoader> {
        let lists =
            [given.collision_layers(), given.collision_properties(), given.collision_objects()];
        let [layers, properties, objects] = lists.map(Option::unwrap_or_default);
        let count = layers.len() + properties.len() + objects.len();
        within_limit("the number of names of walls", count, WALL_NAMES)?;
        for name in layers.iter().chain(properties).chain(objects).chain(given.level()) {
            within_limit("a name's length in bytes", name.len(), limits::NAME_BYTES)?;
        }
        let loader = Map::loader()
            .collision_layers(layers)
            .collision_properties(properties)
            .collision_objects(objects)
            .collision_shapes(given.collision_shapes())
            .conventions(!given.no_conventions())
            .follow_exits(given.follow_exits());
        let loader = given.level().into_iter().fold(loader, MapLoader::level);
        Ok(self.folder.iter().fold(loader, MapLoader::within))
    }

    pub(super) fn close(&mut self, world: &mut World, map: MapId) -> Result<()> {
        self.opened.remove(&map);
        world.close_map(map)
    }

    fn named(&self, world: &World, name: &str) -> Result<Map> {
        let opened = world.map(name).and_then(|id| self.opened.get(&id));
        opened
            .or_else(|| self.offered.iter().find(|map| map.name() == name))
            .cloned()
            // One that a backend opened before the server's restart.
            .or_else(|| Some(world.read_map(world.map(name)?).ok()?.map))
            .ok_or(Error::UnknownMap)
    }
}

pub(super) fn opened(map: &Map, request: Request<'_>) -> Outcome {
    let (name, warnings) = (request.map().unwrap_or_default(), map.warnings().to_vec());
    if request.body_as_open_map().is_some_and(|given| given.source().is_none()) {
        warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", name.escape_debug()));
    }
    Outcome { warnings, ..Outcome::default() }
}

fn options(given: OpenMap<'_>) -> Result<MapOptions> {
    let sight = match (given.view(), given.block(), given.radius()) {
        (None, None, None) => Sight::default(),
        (Some(preset), None, None) => preset.parse()?,
        (None, Some(block), Some(radius)) => Sight::new(pair(block), pair(radius)),
        _ => return Err(Error::Invalid("give `view`, or both `block` and `radius`".into())),
    };
    let mut options = MapOptions::new()
        .sight(sight.margin(given.margin()))
        .occupancy(given.occupancy())
        .euclidean(given.euclidean())
        .cut_corners(given.cut_corners())
        .solid_actors(given.solid_actors())
        .occupancy_by_layer(given.occupancy_by_layer())
        .aggro_needs_sight(given.aggro_needs_sight())
        .pose(given.pose())
        .z_range(given.min_z().unwrap_or(i16::MIN), given.max_z().unwrap_or(i16::MAX))
        .z_rate(given.z_rate())
        .z_from_game(given.z_from_game())
        .populate(given.populate())
        .walls_hide(given.walls_hide())
        .history(given.history());
    if let Some(pixels) = given.look_ahead() {
        options = options.look_ahead(pixels);
    }
    if let Some(shards) = given.shards() {
        options = options.shards(shards as usize);
    }
    if let Some(commands) = given.queue() {
        options = options.queue(commands as usize);
    }
    Ok(options)
}

pub(super) fn list(world: &World) -> Outcome {
    let maps = world.maps().into_iter().filter_map(|map| row(world, map).ok()).collect();
    Outcome { maps, ..Outcome::default() }
}

pub(super) fn read(world: &World, request: Request<'_>) -> Result<Outcome> {
    let map = map_in(world, request)?;
    let given = request.body_as_read_map();
    let [has_areas, has_opening, has_walls] =
        given.map_or([false; 3], |it| [it.spawn_areas(), it.opening(), it.walls()]);
    let spawn_areas = if has_areas { spawn_areas(world, map) } else { Vec::new() };
    let info = (has_opening || has_walls).then(|| world.read_map(map)).transpose()?;
    let (walls, classes) = match &info {
        Some(info) if has_walls => {
            (wall_bits(&info.map, ANSWER_BYTES)?, class_codes(&info.map, ANSWER_BYTES)?)
        }
        _ => Default::default(),
    };
    let opening = info.filter(|_| has_opening);
    let has_projectiles = given.is_some_and(|it| it.projectiles());
    let projectiles = if has_projectiles { world.read_projectiles(map)? } else { Vec::new() };
    let (tick, ground) = (world.query(map)?.tick(), world.instance(map)?.ground.in_use());
    let weights = ground
        .regions()
        .into_iter()
        .map(|it| 64 + it.name.len() + size_of_val(&values::wire_outline(&it.region).1[..]));
    let weights = weights.chain(spawn_areas.iter().map(|(area, monsters)| {
        let properties = area.properties().map(|(name, value)| 32 + name.len() + value.len());
        64 + area.name().len() + properties.sum::<usize>() + size_of_val(&monsters[..])
    }));
    let portals = opening.iter().flat_map(|it| it.map.portals()).chain(ground.portals.all());
    let weights = weights.chain(portals.map(|it| {
        80 + it.name().len() + it.destination_map().len() + it.entry().map_or(0, str::len)
    }));
    within_limit(
        "an answer in bytes",
        weights.sum::<usize>() + walls.len() + classes.len() + PROJECTILE_BYTES * projectiles.len(),
        ANSWER_BYTES,
    )?;
    let (ground, seams) = (Ground::clone(&ground), world.seams(map));
    let contents =
        Some(Contents { ground, tick, seams, spawn_areas, opening, walls, classes, projectiles });
    Ok(Outcome { tick, maps: vec![MapRow { contents, ..row(world, map)? }], ..Outcome::default() })
}

fn spawn_areas(world: &World, map: MapId) -> Vec<(SpawnArea, Vec<u64>)> {
    let Some(population) = world.population(map) else { return Vec::new() };
    let mut areas: Vec<_> = population.areas.iter().map(|it| (it.clone(), Vec::new())).collect();
    for &(monster, area) in &population.monsters {
        areas[area].1.extend((world.entity(monster.id()) == Some(monster)).then_some(monster.id()));
    }
    areas
}

fn row(world: &World, map: MapId) -> Result<MapRow> {
    let instance = world.instance(map)?;
    let terrain = &instance.ground.in_use().terrain;
    let (size, tile) = ((terrain.width(), terrain.height()), terrain.tile_size());
    Ok(MapRow { name: instance.name.to_string(), size, tile, contents: None })
}

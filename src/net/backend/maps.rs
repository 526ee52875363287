//! Requests that open, close and read maps.

use std::collections::HashMap;

use super::outcome::{ANSWER_BYTES, Contents, MapRow, Outcome};
use super::values::{self, body, pair, rect, required, tile};
use crate::base::entity::MapId;
use crate::base::error::{Error, Result, within_limit};
use crate::engine::cells::Sight;
use crate::engine::movement::Ground;
use crate::map::{Map, Portal};
use crate::wire::generated::backend::{OpenMap, Request};
use crate::world::{MapOptions, World};

/// The maps of which a game can open instances.
pub(super) struct Library {
    offered: Vec<Map>,
    opened: HashMap<MapId, Map>,
}

impl Library {
    pub(super) fn new(offered: Vec<Map>) -> Library {
        Library { offered, opened: HashMap::new() }
    }

    pub(super) fn open(&mut self, world: &mut World, request: Request<'_>) -> Result<()> {
        let (name, given) = (required("map", request.map())?, body(request.body_as_open_map())?);
        let mut map = match (given.source(), given.file(), given.size()) {
            (Some(source), None, None) => self.named(world, source)?.clone(),
            (None, Some(file), None) => Map::from_bytes(name, file.bytes())
                .map_err(|error| Error::Invalid(error.to_string()))?,
            (None, None, Some(size)) => match given.tile() {
                Some(tile) => Map::with_tiles(name, size.x(), size.y(), pair(tile))?,
                None => Map::new(name, size.x(), size.y())?,
            },
            _ => return Err(Error::Invalid("give one of `source`, `file` and `size`".into())),
        };
        for wall in given.walls().unwrap_or_default() {
            map.set_blocked(tile(wall), true)?;
        }
        for portal in given.portals().unwrap_or_default() {
            map.add_portal(Portal::new(rect(portal.area()), portal.map(), tile(portal.tile())))?;
        }
        let id = world.open_map(&map, options(given)?.name(name))?;
        self.opened.insert(id, map);
        Ok(())
    }

    pub(super) fn close(&mut self, world: &mut World, map: MapId) -> Result<()> {
        self.opened.remove(&map);
        world.close_map(map)
    }

    fn named(&self, world: &World, name: &str) -> Result<&Map> {
        let opened = world.map(name).and_then(|id| self.opened.get(&id));
        opened
            .or_else(|| self.offered.iter().find(|map| map.name() == name))
            .ok_or(Error::UnknownMap)
    }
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
        .populate(given.populate())
        .history(given.history());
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

pub(super) fn read(world: &World, map: MapId) -> Result<Outcome> {
    let (tick, ground) = (world.query(map)?.tick(), world.instance(map)?.ground.in_use());
    let weights = ground
        .regions()
        .into_iter()
        .map(|it| 64 + it.name.len() + size_of_val(&values::wire_outline(&it.region).1[..]));
    within_limit("an answer in bytes", weights.sum(), ANSWER_BYTES)?;
    let contents = Some(Contents { ground: Ground::clone(&ground), tick, seams: world.seams(map) });
    Ok(Outcome { tick, maps: vec![MapRow { contents, ..row(world, map)? }], ..Outcome::default() })
}

fn row(world: &World, map: MapId) -> Result<MapRow> {
    let instance = world.instance(map)?;
    let terrain = &instance.ground.in_use().terrain;
    let (size, tile) = ((terrain.width(), terrain.height()), terrain.tile_size());
    Ok(MapRow { name: instance.name.to_string(), size, tile, contents: None })
}

//! Maps, and what lies on them.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

use nearcast::{Hazard, Map, MapLoader, MapOptions, Region, Sight, Tile};

use crate::codes::{NcPoint, NcRect, unused};
use crate::pointers::{list, needed, text, text_if_any};
use crate::registry::{NcMap, NcWorld, with_game};
use crate::status::{Fault, NcStatus, Outcome, each};

/// A map and its rules. Give `name`, and `file` or a size; zero gives the default of the rest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcMapOptions {
    /// What clients and portals know it by.
    pub name: *const c_char,
    /// A Moving AI `.map` file, or with the `tiled` feature a Tiled one or an LDtk project.
    pub file: *const c_char,
    /// In pixels.
    pub width: u32,
    pub height: u32,
    /// In pixels: 32.
    pub tile_width: u32,
    pub tile_height: u32,
    /// Blocked tiles.
    pub walls: *const NcPoint,
    pub wall_count: usize,
    /// "blocks", "grid", "nine-screen", "tiles" or "tiles:RX,RY": "blocks".
    pub view: *const c_char,
    /// Instead of `view`: an entity sees those whose block is within the radius of its own.
    pub block_width: u32,
    pub block_height: u32,
    pub radius_x: u32,
    pub radius_y: u32,
    /// An entity keeps its block while it is at most this many pixels outside it.
    pub margin: u32,
    /// A step onto another actor's tile is refused.
    pub occupancy: bool,
    /// Steps are measured as the crow flies, instead of by their longer axis.
    pub euclidean: bool,
    /// A step may pass exactly through a wall's corner.
    pub cut_corners: bool,
    /// `NC_RULE_` bits.
    pub rules: u64,
    /// With `NC_RULE_POSE`: the heights that a client's step may reach. With both 0, any.
    pub min_z: i16,
    pub max_z: i16,
    /// Its fastest climb or fall in px/s: no limit.
    pub z_rate: u16,
    /// Only the game sets heights.
    pub z_from_game: bool,
    /// With `NC_RULE_WALLS_HIDE`, in pixels: 32. `NC_RULE_NO_LOOK_AHEAD` makes it none.
    pub look_ahead: u64,
    /// Must be zero.
    pub reserved: [u64; 9],
}

/// With occupancy, a step may not pass through another actor's tile either.
pub const NC_RULE_SOLID_ACTORS: u64 = 1;
/// With occupancy, only actors in the layers that it sees are in an actor's way.
pub const NC_RULE_OCCUPANCY_BY_LAYER: u64 = 2;
/// Monsters notice only players in their line of sight.
pub const NC_RULE_AGGRO_NEEDS_SIGHT: u64 = 4;
/// Entities have a height and a yaw, which each move carries.
pub const NC_RULE_POSE: u64 = 16;
/// Tiles that stop sight hide the entities behind them.
pub const NC_RULE_WALLS_HIDE: u64 = 32;
/// Where walls hide, no one shows before it comes round a corner.
pub const NC_RULE_NO_LOOK_AHEAD: u64 = 64;

/// How a map's file is read, as by the command's flags of these names. Zero gives the defaults.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcMapReading {
    /// Of an LDtk project: the first.
    pub level: *const c_char,
    /// Each of these three lists has one name a line.
    pub collision_layers: *const c_char,
    /// Tile properties, or IntGrid values.
    pub collision_properties: *const c_char,
    pub collision_objects: *const c_char,
    pub collision_shapes: bool,
    pub no_conventions: bool,
    pub follow_exits: bool,
    /// Must be zero.
    pub reserved: [u64; 8],
}

impl NcMapReading {
    unsafe fn loader(&self) -> Outcome<MapLoader> {
        unused(self.reserved)?;
        // SAFETY: the crate's rule.
        let (level, layers, properties, objects) = unsafe {
            (
                text_if_any("level", self.level)?,
                text_if_any("collision_layers", self.collision_layers)?,
                text_if_any("collision_properties", self.collision_properties)?,
                text_if_any("collision_objects", self.collision_objects)?,
            )
        };
        let [layers, properties, objects] = [layers, properties, objects]
            .map(|list| list.unwrap_or_default().lines().filter(|name| !name.trim().is_empty()));
        let loader = Map::loader()
            .collision_layers(layers)
            .collision_properties(properties)
            .collision_objects(objects)
            .collision_shapes(self.collision_shapes)
            .conventions(!self.no_conventions)
            .follow_exits(self.follow_exits);
        Ok(level.into_iter().fold(loader, MapLoader::level))
    }
}

impl NcMapOptions {
    fn with_walls(&self, options: MapOptions) -> MapOptions {
        let options = options.walls_hide(self.rules & NC_RULE_WALLS_HIDE != 0);
        match self.look_ahead {
            _ if self.rules & NC_RULE_NO_LOOK_AHEAD != 0 => options.look_ahead(0),
            0 => options,
            pixels => options.look_ahead(pixels.try_into().unwrap_or(u32::MAX)),
        }
    }

    fn terrain(&self, name: &str, file: Option<&str>, loader: &MapLoader) -> Outcome<Map> {
        let tile = |side| if side == 0 { 32 } else { side };
        let tile = (tile(self.tile_width), tile(self.tile_height));
        match (file, self.width | self.height | self.tile_width | self.tile_height) {
            (None, _) => Ok(Map::with_tiles(name, self.width, self.height, tile)?),
            (Some(file), 0) => loader.load(file).map_err(|error| Fault::new(NcStatus::File, error)),
            (Some(_), _) => Err(Fault::new(NcStatus::Invalid, "give `file` or sizes, not both")),
        }
    }

    fn sight(&self, preset: Option<&str>) -> Outcome<Sight> {
        let custom = ((self.block_width, self.block_height), (self.radius_x, self.radius_y));
        let sight = match (preset, custom) {
            (preset, ((0, 0), (0, 0))) => preset.map_or(Ok(Sight::default()), str::parse)?,
            (None, (block, radius)) => Sight::new(block, radius),
            _ => return Err(Fault::new(NcStatus::Invalid, "give `view` or a block, not both")),
        };
        Ok(sight.margin(self.margin))
    }
}

/// Opens a map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_map_open(
    world: NcWorld,
    options: Option<&NcMapOptions>,
    map: Option<&mut MaybeUninit<NcMap>>,
) -> NcStatus {
    // SAFETY: the crate's rule.
    unsafe { nc_map_open_with(world, options, None, map) }
}

/// Opens a map, and reads its file as `reading` says. That may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_map_open_with(
    world: NcWorld,
    options: Option<&NcMapOptions>,
    reading: Option<&NcMapReading>,
    map: Option<&mut MaybeUninit<NcMap>>,
) -> NcStatus {
    with_game(world, |game| {
        let (handle, given) = (needed("map", map)?.write(0), needed("options", options)?);
        unused(given.reserved)?;
        let known = NC_RULE_SOLID_ACTORS
            | NC_RULE_OCCUPANCY_BY_LAYER
            | NC_RULE_AGGRO_NEEDS_SIGHT
            | NC_RULE_POSE
            | NC_RULE_WALLS_HIDE
            | NC_RULE_NO_LOOK_AHEAD;
        if given.rules & !known != 0 {
            let text =
                "`rules` has an unknown bit: clear the struct first, or link a later nearcast";
            return Err(Fault::new(NcStatus::Invalid, text));
        }
        // SAFETY: the crate's rule.
        let (name, file, view, walls) = unsafe {
            (
                text("name", given.name)?,
                text_if_any("file", given.file)?,
                text_if_any("view", given.view)?,
                list("walls", given.walls, given.wall_count)?,
            )
        };
        // SAFETY: the crate's rule.
        let loader = reading.map(|it| unsafe { it.loader() }).transpose()?.unwrap_or_default();
        let mut terrain = given.terrain(name, file, &loader)?;
        each(walls, |_, wall| Ok(terrain.set_blocked(Tile::new(wall.x, wall.y), true)?))?;
        let (min_z, max_z) = match (given.min_z, given.max_z) {
            (0, 0) => (i16::MIN, i16::MAX),
            range => range,
        };
        let options = (MapOptions::new().name(name).sight(given.sight(view)?))
            .occupancy(given.occupancy)
            .pose(given.rules & NC_RULE_POSE != 0)
            .z_range(min_z, max_z)
            .z_rate(given.z_rate)
            .z_from_game(given.z_from_game)
            .euclidean(given.euclidean)
            .cut_corners(given.cut_corners)
            .solid_actors(given.rules & NC_RULE_SOLID_ACTORS != 0)
            .occupancy_by_layer(given.rules & NC_RULE_OCCUPANCY_BY_LAYER != 0)
            .aggro_needs_sight(given.rules & NC_RULE_AGGRO_NEEDS_SIGHT != 0);
        let options = given.with_walls(options);
        let opened = game.world.open_map(&terrain, options)?;
        *handle = game.add_map(opened, &terrain);
        Ok(())
    })
}

/// The open map with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_map_find(
    world: NcWorld,
    name: *const c_char,
    map: Option<&mut MaybeUninit<NcMap>>,
) -> NcStatus {
    with_game(world, |game| {
        let handle = needed("map", map)?.write(0);
        // SAFETY: the crate's rule.
        let id = game.world.map(unsafe { text("name", name) }?);
        let found = game.maps.iter().find(|it| Some(*it.1) == id);
        *handle = *found.ok_or(nearcast::Error::UnknownMap)?.0;
        Ok(())
    })
}

/// Closes a map, and despawns all that is on it.
#[unsafe(no_mangle)]
pub extern "C" fn nc_map_close(world: NcWorld, map: NcMap) -> NcStatus {
    with_game(world, |game| {
        game.world.close_map(game.map(map)?)?;
        game.maps.remove(&map);
        game.spawn_areas.remove(&map);
        game.entities.sweep(&game.world);
        Ok(())
    })
}

/// Asks for the seams between a map's shards at these heights in pixels. No frame depends on them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_set_seams(
    world: NcWorld,
    map: NcMap,
    heights: *const i32,
    count: usize,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        Ok(game.world.set_seams(game.map(map)?, unsafe { list("heights", heights, count) }?)?)
    })
}

/// Opens or closes a door. Clients are told.
#[unsafe(no_mangle)]
pub extern "C" fn nc_set_tile(
    world: NcWorld,
    map: NcMap,
    tile: NcPoint,
    blocked: bool,
) -> NcStatus {
    with_game(world, |game| {
        Ok(game.world.set_tile(game.map(map)?, Tile::new(tile.x, tile.y), blocked)?)
    })
}

/// Adds a region, which gives events when actors enter and leave it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_add_region(
    world: NcWorld,
    map: NcMap,
    name: *const c_char,
    area: NcRect,
    is_safe_zone: bool,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let region = Region::rect(unsafe { text("name", name) }?, area.into());
        Ok(game.world.add_region(game.map(map)?, region.safe(is_safe_zone))?)
    })
}

/// Removes every region with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_remove_region(
    world: NcWorld,
    map: NcMap,
    name: *const c_char,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        Ok(game.world.remove_region(game.map(map)?, unsafe { text("name", name) }?)?)
    })
}

/// A fire wall, or any other timed area.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NcHazard {
    /// What its hits are named.
    pub name: *const c_char,
    /// It covers each tile that this overlaps.
    pub area: NcRect,
    /// How long it is live.
    pub lasts_ms: u32,
    /// It hits each actor that touches it at once, and then at most this often.
    pub every_ms: u32,
    /// Tells clients what to draw.
    pub look: u32,
    /// Unless 0, the id that its hits name as the owner.
    pub owner: u64,
    /// Unless 0, it hits only actors in one of these layers, and is shown only to players that see one.
    pub layers: u32,
    /// Must be zero.
    pub reserved: [u32; 7],
}

/// Adds a hazard. `number`, which may be null, gets what hits and clients know it by.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_add_hazard(
    world: NcWorld,
    map: NcMap,
    hazard: Option<&NcHazard>,
    number: Option<&mut MaybeUninit<u64>>,
) -> NcStatus {
    with_game(world, |game| {
        let given = needed("hazard", hazard)?;
        unused(given.reserved)?;
        let [lasts, every] =
            [given.lasts_ms, given.every_ms].map(|ms| Duration::from_millis(ms.into()));
        // SAFETY: the crate's rule.
        let hazard =
            Hazard::new(unsafe { text("name", given.name) }?, given.area.into(), lasts, every);
        let hazard = if given.owner == 0 { hazard } else { hazard.owner(given.owner) };
        let (id, now) = (
            game.world.add_hazard(game.map(map)?, hazard.look(given.look).layers(given.layers))?,
            game.world.now(),
        );
        if game.hazards.len() == game.hazards.capacity() {
            game.hazards.retain(|_, &mut (_, over_by)| now < over_by);
        }
        // In real time it starts up to two ticks after the last finished one.
        let ticks = lasts.as_millis().div_ceil(game.world.tick_length().as_millis()) as u64;
        game.hazards.insert(id.get(), (id, now + 2 + ticks));
        if let Some(number) = number {
            number.write(id.get());
        }
        Ok(())
    })
}

/// Ends a hazard early. One that is over already is no error.
#[unsafe(no_mangle)]
pub extern "C" fn nc_remove_hazard(world: NcWorld, map: NcMap, number: u64) -> NcStatus {
    with_game(world, |game| {
        let (map, hazard) = (game.map(map)?, game.hazards.get(&number));
        Ok(hazard.map_or(Ok(()), |&(id, _)| game.world.remove_hazard(map, id))?)
    })
}

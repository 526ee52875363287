//! Opening and closing maps, and how they are cut into strips.

use std::sync::Arc;

use super::handle::{Driver, World};
use super::spawn_areas::Population;
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::engine::cells::{Grid, Sight};
use crate::engine::movement::Rules;
use crate::engine::shard::{Atlas, Instance, InstancePlan, Shard};
use crate::map::{Map, SpawnArea};
use crate::sync::Shared;

/// How a map is run.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MapOptions {
    name: Option<String>,
    sight: Sight,
    rules: Rules,
    occupancy: bool,
    shards: Option<usize>,
    history: u32,
    queue: Option<usize>,
    populate: bool,
}

impl MapOptions {
    /// The defaults.
    pub fn new() -> MapOptions {
        MapOptions::default()
    }

    /// A name instead of the map's own, so that several instances of it can be open.
    pub fn name(self, name: impl Into<String>) -> MapOptions {
        MapOptions { name: Some(name.into()), ..self }
    }

    /// How far entities see.
    pub fn sight(self, sight: Sight) -> MapOptions {
        MapOptions { sight, ..self }
    }

    /// Whether a step onto a tile that another actor stands on is refused. Off by default.
    pub fn occupancy(self, occupancy: bool) -> MapOptions {
        MapOptions { occupancy, ..self }
    }

    /// With occupancy, whether a step may not pass through another actor's tile either. Off by default.
    pub fn solid_actors(self, solid_actors: bool) -> MapOptions {
        MapOptions { rules: Rules { solid_actors, ..self.rules }, ..self }
    }

    /// With occupancy, whether only actors in the layers that it sees are in an actor's way. Off by
    /// default.
    pub fn occupancy_by_layer(self, occupancy_by_layer: bool) -> MapOptions {
        MapOptions { rules: Rules { occupancy_by_layer, ..self.rules }, ..self }
    }

    /// Whether monsters notice only players in their line of sight. A chase that has begun goes on
    /// round corners. Off by default.
    pub fn aggro_needs_sight(self, aggro_needs_sight: bool) -> MapOptions {
        MapOptions { rules: Rules { aggro_needs_sight, ..self.rules }, ..self }
    }

    /// Whether steps are measured as the crow flies, instead of by their longer axis.
    pub fn euclidean(self, euclidean: bool) -> MapOptions {
        MapOptions { rules: Rules { euclidean, ..self.rules }, ..self }
    }

    /// Whether a step may pass exactly through a wall's corner, though never between two walls that
    /// meet there. Off by default.
    pub fn cut_corners(self, cut_corners: bool) -> MapOptions {
        MapOptions { rules: Rules { cut_corners, ..self.rules }, ..self }
    }

    /// Into how many strips it is cut, at most one for each block row. By default the world's
    /// number, or 1 for a map that is no taller than a view.
    pub fn shards(self, shards: usize) -> MapOptions {
        MapOptions { shards: Some(shards), ..self }
    }

    /// How many ticks back [`World::query_past`] reaches. Each keeps a copy of what moved in it.
    pub fn history(self, ticks: u32) -> MapOptions {
        MapOptions { history: ticks, ..self }
    }

    /// In real time, the commands that may wait for each shard. By default one for every four
    /// tiles of its strip, from 2,048 to 131,072.
    pub fn queue(self, commands: usize) -> MapOptions {
        MapOptions { queue: Some(commands), ..self }
    }

    /// Whether the map's spawn areas are filled with [`Monster`](crate::Monster)s. Their ids are from 2⁶³ up, and
    /// their state is their area's name. [`World::spawn_area_of`] gives the rest of it.
    pub fn populate(self, populate: bool) -> MapOptions {
        MapOptions { populate, ..self }
    }
}

impl World {
    /// Opens a map, or another instance of one. Instances share the terrain.
    pub fn open_map(&mut self, map: &Map, options: MapOptions) -> Result<MapId> {
        let (core, name) = (Arc::clone(&self.core), options.name.as_deref().unwrap_or(map.name()));
        let mut ids = core.map_ids.lock();
        let mut atlas = Atlas::clone(&core.env.atlas.load());
        if atlas.named(name).is_some() {
            return Err(Error::DuplicateMap { name: name.into() });
        }
        let id = ids.next()?;
        let plan = self.plan(id, (name, map), &options)?;
        match &self.driver {
            Driver::Stepped(driver) => driver.check_running()?,
            Driver::RealTime(driver) => driver.check_room()?,
        }
        let (instance, mut shards) = Shard::open_map(&core.env, &plan, self.next_tick() - 1);
        ids.take(id);
        atlas.insert(&instance);
        core.env.atlas.publish(Shared::new(atlas));
        self.refresh_atlas();
        if !options.populate {
            instance.unspawned.set(map.spawn_areas().iter().map(|it| u64::from(it.count())).sum());
        }
        let monsters =
            if options.populate { self.populate(map, &instance, &mut shards) } else { Ok(vec![]) };
        let populated = monsters.map(|monsters| {
            core.populations.insert(id, Population { areas: map.spawn_areas().into(), monsters });
        });
        match &mut self.driver {
            Driver::Stepped(driver) => driver.add(shards),
            Driver::RealTime(driver) => driver.add(shards),
        }
        drop(ids);
        populated.or_else(|error| self.close_map(id).and(Err(error))).map(|()| id)
    }

    fn plan<'a>(
        &self,
        id: MapId,
        (name, map): (&'a str, &'a Map),
        options: &MapOptions,
    ) -> Result<InstancePlan<'a>> {
        within_limit("a map's name in bytes", name.len(), limits::NAME_BYTES)?;
        within_limit("a map's history in ticks", options.history as usize, limits::HISTORY_TICKS)?;
        if options.occupancy {
            let side = map.tiles().0.max(map.tiles().1) as usize;
            let (what, limit) = match options.rules.occupancy_by_layer {
                true => (
                    "the side in tiles of a map with occupancy by layer",
                    limits::LAYERED_OCCUPANCY_TILES,
                ),
                false => ("the side in tiles of a map with occupancy", limits::OCCUPANCY_TILES),
            };
            within_limit(what, side, limit)?;
        }
        let grid = Grid::new((map.width(), map.height()), map.tile_size(), options.sight)?;
        let is_small = grid.rows() <= 2 * grid.radius.1 as u32 + 1;
        let shards = options.shards.unwrap_or(if is_small { 1 } else { self.core.shards });
        within_limit("the number of shards", shards, limits::SHARDS)?;
        let strips = shards.min(grid.rows() as usize);
        if strips == 0 || options.queue == Some(0) {
            return Err(Error::Invalid(
                "a map needs at least one shard and room for a command".into(),
            ));
        }
        let tiles = (map.tiles().0 as usize).saturating_mul(map.tiles().1 as usize);
        let queue = options.queue.unwrap_or((tiles / 4 / strips).clamp(1 << 11, 1 << 17));
        within_limit("a shard's queue", queue, limits::QUEUE)?;
        let is_stepped = matches!(self.driver, Driver::Stepped(_));
        Ok(InstancePlan {
            id,
            name,
            map,
            grid,
            rules: options.rules,
            occupancy: options.occupancy,
            strips,
            queue: if is_stepped { 1 } else { queue },
            history: options.history as usize,
            shares_scenes: !is_stepped || options.history > 0,
        })
    }

    /// The spawn area, with its properties, from which [`MapOptions::populate`] made this monster.
    /// None for any other entity, and once that area's map is closed.
    pub fn spawn_area_of(&self, monster: Entity) -> Option<SpawnArea> {
        self.core.populations.area_of(monster, self.map_of(monster))
    }

    /// None if the map has no spawn areas.
    #[cfg(feature = "net")]
    pub(crate) fn population(&self, map: MapId) -> Option<Arc<Population>> {
        self.core.populations.of(map)
    }

    /// Closes a map, and despawns all that is on it. Its name and their ids are free at once.
    pub fn close_map(&mut self, map: MapId) -> Result<()> {
        let mut ids = self.core.map_ids.lock();
        let mut atlas = Atlas::clone(&self.core.env.atlas.load());
        let instance = Arc::clone(atlas.get(map).ok_or(Error::UnknownMap)?);
        instance.close();
        self.core.populations.remove(map);
        atlas.remove(&instance);
        self.core.env.atlas.publish(Shared::new(atlas));
        ids.give_back(instance);
        drop(ids);
        self.refresh_atlas();
        Ok(())
    }

    /// The open map with this name.
    pub fn map(&self, name: &str) -> Option<MapId> {
        self.with_atlas(|atlas| Some(atlas.named(name)?.id))
    }

    /// The open maps, in the order in which they were opened.
    pub fn maps(&self) -> Vec<MapId> {
        let mut maps: Vec<_> =
            self.with_atlas(|it| it.open_instances().map(|instance| instance.id).collect());
        maps.sort_unstable_by_key(|map| map.serial);
        maps
    }

    /// The name under which a map was opened.
    pub fn map_name(&self, map: MapId) -> Option<String> {
        self.instance(map).ok().map(|instance| instance.name.to_string())
    }

    /// Moves a map's seams to these heights, rounded down to block rows. No client can tell. Heights
    /// beyond the number of seams are ignored, and unless rebalancing is off, seams move on.
    pub fn set_seams(&mut self, map: MapId, heights: &[i32]) -> Result<()> {
        let instance = self.instance(map)?;
        let row = |&y: &i32| instance.grid.block_nearest(Pos::new(0, y)).row as u32;
        let mut rows: Vec<u32> = heights.iter().map(row).collect();
        rows.sort_unstable();
        instance.set_seams(&rows);
        Ok(())
    }

    /// The heights of a map's seams, from the top; none for a map that is not open.
    pub fn seams(&self, map: MapId) -> Vec<i32> {
        let heights = |instance: Arc<Instance>| {
            instance.seams().map(|row| (row * instance.grid.block_size().1) as i32).collect()
        };
        self.instance(map).map(heights).unwrap_or_default()
    }
}

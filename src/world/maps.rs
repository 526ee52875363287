//! Opening and closing maps, and how they are cut into strips.

use std::sync::Arc;

use super::handle::{Driver, World};
use super::map_ids::MapIds;
use super::map_options::{LOOK_AHEAD, MapOptions, Recipe};
use super::spawn_areas::Population;
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::engine::cells::Grid;
use crate::engine::shard::{Atlas, Instance, InstancePlan, Shard};
use crate::map::{Map, SpawnArea};
use crate::sync::Shared;

impl World {
    /// Opens a map, or another instance of one. Instances share the terrain.
    pub fn open_map(&mut self, map: &Map, options: MapOptions) -> Result<MapId> {
        if self.core.env.abroad.get().is_some() {
            return Err(Error::Invalid(
                "in a cluster, maps are opened with `Host::open_map`".into(),
            ));
        }
        let core = Arc::clone(&self.core);
        let mut ids = core.map_ids.lock();
        if let Driver::RealTime(driver) = &self.driver {
            driver.check_room()?;
        }
        let (instance, mut shards) = self.make_shards(&mut ids, map, &options)?;
        let monsters =
            if options.populate { self.populate(map, &instance, &mut shards) } else { Ok(vec![]) };
        let populated = monsters.map(|monsters| {
            core.populations
                .insert(instance.id, Population { areas: map.spawn_areas().into(), monsters });
        });
        self.run_shards(shards);
        drop(ids);
        populated.or_else(|error| self.close_map(instance.id).and(Err(error))).map(|()| instance.id)
    }

    /// Opens a map whose shards no driver has yet. They must go to [`World::run_shards`].
    pub(super) fn make_shards(
        &mut self,
        ids: &mut MapIds,
        map: &Map,
        options: &MapOptions,
    ) -> Result<(Arc<Instance>, Vec<Shard>)> {
        let (core, name) = (&*self.core, options.name.as_deref().unwrap_or(map.name()));
        let mut atlas = Atlas::clone(&core.env.atlas.load());
        if atlas.named(name).is_some() {
            return Err(Error::DuplicateMap { name: name.into() });
        }
        let id = ids.next()?;
        let plan = self.plan(id, (name, map), options)?;
        self.driver.check_running()?;
        let (instance, shards) = Shard::open_map(&core.env, &plan, self.next_tick() - 1);
        ids.take(id);
        let recipe = Recipe { map: map.clone(), options: options.clone() };
        core.recipes.lock().insert(id, Arc::new(recipe));
        atlas.insert(&instance);
        core.env.atlas.publish(Shared::new(atlas));
        self.refresh_atlas();
        if !options.populate {
            instance.unspawned.set(map.spawn_areas().iter().map(|it| u64::from(it.count())).sum());
        }
        Ok((instance, shards))
    }

    pub(super) fn run_shards(&mut self, shards: Vec<Shard>) {
        match &mut self.driver {
            Driver::Stepped(driver) => driver.add(shards),
            Driver::RealTime(driver) => driver.add(shards),
        }
    }

    fn plan<'a>(
        &self,
        id: MapId,
        (name, map): (&'a str, &'a Map),
        options: &MapOptions,
    ) -> Result<InstancePlan<'a>> {
        within_limit("a map's name in bytes", name.len(), limits::NAME_BYTES)?;
        within_limit("a map's history in ticks", options.history as usize, limits::HISTORY_TICKS)?;
        options.rules.heights.check()?;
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
        let mut grid = Grid::new((map.width(), map.height()), map.tile_size(), options.sight)?;
        if options.walls_hide {
            let look_ahead = options.look_ahead.unwrap_or(LOOK_AHEAD);
            grid.hide_behind_walls(map.tile_size(), options.sight, look_ahead);
        }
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
            era: Arc::clone(&self.core.eras.lock().current),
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

    /// Closes a map, and despawns all that is on it. Its name and their ids are free at once. An
    /// entity that was sent to another map before this call gets there, with its riders.
    pub fn close_map(&mut self, map: MapId) -> Result<()> {
        let core = Arc::clone(&self.core);
        self.close_locked(&mut core.map_ids.lock(), map)?;
        core.directory.registrar.get().inspect(|it| it.closed_map());
        Ok(())
    }

    pub(super) fn close_locked(&mut self, ids: &mut MapIds, map: MapId) -> Result<()> {
        let mut atlas = Atlas::clone(&self.core.env.atlas.load());
        let instance = Arc::clone(atlas.get(map).ok_or(Error::UnknownMap)?);
        self.core.departures.note_riders(&instance);
        instance.close();
        self.core.populations.remove(map);
        atlas.remove(&instance);
        self.core.env.atlas.publish(Shared::new(atlas));
        self.core.recipes.lock().remove(&map);
        ids.give_back(instance);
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

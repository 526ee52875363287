//! Filling a map's spawn areas with monsters.

use std::time::Duration;

use fastrand::Rng;

use super::handle::World;
use crate::base::entity::{Entity, Kind};
use crate::base::error::Result;
use crate::base::geom::{Pos, Rect, Tile};
use crate::engine::movement::{Ground, nearest_room};
use crate::engine::npc::Monster;
use crate::engine::op::Spawn;
use crate::engine::shard::{Instance, Shard};
use crate::map::{Map, SpawnArea};
use crate::sync::{Footprint, Occupancy};

/// For a spawn area that gives no delay.
const RESPAWN: Duration = Duration::from_secs(30);
/// The spots tried at random before an area's tiles are listed.
const THROWS: usize = 16;
/// The most tiles of one area that are listed.
const LISTED_TILES: usize = 1 << 20;

/// Picks the spots of one spawn area: its own tiles while any will do, and then those around it.
struct Spots<'a> {
    ground: &'a Ground,
    occupancy: Option<&'a Occupancy>,
    area: Rect,
    /// Its tiles that will do, once they have become too few to hit by chance.
    listed: Option<Vec<Tile>>,
}

impl<'a> Spots<'a> {
    fn new(ground: &'a Ground, occupancy: Option<&'a Occupancy>, area: &SpawnArea) -> Spots<'a> {
        let whole = Rect::new(0, 0, ground.terrain.width(), ground.terrain.height());
        Spots { ground, occupancy, area: area.rect().unwrap_or(whole), listed: None }
    }

    fn suits(&self, tile: Tile) -> bool {
        !self.ground.terrain.is_blocked(tile)
            && !self.ground.is_safe(tile)
            && self.occupancy.is_none_or(|it| !it.is_taken(tile, Footprint::SOLID))
    }

    fn next(&mut self, rng: &mut Rng) -> Option<Pos> {
        let (terrain, area) = (&self.ground.terrain, self.ground.tiled(self.area)?);
        let (first, last) = (Pos::new(area.x, area.y), area.last());
        if self.listed.is_none() {
            let mut throws = (0..THROWS).map_while(|_| terrain.free_spot(rng, Some(area)));
            if let Some(pos) = throws.find(|&pos| self.suits(terrain.tile_of(pos))) {
                return Some(pos);
            }
            let (first, last) = (terrain.tile_of(first), terrain.tile_of(last));
            let row = |y| (first.x..=last.x).map(move |x| Tile::new(x, y));
            let tiles = (first.y..=last.y).flat_map(row).take(LISTED_TILES);
            self.listed = Some(tiles.filter(|&tile| self.suits(tile)).collect());
        }
        if let Some(tiles) = self.listed.as_mut().filter(|tiles| !tiles.is_empty()) {
            let index = rng.usize(..tiles.len());
            let tile =
                if self.occupancy.is_some() { tiles.swap_remove(index) } else { tiles[index] };
            return Some(terrain.centre(tile));
        }
        let inside = Pos::new(rng.i32(first.x..=last.x), rng.i32(first.y..=last.y));
        nearest_room(terrain, inside, |tile| self.suits(tile))
    }
}

impl World {
    /// Spawns straight into the shards, which no worker has yet, so no queue limits it. Returns each
    /// monster with the index of its area.
    pub(super) fn populate(
        &self,
        map: &Map,
        instance: &Instance,
        shards: &mut [Shard],
    ) -> Result<Vec<(Entity, usize)>> {
        let (ground, mut rng) =
            (instance.ground.in_use(), Rng::with_seed(instance.id.serial.into()));
        let mut monsters = Vec::new();
        for (index, area) in map.spawn_areas().iter().enumerate() {
            let mut spots = Spots::new(&ground, instance.occupancy.as_ref(), area);
            for placed in 0..area.count() {
                let Some(pos) = spots.next(&mut rng) else {
                    tracing::warn!(
                        "map {:?}: spawn area {:?} has room for {placed} of its {} monsters",
                        instance.name,
                        area.name(),
                        area.count()
                    );
                    break;
                };
                let spawn = Spawn::new(self.guest_id(), Kind::Monster, instance.id, pos)
                    .speeds(64, 192)
                    .state(area.name().as_bytes())
                    .behaviour(Monster::new())
                    .respawn_after(area.respawn().unwrap_or(RESPAWN));
                let tick = self.next_tick();
                let monster = self.core.spawn(instance, tick, spawn, |strip, entity, spawn| {
                    shards[strip].spawn(entity, spawn);
                    Ok(())
                })?;
                monsters.push((monster, index));
            }
        }
        Ok(monsters)
    }
}

//! Changing what lies on an open map: doors, regions, portals and hazards.

use super::handle::{Driver, World};
use crate::base::entity::MapId;
use crate::base::error::{Error, Result, within_limit};
use crate::base::event::HazardId;
use crate::base::geom::Tile;
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::engine::movement::{Ground, Hazard, LiveHazard};
use crate::engine::shard::Shard;
use crate::map::{Portal, Region};

impl World {
    /// Opens or closes a door. All of the map's shards switch in one tick, and its clients are told.
    /// A tile that is closed again has the class that it had before, or else is a wall.
    pub fn set_tile(&mut self, map: MapId, tile: Tile, blocked: bool) -> Result<()> {
        self.edit_tile(map, tile, |ground| {
            TileClass::of(blocked, Some(ground.terrain.mark_of(tile)))
        })
    }

    /// Like [`World::set_tile`], to any class.
    pub fn set_tile_class(&mut self, map: MapId, tile: Tile, class: TileClass) -> Result<()> {
        self.edit_tile(map, tile, |_| class)
    }

    fn edit_tile(
        &mut self,
        map: MapId,
        tile: Tile,
        class: impl FnOnce(&Ground) -> TileClass,
    ) -> Result<()> {
        self.edit_ground(map, |ground| {
            if !ground.terrain.has_tile(tile) {
                return Err(Error::Invalid(format!(
                    "tile ({}, {}) is off the map",
                    tile.x, tile.y
                )));
            }
            ground.with_tile(tile, class(ground))
        })
    }

    /// Adds a region. Actors that stand in it enter it.
    pub fn add_region(&mut self, map: MapId, region: Region) -> Result<()> {
        region.check()?;
        self.edit_ground(map, |ground| ground.with_region(region))
    }

    /// Removes every region with this name. Actors that stand in one leave it.
    pub fn remove_region(&mut self, map: MapId, name: &str) -> Result<()> {
        self.edit_ground(map, |ground| Ok(ground.without_region(name)))
    }

    /// Adds a portal, which must have a [name](Portal::named). Whoever stands on it must step off first.
    pub fn add_portal(&mut self, map: MapId, portal: Portal) -> Result<()> {
        portal.check()?;
        check_portal_name(portal.name())?;
        self.edit_ground(map, |ground| match ground.tiled(portal.area()) {
            Some(_) => ground.with_portal(portal),
            None => {
                Err(Error::Invalid(format!("portal {:?} covers no tile of the map", portal.name())))
            }
        })
    }

    /// Removes every portal with this name, also those of the map's file.
    pub fn remove_portal(&mut self, map: MapId, name: &str) -> Result<()> {
        check_portal_name(name)?;
        self.edit_ground(map, |ground| Ok(ground.without_portal(name)))
    }

    /// Adds a hazard, which clients see until it is over.
    pub fn add_hazard(&mut self, map: MapId, hazard: Hazard) -> Result<HazardId> {
        let id = self.new_hazard_id();
        self.add_hazard_as(id, map, hazard).map(|()| id)
    }

    pub(crate) fn new_hazard_id(&self) -> HazardId {
        HazardId(self.core.env.numbers.take())
    }

    /// It replaces any hazard of the map that has this id.
    pub(super) fn add_hazard_as(&mut self, id: HazardId, map: MapId, hazard: Hazard) -> Result<()> {
        within_limit("a hazard's name in bytes", hazard.name.len(), limits::NAME_BYTES)?;
        let (env, tick) = (&self.core.env, self.next_tick());
        let (ends, every_ticks) =
            (tick + env.ticks_in(hazard.lasts), env.ticks_in(hazard.every).max(1));
        self.edit_ground(map, |ground| {
            let text =
                || Error::Invalid(format!("hazard {:?} covers no tile of the map", hazard.name));
            let area = ground.tiled(hazard.rect).ok_or_else(text)?;
            ground.with_hazard(LiveHazard { id, given: hazard, area, ends, every_ticks }, tick)
        })
    }

    /// Ends a hazard early. One that is over already is no error.
    pub fn remove_hazard(&mut self, map: MapId, hazard: HazardId) -> Result<()> {
        self.edit_ground(map, |ground| Ok(ground.without_hazard(hazard)))
    }

    pub(super) fn edit_ground(
        &mut self,
        map: MapId,
        edit: impl FnOnce(&Ground) -> Result<Ground>,
    ) -> Result<()> {
        let instance = self.instance(map)?;
        match &mut self.driver {
            Driver::Stepped(driver) => {
                driver.check_running()?;
                instance.ground.edit(true, edit)?;
                driver.shards_of_mut(map.index).iter_mut().for_each(Shard::follow_ground);
                Ok(())
            }
            Driver::RealTime(driver) => {
                driver.check_running()?;
                instance.ground.edit(false, edit)?;
                instance.sleep.ring();
                Ok(())
            }
        }
    }
}

fn check_portal_name(name: &str) -> Result<()> {
    if name.is_empty() {
        return Err(Error::Invalid(
            "a portal that is added or removed in play needs a name".into(),
        ));
    }
    Ok(())
}

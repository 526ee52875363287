//! The one way in for every op, whether it comes from a method, the backend link or a script.

use super::departures::Departure;
use super::handle::{Driver, World};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::tile_class::TileClass;
use crate::engine::op::{EntityOp, MapOp, Op, Setting};
use crate::engine::shard::Action;

impl World {
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    pub(crate) fn apply(&mut self, op: Op) -> Result<()> {
        match op {
            Op::Spawn(spawn) => self.spawn(*spawn).map(drop),
            Op::Entity(entity, op) => self.apply_to(entity, op),
            Op::Map(map, op) => self.apply_on(map, op),
            Op::Send(to, bytes) => self.send(to, &bytes),
        }
    }

    /// Refuses what can be refused without the entity's shard, and passes the rest on to it.
    #[inline]
    pub(super) fn apply_to(&mut self, entity: Entity, op: EntityOp) -> Result<()> {
        op.check()?;
        match op {
            EntityOp::Kill if self.core.directory.respawns(entity) => {}
            EntityOp::Kill | EntityOp::Despawn => {
                return self.last_command(entity, Action::Op(EntityOp::Despawn));
            }
            EntityOp::ChangeMap(map, _) => {
                self.instance(map)?;
                return self.send_off(entity, op, Some(map));
            }
            EntityOp::Recall => return self.send_off(entity, op, None),
            EntityOp::Pin(other, true) if self.map_of(other).is_none() => {
                return Err(Error::UnknownEntity { id: other.id });
            }
            EntityOp::Attach(ref ride) => {
                self.map_of(ride.carrier).ok_or(Error::UnknownEntity { id: ride.carrier.id })?;
                if let Driver::Stepped(driver) = &mut self.driver {
                    driver.bring_together(&self.core.env, entity, ride.carrier)?;
                }
            }
            _ => {}
        }
        self.command(entity, Action::Op(op))
    }

    /// For an op that may take an entity to another map.
    fn send_off(&mut self, entity: Entity, op: EntityOp, to: Option<MapId>) -> Result<()> {
        self.command(entity, Action::Op(op))?;
        let core = &*self.core;
        if matches!(self.driver, Driver::RealTime(_))
            && let Some((owner, _)) = core.env.routes.locate(entity)
            && let Some(from) = self.with_atlas(|atlas| atlas.at(owner.map).cloned())
            && to != Some(from.id)
        {
            core.departures.note(entity, Departure::new(&from, owner.strip, to, self.next_tick()));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn set(&mut self, entity: Entity, setting: Setting) -> Result<()> {
        self.apply_to(entity, EntityOp::Set(setting))
    }

    fn apply_on(&mut self, map: MapId, op: MapOp) -> Result<()> {
        match op {
            MapOp::Close => self.close_map(map),
            MapOp::SetTile(tile, blocked) => self.set_tile(map, tile, blocked),
            MapOp::SetTileClass(tile, class) => self.set_tile_class(map, tile, class),
            MapOp::AddRegion(region) => self.add_region(map, *region),
            MapOp::RemoveRegion(name) => self.remove_region(map, &name),
            MapOp::AddHazard(id, hazard) => self.add_hazard_as(id, map, *hazard),
            MapOp::RemoveHazard(id) => self.remove_hazard(map, id),
            MapOp::SetSeams(heights) => self.set_seams(map, &heights),
            MapOp::Door(tile, class) => {
                self.set_tile(map, tile, class == TileClass::Ground)?;
                self.set_tile_class(map, tile, class)
            }
        }
    }
}

//! The one way in for every op, whether it comes from a method, the backend link or a script.

use super::departures::Departure;
use super::handle::{Driver, World};
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::tile_class::TileClass;
use crate::engine::op::{EntityOp, MapOp, Op, Setting};
use crate::engine::shard::{Action, Shot};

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
    pub(crate) fn apply_to(&mut self, entity: Entity, op: EntityOp) -> Result<()> {
        op.check()?;
        match op {
            EntityOp::Kill if self.core.directory.respawns(entity) => {}
            EntityOp::Kill | EntityOp::Despawn => {
                return self.last_command(entity, Action::Op(EntityOp::Despawn));
            }
            EntityOp::ChangeMap(map, ..) => {
                self.instance(map)?;
                return self.send_off(entity, op, Some(map));
            }
            EntityOp::Recall => return self.send_off(entity, op, None),
            EntityOp::Pin(other, true) if self.map_of(other).is_none() => {
                return Err(Error::UnknownEntity { id: other.id });
            }
            EntityOp::SetTask(Some(ref task)) => {
                if let Some(other) = task.other.filter(|&it| self.map_of(it).is_none()) {
                    return Err(Error::UnknownEntity { id: other.id });
                }
            }
            EntityOp::Attach(ref ride) => {
                self.map_of(ride.carrier).ok_or(Error::UnknownEntity { id: ride.carrier.id })?;
                if let Driver::Stepped(driver) = &mut self.driver {
                    driver.bring_together(&self.core.env, entity, ride.carrier)?;
                }
                let carrier = Some(ride.carrier);
                return self.reseat(entity, op, carrier);
            }
            EntityOp::Detach => return self.reseat(entity, op, None),
            _ => {}
        }
        self.command(entity, Action::Op(op))
    }

    /// For an op that may take an entity to another map.
    fn send_off(&mut self, entity: Entity, op: EntityOp, to: Option<MapId>) -> Result<()> {
        self.command(entity, Action::Op(op))?;
        self.departure(entity, to).into_iter().for_each(|it| self.core.departures.note(entity, it));
        Ok(())
    }

    fn reseat(&mut self, rider: Entity, op: EntityOp, carrier: Option<Entity>) -> Result<()> {
        self.command(rider, Action::Op(op))?;
        // One that is told to get off may yet go along, so it stays noted.
        carrier.inspect(|it| self.core.directory.note_carrier(rider.id, Some(it.id)));
        if let Some(when) = self.departure(rider, None) {
            self.core.departures.note_seat(rider, carrier, when);
        }
        Ok(())
    }

    /// None in a stepped world, and if `to` is the entity's own map.
    fn departure(&self, entity: Entity, to: Option<MapId>) -> Option<Departure> {
        matches!(self.driver, Driver::RealTime(_)).then_some(())?;
        let (owner, _) = self.core.env.routes.locate(entity)?;
        let from = self.with_atlas(|atlas| atlas.at(owner.map).cloned())?;
        (to != Some(from.id)).then(|| Departure::new(&from, owner.strip, to, self.next_tick()))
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
            MapOp::AddPortal(portal) => self.add_portal(map, *portal),
            MapOp::RemovePortal(name) => self.remove_portal(map, &name),
            MapOp::AddHazard(id, hazard) => self.add_hazard_as(id, map, *hazard),
            MapOp::RemoveHazard(id) => self.remove_hazard(map, id),
            MapOp::Launch(launch) => self.shoot(map, Shot::Launch(launch)),
            MapOp::RemoveProjectile(id) => self.remove_projectile(map, id),
            MapOp::EndProjectile(ending) => self.shoot(map, Shot::End(ending)),
            MapOp::SetSeams(heights) => self.set_seams(map, &heights),
            MapOp::Door(tile, class) => {
                self.set_tile(map, tile, class == TileClass::Ground)?;
                self.set_tile_class(map, tile, class)
            }
        }
    }
}

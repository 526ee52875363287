//! Launching projectiles, and reading them back.

use super::handle::{Driver, World};
use crate::base::entity::{Entity, Kinds, MapId};
use crate::base::error::{Error, Result};
use crate::base::geom::Pos;
use crate::base::projectile::{Launch, Projectile, ProjectileId};
use crate::base::tile_class::Crosses;
use crate::engine::cells::Flight;
use crate::engine::shard::{Action, Command, Instance, Shard, Shot};

/// A projectile in flight, named as in [`Projectile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProjectileInfo {
    /// What [`World::remove_projectile`] takes.
    pub id: ProjectileId,
    /// Where it has got to.
    pub pos: Pos,
    /// Where it was launched.
    pub from: Pos,
    /// In px/s.
    pub velocity: (i32, i32),
    /// In px, from its launch.
    pub range: u32,
    /// In px.
    pub radius: u32,
    /// The classes of tile that it flies over.
    pub crosses: Crosses,
    /// The layers that it is in, and those that it hits.
    pub layers: (u32, u32),
    /// The kinds that it hits.
    pub kinds: Kinds,
    /// The id that its events name.
    pub owner: Option<u64>,
    /// How many bodies it may hit and fly on, with those that it has.
    pub pierces: u8,
    /// What clients draw.
    pub look: u32,
}

impl World {
    /// Launches a projectile, which flies from the start of the coming tick. Its hits and its end come as
    /// events. Clients that ask for [`Wants::PROJECTILES`](crate::Wants::PROJECTILES) see it.
    pub fn launch(&mut self, map: MapId, projectile: Projectile) -> Result<ProjectileId> {
        let id = self.new_projectile_id();
        self.shoot(map, Shot::Launch(Box::new(Launch::new(id, projectile)))).map(|()| id)
    }

    /// Ends a projectile where it is. One that is over already is no error.
    pub fn remove_projectile(&mut self, map: MapId, projectile: ProjectileId) -> Result<()> {
        self.shoot(map, Shot::Remove(projectile))
    }

    /// A map's projectiles, oldest first. In real time they are those that flew in its latest tick, each
    /// as far as it would get if nothing stopped it.
    pub fn read_projectiles(&self, map: MapId) -> Result<Vec<ProjectileInfo>> {
        let instance = self.instance(map)?;
        let flying = match &self.driver {
            Driver::Stepped(driver) => driver.shards_of(map.index).last().map(Shard::copy_flights),
            Driver::RealTime(_) => instance.snapshots().last().and_then(|cell| {
                Some(cell.load().volley.as_ref()?.flights.iter().map(Flight::relaunch).collect())
            }),
        };
        Ok(flying.iter().flatten().map(|it| describe(it, &instance)).collect())
    }

    pub(crate) fn new_projectile_id(&self) -> ProjectileId {
        ProjectileId(self.core.env.numbers.take())
    }

    pub(super) fn shoot(&mut self, map: MapId, shot: Shot) -> Result<()> {
        self.driver.check_running()?;
        let instance = self.instance(map)?;
        let (last, is_launch) = (instance.strips.len() - 1, matches!(shot, Shot::Launch(_)));
        match &shot {
            Shot::Launch(launch) => instance.admit_projectile(launch)?,
            Shot::End(end) if !instance.grid.contains(end.pos) => {
                return Err(Error::OffMap { pos: end.pos });
            }
            Shot::End(_) | Shot::Remove(_) => {}
        }
        match &mut self.driver {
            Driver::Stepped(driver) => driver.shards_of_mut(map.index)[last].shoot(shot),
            Driver::RealTime(_) => {
                let command = Command { entity: Entity::default(), action: Action::Shot(shot) };
                instance
                    .enqueue(last, command)
                    .inspect_err(|_| instance.projectiles.give_back(is_launch.into()))
            }
        }
    }
}

fn describe(launch: &Launch, instance: &Instance) -> ProjectileInfo {
    let Projectile {
        from,
        velocity,
        range,
        radius,
        crosses,
        is_in,
        hits,
        kinds,
        owner,
        pierces,
        look,
    } = launch.projectile;
    let (id, pos, layers) = (launch.id, instance.grid.nearest(launch.pos()), (is_in, hits));
    ProjectileInfo {
        id,
        pos,
        from,
        velocity,
        range,
        radius,
        crosses,
        layers,
        kinds,
        owner,
        pierces,
        look,
    }
}

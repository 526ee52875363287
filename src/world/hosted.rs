//! What a host of a cluster needs of its world, beyond saves.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::directory::Registrar;
use super::handle::{Driver, World};
use super::save::Spot;
use crate::base::entity::MapId;
use crate::base::error::{Error, Result};
use crate::base::geom::Tile;
use crate::base::limits;
use crate::base::pose::Posing;
use crate::engine::shard::{Abroad, Exit, Goal};
use crate::map::Map;
use crate::sync::{Shared, SnapshotCell};

impl World {
    /// Shards call `leave` for each entity that is to go to another host.
    pub(crate) fn join_cluster(
        &self,
        registrar: Arc<dyn Registrar>,
        leave: impl Fn(Exit) + Send + Sync + 'static,
    ) -> Result<()> {
        let abroad = Abroad { maps: SnapshotCell::new(Shared::default()), leave: Box::new(leave) };
        let is_new = self.core.env.abroad.set(abroad).is_ok()
            && self.core.directory.registrar.set(registrar).is_ok();
        is_new.then_some(()).ok_or_else(|| Error::Invalid("this world has a host already".into()))
    }

    /// Makes the world this old, unless it is older, so that its ticks begin when the other hosts' do.
    pub(crate) fn set_age(&mut self, ms: u64) -> Result<()> {
        // A tick short, so that the rest is a skip forward.
        let tick = ms / u64::from(self.core.env.settings.tick_ms);
        self.skip_to(tick.saturating_sub(1))?;
        if let Driver::RealTime(driver) = &self.driver {
            driver.skip_to_ms(ms);
        }
        Ok(())
    }

    /// Portals lead to these maps, wherever they run.
    pub(crate) fn list_cluster_maps(&self, names: FxHashSet<Arc<str>>) {
        if let Some(abroad) = self.core.env.abroad.get() {
            abroad.maps.publish(Shared::new(names));
        }
    }

    /// The first of the numbers that another world may use up to populate `map` for this one.
    pub(crate) fn lend_numbers(&self, map: &Map) -> u64 {
        let monsters = map.spawn_areas().iter().map(|it| u64::from(it.count())).sum::<u64>();
        self.core.env.numbers.take_run(monsters.min(limits::ENTITIES as u64) + 1)
    }

    /// Whether an entity with this id was taken, and [`World::tick`] has yet to see it go.
    pub(crate) fn is_going_away(&self, id: u64) -> bool {
        self.core.directory.is_going_away(id)
    }

    /// The host that the entity has left could not check the goal, so one that the map lacks is any
    /// free tile.
    pub(crate) fn landing(&self, map: MapId, goal: &Goal) -> Result<Spot> {
        let instance = self.instance(map)?;
        let ground = instance.ground.in_use();
        let centre =
            |tile: Tile| ground.terrain.has_tile(tile).then(|| ground.terrain.centre(tile));
        let pos = match goal {
            Goal::Exact(pos, _) | Goal::Near(pos) => Some(*pos),
            Goal::Tile(tile) => centre(*tile),
            Goal::Entry(name) => ground.entries.get(name.as_str()).copied().and_then(centre),
        };
        let pos = pos.or_else(|| ground.terrain.free_spot(&mut fastrand::Rng::new(), None));
        let (is_exact, posing) = match *goal {
            Goal::Exact(_, posing) if instance.rules.pose => (true, posing),
            _ => (matches!(goal, Goal::Exact(..)), Posing::KEEP),
        };
        Ok(Spot { map, pos: instance.grid.nearest(pos.unwrap_or_default()), is_exact, posing })
    }
}

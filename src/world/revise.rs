//! Gives an open map the walls, regions and portals of a changed file.

use std::sync::Arc;

use super::handle::World;
use super::map_options::Recipe;
use crate::base::entity::{Kinds, MapId};
use crate::base::error::{Error, Result};
use crate::engine::movement::nearest_room;
use crate::map::Map;

impl World {
    /// Says whether `map` differs from what the open one was made from. The game's own doors, regions
    /// and hazards stay, clients are told of the walls as of doors, and an actor inside a new wall is
    /// teleported to the nearest free tile.
    pub(crate) fn revise_map(&mut self, id: MapId, map: &Map) -> Result<bool> {
        let core = Arc::clone(&self.core);
        // Held meanwhile, so that a save has the recipe and the ground of one version.
        let mut recipes = core.recipes.lock();
        let recipe = recipes.get_mut(&id).ok_or(Error::UnknownMap)?;
        let (old, instance) = (&recipe.map, self.instance(id)?);
        let size = |map: &Map| (map.width(), map.height(), map.tile_size());
        if size(old) != size(map) {
            return Err(Error::Invalid("its size has changed".into()));
        }
        let is_same = old.terrain().differences(map.terrain()).next().is_none()
            && (old.regions(), old.portals()) == (map.regions(), map.portals());
        if is_same {
            return Ok(false);
        }
        let before = instance.ground.latest();
        self.edit_ground(id, |ground| ground.revised(old, map))?;
        *recipe = Arc::new(Recipe { map: map.clone(), options: recipe.options.clone() });
        drop(recipes);

        let terrain = &instance.ground.latest().terrain;
        for actor in self.query(id)?.all(Kinds::ACTORS) {
            let tile = terrain.tile_of(actor.pos());
            if terrain.is_blocked(tile) && !before.terrain.is_blocked(tile) {
                let anywhere = || terrain.free_spot(&mut fastrand::Rng::new(), None);
                let room = nearest_room(terrain, actor.pos(), |_| true).or_else(anywhere);
                if let Some(Err(error)) = room.map(|room| self.teleport(actor.entity(), room)) {
                    tracing::warn!(
                        "cannot move {} out of a new wall: {error}",
                        actor.entity().id()
                    );
                }
            }
        }
        Ok(true)
    }
}

//! Gives an open map the walls, regions, portals and entries of a changed file.

use std::sync::Arc;

use super::handle::World;
use super::map_options::Recipe;
use crate::base::entity::{Kinds, MapId};
use crate::base::error::{Error, Result};
use crate::engine::movement::nearest_room;
use crate::map::{Map, Portal};

impl World {
    /// Says whether `map` differs from what the open one was made from. The game's own doors, regions,
    /// portals and hazards stay, clients are told of the walls as of doors, and an actor inside a new wall is
    /// teleported to the nearest free tile. A map of a linked game's own stays as it is.
    pub(crate) fn revise_map(&mut self, id: MapId, map: &Map) -> Result<bool> {
        let core = Arc::clone(&self.core);
        // Held meanwhile, so that a save has the recipe and the ground of one version.
        let mut recipes = core.recipes.lock();
        let recipe = recipes.get_mut(&id).ok_or(Error::UnknownMap)?;
        let (old, instance) = (&recipe.map, self.instance(id)?);
        if old.is_games {
            return Ok(false);
        }
        let size = |map: &Map| (map.width(), map.height(), map.tile_size());
        if size(old) != size(map) {
            return Err(Error::Invalid("its size has changed".into()));
        }
        let is_same = old.terrain().differences(map.terrain()).next().is_none()
            && (old.regions(), old.portals(), old.entries())
                == (map.regions(), map.portals(), map.entries())
            && old.portals().iter().map(Portal::name).eq(map.portals().iter().map(Portal::name));
        if is_same {
            return Ok(false);
        }
        let before = instance.ground.latest();
        self.edit_ground(id, |ground| ground.revised(old, map))?;
        *recipe = Arc::new(Recipe { map: map.clone(), options: recipe.options.clone() });
        drop(recipes);

        let after = instance.ground.latest();
        let mut actors = self.query(id)?.all(Kinds::ACTORS);
        actors.retain(|actor| {
            let tile = map.tile_of(actor.pos());
            before.terrain.class_of(tile) != after.terrain.class_of(tile)
        });
        let settings = self.read_entities(&Vec::from_iter(actors.iter().map(|it| it.entity())));
        for (actor, settings) in actors.into_iter().zip(settings) {
            let Ok(crosses) = settings.map(|it| it.crosses) else { continue };
            let (terrain, tile) = (after.terrain.crossing(crosses), map.tile_of(actor.pos()));
            if terrain.is_blocked(tile) && crosses.contains(before.terrain.class_of(tile)) {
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

#[cfg(test)]
mod tests {
    use crate::{
        Event, Kind, Map, MapOptions, Mode, Portal, Pos, Rect, Region, Restore, Spawn, Step, Tile,
        World,
    };

    fn town(walls: &[i32], regions: &[&str]) -> Map {
        let mut map = Map::new("town", 640, 640).unwrap();
        walls.iter().for_each(|&x| map.set_blocked(Tile::new(x, 9), true).unwrap());
        for name in regions {
            map.add_region(Region::rect(name, Rect::new(0, 0, 64, 64))).unwrap();
        }
        map
    }

    fn crossings(world: &mut World) -> Vec<String> {
        let told = world.tick().unwrap().into_iter().filter_map(|event| match event {
            Event::RegionEnter { name, .. } => Some(format!("+{name}")),
            Event::RegionLeave { name, .. } => Some(format!("-{name}")),
            Event::Portal { .. } => Some("portal".into()),
            _ => None,
        });
        told.collect()
    }

    fn walls_and_regions(world: &World) -> (Vec<i32>, Vec<String>) {
        let ground = world.instance(world.maps()[0]).unwrap().ground.latest();
        let walls = (0..20).filter(|&x| ground.terrain.is_blocked(Tile::new(x, 9))).collect();
        let mut regions = Vec::from_iter(ground.regions().iter().map(|it| it.name.to_string()));
        regions.sort();
        (walls, regions)
    }

    #[test]
    fn the_files_changes_take_effect_the_games_stay_and_a_save_tells_them_apart() {
        let mut world = World::builder().stepped().unwrap();
        let map =
            world.open_map(&town(&[1], &["same", "old", "razed"]), MapOptions::new()).unwrap();
        world.open_map(&Map::demo_cave(), MapOptions::new()).unwrap();
        let player = world.spawn(Spawn::new(1, Kind::Player, map, Pos::new(28, 16))).unwrap();
        [true, false].into_iter().for_each(|it| world.set_tile(map, Tile::new(3, 9), it).unwrap());
        world.remove_region(map, "razed").unwrap();
        world.add_region(map, Region::rect("own", Rect::new(0, 0, 64, 64))).unwrap();
        world.tick().unwrap();

        let mut next = town(&[2, 3], &["new", "razed", "same"]);
        next.add_portal(Portal::new(Rect::new(32, 0, 32, 32), "cave", Tile::new(1, 1))).unwrap();
        assert_eq!([0, 1].map(|_| world.revise_map(map, &next)), [Ok(true), Ok(false)]);
        assert_eq!(crossings(&mut world), ["-old", "+new"]);
        let regions = ["new", "own", "same"].map(String::from).to_vec();
        assert_eq!(walls_and_regions(&world), (vec![2], regions.clone()));

        assert_eq!(world.read_map(map).unwrap().doors, [(Tile::new(3, 9), false)]);

        let save = world.save().unwrap();
        let restored = |options: Restore| {
            let mut world = World::builder().stepped().unwrap();
            world.restore(&save, &options).unwrap();
            walls_and_regions(&world)
        };
        assert_eq!(restored(Restore::new()), (vec![2], regions));
        let third = Restore::new().map(&town(&[1, 3], &["razed"]), MapOptions::new());
        assert_eq!(restored(third), (vec![1], vec!["own".into()]));

        world.step(player, Step::new(Mode::Walk, Pos::new(34, 16))).unwrap();
        assert!(crossings(&mut world).contains(&"portal".into()));
    }

    #[test]
    fn the_games_changes_to_portals_outlast_a_changed_file_and_a_restore() {
        let gate = |name: &str| Portal::gate(name, Rect::new(32, 0, 32, 32));
        let with = |names: &[&str]| {
            let mut map = town(&[], &[]);
            names.iter().for_each(|name| map.add_portal(gate(name)).unwrap());
            map
        };
        let mut world = World::builder().stepped().unwrap();
        let map = world.open_map(&with(&["old", "razed", "same"]), MapOptions::new()).unwrap();
        world.add_portal(map, gate("own")).unwrap();
        world.remove_portal(map, "razed").unwrap();
        assert_eq!(world.revise_map(map, &with(&["razed", "same", "new"])), Ok(true));
        assert_eq!(world.read_map(map).unwrap().portals, ["same", "new", "own"].map(gate));

        world.tick().unwrap();
        let mut next = World::builder().stepped().unwrap();
        let options = Restore::new().map(&with(&["third", "razed"]), MapOptions::new());
        let map = next.restore(&world.save().unwrap(), &options).unwrap().maps[0];
        assert_eq!(next.read_map(map).unwrap().portals, ["third", "own"].map(gate));
    }

    #[test]
    fn an_exit_that_moved_nobody_still_does_not_and_a_portal_leads_to_where_its_entry_is_now() {
        let linked = |walls: &[i32], entry: Tile| {
            let mut map = town(walls, &[]);
            let exit = Portal::new(Rect::new(32, 0, 32, 32), "town", Tile::new(15, 15));
            map.add_portal(exit.active(false)).unwrap();
            map.add_portal(Portal::to_entry(Rect::new(32, 64, 32, 32), "town", "gate")).unwrap();
            map.set_entry("gate", entry).unwrap();
            map
        };
        let mut world = World::builder().stepped().unwrap();
        let map = world.open_map(&linked(&[], Tile::new(5, 5)), MapOptions::new()).unwrap();
        let players = [16, 80].map(|y| {
            let spawn = Spawn::new(y as u64, Kind::Player, map, Pos::new(28, y));
            (world.spawn(spawn).unwrap(), y)
        });
        world.tick().unwrap();
        for next in [linked(&[1], Tile::new(5, 5)), linked(&[1], Tile::new(7, 7))] {
            assert_eq!(world.revise_map(map, &next), Ok(true));
        }
        world.tick().unwrap();
        for (player, y) in players {
            world.step(player, Step::new(Mode::Walk, Pos::new(34, y))).unwrap();
        }
        world.tick().unwrap();
        let places = players.map(|(player, _)| world.read_entity(player).unwrap().pos);
        assert_eq!(places, [Pos::new(34, 16), Pos::new(240, 240)]);
    }
}

//! What lies on a map's tiles: walls and doors, regions, hazards and portals. A value of this is
//! never changed; an edit makes the next version, which shares the rest.

use std::collections::HashSet;
use std::sync::Arc;

use super::hazard::LiveHazard;
use super::portals::Portals;
use super::zones::{NamedRegion, Zone, Zones};
use crate::base::error::{Result, within_limit};
use crate::base::event::HazardId;
use crate::base::geom::{Rect, Tile};
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::base::trie::{Trie, key_of_name};
use crate::map::{Entries, Map, Portal, Region, Terrain};

/// A tile that the game has set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Door {
    pub(crate) tile: Tile,
    pub(crate) blocked: bool,
    /// Its class whenever it is blocked.
    pub(crate) mark: TileClass,
}

impl Door {
    pub(crate) fn class(self) -> TileClass {
        TileClass::of(self.blocked, Some(self.mark))
    }
}

fn place_of(tile: Tile) -> u128 {
    (tile.y as u128) << 32 | tile.x as u128
}

#[derive(Clone)]
pub(crate) struct Ground {
    pub(crate) terrain: Terrain,
    pub(crate) zones: Zones,
    pub(crate) portals: Portals,
    pub(crate) entries: Entries,
    /// By a number that rises with each edit, so a client is told those after the last that it has.
    doors: Trie<Door>,
    /// By tile.
    door_numbers: Trie<u64>,
    last_door: u64,
    /// The doors, by tile, that stand for a change of the map's file and are not the game's.
    revised_tiles: Trie<()>,
    /// The numbers of the file's regions, in its order. The game may have removed some.
    file_regions: Arc<[u64]>,
    /// By name.
    regions: Trie<Arc<NamedRegion>>,
    last_region: u64,
    /// By id. Some may be over.
    hazards: Trie<Arc<LiveHazard>>,
    /// None of the hazards is over before this tick.
    first_end: u64,
}

impl Ground {
    pub(crate) fn new(map: &Map) -> Ground {
        let mut ground = Ground {
            terrain: map.terrain().clone(),
            zones: Zones::default(),
            portals: Portals::default(),
            entries: map.entries().clone(),
            doors: Trie::default(),
            door_numbers: Trie::default(),
            last_door: 0,
            revised_tiles: Trie::default(),
            file_regions: (1..=map.regions().len() as u64).collect(),
            regions: Trie::default(),
            last_region: 0,
            hazards: Trie::default(),
            first_end: u64::MAX,
        };
        map.regions().iter().for_each(|region| ground.add_region(region.clone()));
        (0..).zip(map.portals()).for_each(|(number, it)| ground.add_portal(number, it.clone()));
        ground
    }

    /// Made from `new` in place of `old`, which has its size. What the game has changed stays.
    #[cfg(feature = "cli")]
    pub(crate) fn revised(&self, old: &Map, new: &Map) -> Result<Ground> {
        let mut next = self.clone();
        for tile in old.terrain().differences(new.terrain()).filter(|&it| !self.is_games(it)) {
            let (blocked, mark) = (new.is_blocked(tile), new.terrain().mark_of(tile));
            next.set_door(Door { tile, blocked, mark });
            next.revised_tiles.insert(place_of(tile), ());
            within_limit("the number of tiles set on a map", next.doors.len(), limits::DOORS)?;
        }
        next.entries = new.entries().clone();
        next.revise_portals(old, new);
        next.revise_regions(old, new);
        Ok(next)
    }

    #[cfg(feature = "cli")]
    fn revise_portals(&mut self, old: &Map, new: &Map) {
        let removed = HashSet::<&str>::from_iter(self.portals.removed(old));
        (0..).zip(old.portals()).for_each(|(number, it)| self.remove_portal(number, it.name()));
        let kept = (0..).zip(new.portals()).filter(|it| !removed.contains(it.1.name()));
        kept.for_each(|(number, it)| self.add_portal(number, it.clone()));
    }

    /// A region that is the same in both keeps its number, so nobody leaves and enters it.
    #[cfg(feature = "cli")]
    fn revise_regions(&mut self, old: &Map, new: &Map) {
        let removed = HashSet::<&str>::from_iter(self.removed_regions(old));
        let mut former = std::collections::BTreeMap::<&str, Vec<(u64, &Region)>>::new();
        for (&number, region) in self.file_regions.iter().zip(old.regions()) {
            former.entry(region.name()).or_default().push((number, region));
        }
        let numbers = new.regions().iter().map(|region| {
            let namesakes = former.entry(region.name()).or_default();
            match namesakes.iter().position(|it| it.1 == region) {
                Some(at) => namesakes.swap_remove(at).0,
                None if removed.contains(region.name()) => 0,
                None => {
                    self.add_region(region.clone());
                    self.last_region
                }
            }
        });
        self.file_regions = numbers.collect();
        for (number, region) in former.into_values().flatten() {
            self.remove_region(key_of_name(region.name(), number));
        }
    }

    /// The doors that the game has set, the latest last.
    pub(crate) fn games_doors(&self) -> impl Iterator<Item = &Door> {
        self.doors_since(0).filter(|door| self.is_games(door.tile))
    }

    /// Whether the game has set this tile.
    fn is_games(&self, tile: Tile) -> bool {
        let place = place_of(tile);
        self.door_numbers.get(place).is_some() && self.revised_tiles.get(place).is_none()
    }

    pub(crate) fn with_tile(&self, tile: Tile, class: TileClass) -> Result<Ground> {
        let mut next = self.clone();
        if self.terrain.class_of(tile) != class {
            let blocked = class != TileClass::Ground;
            let mark = if blocked { class } else { self.terrain.mark_of(tile) };
            next.set_door(Door { tile, blocked, mark });
            within_limit("the number of tiles set on a map", next.doors.len(), limits::DOORS)?;
        }
        Ok(next)
    }

    /// For a ground with no doors yet: sets these, as the last of `changes` changes.
    pub(crate) fn with_doors(&self, doors: &[Door], changes: u64) -> Result<Ground> {
        within_limit("the number of tiles set on a map", doors.len(), limits::DOORS)?;
        let mut next =
            Ground { last_door: changes.saturating_sub(doors.len() as u64), ..self.clone() };
        for &door in doors.iter().filter(|it| self.terrain.has_tile(it.tile)) {
            next.set_door(door);
        }
        Ok(next)
    }

    fn set_door(&mut self, door: Door) {
        let (place, number) = (place_of(door.tile), self.last_door + 1);
        self.revised_tiles.remove(place);
        if let Some(&earlier) = self.door_numbers.get(place) {
            self.doors.remove(earlier.into());
        }
        self.doors.insert(number.into(), door);
        self.door_numbers.insert(place, number);
        self.last_door = number;
        self.terrain.set_tile(door.tile, door.blocked, door.mark);
    }

    /// What the game has made of the regions of `map`: the names removed, and the regions added.
    pub(crate) fn region_changes<'a>(&'a self, map: &'a Map) -> (Vec<&'a str>, Vec<&'a Region>) {
        // Besides these regions, a save has the map, the doors, the changes to portals and the live
        // hazards. The rest follows.
        let Ground {
            file_regions,
            regions: _,
            revised_tiles: _,
            terrain: _,
            portals: _,
            entries: _,
            doors: _,
            last_door: _,
            hazards: _,
            zones: _,
            door_numbers: _,
            last_region: _,
            first_end: _,
        } = self;
        let of_file = HashSet::<u64>::from_iter(file_regions.iter().copied());
        let added = self.regions().into_iter().filter(|it| !of_file.contains(&it.number));
        (self.removed_regions(map), added.map(|it| &it.region).collect())
    }

    fn removed_regions<'a>(&self, map: &'a Map) -> Vec<&'a str> {
        let named = self.file_regions.iter().zip(map.regions().iter().map(Region::name));
        let gone =
            named.filter(|&(&number, name)| self.regions.get(key_of_name(name, number)).is_none());
        gone.map(|it| it.1).collect()
    }

    pub(crate) fn last_door(&self) -> u64 {
        self.last_door
    }

    /// The doors set after the one with this number, in the order of their numbers.
    pub(crate) fn doors_since(&self, number: u64) -> impl Iterator<Item = &Door> + Clone {
        self.doors.entries_from(u128::from(number) + 1).map(|entry| &entry.value)
    }

    pub(crate) fn with_region(&self, region: Region) -> Result<Ground> {
        within_limit("the number of regions on a map", self.regions.len() + 1, limits::MAP_PLACES)?;
        let mut next = self.clone();
        next.add_region(region);
        Ok(next)
    }

    fn add_region(&mut self, region: Region) {
        self.last_region += 1;
        let (name, number) = (Arc::<str>::from(region.name()), self.last_region);
        let (key, tiles) = (key_of_name(&*name, number), self.tiled(region.bounds()));
        let region = Arc::new(NamedRegion { name, region, number });
        if let Some(tiles) = tiles {
            self.zones.add(tiles, Zone::Region(Arc::clone(&region)));
        }
        self.regions.insert(key, region);
    }

    pub(crate) fn without_region(&self, name: &str) -> Ground {
        let mut next = self.clone();
        for entry in self.regions.entries_named(name).filter(|it| &*it.value.name == name) {
            next.remove_region(entry.key);
        }
        next
    }

    fn remove_region(&mut self, key: u128) {
        if let Some(named) = self.regions.remove(key)
            && let Some(tiles) = self.tiled(named.region.bounds())
        {
            self.zones.remove(tiles, &Zone::Region(named));
        }
    }

    pub(crate) fn has_region(&self, region: &NamedRegion) -> bool {
        self.regions.get(key_of_name(&*region.name, region.number)).is_some()
    }

    /// Oldest first.
    pub(crate) fn regions(&self) -> Vec<&NamedRegion> {
        let mut regions = Vec::from_iter(self.regions.values().map(|region| &**region));
        regions.sort_unstable_by_key(|region| region.number);
        regions
    }

    pub(crate) fn with_portal(&self, portal: Portal) -> Result<Ground> {
        within_limit("the number of portals on a map", self.portals.len() + 1, limits::MAP_PLACES)?;
        let mut next = self.clone();
        let number = next.portals.next_number();
        next.add_portal(number, portal);
        Ok(next)
    }

    fn add_portal(&mut self, number: u64, portal: Portal) {
        let portal = Arc::new(portal);
        self.portals.insert(number, &portal);
        if let Some(tiles) = self.tiled(portal.area()).filter(|_| portal.is_active()) {
            self.zones.add(tiles, Zone::Portal(number, portal));
        }
    }

    pub(crate) fn without_portal(&self, name: &str) -> Ground {
        let mut next = self.clone();
        self.portals.numbers_named(name).for_each(|number| next.remove_portal(number, name));
        next
    }

    fn remove_portal(&mut self, number: u64, name: &str) {
        if let Some(ref zone @ Zone::Portal(_, ref portal)) = self.portals.remove(number, name)
            && let Some(tiles) = self.tiled(portal.area())
        {
            self.zones.remove(tiles, zone);
        }
    }

    pub(crate) fn with_hazard(&self, hazard: LiveHazard, now: u64) -> Result<Ground> {
        let (mut next, hazard) = (self.without_hazard(hazard.id), Arc::new(hazard));
        if self.first_end <= now {
            let over = self.hazards.values().filter(|other| other.ends <= now);
            over.for_each(|other| next.remove_hazard(other.id));
            next.first_end = self.live_hazards(now).map(|it| it.ends).min().unwrap_or(u64::MAX);
        }
        within_limit("the number of hazards on a map", next.hazards.len() + 1, limits::HAZARDS)?;
        // One that lasts no time would make each later one of this tick look through them all.
        if now < hazard.ends {
            next.first_end = next.first_end.min(hazard.ends);
            next.zones.add(hazard.area, Zone::Hazard(Arc::clone(&hazard)));
            next.hazards.insert(hazard.id.0.into(), hazard);
        }
        Ok(next)
    }

    pub(crate) fn without_hazard(&self, id: HazardId) -> Ground {
        let mut next = self.clone();
        next.remove_hazard(id);
        next
    }

    fn remove_hazard(&mut self, id: HazardId) {
        if let Some(hazard) = self.hazards.remove(id.0.into()) {
            self.zones.remove(hazard.area, &Zone::Hazard(hazard));
        }
    }

    /// In the order of their ids.
    pub(crate) fn live_hazards(&self, tick: u64) -> impl Iterator<Item = &Arc<LiveHazard>> + Clone {
        self.hazards.values().filter(move |hazard| tick < hazard.ends)
    }

    /// Visits the hazards that `other` lacks, in the order of their ids. Some may be over.
    pub(crate) fn for_each_hazard_not_in(
        &self,
        other: &Ground,
        mut visit: impl FnMut(&LiveHazard),
    ) {
        self.hazards.for_each_not_in(&other.hazards, Arc::ptr_eq, |entry| visit(&entry.value));
    }

    /// `rect`, grown to whole tiles and cut to the map; none if that leaves nothing.
    pub(crate) fn tiled(&self, rect: Rect) -> Option<Rect> {
        let (tile, last) = (self.terrain.tile_size(), rect.last());
        let axis = |first: i32, last: i32, tile: u32, size: u32| {
            let (first, last) = (first.max(0), last.min(size as i32 - 1));
            (first <= last).then(|| {
                let start = first as u32 / tile * tile;
                (start as i32, (last as u32 + 1).next_multiple_of(tile).min(size) - start)
            })
        };
        let (x, width) = axis(rect.x, last.x, tile.0, self.terrain.width())?;
        let (y, height) = axis(rect.y, last.y, tile.1, self.terrain.height())?;
        Some(Rect { x, y, width, height })
    }

    #[inline]
    pub(crate) fn has_zones(&self) -> bool {
        !self.zones.is_empty()
    }

    /// Whether a safe region covers this tile of the map.
    pub(crate) fn is_safe(&self, tile: Tile) -> bool {
        let (pos, size) = (self.terrain.centre(tile), self.terrain.tile_size());
        self.zones.any_near((pos, pos), |zone| {
            matches!(zone, Zone::Region(it) if it.region.is_safe() && it.region.area().covers(tile, size))
        })
    }
}

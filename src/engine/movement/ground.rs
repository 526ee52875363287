//! What lies on a map's tiles: walls and doors, regions, hazards and portals. A value of this is
//! never changed; an edit makes the next version, which shares the rest.

use std::sync::Arc;

use super::LiveHazard;
use crate::base::error::{Result, within_limit};
use crate::base::event::HazardId;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;
use crate::map::{Map, Portal, Region, Terrain};

#[derive(Debug)]
pub(crate) struct NamedRegion {
    /// Shared with its events.
    pub(crate) name: Arc<str>,
    pub(crate) region: Region,
}

#[derive(Clone, Debug)]
pub(crate) enum Zone {
    Region(Arc<NamedRegion>),
    Hazard(Arc<LiveHazard>),
    Portal(Arc<Portal>),
}

/// A tile that the game has set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Door {
    pub(crate) tile: Tile,
    pub(crate) blocked: bool,
    /// Rises with each edit, so a client is told those after the last that it has.
    pub(crate) number: u64,
}

#[derive(Clone)]
pub(crate) struct Ground {
    pub(crate) terrain: Terrain,
    /// In the order of their numbers.
    pub(crate) doors: Arc<Vec<Door>>,
    pub(crate) regions: Arc<Vec<Arc<NamedRegion>>>,
    /// In the order of their ids. Some may be over.
    pub(crate) hazards: Arc<Vec<Arc<LiveHazard>>>,
    pub(crate) portals: Arc<Vec<Arc<Portal>>>,
    index: Arc<ZoneIndex>,
}

impl Ground {
    pub(crate) fn new(map: &Map) -> Ground {
        Ground {
            terrain: map.terrain().clone(),
            doors: Arc::default(),
            regions: Arc::new(map.regions().iter().cloned().map(named).collect()),
            hazards: Arc::default(),
            portals: Arc::new(map.portals().iter().cloned().map(Arc::new).collect()),
            index: Arc::default(),
        }
        .indexed()
    }

    pub(crate) fn with_tile(&self, tile: Tile, blocked: bool) -> Result<Ground> {
        let mut next = self.clone();
        if self.terrain.is_blocked(tile) != blocked {
            let doors = Arc::make_mut(&mut next.doors);
            doors.retain(|door| door.tile != tile);
            doors.push(Door { tile, blocked, number: self.last_door() + 1 });
            within_limit("the number of tiles set on a map", doors.len(), limits::DOORS)?;
            next.terrain.set_blocked(tile, blocked);
        }
        Ok(next)
    }

    pub(crate) fn last_door(&self) -> u64 {
        self.doors.last().map_or(0, |door| door.number)
    }

    /// The doors set after the one with this number, in the order of their numbers.
    pub(crate) fn doors_since(&self, number: u64) -> impl Iterator<Item = &Door> {
        self.doors[self.doors.partition_point(|door| door.number <= number)..].iter()
    }

    pub(crate) fn with_region(&self, region: Region) -> Result<Ground> {
        within_limit("the number of regions on a map", self.regions.len() + 1, limits::MAP_PLACES)?;
        let mut next = self.clone();
        Arc::make_mut(&mut next.regions).push(named(region));
        Ok(next.indexed())
    }

    pub(crate) fn without_region(&self, name: &str) -> Ground {
        let mut next = self.clone();
        Arc::make_mut(&mut next.regions).retain(|region| &*region.name != name);
        next.indexed()
    }

    pub(crate) fn with_hazard(&self, hazard: LiveHazard, now: u64) -> Result<Ground> {
        let mut next = self.clone();
        let hazards = Arc::make_mut(&mut next.hazards);
        hazards.retain(|other| other.ends > now && other.id != hazard.id);
        hazards.insert(hazards.partition_point(|other| other.id < hazard.id), Arc::new(hazard));
        within_limit("the number of hazards on a map", hazards.len(), limits::HAZARDS)?;
        Ok(next.indexed())
    }

    pub(crate) fn without_hazard(&self, id: HazardId) -> Ground {
        let mut next = self.clone();
        Arc::make_mut(&mut next.hazards).retain(|hazard| hazard.id != id);
        next.indexed()
    }

    /// It may be over.
    pub(crate) fn hazard(&self, id: HazardId) -> Option<&Arc<LiveHazard>> {
        let at = self.hazards.binary_search_by_key(&id, |hazard| hazard.id).ok()?;
        self.hazards.get(at)
    }

    /// In the order of their ids.
    pub(crate) fn live_hazards(&self, tick: u64) -> impl Iterator<Item = &Arc<LiveHazard>> {
        self.hazards.iter().filter(move |hazard| tick < hazard.ends)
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

    pub(crate) fn has_zones(&self) -> bool {
        !self.index.zones.is_empty()
    }

    /// Fills `found` with the numbers of the zones that the line's bounding box touches, in order.
    pub(crate) fn zones_near(&self, from: Pos, to: Pos, found: &mut Vec<u32>) {
        let first = Pos::new(from.x.min(to.x), from.y.min(to.y));
        let last = Pos::new(from.x.max(to.x), from.y.max(to.y));
        let index = &*self.index;
        found.clear();
        for cell in index.cells_under(first, last) {
            found.extend(index.cells[cell].iter().filter(|&&zone| {
                let (low, high) = index.bounds[zone as usize];
                low.x <= last.x && first.x <= high.x && low.y <= last.y && first.y <= high.y
            }));
        }
        found.sort_unstable();
        found.dedup();
    }

    pub(crate) fn zone(&self, number: u32) -> &Zone {
        &self.index.zones[number as usize]
    }

    fn indexed(self) -> Ground {
        let regions = self.regions.iter().map(|it| (it.region.bounds(), Zone::Region(it.clone())));
        let hazards = self.hazards.iter().map(|it| (it.area, Zone::Hazard(it.clone())));
        let portals = self.portals.iter().map(|it| (it.area(), Zone::Portal(it.clone())));
        let (bounds, zones): (Vec<_>, Vec<_>) = (regions.chain(hazards).chain(portals))
            .filter_map(|(rect, zone)| Some((self.tiled(rect)?, zone)))
            .map(|(rect, zone)| ((Pos::new(rect.x, rect.y), rect.last()), zone))
            .unzip();
        let across = (zones.len().isqrt() + 1).next_power_of_two().min(32);
        let side = self.terrain.width().max(self.terrain.height());
        let shift = side.div_ceil(across as u32).next_power_of_two().trailing_zeros();
        let cells = vec![Vec::new(); across * across];
        let mut index = ZoneIndex { zones, bounds, cells, across, shift };
        for zone in 0..index.zones.len() {
            let (first, last) = index.bounds[zone];
            index.cells_under(first, last).for_each(|cell| index.cells[cell].push(zone as u32));
        }
        Ground { index: Arc::new(index), ..self }
    }
}

fn named(region: Region) -> Arc<NamedRegion> {
    Arc::new(NamedRegion { name: region.name().into(), region })
}

/// A coarse grid over the map, so that a move looks only at the zones around it.
#[derive(Default)]
struct ZoneIndex {
    zones: Vec<Zone>,
    /// The first and last pixel of each zone's tiles.
    bounds: Vec<(Pos, Pos)>,
    cells: Vec<Vec<u32>>,
    across: usize,
    shift: u32,
}

impl ZoneIndex {
    fn cells_under(&self, first: Pos, last: Pos) -> impl Iterator<Item = usize> + use<> {
        let (across, shift) = (self.across, self.shift);
        let span = |first: i32, last: i32| first as usize >> shift..(last as usize >> shift) + 1;
        let columns = span(first.x, last.x);
        span(first.y, last.y).flat_map(move |y| columns.clone().map(move |x| y * across + x))
    }
}

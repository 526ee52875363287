//! The regions, portals and spawn areas that objects and entities stand for.

use std::time::Duration;

use super::outline::box_around;
use super::properties::{Lookup, truth};
use crate::base::geom::Tile;
use crate::base::limits;
use crate::map::load::error::Parsed;
use crate::map::{Area, Portal, Region, SpawnArea};

/// Whether the thing is a portal at which the game decides, whatever its class.
pub(crate) fn is_gated(thing: Lookup<'_>) -> Parsed<bool> {
    thing.get("nearcast_gated").map_or(Ok(false), |value| truth("nearcast_gated", value))
}

/// A name that is too long is left out, since a portal needs none.
pub(crate) fn named_and_gated(
    portal: Portal,
    name: Option<&str>,
    thing: Lookup<'_>,
) -> Parsed<Place> {
    let name = name.filter(|it| it.len() <= limits::NAME_BYTES).unwrap_or_default();
    Ok(Place::Portal(portal.named(name).gated(is_gated(thing)?)))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Class {
    Region,
    SafeZone,
    Portal,
    Spawn,
}

impl Class {
    pub(crate) fn named(name: &str) -> Option<Class> {
        match name.to_ascii_lowercase().replace([' ', '_', '-'], "").as_str() {
            "region" | "zone" => Some(Class::Region),
            "safe" | "safezone" => Some(Class::SafeZone),
            "warp" | "portal" => Some(Class::Portal),
            "spawn" => Some(Class::Spawn),
            _ => None,
        }
    }
}

pub(crate) enum Place {
    Region(Region),
    Portal(Portal),
    SpawnArea(SpawnArea),
    /// It has the class of a place but lacks these properties, so it may be the game's own.
    Incomplete(&'static str),
}

/// An object or entity that marks a place.
pub(crate) struct Marker<'a> {
    pub(crate) name: Option<&'a str>,
    /// What a region is called if it has no name.
    pub(crate) unnamed: &'a str,
    pub(crate) lookup: Lookup<'a>,
    pub(crate) area: &'a dyn Fn() -> Parsed<Area>,
    /// As a spawn area, it covers the whole map.
    pub(crate) is_everywhere: bool,
    /// The properties that may hold a spawn area's delay.
    pub(crate) delays: &'a [&'a str],
}

impl Marker<'_> {
    pub(crate) fn place(&self, class: Class) -> Parsed<Place> {
        match class {
            Class::Region => self.region(false),
            Class::SafeZone => self.region(true),
            Class::Portal => self.portal(),
            Class::Spawn => self.spawn_area(),
        }
    }

    fn region(&self, safe: bool) -> Parsed<Place> {
        let name = self.name.unwrap_or(self.unnamed);
        let region = match (self.area)()? {
            Area::Rect(rect) => Region::rect(name, rect),
            Area::Polygon(points) => Region::polygon(name, &points),
        };
        let safe = self.lookup.get("safe").map_or(Ok(safe), |value| truth("safe", value))?;
        Ok(Place::Region(region.safe(safe)))
    }

    fn portal(&self) -> Parsed<Place> {
        let lookup = self.lookup;
        let (map, tile) = match (
            lookup.get("dest_map"),
            lookup.number(&["dest_x"])?,
            lookup.number(&["dest_y"])?,
        ) {
            (Some(map), Some(x), Some(y)) => (map, Tile::new(x, y)),
            (map, ..) if is_gated(lookup)? => (map.unwrap_or_default(), Tile::new(0, 0)),
            _ => return Ok(Place::Incomplete("`dest_map`, `dest_x` and `dest_y`")),
        };
        let portal = Portal::new(box_around(&(self.area)()?), map_name(map), tile);
        named_and_gated(portal, self.name, lookup)
    }

    fn spawn_area(&self) -> Parsed<Place> {
        let monster = self.lookup.get("monster_id");
        // Many games mark where players start with this class too.
        let Some(count) = self.lookup.number(&["count", "max_beings"])?.or(monster.map(|_| 1))
        else {
            return Ok(Place::Incomplete("`count`, `max_beings` or `monster_id`"));
        };
        let mut area = SpawnArea::new(self.name.or(monster).unwrap_or("monster"), count);
        if !self.is_everywhere {
            area = area.within(box_around(&(self.area)()?));
        }
        if let Some(ms) = self.lookup.number::<u32>(self.delays)? {
            area = area.respawn_after(Duration::from_millis(ms.into()));
        }
        for (name, value) in self.lookup.all() {
            area = area.with_property(name.clone(), value.clone());
        }
        Ok(Place::SpawnArea(area))
    }
}

/// A property of type `file` gives a path, but a map is named after its file's stem.
pub(crate) fn map_name(destination: &str) -> &str {
    match destination.rsplit_once('.') {
        Some((path, extension))
            if ["tmx", "tmj", "json", "map"]
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known)) =>
        {
            path.rsplit(['/', '\\']).next().unwrap_or(path)
        }
        _ => destination,
    }
}

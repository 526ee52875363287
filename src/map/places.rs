//! What a map marks besides walls: regions, portals and spawn areas.

use std::sync::Arc;
use std::time::Duration;

use super::area::Area;
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;

pub(super) fn check_name(name: &str) -> Result<()> {
    within_limit("a name's length in bytes", name.len(), limits::NAME_BYTES)
}

fn check_rect(rect: Rect) -> Result<()> {
    if rect.width == 0 || rect.height == 0 {
        return Err(Error::Invalid("a rectangle must be at least 1 px wide and high".into()));
    }
    Ok(())
}

/// A named part of a map. The game is told who enters and leaves it. Regions may overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    name: Arc<str>,
    area: Area,
    safe: bool,
}

impl Region {
    /// A region of every tile that `rect` overlaps.
    pub fn rect(name: impl AsRef<str>, rect: Rect) -> Region {
        Region { name: name.as_ref().into(), area: Area::Rect(rect), safe: false }
    }

    /// A region of every tile whose centre is inside the polygon.
    pub fn polygon(name: impl AsRef<str>, points: &[Pos]) -> Region {
        Region { name: name.as_ref().into(), area: Area::Polygon(points.into()), safe: false }
    }

    /// Makes it a safe zone: a player who enters is bound to it, and can be sent back there.
    #[must_use]
    pub fn safe(self, safe: bool) -> Region {
        Region { safe, ..self }
    }

    /// The name that events give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a safe zone.
    pub fn is_safe(&self) -> bool {
        self.safe
    }

    /// The smallest rectangle around its shape.
    pub fn bounds(&self) -> Rect {
        self.area.bounds()
    }

    pub(crate) fn area(&self) -> &Area {
        &self.area
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_name(&self.name)?;
        match &self.area {
            Area::Rect(rect) => check_rect(*rect),
            Area::Polygon(points) if points.len() < 3 => {
                Err(Error::Invalid("a polygon needs at least 3 points".into()))
            }
            Area::Polygon(points) => {
                within_limit("a polygon's number of points", points.len(), limits::POLYGON_POINTS)
            }
        }
    }
}

/// Sends a player who steps into it to a tile of some map.
#[derive(Clone, Debug, PartialEq)]
pub struct Portal {
    area: Rect,
    destination_map: Arc<str>,
    destination: Tile,
}

impl Portal {
    /// A portal on every tile that `area` overlaps, which leads to the map with the given name.
    pub fn new(area: Rect, destination_map: impl AsRef<str>, destination: Tile) -> Portal {
        Portal { area, destination_map: destination_map.as_ref().into(), destination }
    }

    /// Where it is.
    pub fn area(&self) -> Rect {
        self.area
    }

    /// The name of the map that it leads to.
    pub fn destination_map(&self) -> &str {
        &self.destination_map
    }

    /// The tile on which a player arrives.
    pub fn destination(&self) -> Tile {
        self.destination
    }

    pub(super) fn check(&self) -> Result<()> {
        check_name(&self.destination_map)?;
        check_rect(self.area)
    }
}

/// Where monsters of one sort live, and how many.
#[derive(Clone, Debug, PartialEq)]
pub struct SpawnArea {
    name: Arc<str>,
    rect: Option<Rect>,
    count: u32,
    respawn: Option<Duration>,
}

impl SpawnArea {
    /// `count` monsters called `name`, anywhere on the map, that do not come back.
    pub fn new(name: impl AsRef<str>, count: u32) -> SpawnArea {
        SpawnArea { name: name.as_ref().into(), rect: None, count, respawn: None }
    }

    /// Spawns them only on tiles that `rect` overlaps.
    #[must_use]
    pub fn within(self, rect: Rect) -> SpawnArea {
        SpawnArea { rect: Some(rect), ..self }
    }

    /// Brings each back this long after it is killed.
    #[must_use]
    pub fn respawn_after(self, delay: Duration) -> SpawnArea {
        SpawnArea { respawn: Some(delay), ..self }
    }

    /// What the monsters are called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where they spawn; `None` is the whole map.
    pub fn rect(&self) -> Option<Rect> {
        self.rect
    }

    /// How many there are.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// How long one stays dead, if it comes back.
    pub fn respawn(&self) -> Option<Duration> {
        self.respawn
    }

    pub(super) fn check(&self) -> Result<()> {
        check_name(&self.name)?;
        within_limit("a spawn area's number of monsters", self.count as usize, limits::ENTITIES)?;
        self.rect.map_or(Ok(()), check_rect)
    }
}

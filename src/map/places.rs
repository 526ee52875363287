//! What a map marks besides walls: regions, portals and spawn areas.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::area::Area;
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;

/// The tiles that a map has named for portals to lead to.
pub(crate) type Entries = Arc<BTreeMap<Arc<str>, Tile>>;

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
    entry: Option<Arc<str>>,
    active: bool,
}

impl Portal {
    /// A portal on every tile that `area` overlaps, which leads to the map with the given name.
    pub fn new(area: Rect, destination_map: impl AsRef<str>, destination: Tile) -> Portal {
        let destination_map = destination_map.as_ref().into();
        Portal { area, destination_map, destination, entry: None, active: true }
    }

    /// A portal to whichever tile that map has as its [entry](crate::Map::entry) of this name.
    pub fn to_entry(
        area: Rect,
        destination_map: impl AsRef<str>,
        entry: impl AsRef<str>,
    ) -> Portal {
        let entry = Some(entry.as_ref().into());
        Portal { entry, ..Portal::new(area, destination_map, Tile::new(0, 0)) }
    }

    /// With false it moves nobody, and only tells the game where an exit is.
    #[must_use]
    pub fn active(self, active: bool) -> Portal {
        Portal { active, ..self }
    }

    /// Where it is.
    pub fn area(&self) -> Rect {
        self.area
    }

    /// The name of the map that it leads to.
    pub fn destination_map(&self) -> &str {
        &self.destination_map
    }

    /// The tile on which a player arrives, unless it has an [entry](Portal::entry).
    pub fn destination(&self) -> Tile {
        self.destination
    }

    /// The entry at which a player arrives, if it leads to one by name.
    pub fn entry(&self) -> Option<&str> {
        self.entry.as_deref()
    }

    /// Whether it moves the players who step into it.
    pub fn is_active(&self) -> bool {
        self.active
    }

    /// Where a player arrives on a map with these entries; none if it lacks the one that is named.
    pub(crate) fn landing(&self, entries: &Entries) -> Option<Tile> {
        self.entry().map_or(Some(self.destination), |name| entries.get(name).copied())
    }

    pub(super) fn check(&self) -> Result<()> {
        check_name(&self.destination_map)?;
        check_name(self.entry().unwrap_or_default())?;
        check_rect(self.area)
    }
}

/// Where monsters of one sort live, and how many. Comparing two leaves their properties out.
#[derive(Clone, Debug)]
pub struct SpawnArea {
    name: Arc<str>,
    rect: Option<Rect>,
    count: u32,
    respawn: Option<Duration>,
    properties: Arc<BTreeMap<Arc<str>, Arc<str>>>,
}

impl PartialEq for SpawnArea {
    fn eq(&self, other: &SpawnArea) -> bool {
        (&self.name, self.rect, self.count, self.respawn)
            == (&other.name, other.rect, other.count, other.respawn)
    }
}

impl SpawnArea {
    /// `count` monsters called `name`, anywhere on the map, that do not come back.
    pub fn new(name: impl AsRef<str>, count: u32) -> SpawnArea {
        let (name, properties) = (name.as_ref().into(), Arc::default());
        SpawnArea { name, rect: None, count, respawn: None, properties }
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

    /// Gives it a property, which means something only to the game.
    #[must_use]
    pub fn with_property(
        mut self,
        name: impl Into<Arc<str>>,
        value: impl Into<Arc<str>>,
    ) -> SpawnArea {
        Arc::make_mut(&mut self.properties).insert(name.into(), value.into());
        self
    }

    /// The value of a property such as `monster_id`, as text. The name may be in any case.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// The names and values of all its properties, in the order of the names.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().map(|(name, value)| (&**name, &**value))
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

    #[cfg(feature = "tiled")]
    pub(super) fn anywhere(self) -> SpawnArea {
        SpawnArea { rect: None, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        check_name(&self.name)?;
        within_limit("a spawn area's number of monsters", self.count as usize, limits::ENTITIES)?;
        self.rect.map_or(Ok(()), check_rect)
    }
}

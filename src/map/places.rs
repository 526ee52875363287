//! What a map marks besides walls: regions and spawn areas.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::area::Area;
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Pos, Rect};
use crate::base::limits;
use crate::base::portal::{check_name, check_rect};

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

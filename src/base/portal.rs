//! A way from one map to another.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Rect, Tile};
use crate::base::limits;

/// The tiles that a map has named for portals to lead to.
pub(crate) type Entries = Arc<BTreeMap<Arc<str>, Tile>>;

pub(crate) fn check_name(name: &str) -> Result<()> {
    within_limit("a name's length in bytes", name.len(), limits::NAME_BYTES)
}

pub(crate) fn check_rect(rect: Rect) -> Result<()> {
    if rect.width == 0 || rect.height == 0 {
        return Err(Error::Invalid("a rectangle must be at least 1 px wide and high".into()));
    }
    Ok(())
}

/// Sends a player who steps into it to a tile of some map, or asks the game.
///
/// Comparing two leaves their names out, unless they are gated.
#[derive(Clone, Debug)]
pub struct Portal {
    name: Arc<str>,
    area: Rect,
    destination_map: Arc<str>,
    destination: Tile,
    entry: Option<Arc<str>>,
    active: bool,
    gated: bool,
}

impl PartialEq for Portal {
    fn eq(&self, other: &Portal) -> bool {
        let Portal { name, area, destination_map, destination, entry, active, gated } = self;
        (area, destination_map, destination, entry)
            == (&other.area, &other.destination_map, &other.destination, &other.entry)
            && (*active, *gated) == (other.active, other.gated)
            && (!gated || *name == other.name)
    }
}

impl Portal {
    /// A portal on every tile that `area` overlaps, which leads to the map with the given name.
    pub fn new(area: Rect, destination_map: impl AsRef<str>, destination: Tile) -> Portal {
        let (name, destination_map) = (Arc::default(), destination_map.as_ref().into());
        Portal { name, area, destination_map, destination, entry: None, active: true, gated: false }
    }

    /// A [gated](Portal::gated) portal that names no destination.
    pub fn gate(name: impl AsRef<str>, area: Rect) -> Portal {
        Portal::new(area, "", Tile::new(0, 0)).named(name).gated(true)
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

    /// Gives it a name, by which the game knows it in events and removes it.
    #[must_use]
    pub fn named(self, name: impl AsRef<str>) -> Portal {
        Portal { name: name.as_ref().into(), ..self }
    }

    /// With true it moves nobody, and raises [`Event::AtPortal`](crate::Event::AtPortal) for whoever
    /// steps into it. No other portal takes anyone on its tiles.
    #[must_use]
    pub fn gated(self, gated: bool) -> Portal {
        Portal { gated, ..self }
    }

    /// Empty if it has none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the game decides who passes.
    pub fn is_gated(&self) -> bool {
        self.gated
    }

    /// Where it is.
    pub fn area(&self) -> Rect {
        self.area
    }

    /// The name of the map that it leads to. That of a gate may be empty.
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

    /// Whether stepping into it does anything.
    pub fn is_active(&self) -> bool {
        self.active
    }

    /// Where a player arrives on a map with these entries; none if it lacks the one that is named.
    pub(crate) fn landing(&self, entries: &Entries) -> Option<Tile> {
        self.entry().map_or(Some(self.destination), |name| entries.get(name).copied())
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_name(&self.name)?;
        check_name(&self.destination_map)?;
        check_name(self.entry().unwrap_or_default())?;
        check_rect(self.area)
    }
}

//! The portals of a set of maps that would not take a player anywhere good.

use std::collections::HashMap;
use std::fmt;

use crate::{Map, Portal, Pos, Tile};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::tools::cli) enum Trouble {
    NoMap,
    NoEntry,
    OffMap(Tile),
    Wall(Tile),
}

pub(in crate::tools::cli) struct BrokenPortal<'a> {
    /// The name of the map that it is on, and its first tile there.
    pub(in crate::tools::cli) map: &'a str,
    at: Tile,
    pub(in crate::tools::cli) portal: &'a Portal,
    pub(in crate::tools::cli) trouble: Trouble,
}

/// `maps` are all that are open, each with the name that it is open under.
pub(in crate::tools::cli) fn broken_portals<'a>(
    maps: &[(&'a str, &'a Map)],
) -> Vec<BrokenPortal<'a>> {
    let by_name: HashMap<&str, &Map> = maps.iter().copied().collect();
    let trouble = |portal: &Portal| {
        let Some(target) = by_name.get(portal.destination_map()) else {
            return Some(Trouble::NoMap);
        };
        match portal.landing(target.entries()) {
            None => Some(Trouble::NoEntry),
            Some(tile) if target.check_tile(tile).is_err() => Some(Trouble::OffMap(tile)),
            Some(tile) => target.is_blocked(tile).then_some(Trouble::Wall(tile)),
        }
    };
    let portals =
        maps.iter().flat_map(|&(name, map)| map.portals().iter().map(move |it| (name, map, it)));
    // The game decides where a gate leads.
    let broken = portals.filter(|it| !it.2.is_gated()).filter_map(|(name, map, portal)| {
        let at = map.tile_of(Pos::new(portal.area().x, portal.area().y));
        Some(BrokenPortal { map: name, at, portal, trouble: trouble(portal)? })
    });
    broken.collect()
}

impl fmt::Display for BrokenPortal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Tile { x, y }, to) = (self.at, self.portal.destination_map());
        write!(f, "portal at tile ({x}, {y}) of {:?} leads ", self.map)?;
        match self.trouble {
            Trouble::NoMap => write!(f, "nowhere: no map named {to:?} is open"),
            Trouble::NoEntry => {
                write!(
                    f,
                    "nowhere: {to:?} has no entry {:?}",
                    self.portal.entry().unwrap_or_default()
                )
            }
            Trouble::OffMap(Tile { x, y }) => write!(f, "nowhere: {to:?} has no tile ({x}, {y})"),
            Trouble::Wall(Tile { x, y }) => write!(f, "into a wall: tile ({x}, {y}) of {to:?}"),
        }
    }
}

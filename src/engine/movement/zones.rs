//! A map's regions, hazards and portals by place, so that a move looks only at those around it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::hazard::LiveHazard;
use crate::base::geom::{Pos, Rect};
use crate::base::trie::{Entry, Summary, Trie};
use crate::map::{Portal, Region};

/// The bits of a key below the place. They say in which order a move meets the zones on one tile.
const ORDER_BITS: u32 = 72;

#[derive(Debug)]
pub(crate) struct NamedRegion {
    /// Shared with its events.
    pub(crate) name: Arc<str>,
    pub(crate) region: Region,
    /// Rises with each region that its map gets.
    pub(super) number: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Zone {
    Region(Arc<NamedRegion>),
    Hazard(Arc<LiveHazard>),
    /// With its number among the map's portals.
    Portal(u64, Arc<Portal>),
}

impl Zone {
    fn order(&self) -> u128 {
        let (rank, number) = match self {
            Zone::Region(region) => (0, region.number),
            Zone::Hazard(hazard) => (1, hazard.id.0),
            Zone::Portal(number, _) => (2, *number),
        };
        rank << 64 | u128::from(number)
    }

    fn is(&self, other: &Zone) -> bool {
        match (self, other) {
            (Zone::Region(a), Zone::Region(b)) => Arc::ptr_eq(a, b),
            (Zone::Hazard(a), Zone::Hazard(b)) => Arc::ptr_eq(a, b),
            (Zone::Portal(_, a), Zone::Portal(_, b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// A box, by its first and last pixel.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) first: Pos,
    pub(crate) last: Pos,
}

impl Bounds {
    pub(crate) fn of(rect: Rect) -> Bounds {
        Bounds { first: Pos::new(rect.x, rect.y), last: rect.last() }
    }

    #[inline]
    fn around(a: Pos, b: Pos) -> Bounds {
        Bounds { first: a, last: a }.join(Bounds { first: b, last: b })
    }

    #[inline]
    fn touches(self, other: &Bounds) -> bool {
        (self.first.x <= other.last.x)
            & (other.first.x <= self.last.x)
            & (self.first.y <= other.last.y)
            & (other.first.y <= self.last.y)
    }

    pub(crate) fn contains(self, pos: Pos) -> bool {
        self.touches(&Bounds { first: pos, last: pos })
    }

    /// The bits of its middle's coordinates in turns, so that keys which are close are of places
    /// which are close.
    fn place(self) -> u128 {
        let (x, y) = (self.first.x.midpoint(self.last.x), self.first.y.midpoint(self.last.y));
        let spread = |value: i32| (0..20).map(|bit| (value as u64 & 1 << bit) << bit).sum::<u64>();
        u128::from(spread(y) << 1 | spread(x))
    }
}

impl Summary for Bounds {
    #[inline]
    fn join(self, other: Bounds) -> Bounds {
        Bounds {
            first: Pos::new(self.first.x.min(other.first.x), self.first.y.min(other.first.y)),
            last: Pos::new(self.last.x.max(other.last.x), self.last.y.max(other.last.y)),
        }
    }
}

fn key(tiles: Rect, zone: &Zone) -> u128 {
    Bounds::of(tiles).place() << ORDER_BITS | zone.order()
}

#[derive(Clone, Default)]
pub(crate) struct Zones(Trie<Zone, Bounds>);

impl Zones {
    /// `tiles` is the zone's box, grown to whole tiles and cut to the map.
    pub(super) fn add(&mut self, tiles: Rect, zone: Zone) {
        let (key, summary) = (key(tiles, &zone), Bounds::of(tiles));
        self.0.insert_entry(Entry { key, summary, value: zone });
    }

    pub(super) fn remove(&mut self, tiles: Rect, zone: &Zone) {
        self.0.remove(key(tiles, zone));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `test` holds for any zone that the line's bounding box touches.
    #[inline]
    pub(crate) fn any_near<'a>(
        &'a self,
        (from, to): (Pos, Pos),
        mut test: impl FnMut(&'a Zone) -> bool,
    ) -> bool {
        let line = Bounds::around(from, to);
        self.0.any(|bounds| line.touches(bounds), |entry| test(&entry.value))
    }

    /// The zones that the line's bounding box touches: regions, hazards and portals, oldest first.
    pub(crate) fn near(&self, line: (Pos, Pos)) -> SmallVec<[&Zone; 32]> {
        let mut near = SmallVec::<[&Zone; 32]>::new();
        self.any_near(line, |zone| {
            near.push(zone);
            false
        });
        near.sort_unstable_by_key(|zone| zone.order());
        near
    }

    /// Visits those that only one of the two has, with their boxes. It costs in proportion to the
    /// edits between them.
    pub(crate) fn for_each_change(&self, old: &Zones, mut visit: impl FnMut(&Zone, Bounds)) {
        let mut kept = self.0.len();
        self.0.for_each_not_in(&old.0, Zone::is, |added| {
            kept -= 1;
            visit(&added.value, added.summary);
        });
        if kept < old.0.len() {
            old.0.for_each_not_in(&self.0, Zone::is, |gone| visit(&gone.value, gone.summary));
        }
    }
}

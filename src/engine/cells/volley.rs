//! A map's projectiles, as a snapshot has them.

use super::shelves::Shelves;
use super::{Grid, Window};
use crate::base::geom::Pos;
use crate::base::projectile::{Ending, Launch, Projectile, ProjectileId};
use crate::sync::Buffer;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Flight {
    pub(crate) id: ProjectileId,
    pub(crate) given: Projectile,
    /// The world's time at which it was at its start. Tick n runs from n - 1 tick lengths to n.
    born_ms: i64,
    pub(crate) lasts_micros: i64,
    /// Its age at the end of `leg`.
    flown_ms: u32,
    /// The stretch of its latest tick, which may run into a wall or off the map.
    pub(crate) leg: (Pos, Pos),
    /// It has ended, and is dropped at the next publish.
    pub(crate) is_over: bool,
}

impl Flight {
    /// One that is as far as `launch` says at the world's time `now_ms`.
    pub(crate) fn new(launch: &Launch, now_ms: i64) -> Flight {
        let (&Launch { id, projectile: given, flown_ms, .. }, pos) = (launch, launch.pos());
        let (born_ms, lasts_micros) = (now_ms - i64::from(flown_ms), given.lasts_micros());
        Flight { id, given, born_ms, lasts_micros, flown_ms, leg: (pos, pos), is_over: false }
    }

    /// What would launch it again where it is, but for those that it has pierced.
    pub(crate) fn relaunch(&self) -> Launch {
        Launch { flown_ms: self.flown_ms, ..Launch::new(self.id, self.given) }
    }

    #[inline]
    pub(crate) fn age_at(&self, now_ms: i64) -> i64 {
        now_ms - self.born_ms
    }

    #[inline]
    pub(crate) fn pos_at(&self, age_ms: i64) -> Pos {
        self.given.after_micros(age_ms.saturating_mul(1000).min(self.lasts_micros))
    }

    #[inline]
    pub(crate) fn fly_until(&mut self, now_ms: i64) {
        self.flown_ms = self.age_at(now_ms).clamp(0, u32::MAX.into()) as u32;
        self.leg = (self.leg.1, self.pos_at(self.flown_ms.into()));
    }

    #[inline]
    pub(crate) fn is_spent(&self) -> bool {
        i64::from(self.flown_ms) * 1000 >= self.lasts_micros
    }

    /// The first and last pixel of a box that reaches `margin` beyond its leg.
    #[inline]
    pub(crate) fn bounds(&self, margin: i32) -> (Pos, Pos) {
        let (a, b) = self.leg;
        (
            Pos::new(a.x.min(b.x) - margin, a.y.min(b.y) - margin),
            Pos::new(a.x.max(b.x) + margin, a.y.max(b.y) + margin),
        )
    }

    /// It is seen by those whose windows have any of these.
    #[inline]
    pub(crate) fn blocks(&self, grid: &Grid) -> Window {
        grid.blocks_under(self.bounds(0))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Volley {
    /// By id. Some will turn out to end in this very tick.
    pub(crate) flights: Buffer<Flight>,
    /// Those that have ended since the last snapshot, by id.
    endings: Buffer<Ending>,
    /// The index and the layers of each flight, if `is_indexed`.
    index: Shelves<(u32, u32)>,
    is_indexed: bool,
}

impl Volley {
    pub(crate) fn is_empty(&self) -> bool {
        self.flights.is_empty() && self.endings.is_empty()
    }

    /// With a grid, searches are quick.
    pub(crate) fn fill(&mut self, flights: &[Flight], endings: &[Ending], grid: Option<&Grid>) {
        self.flights.copy_from(flights);
        self.endings.copy_from(endings);
        self.is_indexed = grid.is_some();
        if let Some(grid) = grid {
            for (index, flight) in (0..).zip(flights) {
                self.index.put(flight.blocks(grid), (index, flight.given.is_in));
            }
            self.index.file((grid.cols(), grid.rows()), grid.belt_shift + 1);
        }
    }

    pub(crate) fn ending(&self, id: ProjectileId) -> Option<&Ending> {
        self.endings.binary_search_by_key(&id, |it| it.id).ok().map(|at| &self.endings[at])
    }

    /// Visits the index and the layers of each flight that has a block in `window`, in no order.
    pub(crate) fn for_each_in(&self, grid: &Grid, window: Window, mut visit: impl FnMut(u32, u32)) {
        if self.is_indexed {
            return self.index.for_each_touching(window, |(index, layers)| visit(index, layers));
        }
        let inside = (0..).zip(self.flights.iter()).filter(|it| it.1.blocks(grid).overlaps(window));
        inside.for_each(|(index, flight)| visit(index, flight.given.is_in));
    }
}

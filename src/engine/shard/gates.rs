//! The portals at which the game decides: gated ones, and any that an NPC or a monster reaches.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Shard;
use super::parts::flag;
use crate::base::event::Event;
use crate::base::geom::{Pos, Tile};
use crate::engine::movement::Zone;
use crate::map::{Area, Portal};

/// One step's way past the portals that are near it.
pub(super) struct Approach<'a> {
    /// Each that does not take the walker, and whether the walker has been on it.
    closed: SmallVec<[(&'a Arc<Portal>, bool); 4]>,
    tile_size: (u32, u32),
    end: Pos,
}

impl<'a> Approach<'a> {
    /// With `is_taken`, portals that are not gated take the walker.
    pub(super) fn new(
        near: &[&'a Zone],
        is_taken: bool,
        (start, tile_size): (Tile, (u32, u32)),
        end: Pos,
    ) -> Approach<'a> {
        let closed = near.iter().filter_map(|&zone| match zone {
            Zone::Portal(_, it) if it.is_gated() || !is_taken => {
                Some((it, Area::Rect(it.area()).covers(start, tile_size)))
            }
            _ => None,
        });
        Approach { closed: closed.collect(), tile_size, end }
    }
}

impl Shard {
    /// Tells the game of those that the walker steps into at `tile`, and says whether any is there.
    #[inline]
    pub(super) fn knock(&mut self, slot: u32, approach: &mut Approach<'_>, tile: Tile) -> bool {
        let mut is_barred = false;
        for (portal, was_on) in &mut approach.closed {
            let is_on = Area::Rect(portal.area()).covers(tile, approach.tile_size);
            if is_on && !std::mem::replace(was_on, true) {
                self.emit(Event::AtPortal {
                    entity: self.store.entity(slot),
                    pilot: self.pilot_of(slot).map(|pilot| self.store.entity(pilot)),
                    map: self.instance.id,
                    pos: approach.end,
                    portal: Arc::clone(portal),
                });
            }
            is_barred |= is_on;
        }
        is_barred
    }

    /// A player that has the steering of the entity.
    fn pilot_of(&self, slot: u32) -> Option<u32> {
        let is_player = |it: u32| self.store.bodies[it as usize].is(flag::PLAYER);
        let steers = |&it: &u32| self.ride_of(it).is_some_and(|ride| ride.steers);
        let mut steering = self.riders_of(slot).filter(steers);
        steering.find_map(|it| if is_player(it) { Some(it) } else { self.pilot_of(it) })
    }
}

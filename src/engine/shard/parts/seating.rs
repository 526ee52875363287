//! Takes players' viewers from their bodies for the making of frames, and gives them back.

use std::ops::Range;

use super::{Body, flag};
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Belt, Block, Grid};
use crate::engine::view::{Seat, Viewer};
use crate::sync::Place;

/// Few enough for their viewers to stay in the cache.
pub(super) const SEATS_AT_ONCE: usize = 128;

/// The blocks and slots of a run of a belt's players.
#[inline]
pub(super) fn players_of(
    belt: &Belt,
    run: Range<usize>,
) -> impl ExactSizeIterator<Item = (Block, u32)> {
    belt.cells.players[run].iter().map(|&player| (belt.block_of(player), player.slot()))
}

/// The seats of the players whose frames are being made.
#[derive(Default)]
pub(super) struct Seating {
    pub(super) seats: Vec<Seat>,
    /// The indexes of those that may not be plain viewers.
    unusual: Vec<u32>,
}

impl Seating {
    /// Adds a seat for each of these players that takes one. They come by belt and column. Each is at a
    /// random place in memory, so the loads are in short loops without branches, where they overlap.
    #[inline]
    pub(super) fn add(
        &mut self,
        players: impl ExactSizeIterator<Item = (Block, u32)>,
        strip: usize,
        bodies: &mut [Body],
    ) {
        let (first, known) = (self.seats.len(), self.unusual.len());
        self.unusual.resize(known + players.len(), 0);
        let (unusual, mut count, mut is_all_seated) = (&mut self.unusual[known..], 0, true);
        self.seats.extend((first as u32..).zip(players).map(|(index, (block, slot))| {
            let (body, place) = (&bodies[slot as usize], Place::new(strip, slot));
            unusual[count] = index;
            count += usize::from(body.is(flag::OWN_FRAME));
            is_all_seated &= body.takes_a_seat();
            Seat { address: body.address, viewer: None, block, place, outlet: body.outlet }
        }));
        self.unusual.truncate(known + count);
        let body_of = |seat: &Seat| seat.place.slot() as usize;
        if !is_all_seated {
            self.seats
                .extract_if(first.., |seat| !bodies[body_of(seat)].takes_a_seat())
                .for_each(drop);
            self.unusual.truncate(known);
            let unusual = (first..self.seats.len())
                .filter(|&it| bodies[body_of(&self.seats[it])].is(flag::OWN_FRAME));
            self.unusual.extend(unusual.map(|it| it as u32));
        }
        for &index in &self.unusual[known..] {
            let seat = &mut self.seats[index as usize];
            seat.viewer = bodies[body_of(seat)].extra().viewer.take();
            seat.viewer.as_deref().into_iter().for_each(prefetch);
        }
    }

    /// The viewers that it has taken from their bodies, each with its slot.
    pub(super) fn viewers(&self) -> impl Iterator<Item = (u32, &Viewer)> {
        let seats = self.unusual.iter().map(|&index| &self.seats[index as usize]);
        seats.filter_map(|seat| Some((seat.place.slot(), seat.viewer.as_deref()?)))
    }

    /// Empties the seats, and says whether more is owed to any.
    #[inline]
    pub(super) fn give_back(&mut self, bodies: &mut [Body], grid: &Grid) -> bool {
        let mut is_owed = false;
        for index in self.unusual.drain(..) {
            let seat = &mut self.seats[index as usize];
            let (body, Some(viewer)) =
                (&mut bodies[seat.place.slot() as usize], seat.viewer.take())
            else {
                continue;
            };
            is_owed |= viewer.is_owed();
            body.set(flag::OWN_FRAME, !viewer.is_plain(grid));
            body.extra().viewer = Some(viewer);
        }
        self.seats.clear();
        is_owed
    }
}

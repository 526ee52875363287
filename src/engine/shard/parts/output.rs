//! Makes the frames of a shard's players, and hands them to their outlets.

use super::{Body, flag};
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Belt, Grid, State};
use crate::engine::shard::shared::{Instance, Outlets};
use crate::engine::view::{Burst, Composer, Leaver, Lookout, Progress, Seat, Stage, Viewer};
use crate::sync::{Place, Pool, Shared};
use crate::wire::Batch;

/// Few enough for their viewers to stay in the cache.
const SEATS_AT_ONCE: usize = 128;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) progress: Progress,
    pub(crate) composer: Composer,
    pub(crate) lookout: Lookout,
    seating: Seating,
    /// Someone may need a frame, or a watcher its events, even if no shard has published.
    pub(crate) is_due: bool,
    pub(crate) batches: Pool<Batch>,
    /// The last tick's, for a driver that takes the game's frames itself.
    pub(crate) kept: Option<Shared<Batch>>,
    pub(crate) leavers: Vec<Leaver>,
    pub(crate) ended: Vec<(u16, u64)>,
    /// The outlets that had no room.
    muted: Vec<u16>,
}

impl Output {
    pub(crate) fn end(&mut self, outlet: u16, address: u64) {
        self.ended.push((outlet, address));
    }

    pub(crate) fn note_muted(&mut self, outlet: u16) {
        if !self.muted.contains(&outlet) {
            self.muted.push(outlet);
        }
    }

    pub(crate) fn is_clear(&self) -> bool {
        self.ended.is_empty() && self.leavers.is_empty()
    }

    /// Whether it owes no one anything. A new one would then do in its place.
    pub(crate) fn is_idle(&self, outlets: &Outlets) -> bool {
        let is_closed = |&outlet: &u16| outlets.get(outlet).is_none_or(|it| it.is_closed());
        !self.is_due && self.is_clear() && self.muted.iter().all(is_closed)
    }

    pub(crate) fn unmute(&mut self, outlets: &Outlets, bodies: &mut [Body]) {
        let has_room = |outlet: &mut u16| outlets.get(*outlet).is_some_and(|it| it.has_room());
        for outlet in self.muted.extract_if(.., has_room) {
            for body in bodies.iter_mut().filter(|it| it.is(flag::MUTED) && it.outlet == outlet) {
                body.flags = body.flags & !flag::MUTED | flag::OWN_FRAME;
                self.is_due = true;
            }
        }
    }

    /// The players of an outlet that has no room start afresh once it has: no queue grows, and no
    /// client holds a view with a frame missing.
    pub(crate) fn deliver(
        &mut self,
        batch: &Shared<Batch>,
        outlets: &Outlets,
        bodies: &mut [Body],
    ) {
        let last = batch.ended.iter().map(|&(outlet, _)| usize::from(outlet) + 1).max();
        for outlet in 0..batch.frames.len().max(last.unwrap_or(0)) as u16 {
            let ended = batch.ended.iter().filter(|it| it.0 == outlet);
            let has_news = !batch.addressed_to(outlet).is_empty() || ended.clone().next().is_some();
            let Some(inlet) = outlets.get(outlet).filter(|_| has_news) else { continue };
            if inlet.send(batch) {
                continue;
            }
            self.ended.extend(ended.filter(|_| !inlet.is_closed()));
            self.note_muted(outlet);
            for body in bodies.iter_mut().filter(|it| it.is(flag::LINKED) && it.outlet == outlet) {
                body.set(flag::MUTED, true);
                body.edit_viewer(Viewer::restart);
            }
        }
    }

    pub(crate) fn compose(
        &mut self,
        (stage, instance, strip): (&Stage<'_>, &Instance, usize),
        (state, bodies): (&State, &mut [Body]),
        (batch, outlets): (&mut Batch, &Outlets),
    ) {
        let pressure = |outlet| outlets.pressure(outlet);
        let mut burst = Burst::new(&pressure);
        for (index, belt) in state.belts.iter().enumerate() {
            self.seating.add(belt, strip, bodies);
            if self.seating.seats.len() >= SEATS_AT_ONCE || index + 1 == state.belts.len() {
                self.composer.compose(
                    stage,
                    (&mut self.seating.seats, &mut burst),
                    batch,
                    |row, work| instance.count_work(row, work),
                );
                self.is_due |= self.seating.give_back(bodies, &instance.grid);
            }
        }
        self.leavers.drain(..).for_each(|leaver| Composer::see_off(stage, &leaver, batch));
    }
}

/// The seats of the players whose frames are being made.
#[derive(Default)]
struct Seating {
    seats: Vec<Seat>,
    /// The indexes of those that may not be plain viewers.
    unusual: Vec<u32>,
}

impl Seating {
    /// Adds a seat for each of the belt's players that has a client. Each player is at a random place in
    /// memory, so the loads are in short loops without branches, where they overlap.
    #[inline]
    fn add(&mut self, belt: &Belt, strip: usize, bodies: &mut [Body]) {
        let (players, first, known) =
            (&belt.cells.players[..], self.seats.len(), self.unusual.len());
        self.unusual.resize(known + players.len(), 0);
        let (unusual, mut count, mut is_all_served) = (&mut self.unusual[known..], 0, true);
        self.seats.extend((first as u32..).zip(players).map(|(index, &player)| {
            let (body, place) = (&bodies[player.slot() as usize], Place::new(strip, player.slot()));
            unusual[count] = index;
            count += usize::from(body.is(flag::OWN_FRAME));
            is_all_served &= body.is_served();
            Seat {
                address: body.address,
                viewer: None,
                block: belt.block_of(player),
                place,
                outlet: body.outlet,
            }
        }));
        self.unusual.truncate(known + count);
        let body_of = |seat: &Seat| seat.place.slot() as usize;
        if !is_all_served {
            self.seats
                .extract_if(first.., |seat| !bodies[body_of(seat)].is_served())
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

    /// Empties the seats, and says whether more is owed to any.
    #[inline]
    fn give_back(&mut self, bodies: &mut [Body], grid: &Grid) -> bool {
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

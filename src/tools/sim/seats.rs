//! Who rides what, as the ledger has it.

use std::collections::BTreeMap;

use super::ledger::Seat;
use crate::base::geom::Pos;

/// Each rider's seat after all the ops so far, by its id.
#[derive(Default)]
pub(super) struct Seats(pub(super) BTreeMap<usize, Seat>);

impl Seats {
    pub(super) fn carrier_of(&self, id: usize) -> Option<usize> {
        self.0.get(&id).map(|seat| seat.carrier.0 as usize)
    }

    pub(super) fn lead_of(&self, id: usize) -> usize {
        self.carrier_of(id).map_or(id, |carrier| self.lead_of(carrier))
    }

    pub(super) fn riders_of(&self, id: usize) -> impl Iterator<Item = (usize, Seat)> {
        self.0.iter().filter(move |it| it.1.carrier.0 as usize == id).map(|(&id, &seat)| (id, seat))
    }

    /// The entity and all who ride it.
    pub(super) fn group_of(&self, id: usize) -> Vec<usize> {
        [id].into_iter().chain(self.riders_of(id).flat_map(|it| self.group_of(it.0))).collect()
    }

    /// Whom the steps of `id` move, and how far from that one it sits.
    pub(super) fn helm_of(
        &self,
        id: usize,
        is_rooted: &dyn Fn(usize) -> bool,
    ) -> Option<(usize, Pos)> {
        let Some(seat) = self.0.get(&id) else { return Some((id, Pos::default())) };
        (seat.steers && !is_rooted(id)).then_some(())?;
        let (lead, offset) = self.helm_of(seat.carrier.0 as usize, is_rooted)?;
        Some((lead, seat.on(offset)))
    }
}

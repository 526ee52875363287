//! Keeps riders on their seats in a view from which something is kept back.
//!
//! Level of detail, a budget and a pause delay each entity by itself. Wherever that would leave a client
//! with a rider off its seat, both the rider and its carrier are brought up to date.

use super::cap::Field;
use crate::base::ride::Ride;
use crate::engine::cells::{Parts, Scene, Seen};
use crate::engine::sight::Survey;
use crate::engine::view::pen::Pen;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::List;
use crate::sync::Place;

/// An index into a client's `told`, and past its end into `pinned`.
type At = usize;

#[derive(Default)]
pub(super) struct Seats {
    /// Each rider that the client holds, and its carrier's handle.
    riders: Vec<(u32, At, Place)>,
    /// Those whose carriers it holds too: the rider, then the carrier.
    pairs: Vec<([(At, Place); 2], Ride)>,
}

fn entry(list: &mut List, at: At) -> &mut Told {
    let count = list.told.len();
    if at < count { &mut list.told[at] } else { &mut list.pinned[at - count] }
}

impl Seats {
    /// Call it once the list has all else that the frame says. `last` is the last frame's scene.
    #[inline(never)]
    pub(super) fn mend(
        &mut self,
        field: &Field<'_, '_>,
        (me, list): (Seen<'_>, &mut List),
        last: &Scene,
        pen: &mut Pen<'_>,
    ) {
        self.find_pairs(field, me, list);
        let (scene, grid) = (field.stage.now.parts, field.stage.now.grid);
        let last = Survey { parts: last, ..field.stage.now };
        // Bringing one pair up to date can part another that shares an entity with it.
        let mut has_told = true;
        while std::mem::take(&mut has_told) {
            for (pair, ride) in &self.pairs {
                let [rider, carrier] = pair.map(|(at, _)| entry(list, at).pos());
                // A list has no heights, so with poses the two may lag only together, and only if
                // they were a pair in the last frame too.
                let is_apart = field.stage.tells_poses() && {
                    let lags = pair
                        .map(|(at, place)| entry(list, at).has_moved(Told::of(scene.at(place))));
                    let then = last.find(entry(list, pair[0].0).entity());
                    let old = then.and_then(|it| it.profile().traits().ride);
                    lags[0] != lags[1] || lags[0] && old.is_none_or(|it| it.carrier != ride.carrier)
                };
                if is_apart || rider != grid.nearest(ride.seat(carrier)) {
                    for &(at, place) in pair {
                        let (held, seen) = (entry(list, at), scene.at(place));
                        has_told |= held.differs(Told::of(seen));
                        pen.catch_up(held, seen);
                    }
                }
            }
        }
    }

    fn find_pairs(&mut self, field: &Field<'_, '_>, me: Seen<'_>, list: &List) {
        let (now, crowd) = (&field.stage.now, &*field.crowd);
        let ride_at = |place| now.parts.at(place).profile().traits().ride;
        let told = list.told.iter().map(|it| &crowd.entries[crowd.find(it.handle())]).enumerate();
        let pinned = [me].into_iter().chain(now.pinned(me)).filter_map(|seen| {
            let at = list.pinned.iter().position(|it| it.is_same_entity(Told::of(seen)))?;
            Some((list.told.len() + at, seen.place))
        });
        let riding =
            told.filter(|it| it.1.rides).map(|(at, entry)| (at, entry.place)).chain(pinned);
        self.riders.clear();
        self.riders.extend(
            riding.filter_map(|(at, place)| Some((ride_at(place)?.carrier.handle, at, place))),
        );
        self.pairs.clear();
        if self.riders.is_empty() {
            return;
        }
        self.riders.sort_unstable();
        for (at, held) in list.told.iter().chain(&list.pinned).enumerate() {
            let first = self.riders.partition_point(|it| it.0 < held.handle());
            for &(_, rider, place) in
                self.riders[first..].iter().take_while(|it| it.0 == held.handle())
            {
                let pair = |(carrier, ride): (Seen<'_>, Ride)| {
                    ([(rider, place), (at, carrier.place)], ride)
                };
                self.pairs.extend(now.parts.at(place).carrier().map(pair));
            }
        }
    }
}

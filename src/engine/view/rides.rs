//! What rides what, for the clients that ask. A client is told of a ride while it holds both entities, so
//! a rider gives away nothing about a hidden carrier.

use crate::engine::cells::{Grid, Scene, Seen, Spot};
use crate::engine::sight::{Lens, Survey};
use crate::wire::Draft;

/// A handle and a life.
type Identity = (u32, u32);

/// A ride as a client holds it. One that differs in anything is another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    carrier: Identity,
    rider: Identity,
    offset: (i32, i32),
    steers: bool,
}

/// Where a ride's carrier is, and its rider.
type Ends = [Spot; 2];

fn shows(lens: Lens, [carrier, rider]: Ends) -> bool {
    lens.shows(carrier) && lens.shows(rider)
}

impl Link {
    pub(super) fn of(rider: Seen<'_>, grid: &Grid) -> Option<(Link, Ends)> {
        let (carrier, ride) = rider.carrier()?;
        let ends = [carrier.spot(grid), rider.spot(grid)];
        let [carrier, rider] = [carrier, rider].map(|it| (it.profile().handle, it.profile().life));
        Some((Link { carrier, rider, offset: ride.offset, steers: ride.steers }, ends))
    }

    fn tell(&self, draft: &mut Draft) {
        draft.ride([self.rider.0, self.carrier.0], self.offset, self.steers);
    }
}

/// Leaves of `links` those whose carriers are among `held`, sorted.
pub(super) fn keep_carried(links: &mut Vec<Link>, held: impl Iterator<Item = Identity>) {
    let count = links.len();
    links.sort_unstable();
    for carrier in held.take_while(|_| count > 0) {
        let first = links[..count].partition_point(|it| it.carrier < carrier);
        let aboard = links[first..count].iter().take_while(|it| it.carrier == carrier).count();
        links.extend_from_within(first..first + aboard);
    }
    links.drain(..count);
    links.sort_unstable();
}

/// Makes `links` the rides that `lens` shows, sorted.
pub(super) fn list_shown(survey: &Survey<'_, Scene>, lens: Lens, links: &mut Vec<Link>) {
    links.clear();
    if lens != Lens::BLIND && survey.parts.has_riders() {
        survey.for_each_shown(lens, |seen| {
            let link = Link::of(seen, survey.grid).filter(|it| shows(lens, it.1));
            links.extend(link.map(|it| it.0));
        });
        links.sort_unstable();
    }
}

/// Both are sorted.
pub(super) fn tell_difference(held: &[Link], due: &[Link], draft: &mut Draft) {
    if held != due {
        let ended = held.iter().filter(|it| due.binary_search(it).is_err());
        ended.for_each(|it| draft.ride_ended(it.rider.0));
        due.iter().filter(|it| held.binary_search(it).is_err()).for_each(|it| it.tell(draft));
    }
}

/// A ride that has begun or ended since the last scene, or come into other blocks or layers.
#[derive(Clone, Copy)]
pub(super) struct RideChange {
    link: Link,
    was: Option<Ends>,
    is: Option<Ends>,
}

impl RideChange {
    /// Where its rider was, and is.
    pub(super) fn spots(&self) -> impl Iterator<Item = Spot> {
        self.was.into_iter().chain(self.is).map(|[_, rider]| rider)
    }

    /// For a lens that is as it was.
    pub(super) fn tell(&self, lens: Lens, draft: &mut Draft) {
        match [self.was, self.is].map(|ends| ends.is_some_and(|ends| shows(lens, ends))) {
            [false, true] => self.link.tell(draft),
            [true, false] => draft.ride_ended(self.link.rider.0),
            _ => {}
        }
    }
}

/// All of one scene's rides.
#[derive(Default)]
struct Rides {
    /// That of the scene.
    age: u64,
    /// Sorted, and so by carrier.
    all: Vec<(Link, Ends)>,
    /// Each rider's handle and its index in `all`, sorted.
    by_rider: Vec<(u32, usize)>,
}

impl Rides {
    fn list(&mut self, scene: &Scene, grid: &Grid) {
        if std::mem::replace(&mut self.age, scene.age()) == scene.age() {
            return;
        }
        self.all.clear();
        self.all.extend(scene.riders().filter_map(|rider| Link::of(rider, grid)));
        self.all.sort_unstable_by_key(|it| it.0);
        self.by_rider.clear();
        self.by_rider.extend(self.all.iter().enumerate().map(|(index, it)| (it.0.rider.0, index)));
        self.by_rider.sort_unstable();
    }

    /// Those in which `handle` rides or is ridden.
    fn of(&self, handle: u32) -> impl Iterator<Item = &(Link, Ends)> {
        let first = self.all.partition_point(|it| it.0.carrier.0 < handle);
        let aboard = self.all[first..].iter().take_while(move |it| it.0.carrier.0 == handle);
        let own = self.by_rider.binary_search_by_key(&handle, |it| it.0).ok();
        aboard.chain(own.map(|at| &self.all[self.by_rider[at].1]))
    }
}

#[derive(Default)]
pub(super) struct RideNews {
    /// Of the last scene, and of this one.
    scenes: [Rides; 2],
    pub(super) changes: Vec<RideChange>,
}

impl RideNews {
    pub(super) fn compare(&mut self, before: &Scene, now: &Scene, grid: &Grid) {
        self.scenes.swap(0, 1);
        self.scenes[0].list(before, grid);
        self.scenes[1].list(now, grid);
        self.changes.clear();
        let ended = |&(link, ends): &(Link, Ends)| RideChange { link, was: Some(ends), is: None };
        let mut old = self.scenes[0].all.iter().peekable();
        for &(link, ends) in &self.scenes[1].all {
            self.changes.extend(std::iter::from_fn(|| old.next_if(|it| it.0 < link)).map(ended));
            let (was, is) = (old.next_if(|it| it.0 == link).map(|it| it.1), Some(ends));
            self.changes.extend((was != is).then_some(RideChange { link, was, is }));
        }
        self.changes.extend(old.map(ended));
    }

    /// Whether a viewer that also holds the handles `followed` may have held a ride that its old lens
    /// did not show, or may hold one that its new lens does not.
    pub(super) fn reach_beyond(
        &self,
        lenses: [Lens; 2],
        followed: impl Iterator<Item = u32> + Clone,
    ) -> bool {
        self.scenes.iter().zip(lenses).any(|(rides, lens)| {
            let holds = |(handle, _): Identity, spot| {
                lens.shows(spot) || followed.clone().any(|it| it == handle)
            };
            followed.clone().flat_map(|handle| rides.of(handle)).any(|&(link, ends)| {
                !shows(lens, ends) && holds(link.carrier, ends[0]) && holds(link.rider, ends[1])
            })
        })
    }
}

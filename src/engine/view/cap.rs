//! Which of a crowd a player with a cap gets to see: the closest, then those with a priority, then
//! those that it holds and that have not strayed too far, then the nearest of the rest.

use std::cmp::Reverse;

use super::Stage;
use super::crowd::{Crowd, FARTHEST, Gaze, Rank, mark};
use crate::engine::cells::Parts;

#[derive(Default)]
pub(super) struct Chooser {
    /// Those given a place for any reason but that they were held.
    pub(super) chosen: Vec<Rank>,
    found: Vec<Rank>,
    favoured: Vec<(Reverse<u8>, Rank)>,
}

/// What breaks a tie. A rank's own index would depend on where the seams are.
fn id_of(stage: &Stage<'_>, crowd: &Crowd, rank: &Rank) -> u64 {
    stage.now.parts.at(crowd.places[rank.index()]).profile().id
}

/// Puts the `count` nearest first, ties to the lower id, and returns the last one's squared distance.
fn nearest_first(stage: &Stage<'_>, crowd: &Crowd, ranks: &mut [Rank], count: usize) -> u64 {
    let Some(last) = count.checked_sub(1) else { return 0 };
    let last = ranks.select_nth_unstable(last).1.distance_squared();
    if ranks[count..].iter().any(|rank| rank.distance_squared() == last) {
        ranks.sort_unstable_by_key(|rank| (rank.distance_squared(), id_of(stage, crowd, rank)));
    }
    last
}

impl Chooser {
    pub(super) fn choose(&mut self, crowd: &mut Crowd, rank: Rank, marks: u8) {
        crowd.marks[rank.index()] |= mark::WANTED | marks;
        self.chosen.push(rank);
    }

    fn choose_found(&mut self, crowd: &mut Crowd, count: usize, marks: u8) {
        let found = &self.found[..count];
        found.iter().for_each(|rank| crowd.marks[rank.index()] |= mark::WANTED | marks);
        self.chosen.extend_from_slice(found);
    }

    /// Chooses the `count` nearest, ties to the lower id, and returns the last one's squared distance.
    pub(super) fn choose_close(
        &mut self,
        stage: &Stage<'_>,
        crowd: &mut Crowd,
        gaze: Gaze,
        (count, guess): (usize, u32),
    ) -> u64 {
        crowd.search(gaze, count, guess, &mut self.found);
        let count = count.min(self.found.len());
        let last = nearest_first(stage, crowd, &mut self.found, count);
        self.choose_found(crowd, count, mark::CLOSE);
        last
    }

    /// Chooses up to `room` of those with a priority, the highest and then the nearest first.
    pub(super) fn choose_favoured(
        &mut self,
        stage: &Stage<'_>,
        crowd: &mut Crowd,
        gaze: Gaze,
        room: usize,
    ) {
        let open = crowd.favoured.iter().filter(|it| crowd.is_open(it.0 as usize, gaze.sees));
        self.favoured.clear();
        self.favoured
            .extend(open.map(|&(it, high)| (Reverse(high), crowd.rank(gaze.eye, it as usize))));
        if self.favoured.len() > room {
            self.favoured.select_nth_unstable_by_key(room, |(priority, rank)| {
                (*priority, rank.distance_squared(), id_of(stage, crowd, rank))
            });
        }
        for index in 0..self.favoured.len().min(room) {
            self.choose(crowd, self.favoured[index].1, 0);
        }
    }

    /// Makes the `kept` ones, which are marked as wanted, into exactly `room`, or all that there are.
    pub(super) fn fit(
        &mut self,
        stage: &Stage<'_>,
        crowd: &mut Crowd,
        (gaze, guess): (Gaze, u32),
        kept: &mut [Rank],
        room: usize,
    ) {
        if let Some(vacant) = room.checked_sub(kept.len()) {
            if vacant > 0 {
                crowd.search(gaze, vacant, guess, &mut self.found);
                let count = vacant.min(self.found.len());
                nearest_first(stage, crowd, &mut self.found, count);
                self.choose_found(crowd, count, 0);
            }
        } else if kept.len() - room <= 3 {
            for last in (room..kept.len()).rev() {
                let left = &mut kept[..=last];
                let farthest = left.iter().map(|rank| rank.distance_squared()).fold(0, u64::max);
                let tied = (0..left.len()).filter(|&at| left[at].distance_squared() == farthest);
                let id = |&at: &usize| id_of(stage, crowd, &left[at]);
                let loser = tied.max_by(|a, b| id(a).cmp(&id(b))).unwrap_or(last);
                left.swap(loser, last);
                crowd.marks[left[last].index()] &= !mark::WANTED;
            }
        } else {
            nearest_first(stage, crowd, kept, room);
            kept[room..].iter().for_each(|rank| crowd.marks[rank.index()] &= !mark::WANTED);
        }
    }
}

/// A distance that the `cap`th nearest is certainly beyond, and seldom by more than a tenth. Counting
/// is several times cheaper than finding that entity. `guess` is kept from tick to tick.
pub(super) fn inner_radius(crowd: &Crowd, gaze: Gaze, cap: usize, guess: &mut u32) -> u32 {
    for attempt in 0.. {
        let radius = *guess;
        let count = crowd.count_within(gaze, radius);
        let scale = (0.88 * cap as f32 / count.max(1) as f32).sqrt().clamp(0.5, 2.0);
        let scale = if attempt > 8 { 0.5 } else { scale };
        *guess = ((radius as f32 * scale) as u32 + u32::from(count < cap)).min(FARTHEST);
        if radius == 0 && count >= cap || count < cap && (4 * count >= 3 * cap || attempt >= 4) {
            return radius;
        }
    }
    0
}

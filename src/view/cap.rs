//! Which of a crowd a player with a cap gets to see: the closest, then those with a priority, then
//! those that it holds and that have not strayed too far, then the nearest of the rest.

use std::cmp::Reverse;

use super::Stage;
use super::crowd::{Crowd, FARTHEST, Gaze, Rank, mark};
use crate::cells::Parts;

#[derive(Default)]
pub(super) struct Chooser {
    /// Those given a place for any reason but that they were held.
    pub(super) chosen: Vec<Rank>,
    found: Vec<Rank>,
    favoured: Vec<(Reverse<u8>, Rank)>,
}

/// Puts the `count` nearest first, and returns the squared distance of the last of them.
fn nearest_first(ranks: &mut [Rank], count: usize) -> u64 {
    count.checked_sub(1).map_or(0, |last| ranks.select_nth_unstable(last).1.distance_squared())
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
        let last = nearest_first(&mut self.found, count);
        if self.found[count..].iter().any(|rank| rank.distance_squared() == last) {
            let id = |rank: &Rank| stage.now.parts.at(crowd.places[rank.index()]).profile().id;
            self.found.sort_unstable_by_key(|rank| (rank.distance_squared(), id(rank)));
        }
        self.choose_found(crowd, count, mark::CLOSE);
        last
    }

    /// Chooses up to `room` of those with a priority, the highest and then the nearest first.
    pub(super) fn choose_favoured(&mut self, crowd: &mut Crowd, gaze: Gaze, room: usize) {
        let open = crowd.favoured.iter().filter(|it| crowd.is_open(it.0 as usize, gaze.sees));
        self.favoured.clear();
        self.favoured
            .extend(open.map(|&(it, high)| (Reverse(high), crowd.rank(gaze.eye, it as usize))));
        if self.favoured.len() > room {
            self.favoured.select_nth_unstable(room);
        }
        for index in 0..self.favoured.len().min(room) {
            self.choose(crowd, self.favoured[index].1, 0);
        }
    }

    /// Makes the `kept` ones, which are marked as wanted, into exactly `room`, or all that there are.
    pub(super) fn fit(
        &mut self,
        crowd: &mut Crowd,
        (gaze, guess): (Gaze, u32),
        kept: &mut [Rank],
        room: usize,
    ) {
        if let Some(vacant) = room.checked_sub(kept.len()) {
            if vacant > 0 {
                crowd.search(gaze, vacant, guess, &mut self.found);
                let count = vacant.min(self.found.len());
                nearest_first(&mut self.found, count);
                self.choose_found(crowd, count, 0);
            }
        } else if kept.len() - room <= 3 {
            for _ in room..kept.len() {
                let is_wanted = |rank: &&Rank| crowd.marks[rank.index()] & mark::WANTED != 0;
                if let Some(farthest) = kept.iter().filter(is_wanted).max() {
                    crowd.marks[farthest.index()] &= !mark::WANTED;
                }
            }
        } else {
            nearest_first(kept, room);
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

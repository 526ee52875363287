//! Which of a crowd a player with a cap gets to see.

use std::cmp::Reverse;

use super::Stage;
use super::crowd::{Crowd, Rank, mark};
use crate::cells::Parts;
use crate::geom::Pos;
use crate::limits;

#[derive(Default)]
pub(super) struct Chooser {
    /// The nearest competitors, those marked close first.
    near: Vec<Rank>,
    close: usize,
    others: Vec<Rank>,
    /// The squared distances of the last close one, and of the last near one.
    pub(super) close_limit: u64,
    near_limit: u64,
}

/// Puts the `count` nearest first, and returns the squared distance of the last of them.
fn nearest_first(ranks: &mut [Rank], count: usize) -> u64 {
    count.checked_sub(1).map_or(0, |last| ranks.select_nth_unstable(last).1.distance_squared())
}

impl Chooser {
    /// Finds the `count` nearest competitors, and marks the first of them close.
    pub(super) fn find_nearest(
        &mut self,
        stage: &Stage<'_>,
        crowd: &mut Crowd,
        (eye, sees): (Pos, u32),
        count: usize,
        reach: &mut u32,
    ) {
        crowd.around((eye, sees), count, *reach, &mut self.near);
        let count = count.min(self.near.len());
        self.close = count.min(limits::ALWAYS_EXACT);
        self.near_limit = nearest_first(&mut self.near, count);
        self.close_limit = nearest_first(&mut self.near[..count], self.close);
        if self.near[self.close..].iter().any(|rank| rank.distance_squared() == self.close_limit) {
            let id = |rank: &Rank| stage.now.parts.at(crowd.all[rank.index()].place).profile().id;
            self.near.sort_unstable_by_key(|rank| (rank.distance_squared(), id(rank)));
        }
        self.near.truncate(count);
        self.near[..self.close].iter().for_each(|rank| crowd.marks[rank.index()] |= mark::CLOSE);
        let last = (self.near_limit as f32).sqrt() as u32;
        *reach = last + last / 12;
    }

    /// Marks at most `cap` competitors as wanted: the close ones, those with a priority, those held
    /// that are not yet twice as far as the last near one, and then the nearest. `held` lists the held
    /// ones, and those that are wanted but not held are added to `new`.
    pub(super) fn choose(
        &mut self,
        crowd: &mut Crowd,
        (eye, sees): (Pos, u32),
        cap: usize,
        held: &[Rank],
        new: &mut Vec<Rank>,
    ) {
        let mut room = cap;
        let mut take = |crowd: &mut Crowd, ranks: &[Rank], room: &mut usize| {
            let ranks = &ranks[..ranks.len().min(*room)];
            *room -= ranks.len();
            for &rank in ranks {
                let marks = &mut crowd.marks[rank.index()];
                *marks |= mark::WANTED;
                if *marks & mark::HELD == 0 {
                    new.push(rank);
                }
            }
        };
        let is_open = |crowd: &Crowd, rank: &Rank| crowd.marks[rank.index()] & mark::WANTED == 0;
        take(crowd, &self.near[..self.close], &mut room);

        let favoured = crowd.favoured.iter().map(|&index| index as usize);
        let favoured = favoured.chain(crowd.in_window..crowd.all.len());
        let ranks = favoured.filter(|&it| crowd.competes(it, sees)).map(|it| crowd.rank(eye, it));
        self.others.clear();
        self.others.extend(ranks.filter(|rank| is_open(crowd, rank)));
        self.others.sort_unstable_by_key(|rank| {
            let is_new = crowd.marks[rank.index()] & mark::HELD == 0;
            (Reverse(crowd.all[rank.index()].priority), is_new, *rank)
        });
        take(crowd, &self.others, &mut room);

        for (ranks, limit) in [(held, 4 * self.near_limit), (&self.near[self.close..], u64::MAX)] {
            if room == 0 {
                break;
            }
            self.others.clear();
            self.others.extend_from_slice(ranks);
            let mut kept = 0;
            for rank in ranks {
                self.others[kept] = *rank;
                kept += usize::from(is_open(crowd, rank) & (rank.distance_squared() <= limit));
            }
            self.others.truncate(kept);
            if kept > room {
                nearest_first(&mut self.others, room);
            }
            take(crowd, &self.others, &mut room);
        }
    }
}

//! The general way to a frame: compare the list of what the client holds with the scene's state.
//! It needs no record of earlier ticks, and it is where caps, level of detail and budgets apply.

use super::Stage;
use super::cap::Chooser;
use super::crowd::{Crowd, Rank, mark};
use super::viewer::{Rest, Told};
use crate::cells::{Parts, Seen, Window};
use crate::geom::Pos;
use crate::handoff::Place;
use crate::limits;
use crate::wire::Draft;

/// With level of detail, the ticks between updates: within twice the distance of the close ones, and
/// beyond. Powers of two.
const DETAIL_TICKS: [u64; 2] = [4, 8];
/// The most that is carried over as overspent, so that a burst cannot freeze a view for long.
const MOST_DEBT: usize = 2 * limits::STATE_BYTES;
const NOT_HELD: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Lister {
    pub(super) crowd: Crowd,
    chooser: Chooser,
    /// For each entry of the client's list, its index in the crowd.
    matches: Vec<u32>,
    held: Vec<Rank>,
    new: Vec<Rank>,
    /// Changes that wait for room in the budget: the index in the list, and in the crowd.
    waiting: Vec<(u32, u32)>,
}

impl Lister {
    /// Brings `told` up to date, and says whether anything had to be left for later.
    pub(super) fn diff(
        &mut self,
        stage: &Stage<'_>,
        (me, beacons): (Seen<'_>, &[(Place, Window)]),
        (told, rest): (&mut Vec<Told>, &mut Rest),
        draft: &mut Draft,
    ) -> bool {
        let (eye, sees) = self.gather(stage, me, beacons);
        self.match_up(told, eye, sees);
        self.choose(stage, (eye, sees), rest);
        let mut owes = self.update(stage, told, (eye, rest), draft);
        if rest.limits.paused {
            return false;
        }
        match rest.limits.bytes() {
            None => self.new.iter().for_each(|&rank| self.add(stage, rank, told, draft)),
            Some(budget) => owes |= self.spend(stage, budget as usize, (told, rest), draft),
        }
        rest.compared = stage.tick;
        owes
    }

    fn gather(
        &mut self,
        stage: &Stage<'_>,
        me: Seen<'_>,
        beacons: &[(Place, Window)],
    ) -> (Pos, u32) {
        let (eye, window) = stage.now.eye(me);
        self.crowd.gather(stage, window);
        self.crowd.include(me, mark::OWN);
        for seen in stage.now.pinned(me) {
            self.crowd.include(seen, mark::PINNED | mark::WANTED | mark::CLOSE);
        }
        for &(place, _) in beacons.iter().filter(|(_, reach)| reach.contains(window.centre())) {
            self.crowd.include(stage.now.parts.at(place), 0);
        }
        (eye, me.profile().traits().sees)
    }

    fn match_up(&mut self, told: &[Told], eye: Pos, sees: u32) {
        let (crowd, held) = (&mut self.crowd, &mut self.held);
        held.clear();
        self.matches.clear();
        self.matches.extend(told.iter().map(|entry| {
            let found = crowd.index_of(entry.handle);
            let Some(index) = found.filter(|&it| crowd.all[it].told.life == entry.life) else {
                return NOT_HELD;
            };
            if crowd.competes(index, sees) {
                held.push(crowd.rank(eye, index));
            }
            crowd.marks[index] |= mark::HELD;
            index as u32
        }));
    }

    /// Marks who is wanted and who is close, and lists the wanted ones that are not held.
    fn choose(&mut self, stage: &Stage<'_>, (eye, sees): (Pos, u32), rest: &mut Rest) {
        let (crowd, limits) = (&mut self.crowd, rest.limits);
        let cap = limits.cap.map(|cap| cap as usize).filter(|&cap| cap + 1 < crowd.all.len());
        if cap.is_some() || limits.detail || limits.bytes().is_some() {
            let count = cap.unwrap_or(limits::ALWAYS_EXACT);
            self.chooser.find_nearest(stage, crowd, (eye, sees), count, &mut rest.reach);
        }
        self.new.clear();
        let is_new = |crowd: &Crowd, index: usize| {
            crowd.marks[index] & (mark::WANTED | mark::HELD) == mark::WANTED
        };
        let Some(cap) = cap else {
            for index in 0..crowd.all.len() {
                crowd.marks[index] |= if crowd.competes(index, sees) { mark::WANTED } else { 0 };
                if is_new(crowd, index) {
                    self.new.push(crowd.rank(eye, index));
                }
            }
            return;
        };
        let pinned = crowd.pinned.iter().map(|&index| index as usize);
        self.new.extend(pinned.filter(|&it| is_new(crowd, it)).map(|it| crowd.rank(eye, it)));
        self.chooser.choose(crowd, (eye, sees), cap, &self.held, &mut self.new);
    }

    /// Drops those that are not wanted, and tells or queues the changes of the others.
    fn update(
        &mut self,
        stage: &Stage<'_>,
        told: &mut Vec<Told>,
        (eye, rest): (Pos, &Rest),
        draft: &mut Draft,
    ) -> bool {
        let (crowd, limits) = (&self.crowd, rest.limits);
        let (mut kept, mut owes) = (0, false);
        self.waiting.clear();
        for (at, &index) in self.matches.iter().enumerate() {
            let marks = crowd.marks.get(index as usize).copied().unwrap_or(0);
            if marks & mark::WANTED == 0 {
                draft.gone(told[at].handle);
                continue;
            }
            told[kept] = told[at];
            let (entry, now) = (&mut told[kept], &crowd.all[index as usize]);
            kept += 1;
            if *entry == now.told || limits.paused {
                continue;
            }
            let is_urgent = marks & mark::CLOSE != 0 || entry.missed_teleport(&now.told);
            if limits.detail && !is_urgent && !entry.missed_more_than_steps(&now.told) {
                let distance = crowd.rank(eye, index as usize).distance_squared();
                let period = DETAIL_TICKS[usize::from(distance > 4 * self.chooser.close_limit)];
                // The handle spreads the entities over the period's ticks.
                let phase = u64::from(entry.handle);
                if (stage.tick + phase) ^ (rest.compared + phase) < period {
                    owes = true;
                    continue;
                }
            }
            if is_urgent || limits.bytes().is_none() {
                entry.catch_up(stage.now.parts.at(now.place), now.told, draft);
            } else {
                self.waiting.push((kept as u32 - 1, index));
            }
        }
        told.truncate(kept);
        owes
    }

    fn add(&self, stage: &Stage<'_>, rank: Rank, told: &mut Vec<Told>, draft: &mut Draft) {
        let candidate = &self.crowd.all[rank.index()];
        let seen = stage.now.parts.at(candidate.place);
        draft.appear(seen.profile(), seen.motion);
        told.push(candidate.told);
    }

    /// Shares what is left of the budget between newcomers, nearest first, and waiting changes, in
    /// turn. Says whether any are left over.
    fn spend(
        &mut self,
        stage: &Stage<'_>,
        budget: usize,
        (told, rest): (&mut Vec<Told>, &mut Rest),
        draft: &mut Draft,
    ) -> bool {
        let marks = &self.crowd.marks;
        let is_close = |rank: &Rank| marks[rank.index()] & mark::CLOSE != 0;
        self.new.sort_unstable_by_key(|rank| (!is_close(rank), *rank));
        let (close, far) = self.new.split_at(self.new.partition_point(is_close));
        close.iter().for_each(|&rank| self.add(stage, rank, told, draft));

        // Whatever the close ones take, the others get a quarter of the budget: they lag, but no
        // crowd can starve them.
        let room = budget.saturating_sub(draft.size()).max(budget / 4);
        let end = draft.size() + room.saturating_sub(rest.debt as usize);
        let for_moves = (self.waiting.len() * Draft::MOVE_BYTES).min((end - draft.size()) / 2);
        let paid = draft.size() + room;
        let mut added = 0;
        while added < far.len() && draft.size() + for_moves < end {
            self.add(stage, far[added], told, draft);
            added += 1;
        }
        let first = self.waiting.partition_point(|&(at, _)| at < rest.turn);
        let mut in_turn = self.waiting[first..].iter().chain(&self.waiting[..first]).peekable();
        while let Some(&(at, index)) = in_turn.next_if(|_| draft.size() < end) {
            let now = &self.crowd.all[index as usize];
            told[at as usize].catch_up(stage.now.parts.at(now.place), now.told, draft);
            rest.turn = at + 1;
        }
        rest.debt = (rest.debt as usize + draft.size()).saturating_sub(paid).min(MOST_DEBT) as u32;
        added < far.len() || in_turn.peek().is_some()
    }
}

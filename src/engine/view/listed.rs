//! The general way to a frame: compare the list of what the client holds with the scene's state.
//! It needs no record of earlier ticks, and it is where caps, level of detail and budgets apply.

use super::Stage;
use super::cap::{self, Chooser};
use super::crowd::{Crowd, Gaze, Rank, mark};
use super::viewer::{Limits, Rest, Told};
use crate::base::limits;
use crate::engine::cells::{Parts, Seen, Window};
use crate::engine::sight::Lens;
use crate::sync::Place;
use crate::wire::Draft;

/// With level of detail, the ticks between updates: within twice the distance of the close ones, and
/// beyond. Powers of two.
const DETAIL_TICKS: [u64; 2] = [4, 8];
/// The most that is carried over as overspent, so that a burst cannot freeze a view for long.
const MOST_DEBT: usize = 2 * limits::STATE_BYTES;

/// An entry of the client's list, as it stands in the crowd.
#[derive(Clone, Copy)]
struct Match {
    index: u32,
    /// It has changed, and level of detail lets that be told now.
    is_due: bool,
}

#[derive(Default)]
pub(super) struct Lister {
    pub(super) crowd: Crowd,
    chooser: Chooser,
    matches: Vec<Match>,
    /// Those that have a place because they were held.
    kept: Vec<Rank>,
    /// The indexes in the list of those that go or are due, and then of only those that go.
    busy: Vec<u32>,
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
        let (gaze, own) = self.gather(stage, me, beacons);
        let mut owes = self.choose(stage, (gaze, own), (told, rest));
        self.update(stage, told, rest.limits, draft);
        match rest.limits.bytes() {
            _ if rest.limits.paused => owes = false,
            None => self.new.iter().for_each(|&rank| self.add(stage, rank, told, draft)),
            Some(budget) => owes |= self.spend(stage, budget as usize, (told, rest), draft),
        }
        for &gone in self.busy.iter().rev() {
            told.swap_remove(gone as usize);
        }
        rest.compared = stage.tick;
        owes
    }

    /// Returns how the player looks, and its own index in the crowd.
    fn gather(
        &mut self,
        stage: &Stage<'_>,
        me: Seen<'_>,
        beacons: &[(Place, Window)],
    ) -> (Gaze, usize) {
        let (crowd, (eye, Lens { window, .. })) = (&mut self.crowd, stage.now.eye(me));
        crowd.gather(stage, window);
        let own = crowd.include(me, mark::OWN);
        self.chooser.chosen.clear();
        for seen in stage.now.pinned(me) {
            let index = crowd.include(seen, 0);
            self.chooser.choose(crowd, crowd.rank(eye, index), mark::CLOSE);
        }
        for &(place, _) in beacons.iter().filter(|(_, reach)| reach.contains(window.centre())) {
            crowd.include(stage.now.parts.at(place), 0);
        }
        (Gaze { eye, sees: me.profile().traits().sees }, own)
    }

    /// Marks who is wanted, and lists those of them that are not held. Says whether level of detail
    /// holds anything back.
    fn choose(
        &mut self,
        stage: &Stage<'_>,
        (gaze, own): (Gaze, usize),
        (told, rest): (&[Told], &mut Rest),
    ) -> bool {
        let (crowd, chooser, limits) = (&mut self.crowd, &mut self.chooser, rest.limits);
        let cap = limits.cap.map(|cap| cap as usize).filter(|&cap| cap + 1 < crowd.all.len());
        let places = cap.map(|cap| cap + chooser.chosen.len());
        let (mut close, mut too_far) = (0, u64::MAX);
        if cap.is_some() || limits.detail || limits.bytes().is_some() {
            let count = cap.unwrap_or(usize::MAX).min(limits::ALWAYS_EXACT);
            close = chooser.choose_close(stage, crowd, gaze, (count, rest.reach));
            rest.reach = ((close as f32).sqrt() * 1.2) as u32;
        }
        if let (Some(cap), Some(places)) = (cap, places) {
            chooser.choose_favoured(stage, crowd, gaze, places - chooser.chosen.len());
            if places > chooser.chosen.len() {
                rest.inner = rest.inner.max(rest.reach / 2);
                too_far =
                    4 * u64::from(cap::inner_radius(crowd, gaze, cap, &mut rest.inner)).pow(2);
            }
        }
        let owes = self.match_up(stage, (gaze, own), (told, rest), (4 * close, too_far));
        let (crowd, chooser) = (&mut self.crowd, &mut self.chooser);
        if let Some(places) = places {
            chooser.fit(
                stage,
                crowd,
                (gaze, rest.reach),
                &mut self.kept,
                places - chooser.chosen.len(),
            );
        } else {
            for index in 0..crowd.all.len() {
                if crowd.is_open(index, gaze.sees) {
                    chooser.choose(crowd, crowd.rank(gaze.eye, index), 0);
                }
            }
        }
        self.new.clear();
        self.new
            .extend(chooser.chosen.iter().filter(|it| crowd.marks[it.index()] & mark::HELD == 0));
        owes
    }

    /// Finds each held entity in the crowd, and gives it a place unless it is `too_far`. This loop
    /// is most of a capped viewer's cost, so it has next to no branch.
    fn match_up(
        &mut self,
        stage: &Stage<'_>,
        (gaze, own): (Gaze, usize),
        (told, rest): (&[Told], &Rest),
        (far, too_far): (u64, u64),
    ) -> bool {
        let (crowd, mut kept, mut owes) = (&mut self.crowd, 0, false);
        self.kept.resize(told.len(), Rank::default());
        // A loop of its own, so that these loads overlap.
        self.matches.clear();
        self.matches
            .extend(told.iter().map(|it| Match { index: crowd.guess(it.handle), is_due: false }));
        let periods = if rest.limits.detail { DETAIL_TICKS } else { [0; 2] };
        for (entry, found) in told.iter().zip(&mut self.matches) {
            // One that is gone stands in for the player itself, which is never wanted.
            let index = crowd.index_of(entry.handle, found.index);
            let index = index.filter(|&it| crowd.all[it].told.life == entry.life).unwrap_or(own);
            let (rank, now) = (crowd.rank(gaze.eye, index), &crowd.all[index].told);
            let keeps = crowd.is_open(index, gaze.sees) & (rank.distance_squared() <= too_far);
            self.kept[kept] = rank;
            kept += usize::from(keeps);
            let marks = &mut crowd.marks[index];
            *marks |= mark::HELD | (u8::from(keeps) * mark::WANTED);
            // The handle spreads the entities over the period's ticks.
            let phase = u64::from(entry.handle);
            let period = periods[usize::from(rank.distance_squared() > far)];
            let may_tell = (*marks & mark::CLOSE != 0)
                | entry.missed_more_than_steps(now)
                | ((stage.tick + phase) ^ (rest.compared + phase) >= period);
            let has_changed = entry.differs(now);
            owes |= has_changed & !may_tell;
            *found = Match { index: index as u32, is_due: has_changed & may_tell };
        }
        self.kept.truncate(kept);
        owes
    }

    /// Tells of those that go, and tells or queues the changes that are due.
    fn update(&mut self, stage: &Stage<'_>, told: &mut [Told], limits: Limits, draft: &mut Draft) {
        let (crowd, mut count) = (&self.crowd, 0);
        self.busy.resize(told.len(), 0);
        for (at, found) in (0..).zip(&self.matches) {
            self.busy[count] = at;
            let goes = crowd.marks[found.index as usize] & mark::WANTED == 0;
            count += usize::from(goes | (found.is_due & !limits.paused));
        }
        self.busy.truncate(count);
        self.waiting.clear();
        let has_budget = limits.bytes().is_some();
        self.busy.retain(|&at| {
            let (entry, index) = (&mut told[at as usize], self.matches[at as usize].index);
            let (marks, now) = (crowd.marks[index as usize], &crowd.all[index as usize].told);
            if marks & mark::WANTED == 0 {
                draft.gone(entry.handle);
            } else if has_budget && marks & mark::CLOSE == 0 && !entry.missed_teleport(now) {
                self.waiting.push((at, index));
            } else {
                catch_up(stage, (crowd, index as usize), entry, draft);
            }
            marks & mark::WANTED == 0
        });
    }

    fn add(&self, stage: &Stage<'_>, rank: Rank, told: &mut Vec<Told>, draft: &mut Draft) {
        let seen = stage.now.parts.at(self.crowd.places[rank.index()]);
        draft.appear(seen.profile().identity(), seen.motion);
        told.push(self.crowd.all[rank.index()].told);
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
            catch_up(stage, (&self.crowd, index as usize), &mut told[at as usize], draft);
            rest.turn = at + 1;
        }
        rest.debt = (rest.debt as usize + draft.size()).saturating_sub(paid).min(MOST_DEBT) as u32;
        added < far.len() || in_turn.peek().is_some()
    }
}

#[inline]
fn catch_up(
    stage: &Stage<'_>,
    (crowd, index): (&Crowd, usize),
    entry: &mut Told,
    draft: &mut Draft,
) {
    let now = &crowd.all[index];
    if let Some(record) = now.step_from(entry) {
        draft.encoded_move(record);
        *entry = now.told;
    } else {
        entry.catch_up(stage.now.parts.at(crowd.places[index]), now.told, draft);
    }
}

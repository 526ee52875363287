//! Brings one client's list up to date, as far as its limits let that be told.

use std::hint::select_unpredictable;

use super::budget::Waiting;
use super::cap::{Choice, Field};
use crate::engine::cells::{Parts, Seen};
use crate::engine::view::crowd::{Crowd, Mark};
use crate::engine::view::mail::{Mailbag, Message};
use crate::engine::view::told::{Pen, Told};
use crate::engine::view::viewer::{Limits, List};
use crate::wire;

/// With level of detail, the ticks between updates: within twice the distance of the closest, and
/// beyond. Powers of two.
const DETAIL_TICKS: [u64; 2] = [4, 8];

#[derive(Default)]
pub(super) struct Differ {
    pub(super) choice: Choice,
    /// The messages that the viewer at hand gets.
    pub(super) messages: Vec<Message>,
    /// How many others it sees, pins aside.
    pub(super) others: usize,
    pinned: Vec<Told>,
    records: Vec<[u8; 8]>,
    /// The indexes in its list of those that need more than a short move, and then of those that go.
    busy: Vec<u32>,
    /// The crowd's indexes of those that a message is about.
    speakers: Vec<u32>,
    waiting: Waiting,
}

impl Differ {
    /// `letters` are about those that the lens shows. Says whether anything had to be left for later.
    pub(super) fn diff(
        &mut self,
        field: &mut Field<'_, '_>,
        (me, list, limits): (Seen<'_>, &mut List, &Limits),
        (mail, letters): (&Mailbag, &[Message]),
        pen: &mut Pen<'_>,
    ) -> bool {
        field.crowd.next_viewer();
        self.update_pinned(field, (me, list, limits.paused), mail, pen);
        self.choice.keep(field, &list.told);
        self.choice.fill(field, limits.cap.map_or(usize::MAX, |cap| cap as usize), self.others);
        let rations = limits.paused || limits.bytes().is_some();
        if limits.detail || limits.bytes().is_some() {
            list.close = self.choice.close_distance(list.close);
        }
        self.pick_letters(field.crowd, letters);
        let mut owes = if limits.detail {
            self.tell_steps::<true>(field, list, rations, pen)
        } else {
            self.tell_steps::<false>(field, list, rations, pen)
        };
        self.tell_the_rest(field, (list, limits), mail, pen);
        self.tell_newcomers(field, (list, limits), pen);
        if let Some(budget) = limits.bytes().filter(|_| !limits.paused) {
            let around = (field.stage, &*field.crowd, field.eye);
            owes |= self.waiting.spend(
                around,
                (budget as usize, &mut list.spending),
                &mut list.told,
                pen,
            );
        }
        for &gone in self.busy.iter().rev() {
            list.told.swap_remove(gone as usize);
        }
        list.compared = field.stage.picture.tick;
        owes && !limits.paused
    }

    /// The player and its pins take no place under a cap, and are never late.
    #[inline]
    fn update_pinned(
        &mut self,
        field: &mut Field<'_, '_>,
        (me, list, is_paused): (Seen<'_>, &mut List, bool),
        mail: &Mailbag,
        pen: &mut Pen<'_>,
    ) {
        self.others = field.crowd.shown;
        self.pinned.clear();
        for seen in [me].into_iter().chain(field.stage.now.pinned(me)) {
            let (now, spoken) = (Told::of(seen), self.messages.len());
            let index = field.crowd.find(now.handle());
            self.others -= usize::from(field.crowd.is_open(index));
            field.crowd.mark(index, Mark::Exempt);
            mail.find_about(now.identity(), &mut self.messages);
            let take = |list: &mut Vec<Told>| {
                Some(list.swap_remove(list.iter().position(|it| it.is_same_entity(now))?))
            };
            let waits = is_paused && seen.place != me.place;
            match take(&mut list.pinned).or_else(|| take(&mut list.told)) {
                Some(held) if waits => self.pinned.push(held),
                Some(mut held) => {
                    pen.catch_up(&mut held, seen);
                    self.pinned.push(held);
                }
                None if waits && self.messages.len() == spoken => {}
                None => {
                    pen.appear(seen);
                    self.pinned.push(now);
                }
            }
        }
        // Whoever is pinned no more is one of the rest.
        list.told.append(&mut list.pinned);
        list.pinned.extend_from_slice(&self.pinned);
    }

    #[inline]
    fn pick_letters(&mut self, crowd: &Crowd, letters: &[Message]) {
        self.speakers.clear();
        for letter in letters {
            let index = crowd.find(letter.about);
            if crowd.competes(index) & !crowd.is_open(index) {
                self.messages.push(*letter);
                self.speakers.push(index as u32);
            }
        }
    }

    /// Tells of those that only walked, unless the client's bytes are rationed, and lists the others that
    /// changed. Says whether level of detail holds anything back. This loop is most of a capped viewer's
    /// cost, so it has no branch.
    #[inline]
    fn tell_steps<const DETAIL: bool>(
        &mut self,
        field: &Field<'_, '_>,
        list: &mut List,
        rations: bool,
        pen: &mut Pen<'_>,
    ) -> bool {
        let (tick, compared, close) = (field.stage.picture.tick, list.compared, list.close);
        let (entries, far) = (&field.crowd.entries[..], close.saturating_mul(4));
        self.records.resize(self.records.len().max(list.told.len()), [0; 8]);
        self.busy.resize(list.told.len(), 0);
        let (records, busy) = (&mut self.records[..], &mut self.busy[..]);
        let (mut moved, mut listed, mut owes) = (0, 0, false);
        let wanted = self.choice.wanted.iter().zip(&self.choice.distances);
        for (at, (held, (&index, &distance))) in (0..).zip(list.told.iter_mut().zip(wanted)) {
            let now = &entries[index as usize];
            let (has_changed, has_only_walked) =
                (held.differs(now.told), held.has_only_walked(now.told));
            let is_due = !DETAIL || {
                // The handle spreads the entities over the period's ticks.
                let (phase, period) =
                    (u64::from(held.handle()), DETAIL_TICKS[usize::from(distance > far)]);
                (distance <= close)
                    | !has_only_walked
                    | ((tick + phase) ^ (compared + phase) >= period)
            };
            let is_step = has_only_walked
                & now.has_record
                & wire::is_near(held.pos(), now.told.pos())
                & !rations;
            let steps = has_changed & is_due & is_step;
            (records[moved], busy[listed]) = (now.record, at);
            moved += usize::from(steps);
            listed += usize::from(has_changed & is_due & !is_step);
            owes |= has_changed & !is_due;
            *held = select_unpredictable(steps, now.told, *held);
        }
        pen.draft.short_moves(&records[..moved]);
        self.busy.truncate(listed);
        owes
    }

    /// Tells of those that go, and tells or queues the other changes.
    #[inline]
    fn tell_the_rest(
        &mut self,
        field: &Field<'_, '_>,
        (list, limits): (&mut List, &Limits),
        mail: &Mailbag,
        pen: &mut Pen<'_>,
    ) {
        let has_budget = limits.bytes().is_some();
        self.waiting.changes.clear();
        self.busy.retain(|&at| {
            let (held, index) = (&mut list.told[at as usize], self.choice.wanted[at as usize]);
            let (now, is_close) = (
                &field.crowd.entries[index as usize],
                self.choice.distances[at as usize] <= list.close,
            );
            if index as usize == Crowd::NONE {
                pen.draft.gone(held.handle());
                mail.find_last_words(held.identity(), &mut self.messages);
            } else if limits.paused {
            } else if has_budget && !is_close && !held.has_teleported(now.told) {
                self.waiting.changes.push((at, index));
            } else {
                pen.catch_up(held, field.stage.now.parts.at(now.place));
            }
            index as usize == Crowd::NONE
        });
    }

    /// One that a message is about never waits, or the message would be lost.
    #[inline]
    fn tell_newcomers(
        &mut self,
        field: &Field<'_, '_>,
        (list, limits): (&mut List, &Limits),
        pen: &mut Pen<'_>,
    ) {
        self.waiting.appears.clear();
        let newcomers = self.choice.wanted.iter().zip(&self.choice.distances).skip(list.told.len());
        for (&index, &distance) in newcomers.filter(|it| *it.0 as usize != Crowd::NONE) {
            let waits = limits.paused || limits.bytes().is_some() && distance > list.close;
            if waits && !self.speakers.contains(&index) {
                self.waiting.appears.push(index);
            } else {
                let now = &field.crowd.entries[index as usize];
                pen.appear(field.stage.now.parts.at(now.place));
                list.told.push(now.told);
            }
        }
    }
}

//! Brings one client's list up to date, as far as its limits let that be told.

use super::budget::Waiting;
use super::cap::{Choice, Field};
use super::poses;
use super::seats::Seats;
use crate::engine::cells::{Parts, Seen};
use crate::engine::view::crowd::{Crowd, Mark, Taken};
use crate::engine::view::mail::{Mailbag, Message};
use crate::engine::view::pen::Pen;
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::{Limits, List};
use crate::sync::Place;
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
    /// Where its pins were found.
    pub(super) pin_places: Vec<Place>,
    pinned: Vec<Told>,
    taken: Taken,
    /// The crowd's indexes of those that a message is about.
    speakers: Vec<u32>,
    waiting: Waiting,
    seats: Seats,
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
        let has_poses = field.stage.tells_poses();
        let last = list.last_scene.take();
        if has_poses {
            poses::doubt_unseen(field.stage, last.as_deref(), list);
        }
        self.update_pinned(field, (me, list, limits.paused), mail, pen);
        if limits.detail || limits.paused || limits.bytes().is_some() {
            self.choice.keep::<false>(field, &mut list.told, &mut self.taken);
        } else {
            self.choice.keep::<true>(field, &mut list.told, &mut self.taken);
        }
        self.choice.fill(field, limits.cap.map_or(usize::MAX, |cap| cap as usize), self.others);

        if limits.detail || limits.bytes().is_some() {
            list.close = self.choice.close_distance(list.close);
        }
        self.pick_letters(field.crowd, letters);
        self.list_dropped(&list.told);
        pen.steps(&self.taken.records, |handle| {
            field.stage.now.parts.at(field.crowd.entries[field.crowd.find(handle)].place).pose()
        });
        let mut owes = limits.detail && self.hold_back(field, list);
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
        for &gone in self.taken.busy.iter().rev() {
            list.told.swap_remove(gone as usize);
        }
        if (owes || limits.paused) && has_poses {
            poses::doubt_delayed(field.crowd, list);
        }
        if (owes || limits.paused) && field.stage.now.parts.has_riders() {
            let last = last.as_deref().unwrap_or(&*field.stage.before.scene);
            self.seats.mend(field, (me, list), last, pen);
        }
        list.awaits_appears = limits.cap.is_none() && list.told.len() < self.others;
        list.compared = field.stage.picture.tick;
        owes && !limits.paused
    }

    /// Whether the client holds the player and exactly its pins as pinned. If so, `follow_pinned` will do.
    #[inline]
    pub(super) fn has_same_pins(&mut self, stage: &Stage<'_>, me: Seen<'_>, list: &List) -> bool {
        self.pin_places.clear();
        let pins = stage.now.pinned(me).inspect(|seen| self.pin_places.push(seen.place));
        let due = [me].into_iter().chain(pins).map(|it| Told::of(it).identity());
        due.eq(list.pinned.iter().map(|it| it.identity()))
    }

    #[inline]
    pub(super) fn follow_pinned(
        &mut self,
        stage: &Stage<'_>,
        (me, list): (Seen<'_>, &mut List),
        pen: &mut Pen<'_>,
    ) {
        if stage.tells_poses() {
            poses::doubt_unseen(stage, None, list);
        }
        let pins = self.pin_places.iter().map(|&place| stage.now.parts.at(place));
        for (held, seen) in list.pinned.iter_mut().zip([me].into_iter().chain(pins)) {
            pen.catch_up(held, seen);
            stage.progress.mail.find_about(held.identity(), &mut self.messages);
        }
        list.compared = stage.picture.tick;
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
        self.pin_places.clear();
        let pins = field.stage.now.pinned(me).inspect(|seen| self.pin_places.push(seen.place));
        for seen in [me].into_iter().chain(pins) {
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
                Some(held) if waits && field.stage.tells_poses() => {
                    self.pinned.push(held.behind(now))
                }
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

    /// Takes back the steps of those that lost their places, and lists them to go.
    #[inline]
    fn list_dropped(&mut self, told: &[Told]) {
        let Taken { records, busy } = &mut self.taken;
        for &at in &self.choice.dropped {
            let Some(held) = told.get(at as usize) else { continue };
            if let Some(step) = records.iter().position(|&it| wire::handle_of(it) == held.handle())
            {
                records.swap_remove(step);
            }
            if let Err(place) = busy.binary_search(&at) {
                busy.insert(place, at);
            }
        }
    }

    /// Strikes out those whose steps level of detail holds back, and says whether there are any.
    fn hold_back(&mut self, field: &Field<'_, '_>, list: &List) -> bool {
        let (busy, Choice { wanted, distances, .. }) = (&mut self.taken.busy[..], &self.choice);
        let (tick, far, mut count) = (field.stage.picture.tick, list.close.saturating_mul(4), 0);
        for next in 0..busy.len() {
            let at = busy[next] as usize;
            let (held, now) = (list.told[at], field.crowd.entries[wanted[at] as usize].told);
            // The handle spreads the entities over the period's ticks.
            let (phase, period) =
                (u64::from(held.handle()), DETAIL_TICKS[usize::from(distances[at] > far)]);
            let is_urgent = (distances[at] <= list.close) | !held.has_only_walked(now);
            busy[count] = at as u32;
            count += usize::from(is_urgent | ((tick + phase) ^ (list.compared + phase) >= period));
        }
        let holds_back = count < busy.len();
        self.taken.busy.truncate(count);
        holds_back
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
        self.taken.busy.retain(|&at| {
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
            } else if held.is_a_step_from(now.told) && now.has_record {
                held.take_step(now.told);
                pen.step(now.record, || field.stage.now.parts.at(now.place).pose());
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

//! The frame that the model expects for a player, beside the one that came.

use std::collections::{BTreeMap, BTreeSet};

use nearcast::client::{Update, View};
use nearcast::{Frame, Mode, Pos, Wants};

use super::messages::{self, Ears, Mailbox};
use super::{Id, Model, distance_squared};

const NEAREST: usize = 20;
/// The most ticks in a row for which level of detail may leave a position out of date.
const DETAIL_TICKS: u32 = 7;

/// A frame, without what the rules leave free: the order of lists, and the moves and states of
/// those who appear in it.
#[derive(Debug, Default, PartialEq)]
pub struct Told {
    tick: u64,
    to: Id,
    enter: bool,
    gone: BTreeSet<Id>,
    appear: BTreeSet<Id>,
    moves: BTreeMap<Id, (Pos, Mode)>,
    states: BTreeSet<Id>,
    messages: Vec<(Option<Id>, Vec<u8>)>,
}

impl Told {
    fn read(tick: u64, to: Id, update: &Update) -> Told {
        let is_old = |id: &Id| !update.enter && !update.appear.contains(id);
        let moves = update.moves.iter().filter(|step| is_old(&step.id));
        let messages = update.messages.iter().map(|it| (it.about, it.bytes.to_vec())).collect();
        Told {
            tick,
            to,
            enter: update.enter,
            gone: update.gone.iter().copied().collect(),
            appear: update.appear.iter().copied().collect(),
            moves: moves.map(|step| (step.id, (step.to, step.mode))).collect(),
            states: update.states.iter().copied().filter(is_old).collect(),
            messages,
        }
    }
}

/// What the model remembers of one player's client.
#[derive(Default)]
pub(super) struct Client {
    view: View,
    has_frame: bool,
    /// Its last frame.
    bytes: Vec<u8>,
    mailbox: Mailbox,
    /// For how many ticks it has held each of these at an old position.
    stale: BTreeMap<Id, u32>,
    /// The stay of each entity that it holds.
    held: BTreeMap<Id, u64>,
    /// Likewise for those whose appears only a budget has delayed.
    awaited: BTreeMap<Id, u64>,
    /// Whether it was allowed to be behind after the last tick.
    was_behind: bool,
    /// The lives of the players with its id that were despawned in this tick.
    forebears: Vec<u64>,
}

impl Client {
    pub fn receive(&mut self, frame: &Frame<'_>) {
        let (id, mut bytes) = (frame.player(), Vec::new());
        frame.write_to(&mut bytes);
        assert_eq!((bytes.len(), &bytes), (frame.len(), &frame.parts().concat()));
        assert_eq!(bytes, Vec::from_iter(frame.pieces()).concat());
        assert!(!std::mem::replace(&mut self.has_frame, true), "two frames for player {id}");
        if let Err(violation) = self.view.apply(&bytes) {
            panic!("player {id}: {violation}");
        }
        self.bytes = bytes;
    }

    /// What this tick told it: nothing, if it had no frame.
    fn take_update(&mut self) -> Update {
        match std::mem::take(&mut self.has_frame) {
            true => self.view.update().clone(),
            false => Update::default(),
        }
    }

    /// For a player that was despawned in this tick, and may have come to its map in it too.
    pub fn check_last_frame(mut self, model: &Model, id: Id, (life, has_arrived): (u64, bool)) {
        messages::check_last_words(model, (id, life), &self.take_update().messages, !has_arrived);
    }

    /// It has the id of `last`, and so gets the messages of that one's life in its own frame.
    pub fn succeed(&mut self, last: &Client, life: u64) {
        assert!(!last.has_frame, "two frames for one id");
        self.forebears.push(life);
    }

    pub fn check_frame(&mut self, model: &Model, tick: u64, id: Id) -> Told {
        let (body, update) = (&model.bodies[&id], self.take_update());
        let view = &self.view;
        assert!(view.me().is_some(), "tick {tick}: {id} has not entered");
        let told = Told::read(tick, id, &update);
        let held: BTreeSet<Id> = view.entities().map(|seen| seen.id).collect();
        let context = format!("tick {tick}, player {id}");

        model.check_secrecy(id, &held, &std::mem::take(&mut self.bytes), &context);
        let is_behind = body.detail || body.budget.is_some();
        if body.budget.is_some() {
            let (in_sight, pinned) = (model.in_sight(id), model.pinned(id));
            let extra =
                held.iter().find(|other| !in_sight.contains(other) && !pinned.contains(other));
            assert_eq!(extra, None, "{context}: held, but not to be seen");
        } else {
            self.check_members(model, id, &held, &context);
        }
        let ears = Ears {
            id,
            has_entered: update.enter,
            forebears: &std::mem::take(&mut self.forebears),
            held_before: &|other| self.held.get(&other).or(self.awaited.get(&other)).copied(),
            holds: &|other| held.contains(&other),
        };
        self.mailbox.check(model, &ears, &update.messages, &context);
        let expected =
            Told { messages: told.messages.clone(), ..self.expect(model, tick, id, &held) };
        if is_behind || self.was_behind {
            let certain = |told: &Told| (told.enter, told.gone.clone(), told.appear.clone());
            assert_eq!(certain(&told), certain(&expected), "{context}: enter, gone and appear");
        } else {
            assert_eq!(told, expected, "the frame (left) is not the model's (right)");
            check_headings(model, &update, &context);
            model.check_thrift(id, &update, &context);
        }
        if !is_behind {
            check_places(model, view, held.iter().copied(), &context);
        } else {
            let nearest =
                model.in_sight(id).into_iter().take(NEAREST.min(body.cap.unwrap_or(NEAREST)));
            check_places(model, view, nearest.chain(model.pinned(id)), &context);
            for (other, step) in expected.moves.iter().filter(|(_, step)| step.1 == Mode::Teleport)
            {
                assert_eq!(
                    told.moves.get(other),
                    Some(step),
                    "{context}: {other}'s teleport is late"
                );
            }
        }
        let mut stale = BTreeMap::new();
        for seen in view.entities().filter(|_| body.budget.is_none()) {
            let truth = &model.bodies[&seen.id];
            assert_eq!(*seen.state, *truth.state, "{context}: the state of {} is late", seen.id);
            model.check_slots(id, seen, &context);
            let wants_pose = body.added.wants.contains(Wants::POSE);
            if seen.pos != truth.pos || wants_pose && seen.pose != truth.added.pose {
                let ticks = self.stale.get(&seen.id).unwrap_or(&0) + 1;
                assert!(ticks <= DETAIL_TICKS, "{context}: {} is {ticks} ticks late", seen.id);
                stale.insert(seen.id, ticks);
            }
        }
        self.stale = stale;
        check_places(model, view, [id], &context);
        check_correction(model, id, &update, &context);
        model.check_seats(view, &context);
        model.check_hazards(id, view, &context);
        model.check_shots_held(id, (view, &update), &context);
        assert_eq!(view.map().unwrap().name, model.grounds[body.map].name, "{context}");

        self.held = held.iter().map(|&other| (other, model.bodies[&other].stay)).collect();
        let is_delayed = body.budget.is_some() && body.cap.is_none();
        let in_sight = if is_delayed { model.in_sight(id) } else { Vec::new() };
        let awaited = in_sight.into_iter().filter(|other| !held.contains(other));
        self.awaited = awaited.map(|other| (other, model.bodies[&other].stay)).collect();
        self.was_behind = is_behind;
        told
    }

    /// The whole view, whatever may have delayed it.
    pub fn check_exact(&self, model: &Model, id: Id) {
        let held: BTreeSet<Id> = self.held.keys().copied().collect();
        let context = format!("at rest, player {id}");
        self.check_members(model, id, &held, &context);
        check_places(model, &self.view, held, &context);
        self.mailbox.check_at_rest(&context);
    }

    /// Who is held: everyone in sight, or what the cap leaves of them.
    fn check_members(&self, model: &Model, id: Id, held: &BTreeSet<Id>, context: &str) {
        let (body, pinned) = (&model.bodies[&id], model.pinned(id));
        let mut in_sight = model.in_sight(id);
        in_sight.retain(|other| !pinned.contains(other));
        let Some(cap) = body.cap.filter(|&cap| cap < in_sight.len()) else {
            let all: BTreeSet<Id> = in_sight.into_iter().chain(pinned).collect();
            return assert_eq!(*held, all, "{context}: the view (left) is not the model's (right)");
        };
        assert!(held.is_superset(&pinned), "{context}: {held:?} lacks one of the pins {pinned:?}");
        assert_eq!(held.len() - pinned.len(), cap, "{context}: {held:?} with the pins {pinned:?}");
        let missing = in_sight[..cap.min(NEAREST)].iter().find(|other| !held.contains(other));
        assert_eq!(missing, None, "{context}: one of the nearest is not in {held:?}");
        let distance =
            |other: &Id| distance_squared(model.viewpoint(body).0, model.bodies[other].pos);
        for other in held.difference(&pinned) {
            assert!(in_sight.contains(other), "{context}: {other} is not to be seen");
            let slack = if self.held.contains_key(other) { 2 * 2 } else { 1 };
            let is_near = distance(other) <= slack * distance(&in_sight[cap - 1]);
            let is_favoured = model.bodies[other].far.is_some() || model.bodies[other].priority > 0;
            assert!(is_near || is_favoured, "{context}: {other} is too far");
        }
    }

    /// The frame that takes the client from what it held to `held`, without its messages.
    fn expect(&self, model: &Model, tick: u64, id: Id, held: &BTreeSet<Id>) -> Told {
        let body = &model.bodies[&id];
        let enter = body.lately.arrived || body.lately.refreshed;
        let stays = |other: &Id| {
            !enter
                && held.contains(other)
                && self.held.get(other) == Some(&model.bodies[other].stay)
        };
        let old = || held.iter().copied().filter(stays).chain((!enter).then_some(id));
        let moves = old().filter_map(|other| {
            let mover = &model.bodies[&other];
            let (mode, _) = mover.lately.moved?;
            Some((other, (mover.pos, if mover.lately.teleported { Mode::Teleport } else { mode })))
        });
        Told {
            tick,
            to: id,
            enter,
            gone: self.held.keys().copied().filter(|other| !enter && !stays(other)).collect(),
            appear: held.iter().copied().filter(|other| !stays(other)).collect(),
            moves: moves.collect(),
            states: old().filter(|other| model.bodies[other].lately.restated).collect(),
            messages: Vec::new(),
        }
    }
}

/// That the client has each of `ids` as it really is.
fn check_places(model: &Model, view: &View, ids: impl IntoIterator<Item = Id>, context: &str) {
    for id in ids {
        let (seen, body) = (view.get(id), &model.bodies[&id]);
        if let Some((seen, me)) = seen.zip(view.me()) {
            model.check_pose(me.id, seen, context);
            model.check_slots(me.id, seen, context);
        }
        let seen = seen.map(|seen| (seen.kind, seen.pos, &*seen.state));
        assert_eq!(seen, Some((body.kind, body.pos, &*body.state)), "{context}, entity {id}");
    }
}

fn check_headings(model: &Model, update: &Update, context: &str) {
    for step in &update.moves {
        let lately = &model.bodies[&step.id].lately;
        if let Some((_, Some((face, dir)))) = lately.moved.filter(|_| !lately.arrived) {
            assert_eq!((step.face, step.dir), (face, Some(dir)), "{context}, entity {}", step.id);
        }
    }
}

fn check_correction(model: &Model, id: Id, update: &Update, context: &str) {
    let body = &model.bodies[&id];
    let refusals = &body.lately.refusals;
    match update.correction {
        Some(correction) => {
            assert!(
                refusals.contains(&correction.reason),
                "{context}: {correction:?}, not {refusals:?}"
            );
            assert_eq!(correction.pos, body.pos, "{context}");
        }
        // An `enter` says all that a correction would.
        None => assert!(refusals.is_empty() || update.enter, "{context}: no word of {refusals:?}"),
    }
}

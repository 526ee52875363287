//! The frame that the model expects for a player, beside the one that came.

use std::collections::{BTreeMap, BTreeSet};

use nearcast::client::{Update, View};
use nearcast::{Mode, Pos};

use super::ops::To;
use super::{Id, Model, distance_squared};
use crate::game::Clients;

const NEAREST: usize = 20;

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
    messages: BTreeSet<(Option<Id>, Vec<u8>)>,
}

impl Told {
    fn read(tick: u64, to: Id, update: &Update) -> Told {
        let is_old = |id: &Id| !update.enter && !update.appear.contains(id);
        let moves = update.moves.iter().filter(|step| is_old(&step.id));
        let messages: BTreeSet<_> =
            update.messages.iter().map(|message| (message.about, message.bytes.to_vec())).collect();
        assert_eq!(messages.len(), update.messages.len(), "tick {tick}: {to} got a message twice");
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
pub(super) struct Watcher {
    /// The stay of each entity that it holds.
    held: BTreeMap<Id, u64>,
    /// Whether it was allowed to be behind after the last tick.
    was_behind: bool,
}

impl Watcher {
    pub fn check_frame(&mut self, model: &Model, tick: u64, id: Id, clients: &Clients) -> Told {
        let (body, update) = (&model.bodies[&id], clients.told(id));
        let view = clients.view(id).unwrap_or_else(|| panic!("tick {tick}: {id} has not entered"));
        let told = Told::read(tick, id, &update);
        let held: BTreeSet<Id> = view.entities().map(|seen| seen.id).collect();
        let context = format!("tick {tick}, player {id}");

        let is_behind = body.detail || body.budget.is_some();
        if body.budget.is_some() {
            let (in_sight, pinned) = (model.in_sight(id), model.pinned(id));
            let extra =
                held.iter().find(|other| !in_sight.contains(other) && !pinned.contains(other));
            assert_eq!(extra, None, "{context}: held, but not to be seen");
        } else {
            self.check_members(model, id, &held, &context);
        }
        let expected = self.expect(model, tick, id, &held);
        if is_behind || self.was_behind {
            let certain = |told: &Told| (told.enter, told.gone.clone(), told.appear.clone());
            assert_eq!(certain(&told), certain(&expected), "{context}: enter, gone and appear");
        } else {
            assert_eq!(told, expected, "the frame (left) is not the model's (right)");
            check_headings(model, &update, &context);
        }
        if !is_behind {
            check_places(model, view, held.iter().copied(), &context);
        } else {
            let nearest =
                model.in_sight(id).into_iter().take(NEAREST.min(body.cap.unwrap_or(NEAREST)));
            check_places(model, view, nearest.chain(model.pinned(id)), &context);
            assert_eq!(told.messages, expected.messages, "{context}");
            for (other, step) in expected.moves.iter().filter(|(_, step)| step.1 == Mode::Teleport)
            {
                assert_eq!(
                    told.moves.get(other),
                    Some(step),
                    "{context}: {other}'s teleport is late"
                );
            }
        }
        check_places(model, view, [id], &context);
        check_correction(model, id, &update, &context);
        assert_eq!(view.map().unwrap().name, model.grounds[body.map].name, "{context}");

        self.held = held.iter().map(|&other| (other, model.bodies[&other].stay)).collect();
        self.was_behind = is_behind;
        told
    }

    /// The whole view, whatever may have delayed it.
    pub fn check_exact(&self, model: &Model, id: Id, view: &View) {
        let held: BTreeSet<Id> = self.held.keys().copied().collect();
        let context = format!("at rest, player {id}");
        self.check_members(model, id, &held, &context);
        check_places(model, view, held, &context);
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
            let is_favoured = model.bodies[other].far.is_some();
            assert!(is_near || is_favoured, "{context}: {other} is too far");
        }
    }

    /// The frame that takes the client from what it held to `held`.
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
        let messages = model.messages.iter().filter_map(|(to, bytes)| {
            let (about, is_for_me) = match *to {
                To::Player(player) => (None, player == id),
                To::Viewers(other) => (Some(other), other == id || held.contains(&other)),
                To::Area(map, rect) => (None, map == body.map && rect.contains(body.pos)),
                To::Map(map) => (None, map == body.map),
            };
            is_for_me.then(|| (about, bytes.clone()))
        });
        Told {
            tick,
            to: id,
            enter,
            gone: self.held.keys().copied().filter(|other| !enter && !stays(other)).collect(),
            appear: held.iter().copied().filter(|other| !stays(other)).collect(),
            moves: moves.collect(),
            states: old().filter(|other| model.bodies[other].lately.restated).collect(),
            messages: messages.collect(),
        }
    }
}

/// That the client has each of `ids` as it really is.
fn check_places(model: &Model, view: &View, ids: impl IntoIterator<Item = Id>, context: &str) {
    for id in ids {
        let (seen, body) = (view.get(id), &model.bodies[&id]);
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

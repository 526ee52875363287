//! Shows each entity's moves one after another, a little late, so that jitter does not show.
//!
//! A move begins where the one before it ended and never in the past, so nothing jumps. No position is
//! guessed, so nothing has to go back.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::point::Point;
use crate::base::entity::Mode;
use crate::client::update::Seen;
use crate::client::view::View;

/// No honest step is longer, since the server's allowance holds no more.
pub(super) const LONGEST_GLIDE_MS: f64 = 1200.0;
/// One that is this far behind, beyond a tick, goes twice as fast.
const HURRY_MS: f64 = 200.0;
/// With so many waiting, a further move takes the place of the last.
const MOST_LEGS: usize = 16;

struct Leg {
    start: f64,
    end: f64,
    to: Point,
}

struct Track {
    from: Point,
    legs: VecDeque<Leg>,
    /// Of its last move.
    due: f64,
}

#[derive(Default)]
pub(super) struct Playback {
    tracks: FxHashMap<u64, Track>,
}

impl Playback {
    pub(super) fn follow(&mut self, view: &View, clock: &Clock, now: f64) {
        let (update, due, tick_ms) = (view.update(), clock.due(), clock.tick_ms());
        if update.enter {
            self.tracks.clear();
        }
        update.gone.iter().for_each(|id| drop(self.tracks.remove(id)));
        let me = view.me().filter(|_| update.enter);
        update.appear.iter().filter_map(|&id| view.get(id)).chain(me).for_each(|it| self.rest(it));
        for told in &update.moves {
            let Some(track) = self.tracks.get_mut(&told.id) else { continue };
            let distance = view.distance(told.from, told.to);
            let ms = match told.mode {
                Mode::Teleport => 0.0,
                _ if distance == 0.0 || told.speed == 0 => tick_ms,
                _ => 1e3 * distance / f64::from(told.speed),
            };
            track.add(
                Point::new(told.to, told.pose),
                ms.min(LONGEST_GLIDE_MS),
                (due, tick_ms),
                now,
            );
        }
    }

    /// Shows it where the view has it.
    pub(super) fn rest(&mut self, seen: &Seen) {
        let track = Track { from: Point::of(seen), legs: VecDeque::new(), due: f64::NEG_INFINITY };
        self.tracks.insert(seen.id, track);
    }

    pub(super) fn position(&self, id: u64, now: f64) -> Option<Point> {
        let track = self.tracks.get(&id)?;
        let mut from = track.from;
        for leg in track.legs.iter().take_while(|leg| leg.start <= now) {
            if now < leg.end {
                return Some(from.towards(leg.to, (now - leg.start) / (leg.end - leg.start)));
            }
            from = leg.to;
        }
        Some(from)
    }
}

impl Track {
    fn add(&mut self, to: Point, mut ms: f64, (due, tick_ms): (f64, f64), now: f64) {
        while let Some(done) = self.legs.pop_front_if(|leg| leg.end <= now) {
            self.from = done.to;
        }
        if self.legs.len() == MOST_LEGS {
            self.legs.pop_back();
        }
        let start = self.legs.back().map_or(now, |last| last.end).max(due);
        // A tick of slack evens out the jitter of the mover's own link.
        let behind = start - due - tick_ms;
        if behind > 0.0 {
            ms = ms.min((due - self.due).max(0.0) + tick_ms) * HURRY_MS / (HURRY_MS + behind);
        }
        self.due = due;
        self.legs.push_back(Leg { start, end: start + ms, to });
    }
}

//! One player's client: decodes its frames, and holds them to the ledger by brute force.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger::{Fact, Footprint, Spot, Track};
use super::{Fault, ensure};
use crate::base::limits;
use crate::client::View;

/// What a frame is judged by.
pub(super) struct Truth<'a> {
    pub(super) tracks: &'a [Track],
    /// By id. They spare a look at the tracks of those far away.
    pub(super) footprints: &'a [Footprint],
    /// Each map's radius in blocks.
    pub(super) radii: &'a [i32],
    pub(super) tick: u64,
}

/// The first byte of a message. The number after it counts a player's letters, or all posts.
pub(super) const LETTER: u8 = 0;
pub(super) const POST: u8 = 1;

/// The life that an entity's state names. An id's first life has no state, as most entities do.
fn life_in(state: &[u8]) -> u32 {
    state.try_into().map_or(1, u32::from_le_bytes)
}

#[derive(Default)]
pub(super) struct Client {
    view: View,
    /// For each entity held, the player too: the earliest fact that fits what it was last told.
    shown: FxHashMap<u64, Fact>,
    pub(super) letters: u64,
    pub(super) posts: FxHashSet<u64>,
    is_held: Vec<bool>,
}

impl Client {
    pub(super) fn life(&self) -> Option<u32> {
        self.view.me().map(|me| life_in(&me.state))
    }

    pub(super) fn stay(&self) -> Option<u32> {
        Some(self.shown.get(&self.view.me()?.id)?.stay)
    }

    pub(super) fn read(
        &mut self,
        frame: &[u8],
        restarts: bool,
        tracks: &[Track],
    ) -> Result<u64, Fault> {
        if restarts {
            let mut fresh = View::new();
            let life = fresh.apply(frame).is_ok().then(|| fresh.me().map(|me| life_in(&me.state)));
            if let Some(life) = life.filter(|&life| life != self.life()) {
                ensure!(life > self.life(), "an earlier player with its id is back");
                *self = Client::default();
            }
        }
        let update = self.view.apply(frame)?;
        if update.enter {
            self.posts.clear();
        }
        for message in &update.messages {
            let (&kind, number) = message.bytes.split_first().ok_or("a message is empty")?;
            let number = u64::from_le_bytes(number.try_into()?);
            if kind == LETTER {
                ensure!(number == self.letters, "letter {number} came instead of {}", self.letters);
                self.letters += 1;
            } else {
                ensure!(self.posts.insert(number), "post {number} came twice");
            }
        }
        let tick = update.tick.into();
        self.follow(tracks, tick)?;
        Ok(tick)
    }

    /// Nothing goes back in time, and `gone` with `appear`, or `enter`, means a new entity and no less.
    fn follow(&mut self, tracks: &[Track], tick: u64) -> Result<(), Fault> {
        let (map, update, me) = (self.map()?, self.view.update(), self.view.me());
        let own_id = me.map(|me| me.id);
        for &id in update.gone.iter().filter(|&&id| self.view.get(id).is_none()) {
            self.shown.remove(&id);
        }
        if update.enter {
            self.shown.retain(|&id, _| Some(id) == own_id);
        }
        for seen in self.view.entities().chain(me) {
            let (id, before) = (seen.id, self.shown.get(&seen.id));
            let track = tracks.get(id as usize).ok_or("it holds an id that was never spawned")?;
            let here = (Some(Spot { map, pos: seen.pos }), life_in(&seen.state));
            let mut fitting = track.at(tick).filter(|fact| (fact.spot, fact.life) == here);
            let Some(fact) = fitting.find(|it| before.is_none_or(|old| it.number >= old.number))
            else {
                let (pos, was) = (seen.pos, before.and_then(|old| old.spot));
                return Err(format!(
                    "it holds {id} at {pos:?} after {was:?}; {}",
                    track.recite(tick)
                )
                .into());
            };
            if let Some(before) = before {
                let is_told_as_new = update.enter || update.appear.contains(&id);
                ensure!(!is_told_as_new || before.stay != fact.stay, "{id} flickers");
                ensure!(
                    is_told_as_new || before.stay == fact.stay,
                    "{id} is new, but did not appear"
                );
            }
            self.shown.insert(id, *fact);
        }
        Ok(())
    }

    fn map(&self) -> Result<usize, Fault> {
        Ok(self.view.map().ok_or("it has had no frame")?.name.parse()?)
    }

    /// Whether the view is right for some choice among the facts that `truth` leaves open. Returns
    /// whether only one view was.
    pub(super) fn check(&mut self, id: usize, truth: &Truth<'_>) -> Result<bool, Fault> {
        let (map, &Truth { tracks, tick, .. }) = (self.map()?, truth);
        let radius = truth.radii[map];
        let fitting = |id: usize| {
            let seen = self
                .view
                .get(id as u64)
                .map(|it| (Some(Spot { map, pos: it.pos }), life_in(&it.state)));
            tracks[id].at(tick).filter(move |fact| Some((fact.spot, fact.life)) == seen)
        };
        let own: Vec<&Fact> = fitting(id).collect();
        ensure!(
            !own.is_empty(),
            "it holds itself as {:?}; {}",
            self.view.me(),
            tracks[id].recite(tick)
        );
        let sees =
            |me: &Fact, other: usize, fact: &Fact| me.pins(other, fact) || me.is_near(fact, radius);
        let explain = |other: usize| {
            format!(
                "{}; as for the player, {}",
                tracks[other].recite(tick),
                tracks[id].recite(tick)
            )
        };

        self.is_held.clear();
        self.is_held.resize(tracks.len(), false);
        let (mut is_exact, mut unpinned) = (own.len() == 1, 0);
        for seen in self.view.entities() {
            let other = seen.id as usize;
            let is_right = fitting(other).any(|fact| own.iter().any(|me| sees(me, other, fact)));
            ensure!(is_right, "it holds {other} at {:?}; {}", seen.pos, explain(other));
            unpinned +=
                usize::from(!fitting(other).any(|it| own.iter().any(|me| me.pins(other, it))));
            is_exact &= tracks[other].at(tick).count() == 1;
            self.is_held[other] = true;
        }
        let has_room = |me: &&Fact| me.cap.is_none_or(|cap| unpinned <= cap.into());
        ensure!(own.iter().any(has_room), "it holds {unpinned}, which is over its cap");

        // A cap excuses a missing entity only if the view is full.
        let is_full = |me: &Fact| me.cap.is_some_and(|cap| self.view.len() >= cap.into());
        let reach = tracks[id].footprint(radius);
        let around = (0..tracks.len()).filter(|&other| truth.footprints[other].overlaps(reach));
        let pinned = own.iter().flat_map(|me| me.pins).flatten().map(|pin| pin.0 as usize);
        for other in around.chain(pinned).filter(|&other| other != id && !self.is_held[other]) {
            let track = &tracks[other];
            let (mut may_miss, mut may_see) = (false, false);
            for fact in track.at(tick) {
                for me in &own {
                    let is_seen = sees(me, other, fact);
                    may_see |= is_seen;
                    may_miss |= !is_seen || is_full(me) && !me.pins(other, fact);
                }
            }
            ensure!(may_miss, "it lacks {other}; {}", explain(other));
            is_exact &= !may_see || track.at(tick).count() == 1;
        }
        if is_exact && own[0].cap.is_some() {
            self.check_cap(id, own[0], truth, radius)?;
        }
        Ok(is_exact)
    }

    fn check_cap(&self, id: usize, me: &Fact, truth: &Truth<'_>, radius: i32) -> Result<(), Fault> {
        let (Some(cap), Some(own)) = (me.cap.map(usize::from), me.spot) else { return Ok(()) };
        let rank = |(other, track): (usize, &Track)| {
            let fact = track.at(truth.tick).next()?;
            let competes = other != id && me.is_near(fact, radius) && !me.pins(other, fact);
            Some((fact.spot.filter(|_| competes)?.pos.distance_squared(own.pos), other))
        };
        let mut ranks: Vec<_> = truth.tracks.iter().enumerate().filter_map(rank).collect();
        ranks.sort_unstable();
        let (due, held) = (cap.min(ranks.len()), ranks.iter().filter(|it| self.is_held[it.1]));
        ensure!(held.clone().count() == due, "its cap of {cap} is not filled from {ranks:?}");
        for &(_, other) in &ranks[..due.min(limits::ALWAYS_EXACT)] {
            ensure!(self.is_held[other], "its cap of {cap} leaves out {other} of {ranks:?}");
        }
        for &(distance, other) in held {
            ensure!(distance <= 4 * ranks[due - 1].0, "its cap keeps {other} of {ranks:?}");
        }
        Ok(())
    }
}

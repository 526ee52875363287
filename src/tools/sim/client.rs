//! One player's client: decodes its frames, and follows each entity in them along its track.

use rustc_hash::FxHashMap;

use super::ledger::{Fact, Spot, digest};
use super::truth::Truth;
use super::{Fault, ensure};
use crate::base::geom::Pos;
use crate::client::View;

/// What a client was last told of an entity.
#[derive(Clone, Copy)]
pub(super) struct Shown {
    pub(super) pos: Pos,
    pub(super) state: u64,
    /// The earliest fact that fits it.
    pub(super) number: u64,
    pub(super) life: u32,
    pub(super) stay: u32,
    pub(super) teleports: u32,
    refreshes: u32,
}

#[derive(Default)]
pub(super) struct Client {
    pub(super) view: View,
    /// For each entity held, the player too.
    pub(super) shown: FxHashMap<u64, Shown>,
    /// The game has asked for a refresh since the last `enter`.
    pub(super) awaits_enter: bool,
}

impl Client {
    pub(super) fn me(&self) -> Option<&Shown> {
        self.shown.get(&self.view.me()?.id)
    }

    pub(super) fn map(&self) -> Result<usize, Fault> {
        Ok(self.view.map().ok_or("it has had no frame")?.name.parse()?)
    }

    /// Applies a frame, and returns its tick.
    pub(super) fn read(
        &mut self,
        frame: &[u8],
        restarts: bool,
        truth: &Truth<'_>,
    ) -> Result<u64, Fault> {
        if restarts {
            let mut fresh = View::new();
            let me = fresh.apply(frame).is_ok().then(|| fresh.me()).flatten();
            let life = me.and_then(|me| {
                let mut facts = truth.tracks.get(me.id as usize)?.at(fresh.tick().into());
                Some(facts.find(|it| it.spot.is_some_and(|spot| spot.pos == me.pos))?.life)
            });
            let known = self.me().map(|me| me.life);
            if life.is_some() && life != known {
                ensure!(life > known, "an earlier player with its id is back");
                *self = Client::default();
            }
            self.awaits_enter = false;
        }
        Ok(self.view.apply(frame)?.tick.into())
    }

    /// Whether the last frame is one that a despawned player may get: messages, and no news of a view.
    pub(super) fn has_last_words(&self, id: usize, truth: &Truth<'_>) -> bool {
        let (update, last) = (self.view.update(), truth.tracks[id].last());
        let is_over = self.me().is_some_and(|me| me.life != last.life || last.spot.is_none());
        let has_news = update.enter
            || !(update.gone.is_empty() && update.appear.is_empty() && update.moves.is_empty())
            || !(update.states.is_empty() && update.slots.is_empty());
        is_over && !has_news && !update.messages.is_empty()
    }

    /// What the last frame tells is an open fact, and nothing goes back in time. `gone` with `appear`,
    /// or `enter` without a refresh, means a new entity and no less.
    pub(super) fn follow(&mut self, truth: &Truth<'_>) -> Result<(), Fault> {
        let (map, view, update) = (self.map()?, &self.view, self.view.update());
        let own_id = view.me().map(|me| me.id);
        for &id in update.gone.iter().filter(|&&id| view.get(id).is_none()) {
            self.shown.remove(&id);
        }
        if update.enter {
            self.shown.retain(|&id, _| Some(id) == own_id);
        }
        for seen in view.entities().chain(view.me()) {
            let (id, pos, state) = (seen.id, seen.pos, digest(&seen.state));
            ensure!((id as usize) < truth.tracks.len(), "it holds an id that was never spawned");
            let before = self.shown.get(&id).copied();
            let is_new = update.enter || update.appear.contains(&id);
            let old = before.filter(|_| !is_new);
            let is_placed =
                old.is_none_or(|it| it.pos != pos || update.moves.iter().any(|it| it.id == id));
            let is_restated = old.is_none_or(|it| it.state != state);
            if !is_placed && !is_restated {
                continue;
            }
            let fits = |fact: &&Fact| {
                before.is_none_or(|it| fact.number >= it.number)
                    && if is_placed {
                        fact.spot == Some(Spot { map, pos })
                    } else {
                        fact.is_on(map)
                    }
                    && (!is_restated || fact.state == state)
            };
            let follows = |fact: &&Fact| match before {
                Some(it) if is_new => {
                    it.stay != fact.stay || update.enter && it.refreshes < fact.refreshes
                }
                Some(it) => it.stay == fact.stay,
                None => true,
            };
            let mut fitting = truth.facts(id as usize).filter(fits).peekable();
            ensure!(
                fitting.peek().is_some(),
                "it is told of {id} at {pos:?} with the state {:?}, after {:?}; {}",
                String::from_utf8_lossy(&seen.state),
                before.map(|it| it.pos),
                truth.tracks[id as usize].recite(truth.tick)
            );
            let Some(&Fact { number, life, stay, teleports, refreshes, .. }) =
                fitting.find(follows)
            else {
                let wrong = if is_new { "flickers" } else { "is new, but did not appear" };
                return Err(format!("{id} {wrong}").into());
            };
            let teleports = old.filter(|_| !is_placed).map_or(teleports, |it| it.teleports);
            let refreshes = old.map_or(refreshes, |it| it.refreshes);
            self.shown.insert(id, Shown { pos, state, number, life, stay, teleports, refreshes });
        }
        Ok(())
    }
}

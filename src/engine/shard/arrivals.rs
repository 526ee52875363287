//! Players who have come from another host of a cluster, until their clients have followed them.
//!
//! To the game that is no login, so the player must keep its grants and miss no message meanwhile.

use std::time::Duration;

use super::Shard;
use super::parts::flag;
use crate::engine::view::{Broadcasts, Missed, Picture};

/// A client takes a few ticks, unless its gateway is far behind.
const PATIENCE: Duration = Duration::from_secs(5);

impl Shard {
    /// For an entity that has just been restored.
    pub(super) fn expect_client(&mut self, slot: u32) {
        let body = self.store.body(slot);
        if self.env.abroad.get().is_some() && body.is(flag::PLAYER) && !body.is_served() {
            let until = self.now.tick + self.env.ticks_in(PATIENCE);
            body.extra().missed = Some(Box::new(Missed::until(until)));
            self.arrivals.push(self.store.entity(slot));
        }
    }

    /// For an entity that has just come from another shard.
    #[inline]
    pub(super) fn go_on_expecting(&mut self, slot: u32) {
        if self.env.abroad.get().is_some() && self.missed_by(slot).is_some() {
            self.arrivals.push(self.store.entity(slot));
        }
    }

    pub(super) fn missed_by(&mut self, slot: u32) -> Option<&mut Missed> {
        self.store.body(slot).extra.as_mut()?.missed.as_deref_mut()
    }

    /// For a player that has just been given a client. Says whether that has followed it here.
    pub(super) fn greet_client(&mut self, slot: u32) -> bool {
        let (missed, tick) = (self.store.body(slot).extra().missed.take(), self.now.tick);
        let missed = missed.filter(|it| it.is_client_back && tick <= it.until);
        missed.map(|it| self.edit_viewer(slot, |viewer| it.deliver(&mut viewer.inbox))).is_some()
    }

    /// `before` is the picture of the last tick.
    #[cold]
    pub(super) fn keep_news_for_arrivals(&mut self, before: &Picture) {
        let (mut arrivals, tick) = (std::mem::take(&mut self.arrivals), self.now.tick);
        arrivals.sort_unstable();
        arrivals.dedup();
        let here = Vec::from_iter(arrivals.into_iter().filter_map(|it| Some((it, self.find(it)?))));
        let facts = self.env.facts(&self.instance);
        let news = Broadcasts::between([before, &self.picture], &facts);
        for (player, slot) in here {
            let Some(extra) = &mut self.store.bodies[slot as usize].extra else { continue };
            extra.missed.take_if(|it| it.until < tick);
            if let Some(missed) = &mut extra.missed {
                news.iter().for_each(|news| missed.overhear(player, news));
                self.arrivals.push(player);
            }
        }
    }
}

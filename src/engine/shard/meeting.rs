//! Which of the map's other shards one waits for, between its publish and its frames.
//!
//! Not for one that has missed a tick. Nor for one that *lags*, which means that in each of its last
//! ticks it published long after most others, unless its entities are in sight and it can be expected
//! before the wait would end anyway. Those who do not wait see its entities a tick later.

use std::time::Duration;

use smallvec::SmallVec;

use super::Shard;
use crate::sync::primitives::{Ordering, fence};

/// A shard lags if it is this share of a tick behind the map's middle one.
const LAG: u64 = 16;

impl Shard {
    /// Call it after a publish, with the time since the tick began.
    pub(crate) fn note_delay(&mut self, delay: Duration) {
        self.delays.rotate_right(1);
        self.delays[0] = delay.as_micros() as u64;
        self.strip().usual_delay.set(self.delays.into_iter().min().unwrap_or(0));
    }

    /// Whether every shard that it waits for has published this tick.
    pub(crate) fn is_met(&self) -> bool {
        let (instance, half_tick) = (&self.instance, 500 * u64::from(self.env.settings.tick_ms));
        let reach = instance.grid.radius.1;
        let is_in_sight = |strip| {
            let (own, other) = (instance.rows_of(self.strip), instance.rows_of(strip));
            other.0 - reach < own.1 && own.0 - reach < other.1
        };
        // A history has room for little more than one scene a tick.
        let is_needed = |strip| instance.history > 0 || is_in_sight(strip);
        self.has_all_but_laggards(|strip, delay| delay < half_tick && is_needed(strip))
    }

    /// Call it after a publish. If it says yes, the map's other workers must be woken.
    pub(crate) fn ends_a_wait(&self) -> bool {
        // Of two shards that publish at once, at least one finds the other.
        fence(Ordering::SeqCst);
        self.has_all_but_laggards(|_, _| false)
    }

    /// `is_awaited` is asked of a strip that lags, with its usual delay.
    fn has_all_but_laggards(&self, is_awaited: impl Fn(usize, u64) -> bool) -> bool {
        let is_coming = |tick| (self.previous_tick..self.now.tick).contains(&tick);
        let mut most_delay = None;
        self.instance.published_ticks().enumerate().filter(|it| is_coming(it.1)).all(
            |(strip, _)| {
                let delay = self.instance.strips[strip].usual_delay.get();
                delay > *most_delay.get_or_insert_with(|| self.most_delay())
                    && !is_awaited(strip, delay)
            },
        )
    }

    /// The longest usual delay of a shard that does not lag.
    fn most_delay(&self) -> u64 {
        let mut delays: SmallVec<[u64; 256]> =
            self.instance.strips.iter().map(|it| it.usual_delay.get()).collect();
        let middle = (delays.len() - 1) / 2;
        *delays.select_nth_unstable(middle).1 + 1000 * u64::from(self.env.settings.tick_ms) / LAG
    }
}

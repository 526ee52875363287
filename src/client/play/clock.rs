//! The host's clock, and how late its frames come.
//!
//! Delay is only ever added on the way, so the quickest frame and the quickest probe of the last seconds
//! say the most. Each is timed across both clocks: their sum is the least round trip, and half of that
//! is taken to be each way.

use crate::client::view::View;

/// A sample counts for one or two of these, so that drift and a change of route are followed.
const PERIOD_MS: f64 = 10_000.0;
/// After each `enter`, so many probes go out in quick succession.
const FIRST_PROBES: (u32, f64) = (10, 100.0);
const PROBE_EVERY_MS: f64 = 1000.0;
/// What each frame that is in time leaves of the wait for late ones.
const CALMING: f64 = 0.99;
const LONGEST_WAIT_MS: f64 = 400.0;

/// The least of this period's samples, and of the last one's.
#[derive(Clone, Copy)]
struct Least([f64; 2]);

impl Default for Least {
    fn default() -> Least {
        Least([f64::INFINITY; 2])
    }
}

impl Least {
    fn add(&mut self, sample: f64) {
        self.0[0] = self.0[0].min(sample);
    }

    fn turn(&mut self) {
        self.0 = [f64::INFINITY, self.0[0]];
    }

    fn get(self) -> f64 {
        self.0[0].min(self.0[1])
    }
}

#[derive(Default)]
pub(super) struct Clock {
    tick_ms: f64,
    /// The last frame's, and the same without wrapping.
    tick: (u32, f64),
    /// Each is the receiver's time less the sender's.
    down: Least,
    up: Least,
    /// Like `down`, for the latest of the recent frames.
    late: f64,
    least_trip: f64,
    round_trip: Option<f64>,
    began_at: f64,
    turned_at: f64,
    probes: u32,
    probe_at: f64,
}

impl Clock {
    /// For a frame about the world, which has just come.
    pub(super) fn follow(&mut self, view: &View, now: f64) {
        let update = view.update();
        let passed = update.tick.wrapping_sub(self.tick.0);
        self.tick = (update.tick, self.tick.1 + f64::from(passed));
        if update.enter {
            self.tick.1 = update.tick.into();
            self.tick_ms = view.map().map_or(0.0, |map| map.tick.as_secs_f64() * 1e3).max(1.0);
        }
        let start = self.tick.1 * self.tick_ms;
        let down = now - start;
        // No round trip takes less than no time, so then the ticks have jumped.
        if update.enter || down + self.up.get() < -self.tick_ms / 2.0 {
            (self.down, self.up, self.late) = (Least::default(), Least::default(), down);
            (self.began_at, self.turned_at, self.probe_at, self.probes) = (now, now, now, 0);
        }
        let up = update.echo.and_then(|(probe, early_micros)| {
            let sent = now.floor() - f64::from((now as u64 as u32).wrapping_sub(probe));
            (sent >= self.began_at.floor()).then(|| start - f64::from(early_micros) / 1e3 - sent)
        });
        // Both at once, or a change of lag would be known one way alone, and pass for one of the clock.
        if now - self.turned_at > PERIOD_MS && (up.is_some() || self.up.get().is_infinite()) {
            self.down.turn();
            self.up.turn();
            self.turned_at = now;
        }
        self.down.add(down);
        if let Some(up) = up {
            self.up.add(up);
            let trip = (up + down).max(0.0);
            self.round_trip = Some(self.round_trip.map_or(trip, |old| old + (trip - old) / 4.0));
        }
        let least = self.down.get();
        if self.up.get().is_finite() {
            self.least_trip = (self.up.get() + least).max(0.0);
        }
        let calmed = least + (self.late - least) * CALMING;
        self.late = calmed.max(down).min(least + LONGEST_WAIT_MS);
    }

    /// The number of a probe to send now, if one is due. It is the time.
    pub(super) fn probe(&mut self, now: f64) -> Option<u32> {
        (now >= self.probe_at).then(|| {
            self.probes = self.probes.saturating_add(1);
            let pause = if self.probes < FIRST_PROBES.0 { FIRST_PROBES.1 } else { PROBE_EVERY_MS };
            self.probe_at = now + pause;
            (now as u64 as u32).max(1)
        })
    }

    pub(super) fn tick_ms(&self) -> f64 {
        self.tick_ms
    }

    pub(super) fn round_trip(&self) -> Option<f64> {
        self.round_trip
    }

    pub(super) fn server_tick(&self, now: f64) -> f64 {
        (now - self.down.get() + self.least_trip / 2.0) / self.tick_ms
    }

    /// When the last frame's moves should begin to be shown: once it would be here, however late.
    pub(super) fn due(&self) -> f64 {
        self.tick.1 * self.tick_ms + self.late
    }

    /// How long ago the start of an earlier frame's tick was on the screen.
    pub(super) fn shown_since(&self, tick: u32, now: f64) -> f64 {
        now - self.due() + f64::from(self.tick.0.wrapping_sub(tick)) * self.tick_ms
    }

    /// A tick's end is on the screen once its moves have been shown.
    pub(super) fn seen_tick(&self, now: f64) -> f64 {
        (now - self.late) / self.tick_ms - 1.0
    }
}

//! When a shard has nothing due, and what it does to fall asleep and to wake up.

use super::Shard;
use super::migration::outside;
use super::parts::{Output, Publisher};

/// A shard is woken this many ticks before something is due, so that it can wake the map's others.
const NOTICE_TICKS: u64 = 2;
/// A map's versions tell a new tick from a late one only within 2²⁴ ticks.
const LONGEST_SLEEP_TICKS: u64 = 1 << 22;

impl Shard {
    /// Call it once after each `finish`. If it says yes, the map is asleep, and `worker` may put
    /// this shard among its sleepers.
    pub(crate) fn may_sleep(&mut self, worker: usize) -> bool {
        let activity = self.picture.scene.age() + self.gauges().frame_bytes.get();
        if std::mem::replace(&mut self.rest.activity, activity) != activity || !self.is_idle() {
            self.stay_up();
            return false;
        }
        self.rest.quiet_ticks += 1;
        // A monster that a player sees is put on a list only once a beat.
        let beat = if self.schedule.has_behaviours { self.schedule.active.len() as u64 } else { 0 };
        if self.rest.quiet_ticks < self.env.settings.quiet_ticks.max(beat + 1) {
            return false;
        }
        let mut ballot = self.rest.ballot;
        let is_asleep =
            self.instance.sleep.vote((self.strip, worker), &mut ballot, || self.is_idle());
        self.rest.ballot = ballot;
        is_asleep
    }

    /// It also strikes out the other strips' votes, so none sleeps before it has read this one's news.
    fn stay_up(&mut self) {
        self.rest.quiet_ticks = 0;
        self.instance.sleep.ring();
    }

    /// Whether a tick would change nothing. Whoever makes this false from outside rings afterwards.
    fn is_idle(&self) -> bool {
        let instance = &*self.instance;
        self.commands.is_empty()
            && !self.store.is_dirty()
            && self.schedule.is_idle()
            && self.flights.as_ref().is_none_or(|it| it.is_idle())
            && self.alarm_tick() > self.now.tick + 1
            && self.output.is_idle(&self.env.outlets)
            && self.border.is_idle()
            && outside(&self.store.state, instance.rows_of(self.strip))
                .all(|it| self.ride_of(it.1).is_some())
            && self.retiring.is_empty()
            && self.report.is_empty()
            && self.ground.is_latest(&instance.ground)
            && self.picture.scene.is_latest(instance.snapshots())
            && !instance.is_closed()
    }

    /// The tick for which it must be woken, if no one rings before.
    pub(super) fn alarm_tick(&self) -> u64 {
        let respawn = self.schedule.graves.peek().map(|grave| grave.0.0);
        let due = respawn.into_iter().chain(self.ground.hazards_due);
        due.fold(self.now.tick + LONGEST_SLEEP_TICKS, u64::min).saturating_sub(NOTICE_TICKS)
    }

    /// Lets go of all that it keeps only to spare the next tick an allocation.
    pub(super) fn fall_asleep(&mut self) {
        (self.output, self.publisher) = (Output::default(), Publisher::default());
        self.flights.take_if(|it| it.is_idle());
        self.store.drop_buffers();
        self.schedule.drop_buffers();
        self.border.spares = Default::default();
        (self.ground.scratch, self.retiring, self.report) = Default::default();
        self.gauges().tick_nanos.set(0);
        self.instance.sleep.lie_down(self.strip);
    }

    /// As if it had run every tick up to `slept_through`.
    pub(super) fn wake_up(&mut self, slept_through: u64) {
        self.previous_tick = self.previous_tick.max(slept_through);
        self.instance.raise_tick(self.strip, self.previous_tick);
        self.instance.timeline.finish(self.previous_tick);
        self.instance.sleep.get_up(self.strip);
        self.stay_up();
    }
}

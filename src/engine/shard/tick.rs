//! The three phases of a tick, each as a list of steps.

use super::parts::Job;
use super::shared::OutletId;
use super::{Moment, Shard};
use crate::base::limits;
use crate::engine::view::Composer;

impl Shard {
    pub(crate) fn begin(&mut self, now: Moment) {
        self.gauges().missed_ticks.add(now.tick - self.previous_tick - 1);
        self.now = now;
        self.publisher.tidy();
        self.follow_ground();
        self.adopt();
        self.board_waiting();
        self.apply_queued();
    }

    pub(crate) fn publish(&mut self) {
        if self.instance.is_closed() {
            self.close();
        }
        self.think();
        self.dispatch_travellers();
        let has_changed = self.store.is_dirty();
        self.store.settle();
        self.burn_those_standing();
        let has_emigrants = self.promise_emigrants();
        let has_flown = self.fly();
        if has_changed || has_emigrants || has_flown {
            self.publish_snapshot();
        }
        self.instance.raise_tick(self.strip, self.now.tick);
        self.free_handles();
    }

    /// Each job that it gives to `lend` must be run and sent home, by any thread.
    pub(crate) fn make_frames(&mut self, composer: &mut Composer, lend: &mut dyn FnMut(Box<Job>)) {
        self.note_lateness();
        self.show_scene(composer, lend);
        self.wake_monsters();
    }

    /// Both halves of the last phase, with no other thread.
    #[cfg(any(all(test, feature = "cli"), loom))]
    pub(crate) fn finish(&mut self) {
        let (mut composer, mut jobs) = (Composer::default(), Vec::new());
        self.make_frames(&mut composer, &mut |job| jobs.push(job));
        for mut job in jobs {
            job.run(&mut composer);
            job.go_home(0);
        }
        self.end_tick();
    }

    /// The jobs that [`Shard::take_back`] still waits for are overdue.
    pub(crate) fn end_tick(&mut self) {
        self.close_frames();
        self.emigrate();
        self.send_results();
        self.previous_tick = self.now.tick;
    }

    /// Whether its map is closed and nothing is left to do.
    pub(crate) fn is_done(&self) -> bool {
        self.instance.is_retired()
            && self.retiring.is_empty()
            && self.report.is_empty()
            && self.border.is_clear()
            && self.output.is_clear()
            && self.commands.is_empty()
    }

    /// Only those queued by now, so that no sender can hold the tick up.
    fn apply_queued(&mut self) {
        for _ in 0..self.commands.len() {
            let Ok(command) = self.commands.try_recv() else { break };
            self.receive(command);
        }
    }

    fn close(&mut self) {
        // A change of map that came since `begin` was given before the closing, and saves its entity.
        self.apply_queued();
        if !self.awaits_cut() {
            self.despawn_all();
            self.flights = None;
        }
    }

    pub(super) fn publish_snapshot(&mut self) {
        // Only in real time can a reader be late.
        let kept_ticks = if self.env.reports.is_some() { limits::POST_TICKS } else { 0 };
        let snapshot = self.publisher.snapshot((self.now.tick, kept_ticks), |snapshot| {
            #[cfg(feature = "net")]
            {
                snapshot.tick = self.now.tick;
            }
            self.store.write(snapshot);
            self.border.write(snapshot);
            match &mut self.flights {
                Some(flights) => {
                    let grid =
                        (self.instance.shows_projectiles.get() > 0).then_some(&self.instance.grid);
                    flights.write(snapshot.volley.get_or_insert_default(), grid);
                }
                None => snapshot.volley = None,
            }
            &mut self.store.mail
        });
        self.instance.count_moves(&snapshot.moves);
        self.gauges().entities.set(self.store.entities.into());
        self.gauges().players.set(self.store.players.into());
        self.strip().snapshot.publish(snapshot);
    }

    fn free_handles(&mut self) {
        let (routes, orphans) = (&self.env.routes, &mut self.report.orphans);
        // In real time, an id's next holder must not get a frame in the tick of this one's last.
        let leavers = self
            .output
            .leavers
            .iter()
            .filter(|it| it.outlet == OutletId::GAME.index() && self.env.reports.is_some());
        let mut waiting = Vec::from_iter(leavers.map(|it| it.id));
        waiting.sort_unstable();
        self.retiring.retain(|&(entity, is_orphan)| {
            if waiting.binary_search(&entity.id).is_ok() || self.output.is_overdue(entity.handle) {
                return true;
            }
            routes.mark_gone(entity.handle);
            let is_quiet = routes.is_quiet(entity.handle);
            match (is_quiet, is_orphan) {
                (true, true) => orphans.push(entity),
                (true, false) => routes.free(entity.handle),
                (false, _) => {}
            }
            !is_quiet
        });
    }

    fn note_lateness(&mut self) {
        if self.instance.published_ticks().any(|published| published < self.now.tick) {
            self.gauges().partial_ticks.add(1);
        }
        self.journal.note_lateness(self.now.tick);
    }

    /// An entity's events and its journal must be on their way before its next owner's are.
    fn send_results(&mut self) {
        if let Some(reports) = &self.env.reports {
            if !self.report.events.is_empty() {
                self.report.map = Some(self.instance.name.clone());
            }
            reports.send(&mut self.report);
        }
        self.journal.finish_tick(self.now.tick);
        if self.env.reports.is_some() {
            self.send_convoys();
        }
    }
}

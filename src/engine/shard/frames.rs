//! Turns the map's snapshots into frames for the shard's players, and view events for its watchers.

use super::Shard;
use super::parts::{Job, Sitting};
use super::shared::OutletId;
use crate::base::prefetch::prefetch;
use crate::base::wants::Wants;
use crate::engine::view::{Composer, Focus, Leaver, Picture, Watched};
use crate::sync::{Place, Shared};
use crate::wire::Batch;

impl Shard {
    /// Reads the map's latest snapshots, and tells clients, queries and watchers what they hold.
    pub(super) fn show_scene(&mut self, composer: &mut Composer, lend: &mut dyn FnMut(Box<Job>)) {
        self.take_back();
        let last = (&self.picture, &self.env.facts(&self.instance));
        self.output.catch_up(last, &mut self.store.bodies);
        let (instance, tick) = (&*self.instance, self.now.tick);
        let has_changed = !self.picture.scene.is_latest(instance.snapshots());
        let scene = match has_changed {
            true => self.publisher.scene(|scene| scene.load(tick, instance.snapshots())),
            false => Shared::clone(&self.picture.scene),
        };
        if has_changed && instance.shares_scenes && instance.timeline.is_behind(&scene) {
            instance.timeline.offer(Shared::clone(&scene));
        }
        let picture = Picture { scene, ground: Shared::clone(&self.ground.shared), tick };
        let before = std::mem::replace(&mut self.picture, picture);
        self.output.kept.clear();
        self.output.unmute(&self.env.outlets, &mut self.store.bodies);
        let is_due = std::mem::take(&mut self.output.is_due) || has_changed;
        let has_audience = self.store.players > 0 || !self.store.watchers.is_empty();
        if is_due && has_audience || self.output.has_farewells() {
            self.tell_changes(&before, composer, lend);
        } else if tick.is_multiple_of(8) {
            // A buffer shrinks when it is used, and a world may fall still straight after a burst.
            self.output.batches.sweep(|batch| batch.begin(0));
        }
        if !self.arrivals.is_empty() {
            self.keep_news_for_arrivals(&before);
        }
        self.sweep(&before);
    }

    /// Whether its next frames may be cut into jobs.
    pub(crate) fn has_work_to_share(&self) -> bool {
        self.output.job_count(self.store.players as usize, self.env.settings.jobs) > 1
    }

    /// Takes in the jobs that are back, and says whether all of this tick's are.
    pub(crate) fn take_back(&mut self) -> bool {
        let gauges = &self.instance.strips[self.strip].gauges;
        self.output.take_back((self.now.tick, &self.instance, gauges), &mut self.store.bodies)
    }

    /// Whether the player gets no frame until an overdue job is back.
    #[cfg(feature = "cli")]
    pub(crate) fn is_overdue(&self, player: crate::base::entity::Entity) -> bool {
        self.output.is_overdue(player.handle)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_overdue_jobs(&self) -> bool {
        self.output.has_overdue_jobs()
    }

    pub(super) fn close_frames(&mut self) {
        self.take_back();
        let gauges = &self.instance.strips[self.strip].gauges;
        self.output.close((&self.picture, &self.env.outlets, gauges), &mut self.store.bodies);
        self.instance.timeline.finish(self.now.tick);
    }

    fn tell_changes(
        &mut self,
        before: &Picture,
        composer: &mut Composer,
        lend: &mut dyn FnMut(Box<Job>),
    ) {
        let (output, store, env, instance) =
            (&mut self.output, &mut self.store, &self.env, &self.instance);
        let mut common = output.common.take().unwrap_or_default();
        let own = Shared::get_mut(&mut common).expect("it is kept only if no job holds it");
        let survey = env.facts(instance).survey(&self.picture);
        own.progress.compare([before, &self.picture], &survey, store.wanted);
        if store.wanted.contains(Wants::PROJECTILES) && instance.shows_projectiles.get() == 0 {
            instance.shows_projectiles.set(1);
        }
        if survey.walls.is_some() {
            own.progress.take_census([&env.facts(instance).survey(before), &survey], &store.state);
        }
        *own.burst_bytes.get_mut() = 0;
        let ghosts = &self.border.ghosts;
        let sitting = Sitting {
            env,
            instance,
            strip: self.strip,
            pictures: [before, &self.picture],
            common: &common,
            state: &store.state,
            emigrants: &ghosts[ghosts.len() - self.border.promised..],
        };
        output.compose(&sitting, (&mut store.bodies, composer), lend);

        let stage = sitting.stage();
        for (at, &slot) in store.watchers.iter().enumerate() {
            if let Some(&[near, .., far]) = store.watchers.get(at + 4..at + 9) {
                store.bodies[far as usize].extra.iter().for_each(|extra| prefetch(&extra.life));
                store.bodies[near as usize]
                    .life_if_any()
                    .into_iter()
                    .for_each(|life| prefetch(&life.watched));
            }
            let watched = &mut store.bodies[slot as usize].life().watched;
            output.lookout.add(
                &stage,
                Place::new(self.strip, slot),
                watched,
                &mut self.report.events,
            );
        }
        output.lookout.finish(&stage, &mut self.report.events);
        output.common = Some(common);
    }

    /// The last tick's frames, if the game has no outlet for them.
    pub(crate) fn take_frames(&mut self) -> impl Iterator<Item = Shared<Batch>> {
        self.output.kept.drain(..)
    }

    /// The ids of this tick's despawned players that may get a last frame.
    pub(crate) fn leaving_ids(&self) -> impl Iterator<Item = u64> {
        self.output.leavers.iter().map(|it| it.id)
    }

    /// Takes this tick's despawned players whose frames go to the game, and whose ids pass `is_taken`.
    pub(crate) fn take_leavers(&mut self, is_taken: impl Fn(u64) -> bool, taken: &mut Vec<Leaver>) {
        taken.extend(
            self.output
                .leavers
                .extract_if(.., |it| it.outlet == OutletId::GAME.index() && is_taken(it.id)),
        );
    }

    pub(super) fn set_watching(&mut self, slot: u32, on: bool, focus: Focus) {
        self.store.set_watching(slot, on);
        self.output.is_due |= on;
        let body = self.store.body(slot);
        if on && body.life().watched.focus != focus {
            let (handle, facts) = (body.handle, self.env.facts(&self.instance));
            body.life().watched.leave_picture(handle, &self.picture, &facts);
            body.life().watched.focus = focus;
        } else if !on && let Some(life) = body.life_if_any() {
            life.watched = Watched::default();
        }
    }
}

//! Turns the map's snapshots into frames for the shard's players, and view events for its watchers.

use super::Shard;
use super::shared::OutletId;
use crate::base::prefetch::prefetch;
use crate::engine::view::{Leaver, Picture, Stage, Watched};
use crate::sync::{Place, Shared};
use crate::wire::Batch;

impl Shard {
    /// Reads the map's latest snapshots, and tells clients, queries and watchers what they hold.
    pub(super) fn show_scene(&mut self) {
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
        self.output.kept = None;
        self.output.unmute(&self.env.outlets, &mut self.store.bodies);
        let is_due = std::mem::take(&mut self.output.is_due) || has_changed;
        let has_audience = self.store.players > 0 || !self.store.watchers.is_empty();
        if is_due && has_audience || !self.output.is_clear() {
            self.tell_changes(&before);
        } else if tick.is_multiple_of(8) {
            // A buffer shrinks when it is used, and a world may fall still straight after a burst.
            self.output.batches.sweep(|batch| batch.begin(0));
        }
        self.output.composer.tidy(tick);
        self.instance.timeline.finish(tick);
    }

    fn tell_changes(&mut self, before: &Picture) {
        let (output, store, env, instance) =
            (&mut self.output, &mut self.store, &*self.env, &*self.instance);
        let (facts, mut progress) = (env.facts(instance), std::mem::take(&mut output.progress));
        progress.compare(before, &self.picture, &facts.survey(&self.picture));
        let stage = Stage::new(facts, [before, &self.picture], &progress);

        let mut batches = std::mem::take(&mut output.batches);
        let batch = batches.lend(|batch| {
            batch.begin(self.now.tick);
            batch.ended.append(&mut output.ended);
            output.compose(
                (&stage, instance, self.strip),
                (&store.state, &mut store.bodies),
                (batch, &env.outlets),
            );
        });
        instance.strips[self.strip].gauges.frame_bytes.add(batch.frame_bytes);
        output.deliver(&batch, &env.outlets, &mut store.bodies);
        output.kept = env.outlets.get(OutletId::GAME.index()).is_none().then_some(batch);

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
        progress.release();
        (output.batches, output.progress) = (batches, progress);
    }

    /// The last tick's frames, if the game has no outlet for them.
    pub(crate) fn take_frames(&mut self) -> Option<Shared<Batch>> {
        self.output.kept.take()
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

    pub(super) fn set_watching(&mut self, slot: u32, on: bool) {
        self.store.set_watching(slot, on);
        self.output.is_due |= on;
        if !on && let Some(life) = self.store.body(slot).life_if_any() {
            life.watched = Watched::default();
        }
    }
}

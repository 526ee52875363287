//! Turns a scene into frames for the shard's players, and view events for its watchers.

use super::Shard;
use super::parts::flag;
use super::shared::OutletId;
use crate::base::event::Event;
use crate::engine::cells::{Scene, Seen};
use crate::engine::sight::Survey;
use crate::engine::view::Stage;
use crate::sync::Shared;
use crate::wire::Batch;

impl Shard {
    /// With `has_changed`, `next_scene` is the tick's scene; without, the last one still holds.
    pub(super) fn make_frames(&mut self, has_changed: bool) {
        let (output, env, instance) = (&mut self.output, &*self.env, &*self.instance);
        output.kept = None;
        output.unmute(&env.outlets, &mut self.store.bodies);
        let is_due = std::mem::take(&mut output.is_due) || has_changed;
        if is_due && self.store.players > 0 || !output.ended.is_empty() {
            let next_scene = std::mem::take(&mut output.next_scene);
            let scene: &Scene = if has_changed { &next_scene } else { &self.scene };
            let stage = Stage {
                now: Survey {
                    parts: scene,
                    grid: &instance.grid,
                    routes: &env.routes,
                    map: instance.id.index,
                },
                before: &self.scene,
                ground: &self.ground,
                name: &instance.name,
                tick: self.now.tick,
                tick_ms: env.settings.tick_ms,
                checksum_every: env.settings.checksum_every,
            };
            let mut batches = std::mem::take(&mut output.batches);
            let batch = batches.lend(|batch| {
                batch.begin(stage.tick);
                batch.ended.append(&mut output.ended);
                let entities = (&self.store.state, &mut self.store.bodies[..]);
                let bytes =
                    output.compose((&stage, instance, self.strip), entities, (batch, &env.outlets));
                instance.strips[self.strip].gauges.frame_bytes.add(bytes);
            });
            (output.batches, output.next_scene) = (batches, next_scene);
            output.deliver(&batch, &env.outlets, &mut self.store.bodies);
            output.kept = env.outlets.get(OutletId::GAME.index()).is_none().then_some(batch);
        } else if self.now.tick.is_multiple_of(8) {
            // A buffer shrinks when it is used, and a world may fall still straight after a burst.
            output.batches.sweep(|batch| batch.begin(0));
        }
        output.composer.end_tick(self.now.tick);
    }

    /// The last tick's frames, if the game has no outlet for them.
    pub(crate) fn take_frames(&mut self) -> Option<Shared<Batch>> {
        self.output.kept.take()
    }

    pub(super) fn set_watching(&mut self, slot: u32, on: bool) {
        self.store.set_watching(slot, on);
        self.output.has_new_watcher |= on;
        if !on && let Some(life) = self.store.body(slot).life_if_any() {
            life.watched = Vec::new();
        }
    }

    /// Tells the game who came into the views of those that watch, and who left.
    pub(super) fn watch(&mut self, has_changed: bool) {
        if !(std::mem::take(&mut self.output.has_new_watcher) || has_changed) {
            return;
        }
        let (instance, routes, in_sight) =
            (&*self.instance, &self.env.routes, &mut self.output.in_sight);
        let survey =
            Survey { parts: &self.scene, grid: &instance.grid, routes, map: instance.id.index };
        for &slot in &self.store.watchers {
            let me = Seen::new(&self.store.state, self.strip, slot);
            let body = &mut self.store.bodies[slot as usize];
            in_sight.clear();
            if !body.is(flag::DEAD) {
                survey.for_each_visible(me, |it| {
                    in_sight.push((it.profile().entity(), it.profile().life))
                });
            }
            in_sight.sort_unstable();
            let (viewer, watched) = (me.profile().entity(), &mut body.life().watched);
            if watched != in_sight {
                let left = watched.iter().filter(|it| in_sight.binary_search(it).is_err());
                let came = in_sight.iter().filter(|it| watched.binary_search(it).is_err());
                let events = &mut self.report.events;
                events.extend(left.map(|&(entity, _)| Event::ViewLeave { viewer, entity }));
                events.extend(came.map(|&(entity, _)| Event::ViewEnter { viewer, entity }));
                watched.clone_from(in_sight);
            }
        }
    }
}

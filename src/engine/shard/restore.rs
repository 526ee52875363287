//! Puts saved entities back. The map may have changed, and the bytes may be anyone's, so every
//! position is brought onto the map.

use std::sync::Arc;
use std::time::Duration;

use super::apply::link_to_game;
use super::parts::{Boarding, Body, Life, Migrant, flag};
use super::{Moment, Shard};
use crate::base::entity::{Entity, Kind};
use crate::base::event::Event;
use crate::base::geom::{Dir, Pos};
use crate::engine::cells::{Block, Eye, Grid, Motion, Slots};
use crate::engine::movement::Zone;
use crate::engine::npc::Brain;
use crate::engine::op::{EntityOp, Op, Setting, Spawn};
use crate::engine::saved::{Comeback, SavedEntity, SavedExtra, SavedLife, SavedLimits};
use crate::engine::view::{Picture, Viewer};
use crate::sync::Shared;

impl Shard {
    /// For the new shards of a saved map, once it has its ground: `now` is their first tick.
    pub(crate) fn begin_restoring(&mut self, now: Moment) {
        self.now = now;
        self.follow_ground();
    }

    /// Makes it seem that `shards` have just finished a tick with the entities that they were given, so
    /// that queries, monsters and watchers go on from there. `find` gives the entity that has an id.
    pub(crate) fn finish_restoring(shards: &mut [Shard], find: impl Fn(u64) -> Option<Entity>) {
        for shard in shards.iter_mut() {
            shard.store.settle();
            shard.publish_snapshot();
        }
        for shard in shards {
            let (instance, tick) = (&*shard.instance, shard.previous_tick);
            let scene = shard.publisher.scene(|scene| scene.load(tick, instance.snapshots()));
            if instance.shares_scenes && instance.timeline.is_behind(&scene) {
                instance.timeline.offer(Shared::clone(&scene));
            }
            shard.picture = Picture { scene, ground: Shared::clone(&shard.ground.shared), tick };
            let facts = shard.env.facts(instance);
            for &slot in &shard.store.watchers {
                let watched = &mut shard.store.bodies[slot as usize].life().watched;
                watched.recognise(&find, &shard.picture, &facts);
            }
            shard.output.is_due = true;
        }
    }

    pub(super) fn restore(
        &mut self,
        entity: Entity,
        (saved, comeback): (SavedEntity, Comeback),
        brain: Option<Brain>,
    ) {
        let (is_dead, limits) = (saved.body.is_dead, saved.extra.limits);
        let (mut migrant, regions) = self.unpack(entity, saved, brain);
        let slot = match comeback {
            Comeback::Jump { is_exact } => self.jump_in(migrant, is_exact),
            Comeback::AsItWas | Comeback::Displaced => {
                migrant.body.set(flag::SEEKS_ROOM, comeback == Comeback::Displaced);
                self.find_seat(&mut migrant, false);
                let room = self.make_room_for(&mut migrant);
                migrant.motion.lag = lag_on(&self.instance.grid, &migrant.motion);
                let slot = self.admit(migrant, true);
                self.edit_viewer(slot, Viewer::restart);
                self.note_spawn(slot);
                self.stand_again(slot, is_dead, regions);
                self.release(room);
                slot
            }
        };
        if limits != SavedLimits::default() {
            self.edit_viewer(slot, |viewer| {
                let to = viewer.limits_mut();
                SavedLimits { cap: to.cap, budget: to.budget, detail: to.detail, wants: _ } =
                    limits;
            });
            if self.store.body(slot).is(flag::PLAYER) {
                self.take_wants(slot, limits.wants);
            }
        }
        self.note_settings(slot, limits);
        self.resume_ride(slot);
        self.expect_client(slot);
        if self
            .store
            .body(slot)
            .life_if_any()
            .is_some_and(|it| it.is_sent && it.trip.target().is_none())
        {
            self.halt(slot);
        }
    }

    /// Also gives the names of the regions that it was in.
    fn unpack(
        &self,
        entity: Entity,
        saved: SavedEntity,
        brain: Option<Brain>,
    ) -> (Migrant, Vec<Arc<str>>) {
        let SavedEntity { motion, mut profile, state, slots, pose, body: kept, extra } = saved;
        let (kind, has_extra) = (motion.kind(), !extra.is_usual());
        let SavedExtra { limits: _, mover, life } = extra;
        profile.rename(entity);
        if let Eye::At(pos) = profile.traits().eye {
            profile.edit_traits(|traits| traits.eye = Eye::At(self.instance.grid.nearest(pos)));
        }
        let mut body = Body { handle: entity.handle, speeds: kept.speeds, ..Body::default() };
        body.set(flag::PLAYER, kind == Kind::Player);
        body.set(flag::ACTOR, kind.is_actor() && profile.traits().eye == Eye::Own);
        body.set(flag::WATCHES, kept.watches);
        body.set(flag::AWAKE, kept.is_awake);
        body.set(flag::ACTIVE, kept.is_active);
        if kind == Kind::Player {
            link_to_game(&mut body, entity, &self.env.settings);
        }
        if has_extra {
            body.extra().mover = mover.with_clock((0, self.now.ms));
        }
        let mut regions = Vec::new();
        if let Some(mut life) = life {
            regions = std::mem::take(&mut life.regions);
            body.set(flag::HAS_BEHAVIOUR, brain.is_some());
            body.set(flag::IN_SEARCH_QUEUE, life.awaits_search);
            let boarding = life.boarding;
            *body.life() = self.unpack_life(*life, brain);
            boarding.into_iter().for_each(|ride| body.ties().boarding = Some(Boarding::new(ride)));
        }
        (Migrant { motion, profile, body, bytes: (state, 0), slots: (slots, 0), pose }, regions)
    }

    fn unpack_life(&self, saved: SavedLife, behaviour: Option<Brain>) -> Life {
        let (grid, ticks) =
            (&self.instance.grid, |ms| self.env.ticks_in(Duration::from_millis(ms)));
        let SavedLife { mut trip, mut burns, mut errand, .. } = saved;
        let route = errand.iter_mut().flat_map(|it| &mut it.task.route);
        route.for_each(|point| *point = grid.nearest(*point));
        trip.keep_within(|pos| grid.contains(pos));
        burns.iter_mut().for_each(|(_, again)| *again = self.now.tick + ticks(*again));
        Life {
            behaviour,
            errand,
            home: grid.nearest(saved.home),
            home_pose: saved.home_pose,
            respawn_ticks: saved.respawn_after_ms.map(|ms| ticks(ms).max(1)),
            respawns_at: self.now.tick + ticks(saved.respawns_in_ms),
            trip,
            runs: saved.runs,
            is_sent: saved.is_sent,
            awaits_search: saved.awaits_search,
            stuck_at: saved.stuck_at,
            stays_awake: saved.stays_awake,
            is_wild: saved.is_wild,
            shuns_safe_zones: saved.shuns_safe_zones,
            waited: saved.waited,
            last_beat: 0,
            regions: Vec::new(),
            burns,
            safe_zones: saved.safe_zones,
            watched: saved.watched,
            ties: None,
        }
    }

    fn jump_in(&mut self, mut migrant: Migrant, is_exact: bool) -> u32 {
        migrant.leave_for(migrant.motion.pos, !is_exact);
        self.find_seat(&mut migrant, true);
        let mover = &mut migrant.body.extra().mover;
        mover.reset = mover.reset.wrapping_add(1);
        if let Some(life) = migrant.body.life_if_any() {
            life.trip.end();
        }
        let room = self.make_room_for(&mut migrant);
        let slot = self.arrive(migrant);
        self.release(room);
        self.note_spawn(slot);
        slot
    }

    /// Only where the regions have changed does the game hear that it left or entered one.
    fn stand_again(&mut self, slot: u32, is_dead: bool, regions: Vec<Arc<str>>) {
        if is_dead {
            let ticks = self.store.body(slot).life().respawns_at.saturating_sub(self.now.tick);
            self.bury_for(slot, ticks);
            self.store.kill(slot);
            return self.note(slot, |_| EntityOp::Leave);
        }
        let (pos, ground) = (self.store.pos(slot), Shared::clone(&self.ground.shared));
        self.enter_tile(pos, self.footprint(slot));
        let (tile, size) = (ground.terrain.tile_of(pos), ground.terrain.tile_size());
        let mut near =
            if regions.is_empty() { Default::default() } else { ground.zones.near((pos, pos)) };
        near.retain(|it| matches!(it, Zone::Region(it) if it.region.area().covers(tile, size)));
        for name in regions {
            let at = near.iter().position(|it| matches!(it, Zone::Region(it) if it.name == name));
            if let Some(Zone::Region(region)) = at.map(|at| near.remove(at)) {
                self.store.body(slot).life().regions.push(Arc::clone(region));
                self.store.body(slot).set(flag::IN_REGION, true);
            } else {
                self.emit(Event::RegionLeave { entity: self.store.entity(slot), name });
            }
        }
        self.settle_regions(slot);
    }

    fn note_spawn(&mut self, slot: u32) {
        let (store, map) = (&self.store, self.instance.id);
        self.journal.write(|| {
            let (motion, profile) = (store.state.motions.at(slot), store.state.profiles.at(slot));
            let speeds = store.bodies[slot as usize].speeds;
            let spawn = Spawn::new(profile.id, motion.kind(), map, motion.pos)
                .dir(Dir::ALL.get(usize::from(motion.dir_code())).copied())
                .speeds(speeds.walk, speeds.run)
                .layers(profile.traits().is_in, profile.traits().sees)
                .pose(store.pose(slot))
                .state(store.state.bytes.get(slot));
            Op::Spawn(Box::new(spawn.inert(profile.entity())))
        });
    }

    /// Writes to the journal all else that a restored entity's frames depend on.
    fn note_settings(&mut self, slot: u32, SavedLimits { cap, budget, detail, .. }: SavedLimits) {
        if !self.journal.is_open() {
            return;
        }
        let profile = self.store.state.profiles.at(slot).clone();
        let (traits, priority) = (profile.traits(), profile.priority);
        let settings = [
            traits.radius.map(|(x, y)| Setting::SetRadius { blocks: Some((x as u32, y as u32)) }),
            traits.far_visible.map(|it| Setting::SetFarVisible { blocks: Some(it as u32) }),
            (priority > 0).then_some(Setting::SetPriority { priority }),
            cap.map(|_| Setting::SetCap { cap }),
            budget.map(|_| Setting::SetBudget { budget }),
            traits.shares_sight.then_some(Setting::ShareSight { on: true }),
            (traits.group > 0).then_some(Setting::SetGroup { group: traits.group }),
            detail.then_some(Setting::SetDetail { on: true }),
        ];
        let slots =
            Vec::from_iter(Slots(self.store.state.slots.get(slot)).filled().map(|(it, bytes)| {
                Setting::SetSlot { readers: it.readers, number: it.number, state: bytes.into() }
            }));
        let pins = traits.pins.iter().map(|&pin| EntityOp::Pin(pin, true));
        let eye = (traits.eye != Eye::Own).then_some(EntityOp::Spectate(traits.eye));
        for op in
            settings.into_iter().flatten().chain(slots).map(EntityOp::Set).chain(pins).chain(eye)
        {
            self.note(slot, |_| op);
        }
    }
}

/// The saved lag, on each axis on which this grid's margin allows it.
fn lag_on(grid: &Grid, motion: &Motion) -> [i8; 2] {
    let (Block { col, row }, holding) = (grid.block_of(motion), grid.block_at(motion.pos));
    let last = grid.block_nearest(Pos::new(i32::MAX, i32::MAX));
    let saved = Block { col: col.clamp(0, last.col), row: row.clamp(0, last.row) };
    let block = grid.block_after_walk(saved, motion.pos);
    [(block.col - holding.col) as i8, (block.row - holding.row) as i8]
}

//! One strip of one map: a plain value with no thread, socket or clock inside.
//!
//! A driver calls three phases each tick:
//! 1. [`Shard::begin`] adopts migrants and applies the queued commands.
//! 2. [`Shard::publish`] runs behaviours and hazards, and publishes a snapshot.
//! 3. [`Shard::finish`] reads all of the map's snapshots, makes frames, and sends emigrants.
//!
//! Between 2 and 3 the driver waits for [`Shard::is_met`], but a view stays consistent if it does
//! not. Owning an entity has nothing to do with seeing it: a shard publishes an entity wherever it is,
//! and hands it to the strip that it stands in once the tick's frames are made.

mod apply;
mod body;
mod border;
mod command;
mod env;
mod frames;
mod herd;
mod instance;
mod journal;
mod outlet;
mod spawn;
mod store;
mod travel;
mod zones;

use std::sync::Arc;

use self::border::Border;
pub(crate) use self::command::{Action, Command, LinkAction};
pub(crate) use self::env::{Atlas, Env, Report, Reports, Settings};
use self::frames::Output;
use self::herd::Herd;
pub(crate) use self::instance::{Instance, InstancePlan, Strip};
use self::journal::Journal;
pub(crate) use self::journal::{JournalQueue, Outcome, Page};
pub(crate) use self::outlet::{OutletId, OutletQueue};
pub use self::spawn::Spawn;
use self::store::Store;
use crate::base::entity::Entity;
use crate::base::event::Event;
use crate::base::limits;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Parts, Post, Scene, Snapshot, State};
use crate::engine::metrics::Gauges;
use crate::engine::movement::Ground;
use crate::sync::primitives::Receiver;
use crate::sync::{self, Owner, Pool, Shared};

/// When a tick takes place. The time runs on through ticks that were missed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) tick: u64,
    pub(crate) ms: u64,
}

pub(crate) struct Shard {
    env: Arc<Env>,
    instance: Arc<Instance>,
    strip: usize,
    now: Moment,
    /// The last tick that it finished.
    previous_tick: u64,
    commands: Receiver<Command>,
    store: Store,
    ground: Shared<Ground>,
    ground_version: u64,
    /// The last tick in which a hazard is live or has just ended.
    hazards_until: u64,
    near_zones: Vec<u32>,
    border: Border,
    herd: Herd,
    output: Output,
    /// The scene of its last frames, and the one being read.
    scene: Scene,
    next_scene: Scene,
    snapshots: Pool<Snapshot>,
    shared_scenes: Pool<Scene>,
    /// The ticks for which old snapshots may still come back.
    untidy_ticks: u8,
    new_posts: Vec<Post>,
    /// The tick, the serial and the messages of recent publishes that had any.
    recent_posts: Vec<(u64, u64, Arc<[Post]>)>,
    /// Despawned entities whose handles are not free yet, and whether the game never asked for that.
    retiring: Vec<(Entity, bool)>,
    report: Report,
    /// None unless the world is being recorded.
    journal: Option<Box<Journal>>,
}

impl Parts for [Shard] {
    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    fn state(&self, strip: usize) -> &State {
        &self[strip].store.state
    }
}

impl Shard {
    /// A map's instance and its shards, which have all finished `tick`.
    pub(crate) fn open_map(
        env: &Arc<Env>,
        plan: &InstancePlan<'_>,
        tick: u64,
    ) -> (Arc<Instance>, Vec<Shard>) {
        let (instance, inboxes) = Instance::new(plan, tick);
        let instance = Arc::new(instance);
        let shard = |(strip, (commands, convoys))| Shard {
            env: Arc::clone(env),
            instance: Arc::clone(&instance),
            strip,
            now: Moment { tick, ms: 0 },
            previous_tick: tick,
            commands,
            store: Store::new(instance.grid),
            ground: instance.ground.get(0),
            ground_version: 0,
            hazards_until: 0,
            near_zones: Vec::new(),
            border: Border::new(convoys, instance.strips.len()),
            herd: Herd::new(env.settings.tick_ms),
            output: Output::default(),
            scene: Scene::default(),
            next_scene: Scene::default(),
            snapshots: Pool::default(),
            shared_scenes: Pool::default(),
            untidy_ticks: 0,
            new_posts: Vec::new(),
            recent_posts: Vec::new(),
            retiring: Vec::new(),
            report: Report::default(),
            journal: env.journals.get().map(|journals| Journal::open(journals, &instance)),
        };
        let shards = inboxes.into_iter().enumerate().map(shard).collect();
        (instance, shards)
    }

    pub(crate) fn instance(&self) -> &Arc<Instance> {
        &self.instance
    }

    pub(crate) fn owner(&self) -> Owner {
        self.instance.owner(self.strip)
    }

    pub(crate) fn strip(&self) -> &Strip {
        &self.instance.strips[self.strip]
    }

    pub(crate) fn gauges(&self) -> &Gauges {
        &self.strip().gauges
    }

    pub(crate) fn ground(&self) -> &Ground {
        &self.ground
    }

    /// Starts loading what a move of the entity in `slot`, if there is one, will touch.
    #[inline]
    pub(crate) fn prefetch(&self, slot: u32) {
        self.store.bodies.get(slot as usize).inspect(|body| prefetch(*body));
        self.store.state.motions.get(slot).inspect(|motion| prefetch(*motion));
    }

    pub(crate) fn id_in(&self, slot: u32) -> u64 {
        self.store.entity(slot).id
    }

    pub(crate) fn finished_tick(&self) -> u64 {
        self.previous_tick
    }

    pub(crate) fn begin(&mut self, now: Moment) {
        self.gauges().missed_ticks.add(now.tick - self.previous_tick - 1);
        self.now = now;
        if self.untidy_ticks > 0 {
            self.untidy_ticks -= 1;
            sync::reclaim();
            self.shared_scenes.sweep(Scene::release);
            self.snapshots.sweep(Snapshot::release);
        }
        self.follow_ground();
        self.adopt();
        // Only those queued by now, so that no sender can hold the tick up.
        for _ in 0..self.commands.len() {
            let Ok(command) = self.commands.try_recv() else { break };
            self.receive(command);
        }
    }

    pub(crate) fn publish(&mut self) {
        if self.instance.is_closed() {
            self.despawn_all();
        }
        self.think();
        self.dispatch_travellers();
        let has_changed = self.store.is_dirty() || !self.new_posts.is_empty();
        self.store.settle();
        self.burn_those_standing();
        let has_emigrants = self.promise_emigrants();
        if has_changed || has_emigrants {
            self.publish_snapshot();
        }
        self.instance.raise_tick(self.strip, self.now.tick);
        self.free_handles();
    }

    fn publish_snapshot(&mut self) {
        let tick = self.now.tick;
        let expired = self.recent_posts.partition_point(|it| it.0 + limits::POST_TICKS < tick);
        self.recent_posts.drain(..expired);
        let snapshot = self.snapshots.lend(|snapshot| {
            self.store.write(snapshot);
            self.border.write(snapshot);
            if !self.new_posts.is_empty() {
                self.recent_posts.push((tick, snapshot.serial, self.new_posts.drain(..).collect()));
            }
            snapshot.posts.clear();
            snapshot.posts.extend(self.recent_posts.iter().map(|it| (it.1, Arc::clone(&it.2))));
        });
        self.instance.count_moves(&snapshot.moves);
        self.gauges().entities.set(self.store.entities.into());
        self.gauges().players.set(self.store.players.into());
        self.instance.strips[self.strip].snapshot.publish(snapshot);
        self.untidy_ticks = 3;
    }

    /// Whether every shard of the map that was on time last tick has published this one.
    pub(crate) fn is_met(&self) -> bool {
        self.instance
            .published_ticks()
            .all(|tick| !(self.previous_tick..self.now.tick).contains(&tick))
    }

    pub(crate) fn finish(&mut self) {
        let (instance, tick) = (Arc::clone(&self.instance), self.now.tick);
        if instance.published_ticks().any(|published| published < tick) {
            self.gauges().partial_ticks.add(1);
        }
        self.note_lateness();
        let has_changed = !self.scene.is_latest(instance.snapshots());
        if has_changed {
            self.next_scene.load(tick, &instance.grid, instance.snapshots());
        }
        self.make_frames(has_changed);
        if has_changed {
            std::mem::swap(&mut self.scene, &mut self.next_scene);
            self.next_scene.release();
            if instance.shares_scenes && instance.timeline.is_behind(&self.scene) {
                instance.timeline.offer(self.shared_scenes.lend(|it| it.share_from(&self.scene)));
                self.untidy_ticks = 3;
            }
        }
        instance.timeline.finish(tick);
        self.watch(has_changed);
        self.wake_monsters();
        self.emigrate();
        // An entity's events must reach the game before its next owner's do.
        if let Some(reports) = &self.env.reports {
            reports.send(&mut self.report);
        }
        self.finish_journal();
        if self.env.reports.is_some() {
            self.send_convoys();
        }
        self.previous_tick = tick;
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

    /// For a driver that reads reports itself.
    pub(crate) fn report(&mut self) -> &mut Report {
        &mut self.report
    }

    fn emit(&mut self, event: Event) {
        self.report.events.push(event);
    }

    fn free_handles(&mut self) {
        let (routes, orphans) = (&self.env.routes, &mut self.report.orphans);
        self.retiring.retain(|&(entity, is_orphan)| {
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
}

//! What a shard is made of.

use std::sync::Arc;

use super::parts::{
    Border, Flights, GroundInUse, Journal, Output, Publisher, Rest, Schedule, Store,
};
use super::shared::{Command, Env, Instance, InstancePlan, Report, Strip};
use crate::base::entity::{Entity, Kind};
use crate::base::event::Event;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Parts, State};
use crate::engine::metrics::Gauges;
use crate::engine::movement::Ground;
use crate::engine::op::{EntityOp, Op};
use crate::engine::view::Picture;
use crate::sync::primitives::Receiver;
use crate::sync::{Owner, Shared};

/// When a tick takes place. The time runs on through ticks that were missed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) tick: u64,
    pub(crate) ms: u64,
}

pub(crate) struct Shard {
    pub(super) env: Arc<Env>,
    pub(super) instance: Arc<Instance>,
    pub(super) strip: usize,
    pub(super) now: Moment,
    /// The last tick that it finished.
    pub(super) previous_tick: u64,
    /// How far into each of its last ticks it published, in µs. Only a real-time worker tells it.
    pub(super) delays: [u64; 4],
    pub(super) commands: Receiver<Command>,
    pub(super) store: Store,
    pub(super) ground: GroundInUse,
    pub(super) schedule: Schedule,
    /// Only a map's last strip has any.
    pub(super) flights: Option<Box<Flights>>,
    pub(super) border: Border,
    pub(super) publisher: Publisher,
    /// That of its last frames.
    pub(super) picture: Picture,
    pub(super) output: Output,
    /// Despawned entities whose handles are not free yet, and whether the game never asked for that.
    pub(super) retiring: Vec<(Entity, bool)>,
    /// Players whose clients have yet to follow them from another host. Some may have gone on since.
    pub(super) arrivals: Vec<Entity>,
    /// That of the game's command which is being applied, for a refusal that comes later.
    pub(super) tag: u64,
    pub(super) report: Report,
    pub(super) journal: Journal,
    pub(super) rest: Rest,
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
        let (instance, inboxes) = Instance::new(plan, &env.bells, tick);
        let instance = Arc::new(instance);
        let shard = |(strip, (commands, convoys))| Shard {
            env: Arc::clone(env),
            instance: Arc::clone(&instance),
            strip,
            now: Moment { tick, ms: 0 },
            previous_tick: tick,
            delays: [0; 4],
            commands,
            store: Store::new(instance.grid, strip, instance.rules.pose),
            ground: GroundInUse::new(&instance.ground),
            border: Border::new(convoys, instance.strips.len(), &plan.era),
            schedule: Schedule::new(env.settings.tick_ms),
            flights: None,
            output: Output::default(),
            picture: Picture { scene: Shared::default(), ground: instance.ground.get(0), tick },
            publisher: Publisher::default(),
            retiring: Vec::new(),
            arrivals: Vec::new(),
            tag: 0,
            report: Report::default(),
            rest: Rest::default(),
            journal: Journal::new(env.journals.get(), &instance, strip),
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

    pub(crate) fn is_player(&self, slot: u32) -> bool {
        self.store.state.motions.at(slot).kind() == Kind::Player
    }

    pub(crate) fn finished_tick(&self) -> u64 {
        self.previous_tick
    }

    /// For a driver that reads reports itself.
    pub(crate) fn report(&mut self) -> &mut Report {
        &mut self.report
    }

    pub(super) fn emit(&mut self, event: Event) {
        self.report.events.push(event);
    }

    /// Writes an op about the entity in `slot` to the journal.
    #[inline]
    pub(super) fn note(&mut self, slot: u32, op: impl FnOnce(&Shard) -> EntityOp) {
        if self.journal.is_open() {
            let op = Op::Entity(self.store.entity(slot), op(self));
            self.journal.write(|| op);
        }
    }

    #[inline]
    pub(super) fn note_move(&mut self, slot: u32) {
        self.note(slot, |shard| {
            let motion = shard.store.state.motions.at(slot);
            EntityOp::Move(motion.pos, motion.gait(), shard.noted(shard.store.pose(slot)))
        });
    }
}

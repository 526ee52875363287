//! What a behaviour can see and decide.

use parking_lot::Mutex;

use crate::base::entity::Kinds;
use crate::base::geom::{Dir, Pos};
use crate::engine::cells::{Scene, Seen};
use crate::engine::sight::{Found, Survey};
use crate::map::Terrain;

/// Decides what an entity does. It runs on the worker of the entity's shard and migrates with the
/// entity, so it must not block: while it runs, that shard's entities stand still.
pub trait Behaviour: Send + 'static {
    /// Called every 200 ms while a player has the entity's block in view.
    fn think(&mut self, me: &mut Mind<'_>);
}

/// Makes a world `Sync` without asking that of behaviours. The lock is never taken.
pub(crate) struct Brain(Box<Mutex<dyn Behaviour>>);

impl Brain {
    pub(crate) fn new(behaviour: impl Behaviour) -> Brain {
        Brain(Box::new(Mutex::new(behaviour)))
    }

    pub(crate) fn think(&mut self, me: &mut Mind<'_>) {
        self.0.get_mut().think(me);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    Go { to: Pos, runs: bool },
    Stop,
    Turn(Dir),
}

/// An entity's own state, and the map around it as of the last tick. The last order given counts.
pub struct Mind<'a> {
    pub(crate) me: Seen<'a>,
    pub(crate) home: Pos,
    pub(crate) is_walking: bool,
    pub(crate) is_stuck: bool,
    pub(crate) tick: u64,
    pub(crate) around: &'a Survey<'a, Scene>,
    pub(crate) terrain: &'a Terrain,
    pub(crate) cut_corners: bool,
    /// Seeded by id and tick, so that a run is the same on any number of shards.
    pub(crate) rng: fastrand::Rng,
    pub(crate) order: Option<Order>,
}

impl Mind<'_> {
    /// The entity itself.
    pub fn me(&self) -> Found {
        Found::new(self.me)
    }

    /// Where it is.
    pub fn pos(&self) -> Pos {
        self.me.motion.pos
    }

    /// Where it was spawned, or came onto this map.
    pub fn home(&self) -> Pos {
        self.home
    }

    /// The tick under way.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Whether it is on its way somewhere.
    pub fn is_walking(&self) -> bool {
        self.is_walking
    }

    /// Whether its last walk ended because no path was found or the way stayed blocked.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck
    }

    /// A number below `bound`, or 0. The same entity gets the same ones in the same tick.
    pub fn random(&mut self, bound: u32) -> u32 {
        self.rng.u32(..bound.max(1))
    }

    /// What it sees of these kinds, in the order of their ids.
    pub fn view(&self, kinds: impl Into<Kinds>) -> Vec<Found> {
        let (kinds, mut found) = (kinds.into(), Vec::new());
        self.around.for_each_visible(self.me, |seen| {
            if kinds.contains(seen.motion.kind()) {
                found.push(Found::new(seen));
            }
        });
        found.sort_unstable_by_key(Found::id);
        found
    }

    /// The nearest player within `range` px that it sees; ties go to the lower id.
    pub fn nearest_player(&self, range: u32) -> Option<Found> {
        let (pos, mut nearest) = (self.pos(), None::<(u64, u64, Found)>);
        self.around.for_each_player_near(pos, range, |seen| {
            let key = (seen.motion.pos.distance_squared(pos), seen.profile().id);
            if nearest.is_none_or(|(distance, id, _)| key < (distance, id))
                && self.around.sees(self.me, seen)
            {
                nearest = Some((key.0, key.1, Found::new(seen)));
            }
        });
        nearest.map(|(_, _, found)| found)
    }

    /// Whether no wall is between it and `to`.
    pub fn can_walk(&self, to: Pos) -> bool {
        self.terrain.contains(to) && self.terrain.is_clear(self.pos(), to, self.cut_corners)
    }

    /// Walks to `to`, around walls, until it is there or given another order.
    pub fn walk_to(&mut self, to: Pos) {
        self.order = Some(Order::Go { to, runs: false });
    }

    /// Like [`Mind::walk_to`], at its run speed.
    pub fn run_to(&mut self, to: Pos) {
        self.order = Some(Order::Go { to, runs: true });
    }

    /// Stands still.
    pub fn stop(&mut self) {
        self.order = Some(Order::Stop);
    }

    /// Stands still, and looks this way.
    pub fn turn(&mut self, dir: Dir) {
        self.order = Some(Order::Turn(dir));
    }
}

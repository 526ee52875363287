//! What a behaviour can see and decide.

use parking_lot::Mutex;

use super::way::{Obstacle, Way};
use crate::base::entity::{Kind, Kinds};
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::base::shape::Shape;
use crate::engine::cells::{Scene, Seen};
use crate::engine::movement::nearest_room;
use crate::engine::sight::{Found, Survey};

/// Decides what an entity does. It runs on the worker of the entity's shard and migrates with the
/// entity, so it must not block: while it runs, that shard's entities stand still.
pub trait Behaviour: Send + 'static {
    /// Called every 200 ms while a player has the entity in view, layers aside, and after
    /// [`Mind::stay_awake`].
    fn think(&mut self, me: &mut Mind<'_>);

    /// Called when a [`Task`](crate::Task) is over, during which it did not think. It thinks on its
    /// next beat even if no player sees it.
    fn task_ended(&mut self) {}

    /// For a save: appends its state to `bytes`, 64 KiB at most, and returns the name under which
    /// [`Restore::behaviour`](crate::Restore::behaviour) makes it again. By default it returns none, and
    /// the entity is restored without it. Like `think`, it must not block.
    fn save(&self, bytes: &mut Vec<u8>) -> Option<&'static str> {
        let _ = bytes;
        None
    }
}

/// Makes a world `Sync` without asking that of behaviours. No one ever waits for the lock.
pub(crate) struct Brain(Box<Mutex<dyn Behaviour>>);

impl Brain {
    pub(crate) fn new(behaviour: impl Behaviour) -> Brain {
        Brain(Box::new(Mutex::new(behaviour)))
    }

    pub(crate) fn think(&mut self, me: &mut Mind<'_>) {
        self.0.get_mut().think(me);
    }

    pub(crate) fn task_ended(&mut self) {
        self.0.get_mut().task_ended();
    }

    pub(crate) fn save(&self, bytes: &mut Vec<u8>) -> Option<&'static str> {
        let name = self.0.lock().save(bytes)?;
        (name.len() <= limits::NAME_BYTES && bytes.len() <= limits::BEHAVIOUR_BYTES).then_some(name)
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
    /// Where it is walking to.
    pub(crate) target: Option<Pos>,
    pub(crate) stuck_at: Option<Obstacle>,
    /// A monster that did not come onto the map in a safe zone.
    pub(crate) is_wild: bool,
    pub(crate) tick: u64,
    pub(crate) around: &'a Survey<'a, Scene>,
    pub(crate) way: Way<'a>,
    /// Seeded by id and tick, so that a run is the same on any number of shards.
    pub(crate) rng: fastrand::Rng,
    pub(crate) order: Option<Order>,
    pub(crate) stays_awake: bool,
    pub(crate) shuns_safe_zones: bool,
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
        self.target.is_some()
    }

    /// Whether its last walk ended because no path was found or the way stayed blocked.
    pub fn is_stuck(&self) -> bool {
        self.stuck_at.is_some()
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

    /// The nearest player within `range` px that it sees; ties go to the lower id. On a map with
    /// [`aggro_needs_sight`](crate::MapOptions::aggro_needs_sight), walls hide players from it.
    pub fn nearest_player(&self, range: u32) -> Option<Found> {
        self.nearest_noticed(range, |_| true)
    }

    /// Whether it may cross every tile between it and `to`.
    pub fn can_walk(&self, to: Pos) -> bool {
        self.way.has_no_wall_to(to)
    }

    /// Has it think again in 200 ms even if no player sees it then, to finish what it has begun.
    pub fn stay_awake(&mut self) {
        self.stays_awake = true;
    }

    /// Walks to `to`, around walls, until it is there or given another order. With occupancy it goes
    /// around actors too, and stops beside one that stands at `to`.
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

/// What only the built-in behaviour and tasks ask.
impl Mind<'_> {
    pub(super) fn nearest_noticed(
        &self,
        range: u32,
        suits: impl Fn(Found) -> bool,
    ) -> Option<Found> {
        let (pos, way) = (self.pos(), &self.way);
        self.nearest_seen(pos, range, |player| {
            suits(player)
                && (!way.rules.aggro_needs_sight
                    || way.ground.terrain.is_in_sight(pos, player.pos()))
        })
    }

    /// Of the players within `range` px of `centre` that it sees, the nearest that `suits`.
    pub(super) fn nearest_seen(
        &self,
        centre: Pos,
        range: u32,
        suits: impl Fn(Found) -> bool,
    ) -> Option<Found> {
        let mut nearest = None::<((u64, u64), Found)>;
        self.around.for_each_player_near(centre, range, |seen| {
            let key = (seen.motion.pos.distance_squared(centre), seen.profile().id);
            if nearest.is_none_or(|(least, _)| key < least)
                && suits(Found::new(seen))
                && self.around.sees(self.me, seen)
            {
                nearest = Some((key, Found::new(seen)));
            }
        });
        nearest.map(|(_, found)| found)
    }

    /// Visits the NPCs and monsters within `range` px of `centre`, itself too.
    pub(super) fn for_each_fellow(&self, centre: Pos, range: u32, mut visit: impl FnMut(Found)) {
        let (circle, kinds) = (Shape::circle(centre, range), Kind::Npc | Kind::Monster);
        self.around.for_each_within(&circle, kinds, |seen| visit(Found::new(seen)));
    }

    pub(super) fn shun_safe_zones(&mut self) {
        self.shuns_safe_zones = self.is_wild;
        self.way = self.way.shunning_safe_zones(self.is_wild);
    }

    /// For one that was pushed into a safe zone, or had one laid over it: its home, or else the nearest
    /// tile outside.
    pub(super) fn way_out_of_safe_zone(&self) -> Option<Pos> {
        let way = &self.way;
        if !self.is_wild || !way.is_safe(way.from) {
            return None;
        }
        if !way.is_safe(self.home) && self.has_path_to(self.home) {
            return Some(self.home);
        }
        let is_open = |tile| !way.ground.is_safe(tile) && way.obstacle_on(tile).is_none();
        nearest_room(way.terrain(), way.from, is_open)
    }

    /// Whether a safe zone keeps it from a player at `pos`.
    pub(super) fn is_sheltered(&self, pos: Pos) -> bool {
        self.me.motion.kind() == Kind::Monster && self.way.is_safe(pos)
    }

    pub(super) fn has_path_to(&self, pos: Pos) -> bool {
        let terrain = self.way.terrain();
        terrain.has_path(self.way.start(), terrain.tile_of(pos))
    }

    /// Whether nothing is between it and whoever stands at `pos`.
    pub(super) fn has_straight_way_to(&self, pos: Pos) -> bool {
        let (way, end) = (&self.way, self.way.terrain().tile_of(pos));
        way.has_no_wall_to(pos)
            && (way.has_only_walls() || way.obstacles_to(pos).all(|(tile, _)| tile == end))
    }

    pub(super) fn is_beside(&self, pos: Pos) -> bool {
        self.way.are_neighbours(self.way.start(), self.way.terrain().tile_of(pos))
    }
}

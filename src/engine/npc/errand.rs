//! Carries out a task, one beat at a time.

use super::mind::{Mind, Order};
use super::monster::{STRIKING_DISTANCE, face, has_reached, is_within, pursue};
use super::way::Obstacle;
use crate::base::entity::Entity;
use crate::base::geom::{Dir, Pos};
use crate::base::task::{Goal, Task, TaskEnd};
use crate::engine::sight::Found;

/// The beats in a row for which it may find no one or no way. So a follower that is sent after its
/// leader to another map finds it there, and a chaser outlasts a door that swings.
const PATIENCE: u16 = 5;
/// The least and the most px that one who flees looks ahead.
const FLIGHT: (f64, f64) = (96.0, 1024.0);

/// A task, and how far it has got.
#[derive(Clone, Debug)]
pub(crate) struct Errand {
    pub(crate) task: Task,
    /// The point of the route that it heads for.
    pub(crate) leg: u16,
    /// The beats in a row on which it found no one or no way.
    pub(crate) misses: u16,
    /// Where the other was on the last beat.
    pub(crate) other_at: Pos,
}

impl Errand {
    pub(crate) fn new(task: Task) -> Errand {
        Errand { task, leg: 0, misses: 0, other_at: Pos::default() }
    }

    pub(crate) fn think(&mut self, me: &mut Mind<'_>) -> Result<(), TaskEnd> {
        match self.task.other {
            Some(other) => self.attend_to(me, other),
            None => self.patrol(me),
        }
    }

    fn count(&mut self, has_missed: bool, end: TaskEnd) -> Result<(), TaskEnd> {
        self.misses = if has_missed { self.misses.saturating_add(1) } else { 0 };
        // A patrol tries each of its points.
        if self.misses > PATIENCE.max(self.task.route.len() as u16) { Err(end) } else { Ok(()) }
    }

    fn go(&self, me: &mut Mind<'_>, to: Pos) {
        let runs = self.task.runs || self.task.goal == Goal::Target;
        me.order = Some(Order::Go { to, runs });
    }

    fn patrol(&mut self, me: &mut Mind<'_>) -> Result<(), TaskEnd> {
        self.count(me.stuck_at == Some(Obstacle::Ground), TaskEnd::NoPath)?;
        let route = &self.task.route;
        if me.is_stuck() || has_reached(me, route[usize::from(self.leg)]) {
            self.leg = (self.leg + 1) % route.len() as u16;
        }
        self.go(me, route[usize::from(self.leg)]);
        Ok(())
    }

    fn attend_to(&mut self, me: &mut Mind<'_>, other: Entity) -> Result<(), TaskEnd> {
        // A save has an entity name itself in place of one that is gone.
        if me.around.routes.has_ended(other) || other == me.me().entity() {
            return Err(TaskEnd::Lost);
        }
        let Some(other) = me.around.find(other).map(Found::new) else {
            me.stop();
            return self.count(true, TaskEnd::Lost);
        };
        let Task { goal, distance, .. } = self.task;
        let (there, bodies) = (other.pos(), me.me().body() + other.body());
        let has_moved = std::mem::replace(&mut self.other_at, there) != there;
        let is_sheltered = goal == Goal::Target && me.is_wild && me.is_sheltered(there);
        let has_no_way = goal != Goal::Flee && me.stuck_at == Some(Obstacle::Ground);
        self.count(is_sheltered || has_no_way, TaskEnd::NoPath)?;
        match goal {
            Goal::Follow => self.approach(me, there, distance + bodies),
            Goal::Flee => self.flee(me, there, distance + bodies),
            Goal::Target if distance > 0 && !is_within(me.pos(), me.home(), distance) => {
                return Err(TaskEnd::Leash);
            }
            Goal::Target if !is_sheltered => {
                me.shun_safe_zones();
                match bodies {
                    0 => pursue(me, there, has_moved),
                    _ => self.approach(me, there, STRIKING_DISTANCE + bodies),
                }
            }
            _ => face(me, there),
        }
        keep_to_route(me);
        Ok(())
    }

    /// Goes to within `gap` px of `there`, with no wall between.
    fn approach(&self, me: &mut Mind<'_>, there: Pos, gap: u32) {
        let pos = me.pos();
        if is_within(pos, there, gap) && me.way.ground.terrain.is_in_sight(pos, there) {
            return if self.task.goal == Goal::Target { face(me, there) } else { me.stop() };
        }
        // A little further, so that rounding does not leave it short.
        let share =
            (1.0 - f64::from(gap.saturating_sub(2)) / pos.distance(there).max(1.0)).max(0.0);
        let part = |from: i32, to: i32| from + (f64::from(to - from) * share) as i32;
        let near = Pos::new(part(pos.x, there.x), part(pos.y, there.y));
        // It need not get onto the other's ground, as when a boat follows one who walks on the bank.
        let will_do = near != pos
            && me.way.is_open_to(near)
            && me.way.ground.terrain.is_in_sight(near, there);
        self.go(me, if will_do { near } else { there });
    }

    /// Takes the straight run that ends furthest from `threat`. With none that gains, it is cornered.
    fn flee(&self, me: &mut Mind<'_>, threat: Pos, gap: u32) {
        let (pos, way) = (me.pos(), me.way);
        let lacking = f64::from(gap) - pos.distance(threat);
        if lacking <= 0.0 {
            return me.stop();
        }
        let length = lacking.clamp(FLIGHT.0, FLIGHT.1);
        let end_of = |dir: Dir| {
            let (dx, dy) = dir.offset();
            let along = (length / Pos::default().distance(Pos::new(dx, dy))) as i32;
            let aim = Pos::new(pos.x + dx * along, pos.y + dy * along);
            way.terrain().reach(pos, aim, way.rules.cut_corners)
        };
        let is_free = |&end: &Pos| way.obstacle_on(way.terrain().tile_of(end)).is_none();
        let ends = Dir::ALL.into_iter().map(end_of).filter(is_free).chain([pos]);
        match ends.max_by_key(|end| end.distance_squared(threat)) {
            Some(end) if end != pos => self.go(me, end),
            _ => me.stop(),
        }
    }
}

/// Spares a search while the way round the walls still ends near enough to where the other has gone.
fn keep_to_route(me: &mut Mind<'_>) {
    if let (Some(Order::Go { to, runs }), Some(planned)) = (me.order, me.target)
        && to != planned
        && 4.0 * planned.distance(to) <= me.pos().distance(to)
        && !me.can_walk(to)
    {
        me.order = Some(Order::Go { to: planned, runs });
    }
}

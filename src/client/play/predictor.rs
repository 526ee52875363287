//! Moves the player at once, and squares that with what the server answers.
//!
//! The player is where the server last had it, plus the steps that are on their way, plus a stretch that
//! has been walked and not yet sent. The server drops the steps behind one that it refuses, so those are
//! taken again from where the correction puts the player, as far as the walls now let them.

use std::collections::VecDeque;

use super::playback::LONGEST_GLIDE_MS;
use super::point::Point;
use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::{Dir, Pos, Tile};
use crate::base::pose::{Pose, Posing, Yaw};
use crate::base::step_rules::ALLOWANCE_MICROS;
use crate::base::wants::Wants;
use crate::client::check::Spot;
use crate::client::view::View;

/// Of the allowance, what is left unused.
const RESERVE_MICROS: f64 = 100_000.0;
/// A little under the server's.
const REFILL_MICROS_PER_MS: f64 = 1020.0;
const MOST_PENDING: usize = 256;
/// A walk is sent once a tick, within these bounds.
const PAUSE_MS: (f64, f64) = (16.0, 100.0);
/// The most that one call walks.
const LONGEST_FRAME_MS: f64 = 250.0;
/// A call's way is walked pixel by pixel, or in this many parts.
const MOST_PARTS: f64 = 64.0;
/// How long the figure takes to where a correction has put it.
const EASE_MS: f64 = 100.0;

#[derive(Clone, Copy)]
struct Sent {
    step: Step,
    delta: (i32, i32),
    cost: u32,
}

/// What has been walked since the last step.
#[derive(Clone, Copy)]
struct Stretch {
    mode: Mode,
    ms: f64,
    /// By the map's measure.
    px: f64,
}

/// What else has changed since the last step.
#[derive(Clone, Copy, Default, PartialEq)]
struct Unsent {
    has_turned: bool,
    z: Option<i16>,
    yaw: Option<Yaw>,
}

impl Unsent {
    fn posing(self) -> Posing {
        Posing { z: self.z, yaw: self.yaw }
    }
}

/// How far the figure was drawn from where it is, when, and for how long some of that remains.
#[derive(Default)]
struct Ease {
    gap: [f64; 3],
    since: f64,
    ms: f64,
}

#[derive(Default)]
pub(super) struct Predictor {
    /// How many px a walk keeps from walls.
    pub(super) clearance: u16,
    /// The steps to send.
    pub(super) outbox: Vec<Step>,
    pending: VecDeque<Sent>,
    number: u16,
    /// None on a new connection.
    reset: Option<u32>,
    /// Where the pending steps end.
    head: Spot,
    /// From there to the player.
    beyond: (f64, f64),
    stretch: Option<Stretch>,
    dir: Option<Dir>,
    unsent: Unsent,
    /// Of the allowance in microseconds, as of the last step, and when that was.
    spent: (f64, f64),
    /// When a step must have left, to reach the server in the tick that told the rules.
    rules_at: f64,
    ease: Ease,
}

impl Predictor {
    pub(super) fn disconnect(&mut self) {
        self.reset = None;
    }

    fn at(&self) -> Point {
        Point::new(self.head.pos, self.unsent.posing().applied_to(self.head.pose))
            .moved(self.beyond)
    }

    pub(super) fn pos(&self) -> Pos {
        self.at().pos()
    }

    pub(super) fn dir(&self) -> Option<Dir> {
        self.dir
    }

    pub(super) fn drawn(&self, now: f64) -> Point {
        let Ease { gap: [x, y, z], since, ms } = self.ease;
        let share = if now < since + ms { (1.0 - (now - since) / ms).min(1.0) } else { 0.0 };
        let at = self.at().moved((x * share, y * share));
        Point { z: at.z + z * share, ..at }
    }

    fn ease_from(&mut self, drawn: Point, now: f64, ms: f64) {
        let at = self.at();
        self.ease = Ease { gap: [drawn.x - at.x, drawn.y - at.y, drawn.z - at.z], since: now, ms };
    }

    /// For a frame about the world. Until it came, the figure was `drawn` there.
    pub(super) fn follow(&mut self, view: &View, drawn: Point, (now, round_trip): (f64, f64)) {
        let (update, Some(me)) = (view.update(), view.me()) else { return };
        if update.step_rules {
            self.rules_at = now - round_trip;
        }
        let own_move = update.moves.iter().find(|told| told.id == me.id);
        let answered = match view.wants.contains(Wants::PREDICTION) {
            true => self.pending.iter().position(|it| Some(it.step.number) == update.answered),
            // An older server's only answer is the player's own move.
            false => own_move.and_then(|_| self.pending.iter().position(|it| it.step.to == me.pos)),
        };
        let last = answered.and_then(|at| self.pending.drain(..=at).next_back()).map(|it| it.step);
        let is_reset = self.reset.replace(view.reset) != Some(view.reset);
        self.head = Spot { pos: me.pos, pose: me.pose };
        let goes_on = !is_reset || self.start_again(view, last, now);
        if !is_reset {
            self.foresee(view);
        }
        let rest = Step::new(self.stretch.map_or(Mode::Walk, |it| it.mode), self.pos());
        let rest = Step { posing: self.unsent.posing(), ..rest };
        if !goes_on || view.check_ground(self.head, rest, 0).is_err() {
            (self.beyond, self.stretch, self.unsent.z) = ((0.0, 0.0), None, None);
        }
        if self.pending.is_empty() && self.stretch.is_none() && !self.unsent.has_turned {
            self.dir = me.dir;
        }
        match own_move {
            _ if drawn.is_at(self.drawn(now)) => {}
            _ if is_reset && update.enter => self.ease = Ease::default(),
            Some(told) if told.mode == Mode::Teleport => self.ease = Ease::default(),
            // The game has moved it.
            Some(told) if told.speed > 0 && last.is_none() => {
                let ms = 1e3 * view.distance(drawn.pos(), self.pos()) / f64::from(told.speed);
                self.ease_from(drawn, now, ms.min(LONGEST_GLIDE_MS));
            }
            _ => self.ease_from(drawn, now, EASE_MS),
        }
    }

    /// The server has dropped the pending steps. Says whether they were worth taking again: not after a
    /// refusal that the view cannot explain, which would only come again.
    fn start_again(&mut self, view: &View, last: Option<Step>, now: f64) -> bool {
        let (update, dropped) = (view.update(), std::mem::take(&mut self.pending));
        let goes_on = match (update.correction, last.filter(|_| !update.enter)) {
            (Some(told), _) if told.reason == Reason::TooFar => {
                self.spent = (ALLOWANCE_MICROS.into(), now);
                false
            }
            (Some(told), Some(last)) => view.check(self.head, last, 0) == Err(told.reason),
            (None, Some(last)) => last.mode == Mode::Teleport && last.to == self.head.pos,
            (_, None) => false,
        };
        for sent in dropped.into_iter().filter(|_| goes_on) {
            let passes = |step| view.check(self.head, step, 0).is_ok();
            if let Some(step) = again(sent, self.head.pos, passes) {
                self.send(view, step);
            }
        }
        goes_on
    }

    /// Moves the head to where the pending steps will take the player, by the walls as they are now.
    fn foresee(&mut self, view: &View) {
        let mut is_refused = false;
        for &sent in &self.pending {
            let passes = |step| view.check_ground(self.head, step, 0).is_ok();
            let taken = match is_refused {
                true => again(sent, self.head.pos, passes),
                false => Some(sent.step).filter(|&step| passes(step)),
            };
            is_refused |= taken.is_none();
            self.head = taken.map_or(self.head, |step| view.after(self.head, step));
        }
    }

    fn spent_by(&self, now: f64) -> f64 {
        (self.spent.0 - (now - self.spent.1) * REFILL_MICROS_PER_MS).max(0.0)
    }

    fn check(&self, view: &View, pos: Pos, step: Step, now: f64) -> Result<(), Reason> {
        if let Some((_, lasts_ms)) = view.step_rules.grant_of(step.mode)
            && (now - self.rules_at >= lasts_ms as f64
                || self.pending.iter().any(|it| it.step.mode == step.mode))
        {
            return Err(Reason::NotGranted);
        }
        if self.pending.len() >= MOST_PENDING {
            return Err(Reason::TooFar);
        }
        // After a stall, all that are pending may reach the server at once.
        let pending = self.pending.iter().map(|it| f64::from(it.cost)).sum();
        let spent = self.spent_by(now).max(pending) + RESERVE_MICROS;
        view.check(Spot { pos, ..self.head }, step, spent as u32)
    }

    /// Returns its cost. The server has one allowance for distance and one for height, and the one here
    /// covers both.
    fn send(&mut self, view: &View, step: Step) -> u32 {
        self.number = self.number.checked_add(1).unwrap_or(1);
        let (from, next) = (self.head, view.after(self.head, step));
        let step = Step { to: next.pos, ..step }.number(self.number).reset(view.reset);
        let cost = view.cost(from.pos, step.to, step.mode).max(view.cost_of_climb(from, step));
        let delta = (step.to.x - from.pos.x, step.to.y - from.pos.y);
        self.pending.push_back(Sent { step, delta, cost });
        self.outbox.push(step);
        self.head = next;
        cost
    }

    fn take(&mut self, view: &View, step: Step, now: f64) {
        let cost = self.send(view, step);
        self.spent = (self.spent_by(now) + f64::from(cost), now);
    }

    /// Sends what has been walked or turned.
    pub(super) fn flush(&mut self, view: &View, now: f64) {
        let (stretch, at) = (self.stretch.take(), self.at());
        let step = match stretch.filter(|_| at.pos() != self.head.pos) {
            Some(Stretch { mode, ms, px }) => {
                Step::new(mode, at.pos()).speed((1e3 * px / ms).round() as u16)
            }
            None if self.unsent != Unsent::default() && self.pending.len() < MOST_PENDING => {
                Step::new(Mode::Turn, self.head.pos)
            }
            None => return,
        };
        let posing = std::mem::take(&mut self.unsent).posing();
        self.take(view, Step { posing, ..step.dir(self.dir) }, now);
        self.beyond = (at.x - f64::from(step.to.x), at.y - f64::from(step.to.y));
    }

    /// A whole step, along which the figure then glides.
    pub(super) fn step(&mut self, view: &View, step: Step, now: f64) -> Result<(), Reason> {
        self.flush(view, now);
        self.check(view, self.head.pos, step, now)?;
        let drawn = self.drawn(now);
        self.take(view, step, now);
        self.dir = step.dir.or(self.dir);
        if step.mode != Mode::Turn {
            self.beyond = (0.0, 0.0);
            let most = view.speed(step.mode);
            let speed = if step.speed == 0 { most } else { step.speed.min(most) };
            let ms = 1e3 * view.distance(drawn.pos(), step.to) / f64::from(speed);
            self.ease_from(drawn, now, if speed == 0 { 0.0 } else { ms });
        }
        Ok(())
    }

    pub(super) fn look(&mut self, view: &View, degrees: f32) {
        let has_poses = view.map().is_some_and(|map| map.heights.is_some());
        self.unsent.yaw = Some(degrees.into()).filter(|&it| has_poses && it != self.head.pose.yaw);
    }

    pub(super) fn climb(&mut self, view: &View, z: i16, now: f64) -> Result<(), Reason> {
        let Spot { pos, pose: Pose { z: sent, .. } } = self.head;
        view.own_heights().ok_or(Reason::NotGranted)?;
        self.check(view, pos, Step::new(Mode::Turn, pos).z(z), now)?;
        self.unsent.z = Some(z).filter(|&z| z != sent);
        Ok(())
    }

    /// Walks for `ms`, sliding along what is in the way.
    pub(super) fn walk(
        &mut self,
        view: &View,
        (wish, mode): ((f64, f64), Mode),
        ms: f64,
        now: f64,
    ) {
        let (length, ms) = (wish.0.hypot(wish.1), ms.min(LONGEST_FRAME_MS));
        let is_walking = length.is_normal() && matches!(mode, Mode::Walk | Mode::Run);
        let tick_ms = view.map().map_or(0.0, |map| map.tick.as_secs_f64() * 1e3);
        let pause_ms = tick_ms.clamp(PAUSE_MS.0, PAUSE_MS.1);
        let is_due = match self.stretch {
            Some(stretch) => !is_walking || stretch.mode != mode,
            None => !is_walking && now - self.spent.1 >= pause_ms,
        };
        if is_due {
            self.flush(view, now);
        }
        if !is_walking {
            return;
        }
        let aim = |part: f64| (1e3 * part / length) as i32;
        let dir = Dir::towards(Pos::default(), Pos::new(aim(wish.0), aim(wish.1)));
        self.unsent.has_turned |= std::mem::replace(&mut self.dir, dir) != dir;
        let way = length.min(1.0) * f64::from(view.speed(mode)) * ms / 1e3;
        let parts = way.ceil().clamp(1.0, MOST_PARTS);
        let (dx, dy) = (wish.0 / length * way / parts, wish.1 / length * way / parts);
        for _ in 0..parts as u32 {
            let mut ways = [(dx, dy), (dx, 0.0), (0.0, dy)].into_iter();
            let taken = ways.find(|&way| way != (0.0, 0.0) && self.advance(view, (way, mode), now));
            let (x, y) = taken.map_or((0.0, 0.0), |(x, y)| (x.abs(), y.abs()));
            let stretch = self.stretch.get_or_insert(Stretch { mode, ms: 0.0, px: 0.0 });
            stretch.px += if view.step_rules.euclidean { x.hypot(y) } else { x.max(y) };
            stretch.ms += ms / parts;
        }
        if self.stretch.is_some_and(|it| it.ms >= pause_ms - ms / 2.0) {
            self.flush(view, now);
        }
    }

    /// Goes a little further, if a step that the server takes can bring it there.
    fn advance(&mut self, view: &View, (way, mode): ((f64, f64), Mode), now: f64) -> bool {
        let next = self.at().moved(way);
        let (from, step) = (self.pos(), Step::new(mode, next.pos()));
        if step.to != from {
            if self.is_near_a_wall(view, step.to) && !self.is_near_a_wall(view, from) {
                return false;
            }
            match self.check(view, self.head.pos, step, now) {
                Ok(()) => {}
                // The stretch has gone round a corner, so it takes two steps.
                Err(Reason::Blocked | Reason::Occupied)
                    if from != self.head.pos && self.check(view, from, step, now).is_ok() =>
                {
                    self.flush(view, now);
                }
                Err(_) => return false,
            }
        }
        self.beyond = (next.x - f64::from(self.head.pos.x), next.y - f64::from(self.head.pos.y));
        true
    }

    fn is_near_a_wall(&self, view: &View, pos: Pos) -> bool {
        let (pos, reach) = (view.of_lead(pos), i32::from(self.clearance));
        let corner =
            |by: i32| view.tile_of(Pos::new(pos.x.saturating_add(by), pos.y.saturating_add(by)));
        let (first, last) = (corner(-reach), corner(reach));
        let stops = |x, y| view.stops(view.step_rules.crosses, Tile::new(x, y));
        reach > 0 && (first.y..=last.y).any(|y| (first.x..=last.x).any(|x| stops(x, y)))
    }
}

/// The same way from another place, or as much of it as goes along a wall.
fn again(sent: Sent, from: Pos, passes: impl Fn(Step) -> bool) -> Option<Step> {
    let Sent { step, delta: (dx, dy), .. } = sent;
    let ways = [(dx, dy), (dx, 0), (0, dy)].into_iter();
    let useful = ways.filter(|&way| way != (0, 0) || (dx, dy) == (0, 0));
    let mut steps = useful.map(|(x, y)| Step { to: Pos::new(from.x + x, from.y + y), ..step });
    steps.find(|&step| passes(step))
}

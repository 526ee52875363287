//! Projectiles in the model: each is tried against every body, by halving the time.

use std::collections::BTreeSet;

use nearcast::client::{Update, View};
use nearcast::{Crosses, Event, Kinds, Pos, ProjectileEnd, Tile, Wants};

use super::{Body, Eye, Id, Model, TILE, tile_of};

const TICK_MS: f64 = 50.0;
const SWEPT_MOVE: u32 = 64;

#[derive(Clone, Debug)]
pub(super) struct Arrow {
    pub map: usize,
    pub from: Pos,
    pub velocity: (i32, i32),
    pub range: u32,
    pub radius: u32,
    pub crosses: Crosses,
    pub layers: (u32, u32),
    pub kinds: Kinds,
    pub owner: Id,
    pub pierces: u8,
}

#[derive(Clone, Debug)]
pub(super) struct Shot {
    arrow: Arrow,
    ticks: u32,
    pierced: Vec<Id>,
    end: Option<(ProjectileEnd, Pos)>,
    /// It ended before this tick, and viewers are told now.
    is_gone: bool,
}

fn length(a: Pos, b: Pos) -> u32 {
    a.x.abs_diff(b.x).max(a.y.abs_diff(b.y))
}

impl Shot {
    pub(super) fn new(arrow: Arrow) -> Shot {
        Shot { arrow, ticks: 0, pierced: Vec::new(), end: None, is_gone: false }
    }

    fn lasts_ms(&self) -> f64 {
        let (x, y) = self.arrow.velocity;
        (f64::from(self.arrow.range) * 1e6 / f64::from(x * x + y * y).sqrt()).floor() / 1000.0
    }

    fn after(&self, ticks: u32) -> Pos {
        let ms = (f64::from(ticks) * TICK_MS).min(self.lasts_ms());
        let moved = |speed: i32| (f64::from(speed) * ms / 1000.0 + 0.5 + 1e-9).floor() as i32;
        Pos::new(
            self.arrow.from.x + moved(self.arrow.velocity.0),
            self.arrow.from.y + moved(self.arrow.velocity.1),
        )
    }

    fn leg(&self) -> (Pos, Pos) {
        (self.after(self.ticks - 1), self.after(self.ticks))
    }

    /// The part of the tick that its leg takes.
    fn share(&self) -> f64 {
        (self.lasts_ms() / TICK_MS - f64::from(self.ticks - 1)).min(1.0)
    }

    fn along(&self, part: f64) -> (f64, f64) {
        let (a, b) = self.leg();
        (f64::from(a.x) + f64::from(b.x - a.x) * part, f64::from(a.y) + f64::from(b.y - a.y) * part)
    }

    /// The part of its leg after which it first touches `body`.
    fn touches(&self, body: &Body) -> Option<f64> {
        let has_walked = |from: &Pos| {
            !body.lately.teleported && !body.lately.arrived && length(*from, body.pos) <= SWEPT_MOVE
        };
        let from = body.lately.began.filter(has_walked).unwrap_or(body.pos);
        let apart = |part: f64| {
            let ((x, y), time) = (self.along(part), part * self.share());
            let walked = |from: i32, to: i32| f64::from(from) + f64::from(to - from) * time;
            (x - walked(from.x, body.pos.x), y - walked(from.y, body.pos.y))
        };
        let is_within = |part| {
            apart(part).0.hypot(apart(part).1)
                <= f64::from((self.arrow.radius + body.girth).max(1)) + 1e-11
        };
        let (start, end) = (apart(0.0), apart(1.0));
        let way = (end.0 - start.0, end.1 - start.1);
        let closest =
            -(start.0 * way.0 + start.1 * way.1) / (way.0 * way.0 + way.1 * way.1).max(1e-12);
        let (mut outside, mut inside) = (0.0, closest.clamp(0.0, 1.0));
        is_within(inside).then_some(())?;
        for _ in 0..40 {
            let middle = (outside + inside) / 2.0;
            *(if is_within(middle) { &mut inside } else { &mut outside }) = middle;
        }
        Some((inside * 1e7).round() / 1e7)
    }
}

impl Model {
    pub(super) fn remove_shot(&mut self, map: usize, id: u64) {
        if let Some(shot) =
            self.shots.get_mut(&id).filter(|it| it.arrow.map == map && it.end.is_none())
        {
            shot.end = Some((ProjectileEnd::Removed, shot.after(shot.ticks)));
            self.removed_shots.push(id);
        }
    }

    /// Whether any tile, or else each, within 2 px of a point stops it. Rounding bends a line by less.
    fn stops_near(&self, shot: &Shot, (x, y): (f64, f64), any: bool) -> bool {
        let (ground, first) = (&self.grounds[shot.arrow.map], tile_of(shot.leg().0));
        let stops = |(dx, dy): (i32, i32)| {
            let pos = Pos::new(x as i32 + dx, y as i32 + dy);
            let tile = Tile::new(pos.x / TILE, pos.y / TILE);
            !ground.contains(pos)
                || ground.stops(shot.arrow.crosses, tile) && (any || tile != first)
        };
        let mut corners = [(-2, -2), (-2, 2), (2, -2), (2, 2)].into_iter();
        if any { corners.any(stops) } else { corners.all(stops) }
    }

    /// Flies each for a tick, and holds the events to that. Just where a wall stops one is the engine's word.
    pub(super) fn check_shots(&mut self, events: &[Event]) {
        let mut shots = std::mem::take(&mut self.shots);
        shots.retain(|_, shot| !shot.is_gone);
        let mut times = Vec::new();
        for (&id, shot) in &mut shots {
            let (mut hits, mut ends) = (Vec::new(), Vec::new());
            for (order, event) in events.iter().enumerate() {
                match *event {
                    Event::ProjectileHit { entity, projectile, pos, .. }
                        if projectile.get() == id =>
                    {
                        hits.push((order, entity.id(), pos))
                    }
                    Event::ProjectileEnded { projectile, cause, pos, .. }
                        if projectile.get() == id =>
                    {
                        ends.push((cause, pos))
                    }
                    _ => {}
                }
            }
            if shot.end.is_some() {
                let due = Vec::from_iter(shot.end.filter(|_| self.removed_shots.contains(&id)));
                assert_eq!((hits, ends), (Vec::new(), due), "projectile {id} is over");
                shot.is_gone = true;
                continue;
            }
            shot.ticks += 1;
            let ((from, to), map) = (shot.leg(), shot.arrow.map);
            let wall = ends.first().copied().filter(|it| it.0 == ProjectileEnd::Wall);
            let mut flown =
                wall.map_or(1.0, |it| f64::from(length(from, it.1)) / f64::from(length(from, to)));
            assert!(
                wall.is_none() || self.stops_near(shot, shot.along(flown), true),
                "nothing stops {shot:?} at {wall:?}"
            );
            let spent = (f64::from(shot.ticks) * TICK_MS >= shot.lasts_ms())
                .then_some((ProjectileEnd::Range, to));
            shot.end = wall.or(spent);
            let mut due = self.touched_by(shot);
            due.retain(|it| it.0 <= flown + 1e-7);
            due.truncate(1 + usize::from(shot.arrow.pierces) - shot.pierced.len());
            let victims = Vec::from_iter(due.iter().map(|it| it.1));
            assert_eq!(
                Vec::from_iter(hits.iter().map(|it| it.1)),
                victims,
                "the hits of {id}, {shot:?}"
            );
            for (&(order, victim, pos), &(part, _)) in hits.iter().zip(&due) {
                let (x, y) = shot.along(part);
                assert!(
                    (f64::from(pos.x) - x).hypot(f64::from(pos.y) - y) < 1.0,
                    "{id} hits {victim} at {pos:?}"
                );
                times.push((map, order, part * shot.share()));
                shot.pierced.push(victim);
                if shot.pierced.len() > shot.arrow.pierces.into() {
                    (shot.end, flown) = (Some((ProjectileEnd::Hit, pos)), part);
                }
            }
            assert_eq!(ends, Vec::from_iter(shot.end), "the end of {id}, {shot:?}");
            let samples = length(from, to) / 8 + 1;
            let mut passed =
                (0..=samples).map(|it| shot.along(flown * f64::from(it) / f64::from(samples)));
            assert_eq!(
                passed.find(|&it| self.stops_near(shot, it, false)),
                None,
                "{shot:?} is in a wall"
            );
        }
        times.sort_by_key(|it| (it.0, it.1));
        assert!(
            times.is_sorted_by(|a, b| a.0 < b.0 || a.2 <= b.2 + 1e-6),
            "hits are out of order: {times:?}"
        );
        self.removed_shots.clear();
        self.shots = shots;
    }

    /// Whom it may hit on this leg, and after which part of that; the first first.
    fn touched_by(&self, shot: &Shot) -> Vec<(f64, Id)> {
        let Arrow { map, layers: (_, hits), kinds, owner, .. } = shot.arrow;
        let carrier = |id: &Id| Some(self.bodies.get(id)?.ride?.carrier);
        let spared = Vec::from_iter(
            std::iter::successors(Some(owner), carrier).chain(shot.pierced.iter().copied()),
        );
        let is_fair = |(id, body): &(Id, &Body)| {
            kinds.contains(body.kind)
                && body.is_in & hits != 0
                && body.eye == Eye::Own
                && !spared.contains(id)
        };
        let touch = |(id, body)| Some((shot.touches(body)?, id));
        let mut touched = Vec::from_iter(self.on_map(map).filter(is_fair).filter_map(touch));
        touched.sort_by(|a, b| a.0.total_cmp(&b.0));
        touched
    }

    /// A client that asks holds just those whose legs have a block in its window.
    pub(super) fn check_shots_held(&self, id: Id, (view, update): (&View, &Update), context: &str) {
        let (body, asks) = (&self.bodies[&id], view.wants().contains(Wants::PROJECTILES));
        let (ground, (eye, block)) = (&self.grounds[body.map], self.viewpoint(body));
        let radius = body.radius.unwrap_or(ground.radius);
        let is_shown = |shot: &Shot| {
            let on_map = |pos: Pos| {
                Pos::new(pos.x.clamp(0, ground.size.0 - 1), pos.y.clamp(0, ground.size.1 - 1))
            };
            let [a, b] = <[Pos; 2]>::from(shot.leg()).map(|it| ground.block_of(on_map(it)));
            let is_near = |a: i32, b: i32, own: i32, radius: i32| {
                a.min(b) <= own + radius && own - radius <= a.max(b)
            };
            is_near(a.0, b.0, block.0, radius.0)
                && is_near(a.1, b.1, block.1, radius.1)
                && body.sees & shot.arrow.layers.0 != 0
        };
        let flying =
            self.shots.iter().filter(|it| asks && !it.1.is_gone && it.1.arrow.map == body.map);
        let due = BTreeSet::from_iter(flying.filter(|it| is_shown(it.1)).map(|it| *it.0));
        let starts_in_window = |shot: &Shot| {
            let (col, row) = ground.block_of(shot.leg().0);
            (col - block.0).abs() <= radius.0 && (row - block.1).abs() <= radius.1
        };
        let may_be_hidden = |id: &u64| {
            let shot = &self.shots[id];
            ground.partitions.is_some()
                && (ground.parts(eye, shot.leg().0) || !starts_in_window(shot))
        };
        let held = BTreeSet::from_iter(view.projectiles().map(|it| it.id));
        for shot in held.intersection(&due).map(|id| &self.shots[id]) {
            let pixels = length(shot.leg().0, shot.leg().1).max(1);
            let mut way = (0..=pixels).map(|it| shot.along(f64::from(it) / f64::from(pixels)));
            let is_hidden = way.all(|(x, y)| ground.parts(eye, Pos::new(x as i32, y as i32)));
            assert!(!(is_hidden && starts_in_window(shot)), "{context}: walls hide {shot:?}");
        }
        assert!(
            held.is_subset(&due)
                && (body.budget.is_some() || due.difference(&held).all(may_be_hidden)),
            "{context}: it holds the projectiles {held:?}, not {due:?}"
        );
        for gone in &update.projectiles_gone {
            let shot = &self.shots[&gone.id];
            assert_eq!(
                gone.end,
                shot.end.filter(|end| shot.is_gone && !ground.parts(eye, end.1)),
                "{context}: the end of {}",
                gone.id
            );
            assert!(!held.contains(&gone.id), "{context}: {} is told again", gone.id);
        }
        for told in update.projectiles.iter().filter_map(|&it| view.projectile(it)) {
            let (shot, delay) = (&self.shots[&told.id], told.delay.as_secs_f64() * 1000.0);
            let age = (f64::from(shot.ticks - 1) * TICK_MS + delay).min(shot.lasts_ms()) / 1000.0;
            let Arrow { from, velocity, .. } = shot.arrow;
            let is_there = |told: i32, from: i32, speed: i32, size: i32| {
                (f64::from(told)
                    - (f64::from(from) + f64::from(speed) * age).clamp(0.0, f64::from(size - 1)))
                .abs()
                    < 0.6
            };
            let is_right = is_there(told.from.x, from.x, velocity.0, ground.size.0)
                && is_there(told.from.y, from.y, velocity.1, ground.size.1);
            assert!(
                is_right
                    && !ground.parts(eye, told.from)
                    && told.velocity == velocity
                    && told.lasts.is_some() == (age == 0.0),
                "{context}: {told:?} is not {shot:?}"
            );
        }
    }
}

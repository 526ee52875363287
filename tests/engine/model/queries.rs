//! Queries beside a search of everyone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use nearcast::{Found, Kind, Kinds, Pos, Query, Rect, Shape};

use super::script::Script;
use super::trial::Trial;
use super::{Id, Model, TILE, distance_squared, tile_of};

pub const HISTORY: usize = 4;
/// Rounding may put a point that is this near to a slanted edge on either side.
const HAIR: f64 = 1e-4;

/// Whether a body of some radius reaches into a shape; none if it is too close to call.
type Oracle = Box<dyn Fn(Pos, u32) -> Option<bool>>;

fn touches_box((xs, ys): (Range<i32>, Range<i32>), pos: Pos, girth: u32) -> bool {
    let gap =
        |range: &Range<i32>, at: i32| i64::from((range.start - at).max(at + 1 - range.end).max(0));
    let distance_squared = gap(&xs, pos.x).pow(2) + gap(&ys, pos.y).pow(2);
    !xs.is_empty() && !ys.is_empty() && distance_squared <= i64::from(girth).pow(2)
}

/// From a point to the line from the origin to another.
fn distance_to_line((x, y): (f64, f64), (dx, dy): (f64, f64)) -> f64 {
    let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(0.5)).clamp(0.0, 1.0);
    (x - along * dx).hypot(y - along * dy)
}

fn random_shape(script: &mut Script, from: Pos, to: Pos) -> (Shape, Oracle) {
    let rng = &mut script.rng;
    let exactly_to = from.distance(to) as u32;
    let size =
        [0, rng.u32(..100), rng.u32(..1500), exactly_to, exactly_to + 1, 1 << 21][rng.usize(..6)];
    let in_range =
        move |pos, girth: u32| distance_squared(from, pos) <= i64::from(size + girth).pow(2);
    let offset = move |pos: Pos| (f64::from(pos.x - from.x), f64::from(pos.y - from.y));
    let within = |value: f64, limit: f64| ((value - limit).abs() > HAIR).then_some(value < limit);
    match rng.u8(..4) {
        0 => (Shape::circle(from, size), Box::new(move |pos, girth| Some(in_range(pos, girth)))),
        1 => {
            let (x, y) = (from.x.min(to.x), from.y.min(to.y) - size as i32);
            let (right, bottom) = (from.x.max(to.x), from.y.max(to.y));
            let rect = Rect::new(x, y, right.abs_diff(x), bottom.abs_diff(y));
            let oracle = move |pos, girth| Some(touches_box((x..right, y..bottom), pos, girth));
            (Shape::rect(rect), Box::new(oracle))
        }
        2 if from != to => {
            let degrees = rng.u16(..=360);
            let bearing = move |pos| offset(pos).1.atan2(offset(pos).0).to_degrees();
            let oracle = move |pos, girth: u32| {
                let apart = ((bearing(pos) - bearing(to) + 540.0) % 360.0 - 180.0).abs();
                let in_angle =
                    if pos == from { Some(true) } else { within(apart, f64::from(degrees) / 2.0) };
                let to_side = |sign: f64| {
                    let (y, x) =
                        (bearing(to) + sign * f64::from(degrees) / 2.0).to_radians().sin_cos();
                    distance_to_line(offset(pos), (x * f64::from(size), y * f64::from(size)))
                };
                match in_angle {
                    _ if !in_range(pos, girth) => Some(false),
                    Some(false) if girth > 0 => {
                        within(to_side(1.0).min(to_side(-1.0)), girth.into())
                    }
                    _ => in_angle,
                }
            };
            (Shape::cone(from, to, size, degrees.into()), Box::new(oracle))
        }
        _ => {
            let oracle = move |pos, girth: u32| {
                within(distance_to_line(offset(pos), offset(to)), (size + girth).into())
            };
            (Shape::line(from, to, size), Box::new(oracle))
        }
    }
}

fn random_kinds(script: &mut Script) -> Kinds {
    [Kinds::ALL, Kinds::ALL, Kinds::ACTORS, Kind::Player | Kind::Item][script.rng.usize(..4)]
}

/// The ids found, each of which must be found once, and as the model has it.
fn ids(model: &Model, found: &[Found]) -> BTreeSet<Id> {
    for found in found {
        let body = model.bodies.get(&found.id()).map(|body| (body.kind, body.pos));
        assert_eq!(Some((found.kind(), found.pos())), body, "entity {}", found.id());
    }
    let ids: BTreeSet<Id> = found.iter().map(|found| found.id()).collect();
    assert_eq!(ids.len(), found.len(), "one was found twice");
    ids
}

/// Asks in the middle of a tick, about the present and about the past.
pub(super) fn check_shapes(trial: &Trial, script: &mut Script) {
    let map = script.rng.usize(..trial.maps.len());
    let query = trial.world.query(trial.maps[map]).unwrap();
    check_places(&query, &trial.model, map, script);
    for (id, &entity) in &trial.entities {
        let body = trial.model.bodies.get(id).filter(|body| body.map == map);
        assert_eq!(query.get(entity).map(|found| found.pos()), body.map(|body| body.pos), "{id}");
        assert_eq!(query.state(entity), body.map(|body| &*body.state), "the state of {id}");
    }
    let ticks_ago = script.rng.usize(1..=HISTORY);
    if let Some(then) = trial.past.get(ticks_ago) {
        let query = trial.world.query_past(trial.maps[map], ticks_ago as _).unwrap();
        assert_eq!(query.tick(), trial.world.now() - ticks_ago as u64);
        check_places(&query, then, map, script);
    }
}

fn check_places(query: &Query<'_>, model: &Model, map: usize, script: &mut Script) {
    let kinds = random_kinds(script);
    let everyone: BTreeMap<Id, Pos> = (model.on_map(map))
        .filter(|(_, body)| kinds.contains(body.kind))
        .map(|(id, body)| (id, body.pos))
        .collect();
    assert_eq!(ids(model, &query.all(kinds)), everyone.keys().copied().collect());

    let [from, to] = [(); 2].map(|()| {
        let anywhere = script.anywhere(&model.grounds[map]);
        let someone = script.rng.choice(everyone.values().copied()).unwrap_or(anywhere);
        [anywhere, someone, someone, Pos::new(-anywhere.x, anywhere.y * 2)][script.rng.usize(..4)]
    });
    let (shape, oracle) = random_shape(script, from, to);
    let found = ids(model, &query.within(shape, kinds));
    for (id, &pos) in &everyone {
        let girth = model.bodies[id].girth;
        let either = if girth == 0 { shape.contains(pos) } else { found.contains(id) };
        let is_inside = oracle(pos, girth).unwrap_or(either);
        assert_eq!(found.contains(id), is_inside, "{id} at {pos:?} and {shape:?}");
    }
    assert!(found.iter().all(|id| everyone.contains_key(id)), "one of another kind or map");

    let count = script.rng.usize(..12);
    let mut by_distance: Vec<Id> = everyone.keys().copied().collect();
    by_distance.sort_by_key(|id| distance_squared(from, everyone[id]));
    let gap = |id: &Id| (from.distance(everyone[id]) - f64::from(model.bodies[id].girth)).max(0.0);
    by_distance.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
    by_distance.truncate(count);
    let nearest: Vec<Id> =
        query.nearest(from, count, kinds).iter().map(|found| found.id()).collect();
    assert_eq!(nearest, by_distance, "the {count} nearest to {from:?}");

    if model.grounds[map].contains(to) {
        let side = |tile: i32| tile * TILE..(tile + 1) * TILE;
        let on_tile = everyone.iter().filter(|&(id, &pos)| {
            touches_box((side(tile_of(to).x), side(tile_of(to).y)), pos, model.bodies[id].girth)
        });
        assert_eq!(
            ids(model, &query.on_tile(tile_of(to), kinds)),
            on_tile.map(|(&id, _)| id).collect()
        );
    }
}

/// Asks for views and viewers between two ticks.
pub(super) fn check_views(trial: &Trial, script: &mut Script) {
    let model = &trial.model;
    let views: BTreeMap<Id, BTreeSet<Id>> =
        model.bodies.keys().map(|&id| (id, model.view(id))).collect();
    for (&id, body) in model.bodies.iter().skip(script.rng.usize(..4)).step_by(4) {
        let (entity, kinds) = (trial.entities[&id], random_kinds(script));
        let is_wanted = |other: &Id| kinds.contains(model.bodies[other].kind);
        let query = trial.world.query(trial.maps[body.map]).unwrap();
        let view = views[&id].iter().copied().filter(is_wanted).collect();
        assert_eq!(ids(model, &query.view(entity, kinds)), view, "the view of {id}");
        let viewers =
            views.keys().copied().filter(|other| views[other].contains(&id) && is_wanted(other));
        assert_eq!(
            ids(model, &query.viewers(entity, kinds)),
            viewers.collect(),
            "the viewers of {id}"
        );
    }
}

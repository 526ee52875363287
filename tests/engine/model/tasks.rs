//! Tasks in the model. The rules leave the way open, so it checks each step and then takes it too.

use std::collections::{BTreeMap, BTreeSet};

use nearcast::{Dir, Entity, Event, Mode, Pos, TaskEnd};

use super::{Id, Model, distance_squared, tile_of};

/// In ticks.
const BEAT: u64 = 4;

#[derive(Clone, Debug)]
pub(super) enum Task {
    Stop,
    Look(Dir),
    Face(Id),
    Follow(Id, u32),
    Flee(Id, u32),
    Patrol(Vec<Pos>),
    Target(Id, u32),
}

impl Task {
    fn other(&self) -> Option<Id> {
        match *self {
            Task::Face(id) | Task::Follow(id, _) | Task::Flee(id, _) | Task::Target(id, _) => {
                Some(id)
            }
            Task::Stop | Task::Look(_) | Task::Patrol(_) => None,
        }
    }
}

impl Model {
    pub(super) fn set_task(&mut self, id: Id, task: Option<Task>) -> Option<()> {
        let life = task.as_ref().and_then(Task::other).map(|other| self.bodies[&other].life);
        if let Some(Task::Look(dir)) = task {
            self.face(id, dir.offset());
        }
        let body = self.bodies.get_mut(&id)?;
        let (pos, turns) = (body.pos, matches!(task, Some(Task::Look(_))));
        body.task = task.map(|task| (task, life));
        body.lately.steps += usize::from(turns);
        if turns { self.shift(id, pos, Mode::Turn, None) } else { Some(()) }
    }

    fn face(&mut self, id: Id, (dx, dy): (i32, i32)) {
        let hundredths = (f64::from(dx).atan2(f64::from(-dy)).to_degrees() * 100.0).round();
        self.strike(id, None, Some(hundredths as f32 / 100.0));
    }

    /// `past` is the model at the last tick's end, by which tasks go. Gives who went where.
    pub(super) fn follow_tasks(
        &mut self,
        (tick, past): (u64, Option<&Model>),
        entities: &BTreeMap<Id, Entity>,
        events: &[Event],
    ) -> BTreeSet<(Id, (i32, i32))> {
        let matters = |it: &&Event| matches!(it, Event::Moved { .. } | Event::TaskEnded { .. });
        let events = Vec::from_iter(events.iter().filter(matters));
        let mut errands = BTreeSet::new();
        for id in Vec::from_iter(self.bodies.keys().copied()) {
            let (entity, body) = (entities[&id], &self.bodies[&id]);
            let moves = events.iter().filter_map(|event| match **event {
                Event::Moved { entity: it, from, to, mode, .. } if it == entity => {
                    Some((from, to, mode))
                }
                _ => None,
            });
            let ends = events.iter().filter_map(|event| match **event {
                Event::TaskEnded { entity: it, cause, .. } if it == entity => Some(cause),
                _ => None,
            });
            let moves = Vec::from_iter(moves.skip(body.lately.steps));
            let (left, ends): (Vec<_>, Vec<_>) = ends.partition(|&it| it == TaskEnd::Left);
            assert_eq!(left.len(), body.lately.routes_left, "the patrols of {id} that ended");
            let is_due = tick % BEAT == id % BEAT && body.ride.is_none() && !self.has_pilot(id);
            let Some((task, life)) = body.task.clone().filter(|_| is_due) else {
                assert!(moves.is_empty() && ends.is_empty(), "{id} acted: {moves:?} {ends:?}");
                continue;
            };
            let is_it =
                |model: &Model, other: &Id| model.bodies.get(other).map(|it| it.life) == life;
            if task.other().is_some_and(|other| !is_it(self, &other)) {
                assert_eq!(ends, [TaskEnd::Lost], "{id} goes on with {task:?}");
            }
            let other = past
                .and_then(|past| Some(&past.bodies[&task.other().filter(|it| is_it(past, it))?]));
            let other = other.filter(|it| it.map == body.map);
            let gap = other
                .map(|it| (distance_squared(body.pos, it.pos), i64::from(it.girth + body.girth)));
            let is_within = |px: u32| {
                gap.map(|(squared, girths)| squared.cmp(&(i64::from(px) + girths).pow(2)))
            };
            match (&moves[..], &ends[..]) {
                ([], []) => {
                    // With nothing in its way, one that has somewhere to go does.
                    let ground = &self.grounds[body.map];
                    let is_free = !ground.occupancy
                        && ground.walls.is_empty()
                        && !ground.stops(body.crosses, tile_of(body.pos));
                    let is_far = matches!(task, Task::Follow(_, px) if is_within(px).is_some_and(|it| it.is_gt()));
                    assert!(!(is_free && is_far), "{id} does not go on with {task:?}");
                }
                ([], &[cause]) => {
                    let is_right = match cause {
                        TaskEnd::Lost => {
                            task.other().is_some_and(|it| other.is_none() || !is_it(self, &it))
                        }
                        TaskEnd::Leash => matches!(task, Task::Target(_, 1..)),
                        _ => matches!(task, Task::Follow(..) | Task::Target(..) | Task::Patrol(_)),
                    };
                    assert!(is_right, "{task:?} of {id} ended for {cause:?}");
                    self.bodies.get_mut(&id).unwrap().task = None;
                }
                (&[(from, to, mode)], []) => {
                    let (ground, runs) =
                        (&self.grounds[body.map], matches!(task, Task::Target(..)));
                    let may_move = match task {
                        Task::Stop | Task::Look(_) => false,
                        Task::Face(_) => mode == Mode::Turn,
                        Task::Flee(_, px) => is_within(px).is_some_and(|it| it.is_lt()),
                        Task::Follow(_, px) => {
                            is_within(px).is_some_and(|it| it.is_gt() || !ground.walls.is_empty())
                        }
                        Task::Patrol(_) | Task::Target(..) => true,
                    };
                    let stride = if runs { 65 } else { 33 };
                    let is_legal = from == body.pos
                        && from.x.abs_diff(to.x).max(from.y.abs_diff(to.y)) <= stride
                        && (tile_of(to) == tile_of(from)
                            || !ground.stops(body.crosses, tile_of(to)));
                    assert!(may_move && is_legal, "{id} made {moves:?} for {task:?}");
                    errands.insert((id, (to.x, to.y)));
                    let way = match mode {
                        Mode::Turn => Dir::towards(from, other.unwrap().pos).unwrap().offset(),
                        _ => (to.x - from.x, to.y - from.y),
                    };
                    self.face(id, way);
                    self.shift(id, to, mode, None).unwrap();
                }
                _ => panic!("{id} did too much on one beat: {moves:?} {ends:?}"),
            }
        }
        errands
    }
}

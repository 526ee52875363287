//! What the game can have an entity keep doing.

use crate::base::entity::{Entity, coded};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Dir, Pos};
use crate::base::limits;

coded! {
    /// The kind of a [`Task`].
    Goal {
        /// Stand still.
        Stop = "stop",
        /// Stand still, and look at `other`, or else towards `dir`.
        Face = "face",
        /// Stay within `distance` of `other`.
        Follow = "follow",
        /// Stay at least `distance` from `other`.
        Flee = "flee",
        /// Go round `route`, again and again.
        Patrol = "patrol",
        /// Chase `other` as a monster does, at most `distance` from home.
        Target = "target",
    }
}

coded! {
    /// Why the world ended a [`Task`].
    TaskEnd {
        /// The other entity was despawned, or has been off the map for a second.
        Lost = "lost",
        /// For a second there has been no way.
        NoPath = "no_path",
        /// A chase has led too far from home.
        Leash = "leash",
        /// The entity was killed, or has left the map of its route.
        Left = "left",
    }
}

/// What an entity keeps doing in place of its behaviour, for `World::set_task`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Task {
    /// It says which of the other fields count.
    pub goal: Goal,
    /// Whom it faces, follows, flees or chases.
    pub other: Option<Entity>,
    /// Where it looks, if at no one.
    pub dir: Option<Dir>,
    /// In px: between the edges of the two bodies, or for a target the leash.
    pub distance: u32,
    /// The points of a patrol.
    pub route: Vec<Pos>,
    /// Whether it follows, flees or patrols at its run speed. A chase is always a run.
    pub runs: bool,
}

impl Task {
    /// Stand still.
    pub fn stop() -> Task {
        let route = Vec::new();
        Task { goal: Goal::Stop, other: None, dir: None, distance: 0, route, runs: false }
    }

    /// Stand still, and keep turning towards `other`.
    pub fn face(other: Entity) -> Task {
        Task { goal: Goal::Face, other: Some(other), ..Task::stop() }
    }

    /// Turn this way at once, and stand still.
    pub fn face_dir(dir: Dir) -> Task {
        Task { goal: Goal::Face, dir: Some(dir), ..Task::stop() }
    }

    /// Go after `other` whenever it is over `distance` px away, or behind a wall.
    pub fn follow(other: Entity, distance: u32) -> Task {
        Task { goal: Goal::Follow, distance, ..Task::face(other) }
    }

    /// Get away from `other` whenever it is under `distance` px away.
    pub fn flee(other: Entity, distance: u32) -> Task {
        Task { goal: Goal::Flee, distance, ..Task::face(other) }
    }

    /// Visit up to 1,024 points in turn, and then start again. It skips one that it cannot reach.
    pub fn patrol(route: &[Pos]) -> Task {
        Task { goal: Goal::Patrol, route: route.to_vec(), ..Task::stop() }
    }

    /// Chase `other` as a [`Monster`](crate::Monster) would, whoever else is near. It gives up `leash` px
    /// from home, or with 0 never.
    pub fn target(other: Entity, leash: u32) -> Task {
        Task { goal: Goal::Target, distance: leash, ..Task::face(other) }
    }

    /// Has it go at its run speed.
    pub fn runs(self, on: bool) -> Task {
        Task { runs: on, ..self }
    }

    /// Whether it has anything to do once it has begun.
    pub(crate) fn needs_thought(&self) -> bool {
        self.other.is_some() || self.goal == Goal::Patrol
    }

    pub(crate) fn check(&self) -> Result<()> {
        let given = (self.other.is_some(), self.dir.is_some(), !self.route.is_empty());
        let (is_right, takes) = match self.goal {
            Goal::Stop => (given == (false, false, false), "no `other`, `dir` or `route`"),
            Goal::Face => (given.0 != given.1 && !given.2, "either `other` or `dir`"),
            Goal::Follow | Goal::Target => {
                (given == (true, false, false), "`other`, and no `dir` or `route`")
            }
            Goal::Flee => (
                given == (true, false, false) && self.distance > 0,
                "`other` and a `distance` over 0, and no `dir` or `route`",
            ),
            Goal::Patrol => (given == (false, false, true), "a `route`, and no `other` or `dir`"),
        };
        if !is_right {
            return Err(Error::Invalid(format!("a task to {} takes {takes}", self.goal.name())));
        }
        within_limit("the points of a route", self.route.len(), limits::ROUTE_POINTS)?;
        within_limit("a task's distance in px", self.distance as usize, limits::MAP_SIDE as usize)
    }
}

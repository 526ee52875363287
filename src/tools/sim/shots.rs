//! What the events say of each projectile, and whether the clients' views agree at rest.

use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::truth::{Answer, Gaze};
use super::{Fault, ensure};
use crate::base::geom::{Pos, Rect};
use crate::base::projectile::{Launch, ProjectileId};
use crate::base::wants::Wants;
use crate::client::View;

/// The range of one that hardly moves, so that it is known who must see it.
pub(super) const DRIFT: u32 = 2;
/// By then a viewer has been told of an end that the game has heard of.
const TELLING_TICKS: u64 = 3;

struct Shot {
    map: usize,
    launch: Launch,
    hits: usize,
    /// The tick in which the game heard of its end.
    ended: Option<u64>,
}

#[derive(Default)]
pub(super) struct Shots {
    all: FxHashMap<ProjectileId, Shot>,
    pub(super) latest: ProjectileId,
}

impl Shots {
    pub(super) fn knows(&self, id: ProjectileId) -> bool {
        self.all.contains_key(&id)
    }

    pub(super) fn launch(&mut self, map: usize, launch: Launch) {
        self.latest = launch.id;
        self.all.insert(launch.id, Shot { map, launch, hits: 0, ended: None });
    }

    /// Whether it may hit the entity with the id `victim`.
    pub(super) fn hit(&mut self, id: ProjectileId, victim: u64) -> bool {
        self.all.get_mut(&id).is_some_and(|shot| {
            let given = shot.launch.projectile;
            shot.hits += 1;
            shot.ended.is_none()
                && given.owner != Some(victim)
                && shot.hits <= 1 + usize::from(given.pierces)
        })
    }

    /// Whether it was flying.
    pub(super) fn end(&mut self, id: ProjectileId, tick: u64) -> bool {
        self.all.get_mut(&id).is_some_and(|shot| shot.ended.replace(tick).is_none())
    }

    /// Forgets those that no client may hold any more.
    pub(super) fn forget_before(&mut self, tick: u64) {
        self.all.retain(|_, shot| shot.ended.is_none_or(|ended| tick < ended + TELLING_TICKS));
    }

    /// Once every frame up to `tick` has been read.
    pub(super) fn check(
        &self,
        (view, gaze): (&View, &Gaze<'_>),
        (map, arena): (usize, &Arena),
        tick: u64,
    ) -> Result<(), Fault> {
        let asks = view.wants().contains(Wants::PROJECTILES);
        for id in view.projectiles().map(|it| it.id) {
            let shot = self.all.get(&ProjectileId(id)).filter(|it| it.map == map && asks);
            let flies =
                shot.is_some_and(|it| it.ended.is_none_or(|ended| tick < ended + TELLING_TICKS));
            ensure!(flies, "it holds projectile {id}, which is over or not for it");
        }
        let drifts =
            |it: &&Shot| it.map == map && it.ended.is_none() && it.launch.projectile.range <= DRIFT;
        for Launch { id, projectile, .. } in self.all.values().filter(drifts).map(|it| &it.launch) {
            let ends = [0, projectile.lasts_micros()].map(|age| projectile.after_micros(age));
            let sees = |Pos { x, y }| gaze.sees_part_of(Rect::new(x, y, 1, 1), arena);
            let [x, y] = [ends[0].x, ends[0].y].map(|at| (at - DRIFT as i32).max(0));
            let around = Rect::new(x, y, 2 * DRIFT + 1, 2 * DRIFT + 1);
            let is_shown = asks && gaze.me.looks.sees & projectile.is_in != 0;
            let is_right = match (ends.map(sees), view.projectile(id.0)) {
                ([Answer::Yes, Answer::Yes], None) => {
                    !is_shown
                        || gaze.me.looks.has_budget
                        || ends.iter().any(|&it| arena.parts(gaze.eye, it))
                }
                (_, Some(_)) => is_shown && gaze.sees_part_of(around, arena) != Answer::No,
                (_, None) => true,
            };
            ensure!(is_right, "it is wrong about projectile {}, {projectile:?}", id.0);
        }
        Ok(())
    }
}

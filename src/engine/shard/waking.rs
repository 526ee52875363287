//! Who is awake: those with a behaviour that some player has in view. The search starts from the
//! players, so monsters that none is near cost nothing.

use super::Shard;
use super::parts::{Body, Schedule, flag};
use crate::base::entity::Kind;
use crate::engine::cells::{Parts, Scene, Seen, State, Window};
use crate::engine::sight::{Survey, far_reach};
use crate::sync::Place;

/// What waking changes, apart from what it reads.
struct Sleepers<'a> {
    state: &'a State,
    bodies: &'a mut [Body],
    schedule: &'a mut Schedule,
}

impl Shard {
    /// Runs once a beat. Layers are ignored: it is cheaper to wake a few too many.
    pub(super) fn wake_monsters(&mut self) {
        let beat = self.schedule.active.len() as u64;
        if !self.schedule.has_behaviours
            || self.now.tick / beat == self.previous_tick / beat && self.previous_tick > 0
            || self.scene.sources.iter().all(|source| source.players == 0)
        {
            return;
        }
        let (grid, routes) = (&self.instance.grid, &self.env.routes);
        let map = Survey { parts: &self.scene, grid, routes, map: self.instance.id.index };
        let mut windows = std::mem::take(&mut self.schedule.windows);
        let (state, bodies) = (&self.store.state, &mut self.store.bodies[..]);
        let mut sleepers = Sleepers { state, bodies, schedule: &mut self.schedule };
        windows.clear();
        for player in far_sighted_players(&self.scene) {
            windows.push(map.eye(player).1.window);
            for &pin in &player.profile().traits().pins {
                sleepers.wake_if_here(routes.place(pin.handle).slot(), pin.handle);
            }
        }
        windows.sort_unstable_by_key(|it| (it.left, it.top, it.right, it.bottom));
        windows.dedup();
        sleepers.wake_in_windows(&self.scene, grid.radius, &windows);
        for &slot in &state.far_visible {
            let (profile, block) = (state.profiles.at(slot), grid.block_of(state.motions.at(slot)));
            if sleepers.bodies[slot as usize].is(flag::HAS_BEHAVIOUR)
                && let Some(reach) = far_reach(profile, block)
                && (has_player(&self.scene, reach)
                    || windows.iter().any(|it| reach.contains(it.centre())))
            {
                sleepers.wake(slot);
            }
        }
        self.schedule.windows = windows;
    }
}

fn far_sighted_players(scene: &Scene) -> impl Iterator<Item = Seen<'_>> {
    let of_strip = move |strip| {
        scene.state(strip).far_sighted.iter().map(move |&slot| scene.at(Place::new(strip, slot)))
    };
    let all = (0..scene.count()).flat_map(of_strip);
    all.filter(|&seen| seen.motion.kind() == Kind::Player && scene.counts(seen))
}

fn has_player(scene: &Scene, window: Window) -> bool {
    let rows = (0..scene.count()).map(|it| scene.state(it).rows_between(window.top, window.bottom));
    rows.flatten().any(|row| {
        let players = &row.cells.players;
        let first = players.get(players.partition_point(|it| it.col() < window.left));
        first.is_some_and(|it| it.col() <= window.right)
    })
}

impl Sleepers<'_> {
    #[inline]
    fn wake(&mut self, slot: u32) {
        let body = &mut self.bodies[slot as usize];
        if body.flags & (flag::HAS_BEHAVIOUR | flag::ACTIVE) == flag::HAS_BEHAVIOUR {
            body.set(flag::ACTIVE, true);
            self.schedule.list(self.state.profiles.at(slot).id).push((slot, body.handle));
        }
        body.set(flag::AWAKE, true);
    }

    fn wake_if_here(&mut self, slot: u32, handle: u32) {
        if self.bodies.get(slot as usize).is_some_and(|body| body.handle == handle) {
            self.wake(slot);
        }
    }

    /// Wakes those within `radius` of any player, and those in `windows`.
    fn wake_in_windows(&mut self, scene: &Scene, radius: (i32, i32), windows: &[Window]) {
        let (state, mut spans) = (self.state, std::mem::take(&mut self.schedule.spans));
        for row in &state.rows {
            let (top, bottom) = (row.index - radius.1, row.index + radius.1);
            spans.clear();
            for near in (0..scene.count()).flat_map(|it| scene.state(it).rows_between(top, bottom))
            {
                let columns = near.cells.players.iter().map(|player| player.col());
                spans.extend(columns.map(|col| (col - radius.0, col + radius.0)));
            }
            let on_row = windows.iter().filter(|it| it.has_row(row.index));
            spans.extend(on_row.map(|it| (it.left, it.right)));
            spans.sort_unstable();
            let mut next = 0;
            for &(left, right) in &spans {
                if right >= next {
                    row.cells.between(next.max(left), right).for_each(|it| self.wake(it.slot()));
                    next = right + 1;
                }
            }
        }
        self.schedule.spans = spans;
    }
}

//! Who is awake: those with a behaviour that some player has in view. The search starts from the
//! players, so monsters that none is near cost nothing.

use super::Shard;
use super::parts::{Body, Schedule, flag};
use crate::base::entity::Kind;
use crate::engine::cells::{Parts, Scene, Seen, State, Window};
use crate::engine::sight::Survey;
use crate::sync::Place;

/// What waking changes, apart from what it reads.
struct Sleepers<'a> {
    state: &'a State,
    bodies: &'a mut [Body],
    schedule: &'a mut Schedule,
}

impl Shard {
    /// Runs once a beat. Layers and walls are ignored: it is cheaper to wake a few too many.
    pub(super) fn wake_monsters(&mut self) {
        let beat = self.schedule.active.len() as u64;
        if !self.schedule.has_behaviours
            || self.now.tick / beat == self.previous_tick / beat && self.previous_tick > 0
            || self.picture.scene.sources.iter().all(|source| source.players == 0)
        {
            return;
        }
        let (grid, routes) = (&self.instance.grid, &self.env.routes);
        let map = Survey {
            parts: &*self.picture.scene,
            grid,
            routes,
            map: self.instance.id.index,
            walls: None,
        };
        let mut windows = std::mem::take(&mut self.schedule.windows);
        let (state, bodies) = (&self.store.state, &mut self.store.bodies[..]);
        let mut sleepers = Sleepers { state, bodies, schedule: &mut self.schedule };
        windows.clear();
        for player in far_sighted_players(&self.picture.scene) {
            windows.push(map.eye(player).1.window);
            for &pin in &player.profile().traits().pins {
                sleepers.wake_if_here(routes.place(pin.handle).slot(), pin.handle);
            }
        }
        windows.sort_unstable_by_key(|it| (it.left, it.top, it.right, it.bottom));
        windows.dedup();
        sleepers.wake_in_windows(&self.picture.scene, grid.radius, &windows);
        for &slot in &state.far_visible {
            let (profile, block) = (state.profiles.at(slot), grid.block_of(state.motions.at(slot)));
            let reach = profile.spot(block).far_window();
            if sleepers.bodies[slot as usize].is(flag::HAS_BEHAVIOUR)
                && (has_player(&self.picture.scene, reach)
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
    let is_for_a_client =
        |seen: &Seen<'_>| seen.motion.kind() == Kind::Player || seen.profile().lookout().is_some();
    all.filter(is_for_a_client).filter(|&seen| scene.counts(seen))
}

fn has_player(scene: &Scene, window: Window) -> bool {
    (0..scene.count()).any(|it| scene.state(it).players_in(window).next().is_some())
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
        let (state, mut near) = (self.state, std::mem::take(&mut self.schedule.near_belt));
        for belt in &state.belts {
            let rows = state.rows_of(belt);
            let around =
                Window { top: rows.top - radius.1, bottom: rows.bottom + radius.1, ..rows };
            near.clear();
            let players = (0..scene.count()).flat_map(|it| scene.state(it).players_in(around));
            near.extend(players.map(|(block, _)| block.window(radius)));
            near.dedup();
            near.extend(windows.iter().filter(|it| it.overlaps(rows)));
            near.sort_unstable_by_key(|it| it.left);
            state.for_each_in_any(belt, &near, |slot| self.wake(slot));
        }
        self.schedule.near_belt = near;
    }
}

//! Goes through a belt's viewers that have lists, and gathers for each those that it may see.

use super::serve::Framer;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Grid, Parts, Window};
use crate::engine::view::burst::Burst;
use crate::engine::view::crowd::Crowd;
use crate::engine::view::nearby::Nearby;
use crate::engine::view::own;
use crate::engine::view::seat::{Key, Seat};
use crate::engine::view::stage::Stage;
use crate::engine::view::viewer::Limits;
use crate::sync::Place;
use crate::wire::Batch;

#[derive(Default)]
pub(crate) struct ListedFrames {
    /// The belt's viewers that need a list.
    pub(crate) keys: Vec<Key>,
    order: Vec<(i32, Key)>,
    /// What the lookout at hand sees, and that as a crowd.
    team: (Vec<Place>, Crowd),
    framer: Framer,
}

impl ListedFrames {
    pub(crate) fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.framer.work)
    }

    pub(crate) fn tidy(&mut self, tick: u64) {
        self.framer.spares.tidy(tick);
    }

    /// Serves and empties `keys`.
    pub(crate) fn serve_belt(
        &mut self,
        (stage, nearby): (&Stage<'_>, &Nearby),
        (seats, burst): (&mut [Seat], &mut Burst<'_>),
        batch: &mut Batch,
    ) {
        if stage.now.walls.is_some() {
            self.serve_implied((stage, nearby), seats, batch);
        }
        let (grid, mut order) = (stage.now.grid, std::mem::take(&mut self.order));
        order.extend(self.keys.drain(..).map(|key| (key.lens(grid).window.left, key)));
        order.sort_unstable();
        self.framer.crowd.forget();
        let (mail, mut last_lens, mut gathered) = (&stage.progress.mail, None, 0);
        for (at, &(_, key)) in order.iter().enumerate() {
            order
                .get(at + 1)
                .into_iter()
                .for_each(|next| prefetch_list(stage, &seats[next.1.index()]));
            if at == gathered {
                let (count, window) = neighbours(&order[at..], grid);
                self.framer.crowd.gather(stage, window);
                (gathered, last_lens) = (at + count, None);
            }
            let (seat, lens) = (&mut seats[key.index()], key.lens(grid));
            let Some(viewer) = seat.viewer.as_deref_mut() else { continue };
            if last_lens.replace(lens) != Some(lens) {
                self.framer.in_reach.find(stage, (!mail.is_empty()).then_some(&nearby.mail), lens);
            }
            let who = (stage.now.parts.at(seat.place), lens);
            if viewer.is_lookout {
                std::mem::swap(&mut self.framer.crowd, &mut self.team.1);
                stage.now.list_shared_sight(who.0, &mut self.team.0);
                self.framer.crowd.show_exactly(stage, &self.team.0);
                last_lens = None;
            } else if let Some(vantage) =
                stage.now.vantage(who.0, own::eye_of(stage, seat.place, viewer))
            {
                self.framer.crowd.look_past_walls((lens, &vantage), grid);
            } else {
                self.framer.crowd.look_through(lens, grid);
            }
            let (is_whole, is_deferred) =
                (viewer.may_need_whole_view(), burst.defers(seat.outlet, viewer));
            let is_paused = viewer.limits.paused;
            viewer.limits.paused |= is_deferred;
            let served = if viewer.heard().is_some() {
                last_lens = None;
                self.framer.serve_stranger((stage, nearby), who, viewer, batch)
            } else {
                self.framer.serve((stage, nearby), (mail, &nearby.mail), (who, None), viewer, batch)
            };
            if viewer.is_lookout {
                std::mem::swap(&mut self.framer.crowd, &mut self.team.1);
            }
            viewer.was_paused = std::mem::replace(&mut viewer.limits.paused, is_paused);
            if is_deferred && !is_paused {
                // The pause counted as a limit, which would keep it off the quick ways for good.
                (viewer.owes, viewer.is_limited) = (true, viewer.limits != Limits::default());
            }
            if let Some(span) = served {
                burst.count(if is_whole { span.bytes() as u64 } else { 0 });
                batch.address(seat.outlet, seat.address, span);
            }
        }
        order.clear();
        self.order = order;
    }

    /// Serves those of `keys` whose lists can stay implied, and leaves the rest.
    fn serve_implied(
        &mut self,
        context @ (stage, nearby): (&Stage<'_>, &Nearby),
        seats: &mut [Seat],
        batch: &mut Batch,
    ) {
        let (mail, mut keys) = (&stage.progress.mail, std::mem::take(&mut self.keys));
        let (mut last_lens, mut left) = (None, 0);
        self.framer.implied.begin_belt();
        for at in 0..keys.len() {
            keys.get(at + 2)
                .into_iter()
                .for_each(|next| prefetch_list(stage, &seats[next.index()]));
            let (seat, lens) = (&mut seats[keys[at].index()], keys[at].lens(stage.now.grid));
            let Some(viewer) = seat.viewer.as_deref_mut() else { continue };
            let me = stage.now.parts.at(seat.place);
            let is_usual =
                !(viewer.is_resighted || viewer.is_limited || viewer.may_need_whole_view());
            let list = viewer.list.as_deref().filter(|it| is_usual && it.heard.is_empty());
            let gazes = list.and_then(|list| {
                let looks = ((list.implied_from?, viewer.lens), (me.motion.pos, lens));
                self.framer.differ.has_same_pins(stage, me, list).then_some(())?;
                self.framer.implied.prepare((stage, nearby.reach), looks)
            });
            if gazes.is_none() {
                (keys[left], left) = (keys[at], left + 1);
                continue;
            }
            if last_lens.replace(lens) != Some(lens) {
                self.framer.in_reach.find(stage, (!mail.is_empty()).then_some(&nearby.mail), lens);
            }
            let who = ((me, lens), gazes.as_ref());
            if let Some(span) = self.framer.serve(context, (mail, &nearby.mail), who, viewer, batch)
            {
                batch.address(seat.outlet, seat.address, span);
            }
        }
        keys.truncate(left);
        self.keys = keys;
    }
}

/// How many of `order` have windows that touch each other from its start on, and the blocks of all those.
fn neighbours(order: &[(i32, Key)], grid: &Grid) -> (usize, Window) {
    let mut all = order[0].1.lens(grid).window;
    let joins = |window: &Window| {
        let joins = window.left <= all.right;
        if joins {
            all = Window {
                left: all.left,
                right: all.right.max(window.right),
                top: all.top.min(window.top),
                bottom: all.bottom.max(window.bottom),
            };
        }
        joins
    };
    let count = order.iter().map(|it| it.1.lens(grid).window).take_while(joins).count();
    (count, all)
}

#[inline]
fn prefetch_list(stage: &Stage<'_>, seat: &Seat) {
    let Some(viewer) = seat.viewer.as_deref() else { return };
    let me = stage.now.parts.at(seat.place);
    me.prefetch_profile();
    prefetch(me.motion);
    prefetch(&viewer.limits);
    if let Some(list) = &viewer.list {
        list.told.iter().step_by(4).take(48).chain(list.pinned.first()).for_each(prefetch);
    }
}

//! The frame of a player for whom its block's will not do, and the change between the two ways to one.

use std::ops::Range;

use super::compose::{Composer, Me, PinMoves, Stage, write};
use super::viewer::{Held, Told, Viewer};
use super::window::{self, Group, Look};
use crate::engine::cells::{Block, Eye, Grid, Parts, Scene, Seen};
use crate::wire::{self, Batch, Draft, Span};

impl Composer {
    /// The frame of one player of `group`, and whether the block's frame will do for it next tick.
    pub(crate) fn own_frame(
        &mut self,
        stage: &Stage<'_>,
        group: Group,
        (me, viewer): (&Me<'_>, &mut Viewer),
        batch: &mut Batch,
    ) -> (Option<Span>, bool) {
        let block = Block { col: group.col, row: self.row };
        self.draft.clear();
        let moves = self.by_window(stage, (group, block), (me.seen, viewer), batch);
        let moves = moves.unwrap_or_else(|| {
            self.draft.clear();
            self.by_list(stage, block, me, viewer);
            0..0
        });
        self.pin_moves[me.pins.range()].iter().for_each(|&record| self.draft.encoded_move(record));
        self.tell_own(me, viewer);
        self.tell_ground(stage, me.seen, viewer);
        self.tell_mail(stage, me.seen, viewer);
        if viewer.held != Held::Listed
            && let Some(rest) = viewer.rest.take_if(|rest| rest.is_unused())
        {
            self.spare_rests.put(rest);
        }
        let is_plain = viewer.is_plain() && me.seen.profile().layers & 1 != 0;
        // Without pins, what it holds beyond its window is far-visible, and only this follows those.
        let is_plain =
            is_plain && (viewer.told.is_empty() || !me.seen.profile().traits().pins.is_empty());
        if self.draft.is_empty() && moves.is_empty() {
            return (None, is_plain);
        }
        if self.is_checksum_due(stage, group.col) {
            let sum = self.view_sum(stage, me.seen, viewer);
            self.draft.checksum(sum);
        }
        (Some(write(&self.draft, stage, moves, batch)), is_plain)
    }

    /// For a plain player with pins: encodes the moves of those outside its window, so that its block's
    /// frame will do for the rest. None if it takes more than that. Called in the order of the slots,
    /// this misses the cache far less than it would in the order of the blocks.
    #[inline]
    pub(crate) fn follow_pins(
        &mut self,
        stage: &Stage<'_>,
        me: Seen<'_>,
        viewer: &mut Viewer,
    ) -> Option<PinMoves> {
        let (block, start) = (stage.now.grid.block_of(me.motion), self.pin_moves.len());
        let mut held = viewer.told.iter();
        self.has_pins = true;
        self.extras.clear();
        for seen in stage.now.pinned(me).filter(|&it| !window::is_in_window(stage, block, 1, it)) {
            let (now, held) = (Told::of(seen), held.next()?);
            let is_simple = held.is_same_entity(&now) & !held.missed_more_than_steps(&now);
            let is_simple = is_simple && !self.mail.is_about(now.handle);
            if !is_simple || held.differs(&now) && !wire::is_short(held.pos, seen.motion) {
                return None;
            }
            self.extras.push((seen.place, now));
        }
        if held.next().is_some() {
            return None;
        }
        for (&(place, now), held) in self.extras.iter().zip(&mut viewer.told) {
            if std::mem::replace(held, now).differs(&now) {
                self.pin_moves.push(wire::short_move(now.handle, stage.now.parts.at(place).motion));
            }
        }
        Some(PinMoves { start: start as u32, end: self.pin_moves.len() as u32 })
    }

    /// Whether the player's rules let it be served by window. If so, fills `extras` with what it
    /// sees besides.
    fn fits_window(
        &mut self,
        stage: &Stage<'_>,
        block: Block,
        me: Seen<'_>,
        viewer: &Viewer,
    ) -> bool {
        let (traits, limits) = (me.profile().traits(), viewer.limits());
        if traits.sees & 1 == 0
            || traits.radius.is_some()
            || traits.eye != Eye::Own
            || limits.paused
        {
            return false;
        }
        self.extras.clear();
        let is_extra = |seen: &Seen<'_>| !window::is_in_window(stage, block, traits.sees, *seen);
        let entry = |seen: Seen<'_>| (seen.place, Told::of(seen));
        self.extras.extend(stage.now.pinned(me).filter(is_extra).map(entry));
        if !self.beacons.is_empty() {
            let in_reach =
                self.beacons.iter().filter(|it| it.1.contains(block) && it.0 != me.place);
            let beacons = in_reach.map(|it| stage.now.parts.at(it.0));
            let shown = beacons.filter(|seen| seen.profile().layers & traits.sees != 0);
            self.extras.extend(shown.filter(is_extra).map(entry));
            self.extras.sort_unstable_by_key(|(_, told)| told.handle);
            self.extras.dedup_by_key(|(_, told)| told.handle);
        }
        limits.room().is_none_or(|room| {
            let window = stage.now.grid.window(block);
            let population = match self.last_population {
                Some((counted, population)) if counted == window => population,
                _ => window::population(stage, window) + stage.now.parts.in_transit().len(),
            };
            self.last_population = Some((window, population));
            population + self.extras.len() <= room + 1
        })
    }

    /// The fast way. Returns the shared moves, or nothing if it does not apply.
    fn by_window(
        &mut self,
        stage: &Stage<'_>,
        (group, block): (Group, Block),
        (me, viewer): (Seen<'_>, &mut Viewer),
        batch: &mut Batch,
    ) -> Option<Range<usize>> {
        let Held::Window { block: old_block, sees } = viewer.held else { return None };
        let (grid, profile) = (stage.now.grid, me.profile());
        let (old, new) = (grid.window(old_block), grid.window(block));
        let is_sure = self.is_sure(stage, old) && self.is_sure(stage, new);
        // A comparison is of one window, and takes the player for just another entity in it.
        let can_compare = old_block == block && profile.layers & sees != 0;
        let applies = sees == profile.traits().sees
            && (is_sure || can_compare)
            && self.fits_window(stage, block, me, viewer)
            && self.extras.len() == viewer.told.len()
            && self.extras.iter().zip(&viewer.told).all(|(now, held)| now.1.is_same_entity(held));
        if !applies {
            return None;
        }
        let look = Look { old, new, sees, handle: profile.handle };
        let moves = if !is_sure {
            let comparison = self.comparisons.of(stage, (new, sees), &mut self.lister.crowd, batch);
            if comparison.has_come(me.place) {
                return None;
            }
            comparison.tell(stage, &mut self.draft)
        } else if old_block == block {
            self.band.notices(stage, group, &look, &mut self.draft);
            self.band.moves(new)
        } else {
            self.band.notices_after_move(stage, &self.advanced, &look, &mut self.draft);
            self.band.moves(new)
        };
        let size = || self.draft.size() + Draft::MOVE_BYTES * (moves.len() + self.extras.len());
        if viewer.limits().bytes().is_some_and(|budget| size() > budget as usize) {
            return None;
        }
        for (&(place, now), held) in self.extras.iter().zip(&mut viewer.told) {
            held.catch_up(stage.now.parts.at(place), now, &mut self.draft);
        }
        viewer.held = Held::Window { block, sees };
        Some(moves)
    }

    /// The general way. Afterwards the viewer goes back to its window if it can.
    fn by_list(&mut self, stage: &Stage<'_>, block: Block, me: &Me<'_>, viewer: &mut Viewer) {
        let now = Told::of(me.seen);
        self.lend_rest(viewer);
        if viewer.held == Held::Nothing {
            self.enter(stage, me.seen);
            (viewer.tell_reset, viewer.tell_speeds, viewer.rest().own) = (true, true, now);
        }
        self.make_listed((stage.before, stage.now.grid), now.handle, viewer);
        let rest = viewer.rest.get_or_insert_default();
        rest.own.catch_up(me.seen, now, &mut self.draft);
        let around = (me.seen, &self.beacons[..]);
        viewer.owes = self.lister.diff(stage, around, (&mut viewer.told, rest), &mut self.draft);
        self.compared += viewer.told.len();
        // A frame near its budget would only fail the fast way again.
        let has_room =
            viewer.limits().bytes().is_none_or(|it| 2 * self.draft.size() <= it as usize);
        if !viewer.owes && has_room && self.fits_window(stage, block, me.seen, viewer) {
            viewer.held = Held::Window { block, sees: me.seen.profile().traits().sees };
            let extras = self.extras.iter().map(|&(_, told)| told);
            let short_list = std::mem::take(&mut viewer.rest().short_list);
            let mut long_list = std::mem::replace(&mut viewer.told, short_list);
            if long_list.capacity() > 0 {
                long_list.clear();
                self.spares.put(long_list);
            }
            viewer.told.extend(extras);
        }
    }

    fn lend_rest(&mut self, viewer: &mut Viewer) {
        if viewer.rest.is_none() {
            viewer.rest = self.spare_rests.take();
        }
    }

    /// Spells out what a viewer holds whose last frame was made from `scene`.
    fn make_listed(&mut self, (scene, grid): (&Scene, &Grid), handle: u32, viewer: &mut Viewer) {
        let held = std::mem::replace(&mut viewer.held, Held::Listed);
        if held == Held::Listed {
            return;
        }
        let mut short_list =
            std::mem::replace(&mut viewer.told, self.spares.take().unwrap_or_default());
        viewer.told.append(&mut short_list);
        viewer.rest().short_list = short_list;
        if let Held::Window { block, sees } = held {
            scene.for_each_in(grid, grid.window(block), |seen| {
                if seen.profile().handle == handle {
                    viewer.rest().own = Told::of(seen);
                } else if seen.profile().layers & sees != 0 {
                    viewer.told.push(Told::of(seen));
                }
            });
        }
    }

    /// Readies a viewer for another shard, which has not seen the scenes that this one has.
    pub(crate) fn hand_over(&mut self, scene: (&Scene, &Grid), handle: u32, viewer: &mut Viewer) {
        if viewer.held != Held::Nothing {
            self.lend_rest(viewer);
            self.make_listed(scene, handle, viewer);
        }
    }

    /// Takes in the viewers of a convoy whose sender had read the snapshots with these serials.
    pub(crate) fn take_over<'a>(
        &mut self,
        heard: &[u64],
        viewers: impl Iterator<Item = &'a mut Viewer>,
    ) {
        let at = self.heard.len() as u32;
        self.heard.extend_from_slice(heard);
        for viewer in viewers.filter(|viewer| viewer.held == Held::Listed) {
            viewer.rest().heard = Some(at);
        }
    }
}

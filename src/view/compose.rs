//! Makes a shard's frames, row by row and block by block, picking the fast way where it is right.

use std::ops::Range;

use super::listed::Lister;
use super::mail::{Listener, Mailbag};
use super::survey::Survey;
use super::viewer::{Held, Rest, Told, Viewer};
use super::window::{self, Band, Group, Look};
use crate::cells::{Block, Eye, Grid, Member, Parts, Scene, Seen, Window, in_rows};
use crate::geom::Pos;
use crate::handoff::{Place, Spares};
use crate::metrics::RowLoad;
use crate::movement::{Ground, Speeds};
use crate::wire::generated::frame::EnterArgs;
use crate::wire::{Batch, Draft, Span, checksum_term};

/// All that a tick's frames are made from.
pub(crate) struct Stage<'a> {
    pub(crate) now: Survey<'a, Scene>,
    /// The scene of this shard's last frames.
    pub(crate) before: &'a Scene,
    pub(crate) ground: &'a Ground,
    pub(crate) name: &'a str,
    pub(crate) tick: u64,
    pub(crate) tick_ms: u32,
    /// 0 for never.
    pub(crate) checksum_every: u32,
}

/// The player whose frame is being made.
pub(crate) struct Me<'a> {
    pub(crate) seen: Seen<'a>,
    pub(crate) reset: u32,
    pub(crate) speeds: Speeds,
}

/// What the plain viewers of a block get.
#[derive(Clone, Copy)]
pub(crate) enum BlockFrame {
    Nothing,
    Shared(Span),
    /// Something here concerns only some of them.
    EachTheirOwn,
}

#[derive(Default)]
pub(crate) struct Composer {
    draft: Draft,
    band: Band,
    lister: Lister,
    mail: Mailbag,
    spares: Spares<Told>,
    #[expect(clippy::vec_box, reason = "viewers hold them boxed")]
    spare_rests: Vec<Box<Rest>>,
    /// The strips that have published exactly once since the last scene.
    advanced: Vec<usize>,
    /// The snapshots' changes do not lead from the last scene to this one.
    is_broken: bool,
    doors_changed: bool,
    beacons: Vec<(Place, Window)>,
    /// The blocks that see each live hazard, and its index.
    hazards: Vec<(Window, usize)>,
    /// The serials that newcomers' last shards had read, one run of them for each convoy.
    heard: Vec<u64>,
    row: i32,
    /// The blocks of this row whose viewers cannot share a frame.
    busy: Vec<Window>,
    row_hazards: Vec<(Window, usize)>,
    /// In which tick of the period this row's first block carries checksums.
    checksum_phase: u32,
    last_sum: Option<(Window, u32, u32)>,
    last_population: Option<(Window, usize)>,
    extras: Vec<(Place, Told)>,
    /// Work done beyond the shard's own count, in `RowLoad` units.
    pub(crate) work: u64,
}

impl Composer {
    pub(crate) fn begin_tick(&mut self, stage: &Stage<'_>, doors_changed: bool) {
        let (now, before, grid) = (stage.now.parts, stage.before, stage.now.grid);
        let serial_before = |strip: usize| before.sources.get(strip).map_or(0, |it| it.serial);
        self.advanced.clear();
        self.is_broken = false;
        for (strip, source) in now.sources.iter().enumerate() {
            match source.serial - serial_before(strip) {
                0 => {}
                // An entity that it has already lost to another made two hops in our one tick.
                1 if !now.superseded().iter().any(|it| it.strip() == strip) => {
                    self.advanced.push(strip);
                }
                _ => self.is_broken = true,
            }
        }
        self.beacons.clear();
        now.for_each_beacon(grid, |seen, reach| self.beacons.push((seen.place, reach)));
        self.hazards.clear();
        for (index, hazard) in stage.ground.hazards.iter().enumerate() {
            if stage.tick < hazard.ends {
                let corners = (Pos::new(hazard.area.x, hazard.area.y), hazard.area.last());
                self.hazards.push((grid.blocks_under(corners), index));
            }
        }
        self.mail.collect(stage, serial_before);
        self.lister.crowd.forget();
        (self.doors_changed, self.last_sum, self.last_population) = (doors_changed, None, None);
    }

    pub(crate) fn end_tick(&mut self) {
        self.heard.clear();
    }

    /// Returns the number of blocks with players in the row.
    pub(crate) fn begin_row(
        &mut self,
        stage: &Stage<'_>,
        (row, players): (i32, &[Member]),
        batch: &mut Batch,
    ) -> usize {
        let radius = stage.now.grid.radius;
        self.row = row;
        self.band.fill(stage, &self.advanced, (row, players), batch);
        self.busy.clear();
        if self.doors_changed || !self.is_sure(stage, Block { col: 0, row }.window(radius)) {
            self.busy.push(Window::EVERYWHERE);
        }
        self.row_hazards.clear();
        let in_reach = self.hazards.iter().filter(|(blocks, _)| blocks.grown(radius).has_row(row));
        self.row_hazards.extend(in_reach);
        self.busy.extend(self.row_hazards.iter().map(|(blocks, _)| blocks.grown(radius)));
        self.busy.extend(self.beacons.iter().map(|it| it.1).filter(|reach| reach.has_row(row)));
        self.mail.begin_row(row, radius, &mut self.busy);
        let period = u64::from(stage.checksum_every.max(1));
        self.checksum_phase = ((stage.tick + 37 * row as u64) % period) as u32;
        self.band.groups.len()
    }

    /// Whether the snapshots' changes are all that happened in `window`'s rows.
    fn is_sure(&self, stage: &Stage<'_>, window: Window) -> bool {
        let is_settled = |scene: &Scene| {
            in_rows(&scene.unsettled_rows, window.top, window.bottom, |&row| row).is_empty()
        };
        !self.is_broken && is_settled(stage.now.parts) && is_settled(stage.before)
    }

    #[inline]
    fn is_checksum_due(&self, stage: &Stage<'_>, col: i32) -> bool {
        (col as u32).checked_rem(stage.checksum_every) == Some(self.checksum_phase)
    }

    /// The row's `index`th block with players, and what those with nothing of their own get.
    #[inline]
    pub(crate) fn block(
        &mut self,
        stage: &Stage<'_>,
        index: usize,
        batch: &mut Batch,
    ) -> (Group, BlockFrame) {
        let group = self.band.groups[index];
        let block = Block { col: group.col, row: self.row };
        if self.busy.iter().any(|blocks| blocks.contains(block)) {
            return (group, BlockFrame::EachTheirOwn);
        }
        let window = stage.now.grid.window(block);
        self.draft.clear();
        let look = Look { old: window, new: window, sees: 1, handle: 0 };
        self.band.notices(stage, group, &look, &mut self.draft);
        let moves = self.band.moves(window);
        if self.draft.is_empty() && moves.is_empty() {
            return (group, BlockFrame::Nothing);
        }
        if self.is_checksum_due(stage, group.col) {
            let sum = self.window_sum(stage, window, 1);
            self.draft.checksum(sum);
        }
        (group, BlockFrame::Shared(self.write(stage, moves, batch)))
    }

    #[inline]
    fn write(&self, stage: &Stage<'_>, moves: Range<usize>, batch: &mut Batch) -> Span {
        let start = batch.heads.len();
        self.draft.write_head(stage.tick as u32, moves.len(), &mut batch.heads);
        Span::new(start..batch.heads.len(), moves, self.draft.enters())
    }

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
        let moves = self.by_window(stage, (group, block), me.seen, viewer).unwrap_or_else(|| {
            self.draft.clear();
            self.by_list(stage, block, me, viewer);
            0..0
        });
        self.tell_own(me, viewer);
        self.tell_ground(stage, me.seen, viewer);
        self.tell_mail(stage, me.seen, viewer);
        if viewer.held != Held::Listed
            && let Some(rest) = viewer.rest.take_if(|rest| rest.is_unused())
            && self.spare_rests.len() < 256
        {
            self.spare_rests.push(rest);
        }
        let is_plain = viewer.is_plain() && me.seen.profile().layers & 1 != 0;
        let is_plain = is_plain && me.seen.profile().traits().pins.is_empty();
        if self.draft.is_empty() && moves.is_empty() {
            return (None, is_plain);
        }
        if self.is_checksum_due(stage, group.col) {
            let sum = self.view_sum(stage, me.seen, viewer);
            self.draft.checksum(sum);
        }
        (Some(self.write(stage, moves, batch)), is_plain)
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
        me: Seen<'_>,
        viewer: &mut Viewer,
    ) -> Option<Range<usize>> {
        let Held::Window { block: old_block, sees } = viewer.held else { return None };
        let (grid, profile) = (stage.now.grid, me.profile());
        let (old, new) = (grid.window(old_block), grid.window(block));
        let applies = sees == profile.traits().sees
            && self.is_sure(stage, old)
            && self.is_sure(stage, new)
            && self.fits_window(stage, block, me, viewer)
            && self.extras.len() == viewer.told.len()
            && self.extras.iter().zip(&viewer.told).all(|(now, held)| now.1.is_same_entity(held));
        if !applies {
            return None;
        }
        let look = Look { old, new, sees, handle: profile.handle };
        if old_block == block {
            self.band.notices(stage, group, &look, &mut self.draft);
        } else {
            window::notices_after_move(stage, &self.advanced, &look, &mut self.draft);
        }
        let moves = self.band.moves(new);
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
        self.work += RowLoad::COMPARISON * viewer.told.len() as u64;
        // A frame near its budget would only fail the fast way again.
        let has_room =
            viewer.limits().bytes().is_none_or(|it| 2 * self.draft.size() <= it as usize);
        if !viewer.owes && has_room && self.fits_window(stage, block, me.seen, viewer) {
            viewer.held = Held::Window { block, sees: me.seen.profile().traits().sees };
            let extras = self.extras.iter().map(|&(_, told)| told);
            let short_list = std::mem::take(&mut viewer.rest().short_list);
            self.spares.put(std::mem::replace(&mut viewer.told, short_list));
            viewer.told.extend(extras);
        }
    }

    fn lend_rest(&mut self, viewer: &mut Viewer) {
        if viewer.rest.is_none() {
            viewer.rest = self.spare_rests.pop();
        }
    }

    /// Spells out what a viewer holds whose last frame was made from `scene`.
    fn make_listed(&mut self, (scene, grid): (&Scene, &Grid), handle: u32, viewer: &mut Viewer) {
        let held = std::mem::replace(&mut viewer.held, Held::Listed);
        if held == Held::Listed {
            return;
        }
        let mut short_list = std::mem::replace(&mut viewer.told, self.spares.take());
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

    fn enter(&mut self, stage: &Stage<'_>, me: Seen<'_>) {
        let (grid, profile) = (stage.now.grid, me.profile());
        let ((width, height), (block_width, block_height)) = (grid.size(), grid.block_size());
        let (tile_width, tile_height) = stage.ground.terrain.tile_size();
        let facts = EnterArgs {
            width,
            height,
            tile_width,
            tile_height,
            block_width,
            block_height,
            radius_x: grid.radius.0 as u32,
            radius_y: grid.radius.1 as u32,
            margin: grid.margin as u32,
            tick_ms: stage.tick_ms,
            id: profile.id,
            handle: profile.handle,
            x: me.motion.pos.x,
            y: me.motion.pos.y,
            dir: me.motion.dir_code(),
            ..EnterArgs::default()
        };
        self.draft.enter(stage.name, profile.state(), facts);
    }

    fn tell_own(&mut self, me: &Me<'_>, viewer: &mut Viewer) {
        if let Some(reason) = viewer.correction.take() {
            self.draft.correction(me.seen.motion, reason);
        }
        if std::mem::take(&mut viewer.tell_reset) {
            self.draft.reset(me.reset);
        }
        if std::mem::take(&mut viewer.tell_speeds) {
            self.draft.speeds(me.speeds.walk, me.speeds.run);
        }
    }

    fn tell_ground(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &mut Viewer) {
        let ground = stage.ground;
        let last_door = viewer.rest.as_ref().map_or(0, |rest| rest.last_door);
        if last_door < ground.last_door() {
            let new = &ground.doors[ground.doors.partition_point(|it| it.number <= last_door)..];
            new.iter().for_each(|door| self.draft.tile(door.tile, door.blocked));
            viewer.rest().last_door = ground.last_door();
        }
        let is_far_sighted = viewer.held == Held::Listed;
        let hazards = if is_far_sighted { &self.hazards } else { &self.row_hazards };
        if hazards.is_empty() && viewer.rest.as_ref().is_none_or(|rest| rest.hazards.is_empty()) {
            return;
        }
        let window = stage.now.eye(me).1;
        let seen = hazards.iter().filter(|(blocks, _)| blocks.overlaps(window));
        let seen = seen.map(|&(_, index)| &*ground.hazards[index]);
        let held = &mut viewer.rest().hazards;
        if !seen.clone().map(|hazard| hazard.id.0).eq(held.iter().copied()) {
            for hazard in seen.clone().filter(|it| held.binary_search(&it.id.0).is_err()) {
                self.draft.hazard(hazard.id.0, hazard.given.look, hazard.area, hazard.ends);
            }
            let mut still = seen.clone().map(|hazard| hazard.id.0).peekable();
            for &id in held.iter() {
                while still.next_if(|&other| other < id).is_some() {}
                if still.peek() != Some(&id) {
                    self.draft.hazard_gone(id);
                }
            }
            held.clear();
            held.extend(seen.map(|hazard| hazard.id.0));
        }
    }

    fn tell_mail(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &mut Viewer) {
        let heard = viewer.rest.as_mut().and_then(|rest| rest.heard.take());
        let window = match viewer.held {
            Held::Window { block, sees } => Some((stage.now.grid.window(block), sees)),
            _ => None,
        };
        let inbox = viewer.rest.as_ref().map_or(&[][..], |rest| &rest.inbox);
        let listener = Listener { own: Told::of(me), window, told: &viewer.told, inbox };
        let serials = stage.before.sources.iter().map(|source| &source.serial);
        match heard.map(|at| &self.heard[at as usize..][..stage.now.parts.count()]) {
            // It comes from a shard that was ahead of this one or behind it.
            Some(heard) if !serials.eq(heard) => {
                let mut mail = Mailbag::default();
                mail.collect(stage, |strip| heard[strip]);
                mail.begin_row(self.row, stage.now.grid.radius, &mut Vec::new());
                mail.deliver(&listener, &mut self.draft);
            }
            _ => self.mail.deliver(&listener, &mut self.draft),
        }
        if let Some(rest) = &mut viewer.rest {
            rest.inbox.clear();
        }
    }

    /// A window's checksum comes from the scene's state, and so checks the diffs that led to it.
    fn window_sum(&mut self, stage: &Stage<'_>, window: Window, sees: u32) -> u32 {
        if let Some((_, _, sum)) = self.last_sum.filter(|it| (it.0, it.1) == (window, sees)) {
            return sum;
        }
        let mut sum = 0u32;
        stage.now.parts.for_each_in(stage.now.grid, window, |seen| {
            if seen.profile().layers & sees != 0 {
                sum = sum.wrapping_add(checksum_term(seen.profile().handle, seen.motion.pos));
            }
        });
        self.last_sum = Some((window, sees, sum));
        sum
    }

    fn view_sum(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &Viewer) -> u32 {
        let (window_sum, has_me) = match viewer.held {
            Held::Window { block, sees } => {
                let sum = self.window_sum(stage, stage.now.grid.window(block), sees);
                (sum, me.profile().layers & sees != 0)
            }
            _ => (0, false),
        };
        let own = Some(Told::of(me)).filter(|_| !has_me);
        let terms = viewer.told.iter().chain(&own).map(|it| checksum_term(it.handle, it.pos));
        terms.fold(window_sum, u32::wrapping_add)
    }
}

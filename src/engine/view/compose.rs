//! Makes a shard's frames, row by row and block by block, picking the fast way where it is right.

use std::ops::Range;

use super::comparison::Comparisons;
use super::listed::Lister;
use super::mail::Mailbag;
use super::viewer::{Rest, Told};
use super::window::{Band, Group, Look};
use crate::base::event::HazardId;
use crate::base::geom::Pos;
use crate::engine::cells::{Block, Member, Parts, Scene, Seen, Window, in_rows};
use crate::engine::metrics::RowLoad;
use crate::engine::movement::{Ground, Speeds};
use crate::engine::sight::Survey;
use crate::sync::{Place, Spares};
use crate::wire::{Batch, Draft, Span};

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
    pub(crate) pins: PinMoves,
}

/// Which of the composer's encoded moves are those of one player's far pins.
#[derive(Clone, Copy, Default)]
pub(crate) struct PinMoves {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl PinMoves {
    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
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
    pub(super) draft: Draft,
    pub(super) block_draft: Draft,
    block_moves: Range<usize>,
    pub(super) has_pins: bool,
    /// The moves of pinned entities outside their viewers' windows.
    pub(super) pin_moves: Vec<[u8; 8]>,
    pub(super) band: Band,
    pub(super) comparisons: Comparisons,
    pub(super) lister: Lister,
    pub(super) mail: Mailbag,
    pub(super) spares: Spares<Vec<Told>, 256>,
    pub(super) spare_rests: Spares<Box<Rest>, 256>,
    /// Whether each strip has published exactly once since the last scene.
    pub(super) advanced: Vec<bool>,
    /// The snapshots' changes do not lead from the last scene to this one.
    pub(super) is_broken: bool,
    pub(super) doors_changed: bool,
    pub(super) beacons: Vec<(Place, Window)>,
    /// The blocks that see each live hazard, and its id.
    pub(super) hazards: Vec<(Window, HazardId)>,
    /// The serials that newcomers' last shards had read, one run of them for each convoy.
    pub(super) heard: Vec<u64>,
    pub(super) row: i32,
    is_row_sure: bool,
    /// The blocks of this row whose viewers cannot share a frame.
    pub(super) busy: Vec<Window>,
    pub(super) row_hazards: Vec<(Window, HazardId)>,
    /// In which tick of the period this row's first block carries checksums.
    pub(super) checksum_phase: u32,
    pub(super) last_sum: Option<(Window, u32, u32)>,
    pub(super) last_population: Option<(Window, usize)>,
    pub(super) extras: Vec<(Place, Told)>,
    /// The entries of lists that were compared since the work was last taken.
    pub(super) compared: usize,
}

impl Composer {
    pub(crate) fn begin_tick(&mut self, stage: &Stage<'_>, doors_changed: bool) {
        let (now, before, grid) = (stage.now.parts, stage.before, stage.now.grid);
        let serial_before = |strip: usize| before.sources.get(strip).map_or(0, |it| it.serial);
        self.advanced.clear();
        self.pin_moves.clear();
        self.has_pins = false;
        self.is_broken = false;
        for (strip, source) in now.sources.iter().enumerate() {
            let publishes = source.serial - serial_before(strip);
            // An entity that it has already lost to another made two hops in our one tick.
            let has_lost = now.superseded().iter().any(|it| it.strip() == strip);
            self.is_broken |= publishes > 1 || publishes == 1 && has_lost;
            self.advanced.push(publishes == 1);
        }
        self.beacons.clear();
        stage.now.for_each_far_visible(|seen, reach| self.beacons.push((seen.place, reach)));
        self.hazards.clear();
        for hazard in stage.ground.live_hazards(stage.tick) {
            let corners = (Pos::new(hazard.area.x, hazard.area.y), hazard.area.last());
            self.hazards.push((grid.blocks_under(corners), hazard.id));
        }
        self.mail.collect(stage, serial_before);
        self.lister.crowd.forget();
        self.comparisons.forget();
        (self.doors_changed, self.last_sum, self.last_population) = (doors_changed, None, None);
    }

    pub(crate) fn end_tick(&mut self, tick: u64) {
        self.spares.tidy(tick);
        self.spare_rests.tidy(tick);
        self.heard.clear();
    }

    /// The work done since the last call, beyond the shard's own count, in `RowLoad` units.
    pub(crate) fn take_work(&mut self) -> u64 {
        let entries =
            std::mem::take(&mut self.compared) + std::mem::take(&mut self.comparisons.looked_at);
        RowLoad::COMPARISON * entries as u64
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
        self.is_row_sure = self.is_sure(stage, Block { col: 0, row }.window(radius));
        self.busy.clear();
        if self.doors_changed {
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
    pub(super) fn is_sure(&self, stage: &Stage<'_>, window: Window) -> bool {
        let is_settled = |scene: &Scene| {
            in_rows(&scene.unsettled_rows, window.top, window.bottom, |&row| row).is_empty()
        };
        !self.is_broken && is_settled(stage.now.parts) && is_settled(stage.before)
    }

    #[inline]
    pub(super) fn is_checksum_due(&self, stage: &Stage<'_>, col: i32) -> bool {
        (col as u32).checked_rem(stage.checksum_every) == Some(self.checksum_phase)
    }

    /// The row's `index`th block with players, and what those with nothing of their own get.
    #[inline]
    pub(crate) fn block(
        &mut self,
        stage: &Stage<'_>,
        index: usize,
        has_plain_viewer: impl FnOnce(Group) -> bool,
        batch: &mut Batch,
    ) -> (Group, BlockFrame) {
        let group = self.band.groups[index];
        let block = Block { col: group.col, row: self.row };
        let is_checked = self.is_checksum_due(stage, group.col);
        // A checksum covers a player's far pins too.
        if is_checked & self.has_pins || self.busy.iter().any(|blocks| blocks.contains(block)) {
            return (group, BlockFrame::EachTheirOwn);
        }
        let window = stage.now.grid.window(block);
        self.block_draft.clear();
        let moves = if self.is_row_sure {
            let look = Look { old: window, new: window, sees: 1, handle: 0 };
            self.band.notices(stage, group, &look, &mut self.block_draft);
            self.band.moves(window)
        } else if !has_plain_viewer(group) {
            return (group, BlockFrame::EachTheirOwn);
        } else {
            let comparison = self.comparisons.of(stage, (window, 1), &mut self.lister.crowd, batch);
            comparison.tell(stage, &mut self.block_draft)
        };
        self.block_moves = moves.clone();
        if self.block_draft.is_empty() && moves.is_empty() {
            return (group, BlockFrame::Nothing);
        }
        if is_checked {
            let sum = self.window_sum(stage, window, 1);
            self.block_draft.checksum(sum);
        }
        (group, BlockFrame::Shared(write(&self.block_draft, stage, moves, batch)))
    }

    /// The last block's frame, with the moves of one player's far pins added.
    #[inline]
    pub(crate) fn with_pins(&self, stage: &Stage<'_>, pins: PinMoves, batch: &mut Batch) -> Span {
        let moves = self.block_moves.clone();
        let (start, pins) = (batch.heads.len(), &self.pin_moves[pins.range()]);
        self.block_draft.write_head(stage.tick as u32, pins.len() + moves.len(), &mut batch.heads);
        pins.iter().for_each(|record| batch.heads.extend_from_slice(record));
        Span::new(start..batch.heads.len(), moves, false)
    }
}

/// Writes the head of a frame whose shared moves are this range of the batch's tails.
#[inline]
pub(super) fn write(
    draft: &Draft,
    stage: &Stage<'_>,
    moves: Range<usize>,
    batch: &mut Batch,
) -> Span {
    let start = batch.heads.len();
    draft.write_head(stage.tick as u32, moves.len(), &mut batch.heads);
    Span::new(start..batch.heads.len(), moves, draft.enters())
}

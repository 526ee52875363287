//! The moves that a class sees, as one slice of the batch's.
//!
//! A *lane* is the classes that see the same rows and layers. Its moves are put in the batch once, in
//! the order of their columns, so those of each window are next to each other.

use std::ops::Range;

use crate::engine::cells::{Buckets, SharedMove};
use crate::engine::sight::{Lens, shares_layer};
use crate::engine::view::nearby::Nearby;
use crate::engine::view::progress::Advance;
use crate::engine::view::stage::Stage;
use crate::wire::{Batch, Draft};

/// How the lane at hand gets its moves.
#[derive(Clone, Copy, Default)]
enum Way {
    #[default]
    Undecided,
    /// It sees all that are in reach.
    All,
    /// They were sifted once for the whole lane.
    Sifted,
    /// Its classes are far apart, so each sifts its own.
    Each,
}

#[derive(Default)]
pub(super) struct Lanes {
    /// For each strip with moves in reach: the strip, and which of its moves.
    sources: Vec<(usize, Range<usize>)>,
    /// The layers that all of those are in.
    common_layers: u32,
    by_column: Buckets,
    /// Where the batch has them all, once a lane has needed that.
    all: Option<usize>,
    /// Likewise with their rows and layers, for sifting.
    sorted: Vec<SharedMove>,
    way: Way,
    /// The lane's first and last column, and the sum of its windows' widths.
    span: (i32, i32, i64),
    /// For each of `sorted`: where it, or the next that passed, is among the batch's moves.
    starts: Vec<u32>,
    /// The poses of all in reach, in the same order, once a class has needed them.
    poses: Vec<[u8; 4]>,
    poses_by_column: Buckets,
}

impl Lanes {
    pub(super) fn begin_belt(&mut self, stage: &Stage<'_>, nearby: &Nearby) {
        self.sources.clear();
        self.sorted.clear();
        self.poses.clear();
        let ((top, bottom), shift) = (nearby.reach.rows, stage.now.grid.belt_shift);
        (self.all, self.common_layers) = (None, u32::MAX);
        for &strip in
            nearby.strips.iter().filter(|&&it| stage.progress.strips[it].advance == Advance::Next)
        {
            let source = &stage.now.parts.sources[strip];
            self.common_layers &= !source.uncommon_layers;
            self.sources.push((strip, source.move_belts.range(top >> shift, bottom >> shift)));
        }
    }

    /// For `count` viewers, whose lenses go from `first` to `last`.
    pub(super) fn begin_lane(&mut self, first: Lens, last: Lens, count: usize) {
        let width = i64::from(first.window.right - first.window.left + 1);
        self.span = (first.window.left, last.window.right, width * count as i64);
        self.way = Way::Undecided;
    }

    #[inline(always)]
    pub(super) fn moves(
        &mut self,
        stage: &Stage<'_>,
        nearby: &Nearby,
        lens: Lens,
        batch: &mut Batch,
    ) -> Range<usize> {
        if let Way::Undecided = self.way {
            self.decide(stage, nearby, lens, batch);
        }
        let Range { start, end } = self.by_column.range(lens.window.left, lens.window.right);
        match (self.way, self.all) {
            (Way::All, Some(base)) => base + start..base + end,
            (Way::Sifted, _) => self.starts[start] as usize..self.starts[end] as usize,
            _ => self.sift(start..end, lens, batch),
        }
    }

    /// Adds a pose for each of the moves that `moves` has just given for `lens`. There must be some.
    #[inline(never)]
    pub(super) fn tell_poses(&mut self, stage: &Stage<'_>, lens: Lens, draft: &mut Draft) {
        if self.poses.is_empty() {
            let sources = &stage.now.parts.sources;
            self.poses_by_column.sort(
                self.sources.iter().map(|(strip, moves)| &sources[*strip].poses[moves.clone()]),
                (0, stage.now.grid.cols() as i32 - 1),
                |it| it.block.col,
                |it| it.record,
                &mut self.poses,
            );
        }
        let range = self.by_column.range(lens.window.left, lens.window.right);
        let (poses, additions) = (&self.poses[range.clone()], draft.additions());
        if let Way::All = self.way {
            return additions.shared_poses(poses);
        }
        for (it, pose) in self.sorted[range].iter().zip(poses) {
            if lens.shows_in_its_columns(it.block.row, it.layers) {
                additions.shared_poses(std::slice::from_ref(pose));
            }
        }
    }

    fn decide(&mut self, stage: &Stage<'_>, nearby: &Nearby, lens: Lens, batch: &mut Batch) {
        let sources = &stage.now.parts.sources;
        let lists = self.sources.iter().map(|(strip, moves)| &sources[*strip].moves[moves.clone()]);
        let (columns, column) =
            ((0, stage.now.grid.cols() as i32 - 1), |it: &SharedMove| it.block.col);
        if (lens.window.top, lens.window.bottom) == nearby.reach.rows
            && shares_layer(lens.sees, self.common_layers)
        {
            if self.all.is_none() {
                self.all = Some(batch.moves.len());
                self.by_column.sort(lists, columns, column, |it| it.record, &mut batch.moves);
            }
            return self.way = Way::All;
        }
        if self.sorted.is_empty() {
            self.by_column.sort(lists, columns, column, |it| *it, &mut self.sorted);
            self.starts.resize(self.sorted.len() + 1, 0);
        }
        let (left, right, widths) = self.span;
        self.way = Way::Each;
        if 2 * widths >= i64::from(columns.1.min(right) - left.max(0)).max(i64::from(columns.1) / 4)
        {
            self.sift(0..self.sorted.len(), lens, batch);
            self.way = Way::Sifted;
        }
    }

    fn sift(&mut self, range: Range<usize>, lens: Lens, batch: &mut Batch) -> Range<usize> {
        let start = batch.moves.len();
        batch.moves.resize(start + range.len(), [0; 8]);
        let (out, mut end) = (&mut batch.moves[..], start);
        // Written always and kept sometimes: a branch here would often be mispredicted.
        for (it, at) in self.sorted[range.clone()].iter().zip(&mut self.starts[range.clone()]) {
            (*at, out[end]) = (end as u32, it.record);
            end += usize::from(lens.shows_in_its_columns(it.block.row, it.layers));
        }
        self.starts[range.end] = end as u32;
        batch.moves.truncate(end);
        start..end
    }
}

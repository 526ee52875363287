//! The fast way to a frame, for viewers that hold exactly their window: no per-viewer state is read,
//! and notices are worked out once for each block.

use std::ops::Range;

use super::Stage;
use crate::cells::{Block, Buckets, Change, Member, Parts, Seen, State, Window, in_rows};
use crate::wire::{Batch, Draft};

/// The players of a row that share a block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Group {
    pub(crate) col: i32,
    /// Where its players end in the row's list.
    pub(crate) end: u32,
    /// The latest of its links, plus one.
    link: u32,
}

/// A change that may matter to a group.
#[derive(Clone, Copy)]
struct Link {
    strip: u32,
    change: u32,
    earlier: u32,
}

/// A viewer's windows before and after the tick, and what it can see in them.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub(super) old: Window,
    pub(super) new: Window,
    pub(super) sees: u32,
    /// The viewer's own, or 0 for a whole block of viewers.
    pub(super) handle: u32,
}

/// What happened in reach of one row of players.
#[derive(Default)]
pub(super) struct Band {
    pub(super) groups: Vec<Group>,
    links: Vec<Link>,
    by_column: Buckets,
    /// Where this row's moves begin in the batch's tails.
    base: usize,
    /// For each strip with moves in reach: the strip, and which of its moves.
    lanes: Vec<(usize, Range<usize>)>,
}

impl Band {
    /// `advanced` names the strips whose snapshot is one on from the last scene's.
    pub(super) fn fill(
        &mut self,
        stage: &Stage<'_>,
        advanced: &[usize],
        (row, players): (i32, &[Member]),
        batch: &mut Batch,
    ) {
        self.group(players);
        let (grid, sources) = (stage.now.grid, &stage.now.parts.sources);
        let (top, bottom) = (row - grid.radius.1, row + grid.radius.1);
        self.links.clear();
        self.lanes.clear();
        for &strip in advanced {
            let source = &*sources[strip];
            let moves = in_rows(&source.moves, top, bottom, |record| record.block.row);
            if !moves.is_empty() {
                self.lanes.push((strip, moves));
            }
            for index in in_rows(&source.changes, top, bottom, |change| change.at.row) {
                self.link(row, grid.radius, &source.changes[index], strip, index);
            }
        }
        self.base = batch.tails.len();
        self.by_column.sort(
            self.lanes.iter().map(|(strip, moves)| &sources[*strip].moves[moves.clone()]),
            (0, grid.cols() as i32 - 1),
            |record| record.block.col,
            |record| record.record,
            &mut batch.tails,
        );
    }

    fn group(&mut self, players: &[Member]) {
        self.groups.clear();
        self.groups.resize(players.len() + 1, Group::default());
        let (mut last, mut col) = (0, players[0].col());
        for (index, player) in (1..).zip(players) {
            last += usize::from(player.col() != col);
            col = player.col();
            self.groups[last] = Group { col, end: index, link: 0 };
        }
        self.groups.truncate(last + 1);
    }

    /// Files a change with each group that it may matter to.
    #[inline]
    fn link(&mut self, row: i32, radius: (i32, i32), change: &Change, strip: usize, index: usize) {
        let Window { mut left, mut right, .. } = change.at.window(radius);
        let only_crossed =
            change.layers == change.layers_before && !change.moves && !change.restates;
        let other = change.other.window(radius);
        // A mere crossing is no news to those who see both of its ends.
        if only_crossed && other.has_row(row) {
            if other.left <= left {
                left = left.max(other.right + 1);
            } else {
                right = right.min(other.left - 1);
            }
            if left > right {
                return;
            }
        }
        let first = self.groups.partition_point(|group| group.col < left);
        for group in self.groups[first..].iter_mut().take_while(|group| group.col <= right) {
            self.links.push(Link {
                strip: strip as u32,
                change: index as u32,
                earlier: group.link,
            });
            group.link = self.links.len() as u32;
        }
    }

    /// The shared moves in `window`, as a range of the batch's tails.
    #[inline]
    pub(super) fn moves(&self, window: Window) -> Range<usize> {
        let range = self.by_column.range(window.left, window.right);
        self.base + range.start..self.base + range.end
    }

    /// The notices for a viewer that stayed in its block.
    #[inline]
    pub(super) fn notices(&self, stage: &Stage<'_>, group: Group, look: &Look, draft: &mut Draft) {
        let mut next = group.link;
        while next != 0 {
            let link = self.links[next as usize - 1];
            let source = &*stage.now.parts.sources[link.strip as usize];
            notice(&source.changes[link.change as usize], &source.state, look, draft);
            next = link.earlier;
        }
    }
}

#[inline]
fn notice(change: &Change, state: &State, look: &Look, draft: &mut Draft) {
    let (from, to) =
        if change.leaves { (change.at, change.other) } else { (change.other, change.at) };
    let is_own = change.handle == look.handle;
    let was_seen = is_own | look.old.contains(from) & (change.layers_before & look.sees != 0);
    let is_seen = is_own | look.new.contains(to) & (change.layers & look.sees != 0);
    if change.leaves {
        if was_seen & !is_seen {
            draft.gone(change.handle);
        }
    } else if is_seen & !was_seen & change.arrives {
        draft.appear(state.profiles.at(change.slot), state.motions.at(change.slot));
    } else if (change.moves | change.restates) & is_seen & was_seen {
        let motion = state.motions.at(change.slot);
        if change.is_long {
            draft.long_move(change.handle, motion, motion.mode_code());
        } else if change.moves {
            draft.short_move(change.handle, motion);
        }
        if change.restates {
            draft.state(state.profiles.at(change.slot));
        }
    }
}

/// The notices for a viewer that changed block: what changed around it, and what stood still while
/// its window moved.
pub(super) fn notices_after_move(
    stage: &Stage<'_>,
    advanced: &[usize],
    look: &Look,
    draft: &mut Draft,
) {
    let mut advanced = advanced.iter().peekable();
    for (strip, source) in stage.now.parts.sources.iter().enumerate() {
        let has_advanced = advanced.next_if_eq(&&strip).is_some();
        let fresh_serial = has_advanced.then_some(source.serial);
        let state = &source.state;
        for (window, other, leaves) in [(look.old, look.new, true), (look.new, look.old, false)] {
            if has_advanced {
                let near = in_rows(&source.changes, window.top, window.bottom, |it| it.at.row);
                let matters = |it: &&Change| (it.leaves == leaves) & window.contains(it.at);
                let changes = source.changes[near].iter().filter(matters);
                changes.for_each(|change| notice(change, state, look, draft));
            }
            for_each_outside(state, window, other, fresh_serial, |slot| {
                let profile = state.profiles.at(slot);
                if profile.layers & look.sees == 0 {
                } else if leaves {
                    draft.gone(profile.handle);
                } else {
                    draft.appear(profile, state.motions.at(slot));
                }
            });
        }
    }
}

/// Visits the slots that are in `window` but not in `other`, and were so before this tick.
#[inline]
fn for_each_outside(
    state: &State,
    window: Window,
    other: Window,
    fresh_serial: Option<u64>,
    mut visit: impl FnMut(u32),
) {
    for row in state.rows_between(window.top, window.bottom) {
        // The windows have one size, so at most one side of a row sticks out.
        let (left, right) = match other.has_row(row.index) {
            false => (window.left, window.right),
            true if other.left <= window.left => (window.left.max(other.right + 1), window.right),
            true => (window.left, window.right.min(other.left - 1)),
        };
        if left <= right {
            let has_fresh = fresh_serial == Some(row.cells.serial);
            let members = row.cells.between(left, right);
            members.filter(|it| !(has_fresh & it.is_fresh())).for_each(|it| visit(it.slot()));
        }
    }
}

/// How many entities are in `window`, hidden ones and the viewer included.
pub(super) fn population(stage: &Stage<'_>, window: Window) -> usize {
    let scene = stage.now.parts;
    let rows =
        (0..scene.count()).flat_map(|it| scene.state(it).rows_between(window.top, window.bottom));
    rows.map(|row| row.cells.from(window.left).partition_point(|it| it.col() <= window.right)).sum()
}

/// Whether a viewer in `block` sees `seen` without a pin or far visibility.
#[inline]
pub(super) fn is_in_window(stage: &Stage<'_>, block: Block, sees: u32, seen: Seen<'_>) -> bool {
    let grid = stage.now.grid;
    grid.window(block).contains(grid.block_of(seen.motion)) & (seen.profile().layers & sees != 0)
}

//! The fast way to a frame, for viewers that hold exactly their window: no per-viewer state is read,
//! and notices are worked out once for each block.

use std::ops::Range;

use super::Stage;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Block, Buckets, Change, Member, Parts, Seen, State, Window, in_rows};
use crate::sync::Place;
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

#[derive(Clone, Copy, Default)]
struct Filed {
    col: i32,
    strip: u32,
    change: u32,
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
    groups_by_column: Buckets,
    links: Vec<Link>,
    by_column: Buckets,
    /// Where this row's moves begin in the batch's tails.
    base: usize,
    /// For each strip with moves in reach: the strip, and which of its moves.
    lanes: Vec<(usize, Range<usize>)>,
    /// The rows that a viewer who stepped here from a neighbouring row saw or sees.
    wide: (i32, i32),
    /// The strips with anything in those rows, and whether each has advanced.
    near: Vec<(usize, bool)>,
    /// The changes in those rows, and the same by column once a viewer has needed that.
    changes: Vec<Filed>,
    sorted_changes: Vec<Filed>,
    changes_by_column: Buckets,
    /// Those that a moving window has left behind or come upon.
    outside: Vec<(Place, bool)>,
}

impl Band {
    /// `advanced` says of each strip whether its snapshot is one on from the last scene's.
    pub(super) fn fill(
        &mut self,
        stage: &Stage<'_>,
        advanced: &[bool],
        (row, players): (i32, &[Member]),
        batch: &mut Batch,
    ) {
        self.group(players, stage.now.grid.cols() as i32);
        let (grid, sources) = (stage.now.grid, &stage.now.parts.sources);
        let (top, bottom) = (row - grid.radius.1, row + grid.radius.1);
        self.links.clear();
        self.lanes.clear();
        self.near.clear();
        self.changes.clear();
        self.sorted_changes.clear();
        self.wide = (top - 1, bottom + 1);
        for (strip, source) in sources.iter().enumerate() {
            let changes = if advanced[strip] {
                in_rows(&source.changes, top - 1, bottom + 1, |change| change.at.row)
            } else {
                0..0
            };
            if changes.is_empty() && source.state.rows_between(top - 1, bottom + 1).is_empty() {
                continue;
            }
            self.near.push((strip, advanced[strip]));
            if advanced[strip] {
                self.lanes.push((strip, in_rows(&source.moves, top, bottom, |it| it.block.row)));
            }
            for (index, change) in (changes.start..).zip(&source.changes[changes]) {
                self.changes.push(Filed {
                    col: change.at.col,
                    strip: strip as u32,
                    change: index as u32,
                });
                if change.at.row > bottom && !change.leaves {
                    // The next row is the first that may see it appear.
                    prefetch(source.state.profiles.at(change.slot));
                    prefetch(source.state.motions.at(change.slot));
                } else if (top..=bottom).contains(&change.at.row) {
                    self.link(row, grid.radius, change, strip, index);
                }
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

    fn group(&mut self, players: &[Member], cols: i32) {
        self.groups.clear();
        self.groups.resize(players.len() + 1, Group::default());
        let (mut last, mut col) = (0, players[0].col());
        for (index, player) in (1..).zip(players) {
            last += usize::from(player.col() != col);
            col = player.col();
            self.groups[last] = Group { col, end: index, link: 0 };
        }
        self.groups.truncate(last + 1);
        self.groups_by_column.index_sorted(self.groups.iter().map(|group| group.col), cols);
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
        for group in &mut self.groups[self.groups_by_column.range(left, right)] {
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

    /// The notices for a viewer that changed block: what stood still while its window moved, and
    /// what changed around it.
    pub(super) fn notices_after_move(
        &mut self,
        stage: &Stage<'_>,
        advanced: &[bool],
        look: &Look,
        draft: &mut Draft,
    ) {
        let scene = stage.now.parts;
        let is_near = self.wide.0 <= look.old.top
            && look.old.bottom <= self.wide.1
            && look.old.left.abs_diff(look.new.left) <= 2;
        self.outside.clear();
        let mut list_outside = |(strip, has_advanced): (usize, bool)| {
            let source = &*scene.sources[strip];
            let fresh_serial = has_advanced.then_some(source.serial);
            for (window, other, leaves) in [(look.old, look.new, true), (look.new, look.old, false)]
            {
                for_each_outside(&source.state, window, other, fresh_serial, |slot| {
                    prefetch(source.state.profiles.at(slot));
                    if !leaves {
                        prefetch(source.state.motions.at(slot));
                    }
                    self.outside.push((Place::new(strip, slot), leaves));
                });
            }
        };
        if is_near {
            self.near.iter().copied().for_each(&mut list_outside);
            self.notice_near_changes(stage, look, draft);
        } else {
            advanced.iter().copied().enumerate().for_each(&mut list_outside);
            for (source, _) in scene.sources.iter().zip(advanced).filter(|(_, it)| **it) {
                for (window, leaves) in [(look.old, true), (look.new, false)] {
                    let rows = in_rows(&source.changes, window.top, window.bottom, |it| it.at.row);
                    let changes = source.changes[rows].iter().filter(|it| it.leaves == leaves);
                    changes.for_each(|change| notice(change, &source.state, look, draft));
                }
            }
        }
        for &(place, leaves) in &self.outside {
            let seen = scene.at(place);
            match seen.profile() {
                profile if profile.layers & look.sees == 0 => {}
                profile if leaves => draft.gone(profile.handle),
                profile => draft.appear(profile.identity(), seen.motion),
            }
        }
    }

    fn notice_near_changes(&mut self, stage: &Stage<'_>, look: &Look, draft: &mut Draft) {
        if self.sorted_changes.is_empty() {
            let (lists, cols) =
                ([&self.changes[..]].into_iter(), (0, stage.now.grid.cols() as i32 - 1));
            self.changes_by_column.sort(
                lists,
                cols,
                |it| it.col,
                |it| *it,
                &mut self.sorted_changes,
            );
        }
        let (left, right) = (look.old.left.min(look.new.left), look.old.right.max(look.new.right));
        for filed in &self.sorted_changes[self.changes_by_column.range(left, right)] {
            let source = &*stage.now.parts.sources[filed.strip as usize];
            notice(&source.changes[filed.change as usize], &source.state, look, draft);
        }
    }
}

#[inline(always)]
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
        draft.appear(state.profiles.at(change.slot).identity(), state.motions.at(change.slot));
    } else if (change.moves | change.restates) & is_seen & was_seen {
        let motion = state.motions.at(change.slot);
        if change.is_long {
            draft.long_move(change.handle, motion, motion.mode_code());
        } else if change.moves {
            draft.short_move(change.handle, motion);
        }
        if change.restates {
            draft.state(change.handle, state.profiles.at(change.slot).state());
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

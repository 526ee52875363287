//! The game's messages of one tick, and which of them each player gets.

use crate::sync::Bytes;

use super::Stage;
use super::viewer::Told;
use crate::base::geom::Pos;
use crate::engine::cells::{Block, Post, Reach, Window, in_rows};
use crate::wire::Draft;

/// A message to an entity's viewers, with where that entity is at the tick's end.
struct About {
    handle: u32,
    block: Block,
    layers: u32,
    post: usize,
}

/// Whose messages a player gets.
pub(super) struct Listener<'a> {
    pub(super) own: Told,
    /// A window and layers, if it holds all that is in them.
    pub(super) window: Option<(Window, u32)>,
    pub(super) told: &'a [Told],
    pub(super) inbox: &'a [(u64, Bytes)],
}

#[derive(Default)]
pub(super) struct Mailbag {
    posts: Vec<Post>,
    /// By row.
    about: Vec<About>,
    /// Handles and posts, sorted.
    by_handle: Vec<(u32, usize)>,
    /// The posts to an area or the map, and the blocks where their listeners can be.
    wide: Vec<(usize, Window)>,
    /// Those of `wide` that reach the row at hand.
    in_row: Vec<usize>,
    /// The order, the handle, and an index into `posts` or, beyond those, into the inbox.
    chosen: Vec<(u64, u32, usize)>,
}

impl Mailbag {
    /// Takes the posts that are newer than the serials `heard`.
    pub(super) fn collect(&mut self, stage: &Stage<'_>, heard: impl Fn(usize) -> u64) {
        self.posts.clear();
        self.about.clear();
        self.wide.clear();
        for (strip, source) in stage.now.parts.sources.iter().enumerate() {
            let unheard = source.posts.iter().filter(|(serial, _)| *serial > heard(strip));
            self.posts.extend(unheard.flat_map(|(_, posts)| posts.iter().cloned()));
        }
        let grid = stage.now.grid;
        for (post, Post { reach, .. }) in self.posts.iter().enumerate() {
            match reach {
                Reach::Viewers(entity) => self.about.extend(stage.now.find(*entity).map(|seen| {
                    let (block, layers) = (grid.block_of(seen.motion), seen.profile().layers);
                    About { handle: entity.handle, block, layers, post }
                })),
                Reach::Area(shape) => self.wide.push((post, grid.blocks_around(shape.bounds()))),
                Reach::Map => self.wide.push((post, Window::EVERYWHERE)),
            }
        }
        self.about.sort_unstable_by_key(|about| about.block.row);
        self.by_handle.clear();
        self.by_handle.extend(self.about.iter().map(|about| (about.handle, about.post)));
        self.by_handle.sort_unstable();
    }

    /// Gets ready for a row's players, and adds the blocks in which they may have mail to `busy`.
    pub(super) fn begin_row(&mut self, row: i32, radius: (i32, i32), busy: &mut Vec<Window>) {
        let near = in_rows(&self.about, row - radius.1, row + radius.1, |about| about.block.row);
        busy.extend(self.about[near].iter().map(|about| about.block.window(radius)));
        self.in_row.clear();
        for &(post, blocks) in self.wide.iter().filter(|(_, blocks)| blocks.has_row(row)) {
            self.in_row.push(post);
            busy.push(blocks);
        }
    }

    #[inline]
    pub(super) fn is_about(&self, handle: u32) -> bool {
        self.by_handle.binary_search_by_key(&handle, |it| it.0).is_ok()
    }

    #[inline]
    pub(super) fn deliver(&mut self, to: &Listener<'_>, draft: &mut Draft) {
        if !(self.posts.is_empty() && to.inbox.is_empty()) {
            self.choose(to);
            self.chosen.sort_unstable();
            for &(_, handle, index) in &self.chosen {
                let direct = || &to.inbox[index - self.posts.len()].1;
                draft
                    .message(handle, self.posts.get(index).map_or_else(direct, |post| &post.bytes));
            }
        }
    }

    fn choose(&mut self, to: &Listener<'_>) {
        let (posts, chosen) = (&self.posts, &mut self.chosen);
        chosen.clear();
        chosen.extend((posts.len()..).zip(to.inbox).map(|(index, (order, _))| (*order, 0, index)));
        let mut choose = |handle: u32, post: usize| chosen.push((posts[post].order, handle, post));
        let covers = |reach: &Reach, pos: Pos| match reach {
            Reach::Area(shape) => shape.contains(pos),
            _ => true,
        };
        for &post in self.in_row.iter().filter(|&&post| covers(&posts[post].reach, to.own.pos)) {
            choose(0, post);
        }
        if self.about.is_empty() {
            return;
        }
        if let Some((window, sees)) = to.window {
            let near = in_rows(&self.about, window.top, window.bottom, |about| about.block.row);
            let seen = self.about[near].iter().filter(|about| {
                window.contains(about.block)
                    && about.layers & sees != 0
                    && about.handle != to.own.handle
            });
            seen.for_each(|about| choose(about.handle, about.post));
        }
        for held in to.told.iter().chain([&to.own]) {
            let first = self.by_handle.partition_point(|&(handle, _)| handle < held.handle);
            let about = self.by_handle[first..].iter().take_while(|it| it.0 == held.handle);
            about.for_each(|&(handle, post)| choose(handle, post));
        }
    }
}

//! What a shard publishes: its state, and what changed since it last published.

use std::ops::Range;
use std::sync::Arc;

use super::chunks::Chunks;
use super::rows::Row;
use super::{Block, Motion, Profile};
use crate::base::entity::Entity;
use crate::base::shape::Shape;
use crate::sync::{Buffer, Bytes};

/// A shard's entities, by slot and by block. They may be in any row, not only in the shard's strip.
#[derive(Debug, Default)]
pub(crate) struct State {
    /// By index, without empty rows.
    pub(crate) rows: Vec<Row>,
    pub(crate) motions: Chunks<Motion>,
    pub(crate) profiles: Chunks<Profile>,
    /// The slots of far-visible entities.
    pub(crate) far_visible: Vec<u32>,
    /// The slots of those with pins, a radius or an eye of their own.
    pub(crate) far_sighted: Vec<u32>,
    /// The slots that `rows` does not have in the right block yet. Empty in a snapshot.
    pub(crate) strays: Buffer<u32>,
}

impl State {
    #[inline]
    pub(crate) fn rows_between(&self, top: i32, bottom: i32) -> &[Row] {
        let Some(first) = self.rows.first() else { return &[] };
        // Most maps have no empty row, and then the index says where to look.
        let (start, end) = ((top - first.index).max(0), (bottom - first.index + 1).max(0));
        let count = self.rows.len();
        if self.rows[count - 1].index - first.index + 1 == count as i32 {
            let end = (end as usize).min(count);
            return &self.rows[(start as usize).min(end)..end];
        }
        &self.rows[in_rows(&self.rows, top, bottom, |row| row.index)]
    }

    pub(crate) fn share_from(&mut self, other: &State) {
        self.rows.clone_from(&other.rows);
        self.motions.share_from(&other.motions);
        self.profiles.share_from(&other.profiles);
        self.far_visible.clone_from(&other.far_visible);
        self.far_sighted.clone_from(&other.far_sighted);
    }
}

/// Which of `items`, which are sorted by row, are in rows `top..=bottom`.
#[inline]
pub(crate) fn in_rows<T>(
    items: &[T],
    top: i32,
    bottom: i32,
    row: impl Fn(&T) -> i32,
) -> Range<usize> {
    match items {
        [first, .., last] if row(last) < top || row(first) > bottom => 0..0,
        _ => {
            let start = items.partition_point(|item| row(item) < top);
            start..start + items[start..].partition_point(|item| row(item) <= bottom)
        }
    }
}

/// A move in its wire form, which every viewer of the default layer gets as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SharedMove {
    pub(crate) block: Block,
    pub(crate) record: [u8; 8],
}

/// Whatever else happened to an entity, filed under one block. A change of block is filed twice: as
/// leaving under the old one, and as arriving under the new.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub(crate) at: Block,
    /// Where it went if `leaves`, else where it was.
    pub(crate) other: Block,
    pub(crate) handle: u32,
    pub(crate) slot: u32,
    pub(crate) layers_before: u32,
    pub(crate) layers: u32,
    pub(crate) leaves: bool,
    /// It is a fresh member of its row.
    pub(crate) arrives: bool,
    /// It made a move that is not among the shared ones; if `is_long`, one that needs the long form.
    pub(crate) moves: bool,
    pub(crate) is_long: bool,
    pub(crate) restates: bool,
}

/// An entity promised to another strip. This copy counts until that strip's snapshot says that it
/// has received the convoy, so a reader sees each entity exactly once, whoever is late.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ghost {
    pub(crate) slot: u32,
    pub(crate) to: u8,
    /// It is still in the cell lists: this is the snapshot that promises it.
    pub(crate) is_listed: bool,
    pub(crate) convoy: u64,
}

/// Who a message that several may get is for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach {
    Viewers(Entity),
    Area(Shape),
    Map,
}

#[derive(Clone, Debug)]
pub(crate) struct Post {
    /// Among all of the world's messages.
    pub(crate) order: u64,
    pub(crate) reach: Reach,
    pub(crate) bytes: Bytes,
}

#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    /// Counts publishes. `moves` and `changes` lead here from the snapshot with one less.
    pub(crate) serial: u64,
    pub(crate) state: State,
    pub(crate) players: u32,
    /// By row.
    pub(crate) moves: Buffer<SharedMove>,
    /// By row.
    pub(crate) changes: Buffer<Change>,
    pub(crate) ghosts: Buffer<Ghost>,
    /// The last convoy adopted from each strip.
    pub(crate) received: Vec<u64>,
    /// Recent messages, with the serial that first had them, so that a late reader loses none.
    pub(crate) posts: Vec<(u64, Arc<[Post]>)>,
}

impl Snapshot {
    /// Lets go of all that it shares with others.
    pub(crate) fn release(&mut self) {
        self.state.rows.clear();
        self.state.motions.clear();
        self.state.profiles.clear();
        self.posts.clear();
    }

    pub(crate) fn has_received(&self, from: usize, convoy: u64) -> bool {
        self.received.get(from).is_some_and(|&last| last >= convoy)
    }
}

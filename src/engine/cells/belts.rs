//! The cell lists. Each belt that holds anything is one list, sorted by column, which snapshots share
//! until an entity enters or leaves one of its blocks.

use super::{Block, Buckets};
use crate::base::prefetch::prefetch;
use crate::sync::{Buffer, Pool, Shared};

/// An entity in a belt: its column, its row in the belt, its slot, and whether it came in the belt's
/// latest rebuild.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Member(u64);

impl Member {
    fn new(col: i32, row: u8, slot: u32, fresh: bool) -> Member {
        Member((col as u64) << 40 | u64::from(row) << 32 | u64::from(slot) << 1 | u64::from(fresh))
    }

    #[inline]
    pub(crate) fn col(self) -> i32 {
        (self.0 >> 40) as i32
    }

    #[inline]
    pub(crate) fn slot(self) -> u32 {
        self.0 as u32 >> 1
    }

    #[inline]
    pub(crate) fn is_fresh(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline]
    fn aged(self) -> Member {
        Member(self.0 & !1)
    }
}

/// The members in a cache line.
const STRIDE: usize = 8;
const FEW_SAMPLES: usize = 48;

#[derive(Debug, Default)]
pub(crate) struct Cells {
    /// The snapshot that this was built for. In any later one, no member counts as fresh.
    pub(crate) serial: u64,
    pub(crate) members: Vec<Member>,
    pub(crate) players: Vec<Member>,
    /// The column of the last member of each whole `STRIDE`: a search misses the cache twice,
    /// where one of the members alone would miss it at most steps.
    samples: Vec<i32>,
}

impl Cells {
    /// The members from column `left` on.
    #[inline]
    pub(crate) fn from(&self, left: i32) -> &[Member] {
        // Counting has no load that waits for another, as halving has.
        let passed = match &self.samples[..] {
            few if few.len() <= FEW_SAMPLES => {
                few.iter().map(|&col| u32::from(col < left)).sum::<u32>() as usize
            }
            many => many.partition_point(|&col| col < left),
        };
        let near = &self.members[STRIDE * passed..];
        let is_before = |member: &Member| usize::from(member.col() < left);
        &near[match near.first_chunk::<STRIDE>() {
            Some(stride) => stride.iter().map(is_before).sum::<usize>(),
            None => near.iter().map(is_before).sum(),
        }..]
    }

    /// Starts loading a short list whole: a search in it would wait for one line after another.
    pub(crate) fn prefetch(&self) {
        if self.samples.len() <= FEW_SAMPLES {
            self.samples.iter().step_by(16).for_each(prefetch);
            self.members.iter().step_by(STRIDE).for_each(prefetch);
        }
        self.players.iter().step_by(STRIDE).take(FEW_SAMPLES).for_each(prefetch);
    }

    #[inline]
    pub(crate) fn between(&self, left: i32, right: i32) -> impl Iterator<Item = Member> {
        self.from(left).iter().copied().take_while(move |member| member.col() <= right)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Belt {
    /// Its first block row.
    pub(crate) top: i32,
    pub(crate) cells: Shared<Cells>,
}

impl Belt {
    #[inline]
    pub(crate) fn block_of(&self, member: Member) -> Block {
        Block { col: member.col(), row: self.top + i32::from((member.0 >> 32) as u8) }
    }
}

/// One entity into or out of one block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Edit {
    member: Member,
    belt: i32,
    adds: bool,
    is_player: bool,
}

impl Edit {
    /// `fresh` says that the snapshot's changes tell viewers of it.
    pub(crate) fn add(
        (block, shift): (Block, u32),
        slot: u32,
        is_player: bool,
        fresh: bool,
    ) -> Edit {
        let belt = block.row >> shift;
        let member = Member::new(block.col, (block.row - (belt << shift)) as u8, slot, fresh);
        Edit { member, belt, adds: true, is_player }
    }

    pub(crate) fn remove(block: (Block, u32), slot: u32, is_player: bool) -> Edit {
        Edit { adds: false, ..Edit::add(block, slot, is_player, false) }
    }
}

/// Gathers a tick's edits, and rebuilds each belt that they touch once.
#[derive(Default)]
pub(crate) struct BeltEditor {
    pub(crate) edits: Buffer<Edit>,
    sorted: Buffer<Edit>,
    next_belts: Vec<Belt>,
    pool: Pool<Cells>,
}

impl BeltEditor {
    pub(crate) fn apply(
        &mut self,
        (belts, shift): (&mut Vec<Belt>, u32),
        serial: u64,
        buckets: &mut Buckets,
    ) {
        if self.edits.is_empty() {
            return;
        }
        buckets.drain_sorted(&mut self.edits, |edit| edit.belt, &mut self.sorted);
        // Snapshots and pictures hold a belt's old lists for some ticks, and belts come and go.
        let most_pooled = 4 * belts.len() + 8;
        let mut old_belts = belts.drain(..).peekable();
        for edits in self.sorted.chunk_by_mut(|a, b| a.belt == b.belt) {
            let top = edits[0].belt << shift;
            self.next_belts.extend(std::iter::from_fn(|| old_belts.next_if(|belt| belt.top < top)));
            let old = old_belts.next_if(|belt| belt.top == top).map(|belt| belt.cells);
            edits.sort_unstable_by_key(|edit| edit.member.aged().0 | u64::from(edit.adds));
            let cells = self.pool.fill(|cells| {
                let empty = Cells::default();
                let old = old.as_deref().unwrap_or(&empty);
                cells.serial = serial;
                merge(&old.members, edits.iter(), &mut cells.members);
                cells.samples.clear();
                cells.samples.reserve(cells.members.capacity() / STRIDE);
                let strides = cells.members.chunks_exact(STRIDE);
                cells.samples.extend(strides.map(|stride| stride[STRIDE - 1].col()));
                merge(&old.players, edits.iter().filter(|edit| edit.is_player), &mut cells.players);
            });
            if let Some(old) = old {
                self.pool.put(old, most_pooled);
            }
            if cells.members.is_empty() {
                self.pool.put(cells, most_pooled);
            } else {
                self.next_belts.push(Belt { top, cells });
            }
        }
        self.sorted.recycle();
        self.next_belts.extend(old_belts);
        std::mem::swap(belts, &mut self.next_belts);
    }
}

fn merge<'a>(
    mut old: &[Member],
    edits: impl Iterator<Item = &'a Edit> + Clone,
    out: &mut Vec<Member>,
) {
    let most = old.len() + edits.clone().filter(|edit| edit.adds).count();
    out.clear();
    if out.capacity() < most || out.capacity() > 4 * most + 1024 {
        *out = Vec::with_capacity(most + most / 8 + 16);
    }
    for edit in edits {
        let key = edit.member.aged();
        // Copied while it is searched, since the old list is cold and this reads it in order.
        let mut passed = 0;
        while let Some(stride) = old[passed..].first_chunk::<STRIDE>()
            && stride[STRIDE - 1] < key
        {
            out.extend_from_slice(&stride.map(Member::aged));
            passed += STRIDE;
        }
        let last = old[passed..].iter().take(STRIDE).filter(|&&member| member < key).count();
        let (before, rest) = old[passed..].split_at(last);
        out.extend(before.iter().map(|member| member.aged()));
        if edit.adds {
            out.push(edit.member);
            old = rest;
        } else {
            debug_assert_eq!(rest[0].aged(), key);
            old = &rest[1..];
        }
    }
    out.extend(old.iter().map(|member| member.aged()));
}

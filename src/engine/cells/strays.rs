//! The slots that the cell lists do not have in the right block yet, for queries in the middle of a tick.
//!
//! They are chained by patch of blocks, so that a query after a mass spawn looks only at those near it.

use super::{Block, Window};
use crate::sync::Buffer;

/// Names an entry, until the strays are cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StrayKey(u32);

impl StrayKey {
    pub(crate) const NONE: StrayKey = StrayKey(u32::MAX);
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    patch: Block,
    /// `STRUCK` once it has strayed on.
    slot: u32,
    next: StrayKey,
}

const STRUCK: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Strays {
    /// A patch is 2 to this power of blocks each way.
    shift: u32,
    entries: Buffer<Entry>,
    /// The latest entry of each chain. A power of two long, and no shorter than `entries`.
    heads: Buffer<StrayKey>,
}

impl Strays {
    pub(crate) fn new(belt_shift: u32) -> Strays {
        Strays { shift: belt_shift + 1, ..Strays::default() }
    }

    /// Files `slot` under `block`, in place of the entry that `key` names.
    #[inline]
    pub(crate) fn file(&mut self, slot: u32, block: Block, key: &mut StrayKey) {
        let patch = Block { col: block.col >> self.shift, row: block.row >> self.shift };
        match self.entries.get_mut(key.0 as usize) {
            Some(old) if old.patch == patch => return,
            Some(old) => old.slot = STRUCK,
            None => {}
        }
        if self.entries.len() == self.heads.len() {
            self.grow();
        }
        *key = StrayKey(self.entries.len() as u32);
        let chain = chain_of(patch, self.heads.len());
        let next = std::mem::replace(&mut self.heads[chain], *key);
        self.entries.push(Entry { patch, slot, next });
    }

    /// Takes out the entry that `key` names.
    pub(crate) fn strike(&mut self, key: StrayKey) {
        self.entries.get_mut(key.0 as usize).into_iter().for_each(|it| it.slot = STRUCK);
    }

    #[cold]
    fn grow(&mut self) {
        let chains = 16.max(2 * self.heads.len());
        self.heads.clear();
        self.heads.resize(chains, StrayKey::NONE);
        for (index, entry) in (0..).zip(self.entries.iter_mut()) {
            let head = &mut self.heads[chain_of(entry.patch, chains)];
            entry.next = std::mem::replace(head, StrayKey(index));
        }
    }

    /// Keeps as many chains as this tick needed.
    pub(crate) fn clear(&mut self) {
        let chains = self.heads.len().min(self.entries.len().next_power_of_two());
        self.entries.recycle();
        self.heads.recycle();
        self.heads.resize(chains, StrayKey::NONE);
    }

    /// Visits each slot in `window` once, and some around it.
    #[inline]
    pub(crate) fn for_each_near(&self, window: Window, mut visit: impl FnMut(u32)) {
        let cols = window.left >> self.shift..(window.right >> self.shift) + 1;
        let rows = window.top >> self.shift..(window.bottom >> self.shift) + 1;
        if cols.len() * rows.len() >= self.entries.len() {
            return self
                .entries
                .iter()
                .map(|it| it.slot)
                .filter(|&it| it != STRUCK)
                .for_each(visit);
        }
        for patch in rows.flat_map(|row| cols.clone().map(move |col| Block { col, row })) {
            let mut key = self.heads[chain_of(patch, self.heads.len())];
            while let Some(entry) = self.entries.get(key.0 as usize) {
                if entry.patch == patch && entry.slot != STRUCK {
                    visit(entry.slot);
                }
                key = entry.next;
            }
        }
    }
}

#[inline]
fn chain_of(Block { col, row }: Block, chains: usize) -> usize {
    let mixed = (u64::from(row as u32) << 20 ^ col as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed >> 32) as usize & (chains - 1)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn each_stray_in_a_window_is_visited_once_and_few_others_are() {
        let (mut rng, mut strays) = (fastrand::Rng::with_seed(1), Strays::new(0));
        for count in [2000, 3, 0, 500] {
            let mut filed = vec![(Block::NOWHERE, StrayKey::NONE); count];
            for slot in (0..count).cycle().take(3 * count) {
                filed[slot].0 = Block { col: rng.i32(0..60), row: rng.i32(0..60) };
                strays.file(slot as u32, filed[slot].0, &mut filed[slot].1);
            }
            for _ in 0..50 {
                let window = Block { col: rng.i32(0..60), row: rng.i32(0..60) }.window((2, 2));
                let mut visited = Vec::new();
                strays.for_each_near(window, |slot| visited.push(slot as usize));
                assert!(visited.len() < 50);
                visited.retain(|&slot| window.contains(filed[slot].0));
                visited.sort_unstable();
                let inside = (0..count).filter(|&slot| window.contains(filed[slot].0));
                assert_eq!(visited, Vec::from_iter(inside));
            }
            strays.clear();
        }
    }
}

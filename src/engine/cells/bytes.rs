//! The game's own bytes about each entity.
//!
//! They are appended to pages that snapshots share, so a change costs one copy of those bytes and no
//! allocation. A page that has become mostly stale is emptied into the newest one.

use super::ChunkPool;
use super::chunks::Chunks;
use super::slots::Slots;
use crate::base::limits;
use crate::base::prefetch::prefetch;
use crate::sync::{Pool, Shared};

const PAGE: usize = 16 << 10;
/// Before each entry's bytes: its slot and its length.
const HEADER: usize = 6;
const _: () = assert!(HEADER + limits::STATE_BYTES < PAGE / 2);
const _: () = assert!(HEADER + Slots::MOST_BYTES < PAGE / 2);

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    page: u32,
    start: u16,
    len: u16,
    /// Counts the ticks in which the bytes were replaced, and wraps.
    revision: u16,
}

#[derive(Debug, Default)]
pub(crate) struct StateBytes {
    /// Only as long as the last slot that ever had bytes.
    entries: Chunks<Entry>,
    pages: Vec<Option<Shared<Vec<u8>>>>,
}

impl StateBytes {
    #[inline]
    pub(crate) fn get(&self, slot: u32) -> &[u8] {
        let Some(entry) = self.entries.get(slot).filter(|it| it.len > 0) else { return &[] };
        let page = self.pages[entry.page as usize].as_deref();
        page.map_or(&[], |page| &page[entry.start.into()..][..entry.len.into()])
    }

    /// False only if no entity has any.
    #[inline]
    pub(crate) fn is_in_use(&self) -> bool {
        !self.pages.is_empty()
    }

    #[inline]
    pub(super) fn prefetch_entry(&self, slot: u32) {
        self.entries.get(slot).into_iter().for_each(prefetch);
    }

    #[inline]
    pub(crate) fn revision(&self, slot: u32) -> u16 {
        self.entries.get(slot).map_or(0, |entry| entry.revision)
    }

    pub(super) fn share_from(&mut self, other: &StateBytes) {
        self.entries.share_from(&other.entries);
        self.pages.clone_from(&other.pages);
    }

    pub(super) fn release(&mut self) {
        self.entries.clear();
        self.pages.clear();
    }
}

/// What the owner of a [`StateBytes`] needs to change it.
#[derive(Default)]
pub(crate) struct BytesEditor {
    /// The page that is appended to.
    open: usize,
    /// The bytes in use on each page, and on all.
    used: Vec<usize>,
    all_used: usize,
    free: Vec<usize>,
    /// The next page to be looked at for emptying.
    cursor: usize,
    entry_pool: ChunkPool<Entry>,
    page_pool: Pool<Vec<u8>>,
}

impl BytesEditor {
    pub(crate) fn drop_buffers(&mut self) {
        (self.entry_pool, self.page_pool) = Default::default();
    }

    pub(crate) fn set(&mut self, store: &mut StateBytes, slot: u32, bytes: &[u8], revision: u16) {
        let old = store.entries.get(slot).copied().unwrap_or_default();
        if old.len == 0 && bytes.is_empty() && old.revision == revision {
            return;
        }
        if old.len > 0 {
            self.used[old.page as usize] -= HEADER + usize::from(old.len);
            self.all_used -= HEADER + usize::from(old.len);
        }
        let (page, start) = if bytes.is_empty() { (0, 0) } else { self.append(store, slot, bytes) };
        let entry = Entry { page, start, len: bytes.len() as u16, revision };
        *store.entries.edit(slot, &mut self.entry_pool) = entry;
    }

    /// Leaves the bytes as they are.
    pub(crate) fn set_revision(&mut self, store: &mut StateBytes, slot: u32, revision: u16) {
        if store.revision(slot) != revision {
            store.entries.edit(slot, &mut self.entry_pool).revision = revision;
        }
    }

    fn append(&mut self, store: &mut StateBytes, slot: u32, bytes: &[u8]) -> (u32, u16) {
        let size = HEADER + bytes.len();
        if store
            .pages
            .get(self.open)
            .and_then(Option::as_ref)
            .is_none_or(|it| it.len() + size > PAGE)
        {
            self.open = self.free.pop().unwrap_or_else(|| {
                store.pages.push(None);
                self.used.push(0);
                store.pages.len() - 1
            });
        }
        let most_pooled = store.pages.len() + 4;
        // A small map's only page grows as needed. Others are whole, so that any spare one will do.
        let room = if store.pages.len() > 1 { PAGE } else { 0 };
        let mut copy_of = |bytes: &[u8]| {
            self.page_pool.fill(|page| {
                page.clear();
                page.reserve_exact(room);
                page.extend_from_slice(bytes);
            })
        };
        let page = store.pages[self.open].get_or_insert_with(|| copy_of(&[]));
        if !page.is_unique() {
            let copy = copy_of(page);
            self.page_pool.put(std::mem::replace(page, copy), most_pooled);
        }
        let page = Shared::make_mut(page);
        page.extend_from_slice(&slot.to_le_bytes());
        page.extend_from_slice(&(bytes.len() as u16).to_le_bytes());
        page.extend_from_slice(bytes);
        self.used[self.open] += size;
        self.all_used += size;
        (self.open as u32, (page.len() - bytes.len()) as u16)
    }

    /// Empties pages until the stale bytes are about as many as those in use, at most.
    pub(crate) fn tidy(&mut self, store: &mut StateBytes) {
        while (store.pages.len() - self.free.len()) * PAGE > 2 * (self.all_used + PAGE) {
            self.cursor = (self.cursor + 1) % store.pages.len();
            let index = self.cursor;
            let is_stale = index != self.open && self.used[index] < PAGE / 2;
            let Some(page) = store.pages[index].take_if(|_| is_stale) else { continue };
            let mut at = 0;
            while let Some(&[a, b, c, d, low, high]) = page[at..].first_chunk() {
                let (slot, start) = (u32::from_le_bytes([a, b, c, d]), at + HEADER);
                at = start + usize::from(u16::from_le_bytes([low, high]));
                let entry = *store.entries.at(slot);
                if entry.len > 0
                    && (entry.page as usize, usize::from(entry.start)) == (index, start)
                {
                    self.set(store, slot, &page[start..at], entry.revision);
                }
            }
            self.free.push(index);
            self.page_pool.put(page, store.pages.len() + 4);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn bytes_read_back_in_every_snapshot_and_stale_pages_are_given_up() {
        let (mut store, mut editor) = (StateBytes::default(), BytesEditor::default());
        let (mut rng, mut right) = (fastrand::Rng::with_seed(1), vec![Vec::new(); 300]);
        for round in 0..200 {
            let (mut published, as_published) = (StateBytes::default(), right.clone());
            published.share_from(&store);
            for _ in 0..40 {
                let (slot, len) = (rng.usize(..300), [0, 5, 48, 4096][rng.usize(..4)]);
                right[slot] = vec![rng.u8(..); len];
                editor.set(&mut store, slot as u32, &right[slot], round);
            }
            editor.tidy(&mut store);
            for (store, right) in [(&store, &right), (&published, &as_published)] {
                assert!((0..).zip(right).all(|(slot, bytes)| store.get(slot) == bytes));
            }
            let used: usize = right.iter().map(|bytes| HEADER + bytes.len()).sum();
            assert!(store.pages.iter().flatten().count() * PAGE <= 2 * (used + PAGE));
        }
    }
}

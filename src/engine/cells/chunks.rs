//! An array that snapshots share chunk by chunk: the first write after a publish copies one chunk.

use crate::sync::{Pool, Shared};

const CHUNK: usize = if cfg!(loom) { 4 } else { 256 };

pub(crate) type ChunkPool<T> = Pool<[T; CHUNK]>;

#[derive(Debug)]
pub(crate) struct Chunks<T>(Vec<Shared<[T; CHUNK]>>);

impl<T> Default for Chunks<T> {
    fn default() -> Chunks<T> {
        Chunks(Vec::new())
    }
}

impl<T: Clone + Default> Chunks<T> {
    #[inline]
    pub(crate) fn get(&self, slot: u32) -> Option<&T> {
        Some(&self.0.get(slot as usize / CHUNK)?[slot as usize % CHUNK])
    }

    #[inline]
    pub(crate) fn at(&self, slot: u32) -> &T {
        &self.0[slot as usize / CHUNK][slot as usize % CHUNK]
    }

    #[inline]
    pub(crate) fn edit(&mut self, slot: u32, pool: &mut ChunkPool<T>) -> &mut T {
        let index = slot as usize / CHUNK;
        if !self.0.get(index).is_some_and(Shared::is_unique) {
            self.make_own(index, pool);
        }
        let chunk = Shared::get_mut(&mut self.0[index]).expect("the chunk was just made our own");
        &mut chunk[slot as usize % CHUNK]
    }

    #[cold]
    fn make_own(&mut self, index: usize, pool: &mut ChunkPool<T>) {
        let blank = || Shared::new(std::array::from_fn(|_| T::default()));
        let Some(published) = self.0.get(index) else {
            return self.0.resize_with(index + 1, blank);
        };
        let mut copy = pool.take().unwrap_or_else(blank);
        Shared::make_mut(&mut copy).clone_from_slice(&published[..]);
        let most = 3 * self.0.len();
        pool.put(std::mem::replace(&mut self.0[index], copy), most);
    }

    pub(crate) fn share_from(&mut self, other: &Chunks<T>) {
        self.0.clone_from(&other.0);
    }

    /// How many there are, with those that were never set.
    pub(crate) fn slots(&self) -> u32 {
        (self.0.len() * CHUNK) as u32
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }
}

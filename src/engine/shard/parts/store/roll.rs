//! A list of some slots, from which any can be taken at once.

use rustc_hash::FxHashMap;

/// Where each slot is in a list that is kept elsewhere, since snapshots copy the list but not this.
#[derive(Default)]
pub(super) struct Roll(FxHashMap<u32, usize>);

impl Roll {
    pub(super) fn set(&mut self, list: &mut Vec<u32>, slot: u32, was: bool, is: bool) {
        if is && !was {
            self.0.insert(slot, list.len());
            list.push(slot);
        } else if was
            && !is
            && let Some(at) = self.0.remove(&slot)
        {
            list.swap_remove(at);
            list.get(at).map(|&moved| self.0.insert(moved, at));
        }
    }
}

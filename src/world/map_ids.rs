//! Gives each new map its id. An index is used again once its last map is closed and empty.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use crate::base::entity::MapId;
use crate::base::error::{Result, within_limit};
use crate::base::limits;
use crate::engine::shard::Instance;

/// The closed maps that one call may find still in use before it stops looking.
const MOST_MISSES: usize = 8;

#[derive(Default)]
pub(super) struct MapIds {
    /// How many maps have been opened.
    pub(super) opened: u32,
    /// The indexes below this have been given out.
    used: usize,
    free: BTreeSet<u16>,
    /// Closed maps whose entities may not all have gone.
    closing: VecDeque<Arc<Instance>>,
}

impl MapIds {
    /// It stays free until `take`.
    pub(super) fn next(&mut self) -> Result<MapId> {
        let is_last = self.free.is_empty() && self.used == limits::MAPS;
        self.free_retired(if is_last { usize::MAX } else { MOST_MISSES });
        let index = self.free.first().map_or(self.used, |&index| index.into());
        within_limit("the number of open maps", index + 1, limits::MAPS)?;
        Ok(MapId { index: index as u16, serial: self.opened })
    }

    pub(super) fn take(&mut self, id: MapId) {
        self.used += usize::from(!self.free.remove(&id.index));
        self.opened = self.opened.wrapping_add(1);
    }

    pub(super) fn give_back(&mut self, closed: Arc<Instance>) {
        self.closing.push_front(closed);
        self.free_retired(MOST_MISSES);
    }

    fn free_retired(&mut self, mut misses: usize) {
        for _ in 0..self.closing.len() {
            match self.closing.pop_front_if(|instance| instance.is_retired()) {
                Some(retired) => drop(self.free.insert(retired.id.index)),
                None if misses == 0 => return,
                None => {
                    misses -= 1;
                    self.closing.rotate_left(1);
                }
            }
        }
    }
}

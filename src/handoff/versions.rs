//! A value that the game edits at any time, and that all of a map's shards switch to in one tick.

use parking_lot::Mutex;

use super::{Shared, SnapshotCell};
use crate::error::{Error, Result};
use crate::limits;
use crate::sync::{AtomicU32, AtomicU64, Ordering};

/// Consecutive versions, from the one in use to the latest.
struct Recent<T> {
    first: u32,
    values: Vec<Shared<T>>,
}

pub(crate) struct Versions<T: Send + Sync + 'static> {
    /// Editors queue here. Shards never take it.
    editing: Mutex<()>,
    recent: SnapshotCell<Recent<T>>,
    latest: AtomicU32,
    /// A tick in the high half, and the version that the first shard to start it chose for all.
    chosen: AtomicU64,
}

impl<T: Send + Sync + 'static> Versions<T> {
    pub(crate) fn new(first: Shared<T>, tick: u64) -> Versions<T> {
        Versions {
            editing: Mutex::new(()),
            recent: SnapshotCell::new(Shared::new(Recent { first: 0, values: vec![first] })),
            latest: AtomicU32::new(0),
            chosen: AtomicU64::new(tick << 32),
        }
    }

    /// Adds the version that `edit` makes from the latest. With `at_once`, which only a driver
    /// with no tick under way may ask for, it is the one in use from now on.
    pub(crate) fn edit(&self, at_once: bool, edit: impl FnOnce(&T) -> Result<T>) -> Result<()> {
        let _editing = self.editing.lock();
        let recent = self.recent.load();
        let in_use = self.chosen.load(Ordering::Acquire) as u32;
        let mut values = recent.values[in_use.wrapping_sub(recent.first) as usize..].to_vec();
        if values.len() > limits::MAP_EDITS_PER_TICK {
            return Err(Error::Busy);
        }
        let version = in_use.wrapping_add(values.len() as u32);
        values.push(Shared::new(edit(&values[values.len() - 1])?));
        self.recent.publish(Shared::new(Recent { first: in_use, values }));
        // Pairs with the Acquire in `choose`: whoever picks this version finds it in `recent`.
        self.latest.store(version, Ordering::Release);
        if at_once {
            let tick = self.chosen.load(Ordering::Relaxed) >> 32;
            self.chosen.store(tick << 32 | u64::from(version), Ordering::Release);
        }
        Ok(())
    }

    /// The version for `tick`: the same for every shard that asks before a later tick begins.
    pub(crate) fn choose(&self, tick: u64) -> u32 {
        let mut chosen = self.chosen.load(Ordering::Acquire);
        while (tick as u32).wrapping_sub((chosen >> 32) as u32) as i32 > 0 {
            let mine = tick << 32 | u64::from(self.latest.load(Ordering::Acquire));
            match self.chosen.compare_exchange(chosen, mine, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => chosen = mine,
                Err(other) => chosen = other,
            }
        }
        chosen as u32
    }

    /// That version, or for a late caller the oldest one kept.
    pub(crate) fn get(&self, version: u32) -> Shared<T> {
        let recent = self.recent.load();
        let index = version.wrapping_sub(recent.first) as usize;
        Shared::clone(recent.values.get(index).unwrap_or(&recent.values[0]))
    }

    /// The version that the shards use now.
    pub(crate) fn in_use(&self) -> Shared<T> {
        self.get(self.chosen.load(Ordering::Acquire) as u32)
    }
}

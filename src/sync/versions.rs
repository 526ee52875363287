//! A value that the game edits at any time, and that all of a map's shards switch to in one tick.

use parking_lot::Mutex;

use super::{Shared, SnapshotCell};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::sync::primitives::{AtomicU64, Ordering};

const TICKS: u64 = (1 << 24) - 1;
const VERSIONS: u64 = (1 << 20) - 1;
/// A shard that asks about one of this many earlier ticks is late. Any other tick is a new one.
const LATE_TICKS: u64 = 4096;
const _: () = assert!((limits::MAP_EDITS_PER_TICK as u64) < VERSIONS);

/// One word, so that an editor knows exactly which versions a shard can still pick. The numbers wrap.
#[derive(Clone, Copy)]
struct Choice {
    tick: u64,
    /// What the first shard to start `tick` chose for all.
    in_use: u64,
    latest: u64,
}

impl Choice {
    fn of(word: u64) -> Choice {
        Choice { tick: word >> 40, in_use: word >> 20 & VERSIONS, latest: word & VERSIONS }
    }

    fn word(self) -> u64 {
        (self.tick & TICKS) << 40 | self.in_use << 20 | self.latest
    }
}

pub(crate) struct Versions<T: Send + Sync + 'static> {
    /// Editors queue here. Shards never take it.
    editing: Mutex<()>,
    /// The one in use, the latest, and the one before that, which may have been picked during the
    /// edit. Keeping all of a tick's would take memory by the square of its edits.
    kept: SnapshotCell<[(u64, Shared<T>); 3]>,
    choice: AtomicU64,
}

impl<T: Send + Sync + 'static> Versions<T> {
    pub(crate) fn new(first: Shared<T>, tick: u64) -> Versions<T> {
        Versions {
            editing: Mutex::new(()),
            kept: SnapshotCell::new(Shared::new([0; 3].map(|it| (it, Shared::clone(&first))))),
            choice: AtomicU64::new(Choice { tick, in_use: 0, latest: 0 }.word()),
        }
    }

    /// Adds the version that `edit` makes from the latest. With `at_once`, which only a driver
    /// with no tick under way may ask for, it is the one in use from now on.
    pub(crate) fn edit(&self, at_once: bool, edit: impl FnOnce(&T) -> Result<T>) -> Result<()> {
        let _editing = self.editing.lock();
        let Choice { in_use, latest, .. } = Choice::of(self.choice.load(Ordering::Acquire));
        if latest.wrapping_sub(in_use) & VERSIONS >= limits::MAP_EDITS_PER_TICK as u64 {
            return Err(Error::Busy);
        }
        let [used, last] = [in_use, latest].map(|version| (version, self.get(version)));
        let (latest, value) = ((latest + 1) & VERSIONS, Shared::new(edit(&last.1)?));
        self.kept.publish(Shared::new([used, last, (latest, value)]));
        let offer = |word| {
            let choice = Choice { latest, ..Choice::of(word) };
            Some(Choice { in_use: if at_once { latest } else { choice.in_use }, ..choice }.word())
        };
        // Pairs with the Acquire in `choose`: whoever picks this version finds it in `kept`.
        let _ = self.choice.fetch_update(Ordering::Release, Ordering::Relaxed, offer);
        Ok(())
    }

    /// The version for `tick`: the same for every shard that asks before a later tick begins.
    pub(crate) fn choose(&self, tick: u64) -> u64 {
        let begin = |word| {
            let choice = Choice::of(word);
            let is_new = choice.tick.wrapping_sub(tick) & TICKS > LATE_TICKS;
            is_new.then(|| Choice { tick, in_use: choice.latest, ..choice }.word())
        };
        match self.choice.fetch_update(Ordering::AcqRel, Ordering::Acquire, begin) {
            Ok(before) => Choice::of(before).latest,
            Err(word) => Choice::of(word).in_use,
        }
    }

    /// That version, or for a late caller the oldest one kept.
    pub(crate) fn get(&self, version: u64) -> Shared<T> {
        let kept = self.kept.load();
        Shared::clone(&kept.iter().find(|it| it.0 == version).unwrap_or(&kept[0]).1)
    }

    pub(crate) fn is_latest(&self, version: u64) -> bool {
        Choice::of(self.choice.load(Ordering::Acquire)).latest == version
    }

    /// The version with every edit so far.
    pub(crate) fn latest(&self) -> Shared<T> {
        let _editing = self.editing.lock();
        self.get(Choice::of(self.choice.load(Ordering::Acquire)).latest)
    }

    /// The version that the shards use now.
    pub(crate) fn in_use(&self) -> Shared<T> {
        self.get(Choice::of(self.choice.load(Ordering::Acquire)).in_use)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_ticks_edits_keep_three_values_alive_and_the_numbers_wrap() {
        let versions = Versions::new(Shared::new(0), TICKS);
        let choice = Choice { tick: TICKS, in_use: VERSIONS - 5, latest: VERSIONS - 5 };
        versions.choice.store(choice.word(), Ordering::Relaxed);
        while versions.edit(false, |number| Ok(number + 1)).is_ok() {}
        let most = limits::MAP_EDITS_PER_TICK;
        assert_eq!(versions.kept.load().each_ref().map(|it| *it.1), [0, most - 1, most]);
        let value_in = |tick| *versions.get(versions.choose(tick));
        assert_eq!([TICKS, TICKS - 9, TICKS + 1].map(value_in), [0, 0, most]);
    }
}

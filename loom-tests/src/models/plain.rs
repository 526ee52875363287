//! Memory that loom watches for data races.

use loom::cell::UnsafeCell;

/// Plain memory: loom fails the model if two accesses to it are not ordered.
pub struct Plain(UnsafeCell<u64>);

// SAFETY: loom checks each access, and runs one thread at a time.
unsafe impl Sync for Plain {}

impl Plain {
    pub fn new(value: u64) -> Plain {
        Plain(UnsafeCell::new(value))
    }

    pub fn read(&self) -> u64 {
        // SAFETY: as above.
        self.0.with(|value| unsafe { *value })
    }

    pub fn write(&self, new: u64) {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { *value = new });
    }
}

//! A place where an immutable value is published, and from which any thread takes a counted
//! reference without a lock.
//!
//! The rules that the `unsafe` blocks cite:
//! 1. The pointer is never null. It comes from `Shared::into_raw`, and the cell owns that count.
//! 2. Whoever replaces the pointer takes over that count, and gives it up only through the epoch.
//! 3. The pointer is followed only while pinned, so by rule 2 the count is still held.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use crossbeam_epoch::Atomic;

use super::Shared;
use crate::sync::primitives::{self, Guard, Ordering};

type Pointer<'g, T> = crossbeam_epoch::Shared<'g, T>;

pub(crate) struct SnapshotCell<T: Send + Sync + 'static> {
    current: Atomic<T>,
    owns: PhantomData<Shared<T>>,
}

impl<T: Send + Sync + 'static> SnapshotCell<T> {
    pub(crate) fn new(first: Shared<T>) -> SnapshotCell<T> {
        SnapshotCell { current: Atomic::from(Shared::into_raw(first)), owns: PhantomData }
    }

    /// The latest value. The pin lasts only as long as it takes to count the reference.
    pub(crate) fn load(&self) -> Shared<T> {
        let guard = primitives::pin();
        // Pairs with the Release half of `publish`, so that the value is seen whole.
        let pointer = self.current.load(Ordering::Acquire, &guard);
        primitives::follow(pointer.as_raw());
        // SAFETY: rules 1 and 3. The cell's own count is borrowed, never dropped.
        let borrowed = ManuallyDrop::new(unsafe { Shared::from_raw(pointer.as_raw()) });
        Shared::clone(&borrowed)
    }

    /// Whether `value` is still the latest. Holding it keeps its address from being reused.
    pub(crate) fn holds(&self, value: &Shared<T>) -> bool {
        // SAFETY: the pointer is compared, never followed.
        let unpinned = unsafe { crossbeam_epoch::unprotected() };
        self.current.load(Ordering::Acquire, unpinned).as_raw() == Shared::as_ptr(value)
    }

    pub(crate) fn publish(&self, value: Shared<T>) {
        let guard = primitives::pin();
        let new = Pointer::from(Shared::into_raw(value));
        // Release pairs with the Acquire in `load`.
        let old = self.current.swap(new, Ordering::AcqRel, &guard);
        // SAFETY: the swap made `old` ours (rule 2).
        unsafe { retire(old, &guard) };
    }

    /// For a cell with several writers: publishes `value` unless the latest is as new already.
    pub(crate) fn publish_newer(&self, value: &Shared<T>, age: impl Fn(&T) -> u64) -> bool {
        let guard = primitives::pin();
        let counted = ManuallyDrop::new(Shared::clone(value));
        let new = Pointer::from(Shared::as_ptr(&counted));
        let mut old = self.current.load(Ordering::Acquire, &guard);
        // SAFETY: rules 1 and 3.
        while age(unsafe { old.deref() }) < age(value) {
            match self.current.compare_exchange(
                old,
                new,
                Ordering::AcqRel,
                Ordering::Acquire,
                &guard,
            ) {
                Ok(_) => {
                    // SAFETY: the exchange made `old` ours (rule 2).
                    unsafe { retire(old, &guard) };
                    return true;
                }
                Err(lost) => old = lost.current,
            }
        }
        drop(ManuallyDrop::into_inner(counted));
        false
    }
}

/// Gives up a count once every thread that may have loaded `old` has unpinned.
///
/// # Safety
/// The caller has just taken `old` out of a cell.
unsafe fn retire<T: Send + Sync + 'static>(old: Pointer<'_, T>, guard: &Guard) {
    // SAFETY: rule 1, and the caller owns the count.
    let old = unsafe { Shared::from_raw(old.as_raw()) };
    guard.defer(move || drop(old));
    // Without this, old values pile up in the bag of a thread that publishes little.
    guard.flush();
}

impl<T: Send + Sync + 'static> Drop for SnapshotCell<T> {
    fn drop(&mut self) {
        // SAFETY: `&mut self` rules out readers, and the count is the cell's (rule 1).
        unsafe {
            let pointer = self.current.load(Ordering::Relaxed, crossbeam_epoch::unprotected());
            drop(Shared::from_raw(pointer.as_raw()));
        }
    }
}

/// Lets go of what was replaced before now, unless a reader is pinned. It takes two epochs, and
/// waiting for two more publishes instead would keep two more copies of every snapshot alive.
pub(crate) fn reclaim() {
    for _ in 0..2 {
        primitives::pin().flush();
    }
}

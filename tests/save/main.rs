//! Saving a world, restoring it, and reading back what was set.

mod changes;
mod format;
mod furnished;
mod minds;
mod real_time;
#[cfg(feature = "cli")]
mod scripts;

use nearcast::{Restore, Restored, Save, World};

/// A stepped world that goes on from `save`, by way of its bytes.
fn restored(save: &Save, options: &Restore) -> (World, Restored) {
    let mut world = World::builder().shards(3).threads(1).stepped().unwrap();
    let report = world.restore(&Save::from_bytes(save.bytes().into()).unwrap(), options).unwrap();
    (world, report)
}

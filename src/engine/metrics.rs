//! What each shard counts. Nothing is decided by these, so they need no ordering and stay out of loom.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that one thread at a time writes and any thread reads.
#[derive(Debug, Default)]
pub(crate) struct Gauge(AtomicU64);

impl Gauge {
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub(crate) fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// One shard's numbers. All but the first three only rise.
#[derive(Debug, Default)]
pub(crate) struct Gauges {
    pub(crate) entities: Gauge,
    pub(crate) players: Gauge,
    /// The time that the last tick's work took, without waits. Set by the driver.
    pub(crate) tick_nanos: Gauge,
    pub(crate) busy_nanos: Gauge,
    /// The jobs that have made its frames, and their part of `busy_nanos`, whoever ran them.
    pub(crate) jobs: Gauge,
    pub(crate) job_nanos: Gauge,
    /// Those that were not back by the end of their tick.
    pub(crate) overdue_jobs: Gauge,
    pub(crate) missed_ticks: Gauge,
    /// Ticks whose frames were made while another shard of the map was late.
    pub(crate) partial_ticks: Gauge,
    /// Entities handed to another shard, of this map or another.
    pub(crate) migrations: Gauge,
    /// By `Reason`.
    pub(crate) corrections: [Gauge; 5],
    pub(crate) frame_bytes: Gauge,
}

/// The work done in each band of a map's block rows, in rough nanoseconds, for placing the seams.
///
/// Work is counted rather than timed: a descheduled worker must not look like a crowd.
#[derive(Debug)]
pub(crate) struct RowLoad {
    bands: Box<[AtomicU64]>,
    shift: u32,
}

impl RowLoad {
    pub(crate) const MOVE: u64 = 24;
    pub(crate) const FLIGHT: u64 = 80;
    pub(crate) const THOUGHT: u64 = 120;
    pub(crate) const SHARED_FRAME: u64 = 24;
    pub(crate) const OWN_FRAME: u64 = 200;
    pub(crate) const COMPARISON: u64 = 12;
    pub(crate) const BYTES_PER_UNIT: u64 = 32;
    const MOST_BANDS: u32 = 2048;

    pub(crate) fn new(rows: u32) -> RowLoad {
        let shift = rows.div_ceil(Self::MOST_BANDS).next_power_of_two().trailing_zeros();
        RowLoad {
            bands: (0..rows.div_ceil(1 << shift)).map(|_| AtomicU64::new(0)).collect(),
            shift,
        }
    }

    pub(crate) fn add(&self, row: i32, work: u64) {
        self.bands[row as usize >> self.shift].fetch_add(work, Relaxed);
    }

    pub(crate) fn rows_per_band(&self) -> u32 {
        1 << self.shift
    }

    /// The work in each band since the last call.
    pub(crate) fn take(&self) -> impl ExactSizeIterator<Item = u64> {
        self.bands.iter().map(|band| band.swap(0, Relaxed))
    }
}

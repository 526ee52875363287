//! Timing of ticks.

use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use nearcast::__private::workload::median;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// First views go out and buffers grow in these; they are not counted.
pub const WARM_TICKS: usize = 8;
const TIMED_TICKS: std::ops::Range<usize> = 9..400;
/// Past the fewest timed ticks, a measurement goes on for this long.
const PATIENCE: Duration = Duration::from_millis(300);

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The times of a run of ticks. CPU time is the calling thread's, which other programs move little.
pub struct Samples {
    cpu_ms: Vec<f64>,
    wall_ms: Vec<f64>,
    warm_since: Instant,
}

impl Samples {
    pub fn new() -> Samples {
        let list = || Vec::with_capacity(WARM_TICKS + TIMED_TICKS.end);
        Samples { cpu_ms: list(), wall_ms: list(), warm_since: Instant::now() }
    }

    pub fn wants_more(&self) -> bool {
        let timed = self.cpu_ms.len().saturating_sub(WARM_TICKS);
        timed < TIMED_TICKS.start || timed < TIMED_TICKS.end && self.warm_since.elapsed() < PATIENCE
    }

    pub fn time<T>(&mut self, tick: impl FnOnce() -> T) -> T {
        if self.cpu_ms.len() == WARM_TICKS {
            self.warm_since = Instant::now();
        }
        let (cpu, wall) = (ThreadTime::now(), Instant::now());
        let outcome = tick();
        self.wall_ms.push(millis(wall.elapsed()));
        self.cpu_ms.push(millis(cpu.elapsed()));
        outcome
    }

    pub fn cpu_ms(&self) -> f64 {
        median(self.cpu_ms[WARM_TICKS..].to_vec())
    }

    pub fn wall_ms(&self) -> f64 {
        median(self.wall_ms[WARM_TICKS..].to_vec())
    }
}

/// The median CPU milliseconds of `work`.
pub fn cpu_ms<T>(mut work: impl FnMut() -> T) -> f64 {
    let mut samples = Samples::new();
    while samples.wants_more() {
        std::hint::black_box(samples.time(&mut work));
    }
    samples.cpu_ms()
}

/// The bytes that are allocated and not yet freed.
pub fn live_heap() -> f64 {
    let stats = crate::HEAP.stats();
    stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
}

/// [`live_heap`], once the snapshots of earlier worlds are freed, which would lower a later count.
pub fn settled_heap() -> f64 {
    (0..10_000).for_each(|_| crossbeam_epoch::pin().flush());
    live_heap()
}

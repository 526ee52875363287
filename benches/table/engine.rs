//! The engine as a contender.

use nearcast::__private::workload::{Crowd, Walkers, Workload};
use nearcast::World;

use crate::measure::{Outcome, Samples, cpu_ms};

pub fn crowd(workload: Workload, shards: usize) -> Outcome<Crowd> {
    Ok(Crowd::new(World::builder().shards(shards).stepped()?, shards, Walkers::new(workload))?)
}

/// Times ticks, and checks each against brute force.
pub fn run(crowd: &mut Crowd) -> Outcome<Samples> {
    let mut samples = Samples::new();
    while samples.wants_more() {
        crowd.plan();
        samples.time(|| crowd.tick())?;
        crowd.audit()?;
    }
    Ok(samples)
}

/// CPU milliseconds a tick on one shard.
pub fn single(workload: Workload) -> Outcome<f64> {
    Ok(run(&mut crowd(workload, 1)?)?.cpu_ms())
}

/// What no contender can avoid: one copy for each of the last tick's frames, of its length, from
/// memory that is in the cache.
pub fn copy_floor(crowd: &Crowd) -> f64 {
    let lengths: Vec<usize> = crowd.world().0.frames().map(|frame| frame.len()).collect();
    let source = vec![1_u8; lengths.iter().copied().max().unwrap_or(0)];
    let mut buffer = Vec::new();
    cpu_ms(|| {
        for &length in &lengths {
            buffer.clear();
            buffer.extend_from_slice(&source[..length]);
            std::hint::black_box(&buffer);
        }
    })
}

//! The engine as a contender.

use nearcast::__private::workload::{Crowd, Game, Style, Traffic, Walkers, Workload};
use nearcast::World;

use crate::measure::{Outcome, Samples};

pub fn game(workload: Workload, style: Style) -> Game {
    Game::new(Walkers::new(workload), style)
}

pub fn crowd(game: Game, shards: usize) -> Outcome<Crowd> {
    Ok(Crowd::new(World::builder().shards(shards).stepped()?, shards, game)?)
}

/// Times ticks, and checks each against brute force.
pub fn run(crowd: &mut Crowd) -> Outcome<Samples> {
    let mut samples = Samples::new();
    while samples.wants_more() {
        crowd.plan();
        samples.time(|| crowd.tick())?;
        crowd.audit().map_err(|fault| format!("{:?}: {fault}", crowd.game().rules()))?;
    }
    Ok(samples)
}

/// CPU milliseconds a tick on one shard.
pub fn single(workload: Workload, style: Style) -> Outcome<f64> {
    Ok(run(&mut crowd(game(workload, style), 1)?)?.cpu_ms())
}

/// Runs `ticks` untimed, and adds up what they deliver.
pub fn traffic(crowd: &mut Crowd, ticks: usize) -> Outcome<Traffic> {
    let mut traffic = Traffic::default();
    for _ in 0..ticks {
        crowd.plan();
        crowd.tick()?;
        crowd.audit()?;
        traffic += crowd.traffic()?;
    }
    Ok(traffic)
}

//! What moving seams do for a map whose crowd is in one part of it, in real time.

use std::time::Duration;

use nearcast::__private::workload::{Crowd, Game, Style, Walkers, Workload, median};
use nearcast::{Pos, World};

use crate::markdown::{self, count, ms_over};
use crate::measure::{Outcome, cores, millis};

const SHARDS: usize = 4;
const SETTLING_TICKS: usize = 100;
const TICKS: usize = 60;

/// On no more workers than cores, so that no shard is timed while another has its core.
pub fn run() -> Outcome<()> {
    markdown::head(&["Seams"], &["Busiest shard's tick (over the mean)", "Missed ticks"]);
    let city = Workload::CITY;
    // With a third of the others, that puts 80% in the top third.
    let walkers = Walkers::new(city).gathered(
        city.players / 10 * 7,
        Pos::new(0, 0),
        (city.side, city.side / 3),
    );
    for (seams, rebalance) in [("Fixed", false), ("Moving", true)] {
        let world = World::builder().shards(SHARDS).threads(cores().clamp(2, SHARDS));
        let world = world.rebalance(rebalance).frames(true).real_time()?;
        let mut crowd = Crowd::new(world, SHARDS, Game::new(walkers.clone(), Style::WALK))?;
        let mut samples = Vec::new();
        for _ in 0..=SETTLING_TICKS + TICKS {
            crowd.plan();
            crowd.tick()?;
            // Ticks go by the clock, and a worker that is behind must not be given more.
            while crowd.world().0.stats().iter().any(|shard| shard.queued > 0) {
                std::thread::sleep(Duration::from_millis(1));
            }
            samples.push(crowd.world().0.stats());
        }
        let samples = &samples[SETTLING_TICKS..];
        let time =
            |shard: usize| median(samples.iter().map(|it| millis(it[shard].tick_time)).collect());
        let times: Vec<f64> = (0..SHARDS).map(time).collect();
        let (busiest, sum) = (times.iter().copied().fold(0.0, f64::max), times.iter().sum::<f64>());
        let missed = |it: usize| samples[TICKS][it].missed_ticks - samples[0][it].missed_ticks;
        let missed = (0..SHARDS).map(missed).max().unwrap_or(0);
        markdown::row([seams.into(), ms_over(busiest, sum / SHARDS as f64), count(missed)]);
    }
    Ok(())
}

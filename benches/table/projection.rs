//! What would limit a host with more cores than this one: the busiest shard, and whatever is serial.

use std::time::{Duration, Instant};

use nearcast::__private::workload::{Crowd, Walkers, Workload, median};
use nearcast::World;

use crate::measure::Outcome;
use crate::report::{Report, Target};

const WARM_TICKS: usize = 6;
const TIMED_TICKS: usize = 11;

/// All shards run on one thread, so that each is timed with a core to itself.
pub fn run(report: &mut Report) -> Outcome<()> {
    for workload in [Workload::FIELD, Workload::CONTINENT] {
        for shards in [16, 64] {
            let world = World::builder().shards(shards).threads(1).stepped()?;
            let mut crowd = Crowd::new(world, shards, Walkers::new(workload))?;
            let ticks = (0..WARM_TICKS + TIMED_TICKS).map(|_| time_tick(&mut crowd));
            let ticks = ticks.collect::<Outcome<Vec<_>>>()?.split_off(WARM_TICKS);
            let [mean, busiest, serial, share] =
                [0, 1, 2, 3].map(|part| median(ticks.iter().map(|tick| tick[part]).collect()));
            for (what, ms) in [
                ("the mean shard's tick", mean),
                ("the busiest shard's", busiest),
                ("serial", serial),
                ("its share of moves in and frames out", share),
                ("projected, with a core for each", busiest + serial + share),
            ] {
                report.value(
                    format_args!("{} on {shards}: {what}", workload.name),
                    ms,
                    "ms",
                    Target::None,
                );
            }
        }
    }
    Ok(())
}

/// In ms: the mean shard, the busiest, the serial part, and the busiest one's share of the rest.
fn time_tick(crowd: &mut Crowd) -> Outcome<[f64; 4]> {
    let ms = |time: Duration| time.as_secs_f64() * 1e3;
    crowd.plan();
    let (before, start) = (crowd.world().0.stats(), Instant::now());
    let tick = ms(crowd.tick_in_parts()?);
    let around = ms(start.elapsed()) - tick;
    let after = crowd.world().0.stats();
    let busy: Vec<f64> =
        after.iter().zip(&before).map(|(a, b)| ms(a.busy_time - b.busy_time)).collect();
    let (sum, busiest) = (busy.iter().sum::<f64>(), busy.iter().copied().fold(0.0, f64::max));
    crowd.audit()?;
    Ok([sum / busy.len() as f64, busiest, tick - sum, around * busiest / sum])
}

//! What saving to a folder costs a real-time world, and how long a restore from there takes.

use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use nearcast::__private::workload::{Crowd, Game, Style, Walkers, Workload, median};
use nearcast::{Restore, Store, World};

use crate::markdown::{self, code, count, figure, ms, ms_over};
use crate::measure::{Outcome, WARM_TICKS, cores, millis};

/// A run has this many periods, with a save at the start of every other one.
const PERIODS: usize = 12;

/// Of the periods with a save, or of those without.
#[derive(Default)]
struct Side {
    cpu_ms: Vec<f64>,
    /// For each tick, the time of its busiest shard.
    ticks_ms: Vec<f64>,
    longest_ms: Vec<f64>,
    missed: u64,
}

pub fn run() -> Outcome<()> {
    let figures = [
        "CPU a period, no save",
        "With a save",
        "Usual tick",
        "Longest tick, no save",
        "With a save",
        "Missed ticks, no save",
        "With a save",
        "Bytes an entity",
        "Restore",
    ];
    markdown::head(&["Workload"], &figures);
    measure(Workload::FIELD, Duration::from_millis(50), 20)?;
    // One thread gives all of the commands, and needs a longer tick for these.
    measure(Workload::CONTINENT, Duration::from_millis(400), 5)
}

fn measure(workload: Workload, tick: Duration, period: usize) -> Outcome<()> {
    let shards = cores().min(8);
    let builder = World::builder().shards(shards).tick(tick).frames(true).rebalance(false);
    let game = Game::new(Walkers::new(workload), Style::WALK);
    let (folder, mut world) = (tempfile::tempdir()?, builder.clone().real_time()?);
    let store = Store::builder(folder.path()).open(&mut world, &Restore::new())?;
    let mut crowd = Crowd::new(world, shards, game)?;
    play(&mut crowd, 2 * WARM_TICKS)?;
    let ([mut plain, mut saving], mut size) = (<[Side; 2]>::default(), 0);
    for number in 0..PERIODS {
        let (start, missed) = (ProcessTime::now(), missed_ticks(&crowd));
        let saves = number % 2 == 1;
        if saves {
            store.save(crowd.world_mut())?;
        }
        let side = if saves { &mut saving } else { &mut plain };
        let (ticks_ms, planning) = play(&mut crowd, period)?;
        if saves {
            size = store.wait()?.bytes;
        }
        side.cpu_ms.push(millis(start.elapsed() - planning));
        side.longest_ms.push(ticks_ms.iter().copied().fold(0.0, f64::max));
        side.ticks_ms.extend(ticks_ms);
        side.missed += missed_ticks(&crowd) - missed;
    }
    drop((store, crowd));
    let (start, mut world) = (Instant::now(), builder.real_time()?);
    let store = Store::builder(folder.path()).open(&mut world, &Restore::new())?;
    let restoring = millis(start.elapsed());
    let restored = store.restored().ok_or("there is no save")?;
    let (cpu, usual) = (median(plain.cpu_ms), median(plain.ticks_ms));
    markdown::row([
        code(workload.name),
        ms(cpu),
        ms_over(median(saving.cpu_ms), cpu),
        ms(usual),
        ms_over(median(plain.longest_ms), usual),
        ms_over(median(saving.longest_ms), usual),
        count(plain.missed),
        count(saving.missed),
        figure(size as f64 / restored.entities.len() as f64),
        ms(restoring),
    ]);
    Ok(())
}

fn missed_ticks(crowd: &Crowd) -> u64 {
    crowd.world().0.stats().iter().map(|shard| shard.missed_ticks).sum()
}

/// Gives each tick's time, and the CPU time that making up the moves took.
fn play(crowd: &mut Crowd, ticks: usize) -> Outcome<(Vec<f64>, Duration)> {
    let (mut times, mut planning) = (Vec::new(), Duration::ZERO);
    for _ in 0..ticks {
        let start = ThreadTime::now();
        crowd.plan();
        planning += start.elapsed();
        crowd.tick()?;
        times.push(
            crowd.world().0.stats().iter().map(|it| millis(it.tick_time)).fold(0.0, f64::max),
        );
    }
    Ok((times, planning))
}

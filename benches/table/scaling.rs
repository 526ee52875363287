//! How time and memory grow with shards and with entities.

use std::time::Duration;

use nearcast::__private::workload::{Crowd, Walkers, Workload, median};
use nearcast::{ShardStats, World};

use crate::measure::{Outcome, cores, live_heap};
use crate::plot::{self, Line};
use crate::report::Report;
use crate::report::Target::{self, AtLeast, AtMost};
use crate::{engine, rivals};

/// Wall-clock time from one shard to twice as many as there are cores. A ratio is the speed-up.
pub fn shards(report: &mut Report) -> Outcome<()> {
    let mut lines = Vec::new();
    for workload in [Workload::FIELD, Workload::CONTINENT] {
        let mut points: Vec<(f64, f64)> = Vec::new();
        for shards in
            (0..).map(|power| 1 << power).take_while(|&shards| shards <= 2 * cores().max(2))
        {
            let ms = engine::run(&mut engine::crowd(workload, shards)?)?.wall_ms();
            points.push((shards as f64, ms));
            let has_target = shards == 2 && cores() >= 2;
            let limit = if has_target && workload == Workload::CONTINENT {
                AtMost(50.0)
            } else {
                Target::None
            };
            report.value(
                format_args!("{} on {shards}, wall clock", workload.name),
                ms,
                "ms",
                limit,
            );
            if shards > 1 {
                let target = if has_target { AtLeast(1.7) } else { Target::None };
                report.value("speed-up over one shard", points[0].1 / ms, "times", target);
            }
        }
        lines.push(Line { name: workload.name.into(), points });
    }
    report.plotted(plot::draw(&format!("Wall-clock time on {} cores", cores()), "shards", &lines)?);
    Ok(())
}

/// What sharding itself costs, which is what would limit a host with many cores.
pub fn many_shards(report: &mut Report) -> Outcome<()> {
    let one = engine::single(Workload::CONTINENT)?;
    report.value("continent on 1", one, "ms", Target::None);
    for (shards, target) in [(16, Target::None), (64, AtMost(1.3))] {
        let ms = engine::run(&mut engine::crowd(Workload::CONTINENT, shards)?)?.cpu_ms();
        report.ratio(
            format_args!("continent on {shards}, CPU of all threads"),
            ms,
            "ms",
            one,
            target,
        );
    }
    Ok(())
}

/// CPU milliseconds a tick, and the engine's live heap bytes.
fn time_and_heap(workload: Workload) -> Outcome<(f64, f64)> {
    let before = live_heap();
    let mut crowd = engine::crowd(workload, 1)?;
    let ms = engine::run(&mut crowd)?.cpu_ms();
    Ok((ms, (live_heap() - before - crowd.own_bytes()) as f64))
}

pub fn entities(report: &mut Report) -> Outcome<()> {
    let sizes = [0.1, 1.0, 10.0].map(|scale| Workload::FIELD.scaled(scale));
    let ours = sizes.into_iter().map(time_and_heap).collect::<Outcome<Vec<_>>>()?;
    for (large, pair) in sizes[1..].iter().zip(ours.windows(2)) {
        let what = format!("{} entities over a tenth of them", large.entities());
        report.ratio(format_args!("{what}: time"), pair[1].0, "ms", pair[0].0, AtMost(12.0));
        report.ratio(
            format_args!("{what}: heap"),
            pair[1].1 / 1e6,
            "MB",
            pair[0].1 / 1e6,
            AtMost(10.0),
        );
    }

    let counts = sizes.map(|size| f64::from(size.entities()));
    let line = |name: &str, times: Vec<f64>| Line {
        name: name.into(),
        points: counts.into_iter().zip(times).collect(),
    };
    let mut lines = vec![line("nearcast", ours.iter().map(|&(ms, _)| ms).collect())];
    for (name, run) in [
        ("push to each player", rivals::PUSH),
        ("rescanned view lists", rivals::VIEW_LISTS),
        ("flat_spatial, a query for each block", rivals::PEERS_PER_BLOCK[0].1),
        ("rstar, a query for each block", rivals::PEERS_PER_BLOCK[1].1),
    ] {
        lines.push(line(name, sizes.into_iter().map(run).collect::<Outcome<_>>()?));
    }
    report.plotted(plot::draw("CPU time at the density of field", "entities", &lines)?);
    Ok(())
}

pub fn memory(report: &mut Report, workload: Workload) -> Outcome<()> {
    let bytes = time_and_heap(workload)?.1 / f64::from(workload.entities());
    report.value(
        format_args!("{}: live heap an entity", workload.name),
        bytes,
        "bytes",
        AtMost(200.0),
    );
    Ok(())
}

/// In real time, on no more workers than cores, so that no shard is timed while another has its core.
/// If the crowd's arrival makes shards miss ticks, a world that does not recover goes on missing them.
pub fn rebalance(report: &mut Report) -> Outcome<()> {
    const SHARDS: usize = 4;
    const SETTLING_TICKS: usize = 100;
    const TICKS: usize = 100;
    for (seams, target) in [("fixed", Target::None), ("moving", AtMost(1.3))] {
        let world = World::builder().shards(SHARDS).threads(cores().clamp(2, SHARDS));
        let world = world.rebalance(seams == "moving").frames(true).real_time()?;
        let mut crowd = Crowd::new(world, SHARDS, Walkers::gathered(Workload::CITY, 0.8))?;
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
        let missed_at_first = samples[0].iter().map(|it| it.missed_ticks).max().unwrap_or(0);
        let gain = |count: fn(&ShardStats) -> u64| {
            std::array::from_fn(|it| (count(&samples[TICKS][it]) - count(&samples[0][it])) as f64)
        };
        let ms =
            |shard: usize| samples.iter().map(move |it| it[shard].tick_time.as_secs_f64() * 1e3);
        let times: [f64; SHARDS] = std::array::from_fn(|shard| median(ms(shard).collect()));
        let most = |work: [f64; SHARDS]| work.into_iter().fold(0.0, f64::max);
        let over_mean = |work| most(work) * SHARDS as f64 / work.iter().sum::<f64>();
        let rows = [
            ("the busiest shard's tick", most(times), "ms", Target::None),
            ("its time over the mean", over_mean(times), "times", target),
            (
                "the most bytes sent over the mean",
                over_mean(gain(|it| it.frame_bytes)),
                "times",
                target,
            ),
            ("ticks missed while settling", missed_at_first as f64, "ticks", Target::None),
            ("ticks missed after that", most(gain(|it| it.missed_ticks)), "ticks", AtMost(0.0)),
        ];
        for (what, value, unit, target) in rows {
            report.value(format_args!("{seams} seams: {what}"), value, unit, target);
        }
    }
    Ok(())
}

//! What would limit a host with more cores than this one: the busiest core, and whatever is serial.

use nearcast::__private::workload::{BLOCK, Crowd, Game, Style, Walkers, Workload, median};
use nearcast::Pos;

use crate::engine;
use crate::markdown::{self, code, count, ms};
use crate::measure::{Outcome, WARM_TICKS, millis};

/// The seams find a hot spot in these.
const SETTLING_TICKS: usize = 64;
const TIMED_TICKS: usize = 9;

/// All shards run on one thread, so that each is timed with a core to itself.
pub fn run() -> Outcome<()> {
    let figures = [
        "Cores",
        "All the work",
        "Serial",
        "Mean shard",
        "Busiest shard",
        "Busiest core",
        "Projected tick",
    ];
    markdown::head(&["Workload", "Style"], &figures);
    let (field, siege) = (Workload::FIELD, Workload::SIEGE);
    let middle = Pos::new(field.side / 2, field.side / 2);
    let hot_spot = Walkers::new(field).gathered(siege.players, middle, (siege.side, siege.side));
    let one_row = Walkers::squeezed(Workload::THRONG, BLOCK);
    for (name, game, warm_ticks) in [
        ("`field`", engine::game(field, Style::BATTLE), WARM_TICKS),
        ("`field` with a hot spot", Game::new(hot_spot, Style::BATTLE), SETTLING_TICKS),
        ("`throng`, squeezed into one row", Game::new(one_row, Style::WALK), WARM_TICKS),
        ("`continent`", engine::game(Workload::CONTINENT, Style::WALK), WARM_TICKS),
        ("`continent`", engine::game(Workload::CONTINENT, Style::BATTLE), WARM_TICKS),
    ] {
        for shards in [16, 64] {
            let mut crowd = Crowd::as_if_on(shards, game.clone())?;
            let ticks = (0..warm_ticks + TIMED_TICKS).map(|_| time_tick(&mut crowd, shards));
            let ticks = ticks.collect::<Outcome<Vec<_>>>()?.split_off(warm_ticks);
            let times = (0..6).map(|part| median(ticks.iter().map(|tick| tick[part]).collect()));
            let first = [name.into(), code(game.rules().style), count(shards as u64)];
            markdown::row(first.into_iter().chain(times.map(ms)));
        }
    }
    Ok(())
}

/// One shard's tick, in ms.
struct Load {
    /// What only the shard's own thread can do.
    own: f64,
    jobs: u64,
    /// The mean, with the copying of its frames.
    job: f64,
}

/// One tick's figures in ms, in the order of the columns.
fn time_tick(crowd: &mut Crowd, cores: usize) -> Outcome<[f64; 6]> {
    crowd.plan();
    let (before, jobs_before) = (crowd.world().0.stats(), crowd.jobs()?);
    let laps = crowd.tick()?;
    let (after, jobs_after) = (crowd.world().0.stats(), crowd.jobs()?);
    crowd.audit()?;
    let busy = after.iter().zip(&before).map(|(new, old)| millis(new.busy_time - old.busy_time));
    let (sum, busiest) = (busy.clone().sum::<f64>(), busy.clone().fold(0.0, f64::max));
    let serial = millis(laps.calls + laps.tick) - sum;
    // Each shard and job is given a share of the batches in proportion to its own work.
    let parallel = sum + millis(laps.batches);
    let scale = parallel / sum;
    let loads = busy.zip(jobs_after.iter().zip(jobs_before)).map(|(busy, (new, old))| {
        let (jobs, time) = (new.0 - old.0, millis(new.1 - old.1));
        Load { own: scale * (busy - time), jobs, job: scale * time / jobs.max(1) as f64 }
    });
    let core = busiest_core(&loads.collect::<Vec<_>>(), cores);
    let mean = parallel / after.len() as f64;
    Ok([serial + parallel, serial, mean, scale * busiest, core, serial + core])
}

/// Each shard has a core. Its jobs are there once its own work is done, and each goes to the core that
/// is free first.
fn busiest_core(loads: &[Load], cores: usize) -> f64 {
    let mut free_at: Vec<f64> = loads.iter().map(|load| load.own).collect();
    free_at.resize(cores, 0.0);
    let mut loads: Vec<_> = loads.iter().collect();
    loads.sort_by(|a, b| a.own.total_cmp(&b.own));
    for load in loads {
        for _ in 0..load.jobs {
            if let Some(first) = free_at.iter_mut().min_by(|a, b| a.total_cmp(b)) {
                *first = first.max(load.own) + load.job;
            }
        }
    }
    free_at.into_iter().fold(0.0, f64::max)
}

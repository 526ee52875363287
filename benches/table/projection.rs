//! What would limit a host with more cores than this one: the busiest shard, and whatever is serial.

use nearcast::__private::workload::{Crowd, Game, Style, Walkers, Workload, median};
use nearcast::{Pos, World};

use crate::engine;
use crate::markdown::{self, code, count, ms};
use crate::measure::{Outcome, WARM_TICKS, millis};

/// The seams find a hot spot in these.
const SETTLING_TICKS: usize = 64;
const TIMED_TICKS: usize = 9;

/// All shards run on one thread, so that each is timed with a core to itself.
pub fn run() -> Outcome<()> {
    let figures =
        ["Cores", "All the work", "Serial", "Mean shard", "Busiest shard", "Projected tick"];
    markdown::head(&["Workload", "Style"], &figures);
    let (field, siege) = (Workload::FIELD, Workload::SIEGE);
    let middle = Pos::new(field.side / 2, field.side / 2);
    let hot_spot = Walkers::new(field).gathered(siege.players, middle, (siege.side, siege.side));
    for (name, game, warm_ticks) in [
        ("`field`", engine::game(field, Style::BATTLE), WARM_TICKS),
        ("`field` with a hot spot", Game::new(hot_spot, Style::BATTLE), SETTLING_TICKS),
        ("`continent`", engine::game(Workload::CONTINENT, Style::WALK), WARM_TICKS),
        ("`continent`", engine::game(Workload::CONTINENT, Style::BATTLE), WARM_TICKS),
    ] {
        for shards in [16, 64] {
            let world = World::builder().shards(shards).threads(1).stepped()?;
            let mut crowd = Crowd::new(world, shards, game.clone())?;
            let ticks = (0..warm_ticks + TIMED_TICKS).map(|_| time_tick(&mut crowd));
            let ticks = ticks.collect::<Outcome<Vec<_>>>()?.split_off(warm_ticks);
            let times = (0..5).map(|part| median(ticks.iter().map(|tick| tick[part]).collect()));
            let first = [name.into(), code(game.rules().style), count(shards as u64)];
            markdown::row(first.into_iter().chain(times.map(ms)));
        }
    }
    Ok(())
}

/// One tick's figures in ms, in the order of the columns.
fn time_tick(crowd: &mut Crowd) -> Outcome<[f64; 5]> {
    crowd.plan();
    let before = crowd.world().0.stats();
    let laps = crowd.tick()?;
    let after = crowd.world().0.stats();
    crowd.audit()?;
    let busy = after.iter().zip(&before).map(|(new, old)| millis(new.busy_time - old.busy_time));
    let (sum, busiest) = (busy.clone().sum::<f64>(), busy.fold(0.0, f64::max));
    let serial = millis(laps.calls + laps.tick) - sum;
    // Each shard is given a share of the batches in proportion to its own work.
    let parallel = sum + millis(laps.batches);
    let busiest = parallel * busiest / sum;
    Ok([serial + parallel, serial, parallel / after.len() as f64, busiest, serial + busiest])
}

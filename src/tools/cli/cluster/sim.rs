//! `nearcast cluster sim`.

use std::io::Write;
use std::process::ExitCode;

use serde_json::{Map, Value, json};

use crate::tools::cli::Failure;
use crate::tools::cluster_sim::{Fault, Tally, simulate};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// How many seeds to run
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    seeds: u32,
    /// Also spoil the protocol in several ways, each of which one of the seeds must catch
    #[arg(long)]
    faults: bool,
}

pub(super) fn run(args: Args, as_json: bool) -> Result<ExitCode, Failure> {
    let seeds = u64::from(args.seed)..u64::from(args.seed) + u64::from(args.seeds);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = |thread| {
        let (mut tally, own) = (Tally::new(), seeds.clone().skip(thread).step_by(threads));
        let violations = Vec::from_iter(own.filter_map(|it| simulate(it, None, &mut tally).err()));
        (tally, violations)
    };
    let (mut tally, mut violations) = (Tally::new(), Vec::new());
    std::thread::scope(|scope| {
        for worker in Vec::from_iter((0..threads).map(|it| scope.spawn(move || share(it)))) {
            let (counts, found) = worker.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
            counts.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
            violations.extend(found);
        }
    });
    let catch =
        |fault| seeds.clone().find_map(|it| simulate(it, Some(fault), &mut Tally::new()).err());
    let faults = Fault::ALL.into_iter().filter(|_| args.faults);
    let faults = Map::from_iter(faults.map(|it| (format!("{it:?}"), json!(catch(it)))));

    let mut out = std::io::stdout().lock();
    if as_json {
        let (seeds, violations) = (args.seeds, &violations);
        writeln!(
            out,
            "{}",
            json!({ "seeds": seeds, "happened": tally, "violations": violations, "faults": faults })
        )?;
    } else {
        tally.iter().try_for_each(|(what, count)| writeln!(out, "{count:>10} {what}"))?;
        for (fault, catch) in &faults {
            writeln!(out, "{fault}: {}", catch.as_str().unwrap_or("NOT CAUGHT"))?;
        }
        violations.iter().take(20).try_for_each(|it| writeln!(out, "violation: {it}"))?;
        writeln!(out, "{} seeds, {} violations", args.seeds, violations.len())?;
    }
    let is_sound = violations.is_empty() && !faults.values().any(Value::is_null);
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

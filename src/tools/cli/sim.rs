//! `nearcast sim`: the seeded simulation.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::value_parser;
use serde_json::{Value, json};

use super::{Failure, Progress};
use crate::tools::sim::{Tally, play_script, shrink_seed, simulate};

/// Run real shards on one thread with late, stalled and reordered phases, and check every view
///
/// Each seed makes one small world, and does the same every time. After a violation it prints the
/// seed and a short script that fails in the same way, and the exit status is 1.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The first seed [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many seeds in a row [default: 1 with --seed, else as many as fit in 10 seconds]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    seeds: Option<u64>,
    /// Go on to further seeds for this long
    #[arg(long, value_name = "S", conflicts_with = "seeds", value_parser = value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// Play this script, as a failing seed printed it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "seeds", "seconds"])]
    script: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    if let Some(path) = &args.script {
        return run_script(path, args.json);
    }
    let first = args.seed.unwrap_or_else(|| fastrand::u64(..1 << 48));
    let count = args.seeds.or(args.seed.filter(|_| args.seconds.is_none()).map(|_| 1));
    let (start, time) = (Instant::now(), Duration::from_secs(args.seconds.unwrap_or(10).into()));
    let (mut tally, mut seeds, mut violation) = (Tally::default(), 0, None);
    let mut progress = Progress::new();
    while violation.is_none() && count.map_or_else(|| start.elapsed() < time, |count| seeds < count)
    {
        let seed = first.wrapping_add(seeds);
        match simulate(seed) {
            Ok(covered) => tally.add(&covered),
            Err(fault) => {
                progress.show(format_args!("seed {seed} fails; shrinking it"));
                // A panic has been printed once, which is enough.
                std::panic::set_hook(Box::new(|_| {}));
                let script = shrink_seed(seed).unwrap_or_default();
                drop(std::panic::take_hook());
                violation = Some(format!(
                    "{fault}\nreplay it: nearcast sim --seed {seed}\n\
                     or save these lines, and run: nearcast sim --script FILE\n{}",
                    script.trim_end()
                ));
            }
        }
        seeds += 1;
        progress.show(format_args!("{seeds} seeds, {} migrations", tally.migrations));
    }
    drop(progress);
    let unused = json!(tally.unused_ops());
    let rows = vec![("seed", json!(first)), ("seeds", json!(seeds)), ("unused_ops", unused)];
    conclude(rows, &tally, violation, args.json)
}

fn run_script(path: &Path, as_json: bool) -> Result<ExitCode, Failure> {
    let script = std::fs::read_to_string(path).map_err(|error| error.to_string());
    let played = script.and_then(|script| play_script(&script));
    match played.map_err(|cause| Failure::new(format!("{}: {cause}", path.display())))? {
        Ok(tally) => conclude(Vec::new(), &tally, None, as_json),
        Err(fault) => conclude(Vec::new(), &Tally::default(), Some(fault.to_string()), as_json),
    }
}

/// Prints what a run covered, and how it ended.
pub(super) fn conclude(
    mut rows: Vec<(&str, Value)>,
    tally: &Tally,
    violation: Option<String>,
    as_json: bool,
) -> Result<ExitCode, Failure> {
    rows.extend(tally.rows().into_iter().map(|(name, count)| (name, json!(count))));
    rows.push(("violations", json!(u8::from(violation.is_some()))));
    super::print_rows(rows, as_json)?;
    let Some(violation) = violation else { return Ok(ExitCode::SUCCESS) };
    writeln!(std::io::stderr(), "violation: {violation}")?;
    Ok(ExitCode::FAILURE)
}

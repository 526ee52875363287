//! `nearcast sim`: the seeded simulation.

use std::io::Write;
use std::panic::catch_unwind;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::value_parser;
use serde_json::{Value, json};

use super::{Failure, Progress};
use crate::tools::sim::{Tally, simulate};

/// Run real shards on one thread with late, stalled and reordered phases, and check every view
///
/// Each seed makes one small world, and does the same every time. After a violation the seed is
/// printed, and the exit status is 1.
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
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let first = args.seed.unwrap_or_else(|| fastrand::u64(..1 << 48));
    let count = args.seeds.or(args.seed.filter(|_| args.seconds.is_none()).map(|_| 1));
    let (start, time) = (Instant::now(), Duration::from_secs(args.seconds.unwrap_or(10).into()));
    let (mut tally, mut seeds, mut violation) = (Tally::default(), 0, None);
    let mut progress = Progress::new();
    while violation.is_none() && count.map_or_else(|| start.elapsed() < time, |count| seeds < count)
    {
        let seed = first.wrapping_add(seeds);
        match catch_unwind(|| simulate(seed)).unwrap_or_else(|_| Err("a shard panicked".into())) {
            Ok(covered) => tally.add(&covered),
            Err(fault) => {
                violation = Some(format!("{fault}\nreplay it: nearcast sim --seed {seed}"))
            }
        }
        seeds += 1;
        progress.show(format_args!("{seeds} seeds, {} migrations", tally.migrations));
    }
    drop(progress);
    conclude(vec![("seed", json!(first)), ("seeds", json!(seeds))], &tally, violation, args.json)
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

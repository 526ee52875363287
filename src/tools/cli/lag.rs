//! `nearcast lag`

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::{Failure, Progress, print_rows};
use crate::tools::lag::{Tally, measure};

/// Measure prediction, smooth motion and the clock, through a lagging proxy on loopback
///
/// It runs a server, the proxy and four players of its own. Exits 1 if a frame broke a rule, or a
/// player and the server ended up apart.
#[derive(clap::Args)]
pub(super) struct Args {
    /// How long to play
    #[arg(long, default_value_t = 600, value_name = "S")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// The mean time there and back
    #[arg(long, default_value_t = 150, value_name = "MS")]
    #[arg(value_parser = clap::value_parser!(u64).range(..=500))]
    round_trip: u64,
    /// By how much the delay of each way varies, from least to most
    #[arg(long, default_value_t = 30, value_name = "MS")]
    #[arg(value_parser = clap::value_parser!(u64).range(..=500))]
    jitter: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The value that this share of them do not exceed, to a tenth.
fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let at = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some((10.0 * values[at]).round() / 10.0)
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let link = (Duration::from_millis(args.round_trip), Duration::from_millis(args.jitter));
    let mut progress = Progress::new();
    let show = |played: Duration| {
        progress.show(format_args!("{} of {} s", played.as_secs(), args.seconds));
    };
    let mut it: Tally =
        measure(Duration::from_secs(args.seconds), link, show).map_err(Failure::new)?;
    drop(progress);
    let mut agreements = Vec::from_iter(it.doors.iter().map(|door| door.1));
    let rows = [
        ("frames", json!(it.frames)),
        ("round_trip_ms", json!(quantile(&mut it.round_trips, 0.5))),
        ("key_presses", json!(it.key_presses)),
        ("moved_at_once", json!(it.moved_in_that_frame)),
        ("frames_at_walls", json!(it.frames_at_a_wall)),
        ("corrections", json!(it.corrections)),
        ("doors", json!(it.doors.len())),
        ("corrected_once", json!(it.doors.iter().filter(|door| door.0 == 1).count())),
        ("agreed_p50_ms", json!(quantile(&mut agreements, 0.5))),
        ("agreed_max_ms", json!(quantile(&mut agreements, 1.0))),
        ("disagreements", json!(it.disagreements)),
        ("others_drawn", json!(it.others_drawn)),
        ("backwards", json!(it.backwards)),
        ("jumps", json!(it.jumps)),
        ("standstills", json!(it.standstills)),
        ("clock_p50_ms", json!(quantile(&mut it.clock_errors, 0.5))),
        ("clock_max_ms", json!(quantile(&mut it.clock_errors, 1.0))),
        ("violations", json!(it.violations)),
    ];
    print_rows(rows, args.json)?;
    Ok(if it.violations + it.disagreements == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

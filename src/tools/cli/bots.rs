//! `nearcast bots`: load and check a running server.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::value_parser;
use serde_json::json;

use super::map::{Reading, load_all};
use super::{Context, Failure, Progress};
use crate::map::Map;
use crate::tools::bots::{Bots, Counters, Gait, Options, Report};

/// A million bots' tokens fit.
const TOKEN_FILE_BYTES: u64 = 256 << 20;

/// Connect honest players that walk about and check every frame
///
/// At the end they stand still and check each other: each must hold exactly the bots in its window,
/// where they really are. The exit status is 1 after a violation or a lost connection.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The server's address
    #[arg(long, value_name = "ADDR")]
    connect: String,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    /// How long they walk once all are in
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    seconds: Duration,
    /// A file, folder or pattern of maps that the server has open; repeat it for each [default: the built-in maps]
    #[arg(long, value_name = "PATH")]
    map: Vec<PathBuf>,
    /// A file with one login token a line, one for each bot [default: they are guests]
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// How many threads carry them [default: half the cores, 8 at most]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// The length of a step, if the bot's walk speed allows it
    #[arg(long, value_name = "PX", default_value_t = Gait::default().stride)]
    stride: u32,
    /// The time from one step to the next
    #[arg(long, value_name = "TICKS", default_value_t = Gait::default().every, value_parser = value_parser!(u32).range(1..=100_000))]
    every: u32,
    /// Each heads for a portal, again and again
    #[arg(long)]
    portals: bool,
    /// The server measures distance in straight lines
    #[arg(long)]
    euclidean: bool,
    /// The server caps or filters views, so a bot that is missing from one is no violation
    #[arg(long)]
    partial_views: bool,
    /// The seed for every turn that they take
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, 0 or more")
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let bots = Bots::start(options(&args)?).context("cannot start the bots")?;
    let mut progress = Progress::new();
    bots.walk_for(args.seconds, &AtomicBool::new(false), |counters, walked| {
        let Counters { connected, dropped, moves_seen, violations, .. } = counters;
        progress.show(format_args!(
            "{}/{} s: {connected} connected, {dropped} dropped, {moves_seen} moves seen, \
             {violations} violations",
            walked.as_secs(),
            args.seconds.as_secs(),
        ));
    });
    drop(progress);
    let report = bots.finish();
    if report.counters.connected == 0 {
        let why = report.problems.join("; ");
        return Err(Failure::new(format_args!("no bot got into {}: {why}", args.connect)));
    }
    report.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
    print(&report, args.json).context("cannot print the result")?;
    let Counters { connected, dropped, removed, violations, .. } = report.counters;
    // A game may kick some players. With none left, though, the final check has checked nothing.
    if dropped > removed || dropped == connected {
        tracing::error!("{dropped} of {connected} bots lost their connection");
        return Ok(ExitCode::FAILURE);
    }
    if violations > 0 {
        return Ok(ExitCode::FAILURE);
    }
    // Bots that never moved have checked next to nothing, and must not pass for a clean run.
    if report.counters.steps == 0 && !report.problems.is_empty() {
        return Err(Failure::new("no bot could take a step"));
    }
    Ok(ExitCode::SUCCESS)
}

fn options(args: &Args) -> Result<Options, Failure> {
    let mut options = Options::new(resolve(&args.connect)?, args.count as usize);
    if !args.map.is_empty() {
        let loader = args.reading.over(Map::loader());
        let maps = args.map.iter().map(|path| load_all(&loader, path));
        options.maps = maps.collect::<Result<Vec<_>, _>>()?.concat();
    }
    if let Some(path) = &args.tokens {
        options.tokens =
            read_tokens(path).context(format_args!("cannot read {}", path.display()))?;
        if options.tokens.len() < options.count {
            let (path, found, count) = (path.display(), options.tokens.len(), options.count);
            return Err(Failure::new(format_args!("{path} has {found} tokens for {count} bots")));
        }
    }
    options.threads = args.threads.map_or(options.threads, usize::from);
    options.gait = Gait { stride: args.stride, every: args.every, euclidean: args.euclidean };
    (options.seed, options.partial_views) = (args.seed, args.partial_views);
    options.portals = args.portals;
    Ok(options)
}

fn resolve(name: &str) -> Result<SocketAddr, Failure> {
    let found = name.to_socket_addrs().context(format_args!("{name:?} is no HOST:PORT"))?;
    // `localhost` often lists ::1 first, and the server listens on 127.0.0.1 unless told otherwise.
    found
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| Failure::new(format!("{name:?} has no address")))
}

fn read_tokens(path: &Path) -> std::io::Result<Vec<String>> {
    let file = std::io::Read::take(std::fs::File::open(path)?, TOKEN_FILE_BYTES + 1);
    let text = std::io::read_to_string(file)?;
    if text.len() as u64 > TOKEN_FILE_BYTES {
        return Err(std::io::Error::other(format!("it is over {TOKEN_FILE_BYTES} bytes")));
    }
    Ok(text.trim_start_matches('\u{feff}').split_whitespace().map(str::to_owned).collect())
}

fn print(report: &Report, as_json: bool) -> std::io::Result<()> {
    let counters = report.counters;
    let ms =
        |latency: Option<Duration>| json!(latency.map(|time| time.as_micros() as f64 / 1000.0));
    let rows = [
        ("connected", json!(counters.connected)),
        ("failed", json!(counters.failed)),
        ("dropped", json!(counters.dropped)),
        ("frames", json!(counters.frames)),
        ("bytes", json!(counters.bytes)),
        ("steps", json!(counters.steps)),
        ("moves_seen", json!(counters.moves_seen)),
        ("map_changes", json!(counters.map_changes)),
        ("id_changes", json!(counters.id_changes)),
        ("displaced", json!(counters.displaced)),
        ("corrections", json!(counters.corrections)),
        ("checksums", json!(counters.checksums)),
        ("sightings", json!(report.sightings)),
        ("violations", json!(counters.violations)),
        ("latency_p50_ms", ms(report.latency_p50)),
        ("latency_p99_ms", ms(report.latency_p99)),
        ("portal_p99_ms", ms(report.portal_p99)),
        ("longest_gap_ms", ms(Some(counters.longest_gap))),
    ];
    super::print_rows(rows, as_json)
}

//! `nearcast soak`.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use serde_json::json;

use super::process::StopSignal;
use super::{Context, Failure, Progress};
use crate::tools::bots::{Bots, Counters, Options};

/// The clients come and go in this many groups.
const GROUPS: usize = 10;
/// What the allocator and pools that reach a new peak may add without a leak.
const MEMORY_SLACK_PERCENT: u64 = 5;
/// A sample can catch the admin listener's last connection.
const DESCRIPTOR_SLACK: u64 = 2;

/// Run a server under clients that come and go, and fail if its memory or descriptors grow
///
/// It starts its own `serve` on loopback, with monsters and the admin listener, and replaces a tenth
/// of the clients in each round. The last quarter of the run is compared with the second. Linux only.
#[derive(clap::Args)]
pub(super) struct Args {
    /// How long it runs
    #[arg(long, value_name = "S", default_value = "1200", value_parser = super::bots::seconds)]
    seconds: Duration,
    /// How many clients at once
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u32).range(10..=100_000))]
    clients: u32,
    /// The length of a round
    #[arg(long, value_name = "S", default_value = "1", value_parser = super::bots::seconds)]
    round: Duration,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let (server, stop) =
        (Server::start().context("cannot start a server")?, StopSignal::install()?);
    let sample = || server.sample().context("cannot read the server's use from /proc");
    let idle = sample()?;
    let (mut groups, mut samples) = (VecDeque::<Bots>::new(), Vec::new());
    let (mut total, mut progress, began) = (Counters::default(), Progress::new(), Instant::now());
    for round in 0.. {
        if (began.elapsed() >= args.seconds && samples.len() >= 8) || stop.has_come() {
            break;
        }
        let round_began = Instant::now();
        if let Some(oldest) = (groups.len() == GROUPS).then(|| groups.pop_front()).flatten() {
            // Half vanish in mid-step; half stand still and check each other first.
            total = total + dismiss(oldest, round % 2 == 1);
        }
        let options = Options::new(server.clients, args.clients as usize / GROUPS);
        let group = Bots::start(Options { threads: 1, seed: round, ..options })?;
        group.walk_for(Duration::ZERO, &AtomicBool::new(false), |_, _| {});
        groups.push_back(group);
        server.visit(["/metrics", "/api/maps/meadow/entities"][round as usize % 2])?;
        std::thread::sleep(args.round.saturating_sub(round_began.elapsed()));
        let now = sample()?;
        samples.extend((groups.len() == GROUPS).then_some(now));
        progress.show(format_args!(
            "{}/{} s: {} KiB, {} descriptors, {} clients came and went",
            began.elapsed().as_secs(),
            args.seconds.as_secs(),
            now.rss_kib,
            now.descriptors,
            total.connected,
        ));
    }
    drop(progress);
    total = groups.into_iter().fold(total, |total, group| total + dismiss(group, false));
    let deadline = Instant::now() + Duration::from_secs(20);
    while sample()?.descriptors > idle.descriptors && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
    let after = sample()?;

    let too_short = || Failure::new("it was stopped before there was anything to compare");
    let (early, late) = quarters(&samples).ok_or_else(too_short)?;
    let faults = [
        (memory_grew(early, late), "memory grew"),
        (late.descriptors > early.descriptors + DESCRIPTOR_SLACK, "descriptors grew"),
        (after.descriptors > idle.descriptors, "descriptors outlasted their clients"),
        (total.violations > 0, "a client saw a violation"),
        (total.dropped + total.failed > 0, "a client was dropped or kept out"),
    ];
    let faults: Vec<_> = faults.iter().filter(|fault| fault.0).map(|fault| fault.1).collect();
    let report = json!({
        "seconds": began.elapsed().as_secs(),
        "connections": total.connected,
        "moves_seen": total.moves_seen,
        "violations": total.violations,
        "rss_kib": { "idle": idle.rss_kib, "second_quarter": early.rss_kib, "last_quarter": late.rss_kib },
        "descriptors": {
            "idle": idle.descriptors,
            "second_quarter": early.descriptors,
            "last_quarter": late.descriptors,
            "after": after.descriptors,
        },
        "faults": faults,
    });
    writeln!(io::stdout(), "{report:#}").context("cannot print the result")?;
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Disconnects a group, and logs what went wrong for it.
fn dismiss(group: Bots, checks_first: bool) -> Counters {
    let (counters, problems) = if checks_first {
        let report = group.finish();
        (report.counters, report.problems)
    } else {
        (group.counters(), group.problems())
    };
    problems.iter().for_each(|problem| tracing::warn!("{problem}"));
    counters
}

#[derive(Clone, Copy)]
struct Sample {
    rss_kib: u64,
    descriptors: u64,
}

/// The medians of the second quarter and of the last. The first is for warming up.
fn quarters(samples: &[Sample]) -> Option<(Sample, Sample)> {
    let medians = |samples: &[Sample]| {
        let median = |read: fn(&Sample) -> u64| {
            let mut values: Vec<_> = samples.iter().map(read).collect();
            values.sort_unstable();
            values.get(values.len() / 2).copied()
        };
        Some(Sample {
            rss_kib: median(|it| it.rss_kib)?,
            descriptors: median(|it| it.descriptors)?,
        })
    };
    let quarter = samples.len() / 4;
    medians(&samples[quarter..2 * quarter]).zip(medians(&samples[samples.len() - quarter..]))
}

fn memory_grew(early: Sample, late: Sample) -> bool {
    100 * late.rss_kib > (100 + MEMORY_SLACK_PERCENT) * early.rss_kib
}

/// A `serve` of this same program. Dropping it ends it.
struct Server {
    child: Child,
    clients: SocketAddr,
    admin: SocketAddr,
}

impl Server {
    fn start() -> io::Result<Server> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(["serve", "--listen=127.0.0.1:0", "--admin=0", "--shards=4", "--populate"])
            .args(["--log=warn"])
            .env_clear()
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines());
        let mut address = || {
            let line = lines.next()?.ok()?;
            line.trim_end_matches('/').rsplit([' ', '/']).next()?.parse().ok()
        };
        let Some((clients, admin)) = address().zip(address()) else {
            let _ = (child.kill(), child.wait());
            return Err(io::Error::other("it did not say where it listens"));
        };
        Ok(Server { child, clients, admin })
    }

    fn sample(&self) -> io::Result<Sample> {
        let folder = format!("/proc/{}", self.child.id());
        let status = std::fs::read_to_string(format!("{folder}/status"))?;
        let rss = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        let rss_kib = rss.and_then(|kib| kib.trim().parse().ok());
        Ok(Sample {
            rss_kib: rss_kib.ok_or_else(|| io::Error::other("the server has ended"))?,
            descriptors: std::fs::read_dir(format!("{folder}/fd"))?.count() as u64,
        })
    }

    fn visit(&self, path: &str) -> Result<(), Failure> {
        let fetch = || {
            let (mut stream, mut answer) = (TcpStream::connect(self.admin)?, Vec::new());
            stream.set_read_timeout(Some(Duration::from_secs(60)))?;
            write!(stream, "GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n")?;
            stream.read_to_end(&mut answer)?;
            let is_ok = answer.starts_with(b"HTTP/1.0 200");
            is_ok.then_some(()).ok_or_else(|| io::Error::other("the status is not 200"))
        };
        fetch().context(format_args!("cannot get {path}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn a_slow_leak_is_growth_but_warming_up_and_a_spike_are_not() {
    let grew = |rss_kib: fn(u64) -> u64| {
        let samples = (0..1200).map(|second| Sample { rss_kib: rss_kib(second), descriptors: 0 });
        let (early, late) = quarters(&samples.collect::<Vec<_>>()).unwrap();
        memory_grew(early, late)
    };
    assert!(grew(|second| 20_000 + 2 * second));
    assert!(!grew(|second| 20_000 + 50 * second.min(200)));
    assert!(!grew(|second| if second > 1150 { 90_000 } else { 20_000 }));
}

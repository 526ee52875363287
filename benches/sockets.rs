//! What real sockets cost the server: `cargo bench --bench sockets [-- NAME...]`, on Linux.
//!
//! The server is a child process, so that its CPU time is its own, and the bots are in this one. The
//! names are `floor`, `field`, `gateway`, `idle`, `mischief`, `echo` and `storm`; with none, all run.

#[path = "sockets/floor.rs"]
mod floor;
#[path = "../tests/server/mischief.rs"]
mod mischief;
#[path = "../tests/server/process.rs"]
mod process;
#[path = "sockets/server.rs"]
mod server;
#[path = "sockets/storm.rs"]
mod storm;

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use nearcast::__private::bots::{Bots, Gait, Options, Report};

use mischief::Mischief;
use process::{Process, gateway_command};

/// A stretch of a child's life.
struct Span {
    wall: Duration,
    cpu: Duration,
    ticks: u64,
    bytes: u64,
}

impl Span {
    /// Measures `child` while `during` runs.
    fn of(child: &mut Process, during: impl FnOnce()) -> Span {
        let mut sample = || {
            writeln!(child.child.stdin.as_mut().unwrap()).unwrap();
            let line = child.lines.next().unwrap().unwrap();
            let (ticks, bytes) = line.split_once(' ').unwrap();
            (
                Instant::now(),
                cpu_time(child),
                ticks.parse::<u64>().unwrap(),
                bytes.parse::<u64>().unwrap(),
            )
        };
        let before = sample();
        during();
        let after = sample();
        Span {
            wall: after.0 - before.0,
            cpu: after.1 - before.1,
            ticks: after.2 - before.2,
            bytes: after.3 - before.3,
        }
    }

    fn micros_per_client_tick(&self, clients: usize) -> f64 {
        self.cpu.as_secs_f64() * 1e6 / (self.ticks as f64 * clients as f64)
    }

    fn bytes_per_client_tick(&self, clients: usize) -> u64 {
        self.bytes / (self.ticks * clients as u64)
    }

    fn print(&self, name: &str, clients: usize, tick_ms: u64) {
        let due = self.wall.as_millis() as u64 / tick_ms;
        println!(
            "{name:<9} {clients:>6} clients, {} of {due} ticks of {tick_ms} ms: {:.2} µs of CPU and {} bytes a client and tick",
            self.ticks,
            self.micros_per_client_tick(clients),
            self.bytes_per_client_tick(clients),
        );
    }
}

/// Of all the process's threads, in the kernel too.
fn cpu_time(process: &Process) -> Duration {
    let threads =
        std::fs::read_dir(format!("/proc/{}/task", process.child.id())).expect("this needs Linux");
    let nanos = threads.map(|thread| {
        let line = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        line.split(' ').next().unwrap().parse::<u64>().unwrap()
    });
    Duration::from_nanos(nanos.sum())
}

/// This program again, in another role.
fn child(role: &str, numbers: [u64; 3]) -> Process {
    let mut command = Command::new(std::env::current_exe().unwrap());
    Process::start(
        command
            .args(["--role", role])
            .args(numbers.map(|number| number.to_string()))
            .stdin(Stdio::piped()),
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Direct,
    Gateway,
    Idle,
    Mischief,
}

/// Bots at the density of `field`, and as many NPCs.
fn play(setting: Setting, clients: usize, tick_ms: u64, seconds: u64) -> (Span, Report) {
    let npcs = if setting == Setting::Idle { 0 } else { clients };
    let mut server = child("server", [clients as u64, npcs as u64, tick_ms]);
    let link = server.announced("gateways");
    let gateway = (setting == Setting::Gateway).then(|| Process::start(&mut gateway_command(link)));
    let address = gateway.as_ref().unwrap_or(&server).address;
    let mut options =
        Options { maps: vec![server::map(clients)], threads: 1, ..Options::new(address, clients) };
    if setting == Setting::Idle {
        options.gait = Gait { every: 1_000_000, ..options.gait };
    }
    let bots = Bots::start(options).unwrap();
    let wait = |time| bots.walk_for(time, &AtomicBool::new(false), |_, _| {});
    wait(Duration::from_secs(2));
    let mischief = (setting == Setting::Mischief).then(|| Mischief::start(address));
    let span = Span::of(&mut server, || std::thread::sleep(Duration::from_secs(seconds)));
    mischief.map(Mischief::stop);
    let report = bots.finish();
    assert!(report.problems.is_empty(), "{:?}", report.problems);
    assert_eq!(report.counters.connected, clients as u64);
    (span, report)
}

fn against_the_floor() {
    let (clients, tick_ms) = (5000, 200);
    let (served, _) = play(Setting::Direct, clients, tick_ms, 6);
    served.print("direct", clients, tick_ms);
    let mut bare = child("floor", [clients as u64, served.bytes_per_client_tick(clients), tick_ms]);
    let mut sockets = floor::Clients::connect(bare.address, clients);
    sockets.run(Duration::from_secs(1));
    let floor = Span::of(&mut bare, || sockets.run(Duration::from_secs(6)));
    floor.print("floor", clients, tick_ms);
    let ratio = served.micros_per_client_tick(clients) / floor.micros_per_client_tick(clients);
    println!("direct sockets take {ratio:.2} times the floor");
}

fn field() {
    let (clients, tick_ms) = (10_000, 300);
    let (span, report) = play(Setting::Direct, clients, tick_ms, 9);
    span.print("field", clients, tick_ms);
    println!(
        "{} frames checked, {} violations",
        report.counters.frames, report.counters.violations
    );
}

fn through_a_gateway() {
    let (clients, tick_ms) = (4000, 150);
    let [direct, linked] =
        [("direct", Setting::Direct), ("gateway", Setting::Gateway)].map(|(name, setting)| {
            let (span, _) = play(setting, clients, tick_ms, 6);
            span.print(name, clients, tick_ms);
            span.micros_per_client_tick(clients)
        });
    println!("a gateway link takes {:.2} of the server CPU of direct sockets", linked / direct);
}

fn idle() {
    // Long enough for each client to be pinged once.
    let (span, _) = play(Setting::Idle, 10_000, 50, 30);
    println!(
        "idle       10000 quiet clients: {:.2}% of a core",
        100.0 * span.cpu.div_duration_f64(span.wall)
    );
}

fn beside_mischief() {
    for (name, setting) in [("quiet", Setting::Direct), ("mischief", Setting::Mischief)] {
        let (_, report) = play(setting, 1000, 50, 8);
        let (p50, p99) = (report.latency_p50.unwrap(), report.latency_p99.unwrap());
        println!(
            "{name:<9}   1000 bots, from a step to its echo: median {p50:.1?}, 99th percentile {p99:.1?}"
        );
    }
}

fn echo() {
    let (clients, tick) = (2000, Duration::from_millis(50));
    let (span, report) = play(Setting::Direct, clients, tick.as_millis() as u64, 10);
    let (p50, p99) = (report.latency_p50.unwrap(), report.latency_p99.unwrap());
    println!(
        "echo        2000 bots, from a step to its echo: median {p50:.1?}, 99th percentile {p99:.1?}"
    );
    let rounds = floor::time_writes(clients, span.bytes_per_client_tick(clients) as usize, tick);
    let (median, slowest) = (rounds[rounds.len() / 2], rounds[rounds.len() * 99 / 100]);
    println!("a bare write to each of them: median {median:.1?}, 99th percentile {slowest:.1?}");
    let beyond = p99.saturating_sub(tick);
    println!(
        "beyond a tick, the echo takes {:.2} times the median of those, and {:.2} times their 99th percentile",
        beyond.div_duration_f64(median),
        beyond.div_duration_f64(slowest)
    );
}

fn storm() {
    for has_gateway in [false, true] {
        let mut server = child("storm", [2000, 256, 50]);
        let link = server.announced("gateways");
        storm::run(server, has_gateway.then(|| Process::start(&mut gateway_command(link))), 2000);
    }
}

fn main() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let [flag, role, numbers @ ..] = &args[..]
        && flag == "--role"
    {
        let [clients, size, tick_ms] = [0, 1, 2].map(|at| numbers[at].parse::<usize>().unwrap());
        let serve = match role.as_str() {
            "floor" => floor::serve,
            "storm" => storm::serve,
            _ => server::serve,
        };
        return serve(clients, size, Duration::from_millis(tick_ms as u64));
    }
    let runs: [(&str, fn()); 7] = [
        ("floor", against_the_floor),
        ("field", field),
        ("gateway", through_a_gateway),
        ("idle", idle),
        ("mischief", beside_mischief),
        ("echo", echo),
        ("storm", storm),
    ];
    for (name, run) in runs {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            run();
        }
    }
}

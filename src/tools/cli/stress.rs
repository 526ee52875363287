//! `nearcast stress`: the simulation's checks on real threads.

use std::num::NonZero;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::value_parser;
use serde_json::json;

use super::sim::conclude;
use super::{Failure, Progress, heap_mb, memory_mb};
use crate::base::limits;
use crate::tools::sim::Fault;
use crate::tools::stress::{Plan, Stress};

/// How often in a run the memory is noted.
const SAMPLES: u32 = 10;
/// The heap swings with every stall, so each of its samples is the mean of this many looks.
const LOOKS: u32 = 50;

#[derive(Default)]
struct Memory {
    rss_mb: Vec<f64>,
    heap_mb: Vec<f64>,
}

/// Run more shards than cores with crowds on moving seams and injected stalls, and check every view
///
/// The game draws from every op, as in `sim`. The run ends at the first violation, with exit status 1.
#[derive(clap::Args)]
pub(super) struct Args {
    /// How long it runs
    #[arg(long, value_name = "S", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// Shards, each with its own thread [default: twice the cores, and at least 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    shards: Option<u8>,
    /// A tick's length
    #[arg(long, value_name = "MS", default_value_t = 10, value_parser = value_parser!(u64).range(1..=1000))]
    tick_ms: u64,
    /// Entities that do nothing but teleport across the seams
    #[arg(long, value_name = "N", default_value_t = 6000, value_parser = value_parser!(u32).range(..=1_000_000))]
    swarm: u32,
    /// Have the seams sweep over the swarm, which then seldom teleports: more migrations a second
    #[arg(long)]
    sweep: bool,
    /// The seed for the commands; the threads' timing differs all the same [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let plan = Plan {
        seed: args.seed.unwrap_or_else(|| fastrand::u64(..1 << 48)),
        shards: args.shards.map_or((2 * cores).clamp(8, limits::SHARDS), usize::from),
        tick: Duration::from_millis(args.tick_ms),
        swarm: args.swarm as usize,
        sweeps: args.sweep,
    };
    let mut stress = Stress::start(plan).map_err(Failure::new)?;
    let mut memory = Memory::default();
    let played = play(&mut stress, Duration::from_secs(args.seconds.into()), &mut memory);
    // Closed maps have no counts.
    let mut tally = stress.coverage();
    let closed = played.and_then(|()| stress.close());
    tally.kinds = stress.coverage().kinds;
    let violation = closed.and_then(|()| stress.stop()).err().map(|fault| fault.to_string());
    let rows = vec![
        ("seed", json!(plan.seed)),
        ("shards", json!(plan.shards)),
        ("unused_ops", json!(tally.unused_ops())),
        ("rss_mb", json!(memory.rss_mb)),
        ("heap_mb", json!(memory.heap_mb)),
    ];
    conclude(rows, &tally, violation, args.json)
}

fn play(stress: &mut Stress, time: Duration, memory: &mut Memory) -> Result<(), Fault> {
    let (start, mut progress) = (Instant::now(), Progress::new());
    let (mut heap, rounded) = (Some(0.0), |mb: f64| (mb * 10.0).round() / 10.0);
    for look in 1..=SAMPLES * LOOKS {
        while start.elapsed() < time * look / (SAMPLES * LOOKS) {
            stress.play()?;
            let (seconds, tally) = (start.elapsed().as_secs(), stress.coverage());
            progress.show(format_args!(
                "{seconds} s: {} migrations, {} seam moves, {} stalls",
                tally.migrations, tally.seam_moves, tally.stalls
            ));
        }
        heap = heap.zip(heap_mb()).map(|(mean, now)| mean + now / f64::from(LOOKS));
        if look.is_multiple_of(LOOKS) {
            memory.rss_mb.extend(memory_mb("VmRSS").map(rounded));
            memory.heap_mb.extend(heap.replace(0.0).map(rounded));
        }
    }
    stress.rest()
}

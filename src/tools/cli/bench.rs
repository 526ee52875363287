//! `nearcast bench`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::{Context, Failure, Progress};
use crate::World;
use crate::tools::workload::{Crowd, Game, Part, Style, Traffic, Walkers, Workload, median};

/// The first views go out, and the buffers grow, before the timing starts.
const WARM_TICKS: u32 = 8;

/// Time a standard workload on the stepped driver, and check a sample of its frames
#[derive(clap::Args)]
pub(super) struct Args {
    /// The map and the crowd
    #[arg(long, ignore_case = true, value_name = "NAME", value_parser = workload_parser())]
    workload: Workload,
    /// What the game does: walk, battle, or any parts joined by +
    #[arg(long, default_value = "walk", value_name = "PARTS", long_help = style_help())]
    style: Style,
    /// Cut the map into this many shards, which run on as many threads as there are cores
    #[arg(long, default_value_t = 1, value_name = "N")]
    shards: usize,
    /// How many ticks to time
    #[arg(long, default_value_t = 60, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    ticks: u32,
    /// Write one player's frames to this file, to time a client with
    #[arg(long, value_name = "FILE")]
    frames: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn workload_parser() -> impl TypedValueParser<Value = Workload> {
    PossibleValuesParser::new(Workload::ALL.map(|workload| workload.name))
        .try_map(|name| Workload::named(&name).ok_or("unknown workload"))
}

fn style_help() -> String {
    let wholes = [("walk", "The game moves everyone"), ("battle", "steps+states+messages+areas")];
    let parts = Part::ALL.iter().map(|part| (part.name(), part.meaning()));
    let lines = wholes.into_iter().chain(parts).map(|(name, text)| format!("\n  {name:12}{text}"));
    format!("What the game does: any of these, joined by +\n{}", lines.collect::<String>())
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let Args { workload, style, shards, ticks, frames, json } = args;
    let mut written = Vec::new();
    let world = World::builder().shards(shards).stepped()?;
    let mut crowd = Crowd::new(world, shards, Game::new(Walkers::new(workload), style))?;
    let (mut times, mut traffic, mut events) = (Vec::new(), Traffic::default(), 0);
    let mut progress = Progress::new();
    for tick in 1..=WARM_TICKS + ticks {
        progress.show(format_args!("tick {tick} of {}", WARM_TICKS + ticks));
        crowd.plan();
        let start = Instant::now();
        crowd.tick()?;
        let elapsed = start.elapsed();
        if let Err(fault) = crowd.audit() {
            drop(progress);
            tracing::error!("tick {tick}: {fault}");
            return Ok(ExitCode::FAILURE);
        }
        if frames.is_some() {
            let own = crowd.world().0.frames().filter(|frame| frame.player() == 0);
            own.for_each(|frame| frame.write_to(&mut written));
        }
        if tick > WARM_TICKS {
            times.push(elapsed.as_secs_f64() * 1e3);
            traffic += crowd.traffic()?;
            events += crowd.events().len() as u64;
        }
    }
    drop(progress);
    if let Some(path) = frames {
        std::fs::write(&path, written).context(format_args!("cannot write {}", path.display()))?;
    }

    let round = |value: f64, scale: f64| (value * scale).round() / scale;
    let worst = round(times.iter().copied().fold(0.0, f64::max), 1e4);
    let ms = round(median(times), 1e4);
    let [moves, states, messages, bytes, events] =
        [traffic.moves, traffic.states, traffic.messages, traffic.bytes, events]
            .map(|total| total / u64::from(ticks));
    let kbit = round(workload.kbit_per_client(bytes), 1e1);
    let peak = super::memory_mb("VmHWM").map(|mb| round(mb, 1e1));
    let report = if json {
        let report = json!({
            "workload": workload.name, "style": style.to_string(), "shards": shards, "ticks": ticks,
            "ms_per_tick": ms, "worst_ms": worst, "moves_per_tick": moves, "bytes_per_tick": bytes,
            "states_per_tick": states, "messages_per_tick": messages, "events_per_tick": events,
            "kbit_per_s_per_client": kbit, "peak_rss_mb": peak,
        });
        report.to_string()
    } else {
        let peak = peak.map_or("unknown".into(), |mb| format!("{mb} MB"));
        format!(
            "workload     {} ({} players, {} NPCs)\nstyle        {style}\nshards       {shards}\n\
             tick         {ms} ms median, {worst} ms worst of {ticks}\n\
             delivered    {moves} moves, {states} states and {messages} messages a tick\n\
             frames       {bytes} bytes a tick\nevents       {events} a tick\n\
             each client  {kbit} kbit/s\npeak memory  {peak}",
            workload.name, workload.players, workload.npcs,
        )
    };
    writeln!(stdout(), "{report}")?;
    Ok(ExitCode::SUCCESS)
}

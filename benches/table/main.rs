//! `cargo bench --bench table [-- SECTION...]` prints the tables of `docs/performance.md`, and draws
//! its plots. `benches/README.md` lists the sections.

mod additions;
mod engine;
mod features;
mod headline;
mod lateness;
mod markdown;
mod measure;
mod plot;
mod projectiles;
mod projection;
mod query;
mod replicon;
mod rivals;
mod saves;
mod scaling;
mod seams;
mod worlds;

use std::alloc::System;
use std::process::ExitCode;
use std::time::Instant;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use measure::Outcome;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

type Section = fn() -> Outcome<()>;

const SECTIONS: [(&str, Section); 15] = [
    ("headline", headline::run),
    ("replicon", replicon::run),
    ("features", features::run),
    ("additions", additions::run),
    ("throng", features::throng),
    ("entities", scaling::entities),
    ("shards", scaling::shards),
    ("projection", projection::run),
    ("late", lateness::run),
    ("seams", seams::run),
    ("saves", saves::run),
    ("idle", worlds::idle),
    ("monsters", worlds::monsters),
    ("projectiles", projectiles::run),
    ("query", query::run),
];

fn main() -> ExitCode {
    let (flags, wanted): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("error: no section is called {unknown:?}; there are {}", names.join(", "));
        return ExitCode::from(2);
    }
    // `cargo test --all-targets` runs this too, without the flag and without optimisation.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("## {name}\n");
            let start = Instant::now();
            if let Err(error) = section() {
                eprintln!("error: {name}: {error}");
                return ExitCode::FAILURE;
            }
            println!();
            eprintln!(
                "{name} took {:.0} s on {} cores\n",
                start.elapsed().as_secs_f64(),
                measure::cores()
            );
        }
    }
    ExitCode::SUCCESS
}

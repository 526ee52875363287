//! `cargo bench --bench table [-- SECTION...]` prints every figure beside its target, as Markdown,
//! and draws the plots. `benches/README.md` says what is measured, and how.

mod engine;
mod external;
mod fanout;
mod features;
mod measure;
mod plot;
mod projection;
mod report;
mod rivals;
mod scaling;
mod worlds;

use std::alloc::System;
use std::process::ExitCode;

use nearcast::__private::workload::Workload;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use measure::Outcome;
use report::Report;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

type Section = fn(&mut Report) -> Outcome<()>;

const SECTIONS: [(&str, Section); 17] = [
    ("room", fanout::room),
    ("field", fanout::field),
    ("city", fanout::city),
    ("siege", fanout::siege),
    ("continent", fanout::continent),
    ("replicon", fanout::replicon),
    ("throng", features::throng),
    ("rules", features::rules),
    ("query", features::query),
    ("shards", scaling::shards),
    ("many-shards", scaling::many_shards),
    ("projection", projection::run),
    ("entities", scaling::entities),
    ("memory", |report| scaling::memory(report, Workload::CONTINENT)),
    ("rebalance", scaling::rebalance),
    ("monsters", worlds::monsters),
    ("instances", worlds::instances),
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
    let mut report = Report::start();
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            report.section(name);
            if let Err(error) = section(&mut report) {
                eprintln!("error: {name}: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    report.finish();
    ExitCode::SUCCESS
}

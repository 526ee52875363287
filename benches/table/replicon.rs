//! The engine beside `bevy_replicon`, which is a program of its own.

use std::ffi::OsStr;
use std::process::Command;

use nearcast::__private::workload::{Style, Workload};

use crate::engine;
use crate::markdown::{self, count, ms, ms_over};
use crate::measure::Outcome;

const VARIABLE: &str = "NEARCAST_REPLICON";

/// It fills a tick long before `field` is reached, so this is `field` scaled down.
pub fn run() -> Outcome<()> {
    let Some(program) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else {
        println!("Skipped: {VARIABLE} is not set. See benches/README.md.");
        return Ok(());
    };
    markdown::head(&[], &["Players", "nearcast", "`bevy_replicon`"]);
    for scale in [0.05, 0.1] {
        let workload = Workload::FIELD.scaled(scale);
        let (ours, theirs) = (engine::single(workload, Style::WALK)?, time(&program, scale)?);
        markdown::row([count(workload.players), ms(ours), ms_over(theirs, ours)]);
    }
    Ok(())
}

/// The first number that the program prints is its milliseconds a tick.
fn time(program: &OsStr, scale: f64) -> Outcome<f64> {
    let run = Command::new(program)
        .args([Workload::FIELD.name, &scale.to_string()])
        .output()
        .map_err(|error| format!("{VARIABLE}: {error}"))?;
    let text = String::from_utf8_lossy(&run.stdout);
    let time =
        text.split_whitespace().find_map(|word| word.parse().ok()).filter(|_| run.status.success());
    let complaint = || format!("{VARIABLE} gave no time: {}", String::from_utf8_lossy(&run.stderr));
    Ok(time.ok_or_else(complaint)?)
}

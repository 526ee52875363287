//! Contenders that are programs of their own. Each is run if a variable gives its path.

use std::process::Command;

use crate::measure::Outcome;

pub const LAB: &str = "NEARCAST_LAB";
pub const REPLICON: &str = "NEARCAST_REPLICON";

/// Runs the program that `variable` names, and gives the first number that it prints: its
/// milliseconds a tick.
pub fn time(variable: &str, args: [&str; 2]) -> Outcome<Option<f64>> {
    let Some(program) = std::env::var_os(variable).filter(|path| !path.is_empty()) else {
        return Ok(None);
    };
    let run = Command::new(program)
        .args(args)
        .output()
        .map_err(|error| format!("{variable}: {error}"))?;
    let text = String::from_utf8_lossy(&run.stdout);
    let ms =
        text.split_whitespace().find_map(|word| word.parse().ok()).filter(|_| run.status.success());
    let complaint = || format!("{variable} gave no time: {}", String::from_utf8_lossy(&run.stderr));
    Ok(Some(ms.ok_or_else(complaint)?))
}

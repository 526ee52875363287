//! What several commands print at their end.

use std::io::Write;

use serde_json::Value;

/// Prints named values as one JSON object, or one a line.
pub(super) fn print_rows<'a>(
    rows: impl IntoIterator<Item = (&'a str, Value)>,
    as_json: bool,
) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    if as_json {
        return writeln!(out, "{}", Value::from_iter(rows));
    }
    rows.into_iter().try_for_each(|(name, value)| writeln!(out, "{name:<15} {value}"))
}

/// The process's memory, where the system tells it as Linux does: `VmRSS` now, `VmHWM` at most.
pub(super) fn memory_mb(key: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

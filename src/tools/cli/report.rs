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

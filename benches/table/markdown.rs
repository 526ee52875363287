//! Tables in the form that `docs/performance.md` has them, printed a row at a time.

/// Starts a table whose columns hold `words`, set to the left, and then `figures`, set to the right.
pub fn head(words: &[&str], figures: &[impl AsRef<str>]) {
    row(words.iter().copied().chain(figures.iter().map(AsRef::as_ref)).map(String::from));
    println!("|{}{}", "---|".repeat(words.len()), "--:|".repeat(figures.len()));
}

pub fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

pub fn code(text: impl std::fmt::Display) -> String {
    format!("`{text}`")
}

/// A whole number, with commas between the thousands.
pub fn count(number: impl Into<u64>) -> String {
    match number.into() {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", count(large / 1000), large % 1000),
    }
}

/// Three significant digits, and at most three decimals.
pub fn figure(value: f64) -> String {
    if value >= 99.95 {
        return count(value.round() as u64);
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(1.0, 3.0);
    format!("{value:.*}", decimals as usize)
}

pub fn ms(value: f64) -> String {
    format!("{} ms", figure(value))
}

pub fn times(ratio: f64) -> String {
    if ratio < 9.95 {
        format!("{ratio:.1}×")
    } else {
        format!("{}×", count(ratio.round() as u64))
    }
}

/// A time, and its ratio to `base`.
pub fn ms_over(value: f64, base: f64) -> String {
    format!("{} ({})", ms(value), times(value / base))
}

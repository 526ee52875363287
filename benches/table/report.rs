//! The table, printed a row at a time.

use std::fmt::Display;

use crate::measure::cores;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Report {
    section: &'static str,
    met: usize,
    missed: usize,
    plots: Vec<String>,
}

/// Three significant digits.
fn figure(value: f64) -> String {
    let decimals =
        if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 5.0) };
    format!("{value:.*}", decimals as usize)
}

impl Report {
    pub fn start() -> Report {
        println!("{} cores. Times are medians; CPU time on one thread unless stated.\n", cores());
        let report = Report { section: "Section", ..Report::default() };
        report.row("What", "Measured", "Ratio", "Target");
        println!("|{0:-<13}|{0:-<60}|{0:->16}:|{0:->9}:|{0:-<26}|", "");
        report
    }

    pub fn section(&mut self, name: &'static str) {
        self.section = name;
    }

    /// A figure that stands alone.
    pub fn value(&mut self, what: impl Display, value: f64, unit: &str, target: Target) {
        let verdict = self.judge(value, &format!(" {unit}"), target);
        self.row(what, &format!("{} {unit}", figure(value)), "", &verdict);
    }

    /// A figure, and its ratio to another. The target is for the ratio.
    pub fn ratio(&mut self, what: impl Display, value: f64, unit: &str, base: f64, target: Target) {
        let (ratio, verdict) = (value / base, self.judge(value / base, "×", target));
        self.row(
            what,
            &format!("{} {unit}", figure(value)),
            &format!("{}×", figure(ratio)),
            &verdict,
        );
    }

    pub fn skipped(&mut self, what: impl Display, why: impl Display) {
        self.row(format_args!("{what}: {why}"), "skipped", "", "");
    }

    pub fn plotted(&mut self, path: String) {
        self.plots.push(path);
    }

    pub fn finish(self) {
        println!("\n{} of {} targets met.", self.met, self.met + self.missed);
        self.plots.iter().for_each(|path| println!("Plot: {path}"));
    }

    fn judge(&mut self, value: f64, unit: &str, target: Target) -> String {
        let (sign, bound, is_met) = match target {
            Target::None => return String::new(),
            Target::AtLeast(bound) => ('≥', bound, value >= bound),
            Target::AtMost(bound) => ('≤', bound, value <= bound),
        };
        *(if is_met { &mut self.met } else { &mut self.missed }) += 1;
        format!("{sign} {bound}{unit}: {}", if is_met { "met" } else { "MISSED" })
    }

    fn row(&self, what: impl Display, value: &str, ratio: &str, target: &str) {
        let (section, what) = (self.section, what.to_string());
        println!("| {section:11} | {what:58} | {value:>15} | {ratio:>8} | {target:24} |");
    }
}

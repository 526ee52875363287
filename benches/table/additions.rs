//! What slots and poses cost in time and in bytes, with and without clients that ask for them.

use nearcast::__private::workload::{Part, Style, Traffic, Workload, median};

use crate::engine;
use crate::markdown::{self, code, figure, ms_over};
use crate::measure::{Outcome, WARM_TICKS};

/// A build without optimisation can only show that the section runs.
const WORKLOADS: &[Workload] =
    if cfg!(debug_assertions) { &[Workload::ROOM] } else { &[Workload::FIELD, Workload::SIEGE] };
/// The styles take turns, so that all meet the same host.
const ROUNDS: usize = 3;
/// In so many, each slot changes once.
const COUNTED_TICKS: usize = 40;

const SLOTS: Style = Style::WALK.with(Part::Slots);
const POSE: Style = Style::WALK.with(Part::Pose);
const STYLES: [Style; 6] = [
    Style::WALK,
    Style::WALK.with(Part::Asking),
    SLOTS,
    SLOTS.with(Part::Asking),
    POSE,
    POSE.with(Part::Asking),
];

pub fn run() -> Outcome<()> {
    markdown::head(
        &["Workload", "Style"],
        &["A tick", "Each client receives", "Added bytes, divided by moves and appears"],
    );
    for &workload in WORKLOADS {
        let mut runs = Vec::new();
        for style in STYLES {
            let mut crowd = engine::crowd(engine::game(workload, style), 1)?;
            // First, so that the bytes of all styles are those of the same ticks.
            engine::traffic(&mut crowd, WARM_TICKS)?;
            runs.push((engine::traffic(&mut crowd, COUNTED_TICKS)?, Vec::new(), crowd));
        }
        for _ in 0..ROUNDS {
            for (_, times, crowd) in &mut runs {
                times.push(engine::run(crowd)?.cpu_ms());
            }
        }
        let (plain_bytes, plain_ms) = (runs[0].0.bytes as f64, median(runs[0].1.clone()));
        for (style, (Traffic { bytes, moves, appears, .. }, times, _)) in STYLES.iter().zip(runs) {
            let rate = figure(workload.kbit_per_client(bytes / COUNTED_TICKS as u64));
            markdown::row([
                code(workload.name),
                code(style),
                ms_over(median(times), plain_ms),
                format!("{rate} kbit/s ({:.2}×)", bytes as f64 / plain_bytes),
                format!("{:.1}", (bytes as f64 - plain_bytes) / (moves + appears) as f64),
            ]);
        }
    }
    Ok(())
}

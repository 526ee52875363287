//! The engine beside the other ways to do its job.

use nearcast::__private::workload::{Style, Traffic, Workload};

use crate::engine;
use crate::markdown::{self, code, ms, ms_over};
use crate::measure::Outcome;
use crate::rivals::{self, COUNTED_TICKS, Runner};

pub fn run() -> Outcome<()> {
    let contenders = ["nearcast", "Plain push", "Best crate, per player", "Best crate, per block"];
    markdown::head(&["Style", "Workload"], &contenders);
    for style in [Style::BATTLE, Style::WALK] {
        for workload in [Workload::ROOM, Workload::FIELD, Workload::CITY, Workload::SIEGE] {
            let mut crowd = engine::crowd(engine::game(workload, style), 1)?;
            engine::traffic(&mut crowd, COUNTED_TICKS.start as usize - 1)?;
            let delivered = engine::traffic(&mut crowd, COUNTED_TICKS.len())?;
            let ours = engine::run(&mut crowd)?.cpu_ms();
            drop(crowd);

            let best = |runners: &[Runner]| -> Outcome<String> {
                let mut best = f64::MAX;
                for runner in runners {
                    let (time, theirs) = runner(engine::game(workload, style))?;
                    check_same(delivered, theirs)?;
                    best = best.min(time);
                }
                Ok(ms_over(best, ours))
            };
            markdown::row([
                code(style),
                code(workload.name),
                ms(ours),
                best(&[rivals::PUSH])?,
                best(&rivals::PER_PLAYER)?,
                best(&rivals::PER_BLOCK)?,
            ]);
        }
    }
    Ok(())
}

/// A frame may leave out the move and the state update of an entity that appears in it, so those
/// two counts may differ by as much as that explains.
fn check_same(ours: Traffic, theirs: Traffic) -> Outcome<()> {
    let exact = |it: Traffic| (it.appears, it.gones, it.messages);
    let is_same = exact(ours) == exact(theirs)
        && ours.moves.abs_diff(theirs.moves) <= ours.appears
        && ours.states.abs_diff(theirs.states) <= ours.appears.min(ours.states / 10);
    if is_same { Ok(()) } else { Err(format!("a rival delivers {theirs:?}, not {ours:?}").into()) }
}

//! Runs a simulation again from its lines.

use fastrand::Rng;

use super::game::Game;
use super::schedule::{Line, Simulation};
use super::{Fault, Tally};
use crate::tools::replay::read_op;

/// Plays a script as a failing seed prints it. The outer error is for one that cannot be read.
pub(crate) fn play_script(script: &str) -> Result<Result<Tally, Fault>, String> {
    play_lines(&Vec::from_iter(script.trim_start_matches('\u{feff}').lines()), &|_| {})
}

/// `rig` may change the game first.
pub(super) fn play_lines(
    lines: &[&str],
    rig: &dyn Fn(&mut Game),
) -> Result<Result<Tally, Fault>, String> {
    let lines = (1..).zip(lines.iter().map(|line| line.trim()));
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let (number, first) = lines.next().ok_or("the script is empty")?;
    let mut simulation = match serde_json::from_str(first) {
        Ok(Line::Sim(setup)) => Simulation::new(&setup, Rng::new())
            .map_err(|error| format!("line {number}: {error}"))?,
        _ => {
            return Err(format!(
                "line {number}: a script starts with a whole `sim` op, as a failing seed prints it"
            ));
        }
    };
    rig(&mut simulation.game);
    for (number, text) in lines {
        let outcome = match serde_json::from_str(text) {
            Ok(Line::Close) => {
                let tally = simulation.game.coverage();
                return Ok(simulation.guard(|it| it.perform(Line::Close)).map(|()| tally));
            }
            Ok(line) => simulation.guard(|it| it.perform(line)),
            Err(_) => match read_op(&simulation.game.world, text) {
                Ok(Some(op)) => simulation.guard(|it| it.command(|game| game.give(op))),
                Ok(None) => Ok(()),
                Err(cause) => return Err(format!("line {number}: {cause}")),
            },
        };
        if let Err(fault) = outcome {
            return Ok(Err(fault));
        }
    }
    Ok(Ok(simulation.game.coverage()))
}

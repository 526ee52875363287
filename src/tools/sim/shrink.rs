//! Cuts a failing run down to the few lines that its fault needs.

use super::Fault;
use super::game::Game;
use super::schedule::{Line, Simulation};
use super::script::play_lines;

/// The most lines that are played in all the attempts, which bounds the time that they take.
const MOST_LINES: usize = 3_000_000;

/// A short script that fails as `seed` does, with its fault in a comment. None if the seed passes.
pub(crate) fn shrink_seed(seed: u64) -> Option<String> {
    shrink(seed, &|_| {})
}

fn shrink(seed: u64, rig: &dyn Fn(&mut Game)) -> Option<String> {
    let (setup, mut simulation) = Simulation::from_seed(seed).ok()?;
    rig(&mut simulation.game);
    simulation.game.script = Some(Vec::new());
    let fault = simulation
        .guard(|it| it.perform(Line::Sim(setup.clone())).and_then(|()| it.play()))
        .err()?;
    let script = simulation.game.script.take()?;
    let lines = Vec::from_iter(script.iter().map(String::as_str));
    let mut shrinker = Shrinker { lines, fault, rig, played: 0 };

    // Whole kinds of line go first: the order of phases, the stalls, and all about one id.
    let ids = (0..setup.ids).rev().map(|id| format!(r#""id":{id},"#));
    for word in [r#""op":"run""#.into(), r#""op":"late""#.into()].into_iter().chain(ids) {
        shrinker.try_without(|_, line| line.contains(&word));
    }
    let mut length = usize::MAX;
    while std::mem::replace(&mut length, shrinker.lines.len()) > length {
        for chunk in (0..=length.ilog2()).rev().map(|power| 1 << power) {
            for start in (0..shrinker.lines.len()).step_by(chunk).rev() {
                shrinker.try_without(|at, _| (start..start + chunk).contains(&at));
            }
        }
    }
    Some(format!("{}\n# {}\n", shrinker.lines.join("\n"), shrinker.fault))
}

struct Shrinker<'a> {
    lines: Vec<&'a str>,
    fault: Fault,
    rig: &'a dyn Fn(&mut Game),
    played: usize,
}

impl Shrinker<'_> {
    /// Drops the lines that `goes` picks, if the rest fail in the same way. The first always stays.
    fn try_without(&mut self, goes: impl Fn(usize, &str) -> bool) {
        let kept = self.lines.iter().enumerate().filter(|&(at, line)| at == 0 || !goes(at, line));
        let lines = Vec::from_iter(kept.map(|it| *it.1));
        if lines.len() < self.lines.len() && self.played < MOST_LINES {
            self.played += lines.len();
            if let Ok(Err(fault)) = play_lines(&lines, self.rig)
                && gist(&fault) == gist(&self.fault)
            {
                (self.lines, self.fault) = (lines, fault);
            }
        }
    }
}

/// A fault without its numbers, and without the details that follow a semicolon.
fn gist(fault: &Fault) -> String {
    fault.to_string().chars().take_while(|&it| it != ';').filter(|it| it.is_alphabetic()).collect()
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The world hides entity 2, and the ledger does not know.
    fn hide(game: &mut Game) {
        game.dress = Box::new(|spawn| if spawn.id == 2 { spawn.layers(0, 1) } else { spawn });
    }

    #[test]
    fn a_failing_seed_shrinks_to_a_short_script_that_fails_again() {
        let scripts = Vec::from_iter((0..20).filter_map(|seed| shrink(seed, &hide)).take(3));
        assert_eq!(scripts.len(), 3);
        for script in scripts {
            let lines = Vec::from_iter(script.lines());
            assert!(lines.len() <= 16, "{script}");
            let fault = play_lines(&lines, &hide).unwrap().unwrap_err();
            assert_eq!(lines[lines.len() - 1], format!("# {fault}"));
            play_lines(&lines, &|_| {}).unwrap().expect("the script is sound without the fault");
        }
    }

    #[test]
    fn a_seeds_whole_script_does_what_the_seed_does() {
        for seed in 0..8 {
            let (setup, mut simulation) = Simulation::from_seed(seed).unwrap();
            simulation.game.script = Some(Vec::new());
            simulation.perform(Line::Sim(setup)).unwrap();
            let (first, script) = (simulation.play().unwrap(), simulation.game.script.unwrap());
            let again = super::super::script::play_script(&script.join("\n")).unwrap().unwrap();
            let counts =
                |it: super::super::Tally| (it.ticks, it.frames, it.messages, it.migrations);
            assert_eq!(counts(first), counts(again));
        }
    }
}

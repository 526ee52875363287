//! What each feature costs, and what caps do for a crowd.

use nearcast::__private::workload::{Part, Style, Workload, median};

use crate::engine;
use crate::markdown::{self, code, figure, ms, ms_over};
use crate::measure::Outcome;

const WORKLOADS: [Workload; 2] = [Workload::FIELD, Workload::SIEGE];

pub fn run() -> Outcome<()> {
    markdown::head(&["Style", "What the game does"], &WORKLOADS.map(|it| code(it.name)));
    // Every row is divided by this, so it is measured more than once.
    let mut plain = Vec::new();
    for workload in WORKLOADS {
        let runs = (0..5).map(|_| engine::single(workload, Style::WALK));
        plain.push(median(runs.collect::<Outcome<_>>()?));
    }
    let words = [code(Style::WALK), "Moves everyone, with no checks".into()];
    markdown::row(words.into_iter().chain(plain.iter().copied().map(ms)));

    let singles = Part::ALL.iter().map(|&part| {
        // Only a checked step can be refused.
        let base =
            if part == Part::Occupancy { Style::WALK.with(Part::Steps) } else { Style::WALK };
        (base.with(part), part.meaning())
    });
    let mixes = [
        (Style::BATTLE, "The first four together"),
        (Style::BATTLE.with(Part::Phases).with(Part::Parties), "The first six together"),
        (Style::WALK.with(Part::Slots).with(Part::Asking), "Slots, which every client gets"),
        (Style::WALK.with(Part::Pose).with(Part::Asking), "Poses, which every client gets"),
    ];
    for (style, meaning) in singles.chain(mixes) {
        let mut cells = vec![code(style), meaning.into()];
        for (workload, &plain) in WORKLOADS.into_iter().zip(&plain) {
            cells.push(match style.has(Part::Watch) && workload.npcs == 0 {
                true => "no NPCs".into(),
                false => ms_over(engine::single(workload, style)?, plain),
            });
        }
        markdown::row(cells);
    }
    Ok(())
}

pub fn throng() -> Outcome<()> {
    /// Level of detail makes ticks differ, so the rate is a mean.
    const TICKS: usize = 16;
    markdown::head(&["Style", "Views"], &["A tick", "Each client receives"]);
    let uncapped = Workload { cap: None, ..Workload::THRONG };
    for style in [Style::WALK, Style::BATTLE] {
        for (views, workload) in
            [("A cap of 150, and level of detail", Workload::THRONG), ("No cap", uncapped)]
        {
            let mut crowd = engine::crowd(engine::game(workload, style), 1)?;
            let time = engine::run(&mut crowd)?.cpu_ms();
            let bytes = engine::traffic(&mut crowd, TICKS)?.bytes / TICKS as u64;
            let rate = format!("{} kbit/s", figure(workload.kbit_per_client(bytes)));
            markdown::row([code(style), views.into(), ms(time), rate]);
        }
    }
    Ok(())
}

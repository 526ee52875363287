//! How time and memory grow with entities, and how time falls with shards.

use nearcast::__private::workload::{BLOCK, Game, Style, Walkers, Workload, median};

use crate::markdown::{self, code, count, figure, ms};
use crate::measure::{Outcome, cores, live_heap, settled_heap};
use crate::plot::{self, Line};
use crate::{engine, rivals};

pub fn entities() -> Outcome<()> {
    markdown::head(&["Workload"], &["Entities", "Players", "A tick", "Heap for each entity"]);
    let sizes = [0.1, 1.0, 10.0].map(|scale| Workload::FIELD.scaled(scale));
    let names = ["A tenth of `field`", "`field`", "Ten times `field`", "`continent`"];
    let mut ours = Vec::new();
    for (name, workload) in names.into_iter().zip(sizes.into_iter().chain([Workload::CONTINENT])) {
        let before = settled_heap();
        let mut crowd = engine::crowd(engine::game(workload, Style::WALK), 1)?;
        let time = engine::run(&mut crowd)?.cpu_ms();
        let _world = crowd.into_world();
        let heap =
            format!("{} bytes", figure((live_heap() - before) / f64::from(workload.entities())));
        markdown::row([
            name.into(),
            count(workload.entities()),
            count(workload.players),
            ms(time),
            heap,
        ]);
        ours.push(time);
    }

    let line = |name: &str, times: Vec<f64>| Line {
        name: name.into(),
        points: sizes.iter().map(|size| f64::from(size.entities())).zip(times).collect(),
    };
    let mut lines = vec![line("nearcast", ours)];
    for (name, run) in [
        ("plain push", rivals::PUSH),
        ("flat_spatial, per block", rivals::PER_BLOCK[0]),
        ("rstar, per block", rivals::PER_BLOCK[1]),
    ] {
        let times = sizes.into_iter().map(|size| Ok(run(engine::game(size, Style::WALK))?.0));
        lines.push(line(name, times.collect::<Outcome<_>>()?));
    }
    plot::draw("CPU time at the density of field", "entities", &lines)
}

/// Wall-clock time on 1, 2, 4… shards, up to one for each core.
pub fn shards() -> Outcome<()> {
    let counts: Vec<usize> =
        (0..8).map(|power| 1 << power).take_while(|&shards| shards <= cores().max(2)).collect();
    let title = |&shards: &usize| format!("{shards} shard{}", if shards > 1 { "s" } else { "" });
    markdown::head(&["Workload", "Style"], &counts.iter().map(title).collect::<Vec<_>>());
    let one_row = Game::new(Walkers::squeezed(Workload::THRONG, BLOCK), Style::WALK);
    for (name, game, rounds) in [
        ("`field`", engine::game(Workload::FIELD, Style::WALK), 5),
        ("`field`", engine::game(Workload::FIELD, Style::BATTLE), 5),
        ("`continent`", engine::game(Workload::CONTINENT, Style::WALK), 1),
        ("`throng`, squeezed into one row of blocks", one_row, 1),
    ] {
        // The counts take turns, so that a change in the host's speed meets them all.
        let mut runs = vec![Vec::new(); counts.len()];
        for _ in 0..rounds {
            for (&shards, times) in counts.iter().zip(&mut runs) {
                times.push(engine::run(&mut engine::crowd(game.clone(), shards)?)?.wall_ms());
            }
        }
        let times: Vec<f64> = runs.into_iter().map(median).collect();
        let faster = |&time: &f64| format!("{} ({:.2}× as fast)", ms(time), times[0] / time);
        let first = [name.into(), code(game.rules().style), ms(times[0])];
        markdown::row(first.into_iter().chain(times[1..].iter().map(faster)));
    }
    Ok(())
}

//! An area query, beside those of the spatial crates.

use nearcast::__private::workload::{BLOCK, Style, Workload};
use nearcast::{Kinds, Pos, Shape};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::engine;
use crate::markdown::{self, figure, times};
use crate::measure::{Outcome, cpu_ms};

pub fn run() -> Outcome<()> {
    const RADIUS: i32 = 300;
    let mut crowd = engine::crowd(engine::game(Workload::FIELD, Style::WALK), 1)?;
    engine::run(&mut crowd)?;
    let positions = crowd.game().walkers().positions();
    let centres = &positions[..Workload::FIELD.players as usize];
    // Gives the nanoseconds a query, and the sum of the ids that all of them found.
    let time = |sum_ids: &dyn Fn(Pos) -> u64| {
        let sweep = || centres.iter().map(|&centre| sum_ids(centre)).sum::<u64>();
        (cpu_ms(sweep) * 1e6 / centres.len() as f64, sweep())
    };

    let (world, map) = crowd.world();
    let query = world.query(map)?;
    let (ours, our_sum) = time(&|centre| {
        let mut sum = 0;
        query.for_each_within(Shape::circle(centre, RADIUS as u32), Kinds::ALL, |found| {
            sum += found.id()
        });
        sum
    });

    let wide = |pos: Pos| [pos.x, pos.y].map(i64::from);
    let tree = RTree::bulk_load(
        (0..).zip(positions).map(|(id, &pos)| GeomWithData::new(wide(pos), id)).collect(),
    );
    let rstar = time(&|centre| {
        tree.locate_within_distance(wide(centre), i64::from(RADIUS).pow(2))
            .map(|entry| entry.data)
            .sum::<u64>()
    });

    let float = |pos: Pos| [pos.x as f32, pos.y as f32];
    let mut grid = flat_spatial::Grid::<u64, [f32; 2]>::new(BLOCK);
    for (id, &pos) in (0..).zip(positions) {
        grid.insert(float(pos), id);
    }
    // Its circle leaves the edge out; this much more takes the edge in, and nothing beyond.
    let radius = RADIUS as f32 + 0.001;
    let flat = time(&|centre| {
        let handles = grid.query_around(float(centre), radius);
        handles.filter_map(|(handle, _)| grid.get(handle)).map(|(_, id)| id).sum()
    });

    let mut cells = vec!["A 300 px circle on `field`".into(), format!("{} ns", figure(ours))];
    for (peer, (ns, sum)) in [("rstar", rstar), ("flat_spatial", flat)] {
        if sum != our_sum {
            return Err(format!("{peer} and the engine found different entities").into());
        }
        cells.push(format!("{} ns ({})", figure(ns), times(ns / ours)));
    }
    markdown::head(&["Query"], &["nearcast", "`rstar`", "`flat_spatial`"]);
    markdown::row(cells);
    Ok(())
}

//! What caps, rules of visibility and queries cost.

use nearcast::__private::workload::{BLOCK, Workload};
use nearcast::{Kinds, Pos, Shape};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::engine;
use crate::measure::{Outcome, cpu_ms};
use crate::report::Report;
use crate::report::Target::{self, AtLeast, AtMost};

pub fn throng(report: &mut Report) -> Outcome<()> {
    let mut crowd = engine::crowd(Workload::THRONG, 1)?;
    let ms = engine::run(&mut crowd)?.cpu_ms();
    report.value("a tick, the 20 nearest never late", ms, "ms", AtMost(50.0));
    // Level of detail makes ticks differ, so the rate is a mean.
    const TICKS: u64 = 16;
    let mut bytes = 0;
    for _ in 0..TICKS {
        crowd.plan();
        crowd.tick()?;
        bytes += crowd.traffic()?.bytes;
    }
    report.value(
        "each client",
        Workload::THRONG.kbit_per_client(bytes / TICKS),
        "kbit/s",
        AtMost(64.0),
    );
    Ok(())
}

pub fn rules(report: &mut Report) -> Outcome<()> {
    let plain = engine::single(Workload::CITY)?;
    report.value("city with no rule", plain, "ms", Target::None);
    let mut crowd = engine::crowd(Workload::CITY, 1)?;
    crowd.add_rules()?;
    let ruled = engine::run(&mut crowd)?.cpu_ms();
    report.ratio("city, 5% hidden, all in pinned parties of five", ruled, "ms", plain, AtMost(2.0));
    Ok(())
}

pub fn query(report: &mut Report) -> Outcome<()> {
    const RADIUS: i32 = 300;
    let mut crowd = engine::crowd(Workload::FIELD, 1)?;
    engine::run(&mut crowd)?;
    let positions = crowd.walkers().positions();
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
    report.value("nearcast, a 300 px circle on field", ours, "ns", Target::None);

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

    for (peer, (ns, sum)) in [("rstar", rstar), ("flat_spatial", flat)] {
        if sum != our_sum {
            return Err(format!("{peer} and the engine found different entities").into());
        }
        report.ratio(peer, ns, "ns", ours, AtLeast(1.0));
    }
    Ok(())
}

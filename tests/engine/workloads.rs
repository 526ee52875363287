//! The benchmarks' workloads do what they are said to, and their audit can fail.

use std::collections::HashMap;

use nearcast::__private::workload::{Crowd, Walkers, Workload, check_view, in_view};
use nearcast::World;

fn run(workload: Workload, shards: usize, has_rules: bool) -> u64 {
    let world = World::builder().shards(shards).stepped().unwrap();
    let mut crowd = Crowd::new(world, shards, Walkers::new(workload)).unwrap();
    if has_rules {
        crowd.add_rules().unwrap();
    }
    for _ in 0..8 {
        crowd.plan();
        crowd.tick().unwrap();
        crowd.audit().unwrap();
    }
    crowd.traffic().unwrap().moves
}

#[test]
fn room_and_a_small_siege_deliver_their_stated_moves() {
    assert!((3800..4600).contains(&run(Workload::ROOM, 3, false)));
    assert_eq!(run(Workload { players: 200, ..Workload::SIEGE }, 2, false), 200 * 50);
}

#[test]
fn rules_add_to_a_city_and_caps_take_from_a_throng() {
    let city = Workload::CITY.scaled(0.03);
    assert_ne!(run(city, 2, true), run(city, 2, false));
    assert!(run(Workload::THRONG.scaled(0.03), 2, false) <= 300 * 151 / 4);
}

#[test]
fn the_audit_catches_a_missing_a_misplaced_and_a_stray_entity() {
    let walkers = Walkers::new(Workload::ROOM);
    let others = (0..).zip(walkers.positions().iter().copied()).skip(1);
    let (seen, unseen): (HashMap<_, _>, HashMap<_, _>) =
        others.partition(|&(_, pos)| in_view(walkers.positions()[0], pos));
    let passes = |held: &HashMap<_, _>| check_view(&walkers, 0, held, |_| true, &[]).is_ok();
    assert!(passes(&seen));
    let (mut misplaced, mut stray) = (seen.clone(), seen.clone());
    misplaced.values_mut().next().unwrap().x += 1;
    stray.extend(unseen.into_iter().take(1));
    let missing = seen.into_iter().skip(1).collect();
    assert_eq!([&missing, &misplaced, &stray].map(passes), [false; 3]);
}

//! A map falls asleep while someone gives it work.

use std::sync::Arc;

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use nearcast::probe::{Sleep, Voter};

use super::{explore, spawn};

#[test]
fn a_shard_that_falls_asleep_as_work_comes_is_woken() {
    explore(None, || {
        // The flag stands for a command in its queue.
        let (sleep, has_work) = (Arc::new(Sleep::new(1)), Arc::new(AtomicBool::new(false)));
        let (shared, work) = (Arc::clone(&sleep), Arc::clone(&has_work));
        let shard = spawn(move || Voter::new(0).vote(&shared, || !work.load(Relaxed)));
        has_work.store(true, Relaxed);
        sleep.ring();
        assert!(!shard.join().unwrap() || sleep.answer(0), "it sleeps on its work");
    });
}

#[test]
fn no_shard_stays_in_bed_once_its_map_is_awake() {
    explore(Some(3), || {
        let sleep = Arc::new(Sleep::new(2));
        let mut first = Voter::new(0);
        assert!(!first.vote(&sleep, || true) && Voter::new(1).vote(&sleep, || true));
        let shared = Arc::clone(&sleep);
        // It has yet to learn that the map is asleep, so it runs another tick.
        let shard = spawn(move || {
            shared.answer(0);
            first.vote(&shared, || true)
        });
        sleep.ring();
        assert!(!shard.join().unwrap() || sleep.answer(0), "it sleeps alone");
        assert!(sleep.answer(1));
    });
}

#[test]
fn the_worker_knows_by_the_time_that_either_of_two_rings_returns() {
    explore(Some(3), || {
        let sleep = Arc::new(Sleep::new(1));
        assert!(Voter::new(0).vote(&sleep, || true));
        let shared = Arc::clone(&sleep);
        let other = spawn(move || shared.ring());
        sleep.ring();
        assert!(sleep.answer(0), "the next tick would pass the map by");
        other.join().unwrap();
    });
}

#[test]
fn a_tick_that_a_shard_got_up_for_is_never_taken_as_slept_through() {
    explore(None, || {
        let sleep = Arc::new(Sleep::new(1));
        assert!(Voter::new(0).vote(&sleep, || true));
        sleep.lie_down(0);
        let shared = Arc::clone(&sleep);
        let worker = spawn(move || {
            shared.pass(0, 1);
            shared.get_up(0);
            shared.pass(0, 2);
        });
        assert_ne!(sleep.slept_through(0), Some(2));
        worker.join().unwrap();
    });
}

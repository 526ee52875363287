//! The stepped driver's threads, at work on borrowed memory.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use nearcast::probe::Crew;

use super::explore;
use super::plain::Plain;

/// Has the crew add a borrowed number to each of three items, and changes that number in between.
fn add_up(threads: usize, rounds: u64) {
    let mut crew = Crew::new(threads).unwrap();
    let (addend, mut items) = (Plain::new(0), [0, 10, 20].map(Plain::new));
    let mut sum = 0;
    for round in 1..=rounds {
        addend.write(round);
        crew.for_each(&mut items, |_, item| item.write(item.read() + addend.read()));
        sum += round;
        assert_eq!(items.each_ref().map(Plain::read), [sum, 10 + sum, 20 + sum]);
    }
    addend.write(0);
}

#[test]
fn a_crew_sees_each_rounds_input_and_its_caller_sees_each_result() {
    explore(Some(2), || add_up(2, 2));
}

#[test]
fn a_crews_caller_waits_for_the_last_of_its_helpers() {
    explore(Some(1), || add_up(3, 1));
}

#[test]
fn a_panic_leaves_a_crews_round_only_when_every_thread_has() {
    for failing in [0, 1] {
        explore(Some(3), move || {
            let (mut crew, mut items) = (Crew::new(2).unwrap(), [0, 0].map(Plain::new));
            let work = |index, item: &mut Plain| {
                item.write(1);
                if index == failing {
                    resume_unwind(Box::new(index));
                }
            };
            let ended = catch_unwind(AssertUnwindSafe(|| crew.for_each(&mut items, work)));
            assert_eq!(items.each_ref().map(Plain::read), [1, 1], "a helper is still at work");
            assert_eq!(ended.unwrap_err().downcast_ref(), Some(&failing));
        });
    }
}

#[test]
fn after_a_meeting_each_thread_sees_what_all_did_before_it() {
    explore(Some(3), || {
        let (mut crew, items) = (Crew::new(2).unwrap(), [0, 0].map(Plain::new));
        crew.meet(|index| items[index].write(1), |index| assert_eq!(items[1 - index].read(), 1));
    });
}

#[test]
fn a_panic_before_a_meeting_ends_the_wait_for_it_and_is_the_one_reported() {
    for failing in [0_usize, 1] {
        explore(Some(2), move || {
            let mut crew = Crew::new(2).unwrap();
            let fail = |index| {
                if index == failing {
                    resume_unwind(Box::new(index))
                }
            };
            let ended = catch_unwind(AssertUnwindSafe(|| crew.meet(fail, |_| unreachable!())));
            assert_eq!(ended.unwrap_err().downcast_ref(), Some(&failing));
        });
    }
}

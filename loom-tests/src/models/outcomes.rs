//! Shows that a model's schedules reach the cases that it is about.

use std::collections::BTreeSet;
use std::sync::Mutex;

/// The names of the outcomes seen so far, over all of a model's executions.
pub struct Outcomes(Mutex<BTreeSet<&'static str>>);

impl Outcomes {
    pub const fn new() -> Outcomes {
        Outcomes(Mutex::new(BTreeSet::new()))
    }

    pub fn note(&self, outcome: &'static str) {
        self.0.lock().unwrap().insert(outcome);
    }

    #[track_caller]
    pub fn assert_are<const N: usize>(&self, expected: [&'static str; N]) {
        assert_eq!(*self.0.lock().unwrap(), BTreeSet::from(expected), "the outcomes reached");
    }
}

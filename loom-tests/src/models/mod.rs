mod outcomes;
mod plain;
mod table;

mod crew;
mod handles;
mod jobs;
mod maps;
mod migration;
mod primitives;
mod sleep;
mod snapshot;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A shard's tick needs more than the stack that loom gives a thread.
const STACK_WORDS: usize = 1 << 15;

/// Runs `body` under every schedule with at most `preemptions`, or `LOOM_MAX_PREEMPTIONS` if that is set.
fn explore(preemptions: Option<usize>, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = builder.preemption_bound.or(preemptions);
    builder.max_branches = 10_000;
    let (body, count) = (Arc::new(body), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&count);
    builder.check(move || {
        counted.fetch_add(1, Relaxed);
        let body = Arc::clone(&body);
        spawn(move || body()).join().unwrap();
    });
    println!("{} executions", count.load(Relaxed));
}

fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> loom::thread::JoinHandle<T> {
    loom::thread::Builder::new().stack_size(STACK_WORDS).spawn(work).unwrap()
}

//! The stepped driver's threads, which run borrowed work and wait for more. `std::thread::scope`
//! would start new ones for each phase, at about the cost of a whole small tick.
//!
//! The rules that the `unsafe` blocks cite:
//! 1. `run` does not return or unwind until each helper has counted itself out of the round.
//! 2. A helper follows the job's pointer only between seeing a new round and counting itself out.
//! 3. In `for_each`, thread n touches only the items whose index is n modulo the number of threads.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::sync::primitives::{
    self, AtomicPtr, AtomicU64, AtomicUsize, JoinHandle, Ordering, Thread,
};

/// About 50 µs: longer than the gap between two phases, and much shorter than a tick.
const SPINS: u32 = if cfg!(loom) { 1 } else { 2000 };

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    caller: Thread,
}

#[derive(Default)]
struct Board {
    /// Null tells the helpers to end.
    job: AtomicPtr<Job<'static>>,
    round: CachePadded<AtomicU64>,
    working: CachePadded<AtomicUsize>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

pub(crate) struct Crew {
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
}

fn wait_until(is_ready: impl Fn() -> bool) {
    for _ in 0..SPINS {
        if is_ready() {
            return;
        }
        std::hint::spin_loop();
    }
    while !is_ready() {
        primitives::park();
    }
}

fn help(board: &Board, index: usize) {
    for round in 1.. {
        // Pairs with the Release in `start_round`, so that the job is seen whole.
        wait_until(|| board.round.load(Ordering::Acquire) == round);
        // SAFETY: rules 1 and 2 keep the job, and all that it borrows, alive until the count below.
        let Some(job) = (unsafe { board.job.load(Ordering::Relaxed).as_ref() }) else { return };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (job.work)(index))) {
            *board.panic.lock() = Some(panic);
        }
        let caller = job.caller.clone();
        // Pairs with the Acquire in `run`, so that the caller sees what the work wrote.
        if board.working.fetch_sub(1, Ordering::Release) == 1 {
            caller.unpark();
        }
    }
}

impl Crew {
    /// The caller is one of the `threads`.
    pub(crate) fn new(threads: usize) -> std::io::Result<Crew> {
        let mut crew = Crew { board: Arc::default(), helpers: Vec::new() };
        for index in 1..threads {
            let board = Arc::clone(&crew.board);
            let builder = primitives::Builder::new().name(format!("nearcast-shard-{index}"));
            crew.helpers.push(builder.spawn(move || help(&board, index))?);
        }
        Ok(crew)
    }

    pub(crate) fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Calls `work` on each item. An item always goes to the same thread, whose cache has it.
    pub(crate) fn for_each<T: Send>(
        &mut self,
        items: &mut [T],
        work: impl Fn(usize, &mut T) + Sync,
    ) {
        let (count, threads) = (items.len(), self.threads());
        if count <= 1 || threads == 1 {
            return items.iter_mut().enumerate().for_each(|(index, item)| work(index, item));
        }
        let first = AtomicPtr::new(items.as_mut_ptr());
        self.run(&|thread| {
            for index in (thread..count).step_by(threads) {
                // SAFETY: the index is in bounds, rule 3 makes it this thread's alone, and `T: Send`.
                work(index, unsafe { &mut *first.load(Ordering::Relaxed).add(index) });
            }
        });
    }

    fn run(&mut self, work: &(dyn Fn(usize) + Sync)) {
        let job = Job { work, caller: primitives::current() };
        self.board.working.store(self.helpers.len(), Ordering::Relaxed);
        self.start_round(std::ptr::from_ref(&job).cast_mut().cast());
        let own = catch_unwind(AssertUnwindSafe(|| work(0)));
        wait_until(|| self.board.working.load(Ordering::Acquire) == 0);
        let others = self.board.panic.lock().take();
        if let Some(panic) = own.err().or(others) {
            resume_unwind(panic);
        }
    }

    fn start_round(&self, job: *mut Job<'static>) {
        self.board.job.store(job, Ordering::Relaxed);
        self.board.round.fetch_add(1, Ordering::Release);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.start_round(std::ptr::null_mut());
        for helper in self.helpers.drain(..) {
            let _ = helper.join();
        }
    }
}

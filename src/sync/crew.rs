//! The stepped driver's threads, which run borrowed work and wait for more. `std::thread::scope`
//! would start new ones for each phase, at about the cost of a whole small tick.
//!
//! The rules that the `unsafe` blocks cite:
//! 1. `run` does not return or unwind until each helper has counted itself out of the round.
//! 2. A helper follows the job's pointer only between seeing a new round and counting itself out.
//! 3. In `share`, thread n touches only the items whose index is n modulo the number of threads, and
//!    only the nth of the tools.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::sync::primitives::{
    self, AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, JoinHandle, Ordering, Thread,
};

/// How long a thread looks before it parks. Waking it would take about half as long, and the waits
/// within a small tick are shorter.
const PATIENCE: Duration = Duration::from_micros(300);
/// The looks after which it offers its core to any thread that has none.
const SPINS: u32 = 64;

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

/// What the threads of one round wait for each other with.
pub(crate) struct Round<'a> {
    caller: Thread,
    helpers: &'a [JoinHandle<()>],
    /// All threads' arrivals at all meetings so far.
    arrivals: CachePadded<AtomicUsize>,
    has_failed: AtomicBool,
}

/// What a thread unwinds with when another's panic ends its wait.
struct Abandoned;

impl Round<'_> {
    /// Has each thread that waits look again.
    pub(crate) fn wake_all(&self) {
        self.caller.unpark();
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
    }

    /// Whoever makes `is_ready` true calls `wake_all`.
    pub(crate) fn wait_until(&self, mut is_ready: impl FnMut() -> bool) {
        wait_until(|| {
            if self.has_failed.load(Ordering::Relaxed) {
                resume_unwind(Box::new(Abandoned));
            }
            is_ready()
        });
    }

    /// Waits until every thread has come to its `nth` meeting, from 1. Meanwhile it calls `help`, which
    /// says whether it found something to do.
    pub(crate) fn meet(&self, nth: usize, mut help: impl FnMut() -> bool) {
        let all = nth * (self.helpers.len() + 1);
        // Pairs with the Acquire below, so that each sees what all did before they came.
        if self.arrivals.fetch_add(1, Ordering::Release) + 1 == all {
            self.wake_all();
        }
        let have_all_come = || self.arrivals.load(Ordering::Acquire) >= all;
        while !have_all_come() {
            self.wait_until(|| have_all_come() || help());
        }
    }
}

/// The start of a slice whose items go to several threads.
struct Start<T>(*mut T);

// SAFETY: by rule 3 each item is reached by one thread, and `T: Send`.
unsafe impl<T: Send> Sync for Start<T> {}

impl<T> Start<T> {
    fn get(&self) -> *mut T {
        self.0
    }
}

/// One thread's items.
pub(crate) struct Share<'a, T> {
    first: *mut T,
    indexes: std::iter::StepBy<std::ops::Range<usize>>,
    items: std::marker::PhantomData<&'a mut T>,
}

impl<T> Share<'_, T> {
    /// Each with its index among all the items.
    pub(crate) fn items(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        // SAFETY: the index is in bounds and comes once, rule 3 makes it this thread's alone, and the
        // result borrows `self`.
        self.indexes.clone().map(|index| (index, unsafe { &mut *self.first.add(index) }))
    }
}

fn wait_until(mut is_ready: impl FnMut() -> bool) {
    let mut began = None;
    while !cfg!(loom) && began.is_none_or(|it: Instant| it.elapsed() < PATIENCE) {
        for _ in 0..SPINS {
            if is_ready() {
                return;
            }
            std::hint::spin_loop();
        }
        began.get_or_insert_with(Instant::now);
        std::thread::yield_now();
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
        if items.len() <= 1 {
            return items.iter_mut().for_each(|item| work(0, item));
        }
        self.share(items, &mut vec![(); self.threads()], |mut share, (), _| {
            share.items().for_each(|(index, item)| work(index, item));
        });
    }

    /// Calls `work` once on each of as many threads as there are `tools`: one, or all. A thread gets
    /// its share of the items, as in `for_each`, and a tool of its own.
    pub(crate) fn share<T: Send, U: Send>(
        &mut self,
        items: &mut [T],
        tools: &mut [U],
        work: impl Fn(Share<'_, T>, &mut U, &Round<'_>) + Sync,
    ) {
        let (count, threads) = (items.len(), tools.len());
        assert!(threads == 1 || threads == self.threads(), "a round is for one thread or for all");
        let round = Round {
            caller: primitives::current(),
            helpers: &self.helpers[..threads - 1],
            arrivals: CachePadded::default(),
            has_failed: AtomicBool::new(false),
        };
        let (items, tools) = (Start(items.as_mut_ptr()), Start(tools.as_mut_ptr()));
        let work = |thread| {
            let indexes = (thread..count).step_by(threads);
            let share = Share { first: items.get(), indexes, items: std::marker::PhantomData };
            // SAFETY: the index is in bounds, and rule 3 makes it this thread's alone.
            let tool = unsafe { &mut *tools.get().add(thread) };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(share, tool, &round))) {
                round.has_failed.store(true, Ordering::Relaxed);
                round.wake_all();
                if !panic.is::<Abandoned>() {
                    resume_unwind(panic);
                }
            }
        };
        if threads == 1 { work(0) } else { self.run(&work) }
    }

    fn run(&self, work: &(dyn Fn(usize) + Sync)) {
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

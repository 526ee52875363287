//! The epoch within one execution of a model: the real `crossbeam-epoch`, or for models that it would
//! make too big, a stand-in that frees nothing until the execution ends.

use std::cell::RefCell;
use std::rc::Rc;

use crossbeam_epoch::{Collector, LocalHandle};
use loom::thread::ThreadId;

#[derive(Default)]
struct Execution {
    collector: Option<Collector>,
    handles: Vec<(ThreadId, Rc<LocalHandle>)>,
    retired: Vec<Box<dyn FnOnce()>>,
    on_follow: Option<Rc<dyn Fn(usize)>>,
}

thread_local! {
    /// loom runs all of a model's threads on one real thread, so they share this.
    static EXECUTION: RefCell<Execution> = RefCell::default();
}

/// Runs one execution, which must join its threads, and then frees all that it retired.
pub(crate) fn execute(is_real: bool, body: impl FnOnce()) {
    let collector = is_real.then(Collector::new);
    // What a failed execution left cannot be dropped outside its model.
    struct Forget;
    impl Drop for Forget {
        fn drop(&mut self) {
            std::mem::forget(EXECUTION.take());
        }
    }
    let _forget = Forget;
    EXECUTION.set(Execution { collector, ..Execution::default() });
    body();
    let Execution { collector, handles, retired, .. } = EXECUTION.take();
    retired.into_iter().for_each(|free| free());
    drop((handles, collector));
}

pub(crate) fn on_follow(watch: impl Fn(usize) + 'static) {
    EXECUTION.with_borrow_mut(|execution| execution.on_follow = Some(Rc::new(watch)));
}

pub(crate) fn follow<T>(pointer: *const T) {
    if let Some(watch) = EXECUTION.with_borrow(|execution| execution.on_follow.clone()) {
        watch(pointer.addr());
    }
}

/// None for the stand-in.
pub(crate) struct Guard(Option<crossbeam_epoch::Guard>);

pub(crate) fn pin() -> Guard {
    // Nothing stays borrowed across a call into loom, which may switch threads.
    let Some(collector) = EXECUTION.with_borrow(|it| it.collector.clone()) else {
        return Guard(None);
    };
    let thread = loom::thread::current().id();
    let known = EXECUTION.with_borrow(|it| it.handles.iter().find(|it| it.0 == thread).cloned());
    let (_, handle) = known.unwrap_or_else(|| {
        let new = (thread, Rc::new(collector.register()));
        EXECUTION.with_borrow_mut(|execution| execution.handles.push(new.clone()));
        new
    });
    Guard(Some(handle.pin()))
}

impl Guard {
    pub(crate) fn defer(&self, free: impl FnOnce() + Send + 'static) {
        match &self.0 {
            Some(guard) => guard.defer(free),
            None => EXECUTION.with_borrow_mut(|execution| execution.retired.push(Box::new(free))),
        }
    }

    pub(crate) fn flush(&self) {
        self.0.iter().for_each(crossbeam_epoch::Guard::flush);
    }
}

impl std::ops::Deref for Guard {
    type Target = crossbeam_epoch::Guard;

    #[expect(unsafe_code)]
    fn deref(&self) -> &crossbeam_epoch::Guard {
        // SAFETY: the stand-in frees nothing while the model's threads run.
        self.0.as_ref().unwrap_or(unsafe { crossbeam_epoch::unprotected() })
    }
}

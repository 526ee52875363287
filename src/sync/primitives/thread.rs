//! A stand-in for `std::thread`. loom's own `unpark` orders memory even for a thread that never
//! parks, which would hide a missing Release. This one promises only what the standard library does.

use std::cell::OnceCell;
use std::sync::Arc;

use loom::sync::Notify;

/// A shard's tick, or a panic, needs more than the stack that loom gives a thread.
const STACK_WORDS: usize = 1 << 15;

loom::thread_local! {
    static CURRENT: OnceCell<Thread> = OnceCell::new();
}

#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<Notify>);

impl Thread {
    pub(crate) fn unpark(&self) {
        self.0.notify();
    }
}

pub(crate) fn current() -> Thread {
    CURRENT.with(|current| current.get_or_init(Thread::default).clone())
}

/// May return once with no `unpark`.
pub(crate) fn park() {
    current().0.wait();
}

/// No time passes in a model, so a wake-up that is lost shows as a deadlock.
pub(crate) fn park_timeout(_: std::time::Duration) {
    park();
}

pub(crate) struct Builder(loom::thread::Builder);

impl Builder {
    pub(crate) fn new() -> Builder {
        Builder(loom::thread::Builder::new().stack_size(STACK_WORDS))
    }

    pub(crate) fn name(self, name: String) -> Builder {
        Builder(self.0.name(name))
    }

    pub(crate) fn spawn<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> std::io::Result<JoinHandle<T>> {
        let thread = Thread::default();
        let own = thread.clone();
        let handle = self.0.spawn(move || {
            CURRENT.with(|current| drop(current.set(own)));
            work()
        })?;
        Ok(JoinHandle { handle, thread })
    }
}

pub(crate) struct JoinHandle<T> {
    handle: loom::thread::JoinHandle<T>,
    thread: Thread,
}

impl<T> JoinHandle<T> {
    pub(crate) fn thread(&self) -> &Thread {
        &self.thread
    }

    pub(crate) fn join(self) -> std::thread::Result<T> {
        self.handle.join()
    }
}

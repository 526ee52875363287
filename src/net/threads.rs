//! Threads that wait on sockets, and how they are woken and stopped.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use mio::{Events, Poll, Registry, Token, Waker};

use crate::base::error::{Error, Result};

/// Reaches a [`Reactor`]'s thread from any other.
pub(crate) struct Bell {
    waker: Waker,
    /// Known once it naps.
    thread: OnceLock<Thread>,
    stopping: AtomicBool,
}

impl Bell {
    pub(crate) fn ring(&self) {
        // It fails only once the poll is gone, and then no one waits.
        let _ = self.waker.wake();
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }
}

/// One thread's poll.
pub(crate) struct Reactor {
    poll: Poll,
    bell: Arc<Bell>,
}

impl Reactor {
    /// The token of the event that [`Bell::ring`] makes.
    const BELL: Token = Token(usize::MAX);

    pub(crate) fn new() -> Result<Reactor> {
        let poll = Poll::new().map_err(cannot_start)?;
        let waker = Waker::new(poll.registry(), Reactor::BELL).map_err(cannot_start)?;
        let bell = Bell { waker, thread: OnceLock::new(), stopping: AtomicBool::new(false) };
        Ok(Reactor { poll, bell: Arc::new(bell) })
    }

    pub(crate) fn bell(&self) -> Arc<Bell> {
        Arc::clone(&self.bell)
    }

    pub(crate) fn registry(&self) -> &Registry {
        self.poll.registry()
    }

    /// Waits for sockets, the bell or the timeout. A signal ends the wait with no events.
    pub(crate) fn wait(
        &mut self,
        events: &mut Events,
        timeout: Option<Duration>,
    ) -> io::Result<()> {
        match self.poll.poll(events, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }

    /// Waits for the bell or the timeout, and lets the sockets' events gather.
    pub(crate) fn nap(&self, timeout: Duration) {
        self.bell.thread.get_or_init(thread::current);
        thread::park_timeout(timeout);
    }

    /// Whether [`Threads::stop`] waits for this thread to return.
    pub(crate) fn is_stopping(&self) -> bool {
        // Pairs with the Release in `Threads::stop`.
        self.bell.stopping.load(Ordering::Acquire)
    }
}

pub(crate) fn cannot_start(error: io::Error) -> Error {
    Error::Invalid(format!("cannot start an I/O thread: {error}"))
}

/// The earlier of two timeouts, where none means never.
pub(crate) fn sooner(one: Option<Duration>, other: Option<Duration>) -> Option<Duration> {
    one.into_iter().chain(other).min()
}

/// Threads that stop together, at the latest when this is dropped.
#[derive(Default)]
pub(crate) struct Threads(Vec<(Arc<Bell>, JoinHandle<io::Result<()>>)>);

impl Threads {
    pub(crate) fn spawn(
        &mut self,
        name: String,
        reactor: Reactor,
        run: impl FnOnce(Reactor) -> io::Result<()> + Send + 'static,
    ) -> Result<()> {
        let bell = reactor.bell();
        let handle = thread::Builder::new().name(name).spawn(|| run(reactor));
        self.0.push((bell, handle.map_err(cannot_start)?));
        Ok(())
    }

    pub(crate) fn are_running(&self) -> bool {
        self.0.iter().all(|(_, handle)| !handle.is_finished())
    }

    /// Waits for all to return, and gives the first failure among them.
    pub(crate) fn stop(&mut self) -> Result<()> {
        for (bell, _) in &self.0 {
            bell.stopping.store(true, Ordering::Release);
            bell.ring();
        }
        let mut outcome = Ok(());
        for (_, handle) in self.0.drain(..) {
            let cause = match handle.join() {
                Ok(Ok(())) => continue,
                Ok(Err(error)) => error.to_string(),
                Err(_) => "an I/O thread panicked".to_owned(),
            };
            outcome = outcome.and(Err(Error::Stopped { cause }));
        }
        outcome
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::error!("{error}");
        }
    }
}

//! When and how a lost connection is made again.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use crate::client::connection::ClientError;
use crate::wire::control::CloseCode;

const FIRST_PAUSE_MS: f64 = 100.0;
const LONGEST_PAUSE_MS: f64 = 5000.0;

pub(super) trait Stream: Read + Write + Send {}

impl<S: Read + Write + Send> Stream for S {}

pub(super) type Source<T> = Arc<dyn Fn() -> io::Result<T> + Send + Sync>;
/// A stream, and the token to greet with.
type Dialled = io::Result<(Box<dyn Stream>, String)>;

/// Whether another connection may fare better.
pub(super) fn is_passing(error: &ClientError) -> bool {
    use CloseCode::{Full, Other, Shutdown, Slow, Timeout};
    match error {
        ClientError::Closed(close) => {
            matches!(close.code, Other | Slow | Timeout | Full | Shutdown)
        }
        ClientError::Io(error) => error.kind() != io::ErrorKind::InvalidData,
        ClientError::Disconnected => true,
        ClientError::Limit { .. } => false,
    }
}

/// The time from a loss to the next `enter`.
pub(super) struct Outage {
    pub(super) since: f64,
    failures: i32,
    attempt: Attempt,
}

enum Attempt {
    DueAt(f64),
    Dialling(Receiver<Dialled>),
    GreetedAt(f64),
}

impl Outage {
    pub(super) fn new(now: f64) -> Outage {
        Outage { since: now, failures: 0, attempt: Attempt::DueAt(now) }
    }

    /// The pauses double, and are spread so that a server's clients do not all come back at once.
    pub(super) fn back_off(&mut self, now: f64) {
        let pause = (FIRST_PAUSE_MS * 2f64.powi(self.failures)).min(LONGEST_PAUSE_MS);
        self.attempt = Attempt::DueAt(now + pause * (0.5 + fastrand::f64() / 2.0));
        self.failures = self.failures.saturating_add(1);
    }

    pub(super) fn is_dialling(&self) -> bool {
        matches!(self.attempt, Attempt::Dialling(_))
    }

    pub(super) fn greeted_at(&self) -> Option<f64> {
        if let Attempt::GreetedAt(at) = self.attempt { Some(at) } else { None }
    }

    /// Gives an attempt's outcome once it has one. Dialling and the game's login service may block, so
    /// they have a thread.
    pub(super) fn advance(
        &mut self,
        (dial, token): (&Source<Box<dyn Stream>>, &Source<String>),
        ticket: Option<&str>,
        now: f64,
    ) -> Option<Dialled> {
        match &self.attempt {
            Attempt::DueAt(at) if now >= *at => {
                let (dial, token) = (Arc::clone(dial), Arc::clone(token));
                let (ticket, (sender, receiver)) = (ticket.map(String::from), mpsc::channel());
                let attempt = move || {
                    let token = ticket.map_or_else(|| token(), Ok)?;
                    Ok((dial()?, token))
                };
                self.attempt = Attempt::Dialling(receiver);
                let thread = std::thread::Builder::new().name("nearcast-dial".into());
                thread.spawn(move || drop(sender.send(attempt()))).err().map(Err)
            }
            Attempt::Dialling(receiver) => {
                let dialled = match receiver.try_recv() {
                    Err(TryRecvError::Empty) => return None,
                    other => other.unwrap_or_else(|_| Err(io::Error::other("dialling panicked"))),
                };
                self.attempt = Attempt::GreetedAt(now);
                Some(dialled)
            }
            Attempt::DueAt(_) | Attempt::GreetedAt(_) => None,
        }
    }
}

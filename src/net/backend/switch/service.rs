//! The switch's thread: it admits games, and gives each line its turn.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Token};

use super::line::{Exchange, Line};
use super::trunk::Credentials;
use crate::base::error::Result;
use crate::net::backend::builder::BackendBuilder;
use crate::net::backend::link::{GameLink, GameTerms, Wishes, keep};
use crate::net::backend::owed::LINKS;
use crate::net::backend::reports::NextReport;
use crate::net::directory::{Directory, DirectoryFeed};
use crate::net::live::Live;
use crate::net::session::Secret;
use crate::net::threads::{Reactor, Threads};
use crate::net::transport::{Listener, ReadBuffer, Trust};
use crate::wire::control::CloseCode;
use crate::wire::link_error::LinkError;

const LISTENER: Token = Token(0);
/// Connections that have not shown the secret; likewise closed ones.
const STRANGERS: usize = 64;
/// How long a closed connection is kept for the reason to reach it.
const LINGER: Duration = Duration::from_secs(2);
/// How soon requests that wait are looked at again, and how soon all else is.
const GLANCE: Duration = Duration::from_millis(4);
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// A gateway's listener for games.
pub(crate) struct Switch {
    pub(crate) address: SocketAddr,
    pub(crate) threads: Threads,
    terms: Live<GameTerms>,
    credentials: Live<Credentials>,
}

impl Switch {
    /// `secret` and `trust` are for the hosts.
    pub(crate) fn start(
        settings: &BackendBuilder,
        feed: &DirectoryFeed,
        (secret, trust): (Secret, Option<Trust>),
    ) -> Result<Switch> {
        let ((terms, listener), reactor) = (settings.bind()?, Reactor::new()?);
        let (terms, credentials) = (Live::new(terms), Live::new(Credentials { secret, trust }));
        let (address, mut threads) = (listener.address(), Threads::default());
        let (lines, strangers, closed, memory) = Default::default();
        let service = Service {
            directory: feed.follow(reactor.bell()),
            terms: terms.clone(),
            credentials: credentials.clone(),
            listener,
            buffer: ReadBuffer::new(256 << 10),
            tokens: 0,
            lines,
            strangers,
            closed,
            memory,
        };
        threads.spawn("nearcast-switch".into(), reactor, |reactor| service.run(reactor))?;
        Ok(Switch { address, threads, terms, credentials })
    }

    pub(crate) fn reload(
        &self,
        settings: &BackendBuilder,
        (secret, trust): (Secret, Option<Trust>),
        overlap: Duration,
    ) -> Result<()> {
        let next = settings.terms()?;
        self.terms.update(|terms| terms.followed_by(next, overlap));
        self.credentials.update(|_| Credentials { secret, trust });
        Ok(())
    }
}

struct Service {
    directory: Live<Directory>,
    terms: Live<GameTerms>,
    credentials: Live<Credentials>,
    listener: Listener,
    buffer: ReadBuffer,
    /// The last that was given out.
    tokens: usize,
    /// Oldest first. Of those with one name, only the first has its turn.
    lines: Vec<Line>,
    strangers: VecDeque<GameLink>,
    closed: VecDeque<GameLink>,
    /// By name: the last request that was taken, and the missed events that no game was told of.
    memory: HashMap<Arc<str>, (u64, u64)>,
}

impl Service {
    fn run(mut self, mut reactor: Reactor) -> io::Result<()> {
        self.listener.register(reactor.registry(), LISTENER)?;
        let mut events = Events::with_capacity(256);
        while !reactor.is_stopping() {
            self.turn(&mut reactor, &mut events)?;
        }
        let (shutdown, ends) = (
            LinkError::new(CloseCode::Shutdown, "the gateway is shutting down"),
            Instant::now() + LINGER,
        );
        while !self.lines.is_empty() && Instant::now() < ends {
            self.lines.iter_mut().for_each(|line| line.end_game(&shutdown));
            self.turn(&mut reactor, &mut events)?;
        }
        Ok(())
    }

    fn patience(&self) -> Duration {
        let mut others = self.strangers.iter().chain(&self.closed);
        if others.any(|it| it.connection.is_readable())
            || self.lines.iter().any(|it| it.has_input(&self.terms))
        {
            return Duration::ZERO;
        }
        if self.lines.iter().any(|line| line.has_jobs() || line.game.is_none()) {
            GLANCE
        } else {
            CHECK_EVERY
        }
    }

    fn turn(&mut self, reactor: &mut Reactor, events: &mut Events) -> io::Result<()> {
        reactor.wait(events, Some(self.patience()))?;
        for event in &*events {
            let seated = self.lines.iter_mut().flat_map(|line| {
                let trunks = line
                    .trunks
                    .values_mut()
                    .filter_map(|it| Some((it.token, it.connection.as_mut()?)));
                trunks.chain(line.game.iter_mut().map(|game| (game.token, &mut game.connection)))
            });
            let others = self
                .strangers
                .iter_mut()
                .chain(&mut self.closed)
                .map(|it| (it.token, &mut it.connection));
            // A write fails on a broken connection, which the next read finds too.
            let _ =
                seated.chain(others).find(|it| it.0 == event.token()).map(|it| it.1.ready(event));
        }
        if self.terms.refresh() {
            self.listener.set_tls(self.terms.tls.clone());
        }
        let _ = (self.directory.refresh(), self.credentials.refresh());
        self.admit(reactor);
        let mut exchange = Exchange {
            directory: &self.directory,
            terms: &self.terms,
            credentials: &self.credentials,
            registry: reactor.registry(),
            tokens: &mut self.tokens,
            buffer: &mut self.buffer,
        };
        for index in 0..self.lines.len() {
            let (earlier, [line, ..]) = self.lines.split_at_mut(index) else { break };
            if earlier.iter().all(|it| it.wishes.name != line.wishes.name) {
                if let Some((last_request, missed)) = self.memory.remove(&line.wishes.name) {
                    (line.last_request, line.bulletin.missed) = (last_request, missed);
                }
                line.turn(&mut exchange);
            }
            keep(&mut self.closed, line.former_game.take(), STRANGERS);
        }
        for line in self.lines.extract_if(.., |line| line.is_over()) {
            if self.memory.len() > 16 * LINKS {
                self.memory.clear();
            }
            self.memory.insert(line.wishes.name, (line.last_request, line.bulletin.missed));
        }
        self.closed.retain_mut(|link| link.linger(&mut self.buffer, LINGER));
        Ok(())
    }

    fn admit(&mut self, reactor: &Reactor) {
        for (connection, peer) in std::iter::from_fn(|| self.listener.accept()).take(STRANGERS / 2)
        {
            self.tokens += 1;
            let mut link = GameLink::new(connection, Token(self.tokens), peer.ip().into());
            if link.connection.register(reactor.registry(), link.token).is_ok() {
                keep(&mut self.strangers, Some(link), STRANGERS);
            }
        }
        for mut link in std::mem::take(&mut self.strangers) {
            let greeted = link.greet(&mut self.buffer, &self.terms);
            match greeted
                .and_then(|wishes| wishes.map(|it| self.make_room(it.check(false)?)).transpose())
            {
                Ok(None) => self.strangers.push_back(link),
                Ok(Some(wishes)) => self.lines.push(Line::new(link, wishes)),
                Err(error) => {
                    tracing::debug!("refused a backend: {}", error.text);
                    keep(&mut self.closed, link.close(&mut NextReport::new(), &error), STRANGERS);
                }
            }
        }
    }

    fn make_room(&mut self, wishes: Wishes) -> Result<Wishes, LinkError> {
        let replaced = LinkError::new(CloseCode::Replaced, "another backend has connected");
        self.lines
            .iter_mut()
            .filter(|it| it.wishes.name == wishes.name)
            .for_each(|it| it.end_game(&replaced));
        // Those that have ended stay until their requests are done.
        if self.lines.len() > 4 * LINKS {
            return Err(LinkError::new(CloseCode::Full, "too many backends are connected"));
        }
        Ok(wishes)
    }
}

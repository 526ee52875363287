//! The link's thread: it admits one game at a time, carries out its batches and reports each tick.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Token};

use super::link::{self, GameLink, GameTerms, Wishes};
use super::owed::Owed;
use super::queue::{EventQueue, Posted};
use super::reports::{Ending, NextReport};
use super::requests::{Handler, Progress};
use super::saves::{self, Told};
use crate::base::error::Error;
use crate::base::event::Event;
use crate::net::live::Live;
use crate::net::lobby::gives_way;
use crate::net::threads::Reactor;
use crate::net::transport::{Listener, ReadBuffer};
use crate::wire::control::CloseCode;
use crate::wire::generated::backend::{Request, WelcomeArgs};
use crate::wire::link_error::LinkError;
use crate::world::World;

const LISTENER: Token = Token(0);
/// Connections that have not shown the secret, and refused ones. One gives way to a new one, so
/// that idle strangers cannot keep the game out.
const STRANGERS: usize = 64;
/// How long a refused connection is kept for the reason to reach it; likewise a game at shutdown.
const LINGER: Duration = Duration::from_secs(2);
/// The same for a game that was cut off, which may be paused with a whole backlog to read.
const GAME_LINGER: Duration = Duration::from_secs(60);
const FORMER_GAMES: usize = 2;
/// A report is sent unfinished once it is this long.
const REPORT_BYTES: usize = 1 << 20;
/// How long requests may keep a tick's report waiting, and how soon one that waits is tried again.
const TURN: Duration = Duration::from_millis(2);
const CHECK_EVERY: Duration = Duration::from_millis(250);

/// The connection that has shown the secret.
struct Game {
    link: GameLink,
    report: NextReport,
    wants_moves: bool,
    events_sent: u64,
    events_done: u64,
    saves: Told,
}

impl Game {
    fn send(&mut self, ending: Ending<'_>, terms: &GameTerms) -> Result<(), LinkError> {
        self.link.check_pace(terms)?;
        Ok(self.link.connection.send(self.report.finish(ending))?)
    }

    fn send_if_long(&mut self, terms: &GameTerms) -> Result<(), LinkError> {
        if self.report.len() < REPORT_BYTES { Ok(()) } else { self.send(Ending::default(), terms) }
    }
}

pub(super) struct Service {
    world: World,
    handler: Handler,
    queue: Arc<EventQueue>,
    terms: Live<GameTerms>,
    listener: Listener,
    reactor: Reactor,
    readiness: Events,
    buffer: ReadBuffer,
    game: Option<Game>,
    strangers: VecDeque<GameLink>,
    refused: VecDeque<GameLink>,
    former_games: VecDeque<GameLink>,
    accepted: usize,
    turn_began: Instant,
    /// Since when it has known that it is to stop.
    stop_began: Option<Instant>,
    run: u64,
    last_request: u64,
    /// Events that no game has dealt with or been told of.
    missed: u64,
    owed: Arc<Owed>,
}

impl Service {
    pub(super) fn new(
        world: World,
        handler: Handler,
        (queue, owed): (Arc<EventQueue>, Arc<Owed>),
        terms: Live<GameTerms>,
        mut listener: Listener,
        reactor: Reactor,
    ) -> io::Result<Service> {
        listener.register(reactor.registry(), LISTENER)?;
        let origin = handler.saver.as_ref().and_then(|saver| saver.origin.as_ref());
        let last_request = origin.map_or(0, |origin| origin.saved.request);
        Ok(Service {
            world,
            handler,
            queue,
            owed,
            terms,
            listener,
            reactor,
            readiness: Events::with_capacity(256),
            buffer: ReadBuffer::new(256 << 10),
            game: None,
            strangers: VecDeque::new(),
            refused: VecDeque::new(),
            former_games: VecDeque::new(),
            accepted: 0,
            turn_began: Instant::now(),
            stop_began: None,
            run: getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)),
            last_request,
            missed: 0,
        })
    }

    pub(super) fn run(mut self) -> io::Result<()> {
        let mut batches = Vec::new();
        while !self.reactor.is_stopping() {
            let has_input = self.game.as_ref().is_some_and(|it| it.link.connection.is_readable());
            self.turn(if has_input { Duration::ZERO } else { CHECK_EVERY })?;
            // Here, so that a save holds all of a batch or none of it.
            self.handler.saver.iter().for_each(|saver| saver.save_if_due(&mut self.world));
            let Some(Game { link, .. }) = &mut self.game else { continue };
            let (from, received) = (link.token, link.receive(&mut self.buffer, &mut batches));
            for batch in batches.drain(..) {
                // A game that has ended starts no further batch: its successor has been told which
                // was its last.
                let is_linked = self.game.as_ref().is_some_and(|game| game.link.token == from);
                if is_linked && !self.reactor.is_stopping() {
                    self.carry_out(from, &batch)?;
                }
            }
            self.with_game(from, |_, _| received);
        }
        self.report_tick();
        self.end_game(&LinkError::new(CloseCode::Shutdown, "the server is shutting down"));
        while !self.is_out_of_time()
            && self.former_games.iter().any(|link| link.connection.backlog() > 0)
        {
            self.wait(TURN)?;
        }
        Ok(())
    }

    fn is_out_of_time(&mut self) -> bool {
        self.reactor.is_stopping()
            && self.stop_began.get_or_insert_with(Instant::now).elapsed() >= LINGER
    }

    /// Once begun, a batch is carried out to its end, whatever becomes of its connection. A shutdown
    /// waits for that too, so that the last save holds all of it.
    fn carry_out(&mut self, from: Token, batch: &[u8]) -> io::Result<()> {
        let batch = match link::verified(batch).map_err(LinkError::from) {
            Ok(batch) if batch.hello().is_none() => batch,
            other => {
                let twice =
                    || LinkError::new(CloseCode::Malformed, "only the first batch has a hello");
                self.end_game(&other.err().unwrap_or_else(twice));
                return Ok(());
            }
        };
        self.with_game(from, |game, _| {
            game.events_done = batch.events_done().clamp(game.events_done, game.events_sent);
            Ok(())
        });
        self.game.iter().for_each(|game| self.owed.settle(game.events_done));
        let requests = batch.requests().unwrap_or_default();
        let last = requests.iter().rev().map(|request| request.id()).find(|&id| id != 0);
        self.last_request = last.unwrap_or(self.last_request);
        for request in requests {
            if self.is_out_of_time() {
                return Ok(());
            }
            self.answer(from, request)?;
        }
        if batch.prompt() {
            self.with_game(from, |game, terms| game.send(Ending::default(), terms));
        }
        Ok(())
    }

    /// Waits out a full queue, and a game that is behind with reading its answers.
    fn answer(&mut self, from: Token, request: Request<'_>) -> io::Result<()> {
        if self.turn_began.elapsed() > TURN {
            self.turn(Duration::ZERO)?;
        }
        let mut progress = Progress::default();
        while !self.is_out_of_time() {
            let backlog = self.game.as_ref().map_or(0, |game| game.link.connection.backlog());
            if backlog <= self.terms.backlog_bytes / 4 {
                let outcome = self.handler.carry_out(&mut self.world, request, &mut progress);
                if !matches!(outcome, Err(Error::Busy)) {
                    self.handler.saver.iter().for_each(|saver| saves::note_done(saver, request));
                    self.with_game(from, |game, terms| {
                        game.report.answer(request.id(), request.entity(), &outcome);
                        game.send_if_long(terms)
                    });
                    break;
                }
            }
            self.turn(TURN)?;
        }
        Ok(())
    }

    /// All but the game's requests: sockets, newcomers and the tick's report.
    fn turn(&mut self, timeout: Duration) -> io::Result<()> {
        let has_input = self.others().any(|link| link.connection.is_readable());
        self.wait(if has_input { Duration::ZERO } else { timeout })?;
        if self.terms.refresh() {
            self.listener.set_tls(self.terms.tls.clone());
            self.handler.library.offer(self.terms.maps.clone());
        }
        self.report_tick();
        self.accept();
        self.greet();
        self.refused.retain_mut(|link| link.linger(&mut self.buffer, LINGER));
        self.former_games.retain_mut(|link| link.linger(&mut self.buffer, GAME_LINGER));
        if let Some(Err(error)) = self.game.as_mut().map(|it| it.link.check_pace(&self.terms)) {
            self.end_game(&error);
        }
        self.turn_began = Instant::now();
        Ok(())
    }

    fn others(&self) -> impl Iterator<Item = &GameLink> {
        self.strangers.iter().chain(&self.refused).chain(&self.former_games)
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.reactor.wait(&mut self.readiness, Some(timeout))?;
        for event in &self.readiness {
            let game = self.game.iter_mut().map(|game| &mut game.link);
            let mut links = (game.chain(&mut self.strangers))
                .chain(&mut self.refused)
                .chain(&mut self.former_games);
            if let Some(link) = links.find(|link| link.token == event.token()) {
                // A write fails on a broken connection, which the next read finds too.
                let _ = link.connection.ready(event);
            }
        }
        Ok(())
    }

    /// At most half of the strangers a turn, so that each is read before it can be pushed out.
    fn accept(&mut self) {
        for (connection, peer) in std::iter::from_fn(|| self.listener.accept()).take(STRANGERS / 2)
        {
            self.accepted += 1;
            let mut link = GameLink::new(connection, Token(self.accepted), peer.ip().into());
            if link.connection.register(self.reactor.registry(), link.token).is_ok() {
                keep(&mut self.strangers, Some(link), STRANGERS);
            }
        }
    }

    fn greet(&mut self) {
        for mut link in std::mem::take(&mut self.strangers) {
            match link.greet(&mut self.buffer, &self.terms) {
                Ok(None) => self.strangers.push_back(link),
                Ok(Some(wishes)) => self.welcome(link, wishes),
                Err(error) => {
                    tracing::debug!("refused a backend: {}", error.text);
                    keep(&mut self.refused, link.close(&mut NextReport::new(), &error), STRANGERS);
                }
            }
        }
    }

    fn welcome(&mut self, link: GameLink, wishes: Wishes) {
        self.end_game(&LinkError::new(CloseCode::Replaced, "another backend has connected"));
        let welcome = WelcomeArgs {
            run: self.run,
            tick: self.world.now(),
            tick_ms: self.world.tick_length().as_millis() as u32,
            last_request: self.last_request,
            restored: None,
        };
        let owed = self.owed.take(&self.world, wishes.repeats);
        self.missed = self.missed.saturating_sub(owed.len() as u64);
        tracing::info!("a backend has linked, and has missed {} events", self.missed);
        let (token, mut report) = (link.token, NextReport::new());
        report.missed = std::mem::take(&mut self.missed);
        let wants_moves = wishes.moves;
        let (saver, saves) = (self.handler.saver.clone(), Told::default());
        self.game = Some(Game { link, report, wants_moves, events_sent: 0, events_done: 0, saves });
        self.queue.set_linked(true);
        self.with_game(token, |game, terms| {
            let origin = saver.as_ref().and_then(|saver| saver.origin.as_ref());
            let saves = game.saves.news(saver.as_deref());
            game.send(Ending { welcome: Some(welcome), origin, saves, ..Ending::default() }, terms)
        });
        self.report(Posted { events: owed, ..Posted::default() });
    }

    fn report_tick(&mut self) {
        let posted = self.queue.take();
        self.handler.note_connections(&self.world, &posted.events);
        self.report(posted);
    }

    fn report(&mut self, mut posted: Posted) {
        let Some(game) = &mut self.game else {
            posted.events.iter().for_each(|event| self.owed.note(&self.world, None, event));
            self.missed = (self.missed + posted.events.len() as u64).saturating_add(posted.lost);
            return;
        };
        posted.events.retain(|event| game.wants_moves || !matches!(event, Event::Moved { .. }));
        for event in &posted.events {
            game.events_sent += 1;
            self.owed.note(&self.world, Some(game.events_sent), event);
        }
        game.report.missed = game.report.missed.saturating_add(posted.lost);
        let mut sent = posted.events.iter().try_for_each(|event| {
            game.report.event(&self.world, event);
            game.send_if_long(&self.terms)
        });
        if sent.is_ok() && posted.tick != 0 {
            let saves = game.saves.news(self.handler.saver.as_deref());
            sent = game.send(Ending { tick: posted.tick, saves, ..Ending::default() }, &self.terms);
        }
        if let Err(error) = sent {
            self.end_game(&error);
        }
    }

    /// Does nothing if that game has ended, and ends it if `act` fails.
    fn with_game(
        &mut self,
        token: Token,
        act: impl FnOnce(&mut Game, &GameTerms) -> Result<(), LinkError>,
    ) {
        if let Some(game) = self.game.as_mut().filter(|game| game.link.token == token)
            && let Err(error) = act(game, &self.terms)
        {
            self.end_game(&error);
        }
    }

    fn end_game(&mut self, error: &LinkError) {
        let Some(mut game) = self.game.take() else { return };
        if error.code != Some(CloseCode::Shutdown) {
            tracing::warn!("lost the backend: {}", error.text);
        }
        let undone = game.events_sent - game.events_done;
        self.missed = undone.saturating_add(std::mem::take(&mut game.report.missed));
        keep(&mut self.former_games, game.link.close(&mut game.report, error), FORMER_GAMES);
        self.queue.set_linked(false);
    }
}

/// Adds `link`, and drops the one that gives way if that makes more than `most`.
fn keep(links: &mut VecDeque<GameLink>, link: Option<GameLink>, most: usize) {
    links.extend(link);
    if links.len() > most
        && let Some(index) = gives_way(links.iter().map(|link| link.source).enumerate())
    {
        links.remove(index);
    }
}

//! One connection of a game, with its links to the hosts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::Registry;

use super::bulletin::Bulletin;
use super::fleet::Fleet;
use super::job::jobs_of;
use super::schedule::Schedule;
use super::splice::Splicer;
use super::trunk::{Credentials, Trunk};
use crate::net::backend::link::{self, GameLink, GameTerms, Wishes};
use crate::net::backend::reports::NextReport;
use crate::net::directory::Directory;
use crate::net::transport::ReadBuffer;
use crate::wire::control::CloseCode;
use crate::wire::framing::verified;
use crate::wire::generated::backend::{Report, WelcomeArgs};
use crate::wire::link_error::LinkError;

/// Past this much of its requests under way, a game is not read.
const WAITING_BYTES: usize = 64 << 20;
/// A report is sent once it is this long.
const REPORT_BYTES: usize = 1 << 20;
/// How long the hosts get to read the last that they are told.
const LINGER: Duration = Duration::from_secs(1);

/// What all lines share.
pub(super) struct Exchange<'a> {
    pub(super) directory: &'a Directory,
    pub(super) terms: &'a GameTerms,
    pub(super) credentials: &'a Credentials,
    pub(super) registry: &'a Registry,
    pub(super) tokens: &'a mut usize,
    pub(super) buffer: &'a mut ReadBuffer,
}

pub(super) struct Line {
    pub(super) wishes: Wishes,
    /// None once it has ended. The requests that were taken from it are still carried out.
    pub(super) game: Option<GameLink>,
    /// The same connection, while it is kept for the reason to reach it.
    pub(super) former_game: Option<GameLink>,
    /// By their hosts' incarnations.
    pub(super) trunks: BTreeMap<u64, Trunk>,
    pub(super) bulletin: Bulletin,
    pub(super) last_request: u64,
    /// The cluster to which it was welcomed.
    run: Option<u64>,
    schedule: Schedule,
    waves: Splicer,
    closing_since: Option<Instant>,
}

impl Line {
    pub(super) fn new(game: GameLink, wishes: Wishes) -> Line {
        let (former_game, trunks, bulletin, last_request, run, schedule, waves, closing_since) =
            Default::default();
        Line {
            wishes,
            game: Some(game),
            former_game,
            trunks,
            bulletin,
            last_request,
            run,
            schedule,
            waves,
            closing_since,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.closing_since.is_some_and(|since| self.trunks.is_empty() || since.elapsed() > LINGER)
    }

    pub(super) fn has_jobs(&self) -> bool {
        !self.schedule.is_empty()
    }

    pub(super) fn has_input(&self, terms: &GameTerms) -> bool {
        self.trunks.values().any(Trunk::is_readable) || self.may_read(terms)
    }

    fn may_read(&self, terms: &GameTerms) -> bool {
        let is_ready = |game: &GameLink| {
            game.connection.is_readable() && game.connection.backlog() <= terms.backlog_bytes / 4
        };
        self.run.is_some()
            && self.schedule.bytes() < WAITING_BYTES
            && self.game.as_ref().is_some_and(is_ready)
    }

    pub(super) fn end_game(&mut self, error: &LinkError) {
        let Some(game) = self.game.take() else { return };
        if error.code != Some(CloseCode::Shutdown) {
            tracing::warn!("lost the backend {:?}: {}", self.wishes.name, error.text);
        }
        self.former_game = game.close(&mut NextReport::new(), error);
    }

    pub(super) fn turn(&mut self, exchange: &mut Exchange<'_>) {
        if self.closing_since.is_some() {
            let buffer = &mut *exchange.buffer;
            return self.trunks.retain(|_, it| {
                it.connection.as_mut().is_some_and(|it| it.discard(buffer).is_ok())
            });
        }
        self.follow(exchange.directory);
        for host in Vec::from_iter(self.trunks.keys().copied()) {
            let outcome = self.hear_host(host, exchange);
            self.survive(host, outcome);
        }
        let outcome = self.hear_game(exchange);
        outcome.err().inspect(|error| self.end_game(error));

        let fleet = fleet(&self.trunks, exchange.directory);
        let mut waves = self.schedule.advance(&fleet, Instant::now());
        for host in Vec::from_iter(self.trunks.keys().copied()) {
            let sent = self
                .trunks
                .get_mut(&host)
                .map_or(Ok(()), |it| it.send(waves.remove(&host), &mut self.waves));
            self.survive(host, sent);
        }
        let outcome = self.report(&fleet, exchange.terms);
        outcome.err().inspect(|error| self.end_game(error));
        if self.game.is_none() && self.schedule.is_empty() {
            self.closing_since = Some(Instant::now());
            self.trunks
                .retain(|_, it| it.connection.as_mut().is_some_and(|it| it.finish().is_ok()));
        }
    }

    /// Whatever a host still says once its term is over, the game does not hear.
    fn follow(&mut self, directory: &Directory) {
        if self.run.is_some_and(|run| run != directory.run) {
            self.end_game(&LinkError::new(CloseCode::Shutdown, "the cluster has ended"));
        }
        for (host, _) in self.trunks.extract_if(.., |host, _| !directory.hosts.contains_key(host)) {
            self.schedule.lose(host);
            self.bulletin.lose(host);
        }
        for (&host, address) in
            directory.hosts.iter().filter_map(|(host, it)| Some((host, it.backend?)))
        {
            self.trunks.entry(host).or_insert_with(|| Trunk::new(address));
        }
    }

    fn survive(&mut self, host: u64, outcome: Result<(), LinkError>) {
        let (Err(error), Some(trunk)) = (outcome, self.trunks.get_mut(&host)) else { return };
        trunk.hang_up(&error);
        self.schedule.lose(host);
        self.bulletin.lose(host);
        // A game of this name has linked to another gateway, or one too many has.
        if let Some(CloseCode::Replaced | CloseCode::Full) = error.code {
            self.end_game(&error);
            self.schedule = Schedule::default();
            self.trunks.clear();
        }
    }

    fn hear_host(&mut self, host: u64, exchange: &mut Exchange<'_>) -> Result<(), LinkError> {
        let (Some(trunk), mut messages) = (self.trunks.get_mut(&host), Vec::new()) else {
            return Ok(());
        };
        trunk.connect((exchange.registry, exchange.tokens), exchange.credentials, &self.wishes)?;
        let received = trunk.receive(exchange.buffer, &mut messages);
        for message in &messages {
            let report = verified::<Report>(message, message.len() / 4 + 1)?;
            self.take_report(host, message, report, exchange.directory)?;
        }
        received
    }

    fn take_report(
        &mut self,
        host: u64,
        message: &Arc<[u8]>,
        report: Report<'_>,
        directory: &Directory,
    ) -> Result<(), LinkError> {
        let (fleet, now) = (fleet(&self.trunks, directory), Instant::now());
        let Some(trunk) = self.trunks.get_mut(&host) else { return Ok(()) };
        if let Some(welcome) = report.welcome() {
            if welcome.incarnation() != host {
                return Err(LinkError {
                    code: None,
                    text: "it is not the host that etcd lists".into(),
                });
            }
            trunk.welcome();
            self.bulletin.tick = self.bulletin.tick.max(welcome.tick());
            if self.run.is_none() {
                self.last_request = self.last_request.max(welcome.last_request());
            }
        }
        for answer in report.answers().unwrap_or_default() {
            if !self.schedule.hear(host, (message, answer), &fleet, now) {
                return Err(LinkError::new(
                    CloseCode::Malformed,
                    "it has answered what it was not asked",
                ));
            }
        }
        // Before the events, since a late refusal must not come before its request's answer.
        while let Some(due) = self.schedule.answers.pop(now) {
            self.bulletin.answer(due);
        }
        self.bulletin.hear((host, trunk.token, &mut trunk.events), message, report);
        let Some(close) = report.close() else { return Ok(()) };
        let code = CloseCode::from_code(close.code().0).unwrap_or(CloseCode::Other);
        Err(LinkError::new(code, close.text().unwrap_or_default()))
    }

    fn hear_game(&mut self, exchange: &mut Exchange<'_>) -> Result<(), LinkError> {
        let (may_read, mut messages) = (self.may_read(exchange.terms), VecDeque::new());
        let Some(game) = self.game.as_mut().filter(|_| may_read) else { return Ok(()) };
        let received = game.receive(exchange.buffer, &mut messages);
        for message in messages.into_iter().map(Arc::<[u8]>::from) {
            let batch = link::verified(&message)?;
            if batch.hello().is_some() {
                return Err(LinkError::new(
                    CloseCode::Malformed,
                    "only the first batch has a hello",
                ));
            }
            self.bulletin.note_done(batch.events_done(), |token, done| {
                let trunk = self.trunks.values_mut().find(|trunk| trunk.token == token);
                trunk.into_iter().for_each(|trunk| trunk.events_done = done.max(trunk.events_done));
            });
            let ids = batch.requests().unwrap_or_default().iter().rev().map(|request| request.id());
            self.last_request = ids.into_iter().find(|&id| id != 0).unwrap_or(self.last_request);
            let jobs = jobs_of(&message, batch, &mut self.schedule.answers, Instant::now());
            jobs.into_iter().for_each(|job| self.schedule.add(job));
        }
        received
    }

    fn report(&mut self, fleet: &Fleet<'_>, terms: &GameTerms) -> Result<(), LinkError> {
        let directory = fleet.directory;
        let Some(game) = &mut self.game else {
            while self.schedule.answers.pop(Instant::now()).is_some() {}
            self.bulletin = Bulletin::with_missed(self.bulletin.missed);
            return Ok(());
        };
        if self.run.is_none() {
            // Each host's welcome says what the game has missed there.
            if directory.run == 0 || fleet.present.values().any(|is_up| !is_up) {
                return Ok(());
            }
            self.run = Some(directory.run);
            tracing::info!(
                "the backend {:?} has linked, and has missed {} events",
                self.wishes.name,
                self.bulletin.missed
            );
            let (run, tick_ms, tick) = (directory.run, directory.tick_ms, self.bulletin.tick);
            let welcome = WelcomeArgs {
                run,
                tick,
                tick_ms,
                last_request: self.last_request,
                ..Default::default()
            };
            self.bulletin.finish(Some(welcome), |bytes| game.connection.send(bytes))?;
        }
        loop {
            while self.bulletin.len() < REPORT_BYTES
                && let Some(due) = self.schedule.answers.pop(Instant::now())
            {
                self.bulletin.answer(due);
            }
            game.check_pace(terms)?;
            if !self.bulletin.has_news() {
                return Ok(());
            }
            self.bulletin.finish(None, |bytes| game.connection.send(bytes))?;
        }
    }
}

fn fleet<'a>(trunks: &BTreeMap<u64, Trunk>, directory: &'a Directory) -> Fleet<'a> {
    let tick = Duration::from_millis(directory.tick_ms.into());
    let present = trunks.iter().filter_map(|(&host, trunk)| Some((host, trunk.presence(tick)?)));
    Fleet { directory, present: present.collect() }
}

//! One link: all that is kept under its name, from one connection to the next.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::Token;
use rustc_hash::{FxHashMap, FxHashSet};

use super::game::{Game, Work};
use super::link::{GameLink, GameTerms, Wishes, keep};
use super::owed::{Owed, is_owed};
use super::queue::Posted;
use super::relayed::Relayed;
use super::reports::{Ending, kind_of};
use super::requests::{Handler, Progress};
use super::stats::LinkStats;
use super::subscription::Subscription;
use super::tags::Tags;
use crate::base::error::Error;
use crate::base::event::Event;
use crate::net::live::Live;
use crate::net::transport::ReadBuffer;
use crate::wire::control::CloseCode;
use crate::wire::generated::backend::{Body, EventKind, WelcomeArgs};
use crate::wire::link_error::LinkError;
use crate::world::World;

/// How long one link's requests may keep the others and a tick's report waiting, and how soon one that
/// waits is tried again.
pub(super) const TURN: Duration = Duration::from_millis(2);
/// How long a game that was cut off is kept. It may be paused, with a whole backlog to read.
const GAME_LINGER: Duration = Duration::from_secs(60);
const FORMER_GAMES: usize = 2;

/// What all links share.
pub(super) struct Desk {
    pub(super) world: World,
    pub(super) handler: Handler,
    pub(super) terms: Live<GameTerms>,
    pub(super) owed: Arc<Owed>,
    pub(super) tags: Tags,
    pub(super) buffer: ReadBuffer,
    pub(super) run: u64,
    /// Of a cluster's host, as its gateways were told.
    pub(super) incarnation: u64,
    /// The players whose `Joined` in this tick is no login: their clients have followed them here.
    pub(super) followed: FxHashSet<u64>,
    /// In a cluster: the entities that a recall may yet take to another host, and the tick that will tell.
    pub(super) recalled: FxHashMap<u64, u64>,
}

/// Why a batch is still under way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    /// Its time was up.
    Turn,
    /// A full queue, or a tick.
    World,
    /// The game is behind with reading.
    Reader,
}

pub(super) struct Seat {
    /// Empty for the unnamed link.
    pub(super) name: Arc<str>,
    pub(super) game: Option<Game>,
    pub(super) former_games: VecDeque<GameLink>,
    work: Option<(Work, Wait)>,
    /// That of its last connection.
    subscription: Subscription,
    /// The last ids in the batches that were taken, among the requests that were carried out, and in
    /// the save that this run began from.
    last_request: u64,
    done_request: u64,
    restored_request: u64,
    /// Events that no game under this name has dealt with or been told of.
    missed: u64,
    pub(super) vacant_since: Instant,
    stats: LinkStats,
}

impl Seat {
    pub(super) fn new(name: Arc<str>, restored_request: u64) -> Seat {
        Seat {
            stats: LinkStats { name: Arc::clone(&name), ..LinkStats::default() },
            name,
            game: None,
            former_games: VecDeque::new(),
            work: None,
            subscription: Subscription::default(),
            last_request: restored_request,
            done_request: restored_request,
            restored_request,
            missed: 0,
            vacant_since: Instant::now(),
        }
    }

    pub(super) fn wait(&self) -> Option<Wait> {
        self.work.as_ref().map(|(_, wait)| *wait)
    }

    /// None for the unnamed link, until a game has used it.
    pub(super) fn stats(&self) -> Option<LinkStats> {
        let backlog = self.game.as_ref().map_or(0, |game| game.link.connection.backlog());
        let stats = LinkStats { is_connected: self.game.is_some(), backlog, ..self.stats.clone() };
        (stats.connections > 0 || !self.name.is_empty()).then_some(stats)
    }

    pub(super) fn welcome(&mut self, desk: &mut Desk, link: GameLink, wishes: Wishes) {
        self.end_game(&LinkError::new(CloseCode::Replaced, "another backend has connected"));
        let welcome = WelcomeArgs {
            run: desk.run,
            tick: desk.world.now(),
            tick_ms: desk.world.tick_length().as_millis() as u32,
            last_request: self.last_request,
            restored: None,
            incarnation: desk.incarnation,
        };
        self.subscription = wishes.subscription;
        let owed = desk.owed.take(&desk.world, &self.name, &self.subscription, wishes.repeats);
        let mut game = Game::new(link, wishes.moves);
        game.report.missed = std::mem::take(&mut self.missed).saturating_sub(owed.len() as u64);
        tracing::info!("{} has linked, and has missed {} events", self.title(), game.report.missed);
        self.stats.connections += 1;
        let (saver, restored) = (desk.handler.saver.as_deref(), self.restored_request);
        let origin = saver.and_then(|saver| saver.origin.as_ref()).map(|it| (it, restored));
        let saves = game.saves.news(saver, &self.name, restored);
        let ending = Ending { welcome: Some(welcome), origin, saves, ..Ending::default() };
        let sent = game.send(ending, &desk.terms);
        self.game = Some(game);
        self.end_game_if_failed(sent);
        owed.iter().for_each(|event| self.hear(desk, event));
    }

    /// For one turn at most. It begins another batch only if it `may_begin`.
    pub(super) fn serve(&mut self, desk: &mut Desk, may_begin: bool) {
        let ends = Instant::now() + TURN;
        while self.work.is_none() || self.go_on(desk, ends) {
            if !may_begin || Instant::now() > ends || !self.begin(desk) {
                break;
            }
        }
    }

    fn begin(&mut self, desk: &mut Desk) -> bool {
        let Some(game) = &mut self.game else { return false };
        match game.next_work(&mut desk.buffer) {
            Ok(Some(work)) => {
                desk.owed.settle(&self.name, game.events_done);
                let requests = work.batch.borrow_dependent().requests().unwrap_or_default();
                let last = requests.iter().rev().map(|request| request.id()).find(|&id| id != 0);
                self.last_request = last.unwrap_or(self.last_request);
                self.work = Some((work, Wait::Turn));
            }
            Ok(None) => {}
            Err(error) => self.end_game(&error),
        }
        self.work.is_some()
    }

    /// Says whether the batch is done.
    fn go_on(&mut self, desk: &mut Desk, ends: Instant) -> bool {
        if let Some((mut work, _)) = self.work.take() {
            self.work = self.carry_out(desk, &mut work, ends).map(|wait| (work, wait));
            self.note_done(desk);
        }
        self.work.is_none()
    }

    fn carry_out(&mut self, desk: &mut Desk, work: &mut Work, ends: Instant) -> Option<Wait> {
        let batch = work.batch.borrow_dependent();
        let requests = batch.requests().unwrap_or_default();
        while work.done < requests.len() {
            let request = requests.get(work.done);
            let backlog = self.game.as_ref().map_or(0, |game| game.link.connection.backlog());
            if backlog > desk.terms.backlog_bytes / 4 {
                return Some(Wait::Reader);
            }
            let (tag, progress) = work.begun.get_or_insert_with(|| {
                (desk.tags.give(&self.name, request.id()), Progress::default())
            });
            desk.world.set_tag(*tag);
            let done = if request.id() == 0 { self.done_request } else { request.id() };
            if request.body_type() == Body::Save {
                // The save holds its own request.
                self.done_request = done;
                self.note_done(desk);
            }
            let outcome = match desk.handler.member.clone() {
                None => desk.handler.carry_out(&mut desk.world, request, progress),
                Some(member) => {
                    let (handler, world, recalled) =
                        (&mut desk.handler, &mut desk.world, &mut desk.recalled);
                    Relayed {
                        handler,
                        world,
                        member: &member,
                        recalled,
                        sent_back: &mut work.sent_back,
                    }
                    .carry_out(request, progress)
                }
            };
            if matches!(outcome, Err(Error::Busy)) {
                return Some(Wait::World);
            }
            (work.done, work.begun, self.done_request) = (work.done + 1, None, done);
            self.stats.requests += 1;
            self.stats.refusals += u64::from(outcome.is_err());
            self.with_game(work.from, |game| {
                game.report.answer(request.id(), request.entity(), &outcome);
                game.send_if_long(&desk.terms)
            });
            if work.done < requests.len() && Instant::now() > ends {
                return Some(Wait::Turn);
            }
        }
        if batch.prompt() {
            self.with_game(work.from, |game| game.send(Ending::default(), &desk.terms));
        }
        None
    }

    /// Later saves hold the requests so far.
    fn note_done(&self, desk: &Desk) {
        desk.owed.set_request(&self.name, self.done_request);
        if let Some(saver) = &desk.handler.saver
            && self.done_request != 0
        {
            saver.set_request_of(&self.name, self.done_request);
        }
    }

    /// Whether an event that happened on `map` is for this link.
    pub(super) fn wants(&self, world: &World, map: Option<&str>, event: &Event) -> bool {
        let (subscription, (kind, id)) = (&self.subscription, kind_of(event));
        let has = |map: Option<_>| {
            subscription.has_map(map.and_then(|map| world.map_name(map)).as_deref())
        };
        let is_here = || match (event, map) {
            (Event::Portal { to, .. } | Event::Crossed { to, .. }, _) if has(Some(*to)) => true,
            (Event::Crossed { from: name, .. } | Event::MapCame { name, .. }, _) => {
                subscription.has_map(Some(name))
            }
            (_, Some(_)) => subscription.has_map(map),
            (Event::Expired { map, .. } | Event::Portal { from: map, .. }, None) => has(Some(*map)),
            (_, None) => has(world.entity(id).and_then(|entity| world.map_of(entity))),
        };
        subscription.has_kind(kind)
            && (kind != EventKind::Moved || self.game.as_ref().is_none_or(|game| game.wants_moves))
            && (subscription.has_all_maps() || is_here())
    }

    pub(super) fn report(&mut self, desk: &Desk, posted: &Posted) {
        self.miss(posted.lost);
        for (map, event) in posted.iter() {
            match event {
                Event::MapCame { name, rolled_back_to: Some(_), .. } => {
                    self.miss(self.subscription.has_map(Some(name)).into());
                }
                // To a game on a link, a cluster is one world.
                Event::MapCame { .. }
                | Event::MapWent { .. }
                | Event::Crossed { by_portal: false, .. } => continue,
                Event::Joined { entity } if desk.followed.contains(&entity.id()) => continue,
                _ => {}
            }
            if let Event::Refused { entity, error, tag } = event {
                let asker = desk.tags.asker(*tag);
                let is_wanted = || self.wants(&desk.world, map, event);
                if asker.map_or_else(is_wanted, |(link, _)| link == &*self.name) {
                    let tag = asker.map_or(0, |(_, id)| id);
                    self.hear(desk, &Event::Refused { entity: *entity, error: error.clone(), tag });
                }
            } else if self.wants(&desk.world, map, event) {
                self.hear(desk, event);
            }
        }
        if let Some(game) = self.game.as_mut().filter(|_| posted.tick != 0) {
            let saver = desk.handler.saver.as_deref();
            let saves = match &desk.handler.member {
                Some(member) => game.saves.news_of_host(member),
                None => game.saves.news(saver, &self.name, self.restored_request),
            };
            let ending = Ending { tick: posted.tick, saves, ..Ending::default() };
            let sent = game.send(ending, &desk.terms);
            self.end_game_if_failed(sent);
        }
    }

    fn hear(&mut self, desk: &Desk, event: &Event) {
        let number = self.game.as_ref().map(|game| game.events_sent + 1);
        if is_owed(event) {
            desk.owed.note(&desk.world, &self.name, number, event);
        }
        let Some(game) = &mut self.game else { return self.miss(1) };
        game.events_sent += 1;
        self.stats.events += 1;
        game.report.event(&desk.world, event);
        let sent = game.send_if_long(&desk.terms);
        self.end_game_if_failed(sent);
    }

    pub(super) fn miss(&mut self, count: u64) {
        let missed = self.game.as_mut().map_or(&mut self.missed, |game| &mut game.report.missed);
        *missed = missed.saturating_add(count);
        self.stats.missed = self.stats.missed.saturating_add(count);
    }

    /// Drops the connections that are no longer worth keeping.
    pub(super) fn tidy(&mut self, desk: &mut Desk) {
        self.former_games.retain_mut(|link| link.linger(&mut desk.buffer, GAME_LINGER));
        let pace = self.game.as_mut().map_or(Ok(()), |game| game.link.check_pace(&desk.terms));
        self.end_game_if_failed(pace);
    }

    /// Does nothing if that game has ended, and ends it if `act` fails.
    fn with_game(&mut self, token: Token, act: impl FnOnce(&mut Game) -> Result<(), LinkError>) {
        let outcome =
            self.game.as_mut().filter(|game| game.link.token == token).map_or(Ok(()), act);
        self.end_game_if_failed(outcome);
    }

    fn end_game_if_failed(&mut self, outcome: Result<(), LinkError>) {
        if let Err(error) = outcome {
            self.end_game(&error);
        }
    }

    /// Its batches that were not begun go with it: its successor is told which was its last.
    pub(super) fn end_game(&mut self, error: &LinkError) {
        let Some(mut game) = self.game.take() else { return };
        if error.code != Some(CloseCode::Shutdown) {
            tracing::warn!("lost {}: {}", self.title(), error.text);
        }
        (self.missed, self.vacant_since) =
            (std::mem::take(&mut game.report.missed), Instant::now());
        self.miss(game.events_sent - game.events_done);
        keep(&mut self.former_games, game.link.close(&mut game.report, error), FORMER_GAMES);
    }

    fn title(&self) -> String {
        match &*self.name {
            "" => "the backend".into(),
            name => format!("the backend {name:?}"),
        }
    }
}

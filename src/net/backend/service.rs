//! The links' thread: it admits games, gives each link its turn, and reports each tick to all of them.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Token};

use super::link::{GameLink, GameTerms, Wishes, keep};
use super::owed::{LINKS, Owed, is_owed};
use super::queue::EventQueue;
use super::reports::NextReport;
use super::requests::Handler;
use super::seat::{Desk, Seat, TURN, Wait};
use super::tags::Tags;
use crate::base::event::Event;
use crate::net::live::Live;
use crate::net::threads::Reactor;
use crate::net::transport::{Listener, ReadBuffer};
use crate::wire::control::CloseCode;
use crate::wire::link_error::LinkError;
use crate::world::World;

const LISTENER: Token = Token(0);
/// Connections that have not shown the secret, and refused ones. One gives way to a new one, so
/// that idle strangers cannot keep the game out.
const STRANGERS: usize = 64;
/// How long a refused connection is kept for the reason to reach it; likewise a game at shutdown.
const LINGER: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Service {
    desk: Desk,
    queue: Arc<EventQueue>,
    listener: Listener,
    reactor: Reactor,
    readiness: Events,
    /// The first is the unnamed link's.
    seats: Vec<Seat>,
    strangers: VecDeque<GameLink>,
    refused: VecDeque<GameLink>,
    accepted: usize,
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
        let mut seats = vec![Seat::new("".into(), origin.map_or(0, |it| it.saved.request))];
        let named = owed.links().into_iter().filter(|(name, _)| !name.is_empty());
        seats.extend(named.map(|(name, request)| Seat::new(name, request)));
        let (tags, buffer) = (Tags::new(world.now()), ReadBuffer::new(256 << 10));
        let run = getrandom::u64().unwrap_or_else(|_| fastrand::u64(..));
        Ok(Service {
            desk: Desk {
                world,
                handler,
                terms,
                owed,
                tags,
                buffer,
                run,
                incarnation: 0,
                followed: Default::default(),
                recalled: Default::default(),
            },
            queue,
            listener,
            reactor,
            readiness: Events::with_capacity(256),
            seats,
            strangers: VecDeque::new(),
            refused: VecDeque::new(),
            accepted: 0,
        })
    }

    pub(super) fn run(mut self) -> io::Result<()> {
        let mut may_begin = true;
        while !self.reactor.is_stopping() {
            self.turn(self.patience(may_begin))?;
            may_begin = self.save_if_due() && !self.reactor.is_stopping();
            self.serve(may_begin);
        }
        // Batches under way are finished, so that the last save holds all of each.
        let ends = Instant::now() + LINGER;
        while Instant::now() < ends && self.waits().next().is_some() {
            self.turn(self.patience(false))?;
            self.serve(false);
        }
        self.report_tick();
        let shutdown = LinkError::new(CloseCode::Shutdown, "the server is shutting down");
        self.seats.iter_mut().for_each(|seat| seat.end_game(&shutdown));
        self.publish_stats();
        while Instant::now() < ends && self.former_games().any(|it| it.connection.backlog() > 0) {
            self.wait(TURN)?;
        }
        Ok(())
    }

    fn waits(&self) -> impl Iterator<Item = Wait> {
        self.seats.iter().filter_map(Seat::wait)
    }

    /// How long there is nothing to do unless a socket or a tick says so.
    fn patience(&self, may_begin: bool) -> Duration {
        let of_seat = |seat: &Seat| match seat.wait() {
            Some(Wait::Turn) => Duration::ZERO,
            Some(Wait::World | Wait::Reader) => TURN,
            None if !may_begin => TURN,
            None if seat.game.as_ref().is_some_and(|game| game.has_input()) => Duration::ZERO,
            None => CHECK_EVERY,
        };
        self.seats.iter().map(of_seat).min().unwrap_or(CHECK_EVERY)
    }

    /// A save is cut while no batch is under way, so that it holds all of each or none. Says whether
    /// new ones may begin: they wait for that moment, but not for a game that does not read.
    fn save_if_due(&mut self) -> bool {
        let Some(saver) = &self.desk.handler.saver else { return true };
        if self.waits().next().is_none() {
            saver.save_if_due(&mut self.desk.world);
            return true;
        }
        saver.keep_reserve(&self.desk.world);
        !saver.is_due() || self.waits().any(|wait| wait == Wait::Reader)
    }

    fn serve(&mut self, may_begin: bool) {
        self.seats.iter_mut().for_each(|seat| seat.serve(&mut self.desk, may_begin));
        self.publish_stats();
    }

    fn publish_stats(&self) {
        self.queue.set_stats(self.seats.iter().filter_map(Seat::stats));
        self.queue.set_linked(self.seats.iter().any(|seat| seat.game.is_some()));
    }

    /// All but the games' requests: sockets, newcomers and the tick's report.
    fn turn(&mut self, timeout: Duration) -> io::Result<()> {
        let has_input = (self.strangers.iter().chain(&self.refused).chain(self.former_games()))
            .any(|link| link.connection.is_readable());
        self.wait(if has_input { Duration::ZERO } else { timeout })?;
        if self.desk.terms.refresh() {
            self.listener.set_tls(self.desk.terms.tls.clone());
            self.desk.handler.library.offer(self.desk.terms.maps.clone());
        }
        self.follow_term();
        self.report_tick();
        self.accept();
        self.greet();
        self.refused.retain_mut(|link| link.linger(&mut self.desk.buffer, LINGER));
        self.seats.iter_mut().for_each(|seat| seat.tidy(&mut self.desk));
        Ok(())
    }

    /// A gateway drops all that comes from a host's earlier term.
    fn follow_term(&mut self) {
        let incarnation =
            self.desk.handler.member.as_ref().map_or(0, |member| member.incarnation());
        if std::mem::replace(&mut self.desk.incarnation, incarnation) != incarnation {
            let over = LinkError::new(CloseCode::Shutdown, "the host has lost its maps");
            self.seats.iter_mut().for_each(|seat| seat.end_game(&over));
        }
    }

    fn former_games(&self) -> impl Iterator<Item = &GameLink> {
        self.seats.iter().flat_map(|seat| &seat.former_games)
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.reactor.wait(&mut self.readiness, Some(timeout))?;
        for event in &self.readiness {
            let seated = self.seats.iter_mut().flat_map(|seat| {
                seat.game.iter_mut().map(|game| &mut game.link).chain(&mut seat.former_games)
            });
            let mut links = seated.chain(&mut self.strangers).chain(&mut self.refused);
            if let Some(link) = links.find(|link| link.token == event.token()) {
                // A write fails on a broken connection, which the next read finds too.
                let _ = link.connection.ready(event);
            }
        }
        Ok(())
    }

    /// At most half of the strangers a turn, so that each is read before it can be pushed out.
    fn accept(&mut self) {
        // A gateway may hear of a host's term before the host does, and would take it for another.
        if self.desk.handler.member.is_some() && self.desk.incarnation == 0 {
            return;
        }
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
            let greeted = link.greet(&mut self.desk.buffer, &self.desk.terms);
            let seated = |wishes: Option<Wishes>| {
                let wishes =
                    wishes.map(|it| it.check(self.desk.handler.member.is_some())).transpose()?;
                wishes.map(|wishes| Ok((self.seat_for(&wishes.name)?, wishes))).transpose()
            };
            match greeted.and_then(seated) {
                Ok(None) => self.strangers.push_back(link),
                Ok(Some((seat, wishes))) => {
                    self.queue.set_linked(true);
                    self.seats[seat].welcome(&mut self.desk, link, wishes);
                }
                Err(error) => {
                    tracing::debug!("refused a backend: {}", error.text);
                    keep(&mut self.refused, link.close(&mut NextReport::new(), &error), STRANGERS);
                }
            }
        }
    }

    /// Once all are taken, a new name takes the place of the one that has been away for longest.
    fn seat_for(&mut self, name: &Arc<str>) -> Result<usize, LinkError> {
        if let Some(index) = self.seats.iter().position(|seat| seat.name == *name) {
            return Ok(index);
        }
        if self.seats.len() > LINKS {
            let named = self.seats.iter().enumerate().skip(1);
            let vacant = named.filter(|(_, seat)| seat.game.is_none() && seat.wait().is_none());
            let Some((index, _)) = vacant.min_by_key(|(_, seat)| seat.vacant_since) else {
                let text = format!("{LINKS} named backends are connected, which is the limit");
                return Err(LinkError::new(CloseCode::Full, text));
            };
            let forgotten = self.seats.remove(index).name;
            self.desk.owed.forget(&forgotten);
            self.desk.handler.saver.iter().for_each(|saver| saver.set_request_of(&forgotten, 0));
        }
        let mut seat = Seat::new(Arc::clone(name), 0);
        // The game may have known these maps on another host.
        seat.miss(
            (self.desk.handler.member.is_some() && !self.desk.world.maps().is_empty()).into(),
        );
        self.seats.push(seat);
        Ok(self.seats.len() - 1)
    }

    fn report_tick(&mut self) {
        let (posted, desk) = (self.queue.take(), &mut self.desk);
        desk.handler.note_connections(&desk.world, &posted.events);
        if let Some(member) = &desk.handler.member {
            let joined = posted.events.iter().filter_map(|it| {
                if let Event::Joined { entity } = it { Some(entity.id()) } else { None }
            });
            let followed = member.followed.get_or_init(Default::default);
            desk.followed = joined.filter_map(|id| followed.remove(&id)).collect();
            desk.recalled.retain(|_, tick| !desk.world.has_reached(*tick));
        }
        for (map, event) in posted.iter().filter(|(_, event)| is_owed(event)) {
            let is_its = |it: &Seat| desk.owed.knows(&it.name) && it.wants(&desk.world, map, event);
            if !self.seats.iter().any(is_its) {
                desk.owed.note_unclaimed(&desk.world, event);
            }
        }
        self.seats.iter_mut().for_each(|seat| seat.report(desk, &posted));
        desk.tags.age(desk.world.now());
    }
}

//! The bots on one thread: their sockets, and when each takes its next step.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Registry, Token};
use parking_lot::{Mutex, MutexGuard};

use super::census::Standing;
use super::options::Options;
use super::socket::BotSocket;
use super::tally::Tally;
use super::walker::Walker;
use crate::client::{Client, ClientError, CloseCode, View};

/// Bots between connect and their first frame, over all threads. The smallest usual listen backlog is
/// 128, and a connect that overruns it waits a second to try again.
const ARRIVING: usize = 120;
const LOGIN_WAIT: Duration = Duration::from_secs(15);
/// The thread wakes for steps no more often than this, and sends all that are due.
const BEAT: Duration = Duration::from_millis(2);
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

enum Seat {
    Dialling(TcpStream),
    Taken(Box<Bot>),
    Empty,
}

struct Bot {
    client: Client<BotSocket>,
    walker: Walker,
    entered: bool,
    /// When its last frame of the world came, if it has walked since.
    heard: Option<Instant>,
}

pub(super) struct Group {
    pub(super) tally: Tally,
    options: Arc<Options>,
    /// Seat `n` holds bot number `first + n * groups`.
    first: usize,
    groups: usize,
    seats: Vec<Seat>,
    /// Seats whose bot may not be in the world yet, oldest first, and when each was dialled.
    arriving: VecDeque<(usize, Instant)>,
    due: BinaryHeap<Reverse<(Instant, usize)>>,
    halted: bool,
    dismissed: bool,
}

impl Group {
    pub(super) fn spawn(
        options: &Arc<Options>,
        first: usize,
        groups: usize,
    ) -> io::Result<(Arc<Mutex<Group>>, JoinHandle<()>)> {
        let poll = Poll::new()?;
        let group = Arc::new(Mutex::new(Group {
            tally: Tally::default(),
            options: Arc::clone(options),
            first,
            groups,
            seats: Vec::new(),
            arriving: VecDeque::new(),
            due: BinaryHeap::new(),
            halted: false,
            dismissed: false,
        }));
        let shared = Arc::clone(&group);
        let thread = thread::Builder::new().name(format!("bots-{first}"));
        Ok((group, thread.spawn(move || Group::run(shared.lock(), poll))?))
    }

    /// No more steps, and no more bots.
    pub(super) fn halt(&mut self) {
        self.halted = true;
        self.due.clear();
        for seat in &mut self.seats {
            if let Seat::Taken(bot) = seat
                && let Some(heard) = bot.heard.take()
            {
                self.tally.note_gap(heard.elapsed());
            }
        }
    }

    /// Disconnects everyone and ends the thread. Gives the views of those who were in the world.
    pub(super) fn dismiss(&mut self) -> Vec<View> {
        self.dismissed = true;
        let views = self.seats.drain(..).filter_map(|seat| match seat {
            Seat::Taken(bot) if bot.entered => Some(bot.client.into_view()),
            _ => None,
        });
        views.collect()
    }

    pub(super) fn can_walk(&self) -> bool {
        self.bots().any(|bot| bot.walker.knows_the_way())
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = Standing<'_>> {
        self.bots().filter_map(|bot| Standing::new(bot.client.view(), bot.walker.awaited()))
    }

    fn bots(&self) -> impl Iterator<Item = &Bot> {
        self.seats
            .iter()
            .filter_map(|seat| if let Seat::Taken(bot) = seat { Some(&**bot) } else { None })
    }

    fn run(mut group: MutexGuard<'_, Group>, mut poll: Poll) {
        let mut events = Events::with_capacity(1024);
        while !group.dismissed {
            group.dial(poll.registry());
            let sleep = group.walk();
            match MutexGuard::unlocked_fair(&mut group, || poll.poll(&mut events, Some(sleep))) {
                Err(error) if error.kind() != ErrorKind::Interrupted => {
                    (0..group.seats.len()).for_each(|seat| group.lose(seat, &error));
                }
                _ => events.iter().for_each(|event| group.handle(event)),
            }
        }
    }

    fn number(&self, seat: usize) -> usize {
        self.first + seat * self.groups
    }

    fn dial(&mut self, registry: &Registry) {
        let seats = &self.seats;
        self.arriving.retain(|(seat, _)| match &seats[*seat] {
            Seat::Dialling(_) => true,
            Seat::Taken(bot) => !bot.entered,
            Seat::Empty => false,
        });
        while let Some((seat, _)) = self.arriving.pop_front_if(|(_, at)| at.elapsed() > LOGIN_WAIT)
        {
            self.lose(seat, "the server did not answer");
        }
        while !self.halted
            && self.arriving.len() < (ARRIVING / self.groups).max(1)
            && self.number(self.seats.len()) < self.options.count
        {
            let seat = self.seats.len();
            let dialled = TcpStream::connect(self.options.address).and_then(|mut stream| {
                registry.register(
                    &mut stream,
                    Token(seat),
                    Interest::READABLE | Interest::WRITABLE,
                )?;
                Ok(stream)
            });
            self.seats.push(dialled.map(Seat::Dialling).unwrap_or_else(|error| {
                self.tally.counters.failed += 1;
                self.tally.problem(error);
                Seat::Empty
            }));
            self.arriving.push_back((seat, Instant::now()));
        }
    }

    /// Sends the steps that are due, and gives how long the thread may sleep.
    fn walk(&mut self) -> Duration {
        let now = Instant::now();
        while let Some(&Reverse((due, seat))) = self.due.peek() {
            if due > now {
                return (due - now).clamp(BEAT, LONGEST_SLEEP);
            }
            self.due.pop();
            let Seat::Taken(bot) = &mut self.seats[seat] else { continue };
            let Some(map) = bot.client.view().map() else { continue };
            // Steps that were missed are skipped, not sent in a burst, and the stagger stays.
            let period = self.options.gait.period(map);
            let behind = Duration::from_nanos(((now - due).as_nanos() % period.as_nanos()) as u64);
            self.due.push(Reverse((now + (period - behind), seat)));
            if let Some(step) = bot.walker.step(bot.client.view(), self.options.gait) {
                self.tally.counters.steps += 1;
                // If the socket failed, the read that follows has the server's reason.
                let _ = bot.client.step(step);
            }
        }
        LONGEST_SLEEP
    }

    fn handle(&mut self, event: &Event) {
        let seat = event.token().0;
        if let Err(error) = self.log_in(seat).and_then(|()| self.read(seat, event)) {
            let is_removed =
                matches!(&error, ClientError::Closed(it) if it.code == CloseCode::Despawned);
            let was_in = matches!(self.seats.get(seat), Some(Seat::Taken(bot)) if bot.entered);
            self.tally.counters.removed += u64::from(is_removed && was_in);
            self.lose(seat, error);
        }
    }

    fn log_in(&mut self, seat: usize) -> Result<(), ClientError> {
        let Some(Seat::Dialling(stream)) = self.seats.get(seat) else { return Ok(()) };
        if let Some(error) = stream.take_error()? {
            return Err(error.into());
        }
        match stream.peer_addr() {
            Err(error) if error.kind() == ErrorKind::NotConnected => return Ok(()),
            connected => connected.and_then(|_| stream.set_nodelay(true))?,
        }
        if let Seat::Dialling(stream) = std::mem::replace(&mut self.seats[seat], Seat::Empty) {
            let number = self.number(seat);
            let token = self.options.tokens.get(number).map(String::as_str);
            let walker = Walker::new(
                self.options.seed.rotate_left(32) ^ number as u64,
                self.options.portals,
            );
            match Client::over(BotSocket::new(stream), token) {
                Ok(client) => {
                    self.seats[seat] =
                        Seat::Taken(Box::new(Bot { client, walker, entered: false, heard: None }));
                }
                Err(error) => {
                    self.tally.counters.failed += 1;
                    self.tally.problem(error);
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, seat: usize, event: &Event) -> Result<(), ClientError> {
        let number = self.number(seat);
        let Some(Seat::Taken(bot)) = self.seats.get_mut(seat) else { return Ok(()) };
        let tally = &mut self.tally;
        bot.client.stream_mut().notice(event);
        while let Some((update, view)) = bot.client.poll()? {
            tally.counters.frames += u64::from(update.tick != 0);
            tally.counters.moves_seen += update.moves.len() as u64;
            tally.counters.corrections += u64::from(update.correction.is_some());
            tally.counters.checksums += u64::from(update.checked);
            if let Some(violation) = &update.violation {
                tally.violation(format_args!("bot {number}: {violation}"));
            }
            bot.walker.observe(update, view, &self.options.maps, tally);
            if update.tick != 0 {
                let now = Instant::now();
                bot.heard.into_iter().for_each(|heard| tally.note_gap(now - heard));
                bot.heard = (!self.halted && bot.walker.knows_the_way()).then_some(now);
            }
            if let Some(map) = view.map()
                && !std::mem::replace(&mut bot.entered, true)
            {
                tally.counters.connected += 1;
                // Multiples of the golden ratio spread any run of numbers evenly over the period.
                let phase = (number as f64 * 0.618_033_988_749_895).fract();
                let first = Instant::now() + self.options.gait.period(map).mul_f64(phase);
                self.due.extend((!self.halted).then_some(Reverse((first, seat))));
            }
        }
        tally.counters.bytes += std::mem::take(&mut bot.client.stream_mut().bytes_read);
        Ok(())
    }

    fn lose(&mut self, seat: usize, why: impl Display) {
        match std::mem::replace(&mut self.seats[seat], Seat::Empty) {
            Seat::Empty => return,
            Seat::Taken(bot) if bot.entered => self.tally.counters.dropped += 1,
            _ => self.tally.counters.failed += 1,
        }
        self.tally.problem(why);
    }
}

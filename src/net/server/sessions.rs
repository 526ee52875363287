//! One thread's sessions, and all that they ask of the world. A session reaches its client by a route:
//! a socket of its own, or a tag on a gateway's link. It outlives the route by the grace period.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::comeback::Comeback;
use super::logins::{Logins, Reservation};
use super::refusal::{DESPAWNED, Greeting, REPLACED, RETRY, Refusal};
use super::resume::{self, GuestGrace};
use super::route::{Clients, LinkKey, Route, Sent};
use super::saved::Standing;
use super::shared::{Holder, Mailbox, Shared};
use super::slots::{Key, Slots};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::wants::Wants;
use crate::engine::view::Errand;
use crate::net::live::Live;
use crate::net::member::Member;
use crate::net::session::{Pace, Superseded, Tenure, Ticket, ViewQueue};
use crate::net::threads::{Bell, sooner};
use crate::wire::Frame;
use crate::wire::control::CloseCode;
use crate::wire::gateway::Reopen;
use crate::wire::generated::gateway::ReopenCause;
use crate::wire::request::Request;
use crate::world::World;
use crate::world::{Delivery, Outlet};

/// A whole view costs far more than the request for it, so more requests than this wait.
const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// Each so many bytes of a client's last view make it wait that long again.
const REFRESH_BYTES: usize = 4 << 20;
/// How long a session whose player is gone waits for its last frame, besides a few ticks.
const LAST_FRAME_WAIT: Duration = Duration::from_secs(1);
/// The most deliveries that are written before the sockets are read again.
const DELIVERIES_PER_TURN: usize = 1024;

struct Session<R> {
    entity: Entity,
    /// None in the grace period.
    route: Option<R>,
    ticket: Ticket,
    wants: Wants,
    began: Instant,
    /// The last number that the client had from another session, until the world is told.
    stale_reset: Option<u32>,
    attached: bool,
    /// The client's own link is behind.
    held: bool,
    /// The link that it shares with others is behind.
    congested: bool,
    /// In bytes a second.
    rate: Option<u32>,
    /// When the last refresh was or will be.
    refresh_at: Option<Instant>,
    view: ViewState,
    /// The size of its last whole view.
    view_bytes: usize,
}

impl<R> Session<R> {
    fn new(entity: Entity, route: Option<R>, ticket: Ticket) -> Session<R> {
        Session {
            entity,
            route,
            ticket,
            wants: Wants::NONE,
            began: Instant::now(),
            stale_reset: None,
            attached: false,
            held: false,
            congested: false,
            rate: None,
            refresh_at: None,
            view: ViewState::Current,
            view_bytes: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ViewState {
    /// Frames are passed on.
    Current,
    /// The same, while it is in the queue for a whole view.
    Queued,
    /// A frame was dropped, so none is of use before a whole view. It is in the queue for one.
    Broken,
    /// The same, and that view has been asked for.
    Mending,
}

/// A call into the world that must happen, later if it is not due or meets a full queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    /// Join the queue for a whole view.
    Queue,
    Attach,
    /// Give the client its ticket.
    Ticket,
    Pace,
    Refresh,
    Detach,
    /// Despawn the player and end the session.
    Expire,
    /// End the session and leave the player to the game.
    Release,
    /// End the session here, and leave it to the next server.
    Bequeath,
    /// Tell the client that its player is gone, if the world has not.
    Dismiss,
    /// Likewise if it has had no view: a rider can leave for another host just as it is attached.
    Check,
}

pub(super) struct Sessions<R> {
    world: World,
    outlet: Outlet,
    shared: Arc<Shared>,
    /// As they were when its clients last got their tickets.
    logins: Live<Logins>,
    mailbox: Arc<Mailbox>,
    slots: Slots<Session<R>>,
    tasks: BinaryHeap<Reverse<(Instant, Task, Key)>>,
    view_queues: BTreeMap<LinkKey, ViewQueue<Key>>,
    deliveries: Vec<Delivery>,
    guest_grace: GuestGrace,
    winding_down: bool,
}

impl<R: Route> Sessions<R> {
    pub(super) fn new(world: &World, shared: Arc<Shared>, bell: Arc<Bell>) -> Result<Sessions<R>> {
        let world = world.try_clone()?;
        let (replaced, arrived) = (Mutex::default(), Mutex::default());
        let mailbox = Arc::new(Mailbox { replaced, arrived, bell: Arc::clone(&bell) });
        shared.first_mailbox.get_or_init(|| Arc::clone(&mailbox));
        Ok(Sessions {
            outlet: world.open_outlet(move || bell.ring())?,
            world,
            logins: shared.logins.clone(),
            shared,
            mailbox,
            slots: Slots::new(),
            tasks: BinaryHeap::new(),
            view_queues: BTreeMap::new(),
            deliveries: Vec::new(),
            guest_grace: GuestGrace::default(),
            winding_down: false,
        })
    }

    pub(super) fn member(&self) -> Option<&Member> {
        self.shared.logins.member()
    }

    pub(super) fn open(
        &mut self,
        route: R,
        hello: Greeting<'_>,
        reserved: &mut Option<Reservation>,
    ) -> Result<Key, Refusal> {
        let Greeting { token, wants } = hello;
        let shared = Arc::clone(&self.shared);
        if let Some((entity, ticket)) = resume::redeem(&shared, &self.world, token)? {
            shared.note_login(ticket.id, false);
            return self.begin(
                (route, wants),
                entity,
                Tenure { ticket, is_resumed: true, left: None },
            );
        }
        let _joining = shared.joining.read();
        let entity = self.shared.logins.newest().player(&mut self.world, token, reserved)?;
        self.shared.note_login(entity.id(), false);
        let ticket = self.shared.tickets.issue(entity.id(), token.is_empty());
        self.begin((route, wants), entity, Tenure { ticket, is_resumed: false, left: None })
    }

    /// What a gateway says of a client that it has held.
    pub(super) fn comeback(&self, reopen: &Reopen<'_>) -> Result<Comeback, Refusal> {
        let hello = Refusal::unless_hello(Request::decode(reopen.hello)?)?;
        let ticket = self.shared.tickets.check(&self.shared.logins.newest(), reopen.ticket);
        // After a rollback, a world with no store may have given a guest's id to another.
        let ticket = ticket.filter(|&it| !it.is_guest || !self.shared.holders.has_other_login(it));
        Ok(Comeback::new(ticket, hello, reopen))
    }

    /// Like `open`, for such a client. After [`Refusal::Busy`], call it again later.
    pub(super) fn reopen(
        &mut self,
        route: R,
        comeback: &mut Comeback,
        reserved: &mut Option<Reservation>,
    ) -> Result<Key, Refusal> {
        let patience = self.shared.logins.newest().comeback_wait(false);
        let key = match comeback.player(&self.world, self.member(), patience)? {
            Some((entity, ticket)) => {
                self.shared.note_login(ticket.id, comeback.cause != ReopenCause::Loss);
                let client = (route, comeback.hello().wants);
                self.begin(client, entity, Tenure { ticket, is_resumed: true, left: None })
            }
            None => self.open(route, comeback.hello(), reserved),
        }?;
        if let Some(session) = self.slots.get_mut(key) {
            session.stale_reset = Some(comeback.delivered.reset);
        }
        Ok(key)
    }

    /// Takes up the sessions of an earlier server or another host, none of which has a client.
    pub(super) fn inherit(&mut self, sessions: Vec<Standing>) {
        let logins = self.shared.logins.newest();
        for (ticket, grace) in sessions {
            let Some(entity) = self.world.entity(ticket.id) else { continue };
            let key = self.slots.insert(Session::new(entity, None, ticket));
            match self
                .shared
                .holders
                .adopt(self.holder(key), Tenure { ticket, is_resumed: true, left: None })
            {
                Ok(earlier) => {
                    earlier.into_iter().for_each(Holder::dismiss);
                    let grace = grace.unwrap_or(logins.comeback_wait(ticket.is_guest));
                    self.start_grace(key, ticket.id, grace);
                }
                Err(Superseded) => _ = self.slots.remove(key),
            }
        }
    }

    /// The bytes by which a gateway can reopen the session.
    pub(super) fn ticket(&mut self, key: Key) -> Option<Vec<u8>> {
        self.shared.tickets.sign(&self.shared.logins.newest(), self.slots.get_mut(key)?.ticket)
    }

    fn begin(
        &mut self,
        (route, wants): (R, Wants),
        entity: Entity,
        tenure: Tenure,
    ) -> Result<Key, Refusal> {
        let wants = wants.without(self.shared.withheld);
        let key = self
            .slots
            .insert(Session { wants, ..Session::new(entity, Some(route), tenure.ticket) });
        match self.shared.holders.claim(self.holder(key), tenure) {
            Ok(earlier) => earlier.into_iter().for_each(Holder::dismiss),
            Err(Superseded) => {
                self.slots.remove(key);
                return Err(Refusal::close(CloseCode::Replaced, REPLACED));
            }
        }
        self.queue_for_view(key, ViewState::Queued);
        Ok(key)
    }

    pub(super) fn request(&mut self, key: Key, request: Request<'_>) -> Result<(), Refusal> {
        let Some(session) = self.slots.get_mut(key) else { return Ok(()) };
        let outcome = match request {
            // The game hears of a join before anything that the player does.
            _ if !session.attached => return Err(Refusal::Busy),
            Request::Step(step) => self.world.step(session.entity, step),
            Request::Message(bytes, seen) => self.world.client_message(session.entity, bytes, seen),
            Request::Probe(probe) if session.wants.contains(Wants::CLOCK) => {
                let errand = Errand::Echo { probe, came_micros: self.world.micros() };
                self.world.run_errand(session.entity, errand)
            }
            Request::Pieces(pieces) if session.wants.contains(Wants::TERRAIN) => {
                let pieces = pieces.iter().map(|piece| u32::from_le_bytes(*piece)).collect();
                self.world.run_errand(session.entity, Errand::Terrain(pieces))
            }
            // It may have been meant for an earlier server, behind the same gateway.
            Request::Probe(_) | Request::Pieces(_) => Ok(()),
            Request::Farewell => {
                session.wants = session.wants.without(Wants::RESUME);
                Ok(())
            }
            Request::Refresh => {
                self.pace(key, Pace::Refresh);
                Ok(())
            }
            Request::Hello { .. } => {
                return Err(Refusal::close(
                    CloseCode::Malformed,
                    "only the first request may be a hello",
                ));
            }
            Request::Ping(_) | Request::Pong(_) => Ok(()),
        };
        // It may be for the player's next host.
        let is_kept = matches!(outcome, Err(Error::UnknownEntity { .. }))
            && matches!(request, Request::Message(..))
            && self.member().is_some();
        self.unless_gone(key, outcome)?;
        if is_kept { Err(Refusal::Busy) } else { Ok(()) }
    }

    pub(super) fn pace(&mut self, key: Key, pace: Pace) {
        let Some(session) = self.slots.get_mut(key) else { return };
        match pace {
            Pace::Hold => session.held = true,
            Pace::Flow(rate) => (session.held, session.rate) = (false, rate),
            Pace::Refresh => {
                let now = Instant::now();
                if session.refresh_at.is_none_or(|last| last <= now) {
                    let pause = REFRESH_EVERY * (1 + session.view_bytes / REFRESH_BYTES) as u32;
                    let due = session.refresh_at.map_or(now, |last| now.max(last + pause));
                    session.refresh_at = Some(due);
                    self.tasks.push(Reverse((due, Task::Queue, key)));
                }
                return;
            }
        }
        self.attempt(Task::Pace, key);
    }

    pub(super) fn set_congested(&mut self, key: Key, congested: bool) {
        if let Some(session) = self.slots.get_mut(key) {
            session.congested = congested;
            self.attempt(Task::Pace, key);
        }
    }

    /// The session's client is gone.
    pub(super) fn lost(&mut self, key: Key) {
        let of_guest = match self.slots.get_mut(key) {
            Some(it) if it.ticket.is_guest && it.wants.contains(Wants::RESUME) => {
                self.guest_grace.grant(it.began.elapsed(), Instant::now())
            }
            _ => Duration::ZERO,
        };
        self.leave(
            key,
            |logins, is_guest| {
                if is_guest { of_guest.min(logins.grace) } else { logins.grace }
            },
        );
    }

    /// The link is gone, and the gateway holds the session's client for the next.
    pub(super) fn cut_off(&mut self, key: Key) {
        self.leave(key, Logins::comeback_wait);
    }

    /// Starts a grace period, whose length depends on whether the player is a guest.
    fn leave(&mut self, key: Key, grace: impl FnOnce(&Logins, bool) -> Duration) {
        self.attach_before_leaving(key);
        let Some(session) = self.slots.get_mut(key) else { return };
        if session.route.take().is_none() {
            return;
        }
        let grace = grace(&self.shared.logins.newest(), session.ticket.is_guest);
        let id = session.entity.id();
        self.attempt(Task::Detach, key);
        self.start_grace(key, id, grace);
    }

    fn start_grace(&mut self, key: Key, id: u64, grace: Duration) {
        let now = Instant::now();
        self.shared.holders.note_leaving(id, &self.holder(key), (now, grace));
        // A grace period too long for the clock never ends.
        self.tasks.extend(now.checked_add(grace).map(|end| Reverse((end, Task::Expire, key))));
    }

    /// Ends every session. Unless the server is suspended, guests are despawned and other players are
    /// the game's. Says whether the world has heard it all.
    pub(super) fn wind_down(&mut self) -> bool {
        if !std::mem::replace(&mut self.winding_down, true) {
            self.tasks.clear();
            for key in self.slots.keys() {
                self.attach_before_leaving(key);
                let guest = self.slots.get_mut(key).and_then(|session| {
                    session.route = None;
                    session.ticket.is_guest.then_some(Task::Expire)
                });
                let next = self.shared.suspended.get().map(|_| Task::Bequeath);
                self.attempt(next.or(guest).unwrap_or(Task::Release), key);
            }
        }
        self.slots.is_empty()
    }

    /// The game hears of every login and of its end, even of one that leaves while it is in the queue.
    /// The two calls meet in one tick, so no view is made.
    fn attach_before_leaving(&mut self, key: Key) {
        let Some(session) = self.slots.get_mut(key) else { return };
        let (route, attached) = (session.route, session.attached);
        route.into_iter().for_each(|route| self.expect_no_view(key, route));
        if !attached {
            self.attempt(Task::Attach, key);
        }
    }

    fn expect_no_view(&mut self, key: Key, route: R) {
        if let Some(queue) = self.view_queues.get_mut(&route.link()) {
            queue.cancel(key);
        }
    }

    /// Passes on what the world and other threads have for the clients: all frames, then all closes.
    pub(super) fn deliver(&mut self, clients: &mut impl Clients<R>) {
        if !self.mailbox.arrived.lock().is_empty() {
            let shared = Arc::clone(&self.shared);
            let _joining = shared.joining.read();
            let arrived = std::mem::take(&mut *self.mailbox.arrived.lock());
            self.inherit(arrived);
        }
        let replaced = std::mem::take(&mut *self.mailbox.replaced.lock());
        let mut deliveries = std::mem::take(&mut self.deliveries);
        deliveries.extend(std::iter::from_fn(|| self.outlet.try_recv()).take(DELIVERIES_PER_TURN));
        if deliveries.len() == DELIVERIES_PER_TURN {
            self.mailbox.bell.ring();
        }
        let frames = deliveries.iter().flat_map(Delivery::frames);
        let pass_on = |frame| self.pass_on(frame, clients);
        if deliveries.windows(2).all(|pair| pair[0].tick() == pair[1].tick()) {
            frames.for_each(pass_on);
        } else {
            // The thread is behind. Each client's frames side by side share a write, so it catches up.
            let mut frames: Vec<Frame<'_>> = frames.collect();
            frames.sort_by_key(Frame::address);
            frames.into_iter().for_each(pass_on);
        }
        for key in replaced {
            self.end(key, clients, CloseCode::Replaced, REPLACED);
        }
        for delivery in deliveries.drain(..) {
            for address in delivery.ended() {
                self.end(Key(address), clients, CloseCode::Despawned, DESPAWNED);
            }
        }
        self.deliveries = deliveries;
    }

    #[inline]
    fn pass_on(&mut self, frame: Frame<'_>, clients: &mut impl Clients<R>) {
        let key = Key(frame.address());
        let Some(session) = self.slots.get_mut(key) else { return };
        let Some(route) = session.route else { return };
        if frame.restarts() {
            let member = self.shared.logins.member();
            if let Some((map, epoch)) =
                member.and_then(|it| it.seat_of(&self.world, session.entity))
            {
                clients.seat(route, &map, epoch);
            }
            session.view_bytes = frame.len();
            session.view = match session.view {
                ViewState::Current | ViewState::Mending => ViewState::Current,
                ViewState::Queued | ViewState::Broken => ViewState::Queued,
            };
            if let Some(queue) = self.view_queues.get_mut(&route.link()) {
                queue.came(key, frame.len(), Instant::now());
            }
        } else if matches!(session.view, ViewState::Broken | ViewState::Mending) {
            return;
        }
        match clients.frame(route, frame) {
            Sent::Yes => {}
            Sent::Dropped => self.queue_for_view(key, ViewState::Broken),
            Sent::TooLarge(limit) => {
                let size = frame.len();
                let text = format!("a frame of {size} bytes is over a gateway's limit of {limit}");
                tracing::warn!("closing player {}: {text}; give it a cap", session.entity.id());
                clients.close(route, CloseCode::TooLarge, &text);
                self.lost(key);
            }
        }
    }

    fn queue_for_view(&mut self, key: Key, state: ViewState) {
        let Some(session) = self.slots.get_mut(key) else { return };
        let Some(route) = session.route else { return };
        let before = session.view;
        let is_broken = matches!(before, ViewState::Broken | ViewState::Mending);
        session.view = if is_broken { ViewState::Broken } else { state };
        if matches!(before, ViewState::Current | ViewState::Mending) {
            let new = || ViewQueue::new(self.shared.view_queues::<R>(), self.world.tick_length());
            self.view_queues.entry(route.link()).or_insert_with(new).push(key);
            self.shared.queued_views.fetch_add(1, Relaxed);
        }
    }

    /// Asks the world for as many whole views as there is room for.
    fn ask_for_views(&mut self, clients: &mut impl Clients<R>, now: Instant) {
        let mut queues = std::mem::take(&mut self.view_queues);
        for (&link, queue) in queues.iter_mut().filter(|(_, queue)| queue.is_waiting()) {
            let Some(unsent) = clients.unsent(link) else { continue };
            while let Some(key) = queue.pop(unsent, now) {
                self.shared.queued_views.fetch_sub(1, Relaxed);
                let Some(session) = self.slots.get_mut(key).filter(|it| it.route.is_some()) else {
                    queue.cancel(key);
                    continue;
                };
                let is_broken = session.view == ViewState::Broken;
                session.view = if is_broken { ViewState::Mending } else { ViewState::Current };
                let task = if session.attached { Task::Refresh } else { Task::Attach };
                self.attempt(task, key);
            }
        }
        queues.retain(|_, queue| !queue.is_idle(now));
        self.view_queues = queues;
    }

    /// Those that the clients have may be signed with a secret that is on its way out.
    fn renew_tickets(&mut self) {
        for key in self.slots.keys() {
            let session = self.slots.get_mut(key);
            if session.is_some_and(|it| it.attached && it.wants.contains(Wants::RESUME)) {
                self.attempt(Task::Ticket, key);
            }
        }
    }

    /// Does the tasks that are due.
    pub(super) fn settle(&mut self, clients: &mut impl Clients<R>) {
        if self.logins.refresh() {
            self.renew_tickets();
        }
        let now = Instant::now();
        while let Some(&Reverse((due, task, key))) = self.tasks.peek()
            && due <= now
        {
            self.tasks.pop();
            let outcome = match task {
                Task::Dismiss if self.slots.get_mut(key).is_some_and(|it| it.route.is_none()) => {
                    Ok(())
                }
                Task::Check if !self.is_forsaken(key) => Ok(()),
                Task::Dismiss | Task::Check => Err(Refusal::close(CloseCode::Despawned, DESPAWNED)),
                _ => {
                    let outcome = self.perform(task, key);
                    self.unless_gone(key, outcome)
                }
            };
            match outcome {
                Ok(()) | Err(Refusal::Elsewhere(_)) => {}
                Err(Refusal::Busy) => self.tasks.push(Reverse((now + RETRY, task, key))),
                Err(Refusal::Close(code, text)) => self.end(key, clients, code, &text),
            }
        }
        self.outlet.set_backlog(clients.is_backed_up(self.shared.view_queues::<R>()));
        self.ask_for_views(clients, now);
    }

    fn is_forsaken(&mut self, key: Key) -> bool {
        let session = self.slots.get_mut(key).filter(|it| it.route.is_some() && it.view_bytes == 0);
        session.is_some_and(|it| self.world.map_of(it.entity).is_none())
    }

    /// How soon [`settle`](Self::settle) has more to do.
    pub(super) fn next_task(&self) -> Option<Duration> {
        let due = self.tasks.peek().map(|Reverse((due, ..))| due);
        let is_waiting = self.view_queues.values().any(ViewQueue::is_waiting);
        sooner(
            due.map(|due| due.saturating_duration_since(Instant::now())),
            is_waiting.then_some(RETRY),
        )
    }

    /// A call fails as soon as the game has despawned the player, but the frame with the game's last
    /// messages comes at the tick's end. So the client is not closed before that.
    fn unless_gone(&mut self, key: Key, outcome: Result<()>) -> Result<(), Refusal> {
        if let Err(Error::UnknownEntity { .. }) = outcome
            && self.slots.get_mut(key).is_some_and(|it| it.attached && it.route.is_some())
        {
            let due = Instant::now() + LAST_FRAME_WAIT + 3 * self.world.tick_length();
            self.tasks.push(Reverse((due, Task::Dismiss, key)));
            return Ok(());
        }
        Ok(outcome?)
    }

    /// Does a task at once. If that fails, [`settle`](Self::settle) tries again or ends the session.
    fn attempt(&mut self, task: Task, key: Key) {
        if self.perform(task, key).is_err() {
            self.tasks.push(Reverse((Instant::now(), task, key)));
        }
    }

    fn perform(&mut self, task: Task, key: Key) -> Result<()> {
        if task == Task::Queue {
            self.queue_for_view(key, ViewState::Queued);
            return Ok(());
        }
        let me = self.holder(key);
        let Some(session) = self.slots.get_mut(key) else { return Ok(()) };
        let (world, holders) = (&mut self.world, &self.shared.holders);
        let (entity, outlet) = (session.entity, self.outlet.id());
        let mut act = || match task {
            Task::Queue | Task::Dismiss | Task::Check => Ok(()),
            Task::Attach | Task::Ticket | Task::Pace | Task::Refresh if session.route.is_none() => {
                Ok(())
            }
            Task::Attach if session.attached => Ok(()),
            Task::Attach => {
                session.stale_reset.map_or(Ok(()), |last| world.renew_reset(entity, last))?;
                session.stale_reset = None;
                world
                    .attach_client(entity, (outlet, key.0), session.wants)
                    .map(|()| session.attached = true)
            }
            Task::Ticket => match resume::token_of(session.ticket, &self.shared) {
                Some(ticket) => world.run_errand(entity, Errand::Ticket(ticket.into())),
                None => Ok(()),
            },
            // Attaching forgets the pace, so it is set afterwards.
            Task::Pace if !session.attached => Ok(()),
            Task::Pace => {
                let tick = world.tick_length().as_secs_f64();
                world
                    .limit_link(entity, session.rate.map(|rate| (f64::from(rate) * tick) as u32))?;
                world.hold(entity, session.held || session.congested)
            }
            Task::Refresh => world.refresh(entity),
            Task::Detach | Task::Expire | Task::Release | Task::Bequeath => {
                if session.attached {
                    world.detach_client(entity, outlet, key.0)?;
                    session.attached = false;
                }
                if task == Task::Expire { world.expire(entity) } else { Ok(()) }
            }
        };
        if matches!(task, Task::Expire | Task::Release) {
            holders.release(entity.id(), &me, act)?;
            self.slots.remove(key);
            return Ok(());
        }
        holders.if_holder(entity.id(), &me, &mut act).unwrap_or(Ok(()))?;
        if task == Task::Attach && self.shared.logins.member().is_some() {
            self.tasks.push(Reverse((Instant::now() + LAST_FRAME_WAIT, Task::Check, key)));
        }
        if task == Task::Bequeath {
            self.slots.remove(key);
        } else if task == Task::Attach {
            let resumes = session.wants.contains(Wants::RESUME);
            if session.held || session.congested || session.rate.is_some() {
                self.attempt(Task::Pace, key);
            }
            if resumes {
                self.attempt(Task::Ticket, key);
            }
        }
        Ok(())
    }

    /// Ends a session whose player is gone or is another's now.
    fn end(&mut self, key: Key, clients: &mut impl Clients<R>, code: CloseCode, text: &str) {
        if code == CloseCode::Despawned && self.depart(key, clients) {
            return;
        }
        let Some(session) = self.slots.remove(key) else { return };
        let let_go = || Ok::<(), Error>(());
        let _ = self.shared.holders.release(session.entity.id(), &self.holder(key), let_go);
        if let Some(route) = session.route {
            self.expect_no_view(key, route);
            clients.close(route, code, text);
        }
    }

    /// Sends a client after its player, which may be on its way to another host. The session stays for
    /// a grace period, to be packed. Says whether there was a client.
    fn depart(&mut self, key: Key, clients: &mut impl Clients<R>) -> bool {
        let Some(session) = self.slots.get_mut(key) else { return false };
        let may_go_on =
            self.shared.logins.member().is_some_and(|it| !it.was_despawned(session.entity));
        let Some(route) = session.route.take_if(|_| may_go_on) else { return false };
        session.attached = false;
        let Ticket { id, is_guest, .. } = session.ticket;
        self.expect_no_view(key, route);
        clients.leave(route);
        self.start_grace(key, id, self.shared.logins.newest().comeback_wait(is_guest));
        true
    }

    fn holder(&self, session: Key) -> Holder {
        Holder { mailbox: Arc::clone(&self.mailbox), session }
    }
}

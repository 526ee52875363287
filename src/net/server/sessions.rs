//! One thread's sessions, and all that they ask of the world. A session reaches its client by a route:
//! a socket of its own, or a tag on a gateway's link. It outlives the route by the grace period.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::logins::Logins;
use super::refusal::{DESPAWNED, RETRY, Refusal};
use super::slots::{Key, Slots};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::net::session::{Holders, Pace};
use crate::net::threads::Bell;
use crate::wire::Frame;
use crate::wire::control::CloseCode;
use crate::wire::request::Request;
use crate::world::World;
use crate::world::{Delivery, Outlet};

/// A whole view costs far more than the request for it, so more requests than this wait.
const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// The most deliveries that are written before the sockets are read again.
const DELIVERIES_PER_TURN: usize = 1024;

/// What the sessions of all threads share.
pub(super) struct Shared {
    pub(super) logins: Logins,
    pub(super) grace: Duration,
    pub(super) holders: Holders<Holder>,
}

/// A session, as other threads know it.
pub(super) struct Holder {
    mailbox: Arc<Mailbox>,
    session: Key,
}

impl PartialEq for Holder {
    fn eq(&self, other: &Holder) -> bool {
        Arc::ptr_eq(&self.mailbox, &other.mailbox) && self.session == other.session
    }
}

/// Shared that a later login has replaced. Each comes at most once.
struct Mailbox {
    replaced: Mutex<Vec<Key>>,
    bell: Arc<Bell>,
}

/// Where routes lead.
pub(super) trait Clients<R> {
    fn frame(&mut self, route: R, parts: [&[u8]; 2], restarts: bool);
    fn close(&mut self, route: R, code: CloseCode, text: &str);
}

struct Session<R> {
    entity: Entity,
    /// None in the grace period.
    route: Option<R>,
    guest: bool,
    attached: bool,
    /// The client's own link is behind.
    held: bool,
    /// The link that it shares with others is behind.
    congested: bool,
    /// In bytes a second.
    rate: Option<u32>,
    /// When the last refresh was or will be.
    refresh_at: Option<Instant>,
}

/// A call into the world that must happen, later if it is not due or meets a full queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Attach,
    Pace,
    Refresh,
    Detach,
    /// Despawn the player and end the session.
    Expire,
    /// End the session and leave the player to the game.
    Release,
}

pub(super) struct Sessions<R> {
    world: World,
    outlet: Outlet,
    shared: Arc<Shared>,
    mailbox: Arc<Mailbox>,
    slots: Slots<Session<R>>,
    tasks: BinaryHeap<Reverse<(Instant, Task, Key)>>,
    deliveries: Vec<Delivery>,
    winding_down: bool,
}

impl<R: Copy> Sessions<R> {
    pub(super) fn new(world: &World, shared: Arc<Shared>, bell: Arc<Bell>) -> Result<Sessions<R>> {
        let world = world.try_clone()?;
        let mailbox = Arc::new(Mailbox { replaced: Mutex::default(), bell: Arc::clone(&bell) });
        Ok(Sessions {
            outlet: world.open_outlet(move || bell.ring())?,
            world,
            shared,
            mailbox,
            slots: Slots::new(),
            tasks: BinaryHeap::new(),
            deliveries: Vec::new(),
            winding_down: false,
        })
    }

    pub(super) fn open(&mut self, route: R, token: &str) -> Result<Key, Refusal> {
        let entity = self.shared.logins.player(&mut self.world, token)?;
        let key = self.slots.insert(Session {
            entity,
            route: Some(route),
            guest: token.is_empty(),
            attached: false,
            held: false,
            congested: false,
            rate: None,
            refresh_at: None,
        });
        if let Some(earlier) = self.shared.holders.claim(entity.id(), self.holder(key)) {
            earlier.mailbox.replaced.lock().push(earlier.session);
            earlier.mailbox.bell.ring();
        }
        self.attempt(Task::Attach, key);
        Ok(key)
    }

    pub(super) fn request(&mut self, key: Key, request: Request<'_>) -> Result<(), Refusal> {
        let Some(session) = self.slots.get_mut(key) else { return Ok(()) };
        match request {
            // The game hears of a join before anything that the player does.
            _ if !session.attached => return Err(Refusal::Busy),
            Request::Step(step) => self.world.step(session.entity, step)?,
            Request::Message(bytes) => self.world.client_message(session.entity, bytes)?,
            Request::Refresh => self.pace(key, Pace::Refresh),
            Request::Hello { .. } => {
                return Err(Refusal::close(
                    CloseCode::Malformed,
                    "only the first request may be a hello",
                ));
            }
            Request::Ping(_) | Request::Pong(_) => {}
        }
        Ok(())
    }

    pub(super) fn pace(&mut self, key: Key, pace: Pace) {
        let Some(session) = self.slots.get_mut(key) else { return };
        match pace {
            Pace::Hold => session.held = true,
            Pace::Flow(rate) => (session.held, session.rate) = (false, rate),
            Pace::Refresh => {
                let now = Instant::now();
                if session.refresh_at.is_none_or(|last| last <= now) {
                    let due = session.refresh_at.map_or(now, |last| now.max(last + REFRESH_EVERY));
                    session.refresh_at = Some(due);
                    self.tasks.push(Reverse((due, Task::Refresh, key)));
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
        let Some(session) = self.slots.get_mut(key) else { return };
        if session.route.take().is_none() {
            return;
        }
        let grace = if session.guest { Duration::ZERO } else { self.shared.grace };
        self.attempt(Task::Detach, key);
        // A grace period too long for the clock never ends.
        self.tasks
            .extend(Instant::now().checked_add(grace).map(|end| Reverse((end, Task::Expire, key))));
    }

    /// Ends every session. Guests are despawned; other players are the game's. Says whether the world
    /// has heard it all.
    pub(super) fn wind_down(&mut self) -> bool {
        if !std::mem::replace(&mut self.winding_down, true) {
            self.tasks.clear();
            for key in self.slots.keys() {
                let guest = self.slots.get_mut(key).and_then(|session| {
                    session.route = None;
                    session.guest.then_some(Task::Expire)
                });
                self.attempt(guest.unwrap_or(Task::Release), key);
            }
        }
        self.slots.is_empty()
    }

    /// Passes on what the world and other threads have for the clients.
    pub(super) fn deliver(&mut self, clients: &mut impl Clients<R>) {
        let replaced = std::mem::take(&mut *self.mailbox.replaced.lock());
        for key in replaced {
            self.end(
                key,
                clients,
                CloseCode::Replaced,
                "the player logged in on another connection",
            );
        }
        let mut deliveries = std::mem::take(&mut self.deliveries);
        deliveries.extend(std::iter::from_fn(|| self.outlet.try_recv()).take(DELIVERIES_PER_TURN));
        if deliveries.len() == DELIVERIES_PER_TURN {
            self.mailbox.bell.ring();
        }
        let frames = deliveries.iter().flat_map(Delivery::frames);
        let pass_on = |frame: Frame<'_>| {
            if let Some(route) = self.slots.get_mut(Key(frame.address())).and_then(|s| s.route) {
                clients.frame(route, frame.parts(), frame.restarts());
            }
        };
        if deliveries.windows(2).all(|pair| pair[0].tick() == pair[1].tick()) {
            frames.for_each(pass_on);
        } else {
            // The thread is behind. Each client's frames side by side share a write, so it catches up.
            let mut frames: Vec<Frame<'_>> = frames.collect();
            frames.sort_by_key(Frame::address);
            frames.into_iter().for_each(pass_on);
        }
        for delivery in deliveries.drain(..) {
            for address in delivery.ended() {
                self.end(Key(address), clients, CloseCode::Despawned, DESPAWNED);
            }
        }
        self.deliveries = deliveries;
    }

    /// Does the tasks that are due.
    pub(super) fn settle(&mut self, clients: &mut impl Clients<R>) {
        let now = Instant::now();
        while let Some(&Reverse((due, task, key))) = self.tasks.peek()
            && due <= now
        {
            self.tasks.pop();
            match self.perform(task, key).map_err(Refusal::from) {
                Ok(()) => {}
                Err(Refusal::Busy) => self.tasks.push(Reverse((now + RETRY, task, key))),
                Err(Refusal::Close(code, text)) => self.end(key, clients, code, &text),
            }
        }
    }

    pub(super) fn next_task(&self) -> Option<Duration> {
        self.tasks.peek().map(|Reverse((due, ..))| due.saturating_duration_since(Instant::now()))
    }

    /// Does a task at once. If that fails, [`settle`](Self::settle) tries again or ends the session.
    fn attempt(&mut self, task: Task, key: Key) {
        if self.perform(task, key).is_err() {
            self.tasks.push(Reverse((Instant::now(), task, key)));
        }
    }

    fn perform(&mut self, task: Task, key: Key) -> Result<()> {
        let me = self.holder(key);
        let Some(session) = self.slots.get_mut(key) else { return Ok(()) };
        let (world, holders) = (&mut self.world, &self.shared.holders);
        let (entity, outlet) = (session.entity, self.outlet.id());
        let mut act = || match task {
            Task::Attach | Task::Pace | Task::Refresh if session.route.is_none() => Ok(()),
            Task::Attach => world.attach(entity, outlet, key.0).map(|()| session.attached = true),
            Task::Pace => {
                let tick = world.tick_length().as_secs_f64();
                world
                    .limit_link(entity, session.rate.map(|rate| (f64::from(rate) * tick) as u32))?;
                world.hold(entity, session.held || session.congested)
            }
            Task::Refresh => world.refresh(entity),
            Task::Detach | Task::Expire | Task::Release => {
                if session.attached {
                    world.detach(entity, outlet, key.0)?;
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
        holders.if_holder(entity.id(), &me, &mut act).unwrap_or(Ok(()))
    }

    /// Ends a session whose player is gone or is another's now.
    fn end(&mut self, key: Key, clients: &mut impl Clients<R>, code: CloseCode, text: &str) {
        let Some(session) = self.slots.remove(key) else { return };
        let let_go = || Ok::<(), Error>(());
        let _ = self.shared.holders.release(session.entity.id(), &self.holder(key), let_go);
        if let Some(route) = session.route {
            clients.close(route, code, text);
        }
    }

    fn holder(&self, session: Key) -> Holder {
        Holder { mailbox: Arc::clone(&self.mailbox), session }
    }
}

//! What a thread knows of its sessions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::base::entity::Entity;
use crate::base::error::Result;
use crate::base::wants::Wants;
use crate::net::live::Live;
use crate::net::member::Member;
use crate::net::server::logins::Logins;
use crate::net::server::resume::GuestGrace;
use crate::net::server::route::{LinkKey, Route};
use crate::net::server::shared::{Holder, Mailbox, Shared};
use crate::net::server::slots::{Key, Slots};
use crate::net::session::{Ticket, ViewQueue};
use crate::net::threads::Bell;
use crate::world::{Delivery, Outlet, World};

pub(super) struct Session<R> {
    pub(super) entity: Entity,
    /// None in the grace period.
    pub(super) route: Option<R>,
    pub(super) ticket: Ticket,
    pub(super) wants: Wants,
    pub(super) began: Instant,
    /// The last number that the client had from another session, until the world is told.
    pub(super) stale_reset: Option<u32>,
    pub(super) attached: bool,
    /// The client's own link is behind.
    pub(super) held: bool,
    /// The link that it shares with others is behind.
    pub(super) congested: bool,
    /// In bytes a second.
    pub(super) rate: Option<u32>,
    /// When the last refresh was or will be.
    pub(super) refresh_at: Option<Instant>,
    pub(super) view: ViewState,
    /// The size of its last whole view.
    pub(super) view_bytes: usize,
}

impl<R> Session<R> {
    pub(super) fn new(entity: Entity, route: Option<R>, ticket: Ticket) -> Session<R> {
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
pub(super) enum ViewState {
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
pub(super) enum Task {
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

pub(in crate::net::server) struct Sessions<R> {
    pub(super) world: World,
    pub(super) outlet: Outlet,
    pub(super) shared: Arc<Shared>,
    /// As they were when its clients last got their tickets.
    pub(super) logins: Live<Logins>,
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) slots: Slots<Session<R>>,
    pub(super) tasks: BinaryHeap<Reverse<(Instant, Task, Key)>>,
    pub(super) view_queues: BTreeMap<LinkKey, ViewQueue<Key>>,
    pub(super) deliveries: Vec<Delivery>,
    pub(super) guest_grace: GuestGrace,
    pub(super) winding_down: bool,
}

impl<R: Route> Sessions<R> {
    pub(in crate::net::server) fn new(
        world: &World,
        shared: Arc<Shared>,
        bell: Arc<Bell>,
    ) -> Result<Sessions<R>> {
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

    pub(in crate::net::server) fn member(&self) -> Option<&Member> {
        self.shared.logins.member()
    }

    pub(super) fn holder(&self, session: Key) -> Holder {
        Holder { mailbox: Arc::clone(&self.mailbox), session }
    }
}

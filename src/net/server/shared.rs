//! What the sessions of all threads share.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::admission::Admission;
use super::logins::{Logins, Tickets};
use super::route::Route;
use super::saved::{SavedSessions, Standing};
use super::slots::Key;
use crate::base::wants::Wants;
use crate::net::live::Live;
use crate::net::session::Holders;
use crate::net::threads::Bell;
use crate::world::Keeper;

pub(super) struct Shared {
    pub(super) logins: Live<Logins>,
    pub(super) tickets: Tickets,
    /// The additions that no client gets.
    pub(super) withheld: Wants,
    pub(super) io_threads: usize,
    pub(super) gateways: Arc<Admission>,
    pub(super) holders: Holders<Holder>,
    pub(super) queued_views: AtomicUsize,
    /// Shared from a guest's spawn to its claim, so that no save has the guest without its session.
    pub(super) joining: RwLock<()>,
    /// Since when the server has stopped, if its sessions are to go on in the next.
    pub(super) suspended: OnceLock<Instant>,
    /// Of the thread that takes up sessions from elsewhere.
    pub(super) first_mailbox: OnceLock<Arc<Mailbox>>,
}

impl Keeper for Shared {
    fn lend(&self, take: &mut dyn FnMut(Vec<u8>)) {
        let _joining = self.joining.write();
        let now = self.suspended.get().copied().unwrap_or_else(Instant::now);
        let guest_key = self.tickets.guest_key.clone();
        take(SavedSessions::new(guest_key, self.holders.tenures(), now).encode());
    }

    fn is_at_work(&self) -> bool {
        self.suspended.get().is_none()
    }
}

impl Shared {
    /// A client takes its player, by logging in or by following it from another host.
    pub(super) fn note_login(&self, id: u64, has_followed: bool) {
        match self.logins.member().and_then(|member| member.followed.get()) {
            Some(followed) if has_followed => _ = followed.insert(id),
            Some(followed) => _ = followed.remove(&id),
            None => {}
        }
    }

    /// The sessions that have come from another host, and that no thread has taken up yet.
    pub(super) fn arrived(&self) -> Vec<Standing> {
        self.first_mailbox.get().map(|it| it.arrived.lock().clone()).unwrap_or_default()
    }

    /// How many queues for whole views share the server's room: one a thread, or one a gateway link.
    pub(super) fn view_queues<R: Route>(&self) -> usize {
        if R::IS_REMOTE { self.gateways.seated().max(1) } else { self.io_threads }
    }
}

/// A session, as other threads know it.
pub(super) struct Holder {
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) session: Key,
}

impl PartialEq for Holder {
    fn eq(&self, other: &Holder) -> bool {
        Arc::ptr_eq(&self.mailbox, &other.mailbox) && self.session == other.session
    }
}

impl Holder {
    /// Tells its thread that another session has the player now.
    pub(super) fn dismiss(self) {
        self.mailbox.replaced.lock().push(self.session);
        self.mailbox.bell.ring();
    }
}

pub(super) struct Mailbox {
    /// Sessions that a later login has replaced. Each comes at most once.
    pub(super) replaced: Mutex<Vec<Key>>,
    /// Those of players that have come from another host.
    pub(super) arrived: Mutex<Vec<Standing>>,
    pub(super) bell: Arc<Bell>,
}

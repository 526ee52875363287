//! How a session begins, loses its client, and ends.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Session, Sessions, Task, ViewState};
use crate::base::entity::Entity;
use crate::base::error::{Error, Result};
use crate::base::wants::Wants;
use crate::net::server::comeback::Comeback;
use crate::net::server::logins::{Logins, Reservation};
use crate::net::server::refusal::{Greeting, REPLACED, Refusal};
use crate::net::server::resume;
use crate::net::server::route::{Clients, Route};
use crate::net::server::saved::Standing;
use crate::net::server::shared::Holder;
use crate::net::server::slots::Key;
use crate::net::session::{Superseded, Tenure, Ticket};
use crate::wire::control::CloseCode;
use crate::wire::gateway::Reopen;
use crate::wire::generated::gateway::ReopenCause;
use crate::wire::request::Request;

impl<R: Route> Sessions<R> {
    pub(in crate::net::server) fn open(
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
    pub(in crate::net::server) fn comeback(
        &self,
        reopen: &Reopen<'_>,
    ) -> Result<Comeback, Refusal> {
        let hello = Refusal::unless_hello(Request::decode(reopen.hello)?)?;
        let ticket = self.shared.tickets.check(&self.shared.logins.newest(), reopen.ticket);
        // After a rollback, a world with no store may have given a guest's id to another.
        let ticket = ticket.filter(|&it| !it.is_guest || !self.shared.holders.has_other_login(it));
        Ok(Comeback::new(ticket, hello, reopen))
    }

    /// Like `open`, for such a client. After [`Refusal::Busy`], call it again later.
    pub(in crate::net::server) fn reopen(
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
    pub(in crate::net::server) fn inherit(&mut self, sessions: Vec<Standing>) {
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
    pub(in crate::net::server) fn ticket(&mut self, key: Key) -> Option<Vec<u8>> {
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

    /// The session's client is gone.
    pub(in crate::net::server) fn lost(&mut self, key: Key) {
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
    pub(in crate::net::server) fn cut_off(&mut self, key: Key) {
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
    pub(in crate::net::server) fn wind_down(&mut self) -> bool {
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

    /// Ends a session whose player is gone or is another's now.
    pub(super) fn end(
        &mut self,
        key: Key,
        clients: &mut impl Clients<R>,
        code: CloseCode,
        text: &str,
    ) {
        if code == CloseCode::Despawned && (self.awaits_packing(key) || self.depart(key, clients)) {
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

    /// Whether it has no client, and its player's handoff is undecided. It must last until it is packed,
    /// or the player would reach the next host with no session, and never expire.
    pub(super) fn awaits_packing(&mut self, key: Key) -> bool {
        let member = self.shared.logins.member().filter(|_| !self.winding_down);
        let session = self.slots.get_mut(key).filter(|it| it.route.is_none());
        let Some((member, id)) = member.zip(session.map(|it| it.entity.id())) else { return false };
        std::iter::once(id).chain(self.world.carriers_of(id)).any(|id| member.is_leaving(id))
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
}

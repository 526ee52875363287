//! Frames on their way to the clients, and the queues for whole views.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::state::{Sessions, Task, ViewState};
use crate::net::server::refusal::{DESPAWNED, REPLACED};
use crate::net::server::route::{Clients, Route, Sent};
use crate::net::server::slots::Key;
use crate::net::session::ViewQueue;
use crate::wire::Frame;
use crate::wire::control::CloseCode;
use crate::world::Delivery;

/// The most deliveries that are written before the sockets are read again.
const DELIVERIES_PER_TURN: usize = 1024;

impl<R: Route> Sessions<R> {
    /// Passes on what the world and other threads have for the clients: all frames, then all closes.
    pub(in crate::net::server) fn deliver(&mut self, clients: &mut impl Clients<R>) {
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

    pub(super) fn queue_for_view(&mut self, key: Key, state: ViewState) {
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
    pub(super) fn ask_for_views(&mut self, clients: &mut impl Clients<R>, now: Instant) {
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

    pub(super) fn expect_no_view(&mut self, key: Key, route: R) {
        if let Some(queue) = self.view_queues.get_mut(&route.link()) {
            queue.cancel(key);
        }
    }
}

//! The calls into the world that a session must make, and makes again while a queue is full.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::state::{Sessions, Task, ViewState};
use crate::base::error::{Error, Result};
use crate::base::wants::Wants;
use crate::engine::view::Errand;
use crate::net::server::refusal::{DESPAWNED, RETRY, Refusal};
use crate::net::server::resume;
use crate::net::server::route::{Clients, Route};
use crate::net::server::slots::Key;
use crate::net::session::ViewQueue;
use crate::net::threads::sooner;
use crate::wire::control::CloseCode;

/// How long a session whose player is gone waits for its last frame, besides a few ticks.
const LAST_FRAME_WAIT: Duration = Duration::from_secs(1);

impl<R: Route> Sessions<R> {
    /// Does the tasks that are due.
    pub(in crate::net::server) fn settle(&mut self, clients: &mut impl Clients<R>) {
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
                Task::Expire if self.awaits_packing(key) => Err(Refusal::Busy),
                _ => {
                    let outcome = self.perform(task, key);
                    self.unless_gone(key, outcome)
                }
            };
            match outcome {
                Ok(()) | Err(Refusal::Elsewhere(_)) => {}
                Err(Refusal::Close(code, text)) if !self.awaits_packing(key) => {
                    self.end(key, clients, code, &text)
                }
                Err(Refusal::Busy | Refusal::Close(..)) => {
                    self.tasks.push(Reverse((now + RETRY, task, key)))
                }
            }
        }
        self.outlet.set_backlog(clients.is_backed_up(self.shared.view_queues::<R>()));
        self.ask_for_views(clients, now);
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

    fn is_forsaken(&mut self, key: Key) -> bool {
        let session = self.slots.get_mut(key).filter(|it| it.route.is_some() && it.view_bytes == 0);
        session.is_some_and(|it| self.world.map_of(it.entity).is_none())
    }

    /// How soon [`settle`](Self::settle) has more to do.
    pub(in crate::net::server) fn next_task(&self) -> Option<Duration> {
        let due = self.tasks.peek().map(|Reverse((due, ..))| due);
        let is_waiting = self.view_queues.values().any(ViewQueue::is_waiting);
        sooner(
            due.map(|due| due.saturating_duration_since(Instant::now())),
            is_waiting.then_some(RETRY),
        )
    }

    /// A call fails as soon as the game has despawned the player, but the frame with the game's last
    /// messages comes at the tick's end. So the client is not closed before that.
    pub(super) fn unless_gone(&mut self, key: Key, outcome: Result<()>) -> Result<(), Refusal> {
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
    pub(super) fn attempt(&mut self, task: Task, key: Key) {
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
}

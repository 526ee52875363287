//! What a client asks of the world, and of the pace of its frames.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::state::{Sessions, Task};
use crate::base::error::{Error, Result};
use crate::base::wants::Wants;
use crate::engine::view::Errand;
use crate::net::server::refusal::Refusal;
use crate::net::server::route::Route;
use crate::net::server::slots::Key;
use crate::net::session::Pace;
use crate::wire::control::CloseCode;
use crate::wire::request::Request;

/// A whole view costs far more than the request for it, so more requests than this wait.
const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// Each so many bytes of a client's last view make it wait that long again.
const REFRESH_BYTES: usize = 4 << 20;

impl<R: Route> Sessions<R> {
    pub(in crate::net::server) fn request(
        &mut self,
        key: Key,
        request: Request<'_>,
    ) -> Result<(), Refusal> {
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

    pub(in crate::net::server) fn pace(&mut self, key: Key, pace: Pace) {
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

    pub(in crate::net::server) fn set_congested(&mut self, key: Key, congested: bool) {
        if let Some(session) = self.slots.get_mut(key) {
            session.congested = congested;
            self.attempt(Task::Pace, key);
        }
    }
}

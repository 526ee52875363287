//! A client that has played before, on its way back into the world.

use std::time::{Duration, Instant};

use super::logins::{find_player, not_in_world};
use super::refusal::{DESPAWNED, Greeting, Refusal};
use crate::base::entity::Entity;
use crate::base::event::Event;
use crate::base::wants::Wants;
use crate::net::member::Member;
use crate::net::session::Ticket;
use crate::wire::control::CloseCode;
use crate::wire::gateway::{Delivered, Reopen};
use crate::wire::generated::gateway::ReopenCause;
use crate::world::World;

/// A client that is at most this many ticks ahead of the world waits for it. For one that is further
/// ahead, the gateway renumbers the ticks.
const TICKS_AWAITED: u32 = 4;

pub(super) struct Comeback {
    /// None if it has none that is good here. It then logs in by `token` again.
    pub(super) ticket: Option<Ticket>,
    token: Box<str>,
    wants: Wants,
    pub(super) delivered: Delivered,
    pub(super) cause: ReopenCause,
    /// Since when the game has been asked for its player.
    missing_since: Option<Instant>,
}

impl Comeback {
    pub(super) fn new(
        ticket: Option<Ticket>,
        hello: Greeting<'_>,
        reopen: &Reopen<'_>,
    ) -> Comeback {
        let (Greeting { token, wants }, &Reopen { delivered, cause, .. }) = (hello, reopen);
        Comeback { ticket, token: token.into(), wants, delivered, cause, missing_since: None }
    }

    pub(super) fn hello(&self) -> Greeting<'_> {
        Greeting { token: &self.token, wants: self.wants }
    }

    /// The ticket's player, or none if the client must log in anew. It is [`Refusal::Busy`] until the
    /// world has reached the client's tick, and for up to `patience` while it lacks the player.
    pub(super) fn player(
        &mut self,
        world: &World,
        member: Option<&Member>,
        patience: Duration,
    ) -> Result<Option<(Entity, Ticket)>, Refusal> {
        let now = world.now();
        if (1..=TICKS_AWAITED).contains(&self.delivered.tick.wrapping_sub(now as u32)) {
            return Err(Refusal::Busy);
        }
        let Some(ticket) = self.ticket else { return Ok(None) };
        let player = find_player(world, member, ticket.id)?;
        // Only the loss of a host can take a player back to before its spawn.
        if player.is_none() && self.cause != ReopenCause::Loss {
            return Err(Refusal::close(CloseCode::Despawned, DESPAWNED));
        }
        if player.is_some() || ticket.is_guest {
            return Ok(player.map(|player| (player, ticket)));
        }
        let since = *self.missing_since.get_or_insert_with(|| {
            let ticks = patience.as_millis() / world.tick_length().as_millis();
            let until = now.saturating_add(ticks.try_into().unwrap_or(u64::MAX));
            world.announce(Event::Missing { id: ticket.id, until });
            Instant::now()
        });
        Err(if since.elapsed() < patience { Refusal::Busy } else { not_in_world(ticket.id) })
    }
}

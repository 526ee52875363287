//! The ticket that a client holds itself, and sends as its token to get its player back.
//!
//! A gateway's ticket never expires. This one is good only while the server keeps the session that it
//! names, so it ends with the grace period and with a later login.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::logins::find_player;
use super::refusal::{REPLACED, Refusal};
use super::shared::Shared;
use crate::base::entity::Entity;
use crate::net::session::Ticket;
use crate::wire::control::CloseCode;
use crate::world::World;

/// No token of the game's starts so.
const PREFIX: &str = "r1.";
const LEAST_GRACE: Duration = Duration::from_secs(2);
const LONGEST_GRACE: Duration = Duration::from_secs(10);
/// On each I/O thread.
const BRIEF_GUESTS: usize = 32;

/// Signed as a gateway's is. The world's own key is in every save, so it must not sign for a player.
pub(super) fn token_of(ticket: Ticket, shared: &Shared) -> Option<String> {
    let signed = shared.tickets.sign(&shared.logins.newest(), ticket)?;
    Some(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(signed)))
}

/// The player that `token` gets back, or none if it is no ticket.
pub(super) fn redeem(
    shared: &Shared,
    world: &World,
    token: &str,
) -> Result<Option<(Entity, Ticket)>, Refusal> {
    let Some(text) = token.strip_prefix(PREFIX) else { return Ok(None) };
    let over = || Refusal::close(CloseCode::Login, "the ticket's session is over; log in anew");
    let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| over())?;
    let ticket = shared.tickets.check(&shared.logins.newest(), &bytes).ok_or_else(over)?;
    let player = find_player(world, shared.logins.member(), ticket.id)?.ok_or_else(over)?;
    if shared.logins.member().is_some() && shared.holders.ticket_of(ticket.id).is_none() {
        // Its session may be just behind the player.
        let _joining = shared.joining.write();
        if shared.arrived().iter().any(|it| it.0.id == ticket.id) {
            return Err(Refusal::Busy);
        }
    }
    match shared.holders.ticket_of(ticket.id) {
        Some(held) if held == ticket => Ok(Some((player, ticket))),
        // After a rollback, another guest may have the id.
        Some(held) if held.login > ticket.login && !ticket.is_guest => {
            Err(Refusal::close(CloseCode::Replaced, REPLACED))
        }
        _ => Err(over()),
    }
}

/// Anyone can make guests, and those that wait have no seat. So they wait only as long as they had one,
/// but for a few that get [`LEAST_GRACE`].
#[derive(Default)]
pub(super) struct GuestGrace {
    /// When each of those few is due to go.
    brief: Vec<Instant>,
}

impl GuestGrace {
    /// How long a guest waits for a client that was connected for this long.
    pub(super) fn grant(&mut self, connected: Duration, now: Instant) -> Duration {
        self.brief.retain(|&end| end > now);
        if connected >= LEAST_GRACE || self.brief.len() >= BRIEF_GUESTS {
            return connected.min(LONGEST_GRACE);
        }
        self.brief.push(now + LEAST_GRACE);
        LEAST_GRACE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guests_that_come_and_go_at_once_do_not_pile_up() {
        let (mut grace, now) = (GuestGrace::default(), Instant::now());
        let moment = Duration::from_millis(1);
        assert!((0..BRIEF_GUESTS).all(|_| grace.grant(moment, now) == LEAST_GRACE));
        assert_eq!(grace.grant(moment, now), moment);
        assert_eq!(grace.grant(Duration::from_secs(600), now), LONGEST_GRACE);
        assert_eq!(grace.grant(moment, now + LEAST_GRACE), LEAST_GRACE);
    }
}

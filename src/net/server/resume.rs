//! The ticket that a client holds itself, and sends as its token to get its player back.
//!
//! A gateway's ticket never expires. This one is good only while the server keeps the session that it
//! names, so it ends with the grace period and with a later login.

use std::time::Duration;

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
    match shared.holders.ticket_of(ticket.id) {
        Some(held) if held == ticket => Ok(Some((player, ticket))),
        // After a rollback, another guest may have the id.
        Some(held) if held.login > ticket.login && !ticket.is_guest => {
            Err(Refusal::close(CloseCode::Replaced, REPLACED))
        }
        _ => Err(over()),
    }
}

/// How long a guest waits for a client that was connected for this long. Anyone can make guests, so
/// those that come and go at once must not pile up.
pub(super) fn guest_grace(connected: Duration) -> Duration {
    connected.clamp(Duration::from_secs(2), Duration::from_secs(10))
}

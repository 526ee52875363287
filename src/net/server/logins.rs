//! Decides which player a hello or a ticket gets.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use super::refusal::Refusal;
use super::saved::SavedSessions;
use crate::base::entity::{Entity, Kind, MapId};
use crate::base::error::{Error, Result};
use crate::engine::op::Spawn;
use crate::net::member::{Member, Whereabouts};
use crate::net::session::{BadToken, Secret, Secrets, Ticket};
use crate::wire::control::CloseCode;
use crate::world::World;

/// How long a player waits for a client that its gateway holds: as long as the grace period, but at
/// least the first of these, and a guest at most the second.
const COMEBACK_WAIT: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(60));

/// The ways in that a server offers.
#[derive(Clone, Debug)]
pub(super) struct Logins {
    pub(super) secrets: Option<Secrets>,
    pub(super) guest_map: Option<MapId>,
    pub(super) grace: Duration,
    pub(super) member: Option<Arc<Member>>,
}

/// A guest's id while the cluster registers it. Dropping it gives the id up.
pub(super) struct Reservation {
    id: u64,
    /// None once the guest is in the world.
    member: Option<Arc<Member>>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.member.iter().for_each(|member| member.unregister(self.id));
    }
}

impl Logins {
    /// With the secret and the grace period of `next`. The ways in stay.
    pub(super) fn reloaded(&self, next: &Logins, overlap: Duration) -> Logins {
        let secrets = self.secrets.as_ref().map(|secrets| {
            let next = next.secrets.as_ref().unwrap_or(secrets).current();
            secrets.followed_by(next, overlap, Instant::now())
        });
        Logins { secrets, grace: next.grace, ..self.clone() }
    }

    pub(super) fn member(&self) -> Option<&Member> {
        self.member.as_deref()
    }

    pub(super) fn takes_guests(&self) -> bool {
        self.guest_map.is_some() || self.member().is_some_and(|it| it.guest_map.is_some())
    }

    /// How long a player and a client that its gateway holds wait for each other.
    pub(super) fn comeback_wait(&self, is_guest: bool) -> Duration {
        self.grace.clamp(COMEBACK_WAIT.0, if is_guest { COMEBACK_WAIT.1 } else { Duration::MAX })
    }

    fn accepted(&self) -> impl Iterator<Item = &Secret> {
        self.secrets.iter().flat_map(|secrets| secrets.accepted(Instant::now()))
    }

    /// The entity that `token` names, or a new guest for an empty one. After [`Refusal::Busy`], call
    /// it again with the same `reserved`.
    pub(super) fn player(
        &self,
        world: &mut World,
        token: &str,
        reserved: &mut Option<Reservation>,
    ) -> Result<Entity, Refusal> {
        if token.is_empty() {
            if let Some(member) = &self.member {
                return register_guest(world, member, reserved);
            }
            let (map, id) = (self.guest_map.ok_or_else(no_guests)?, world.guest_id());
            return spawn_guest(world, map, id);
        }
        let verdicts = self.accepted().map(|secret| secret.check_token(token, SystemTime::now()));
        let verdict = verdicts.min_by_key(|verdict| *verdict == Err(BadToken::Forged));
        let verdict = verdict.ok_or_else(|| refuse("the server takes no tokens, only guests"))?;
        let id = verdict.map_err(|bad| refuse(bad.to_string()))?;
        let player = find_player(world, self.member(), id)?.ok_or_else(|| not_in_world(id))?;
        // A game in Rust spawns first. If another host has the id, this player is about to go.
        match self.member().map(|member| member.confirm(id)) {
            None | Some(Poll::Ready(Ok(()))) => Ok(player),
            Some(_) => Err(Refusal::Busy),
        }
    }
}

/// Signs and checks tickets, with keys that no gateway has.
///
/// A player's ticket is signed with the login secret, so it is good wherever its token was. A guest's
/// is signed with a key of this world's own, since another world gives the same id to another guest.
pub(super) struct Tickets {
    pub(super) guest_key: Secret,
    last_login: AtomicU64,
}

impl Tickets {
    pub(super) fn new() -> Result<Tickets> {
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| Error::Invalid(format!("cannot make a key for tickets: {error}")))?;
        Ok(Tickets { guest_key: Secret::new(&key)?, last_login: 0.into() })
    }

    pub(super) fn of_cluster(member: &Member) -> Tickets {
        Tickets { guest_key: member.guest_key.clone(), last_login: 0.into() }
    }

    /// Goes on from an earlier server's, whatever the wall clock says.
    pub(super) fn after(saved: &SavedSessions) -> Tickets {
        let last = saved.sessions.iter().map(|(ticket, _)| ticket.login.saturating_add(1)).max();
        Tickets { guest_key: saved.guest_key.clone(), last_login: last.unwrap_or(0).into() }
    }

    /// For a login that happens now.
    pub(super) fn issue(&self, id: u64, is_guest: bool) -> Ticket {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        self.last_login.fetch_max(now, Relaxed);
        Ticket { id, is_guest, login: self.last_login.fetch_add(1, Relaxed) }
    }

    pub(super) fn sign(&self, logins: &Logins, ticket: Ticket) -> Option<Vec<u8>> {
        let key =
            if ticket.is_guest { &self.guest_key } else { logins.secrets.as_ref()?.current() };
        Some(ticket.sign(key))
    }

    /// None also for a ticket of a way in that is not on offer.
    pub(super) fn check(&self, logins: &Logins, bytes: &[u8]) -> Option<Ticket> {
        let of_guest = Ticket::check(bytes, &self.guest_key).filter(|_| logins.takes_guests());
        let of_player = || logins.accepted().find_map(|secret| Ticket::check(bytes, secret));
        of_guest.filter(|it| it.is_guest).or_else(|| of_player().filter(|it| !it.is_guest))
    }
}

/// None if no entity has this id.
pub(super) fn find_player(
    world: &World,
    member: Option<&Member>,
    id: u64,
) -> Result<Option<Entity>, Refusal> {
    let entity = world.entity(id);
    if let Some(member) = member {
        let Some(entity) = entity.filter(|_| !member.is_leaving(id)) else {
            return match member.find(id) {
                Whereabouts::Pending => Err(Refusal::Busy),
                Whereabouts::On(map) => Err(Refusal::Elsewhere(map)),
                Whereabouts::Nowhere => Ok(None),
            };
        };
        member.seat_of(world, entity).ok_or(Refusal::Busy)?;
    }
    let Some(entity) = entity else { return Ok(None) };
    // One that was spawned in this tick is in no query yet. If it is no player, the login times out.
    let query = world.map_of(entity).and_then(|map| world.query(map).ok());
    match query.as_ref().and_then(|query| query.get(entity)).map(|found| found.kind()) {
        None | Some(Kind::Player) => Ok(Some(entity)),
        Some(_) => Err(refuse(format!("entity {id} is not a player"))),
    }
}

pub(super) fn not_in_world(id: u64) -> Refusal {
    refuse(format!("player {id} is not in the world"))
}

fn no_guests() -> Refusal {
    refuse("the server lets no guests in; send a token")
}

fn register_guest(
    world: &mut World,
    member: &Arc<Member>,
    reserved: &mut Option<Reservation>,
) -> Result<Entity, Refusal> {
    let name = member.guest_map.clone().ok_or_else(no_guests)?;
    let Some(map) = member.epoch(&name).and_then(|_| world.map(&name)) else {
        return Err(if member.horizon().is_loading {
            Refusal::Busy
        } else {
            Refusal::Elsewhere(name)
        });
    };
    let new = || Reservation { id: world.guest_id(), member: Some(Arc::clone(member)) };
    let reservation = reserved.get_or_insert_with(new);
    let Poll::Ready(verdict) = member.register(reservation.id) else {
        return Err(Refusal::Busy);
    };
    verdict?;
    let guest = spawn_guest(world, map, reservation.id)?;
    reservation.member = None;
    *reserved = None;
    Ok(guest)
}

fn spawn_guest(world: &mut World, map: MapId, id: u64) -> Result<Entity, Refusal> {
    let spot = world.query(map)?.free_spot(fastrand::u64(..));
    let spot = spot.ok_or_else(|| Refusal::close(CloseCode::Full, "the map has no free tile"))?;
    Ok(world.spawn(Spawn::new(id, Kind::Player, map, spot))?)
}

fn refuse(text: impl Into<std::borrow::Cow<'static, str>>) -> Refusal {
    Refusal::close(CloseCode::Login, text)
}

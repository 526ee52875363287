//! Which session holds each player, across all I/O threads.
//!
//! Whatever a session does to its player on its own account (attach, hold, despawn) it does inside
//! [`Holders::if_holder`] or [`Holders::release`]. A later login takes the same lock, so a
//! session that was replaced cannot act after its successor has begun.

use std::time::{Duration, Instant};

use dashmap::{DashMap, Entry};

use super::ticket::Ticket;

/// By what right a session holds its player.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tenure {
    pub(crate) ticket: Ticket,
    /// It came by its ticket, so a later login than its own may yet come back too.
    pub(crate) is_resumed: bool,
    /// When its client left, and the grace period that it got.
    pub(crate) left: Option<(Instant, Duration)>,
}

/// The player has logged in again since the ticket was issued.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Superseded;

impl Tenure {
    fn yields_to(self, next: Tenure) -> bool {
        let (mine, its) = (self.ticket.login, next.ticket.login);
        !next.is_resumed || its == mine || (self.is_resumed || self.left.is_some()) && its > mine
    }
}

pub(crate) struct Holders<H> {
    by_player: DashMap<u64, (H, Tenure)>,
}

impl<H: PartialEq> Holders<H> {
    pub(crate) fn new() -> Holders<H> {
        Holders { by_player: DashMap::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.by_player.len()
    }

    /// Gives the player to `holder`, and returns who held it before.
    pub(crate) fn claim(&self, holder: H, tenure: Tenure) -> Result<Option<H>, Superseded> {
        self.take(holder, tenure, |held| held.yields_to(tenure))
    }

    /// Like [`claim`](Self::claim), for a session with no client. It never displaces one that has one.
    pub(crate) fn adopt(&self, holder: H, tenure: Tenure) -> Result<Option<H>, Superseded> {
        self.take(holder, tenure, |held| held.left.is_some() && held.yields_to(tenure))
    }

    fn take(
        &self,
        holder: H,
        tenure: Tenure,
        yields: impl FnOnce(Tenure) -> bool,
    ) -> Result<Option<H>, Superseded> {
        match self.by_player.entry(tenure.ticket.id) {
            Entry::Occupied(held) if !yields(held.get().1) => Err(Superseded),
            Entry::Occupied(mut held) => Ok(Some(held.insert((holder, tenure)).0)),
            Entry::Vacant(free) => {
                free.insert((holder, tenure));
                Ok(None)
            }
        }
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn tenure(&self, id: u64) -> Option<Tenure> {
        self.by_player.get(&id).map(|held| held.1)
    }

    /// Takes the player from a session whose client has left. That session can then no longer act.
    #[cfg(feature = "cluster")]
    pub(crate) fn release_if_left(&self, id: u64) {
        self.by_player.remove_if(&id, |_, held| held.1.left.is_some());
    }

    pub(crate) fn note_leaving(&self, id: u64, holder: &H, left: (Instant, Duration)) {
        if let Some(mut held) = self.by_player.get_mut(&id).filter(|held| held.0 == *holder) {
            held.1.left = Some(left);
        }
    }

    /// The ticket under which a player is held.
    pub(crate) fn ticket_of(&self, id: u64) -> Option<Ticket> {
        self.by_player.get(&id).map(|held| held.1.ticket)
    }

    pub(crate) fn has_other_login(&self, ticket: Ticket) -> bool {
        self.by_player.get(&ticket.id).is_some_and(|held| held.1.ticket != ticket)
    }

    pub(crate) fn tenures(&self) -> Vec<Tenure> {
        self.by_player.iter().map(|held| held.1).collect()
    }

    pub(crate) fn if_holder<T>(&self, id: u64, holder: &H, act: impl FnOnce() -> T) -> Option<T> {
        let current = self.by_player.get(&id)?;
        (current.0 == *holder).then(act)
    }

    /// If `holder` still holds the player, does `last_act` and, unless that fails, lets go.
    pub(crate) fn release<E>(
        &self,
        id: u64,
        holder: &H,
        last_act: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        if let Entry::Occupied(entry) = self.by_player.entry(id)
            && entry.get().0 == *holder
        {
            last_act()?;
            entry.remove();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenure(login: u64, is_resumed: bool) -> Tenure {
        Tenure { ticket: Ticket { id: 7, is_guest: false, login }, is_resumed, left: None }
    }

    #[test]
    fn a_ticket_never_takes_a_player_from_a_later_login() {
        let holders = Holders::new();
        assert_eq!(holders.claim("first", tenure(10, true)), Ok(None));
        assert_eq!(holders.claim("second", tenure(20, true)), Ok(Some("first")));
        assert_eq!(holders.claim("first", tenure(10, true)), Err(Superseded));
        // The wall clock has been set back.
        assert_eq!(holders.claim("third", tenure(5, false)), Ok(Some("second")));
        assert_eq!(holders.claim("second", tenure(20, true)), Err(Superseded));
        assert_eq!(holders.claim("third again", tenure(5, true)), Ok(Some("third")));
    }

    #[test]
    fn a_later_login_on_another_host_takes_the_player_from_a_session_that_it_has_left() {
        let holders = Holders::new();
        assert_eq!(holders.claim("here", tenure(10, false)), Ok(None));
        assert_eq!(holders.adopt("arrived", tenure(10, true)), Err(Superseded));
        holders.note_leaving(7, &"here", (Instant::now(), Duration::MAX));
        assert_eq!(holders.claim("back", tenure(20, true)), Ok(Some("here")));
    }

    #[test]
    fn a_replaced_holder_can_neither_act_nor_release() {
        let holders = Holders::new();
        assert_eq!(holders.claim("old", tenure(1, false)), Ok(None));
        assert_eq!(holders.claim("new", tenure(2, false)), Ok(Some("old")));
        assert_eq!(holders.if_holder(7, &"old", || ()), None);
        assert_eq!(holders.release(7, &"old", || Err("ran")), Ok(()));
        assert_eq!(holders.release(7, &"new", || Err("busy")), Err("busy"));
        assert_eq!(holders.if_holder(7, &"new", || ()), Some(()));
        assert_eq!(holders.release(7, &"new", || Ok::<_, ()>(())), Ok(()));
        assert_eq!(holders.len(), 0);
    }
}

//! Sessions on their way between the hosts of a cluster, so that a player whose client does not follow
//! it still expires.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLockReadGuard;

use super::saved::{Standing, standing};
use super::shared::Shared;
use crate::net::session::Ticket;

const IS_GUEST: u8 = 1;
const HAS_LEFT: u8 = 2;

/// A player's id, and its session: a byte of flags, its login, and the ms left of its grace period.
pub(crate) type PackedSession = (u64, Vec<u8>);

#[derive(Clone)]
pub(crate) struct Porter(pub(super) Arc<Shared>);

impl Porter {
    /// The sessions of these players, who are here or have just left.
    pub(crate) fn pack(&self, ids: &[u64]) -> Vec<PackedSession> {
        let _joining = self.0.joining.write();
        let held = ids.iter().filter_map(|&id| self.0.holders.tenure(id));
        let mut sessions = Vec::from_iter(held.map(|it| standing(it, Instant::now())));
        sessions.extend(self.0.arrived().into_iter().filter(|it| ids.contains(&it.0.id)));
        sessions.into_iter().map(encode).collect()
    }

    /// All sessions, and what `cut` gives while they hold still.
    pub(crate) fn pack_all<T>(&self, cut: impl FnOnce() -> T) -> (Vec<PackedSession>, T) {
        let (_joining, now) = (self.0.joining.write(), Instant::now());
        let held = self.0.holders.tenures().into_iter().map(|it| standing(it, now));
        (held.chain(self.0.arrived()).map(encode).collect(), cut())
    }

    /// Call it before an entity with this id lands. One that returns has its old handle, so the session
    /// that it left here could make it expire.
    pub(crate) fn make_way(&self, id: u64) {
        self.0.holders.release_if_left(id);
    }

    /// Hold it from a player's landing to the unpacking of its session, so that its ticket is not refused
    /// in between.
    pub(crate) fn landing(&self) -> RwLockReadGuard<'_, ()> {
        self.0.joining.read()
    }

    /// Starts their grace periods here. Call it once their players are in the world.
    pub(crate) fn unpack<'a>(&self, sessions: impl Iterator<Item = (u64, &'a [u8])>) {
        if let Some(mailbox) = self.0.first_mailbox.get() {
            mailbox.arrived.lock().extend(sessions.filter_map(decode));
            mailbox.bell.ring();
        }
    }
}

fn encode((Ticket { id, is_guest, login }, grace): Standing) -> PackedSession {
    let flags = u8::from(is_guest) * IS_GUEST + u8::from(grace.is_some()) * HAS_LEFT;
    let ms = u64::try_from(grace.unwrap_or_default().as_millis()).unwrap_or(u64::MAX);
    (id, [&[flags][..], &login.to_le_bytes(), &ms.to_le_bytes()].concat())
}

fn decode((id, bytes): (u64, &[u8])) -> Option<Standing> {
    let (flags, rest) = bytes.split_first()?;
    let (login, rest) = rest.split_first_chunk()?;
    let grace = Duration::from_millis(u64::from_le_bytes(*rest.first_chunk()?));
    let ticket = Ticket { id, is_guest: flags & IS_GUEST != 0, login: u64::from_le_bytes(*login) };
    Some((ticket, (flags & HAS_LEFT != 0).then_some(grace)))
}

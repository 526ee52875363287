//! How sessions reach their clients.

use super::refusal::DESPAWNED;
use super::slots::Key;
use crate::wire::Frame;
use crate::wire::control::CloseCode;

/// The way to one client: a socket of its own, or a tag on a gateway's link.
pub(super) trait Route: Copy {
    const IS_REMOTE: bool;

    /// Clients on one link wait for whole views in one queue, so a slow gateway delays only its own.
    fn link(self) -> LinkKey;
}

/// A gateway's link, or none for the thread's own sockets.
pub(super) type LinkKey = Option<Key>;

/// What became of a frame.
pub(super) enum Sent {
    /// It is on its way, or the client's own pacing deals with it.
    Yes,
    /// The link has no room, so the view must start again.
    Dropped,
    /// No link carries a frame of over this many bytes.
    TooLarge(usize),
}

/// Where routes lead.
pub(super) trait Clients<R> {
    fn frame(&mut self, route: R, frame: Frame<'_>) -> Sent;
    fn close(&mut self, route: R, code: CloseCode, text: &str);
    /// Says on which map, and under which epoch, the whole view that follows was made.
    fn seat(&mut self, _route: R, _map: &str, _epoch: u64) {}
    /// The player has left this host of a cluster, or the world.
    fn leave(&mut self, route: R) {
        self.close(route, CloseCode::Despawned, DESPAWNED);
    }
    /// The bytes that wait for the clients on `link`, or none if it can take no whole view now.
    fn unsent(&mut self, link: LinkKey) -> Option<usize>;
    /// Whether they are too far behind for more than a trickle of views.
    fn is_backed_up(&self, queues: usize) -> bool;
}

//! Joins an edge to the world, for clients that have a socket of their own.

use std::io;
use std::time::Duration;

use super::edge::{Peers, Upstream};
use super::refusal::{Greeting, Refusal};
use super::route::{Clients, LinkKey, Route, Sent};
use super::sessions::Sessions;
use super::slots::Key;
use crate::net::session::{Pace, is_backed_up};
use crate::wire::Frame;
use crate::wire::control::CloseCode;
use crate::wire::request::Request;

impl Route for Key {
    const IS_REMOTE: bool = false;

    fn link(self) -> LinkKey {
        None
    }
}

impl Clients<Key> for Peers {
    fn frame(&mut self, peer: Key, frame: Frame<'_>) -> Sent {
        Peers::frame(self, peer, frame.pieces(), frame.restarts());
        Sent::Yes
    }

    fn is_backed_up(&self, queues: usize) -> bool {
        is_backed_up(Peers::unsent(self), queues)
    }

    fn unsent(&mut self, _: LinkKey) -> Option<usize> {
        Some(Peers::unsent(self))
    }

    fn close(&mut self, peer: Key, code: CloseCode, text: &str) {
        Peers::close(self, peer, code, text);
    }
}

impl Upstream for Sessions<Key> {
    fn open(&mut self, peer: Key, hello: Greeting<'_>, _: &[u8]) -> Result<Key, Refusal> {
        Sessions::open(self, peer, hello, &mut None)
    }

    fn request(&mut self, session: Key, request: Request<'_>, _: &[u8]) -> Result<(), Refusal> {
        Sessions::request(self, session, request)
    }

    fn pace(&mut self, session: Key, pace: Pace) {
        Sessions::pace(self, session, pace);
    }

    fn lost(&mut self, session: Key) {
        Sessions::lost(self, session);
    }

    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()> {
        Sessions::deliver(self, peers);
        Ok(())
    }

    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>> {
        Sessions::settle(self, peers);
        Ok(self.next_task())
    }

    fn wind_down(&mut self) -> bool {
        Sessions::wind_down(self)
    }
}

//! Joins an edge to the world, for clients that have a socket of their own.

use std::io;
use std::time::Duration;

use super::edge::{Core, Peers, Refusal};
use super::host::{Clients, Host};
use super::slots::Key;
use crate::net::session::Pace;
use crate::wire::control::CloseCode;
use crate::wire::request::Request;

impl Clients<Key> for Peers {
    fn frame(&mut self, peer: Key, parts: [&[u8]; 2], restarts: bool) {
        Peers::frame(self, peer, parts, restarts);
    }

    fn close(&mut self, peer: Key, code: CloseCode, text: &str) {
        Peers::close(self, peer, code, text);
    }
}

impl Core for Host<Key> {
    fn open(&mut self, peer: Key, token: &str, _: &[u8]) -> Result<Key, Refusal> {
        Host::open(self, peer, token)
    }

    fn request(&mut self, session: Key, request: Request<'_>, _: &[u8]) -> Result<(), Refusal> {
        Host::request(self, session, request)
    }

    fn pace(&mut self, session: Key, pace: Pace) {
        Host::pace(self, session, pace);
    }

    fn lost(&mut self, session: Key) {
        Host::lost(self, session);
    }

    fn deliver(&mut self, peers: &mut Peers) -> io::Result<()> {
        Host::deliver(self, peers);
        Ok(())
    }

    fn settle(&mut self, peers: &mut Peers) -> io::Result<Option<Duration>> {
        Host::settle(self, peers);
        Ok(self.next_chore())
    }

    fn wind_down(&mut self) -> bool {
        Host::wind_down(self)
    }
}

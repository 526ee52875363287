//! Where clients connect, for a server and a gateway alike.

use std::net::SocketAddr;

use super::limits::ServerLimits;
use crate::base::error::{Error, Result};
use crate::net::transport::{Origins, Tls};

const MAX_IO_THREADS: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct Front {
    pub(crate) tcp: Vec<SocketAddr>,
    /// Each with the origins that it allows.
    pub(crate) websocket: Vec<(SocketAddr, Vec<String>)>,
    pub(crate) tls: Option<Tls>,
    pub(crate) io_threads: usize,
    pub(crate) limits: ServerLimits,
}

/// With the real ports, where 0 was given.
#[derive(Debug)]
pub(crate) struct Addresses {
    pub(crate) tcp: Vec<SocketAddr>,
    pub(crate) websocket: Vec<SocketAddr>,
}

impl Default for Front {
    fn default() -> Front {
        // The kernel's work for a socket dwarfs the engine's for a player, so half is not too many.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let io_threads = cores.div_ceil(2).min(MAX_IO_THREADS);
        Front {
            tcp: Vec::new(),
            websocket: Vec::new(),
            tls: None,
            io_threads,
            limits: ServerLimits::new(),
        }
    }
}

impl Front {
    pub(super) fn is_empty(&self) -> bool {
        self.tcp.is_empty() && self.websocket.is_empty()
    }

    /// For a server that lets guests in and was not told that they may come from anywhere.
    pub(super) fn refuse_public_guests(&self) -> Result<()> {
        let mut addresses =
            self.tcp.iter().chain(self.websocket.iter().map(|(address, _)| address));
        match addresses.find(|address| !address.ip().to_canonical().is_loopback()) {
            None => Ok(()),
            Some(address) => Err(Error::Invalid(format!(
                "anyone who reaches {address} could join as a guest; listen on loopback, use logins \
                 alone, or tell the server to allow public guests (--allow-public-guests)"
            ))),
        }
    }

    /// Refuses what is wrong whatever the machine.
    pub(super) fn check(&self) -> Result<()> {
        if !(1..=MAX_IO_THREADS).contains(&self.io_threads) {
            return Err(Error::Invalid(format!(
                "the I/O threads must number 1 to {MAX_IO_THREADS}"
            )));
        }
        self.websocket.iter().try_for_each(|(_, origins)| Origins::new(origins).map(drop))?;
        self.limits.check()
    }

    /// With the limits, origins and certificate of `next`. The listeners and threads stay.
    pub(super) fn reloaded(&self, next: &Front) -> Front {
        let mut websocket = self.websocket.clone();
        for ((_, origins), (_, given)) in websocket.iter_mut().zip(&next.websocket) {
            origins.clone_from(given);
        }
        let tls = self.tls.as_ref().map(|tls| next.tls.as_ref().unwrap_or(tls).clone());
        Front { websocket, tls, limits: next.limits.clone(), ..self.clone() }
    }
}

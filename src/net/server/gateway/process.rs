//! A gateway's listeners and threads.

use std::sync::Arc;

use super::relay::Relay;
use super::uplink::LinkTarget;
use crate::base::error::Result;
use crate::net::live::Live;
use crate::net::server::accept::{Acceptor, OpenFront};
use crate::net::server::edge::Edge;
use crate::net::server::front::{Addresses, Front};
use crate::net::threads::{Reactor, Threads};

/// A running gateway. Each of its I/O threads has a link of its own.
pub(crate) struct Gateway {
    pub(crate) addresses: Addresses,
    pub(crate) threads: Threads,
    front: OpenFront,
    target: Live<LinkTarget>,
}

impl Gateway {
    pub(crate) fn start(front: &Front, target: LinkTarget) -> Result<Gateway> {
        let (mut acceptor, addresses) = Acceptor::bind(front, front.io_threads)?;
        let (mut threads, target) = (Threads::default(), Live::new(target));
        for index in 0..front.io_threads {
            let mut reactor = Reactor::new()?;
            let relay = Relay::connect(&target, front, &mut reactor)?;
            let arrivals = acceptor.share_with(&reactor);
            let edge = Edge::new(relay, arrivals, acceptor.front().settings, Arc::default());
            threads.spawn(format!("nearcast-io-{index}"), reactor, |reactor| edge.run(reactor))?;
        }
        let front = acceptor.front();
        acceptor.open(&mut threads)?;
        Ok(Gateway { addresses, threads, front, target })
    }

    /// Takes a new certificate for its clients, and a new secret and trust for its next links.
    pub(crate) fn reload(&self, front: &Front, target: LinkTarget) -> Result<()> {
        front.check()?;
        self.front.reload(front);
        self.target.update(|_| target);
        Ok(())
    }
}

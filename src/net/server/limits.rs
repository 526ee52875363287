//! What one client, and all of them together, may take of a server.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::wire::request::REQUEST_BYTES;

/// The limits at the network's edge. `docs/network.md` has them in one table.
///
/// ```
/// let limits = nearcast::ServerLimits::new().connections(5_000).connections_per_address(20);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ServerLimits {
    pub(crate) request_bytes: usize,
    pub(crate) requests_per_second: u32,
    pub(crate) connections: usize,
    pub(crate) connections_per_address: Option<usize>,
    pub(crate) hello_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) stall_timeout: Duration,
    pub(crate) backlog_bytes: usize,
}

impl Default for ServerLimits {
    fn default() -> ServerLimits {
        ServerLimits {
            request_bytes: REQUEST_BYTES,
            requests_per_second: 200,
            connections: 100_000,
            connections_per_address: None,
            hello_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(60),
            stall_timeout: Duration::from_secs(30),
            backlog_bytes: 1 << 20,
        }
    }
}

impl ServerLimits {
    /// The defaults.
    pub fn new() -> ServerLimits {
        ServerLimits::default()
    }

    /// The longest request, from 256 bytes. The default of 16,640 fits the longest game message.
    pub fn request_bytes(self, request_bytes: usize) -> ServerLimits {
        ServerLimits { request_bytes, ..self }
    }

    /// What one client may send, with three seconds' worth at once. Each KiB counts as one more
    /// request. 200 by default.
    pub fn requests_per_second(self, requests_per_second: u32) -> ServerLimits {
        ServerLimits { requests_per_second, ..self }
    }

    /// Clients at once, those behind gateways included. 100,000 by default. A client counts from its
    /// hello; sockets that have sent none give way to newer ones. The process's descriptor limit,
    /// less a reserve, caps them too.
    pub fn connections(self, connections: usize) -> ServerLimits {
        ServerLimits { connections, ..self }
    }

    /// Clients at once from one IPv4 address or one IPv6 /64. No limit by default.
    pub fn connections_per_address(self, connections: impl Into<Option<usize>>) -> ServerLimits {
        ServerLimits { connections_per_address: connections.into(), ..self }
    }

    /// The time from connecting to a whole hello, and again from there to entering the world. 10 s by
    /// default.
    pub fn hello_timeout(self, hello_timeout: Duration) -> ServerLimits {
        ServerLimits { hello_timeout, ..self }
    }

    /// How long a client may be silent. It is pinged after half of this. 60 s by default.
    pub fn idle_timeout(self, idle_timeout: Duration) -> ServerLimits {
        ServerLimits { idle_timeout, ..self }
    }

    /// How long a client may take none of the bytes that wait for it. 30 s by default.
    pub fn stall_timeout(self, stall_timeout: Duration) -> ServerLimits {
        ServerLimits { stall_timeout, ..self }
    }

    /// The unsent bytes past which a client's frames are dropped for a fresh view. 1 MiB by default.
    pub fn backlog_bytes(self, backlog_bytes: usize) -> ServerLimits {
        ServerLimits { backlog_bytes, ..self }
    }

    /// Refuses limits under which no one could play.
    pub(crate) fn check(&self) -> Result<()> {
        let millis = |timeout: Duration| usize::try_from(timeout.as_millis()).unwrap_or(usize::MAX);
        let floors = [
            ("request_bytes", self.request_bytes, 256, ""),
            ("requests_per_second", self.requests_per_second as usize, 1, ""),
            ("connections", self.connections, 1, ""),
            ("connections_per_address", self.connections_per_address.unwrap_or(1), 1, ""),
            ("hello_timeout", millis(self.hello_timeout), 100, " ms"),
            ("idle_timeout", millis(self.idle_timeout), 100, " ms"),
            ("stall_timeout", millis(self.stall_timeout), 100, " ms"),
            ("backlog_bytes", self.backlog_bytes, 1024, ""),
        ];
        if let Some((name, _, floor, unit)) = floors.iter().find(|limit| limit.1 < limit.2) {
            return Err(Error::Invalid(format!("the limit {name} must be at least {floor}{unit}")));
        }
        crate::base::error::within_limit(
            "the limit request_bytes",
            self.request_bytes,
            REQUEST_BYTES,
        )
    }
}

//! What the metrics say of each link.

use std::sync::Arc;

/// The counts run on through all connections under one name.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "admin"), allow(dead_code))]
pub(crate) struct LinkStats {
    /// Empty for the unnamed link.
    pub(crate) name: Arc<str>,
    pub(crate) is_connected: bool,
    pub(crate) connections: u64,
    pub(crate) requests: u64,
    pub(crate) refusals: u64,
    pub(crate) events: u64,
    pub(crate) missed: u64,
    pub(crate) backlog: usize,
}

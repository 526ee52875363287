//! One trusted connection that carries many players' sessions: `schemas/gateway.fbs`.

#[cfg(feature = "cli")]
mod carried;
#[cfg(feature = "cli")]
mod chart;
mod dispatch;
mod hub;
mod link;
#[cfg(feature = "cli")]
mod process;
#[cfg(feature = "cli")]
mod relay;
#[cfg(feature = "cli")]
mod uplink;
#[cfg(feature = "cli")]
mod uplinks;

pub(super) use dispatch::GatewayTerms;
pub(super) use hub::Hub;
#[cfg(feature = "cli")]
pub(crate) use {
    process::Gateway,
    uplink::{Destination, LinkTarget},
};

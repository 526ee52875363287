//! One trusted connection that carries many players' sessions: `schemas/gateway.fbs`.

mod dispatch;
mod hub;
mod link;
#[cfg(feature = "cli")]
mod relay;

pub(super) use dispatch::GatewayTerms;
pub(super) use hub::Hub;
#[cfg(feature = "cli")]
pub(crate) use relay::{Gateway, LinkTarget};

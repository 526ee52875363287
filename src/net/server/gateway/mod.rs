//! One trusted connection that carries many players' sessions: `schemas/gateway.fbs`.

mod desk;
mod hub;
mod link;
#[cfg(feature = "cli")]
mod relay;

pub(super) use desk::Terms;
pub(super) use hub::Hub;
#[cfg(fuzzing)]
pub(crate) use link::{parts, verified_batch};
#[cfg(feature = "cli")]
pub(crate) use relay::{Gateway, Upstream};

//! Made from `schemas/` by `schemas/generate`. Do not edit.
#![allow(warnings, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]

#[rustfmt::skip]
pub(crate) mod backend;
#[rustfmt::skip]
pub(crate) mod client;
#[rustfmt::skip]
pub(crate) mod frame;
#[rustfmt::skip]
pub(crate) mod gateway;
#[rustfmt::skip]
pub(crate) mod save;
#[rustfmt::skip]
pub(crate) mod sessions;

//! Measures how a predicting client fares on a slow link, for `nearcast lag` and the tests.

mod proxy;
mod trials;

pub use proxy::Proxy;
pub(crate) use trials::{Tally, measure};

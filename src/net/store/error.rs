//! Why saves could not be read or written.

use std::fmt::Display;

/// Why saves could not be read or written. Its text names the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

impl StoreError {
    pub(crate) fn new(text: impl Display) -> StoreError {
        StoreError(text.to_string())
    }

    /// Puts what was being tried before the deepest cause, which the layers above it only wrap.
    pub(crate) fn during(attempt: impl Display, error: &dyn std::error::Error) -> StoreError {
        let cause = std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error);
        StoreError(format!("{attempt}: {cause}"))
    }
}

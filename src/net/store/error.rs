//! Why saves could not be read or written.

use std::fmt::Display;
use std::path::Path;

use crate::base::error::Error;

/// Why saves could not be read or written. Its text names the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct StoreError {
    text: String,
    is_replaced: bool,
}

impl StoreError {
    /// Whether another process has taken the store over, as one can on S3. Nothing that this world
    /// does will be kept, so stop it.
    pub fn is_replaced(&self) -> bool {
        self.is_replaced
    }

    pub(crate) fn new(text: impl Display) -> StoreError {
        StoreError { text: text.to_string(), is_replaced: false }
    }

    /// Puts what was being tried before the deepest cause, which the layers above it only wrap.
    pub(crate) fn during(attempt: impl Display, error: &dyn std::error::Error) -> StoreError {
        let cause = std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error);
        StoreError::new(format_args!("{attempt}: {cause}"))
    }

    pub(super) fn replaced(place: &Path) -> StoreError {
        let text = format!("another server has taken over {}", place.display());
        StoreError { text, is_replaced: true }
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> StoreError {
        StoreError::new(error)
    }
}

//! The game's own bytes, shared between threads.

use super::Shared;

/// Cloning it shares the bytes. Once the clones are gone, its memory can be filled again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bytes(Shared<Vec<u8>>);

impl Bytes {
    /// Replaces the bytes, in place if no one else holds them.
    #[inline]
    pub(crate) fn refill(&mut self, bytes: &[u8]) {
        match Shared::get_mut(&mut self.0) {
            Some(own) => bytes.clone_into(own),
            None => *self = bytes.into(),
        }
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Bytes {
        Bytes(Shared::new(bytes.to_vec()))
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

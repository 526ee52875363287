//! A save's framing: a preamble with the version, and then FlatBuffers that each have a checksum.

use flatbuffers::{Follow, Verifiable, VerifierOptions};

use crate::base::error::Error;

/// Raised whenever a save may hold something that an older release would restore wrongly.
pub(super) const VERSION: u32 = 1;
pub(super) const WORLD: &[u8; 8] = b"NEARSAVE";
pub(super) const ENTITY: &[u8; 8] = b"NEARBODY";

/// Why bytes cannot be read as a [`Save`](crate::Save).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// They are cut off, have been changed, or never were a save.
    #[error("the save is damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// What is wrong with them.
        cause: String,
    },
    /// A later release wrote them.
    #[error(
        "the save has version {version}, and nearcast {} reads up to {VERSION}; use a newer release",
        env!("CARGO_PKG_VERSION")
    )]
    #[non_exhaustive]
    LaterVersion {
        /// That of their format.
        version: u32,
    },
}

impl From<SaveError> for Error {
    fn from(error: SaveError) -> Error {
        Error::Invalid(error.to_string())
    }
}

pub(super) fn damaged(cause: impl ToString) -> SaveError {
    SaveError::Damaged { cause: cause.to_string() }
}

pub(super) fn write_preamble(bytes: &mut Vec<u8>, magic: &[u8; 8], version: u32) {
    let preamble = [&magic[..], &version.to_le_bytes()].concat();
    bytes.extend(&preamble);
    bytes.extend(crc32fast::hash(&preamble).to_le_bytes());
}

pub(super) fn write_block(bytes: &mut Vec<u8>, buffer: &[u8]) {
    bytes.extend((buffer.len() as u32).to_le_bytes());
    bytes.extend(crc32fast::hash(buffer).to_le_bytes());
    bytes.extend_from_slice(buffer);
}

/// A FlatBuffer's root, once the buffer has been verified.
pub(super) fn root<'a, T: Follow<'a> + Verifiable + 'a>(
    buffer: &'a [u8],
) -> Result<T::Inner, SaveError> {
    // Shared names and field tables count each time. More than this is a small file posing as a huge one.
    let max_apparent_size = buffer.len().saturating_mul(32);
    let options =
        VerifierOptions { max_apparent_size, max_tables: buffer.len(), ..Default::default() };
    flatbuffers::root_with_opts::<T>(&options, buffer)
        .map_err(|error| damaged(error.to_string().lines().next().unwrap_or_default()))
}

/// The blocks that are still to be read.
pub(super) struct Blocks<'a>(pub(super) &'a [u8]);

impl<'a> Blocks<'a> {
    /// Also gives the version. That has its own checksum, so that damage is not taken for a later one.
    pub(super) fn after_preamble(
        bytes: &'a [u8],
        magic: &[u8; 8],
    ) -> Result<(Self, u32), SaveError> {
        let mut blocks = Blocks(bytes);
        if blocks.take(magic.len())? != magic {
            return Err(damaged("it does not begin as one of nearcast's"));
        }
        let (version, checksum) = (blocks.number()?, blocks.number()?);
        match version {
            _ if checksum != crc32fast::hash(&bytes[..12]) => {
                Err(damaged("its version has a wrong checksum"))
            }
            0 => Err(damaged("versions start at 1")),
            1..=VERSION => Ok((blocks, version)),
            version => Err(SaveError::LaterVersion { version }),
        }
    }

    pub(super) fn next<T: Follow<'a> + Verifiable + 'a>(&mut self) -> Result<T::Inner, SaveError> {
        let (length, checksum) = (self.number()?, self.number()?);
        let buffer = self.take(length as usize)?;
        if checksum != crc32fast::hash(buffer) {
            return Err(damaged("a block has a wrong checksum"));
        }
        root::<T>(buffer)
    }

    pub(super) fn end(self) -> Result<(), SaveError> {
        if self.0.is_empty() { Ok(()) } else { Err(damaged("it goes on after its last block")) }
    }

    fn number(&mut self) -> Result<u32, SaveError> {
        Ok(self.take(4)?.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], SaveError> {
        self.0.split_off(..count).ok_or_else(|| damaged("it is cut off"))
    }
}

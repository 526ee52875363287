//! Cuts a byte stream into size-prefixed messages, and verifies each before it is read.

use flatbuffers::{Follow, Verifiable, VerifierOptions};

#[cfg(feature = "net")]
use super::control::CloseCode;

/// The bytes of the little-endian length before each message.
pub(crate) const PREFIX: usize = 4;

/// Why a message cannot be read. The stream cannot be trusted after one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadMessage {
    #[cfg(feature = "net")]
    #[error("a message of {size} bytes is over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("{0}")]
    Malformed(String),
}

#[cfg(feature = "net")]
impl BadMessage {
    pub(crate) fn close_code(&self) -> CloseCode {
        match self {
            BadMessage::TooLarge { .. } => CloseCode::TooLarge,
            BadMessage::Malformed(_) => CloseCode::Malformed,
        }
    }
}

/// The length that `bytes` announce, not counting the prefix.
fn announced(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk().map(|prefix| u32::from_le_bytes(*prefix) as usize)
}

/// The root of one whole `message`, prefix included, which may hold up to `max_tables` tables.
pub(crate) fn verified<'a, T>(message: &'a [u8], max_tables: usize) -> Result<T::Inner, BadMessage>
where
    T: Follow<'a> + Verifiable + 'a,
{
    // The verifier skips the prefix without looking at it.
    if announced(message).is_none_or(|size| size != message.len() - PREFIX) {
        let text = format!("the size prefix does not match the {} bytes given", message.len());
        return Err(BadMessage::Malformed(text));
    }
    let options = VerifierOptions {
        max_depth: 8,
        max_tables,
        // Shared vtables count once for each table, so an honest message looks a little larger than
        // it is. One that points at the same bytes over and over looks much larger.
        max_apparent_size: message.len().saturating_mul(8).saturating_add(1024),
        ignore_missing_null_terminator: false,
    };
    flatbuffers::size_prefixed_root_with_opts::<T>(&options, message).map_err(|error| {
        let text = error.to_string();
        BadMessage::Malformed(text.lines().next().unwrap_or_default().to_owned())
    })
}

/// One connection's place in its stream. It holds only a message that arrived in pieces, so many
/// connections can share one read buffer.
#[cfg(feature = "net")]
#[derive(Debug)]
pub(crate) struct Splitter {
    pieces: Vec<u8>,
    /// `pieces` is a whole message that was already handed out.
    spent: bool,
    limit: usize,
}

#[cfg(feature = "net")]
impl Splitter {
    /// What a connection may keep allocated after one large message.
    const KEPT_BYTES: usize = 4096;

    /// Refuses a message that announces more than `limit` bytes.
    pub(crate) fn new(limit: usize) -> Splitter {
        Splitter { pieces: Vec::new(), spent: false, limit }
    }

    pub(crate) fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Takes the next whole message, prefix included, off the front of `input`. Gives none only once
    /// `input` is used up; an unfinished message is kept for the next call.
    pub(crate) fn next<'a, 'input: 'a>(
        &'a mut self,
        input: &mut &'input [u8],
    ) -> Result<Option<&'a [u8]>, BadMessage> {
        if std::mem::take(&mut self.spent) {
            self.pieces.clear();
            self.pieces.shrink_to(Self::KEPT_BYTES);
        }
        if self.pieces.is_empty()
            && let Some(total) = self.total(input)?
            && let Some(message) = input.split_off(..total)
        {
            return Ok(Some(message));
        }
        self.fill(PREFIX, input);
        let Some(total) = self.total(&self.pieces)? else { return Ok(None) };
        self.fill(total, input);
        self.spent = self.pieces.len() == total;
        Ok(self.spent.then_some(&self.pieces))
    }

    fn total(&self, bytes: &[u8]) -> Result<Option<usize>, BadMessage> {
        match announced(bytes) {
            Some(size) if size > self.limit => {
                Err(BadMessage::TooLarge { size, limit: self.limit })
            }
            size => Ok(size.map(|size| PREFIX + size)),
        }
    }

    fn fill(&mut self, up_to: usize, input: &mut &[u8]) {
        let wanted = up_to.saturating_sub(self.pieces.len());
        let (taken, rest) = input.split_at(wanted.min(input.len()));
        self.pieces.extend_from_slice(taken);
        *input = rest;
    }
}

#[cfg(all(test, feature = "net"))]
mod tests {
    use super::*;

    #[test]
    fn messages_come_out_whole_however_the_stream_is_cut() {
        let messages: Vec<Vec<u8>> = [5u8, 0, 40, 1]
            .map(|size| [&u32::from(size).to_le_bytes()[..], &vec![size; size.into()]].concat())
            .into();
        let stream = messages.concat();
        for piece in 1..=stream.len() {
            let (mut splitter, mut found) = (Splitter::new(40), Vec::new());
            for mut input in stream.chunks(piece) {
                while let Some(message) = splitter.next(&mut input).unwrap() {
                    found.push(message.to_vec());
                }
                assert!(input.is_empty());
            }
            assert_eq!(found, messages, "pieces of {piece}");
        }
    }

    #[test]
    fn an_oversized_message_is_refused_before_its_body_is_kept() {
        let mut splitter = Splitter::new(40);
        assert_eq!(splitter.next(&mut &[41, 0][..]), Ok(None));
        let refused = splitter.next(&mut &[0; 30][..]);
        assert_eq!(refused, Err(BadMessage::TooLarge { size: 41, limit: 40 }));
        assert_eq!(splitter.pieces.len(), PREFIX);
    }
}

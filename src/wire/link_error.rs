//! Why a link that carries batches is over, be it a gateway's or the game's.

use std::io;

use super::control::CloseCode;
use super::framing::BadMessage;

#[derive(Debug)]
pub(crate) struct LinkError {
    /// None if there is no one left to tell.
    pub(crate) code: Option<CloseCode>,
    pub(crate) text: String,
}

impl LinkError {
    pub(crate) fn new(code: CloseCode, text: impl Into<String>) -> LinkError {
        LinkError { code: Some(code), text: text.into() }
    }
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> LinkError {
        let text = match error.kind() {
            io::ErrorKind::UnexpectedEof => "the other side closed the connection".into(),
            _ => error.to_string(),
        };
        LinkError { code: None, text }
    }
}

impl From<BadMessage> for LinkError {
    fn from(bad: BadMessage) -> LinkError {
        LinkError::new(bad.close_code(), format!("the batch cannot be read: {bad}"))
    }
}

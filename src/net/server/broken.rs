//! Why a link that carries batches is over, be it a gateway's or the game's.

use std::io;

use super::edge::Refusal;
use crate::wire::control::CloseCode;
use crate::wire::framing::BadMessage;

#[derive(Debug)]
pub(crate) struct Broken {
    /// None if there is no one left to tell.
    pub(crate) code: Option<CloseCode>,
    pub(crate) text: String,
}

impl Broken {
    pub(crate) fn new(code: CloseCode, text: impl Into<String>) -> Broken {
        Broken { code: Some(code), text: text.into() }
    }
}

impl From<io::Error> for Broken {
    fn from(error: io::Error) -> Broken {
        let text = match error.kind() {
            io::ErrorKind::UnexpectedEof => "the other side closed the connection".into(),
            _ => error.to_string(),
        };
        Broken { code: None, text }
    }
}

impl From<BadMessage> for Broken {
    fn from(bad: BadMessage) -> Broken {
        Broken::new(Refusal::code_for(&bad), format!("the batch cannot be read: {bad}"))
    }
}

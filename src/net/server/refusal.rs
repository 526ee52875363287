//! What becomes of a request that is not acted on, and what its client is told.

use std::borrow::Cow;
use std::time::Duration;

use crate::base::error::Error;
use crate::base::wants::Wants;
use crate::wire::VERSION;
use crate::wire::control::CloseCode;
use crate::wire::framing::BadMessage;
use crate::wire::request::Request;

/// How soon a request is tried again that met a full queue.
pub(super) const RETRY: Duration = Duration::from_millis(10);
pub(super) const GOODBYE: &str = "the server is shutting down";
pub(super) const EVICTED: &str = "too many connections have yet to say hello";
pub(super) const REPLACED: &str = "the player logged in on another connection";
pub(super) const ONLY_GATEWAYS: &str = "this is a host of a cluster; connect to a gateway";
pub(super) const DESPAWNED: &str = "the game removed the player";

/// What a client's hello asks for.
#[derive(Clone, Copy)]
pub(crate) struct Greeting<'a> {
    /// Empty for a guest.
    pub(crate) token: &'a str,
    pub(crate) wants: Wants,
}

/// Why a request was not acted on.
pub(crate) enum Refusal {
    /// A queue is full. The request is kept, and the client is not read meanwhile.
    Busy,
    Close(CloseCode, Cow<'static, str>),
    /// The player is on this map, which another host of the cluster runs.
    Elsewhere(String),
}

impl Refusal {
    pub(crate) fn close(code: CloseCode, text: impl Into<Cow<'static, str>>) -> Refusal {
        Refusal::Close(code, text.into())
    }

    /// Reads a client's first request.
    pub(crate) fn unless_hello(request: Request<'_>) -> Result<Greeting<'_>, Refusal> {
        match request {
            Request::Hello { version: VERSION, token, wants } => Ok(Greeting { token, wants }),
            Request::Hello { version, .. } => Err(Refusal::close(
                CloseCode::Version,
                format!("the server speaks protocol version {VERSION}, not {version}"),
            )),
            _ => Err(Refusal::close(CloseCode::Malformed, "the first request must be a hello")),
        }
    }
}

impl From<BadMessage> for Refusal {
    fn from(bad: BadMessage) -> Refusal {
        Refusal::close(bad.close_code(), bad.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        match error {
            Error::Busy => Refusal::Busy,
            Error::UnknownEntity { .. } => Refusal::close(CloseCode::Despawned, DESPAWNED),
            // The cause is for the operator.
            Error::Stopped { .. } => Refusal::close(CloseCode::Shutdown, GOODBYE),
            error => Refusal::close(CloseCode::Other, error.to_string()),
        }
    }
}

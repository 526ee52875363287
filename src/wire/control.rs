//! Frames about the connection, not the world: ping, pong and close.

#[cfg(feature = "net")]
use super::generated::frame as schema;
use crate::base::entity::coded;

coded! {
    /// Why the server closed a connection.
    CloseCode {
        /// For a reason that only the text gives, or one newer than this library.
        Other = "other",
        /// A request could not be read, or came out of turn.
        Malformed = "malformed",
        /// A request was over the size limit.
        TooLarge = "too_large",
        /// The server does not speak the hello's protocol version.
        Version = "version",
        /// The token was refused, or guests are not let in.
        Login = "login",
        /// The same player logged in on another connection.
        Replaced = "replaced",
        /// The client stopped reading.
        Slow = "slow",
        /// The client sent too much.
        Flood = "flood",
        /// The client was silent for too long.
        Timeout = "timeout",
        /// The server takes no more connections, in all or from this address.
        Full = "full",
        /// The game removed the player.
        Despawned = "despawned",
        /// The server is stopping.
        Shutdown = "shutdown",
    }
}

/// A frame with tick 0 and one field.
#[cfg(feature = "net")]
#[derive(Clone, Copy, Debug)]
pub(crate) enum Control<'a> {
    Ping(u32),
    Pong(u32),
    Close(CloseCode, &'a str),
}

#[cfg(feature = "net")]
impl Control<'_> {
    /// The size-prefixed frame, made in `builder`, which is emptied first.
    pub(crate) fn encode<'b>(
        self,
        builder: &'b mut flatbuffers::FlatBufferBuilder<'_>,
    ) -> &'b [u8] {
        builder.reset();
        let mut frame = schema::FrameArgs::default();
        match self {
            Control::Ping(nonce) => frame.ping = Some(nonce),
            Control::Pong(nonce) => frame.pong = Some(nonce),
            Control::Close(code, text) => frame.close = Some(write_close(builder, code, text)),
        }
        let root = schema::Frame::create(builder, &frame);
        builder.finish_size_prefixed(root, None);
        builder.finished_data()
    }
}

/// The table with which each of the three links says why it ends.
#[cfg(feature = "net")]
pub(crate) fn write_close<'a>(
    builder: &mut flatbuffers::FlatBufferBuilder<'a>,
    code: CloseCode,
    text: &str,
) -> flatbuffers::WIPOffset<schema::Close<'a>> {
    let (code, text) = (schema::CloseCode(code as u8), Some(builder.create_string(text)));
    schema::Close::create(builder, &schema::CloseArgs { code, text })
}

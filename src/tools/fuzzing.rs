//! The parsers that have no public way in, for the targets in `fuzz/`.

use std::time::SystemTime;

use flatbuffers::FlatBufferBuilder;

use crate::TokenKey;
pub use crate::net::backend::answer_batch;
use crate::net::transport;
use crate::wire::framing::Splitter;
use crate::wire::gateway;
use crate::wire::request::Request;
pub use crate::world::restore_and_run;

/// The messages in a stream, and whether an oversized one ended it.
pub fn split<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Vec<u8>>, bool) {
    let (mut splitter, mut messages) = (Splitter::new(1024), Vec::new());
    for mut piece in pieces {
        while let Some(message) = splitter.next(&mut piece).transpose() {
            let Ok(message) = message else { return (messages, true) };
            messages.push(message.to_vec());
        }
    }
    (messages, false)
}

/// Panics unless a request that can be read is the same once written and read again.
pub fn read_request(message: &[u8]) {
    if let Ok(request) = Request::decode(message) {
        assert_eq!(Request::decode(request.encode(&mut FlatBufferBuilder::new())), Ok(request));
    }
}

/// Reads every field of a batch, and each part as a request.
pub fn read_gateway_batch(message: &[u8]) {
    let Ok(batch) = gateway::verified_batch(message) else { return };
    std::hint::black_box(format!("{:?}", (batch.hello(), batch.welcome(), batch.close())));
    let mut left = batch.payload().unwrap_or_default().len();
    for (part, bytes) in gateway::parts(batch).map_while(Result::ok) {
        assert!(bytes.len() == part.length() as usize && bytes.len() <= left);
        left -= bytes.len();
        read_request(bytes);
    }
}

/// The payload of a WebSocket stream from the page `http://a`.
pub fn unwrap_websocket<'a>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> std::io::Result<Vec<u8>> {
    let origins = transport::Origins::new(&["http://a".into()]).expect("it is an origin");
    let (mut socket, mut plain) = (transport::WebSocket::new(origins), Vec::new());
    pieces.into_iter().try_for_each(|piece| socket.unwrap(piece, &mut plain, &mut Vec::new()))?;
    Ok(plain)
}

/// The id that a good token names.
pub fn check_token(key: &TokenKey, token: &str) -> Option<u64> {
    key.secret().check_token(token, SystemTime::UNIX_EPOCH).ok()
}

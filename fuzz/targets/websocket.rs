//! A browser's stream: the handshake, and the frames around the payload.
#![no_main]

use nearcast::fuzzing::unwrap_websocket;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let whole = unwrap_websocket([stream]);
    let cut = unwrap_websocket(stream.chunks(32 + stream.len() % 61));
    if let (Ok(whole), Ok(cut)) = (whole, cut) {
        assert!(whole.len() <= stream.len());
        assert_eq!(whole, cut, "the cuts made a difference");
    }
});

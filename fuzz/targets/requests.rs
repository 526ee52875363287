//! A client's stream: framing, and each request.
#![no_main]

use nearcast::fuzzing::{read_request, split};

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let whole = split([stream]);
    assert_eq!(split(stream.chunks(1 + stream.len() % 13)), whole, "the cuts made a difference");
    nearcast_fuzz::messages(stream).for_each(|message| read_request(&message));
});

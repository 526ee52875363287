//! Replay scripts and recordings. They run on the engine, and every frame is checked.
#![no_main]

use nearcast::__private::replay::{Replay, ReplayError};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    match Replay::new(1 + script.len() % 2).run(script, std::io::sink()) {
        Ok(()) | Err(ReplayError::Invalid { .. }) => {}
        Err(error) => panic!("{error}"),
    }
});

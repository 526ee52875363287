//! Saves. Their checksums are put right first, or no change would get past them.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    nearcast::fuzzing::restore_and_run(bytes);
});

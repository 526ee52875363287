//! The batches of a gateway link, in either direction, and the requests in their parts.
#![no_main]

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    nearcast_fuzz::messages(stream).for_each(|batch| nearcast::fuzzing::read_gateway_batch(&batch));
});

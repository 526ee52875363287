//! Moving AI `.map` files.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| nearcast_fuzz::load_map(file));

//! Tiled maps, in TMX and JSON. One call reads all formats; seeds of their own share the time out.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| nearcast_fuzz::load_map(file));

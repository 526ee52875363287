//! LDtk projects, and levels in files of their own.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| nearcast_fuzz::load_map(file));

//! Login tokens. The one in the seeds is the only one signed, so no other may pass.
#![no_main]

use nearcast::TokenKey;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let key = TokenKey::new("correct horse battery staple").unwrap();
    let token = String::from_utf8_lossy(bytes);
    if let Some(id) = nearcast::fuzzing::check_token(&key, &token) {
        let signed = include_str!("../seeds/token.txt");
        assert!(id == 42 && token.trim().eq_ignore_ascii_case(signed.trim()));
    }
});

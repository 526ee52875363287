//! A server's frames, into a client's view.
#![no_main]

use nearcast::client::View;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let mut view = View::new();
    for frame in nearcast_fuzz::messages(stream) {
        if let Err(violation) = view.apply(&frame) {
            assert!(!view.is_exact() && !violation.to_string().is_empty());
        }
        assert_eq!(view.entities().count(), view.len());
        if view.is_exact() {
            let map = view.map().unwrap();
            for seen in view.entities().chain(view.me()) {
                assert_eq!(view.get(seen.id), Some(seen));
                assert!(map.contains(seen.pos));
            }
        }
    }
});

//! loom models of nearcast's shipped code. Run them with `cargo loom`; `docs/concurrency.md` says
//! what they cover and what they cannot see.

const _: () = assert!(
    cfg!(loom) || option_env!("NEARCAST_LOOM").is_none(),
    "RUSTFLAGS, or a target's rustflags, overrides the flags of `cargo loom`: unset it, or add \
     `--cfg loom --cfg crossbeam_loom` to it"
);

#[cfg(all(test, loom))]
mod models;

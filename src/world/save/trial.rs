//! What the fuzzer does with a save, and a test that does so with small changes to a real one.

use super::file::Save;
use super::options::Restore;
use crate::client::View;
use crate::world::handle::World;

/// Puts right every checksum that can be found.
fn reseal(bytes: &mut [u8]) -> Option<()> {
    let (preamble, mut rest) = bytes.split_at_mut_checked(16)?;
    let checksum = crc32fast::hash(&preamble[..12]);
    preamble[12..].copy_from_slice(&checksum.to_le_bytes());
    loop {
        let header = rest.split_off_mut(..8)?;
        let buffer = rest.split_off_mut(..u32::from_le_bytes(*header.first_chunk()?) as usize)?;
        header[4..].copy_from_slice(&crc32fast::hash(buffer).to_le_bytes());
    }
}

/// Panics unless `bytes`, with their checksums put right, are refused, or else give a world that runs,
/// makes frames that keep the rules, and can be saved again. Says whether they gave one.
pub fn restore_and_run(bytes: &[u8]) -> bool {
    let mut bytes = bytes.to_vec();
    reseal(&mut bytes);
    let Ok(save) = Save::from_bytes(bytes) else { return false };
    let mut world = World::builder().stepped().expect("the defaults are valid");
    let is_restored = world.restore(&save, &Restore::new().shards(2)).is_ok();
    let mut views = std::collections::HashMap::<u64, View>::new();
    for _ in 0..9 {
        world.tick().expect("no shard panics");
        for frame in world.frames() {
            let view = views.entry(frame.player()).or_default();
            view.apply(&frame.parts().concat()).expect("a frame keeps the rules");
        }
    }
    Save::from_bytes(world.save().expect("it runs").into_bytes()).expect("its save is whole");
    is_restored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forged_save_is_refused_or_runs_by_the_rules() {
        let real = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/save/version-1.save"))
            .unwrap();
        let seeds = std::env::var("NEARCAST_SEEDS").map_or(600, |text| text.parse().unwrap());
        let restored = (0..seeds).filter(|&seed| {
            let (mut bytes, mut rng) = (real.clone(), fastrand::Rng::with_seed(seed));
            for _ in 0..rng.usize(1..4) {
                let (at, bit) = (rng.usize(16..real.len()), 1 << rng.u8(..8));
                bytes[at] = rng.choice([0, 0xFF, 0x7F, 0x80, bytes[at] ^ bit]).unwrap();
            }
            let run = std::panic::catch_unwind(|| restore_and_run(&bytes));
            run.unwrap_or_else(|_| panic!("seed {seed}"))
        });
        assert!((seeds / 5..seeds).contains(&(restored.count() as u64)));
    }
}

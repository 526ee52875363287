//! Brute force for the workloads: what a player must hold, from the walkers' positions alone.

use std::collections::HashMap;

use super::walk::{Walkers, Workload, in_view};
use crate::Pos;

/// Brute force reads every entity for each sampled player, so the sample is small.
const SAMPLED_PLAYERS: u32 = 16;
/// So many of a capped view are the nearest, and never late.
const NEAREST: usize = 20;

/// The players whose frames are checked.
pub fn sampled_players(workload: Workload) -> impl Iterator<Item = u32> {
    // An odd stride samples every phase of the walk.
    (0..workload.players).step_by((workload.players / SAMPLED_PLAYERS) as usize | 1)
}

/// Compares the view that `player` holds with the true one: whoever is in its window and
/// `is_visible`, and the `pinned`.
pub fn check_view(
    walkers: &Walkers,
    player: u32,
    held: &HashMap<u64, Pos>,
    is_visible: impl Fn(u64) -> bool,
    pinned: &[u64],
) -> Result<(), String> {
    let eye = walkers.positions()[player as usize];
    let mut truth: Vec<(u64, Pos)> = (0..)
        .zip(walkers.positions().iter().copied())
        .filter(|&(id, pos)| in_view(eye, pos) && is_visible(id) || pinned.contains(&id))
        .filter(|&(id, _)| id != u64::from(player))
        .collect();
    let mut size = truth.len();
    if let Some(cap) = walkers.workload().cap {
        size = size.min(cap as usize);
        let distance = |pos: Pos| i64::from(pos.x - eye.x).pow(2) + i64::from(pos.y - eye.y).pow(2);
        truth.sort_unstable_by_key(|&(id, pos)| (distance(pos), id));
        truth.truncate(size.min(NEAREST));
    }
    if let Some((id, pos)) = truth.iter().find(|(id, pos)| held.get(id) != Some(pos)) {
        return Err(format!(
            "player {player} holds {id} at {:?}, but it is at {pos:?}",
            held.get(id)
        ));
    }
    if held.len() != size {
        return Err(format!("player {player} holds {} entities instead of {size}", held.len()));
    }
    Ok(())
}

//! Other ways to do the engine's job. Each takes the same moves, encodes them in the same 8 bytes,
//! copies every player's frame into a reused buffer, and is held to the same brute-force views.

mod index;
mod post;
mod push;
mod rescan;

use nearcast::__private::workload::{BLOCK, Walkers, Workload};
use nearcast::Pos;

use crate::measure::{Outcome, Samples};
use index::{FlatSpatial, Grid, RStar};
use post::Post;
use push::Push;
use rescan::{PerBlock, PerPlayer};

/// A block's column and row.
type Block = [i32; 2];

fn block_of(pos: Pos) -> Block {
    [pos.x / BLOCK, pos.y / BLOCK]
}

trait Rival {
    fn new(walkers: &Walkers) -> Self;

    /// Takes the walkers' latest steps, and posts a frame to every player who has news.
    fn tick(&mut self, walkers: &Walkers, post: &mut Post);
}

/// Gives a contender's median CPU milliseconds a tick.
pub type Runner = fn(Workload) -> Outcome<f64>;

pub const VIEW_LISTS: Runner = run::<PerPlayer<Grid>>;
pub const PUSH: Runner = run::<Push>;
pub const PEERS_PER_PLAYER: [(&str, Runner); 2] =
    [("flat_spatial", run::<PerPlayer<FlatSpatial>>), ("rstar", run::<PerPlayer<RStar>>)];
pub const PEERS_PER_BLOCK: [(&str, Runner); 2] =
    [("flat_spatial", run::<PerBlock<FlatSpatial>>), ("rstar", run::<PerBlock<RStar>>)];

fn run<R: Rival>(workload: Workload) -> Outcome<f64> {
    let mut walkers = Walkers::new(workload);
    let (mut rival, mut post) = (R::new(&walkers), Post::new(&walkers));
    let mut samples = Samples::new();
    while samples.wants_more() {
        walkers.advance();
        samples.time(|| {
            post.encode(&walkers);
            rival.tick(&walkers, &mut post);
        });
        post.audit(&walkers).map_err(|fault| format!("{}: {fault}", std::any::type_name::<R>()))?;
    }
    Ok(samples.cpu_ms())
}

//! Other ways to do the engine's job in `walk` and `battle`. Each takes the same calls, checks the same
//! steps, encodes records of the same sizes, and copies every player's frame into a reused buffer.

mod client;
mod index;
mod intake;
mod post;
mod push;
mod rescan;

use std::ops::Range;

use nearcast::__private::workload::{BLOCK, Game, Traffic};
use nearcast::Pos;

use crate::measure::{Outcome, Samples};
use index::{FlatSpatial, RStar};
use intake::Intake;
use post::Post;
use push::Push;
use rescan::{PerBlock, PerPlayer};

/// The ticks in which what is delivered is compared with the engine's. The first only fills views.
pub const COUNTED_TICKS: Range<u32> = 2..10;

/// A block's column and row.
type Block = [i32; 2];

fn block_of(pos: Pos) -> Block {
    [pos.x / BLOCK, pos.y / BLOCK]
}

trait Rival {
    fn new(game: &Game) -> Self;

    /// Posts a frame to every player who has news in the tick that was taken in.
    fn tick(&mut self, intake: &Intake, post: &mut Post);
}

/// Gives a rival's median CPU milliseconds a tick, and what it delivered in [`COUNTED_TICKS`].
pub type Runner = fn(Game) -> Outcome<(f64, Traffic)>;

pub const PUSH: Runner = run::<Push>;
pub const PER_PLAYER: [Runner; 2] = [run::<PerPlayer<FlatSpatial>>, run::<PerPlayer<RStar>>];
pub const PER_BLOCK: [Runner; 2] = [run::<PerBlock<FlatSpatial>>, run::<PerBlock<RStar>>];

fn run<R: Rival>(mut game: Game) -> Outcome<(f64, Traffic)> {
    let (mut rival, mut intake, mut post) = (R::new(&game), Intake::new(&game), Post::new(&game));
    let (mut samples, mut delivered) = (Samples::new(), Traffic::default());
    while samples.wants_more() {
        game.advance();
        samples.time(|| {
            intake.take(&game);
            rival.tick(&intake, &mut post);
        });
        post.audit(&game).map_err(|fault| format!("{}: {fault}", std::any::type_name::<R>()))?;
        let traffic = std::mem::take(&mut post.traffic);
        if COUNTED_TICKS.contains(&game.tick()) {
            delivered += traffic;
        }
    }
    Ok((samples.cpu_ms(), delivered))
}

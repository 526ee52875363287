//! What each player must be told.
//!
//! There are two ways to a frame, and a viewer can change between them in any tick.
//! - `shared`: viewers with the same [`Lens`](crate::engine::sight::Lens) are one class, whose frame
//!   is made once. A viewer adds only what is its own, such as its pins.
//! - `listed`: a viewer from whom walls, a cap, level of detail or a budget keep something back has a
//!   list of what it was told, which is compared with the scene.

mod asides;
mod burst;
mod census;
mod compose;
mod crowd;
mod ground;
#[cfg(feature = "admin")]
mod holding;
mod listed;
mod mail;
mod missed;
mod nearby;
mod own;
mod pen;
mod picture;
mod private;
mod progress;
mod projectiles;
mod rides;
mod seat;
mod shared;
mod stage;
mod stances;
mod told;
mod viewer;
mod watch;

pub(crate) use asides::Errand;
pub(crate) use burst::{Burst, Pressure};
pub(crate) use compose::{Composer, Leaver};
#[cfg(feature = "admin")]
pub(crate) use holding::{ClientState, Holding};
pub(crate) use missed::{Broadcasts, Missed};
pub(crate) use picture::Picture;
pub(crate) use progress::Progress;
pub(crate) use seat::Seat;
pub(crate) use stage::{Facts, Stage};
pub(crate) use viewer::{Limits, Viewer};
pub(crate) use watch::{Focus, Lookout, Watched};

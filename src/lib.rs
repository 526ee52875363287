//! Knows where everything in an online game is, and who can see it.

mod geom;

pub use geom::{Dir, Pos, Rect, Tile};

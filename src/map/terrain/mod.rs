//! Which tiles are blocked, and what follows from that: clear lines, and islands.

mod chunk;
mod grid;
mod islands;
mod line;
mod sets;

pub(crate) use self::grid::Terrain;

//! Which tiles are blocked and by what, and what follows from that: clear lines, and islands.

pub(crate) mod chart;
mod chunk;
mod classes;
mod grid;
mod islands;
mod line;
mod marks;
mod sets;

pub(crate) use self::grid::Terrain;
pub(crate) use self::line::tiles_on;
pub(crate) use self::marks::Planes;

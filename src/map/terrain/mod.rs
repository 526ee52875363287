//! Which tiles are blocked and by what, and what follows from that: clear lines, islands, and what
//! may be seen from where.

pub(crate) mod chart;
mod chunk;
mod classes;
mod grid;
mod islands;
mod line;
mod marks;
mod sets;
mod sight;
mod sweep;
mod vista;
mod vistas;

pub(crate) use self::grid::Terrain;
pub(crate) use self::line::tiles_on;
pub(crate) use self::marks::Planes;
pub(crate) use self::vista::{Cell, Outlook, Vista};

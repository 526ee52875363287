//! Reading maps from files. The content decides the format, not the extension.

mod class;
#[cfg(feature = "tiled")]
mod common;
mod error;
mod ground;
#[cfg(feature = "tiled")]
mod ldtk;
mod loader;
mod moving_ai;
mod settings;
mod text;
#[cfg(feature = "tiled")]
mod tiled;

pub use self::error::MapError;
pub use self::loader::MapLoader;

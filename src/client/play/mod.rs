//! All that lies between a connection and a game's screen. Times in here are milliseconds on the
//! client's own clock, and only `player` reads that.

mod builder;
mod clock;
mod fetch;
#[cfg(test)]
mod lagged;
mod playback;
mod player;
mod point;
mod predictor;
mod redial;
mod scene;

pub use builder::PlayerBuilder;
pub use player::Player;
pub use point::Point;

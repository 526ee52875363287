//! Who sees whom, and who is where.

mod found;
mod rule;
mod survey;
mod walls;

pub use found::Found;
pub(crate) use rule::{Lens, Verdict, WideLens, is_meant_for, is_pinnable, shares_layer};
pub(crate) use survey::Survey;
pub(crate) use walls::{Cover, Screen, Stance, Vantage, Walls};

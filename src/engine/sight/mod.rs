//! Who sees whom, and who is where.

mod found;
mod rule;
mod survey;

pub use found::Found;
pub(crate) use rule::{Lens, Verdict, WideLens, is_meant_for, is_pinnable, shares_layer};
pub(crate) use survey::Survey;

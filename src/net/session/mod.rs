//! What a player's session needs apart from any socket, thread or clock: who may open it, who holds
//! it, how much it may send, and how fast its link is. The caller supplies the time.

mod allowance;
mod holders;
mod pace;
mod token;

pub(crate) use allowance::Allowance;
pub(crate) use holders::Holders;
pub(crate) use pace::{Pace, Pacer, WriteProgress};
pub(crate) use token::Secret;
pub use token::TokenKey;

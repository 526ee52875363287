//! What a player's session needs apart from any socket, thread or clock: who may open it, who holds
//! it, how much it may send, when it gets a whole view, and how fast its link is. The caller supplies the time.

mod allowance;
mod holders;
mod pace;
mod secrets;
mod ticket;
mod token;
mod view_queue;

pub(crate) use allowance::Allowance;
pub(crate) use holders::{Holders, Superseded, Tenure};
pub(crate) use pace::{Pace, Pacer, WriteProgress};
pub(crate) use secrets::Secrets;
pub(crate) use ticket::Ticket;
pub use token::TokenKey;
pub(crate) use token::{BadToken, Secret};
pub(crate) use view_queue::{ViewQueue, is_backed_up};

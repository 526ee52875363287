//! One thread's sessions, and all that they ask of the world. A session reaches its client by a route:
//! a socket of its own, or a tag on a gateway's link. It outlives the route by the grace period.

mod life;
mod requests;
mod state;
mod tasks;
mod views;

pub(super) use state::Sessions;

//! The parts of a shard. Each holds the state for one job, and none knows the shard.

mod body;
mod border;
mod flights;
mod ground;
mod job;
mod journal;
mod loans;
mod output;
mod publisher;
mod rest;
mod schedule;
mod seating;
mod store;
mod targets;
mod ties;

pub(crate) use body::{Body, Extra, Life, flag};
pub(crate) use border::{Border, Traveller};
pub(crate) use flights::Flights;
pub(crate) use ground::GroundInUse;
pub(crate) use job::Job;
pub(crate) use journal::Journal;
pub(crate) use output::{Output, Sitting};
pub(crate) use publisher::Publisher;
pub(crate) use rest::Rest;
pub(crate) use schedule::Schedule;
pub(crate) use store::{Migrant, Store};
pub(crate) use targets::Field;
pub(crate) use ties::Boarding;

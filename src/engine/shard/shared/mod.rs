//! What shards share with each other and with other threads: maps, and the queues in and out.

mod abroad;
mod atlas;
mod command;
mod convoy;
mod env;
mod era;
mod instance;
mod journal;
mod outlet;
mod quota;
mod reports;

pub(crate) use abroad::{Abroad, Exit, Goal};
pub(crate) use atlas::Atlas;
pub(crate) use command::{Action, Command, LinkAction, Shot};
pub(crate) use convoy::{CONVOYS_OUT, Convoy, ConvoyInbox};
pub(crate) use env::{Env, JobSize, Settings};
pub(crate) use era::{Copied, Entities, Era, Eras, Scope};
pub(crate) use instance::{Instance, InstancePlan, Strip};
pub(crate) use journal::{JournalQueue, Page};
pub(crate) use outlet::{OutletId, OutletQueue, Outlets};
pub(crate) use reports::{Report, Reports};

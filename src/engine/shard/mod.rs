//! One strip of one map: a plain value with no thread, socket or clock inside.
//!
//! A driver calls three phases each tick:
//! 1. [`Shard::begin`] adopts migrants and applies the queued commands.
//! 2. [`Shard::publish`] runs behaviours, hazards and projectiles, and publishes a snapshot.
//! 3. [`Shard::make_frames`] reads all of the map's snapshots and makes frames, or cuts them into
//!    [`Job`]s for any thread. [`Shard::end_tick`] takes those back, and sends emigrants.
//!
//! Between 2 and 3 the driver waits for [`Shard::is_met`], but a view stays consistent if it does
//! not. Owning an entity has nothing to do with seeing it: a shard publishes an entity wherever it is,
//! and hands it to the strip that it stands in once the tick's frames are made.
//!
//! After 3 the driver asks [`Shard::may_sleep`]. A map with nothing due goes to its [`Sleepers`].
//!
//! `state` has the value itself, made of `parts`. The other files here are what it does.

mod apply;
mod arrivals;
mod boarding;
mod capture;
mod cut;
mod footing;
mod frames;
mod frontier;
mod gates;
mod groups;
mod meeting;
mod messages;
mod migration;
mod moves;
mod npcs;
mod parts;
mod poses;
mod prediction;
mod projectiles;
mod rest;
mod restore;
mod riders;
mod settings;
mod shared;
mod sleepers;
mod state;
mod steering;
mod tasks;
mod tick;
mod waking;
mod walks;
mod zones;

pub(crate) use parts::Job;
#[cfg(feature = "cluster")]
pub(crate) use shared::Abroad;
pub(crate) use shared::{
    Action, Atlas, Command, Copied, Entities, Env, Era, Eras, Instance, InstancePlan, JobSize,
    JournalQueue, OutletId, OutletQueue, Page, Report, Reports, Scope, Settings, Shot,
};
#[cfg(feature = "net")]
pub(crate) use shared::{Exit, Goal, LinkAction};
pub(crate) use sleepers::Sleepers;
pub(crate) use state::{Moment, Shard};

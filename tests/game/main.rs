//! Games on the world: the arena example, in process and over the backend link, and the link itself.

#[macro_use]
mod peer;

mod additions;
#[path = "../../examples/arena.rs"]
#[expect(dead_code, reason = "its `main`")]
mod arena;
mod calls;
mod command;
mod connection;
mod links;
mod map_files;
mod play;
mod remote;
mod requests;
mod rules;
#[path = "../../src/wire/generated/mod.rs"]
mod schema;
mod stage;
mod state;
mod stopping;
mod tasks;
mod terrain;

use std::time::Duration;

const SECRET: &str = "a secret for games in tests";
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(10);

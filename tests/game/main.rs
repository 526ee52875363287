//! Games on the world: the arena example, in process and over the backend link, and the link itself.

#[path = "../../examples/arena.rs"]
#[expect(dead_code, reason = "its `main`")]
mod arena;
mod calls;
mod play;

const SECRET: &str = "a secret for games in tests";
/// Only a failing test waits this long.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);
const TICK: std::time::Duration = std::time::Duration::from_millis(10);

//! Worlds, their ticks and their frames.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

use nearcast::{Recording, World};

use crate::codes::unused;
use crate::pointers::{Results, needed, text};
use crate::registry::{Game, NcWorld, with_game};
use crate::status::{Fault, NcStatus, guard};

/// A world's settings. Zero gives the default of each.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct NcWorldOptions {
    /// Into how many strips a big map is cut: 1.
    pub shards: u32,
    /// The threads that run them: one for each, up to the number of cores.
    pub threads: u32,
    /// A tick's length: 50.
    pub tick_ms: u32,
    /// Ticks follow the clock, and calls are queued for the next. By default, calls apply at once
    /// and `nc_tick` runs a tick.
    pub real_time: bool,
    /// Must be zero.
    pub reserved: [u64; 8],
}

/// What one player's client must be sent: `head`, then `tail`. Together they are one size-prefixed
/// `Frame` of `schemas/frame.fbs`. The bytes last until the world's next `nc_tick` or its end.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcFrame {
    /// The game's id for the player.
    pub player: u64,
    pub head: *const u8,
    pub tail: *const u8,
    pub head_size: u32,
    pub tail_size: u32,
}

/// Makes a world. `options` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn nc_world_create(
    options: Option<&NcWorldOptions>,
    world: Option<&mut MaybeUninit<NcWorld>>,
) -> NcStatus {
    guard(|| {
        let (handle, options) =
            (needed("world", world)?.write(0), options.copied().unwrap_or_default());
        unused(options.reserved)?;
        let mut builder = World::builder().shards(options.shards.max(1) as usize).frames(true);
        if options.threads > 0 {
            builder = builder.threads(options.threads as usize);
        }
        if options.tick_ms > 0 {
            builder = builder.tick(Duration::from_millis(options.tick_ms.into()));
        }
        *handle = Game::register(if options.real_time {
            builder.real_time()
        } else {
            builder.stepped()
        }?);
        Ok(())
    })
}

/// Stops a world's threads and frees it. All its handles become stale.
#[unsafe(no_mangle)]
pub extern "C" fn nc_world_destroy(world: NcWorld) -> NcStatus {
    guard(|| Game::unregister(world).map(drop))
}

/// Runs a tick, or in real time waits for the next one to finish. `tick`, which may be null, gets
/// its number. Read `nc_events` and `nc_frames` before the next.
#[unsafe(no_mangle)]
pub extern "C" fn nc_tick(world: NcWorld, tick: Option<&mut MaybeUninit<u64>>) -> NcStatus {
    with_game(world, |game| {
        game.inbox.clear();
        game.inbox.events = game.world.tick()?;
        if let Some(tick) = tick {
            tick.write(game.world.now());
        }
        Ok(())
    })
}

/// The last tick's frames: at most one for each player, or in real time one for each tick missed.
/// A client must get all of its frames, in this order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_frames(
    world: NcWorld,
    out: *mut NcFrame,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        unsafe { Results::new(out, capacity, count) }?.end_with(game.world.frames().map(|frame| {
            let [head, tail] = frame.parts();
            let (head_size, tail_size) = (head.len() as u32, tail.len() as u32);
            let (head, tail) = (head.as_ptr(), tail.as_ptr());
            NcFrame { player: frame.player(), head, tail, head_size, tail_size }
        }))
    })
}

/// Records the world to a new file, for `nearcast replay`. Call it before the first map is opened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nc_record(world: NcWorld, path: *const c_char) -> NcStatus {
    with_game(world, |game| {
        // SAFETY: the crate's rule.
        let path = unsafe { text("path", path) }?;
        let cannot = |error| Fault::new(NcStatus::File, format!("cannot create {path}: {error}"));
        let file = std::fs::File::create_new(path).map_err(cannot)?;
        let started = Recording::start(&game.world, file);
        game.recording = Some(started.inspect_err(|_| drop(std::fs::remove_file(path)))?);
        Ok(())
    })
}

/// Ends the recording, if there is one, and fails if anything had stopped it.
#[unsafe(no_mangle)]
pub extern "C" fn nc_record_finish(world: NcWorld) -> NcStatus {
    with_game(world, |game| {
        let finished = game.recording.take().map_or(Ok(()), Recording::finish);
        finished
            .map_err(|error| Fault::new(NcStatus::File, format!("the recording stopped: {error}")))
    })
}

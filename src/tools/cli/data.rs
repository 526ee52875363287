//! `serve --data`: the restore at the start, and the save at the end.

use std::process::ExitCode;

use super::Failure;
use super::config::Plan;
use crate::net::store::objects::is_url;
use crate::{Backend, Server, Store, World};

/// A supervisor must not start such a server again: it would take the store back.
const REPLACED: u8 = 3;

/// Restores `world`, if the settings name a place and that has a save.
///
/// Opening a bucket ends the server that has it, so this one first makes sure that it can start.
pub(super) fn open(plan: &Plan, world: &mut World) -> Result<Option<Store>, Failure> {
    let Some(store) = plan.store() else { return Ok(None) };
    if plan.data().is_some_and(is_url) {
        plan.rehearse()?;
    }
    let store = store.open(world, &plan.restore())?;
    let Some((restored, saved)) = store.restored().zip(store.newest()) else {
        tracing::info!("there is no save yet, so this is a new world");
        return Ok(Some(store));
    };
    tracing::info!(
        "restored {} maps from tick {}: {}",
        restored.maps.len(),
        saved.tick,
        saved.file
    );
    for (ids, what) in [
        (&restored.moved, "were inside new walls, and have been moved"),
        (&restored.without_behaviour, "are back without their behaviour"),
        (&restored.left_out, "could not be restored"),
    ] {
        if let Some(first) = ids.first() {
            tracing::warn!("{} entities {what}, such as {first}", ids.len());
        }
    }
    Ok(Some(store))
}

pub(super) fn is_replaced(store: &Store) -> bool {
    store.error().is_some_and(|error| error.is_replaced())
}

/// Saves the world with its sessions and stops it, whatever its run ended with.
pub(super) fn finish(
    outcome: crate::Result<()>,
    (server, backend): (Server, Option<Backend>),
    mut world: World,
    store: Store,
) -> ExitCode {
    tracing::info!("shutting down with {} clients", server.stats().connections());
    let suspended = match backend {
        Some(backend) => backend.suspend(server, &mut world),
        None => server.suspend(),
    };
    let outcome = outcome.and(suspended).inspect_err(|error| tracing::error!("{error}"));
    match store.shutdown(world) {
        Ok(saved) => {
            tracing::info!("saved tick {}: {}", saved.tick, saved.file);
            if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Err(error) => {
            tracing::error!("the world was not saved: {error}");
            if error.is_replaced() { REPLACED.into() } else { ExitCode::FAILURE }
        }
    }
}

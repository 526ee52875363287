//! `serve --data`: the restore at the start, and the save at the end.

use std::process::ExitCode;

use super::Failure;
use super::config::Plan;
use crate::{Store, World};

/// A supervisor must not start such a server again: it would take the store back.
const REPLACED: u8 = 3;

/// Restores `world`, if the settings name a place and that has a save.
pub(super) fn open(plan: &Plan, world: &mut World) -> Result<Option<Store>, Failure> {
    let Some(store) = plan.store() else { return Ok(None) };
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

/// Saves the world and stops it.
pub(super) fn shutdown(store: Store, world: World) -> ExitCode {
    match store.shutdown(world) {
        Ok(saved) => {
            tracing::info!("saved tick {}: {}", saved.tick, saved.file);
            ExitCode::SUCCESS
        }
        Err(error) => {
            tracing::error!("the world was not saved: {error}");
            if error.is_replaced() { REPLACED.into() } else { ExitCode::FAILURE }
        }
    }
}

//! The file behind `--record`.

use std::fs::{self, File};
use std::path::Path;

use super::{Context, Failure};
use crate::{Recording, World};

/// Records `world` to `path`. An earlier recording there gets a number, as it may show why the
/// server had to be started again.
pub(super) fn start(world: &World, path: &Path) -> Result<Recording, Failure> {
    let cannot = || format!("cannot record to {}", path.display());
    if fs::symlink_metadata(path).is_ok_and(|old| old.is_file() && old.len() > 0) {
        let mut names = (1u64..).map(|number| path.with_added_extension(number.to_string()));
        let kept = names.find(|name| fs::symlink_metadata(name).is_err()).unwrap_or_default();
        fs::rename(path, &kept).context(cannot())?;
        tracing::info!("kept the earlier {} as {}", path.display(), kept.display());
    }
    Ok(Recording::start(world, File::create(path).context(cannot())?)?)
}

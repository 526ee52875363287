//! The file behind `--record`.

use std::fs::{self, File};
use std::path::Path;

use super::{Context, Failure};
use crate::{Recording, World};

/// Refuses a path that [`start`] would refuse, as far as that shows without a write.
pub(super) fn check(path: &Path) -> Result<(), Failure> {
    let why = if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        "it is a folder"
    } else if path.parent().is_some_and(|folder| !Path::new(".").join(folder).is_dir()) {
        "there is no such folder"
    } else {
        return Ok(());
    };
    Err(why).context(format_args!("cannot record to {}", path.display()))
}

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

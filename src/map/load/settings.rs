//! The choices that a [`MapLoader`](crate::MapLoader) passes on to the readers.

use std::path::{Component, Path, PathBuf};

use super::error::{Fault, Parsed};

#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "tiled"), allow(dead_code))]
pub(crate) struct Settings {
    pub(super) layers: Vec<String>,
    pub(super) properties: Vec<String>,
    pub(super) objects: Vec<String>,
    pub(super) shapes: bool,
    pub(super) no_conventions: bool,
    pub(super) follow_exits: bool,
    pub(super) level: Option<String>,
    /// No file outside this folder is read.
    pub(super) root: Option<PathBuf>,
}

impl Settings {
    /// The path to open for `path`, which counts from the root if there is one.
    pub(super) fn admit(&self, path: &Path) -> Parsed<PathBuf> {
        let Some(root) = &self.root else { return Ok(path.to_owned()) };
        let unreadable = |error| Fault::new(format!("cannot be read: {error}"));
        let outside = || Fault::new("it is outside the folder from which maps may be read");
        // By its spelling first, so that the refusal does not tell which files exist out there.
        let depth = path.components().try_fold(0_usize, |depth, part| match part {
            Component::Normal(_) => Some(depth + 1),
            Component::CurDir => Some(depth),
            Component::ParentDir => depth.checked_sub(1),
            Component::RootDir | Component::Prefix(_) => None,
        });
        depth.ok_or_else(outside)?;
        let root = root.canonicalize().map_err(unreadable)?;
        let real = root.join(path).canonicalize().map_err(unreadable)?;
        if real.starts_with(root) { Ok(real) } else { Err(outside()) }
    }
}

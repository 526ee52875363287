//! Why a map could not be read, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// A map that could not be read. Its text names the file, the place in it and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapError {
    file: PathBuf,
    fault: Fault,
}

impl MapError {
    /// The map's file, or its name if it was read from memory.
    pub fn file(&self) -> &Path {
        &self.file
    }
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file.display(), self.fault)
    }
}

impl std::error::Error for MapError {}

/// A cause, led by the places that it lies within, outermost first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault(String);

pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub(super) fn new(cause: impl fmt::Display) -> Fault {
        Fault(cause.to_string())
    }

    pub(super) fn within(self, place: impl fmt::Display) -> Fault {
        Fault(format!("{place}: {}", self.0))
    }

    pub(super) fn at_line(self, number: usize) -> Fault {
        self.within(format_args!("line {number}"))
    }

    pub(super) fn in_file(self, file: impl Into<PathBuf>) -> MapError {
        MapError { file: file.into(), fault: self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<crate::base::error::Error> for Fault {
    fn from(error: crate::base::error::Error) -> Fault {
        Fault::new(error)
    }
}

/// Text from a file as a message shows it: quoted, escaped and cut short.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

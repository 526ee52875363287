//! The tilesets and templates that a map refers to. Each may be XML or JSON, whichever the map is.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::{json, xml};
use crate::base::error::within_limit;
use crate::base::limits;
use crate::map::load::error::{Fault, Parsed};
use crate::map::load::text;

/// What opening a file counts as, so that the limit on bytes bounds the number of files too.
const LEAST_BYTES: usize = 4096;

pub(super) fn parse<T: xml::Root + DeserializeOwned>(text: &str) -> Parsed<T> {
    if text.trim_start().starts_with('{') { json::parse(text) } else { xml::parse(text) }
}

pub(super) struct Files<'a> {
    folder: Option<&'a Path>,
    bytes_read: usize,
}

impl<'a> Files<'a> {
    pub(super) fn beside(folder: Option<&'a Path>) -> Files<'a> {
        Files { folder, bytes_read: 0 }
    }

    pub(super) fn read<T: xml::Root + DeserializeOwned>(&mut self, source: &str) -> Parsed<T> {
        let in_memory = || Fault::new("a map that is read from memory cannot refer to a file");
        let path = self.folder.ok_or_else(in_memory)?.join(source.replace('\\', "/"));
        // Opening a pipe or a device could wait for ever.
        if path.exists() && !path.is_file() {
            return Err(Fault::new("it is not an ordinary file"));
        }
        let bytes = text::read(&path)?;
        self.bytes_read += bytes.len().max(LEAST_BYTES);
        within_limit(
            "the bytes in a map's tilesets and templates",
            self.bytes_read,
            limits::MAP_FILE_BYTES,
        )?;
        parse(&text::decode(&bytes)?)
    }
}

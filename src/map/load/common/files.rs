//! The files that a map refers to: tilesets, templates, projects and levels.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::base::error::within_limit;
use crate::base::limits;
use crate::map::load::error::{Fault, Parsed};
use crate::map::load::settings::Settings;
use crate::map::load::text;

/// What opening a file counts as, so that the limit on bytes bounds the number of files too.
const LEAST_BYTES: usize = 4096;
/// How many folders above a map's own are searched for its project.
const FOLDERS_UP: usize = 8;

pub(crate) fn parse_json<T: DeserializeOwned>(editor: &str, text: &str) -> Parsed<T> {
    // Two bytes of `{}` become hundreds in memory, so they are counted first.
    let objects = text.bytes().filter(|&byte| byte == b'{').count();
    within_limit("the number of JSON objects", objects, limits::MAP_FILE_NODES)?;
    serde_json::from_str(text)
        .map_err(|error| Fault::new(format!("not valid {editor} JSON: {error}")))
}

pub(crate) struct Files<'a> {
    folder: Option<&'a Path>,
    settings: &'a Settings,
    bytes_read: usize,
}

impl<'a> Files<'a> {
    pub(crate) fn beside(folder: Option<&'a Path>, settings: &'a Settings) -> Files<'a> {
        Files { folder, settings, bytes_read: 0 }
    }

    /// `source` counts from the map's folder.
    pub(crate) fn read<T>(
        &mut self,
        source: &str,
        parse: impl FnOnce(&str) -> Parsed<T>,
    ) -> Parsed<T> {
        let in_memory = || Fault::new("a map that is read from memory cannot refer to a file");
        let path = self.folder.ok_or_else(in_memory)?.join(source.replace('\\', "/"));
        let path = self.settings.admit(&path)?;
        text::check_ordinary(&path)?;
        let bytes = text::read(&path)?;
        self.bytes_read += bytes.len().max(LEAST_BYTES);
        within_limit(
            "the bytes in the files that a map refers to",
            self.bytes_read,
            limits::MAP_FILE_BYTES,
        )?;
        parse(&text::decode(&bytes)?)
    }

    /// Where `source` is from the map's folder, if the file `holder` refers to it.
    pub(crate) fn named_in(holder: &str, source: &str) -> String {
        let end = holder.rfind(['/', '\\']).filter(|_| Path::new(source).is_relative());
        format!("{}{source}", end.map_or("", |end| &holder[..=end]))
    }

    /// The files with this extension in the nearest folder that has any, from the map's upward.
    pub(crate) fn nearest(&self, extension: &str) -> Vec<String> {
        let within = |up: String| {
            let folder = self.settings.admit(&self.folder?.join(".").join(&up)).ok()?;
            let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
            let mut found: Vec<String> = paths
                .filter(|path| {
                    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
                })
                .filter_map(|path| Some(format!("{up}{}", path.file_name()?.to_str()?)))
                .collect();
            found.sort_unstable();
            (!found.is_empty()).then_some(found)
        };
        (0..=FOLDERS_UP).map(|steps| "../".repeat(steps)).find_map(within).unwrap_or_default()
    }
}

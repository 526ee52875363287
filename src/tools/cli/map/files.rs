//! The maps in a file, in a folder, or in the files that fit a pattern.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::limits;
use crate::tools::cli::{Context, Failure};
use crate::{Map, MapLoader};

/// An editor's own formats come first: of two files with one name, the later is an export.
const EXTENSIONS: [&str; 6] = ["tmx", "ldtk", "tmj", "map", "json", "xml"];

/// In the order of the files' paths, and of the levels within each.
pub(in crate::tools::cli) fn load_all(
    loader: &MapLoader,
    path: &Path,
) -> Result<Vec<Map>, Failure> {
    let is_pattern = !path.exists() && path.to_str().is_some_and(|it| it.contains(['*', '?']));
    if !is_pattern && !path.is_dir() {
        return Ok(loader.load_all(path)?);
    }
    let found = if is_pattern { fitting(path) } else { within(path) };
    let files = maps_among(found.context(path.display())?);
    if files.is_empty() {
        let known = EXTENSIONS.join(", .");
        let deeper = if is_pattern {
            String::new()
        } else {
            format!(". For those in its subfolders, give '{}'", path.join("**/*").display())
        };
        return Err(format!("it holds no map; map files end in .{known}{deeper}"))
            .context(path.display());
    }
    let (mut maps, mut homes) = (Vec::new(), BTreeMap::new());
    for file in &files {
        for map in loader.load_all(file)? {
            if let Some(other) = homes.insert(map.name().to_owned(), file) {
                return Err(Failure::new(format_args!(
                    "{} and {} both hold a map named {:?}; rename one, or list them under [[maps]] with a `name`",
                    other.display(),
                    file.display(),
                    map.name()
                )));
            }
            maps.push(map);
        }
    }
    Ok(maps)
}

fn within(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn fitting(pattern: &Path) -> Result<Vec<PathBuf>, Failure> {
    // Brackets are common in the names of tilesets' folders, and rare in patterns.
    let pattern = pattern.to_string_lossy().replace('[', "[[]");
    let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
    glob::glob_with(&pattern, options)?.map(|path| Ok(path?)).collect()
}

fn maps_among(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let rank = |path: PathBuf| {
        let extension = path.extension()?;
        let rank = EXTENSIONS.iter().position(|it| extension.eq_ignore_ascii_case(it))?;
        let is_hidden = path.file_name()?.as_encoded_bytes().starts_with(b".");
        let is_shared = matches!(EXTENSIONS[rank], "json" | "xml");
        (!is_hidden && path.is_file() && (!is_shared || may_be_map(&path)))
            .then(|| (path.with_extension(""), rank, path))
    };
    let mut ranked: Vec<_> = paths.into_iter().filter_map(rank).collect();
    ranked.sort();
    ranked.dedup_by(|export, source| {
        let is_same = export.0 == source.0;
        if is_same {
            tracing::info!("{} is passed over for {}", export.2.display(), source.2.display());
        }
        is_same
    });
    ranked.into_iter().map(|it| it.2).collect()
}

/// Tilesets and a game's other data have these extensions too. What cannot be read is left to the
/// loader, which says why.
fn may_be_map(path: &Path) -> bool {
    let mut bytes = Vec::new();
    let file = fs::File::open(path).map(|file| file.take(limits::MAP_FILE_BYTES as u64));
    let is_read = file.and_then(|mut file| file.read_to_end(&mut bytes)).is_ok();
    // Without its zeros, UTF-16 spells these keys as UTF-8 does.
    bytes.retain(|&byte| byte != 0);
    let text = String::from_utf8_lossy(&bytes);
    let kinds =
        [["<map", "tilewidth"], ["\"layers\"", "\"tilewidth\""], ["\"jsonVersion\"", "\"defs\""]];
    !is_read || kinds.iter().any(|keys| keys.iter().all(|key| text.contains(key)))
}

//! The public way in to the readers.

use std::path::{Path, PathBuf};

use super::error::{Fault, MapError, Parsed};
use super::settings::Settings;
#[cfg(feature = "tiled")]
use super::{common::Files, ldtk, tiled};
use super::{moving_ai, text};
use crate::map::Map;

impl Map {
    /// Reads a Moving AI or Tiled map, and names it after the file without its extension. Of an LDtk
    /// project it reads the first level, which keeps its own name.
    pub fn load(path: impl AsRef<Path>) -> Result<Map, MapError> {
        Map::loader().load(path)
    }

    /// Reads a map from memory. It cannot refer to other files.
    pub fn from_bytes(name: impl AsRef<str>, bytes: &[u8]) -> Result<Map, MapError> {
        Map::loader().parse(name, bytes)
    }

    /// A way to read maps with other settings.
    pub fn loader() -> MapLoader {
        MapLoader::default()
    }
}

/// Reads maps, with a choice of what counts as a wall. Made by [`Map::loader`].
///
/// Names match in any case. In the name of a layer or a class, and in a value, `*` stands for any
/// text. Naming a layer or a property ends the search for walls by the common conventions.
#[derive(Clone, Debug, Default)]
pub struct MapLoader(Settings);

/// Which of a file's maps to read, and what to call them.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    First,
    FirstAs(&'a str),
    All,
}

fn texts(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl MapLoader {
    /// Takes walls from the layer or group with this name, instead of `Collision`.
    #[must_use]
    pub fn collision_layer(self, name: impl Into<String>) -> MapLoader {
        self.collision_layers([name])
    }

    /// Takes walls from the layers and groups with any of these names, instead of `Collision`.
    #[must_use]
    pub fn collision_layers(self, names: impl IntoIterator<Item = impl Into<String>>) -> MapLoader {
        MapLoader(Settings { layers: texts(names), ..self.0 })
    }

    /// Takes as walls the tiles for which this property is true, instead of `collides`.
    ///
    /// `NAME=VALUE` asks for that value, and `class=VALUE` for a class. In an LDtk project it names an
    /// IntGrid value, or a group of them.
    #[must_use]
    pub fn collision_property(self, name: impl Into<String>) -> MapLoader {
        self.collision_properties([name])
    }

    /// As [`MapLoader::collision_property`], for tiles that have any of these.
    #[must_use]
    pub fn collision_properties(
        self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> MapLoader {
        MapLoader(Settings { properties: texts(names), ..self.0 })
    }

    /// Adds as walls the objects and entities that have one of these as their class, or as a property
    /// that is true. `NAME=VALUE` asks for that value.
    #[must_use]
    pub fn collision_objects(
        self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> MapLoader {
        MapLoader(Settings { objects: texts(names), ..self.0 })
    }

    /// Adds the shapes from Tiled's tile collision editor as walls, even to a map that has others.
    #[must_use]
    pub fn collision_shapes(self, shapes: bool) -> MapLoader {
        MapLoader(Settings { shapes, ..self.0 })
    }

    /// Whether other games' ways to mark walls, areas and exits in Tiled are read. On by default.
    #[must_use]
    pub fn conventions(self, on: bool) -> MapLoader {
        MapLoader(Settings { no_conventions: !on, ..self.0 })
    }

    /// Whether portals that come from an `exitUrl` move players. Off by default.
    #[must_use]
    pub fn follow_exits(self, follow_exits: bool) -> MapLoader {
        MapLoader(Settings { follow_exits, ..self.0 })
    }

    /// Reads this level of an LDtk project, and no other.
    #[must_use]
    pub fn level(self, name: impl Into<String>) -> MapLoader {
        MapLoader(Settings { level: Some(name.into()), ..self.0 })
    }

    /// Reads no file outside `folder`, even through a symbolic link. Paths count from that folder,
    /// and so do those in a map that is read from memory.
    #[must_use]
    pub fn within(self, folder: impl Into<PathBuf>) -> MapLoader {
        MapLoader(Settings { root: Some(folder.into()), ..self.0 })
    }

    /// Reads a map, and names it as [`Map::load`] does.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Map, MapError> {
        let path = path.as_ref();
        self.read_file(path, Wanted::First).and_then(first).map_err(|fault| fault.in_file(path))
    }

    /// Reads every map in a file: the levels of an LDtk project, or else its one map.
    pub fn load_all(&self, path: impl AsRef<Path>) -> Result<Vec<Map>, MapError> {
        let path = path.as_ref();
        self.read_file(path, Wanted::All).map_err(|fault| fault.in_file(path))
    }

    /// Reads a map from memory. It can refer to other files only [within](MapLoader::within) a folder.
    pub fn parse(&self, name: impl AsRef<str>, bytes: &[u8]) -> Result<Map, MapError> {
        let (name, folder) = (name.as_ref(), self.0.root.as_ref().map(|_| Path::new("")));
        let maps = self.read(name, bytes, folder, Wanted::FirstAs(name));
        maps.and_then(first).map_err(|fault| fault.in_file(name))
    }

    fn read_file(&self, path: &Path, wanted: Wanted<'_>) -> Parsed<Vec<Map>> {
        let real = self.0.admit(path)?;
        if self.0.root.is_some() {
            text::check_ordinary(&real)?;
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        self.read(&name, &text::read(&real)?, path.parent(), wanted)
    }

    /// `folder` is where the files that the map refers to are looked for.
    #[cfg_attr(not(feature = "tiled"), allow(unused_variables))]
    fn read(
        &self,
        name: &str,
        bytes: &[u8],
        folder: Option<&Path>,
        wanted: Wanted<'_>,
    ) -> Parsed<Vec<Map>> {
        let text = text::decode(bytes)?;
        let (all, rename) = match wanted {
            Wanted::First => (false, None),
            Wanted::FirstAs(name) => (false, Some(name)),
            Wanted::All => (true, None),
        };
        let map = match text.trim_start().chars().next() {
            None => Err(Fault::new("the file is empty")),
            #[cfg(feature = "tiled")]
            Some('{') if ldtk::is_ldtk(&text) => {
                return ldtk::parse(&self.0, &text, Files::beside(folder, &self.0), all, rename);
            }
            #[cfg(feature = "tiled")]
            Some('<' | '{') => tiled::parse(&self.0, name, &text, Files::beside(folder, &self.0)),
            #[cfg(not(feature = "tiled"))]
            Some('<' | '{') => {
                Err(Fault::new("a Tiled map or an LDtk project needs nearcast's `tiled` feature"))
            }
            Some(_) => moving_ai::parse(name, &text),
        }?;
        match self.0.level {
            Some(_) => Err(Fault::new("a level was named, but only an LDtk project has levels")),
            None => Ok(vec![map]),
        }
    }
}

fn first(maps: Vec<Map>) -> Parsed<Map> {
    maps.into_iter().next().ok_or_else(|| Fault::new("it holds no map"))
}

//! The flags that say how a map's file is read.

use crate::MapLoader;

#[derive(clap::Args)]
#[group(skip)]
pub(in crate::tools::cli) struct Reading {
    /// A layer or group that holds walls; repeat it for each, and use * for any text [default: by the common conventions]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    collision_layer: Vec<String>,
    /// A tile property that marks a wall, as NAME, NAME=VALUE or class=VALUE; repeat it for each
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    collision_property: Vec<String>,
    /// An LDtk IntGrid value that is a wall, by its name, group or number; repeat it for each
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    collision_value: Vec<String>,
    /// Add as walls the objects with this class or property, or with NAME=VALUE; repeat it for each
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    collision_object: Vec<String>,
    /// Add tiles' collision shapes as walls, even to a map that has others
    #[arg(long, help_heading = HEADING)]
    collision_shapes: bool,
    /// Do not read other games' ways to mark walls, areas and exits in Tiled
    #[arg(long, help_heading = HEADING)]
    no_conventions: bool,
    /// Let exits marked with `exitUrl` move players
    #[arg(long, help_heading = HEADING)]
    follow_exits: bool,
    /// The one level to read of an LDtk project
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    level: Option<String>,
}

const HEADING: &str = "Reading maps";

impl Reading {
    /// `loader`, but for what these flags say.
    pub(in crate::tools::cli) fn over(&self, mut loader: MapLoader) -> MapLoader {
        let properties = [&self.collision_property[..], &self.collision_value].concat();
        if !self.collision_layer.is_empty() {
            loader = loader.collision_layers(&self.collision_layer);
        }
        if !properties.is_empty() {
            loader = loader.collision_properties(properties);
        }
        if !self.collision_object.is_empty() {
            loader = loader.collision_objects(&self.collision_object);
        }
        if self.collision_shapes {
            loader = loader.collision_shapes(true);
        }
        if self.no_conventions {
            loader = loader.conventions(false);
        }
        if self.follow_exits {
            loader = loader.follow_exits(true);
        }
        self.level.iter().fold(loader, MapLoader::level)
    }
}

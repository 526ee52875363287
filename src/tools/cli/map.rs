//! `nearcast map`: what the server makes of a map's file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;

use super::Failure;
use crate::{Map, Rect, Tile};

/// Inspect a Moving AI or Tiled map
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print a map's size, walls, regions, portals and monsters
    Info(Source),
    /// Find the shortest path between two tiles; diagonals count √2 and cut no corner
    #[command(allow_negative_numbers = true)]
    Path {
        #[command(flatten)]
        source: Source,
        /// The start's column
        x1: i32,
        /// The start's row
        y1: i32,
        /// The goal's column
        x2: i32,
        /// The goal's row
        y2: i32,
    },
}

#[derive(clap::Args)]
struct Source {
    /// A Moving AI .map file, or a Tiled map in TMX or JSON
    file: PathBuf,
    /// The Tiled layer or group that holds the walls [default: Collision]
    #[arg(long, value_name = "NAME")]
    collision_layer: Option<String>,
    /// The Tiled tile property that marks a wall [default: collides]
    #[arg(long, value_name = "NAME")]
    collision_property: Option<String>,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

impl Source {
    fn load(&self) -> Result<Map, Failure> {
        let mut loader = Map::loader();
        if let Some(layer) = &self.collision_layer {
            loader = loader.collision_layer(layer);
        }
        if let Some(property) = &self.collision_property {
            loader = loader.collision_property(property);
        }
        let map = loader.load(&self.file)?;
        for warning in map.warnings() {
            tracing::warn!("{}: {warning}", self.file.display());
        }
        Ok(map)
    }
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let out = &mut io::stdout().lock();
    let printed = match args.action {
        Action::Info(source) if source.json => writeln!(out, "{}", summary(&source.load()?)),
        Action::Info(source) => describe(out, &source.load()?),
        Action::Path { source, x1, y1, x2, y2 } => {
            let (map, ends) = (source.load()?, [Tile::new(x1, y1), Tile::new(x2, y2)]);
            ends.iter().try_for_each(|&end| map.check_tile(end))?;
            print_path(out, &map, ends, source.json)
        }
    };
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn monsters(map: &Map) -> u64 {
    map.spawn_areas().iter().map(|area| u64::from(area.count())).sum()
}

fn summary(map: &Map) -> serde_json::Value {
    json!({
        "name": map.name(),
        "width": map.tiles().0,
        "height": map.tiles().1,
        "tile_width": map.tile_size().0,
        "tile_height": map.tile_size().1,
        "blocked": map.blocked_count(),
        "regions": map.regions().len(),
        "portals": map.portals().len(),
        "spawn_areas": map.spawn_areas().len(),
        "monsters": monsters(map),
        "warnings": map.warnings(),
    })
}

fn describe(out: &mut impl Write, map: &Map) -> io::Result<()> {
    let place = |Rect { x, y, width, height }| format!("{width} x {height} px at ({x}, {y})");
    let ((columns, rows), (tile_width, tile_height)) = (map.tiles(), map.tile_size());
    let tiles = u64::from(columns) * u64::from(rows);
    writeln!(out, "name      {}", map.name().escape_debug())?;
    writeln!(out, "size      {columns} x {rows} tiles of {tile_width} x {tile_height} px")?;
    writeln!(out, "blocked   {} of {tiles} tiles", map.blocked_count())?;
    writeln!(out, "regions   {}", map.regions().len())?;
    for region in map.regions() {
        let safe = if region.is_safe() { ", a safe zone" } else { "" };
        writeln!(out, "  {:?}, {}{safe}", region.name(), place(region.bounds()))?;
    }
    writeln!(out, "portals   {}", map.portals().len())?;
    for portal in map.portals() {
        let (name, Tile { x, y }) = (portal.destination_map(), portal.destination());
        writeln!(out, "  {} to tile ({x}, {y}) of {name:?}", place(portal.area()))?;
    }
    writeln!(out, "monsters  {}", monsters(map))?;
    for area in map.spawn_areas() {
        let within = area.rect().map_or("anywhere".into(), place);
        writeln!(out, "  {} of {:?}, {within}", area.count(), area.name())?;
    }
    Ok(())
}

fn print_path(
    out: &mut impl Write,
    map: &Map,
    [from, to]: [Tile; 2],
    json: bool,
) -> io::Result<()> {
    let path = map.path(from, to);
    let waypoints = path.iter().flat_map(|path| path.waypoints());
    if json {
        let waypoints: Vec<_> = waypoints.map(|tile| [tile.x, tile.y]).collect();
        let length = path.as_ref().map(|path| path.length());
        return writeln!(out, "{}", json!({ "length": length, "waypoints": waypoints }));
    }
    let show = |tile: &Tile| format!("({}, {})", tile.x, tile.y);
    match (&path, [from, to].iter().find(|&&end| map.is_blocked(end))) {
        (Some(path), _) => {
            let route: Vec<_> = std::iter::once(&from).chain(waypoints).map(show).collect();
            writeln!(out, "length  {:.3} tiles\nroute   {}", path.length(), route.join(" "))
        }
        (None, Some(wall)) => writeln!(out, "no path: tile {} is blocked", show(wall)),
        (None, None) => writeln!(out, "no path: walls separate the two tiles"),
    }
}

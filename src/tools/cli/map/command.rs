//! `nearcast map`: what the server makes of a map's file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;

use super::info::{describe, summary};
use super::picture;
use super::reading::Reading;
use crate::tools::cli::{Context, Failure};
use crate::{Map, Tile};

/// Inspect a Tiled, LDtk or Moving AI map
#[derive(clap::Args)]
pub(in crate::tools::cli) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print a map's size, walls, regions, portals and monsters, and what was left out
    Info {
        #[command(flatten)]
        source: Source,
        /// Print one line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Draw a map's walls, regions, portals, spawn areas and unreachable islands as SVG
    Show {
        #[command(flatten)]
        source: Source,
        /// The file to write [default: stdout]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Write a map's tiles as the server sends them, for a game to ship with its client
    Export {
        #[command(flatten)]
        source: Source,
        /// The file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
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
        /// Print one line of JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
struct Source {
    /// A Tiled map in TMX or JSON, an LDtk project, or a Moving AI .map file
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Source {
    fn is_at(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|it| self.file.canonicalize().is_ok_and(|own| it == own))
    }

    fn load(&self) -> Result<Map, Failure> {
        if self.file.is_dir() {
            let advice =
                "it is a folder; give one file, or check them all with `nearcast check --map`";
            return Err(advice).context(self.file.display());
        }
        let map = self.reading.over(Map::loader()).load(&self.file)?;
        for warning in map.warnings() {
            tracing::warn!("{}: {warning}", self.file.display());
        }
        Ok(map)
    }
}

pub(in crate::tools::cli) fn run(args: Args) -> Result<ExitCode, Failure> {
    let out = &mut io::stdout().lock();
    let printed = match args.action {
        Action::Info { source, json: true } => writeln!(out, "{}", summary(&source.load()?)),
        Action::Info { source, json: false } => describe(out, &source.load()?),
        Action::Path { source, json, x1, y1, x2, y2 } => {
            let (map, ends) = (source.load()?, [Tile::new(x1, y1), Tile::new(x2, y2)]);
            ends.iter().try_for_each(|&end| map.check_tile(end))?;
            print_path(out, &map, ends, json)
        }
        Action::Export { source, output } => {
            let map = source.load()?;
            if source.is_at(&output) {
                return Err("the terrain would overwrite the map").context(output.display());
            }
            let written = std::fs::write(&output, map.export_terrain());
            Ok(written.context(format_args!("cannot write {}", output.display()))?)
        }
        Action::Show { source, output: None } => print_picture(out, &source.load()?),
        Action::Show { source, output: Some(path) } => {
            let map = source.load()?;
            if source.is_at(&path) {
                return Err("the picture would overwrite the map").context(path.display());
            }
            let written = File::create(&path).and_then(|file| print_picture(file, &map));
            Ok(written.context(format_args!("cannot write {}", path.display()))?)
        }
    };
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn print_picture(out: impl Write, map: &Map) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    picture::draw(&mut out, map).and_then(|()| out.flush())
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

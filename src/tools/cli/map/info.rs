//! What `map info` prints.

use std::io::{self, Write};

use serde_json::json;

use crate::{Map, Rect, Tile};

fn monsters(map: &Map) -> u64 {
    map.spawn_areas().iter().map(|area| u64::from(area.count())).sum()
}

pub(super) fn summary(map: &Map) -> serde_json::Value {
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
        "walls_from": map.wall_sources(),
        "left_out": map.left_out(),
        "warnings": map.warnings(),
    })
}

pub(super) fn describe(out: &mut impl Write, map: &Map) -> io::Result<()> {
    let place = |Rect { x, y, width, height }| format!("{width} x {height} px at ({x}, {y})");
    let ((columns, rows), (tile_width, tile_height)) = (map.tiles(), map.tile_size());
    let tiles = u64::from(columns) * u64::from(rows);
    writeln!(out, "name      {}", map.name().escape_debug())?;
    writeln!(out, "size      {columns} x {rows} tiles of {tile_width} x {tile_height} px")?;
    writeln!(out, "blocked   {} of {tiles} tiles", map.blocked_count())?;
    map.wall_sources().iter().try_for_each(|source| writeln!(out, "  from {source}"))?;
    writeln!(out, "regions   {}", map.regions().len())?;
    for region in map.regions() {
        let safe = if region.is_safe() { ", a safe zone" } else { "" };
        writeln!(out, "  {:?}, {}{safe}", region.name(), place(region.bounds()))?;
    }
    writeln!(out, "portals   {}", map.portals().len())?;
    for portal in map.portals() {
        if portal.is_gated() {
            writeln!(out, "  {}, the gate {:?}", place(portal.area()), portal.name())?;
            continue;
        }
        let (name, Tile { x, y }) = (portal.destination_map(), portal.destination());
        let spot = portal.entry().map_or(format!("tile ({x}, {y})"), |it| format!("entry {it:?}"));
        let idle = if portal.is_active() { "" } else { "; it moves nobody without --follow-exits" };
        writeln!(out, "  {} to {spot} of {name:?}{idle}", place(portal.area()))?;
    }
    writeln!(out, "monsters  {}", monsters(map))?;
    for area in map.spawn_areas() {
        let within = area.rect().map_or("anywhere".into(), place);
        write!(out, "  {} of {:?}, {within}", area.count(), area.name())?;
        for (index, (name, value)) in area.properties().enumerate() {
            let lead = if index == 0 { ";" } else { "" };
            write!(out, "{lead} {}={}", name.escape_debug(), value.escape_debug())?;
        }
        writeln!(out)?;
    }
    if !map.left_out().is_empty() {
        writeln!(out, "left out")?;
    }
    map.left_out().iter().try_for_each(|what| writeln!(out, "  {what}"))
}

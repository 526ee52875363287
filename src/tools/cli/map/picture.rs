//! A map as an SVG picture, for its author to check at a glance.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use crate::map::Area;
use crate::{Map, Pos, Rect, Tile};

/// The longer side of the map in the picture's pixels, unless that makes a tile larger than this.
const SIDE: f64 = 1200.0;
const LARGEST_TILE: f64 = 48.0;
const MARGIN: f64 = 16.0;
const HEADER: f64 = 64.0;
const LEAST_WIDTH: f64 = 720.0;
const LABEL_LETTERS: usize = 32;

const STYLE: &str = "\
text{font:12px sans-serif;fill:#1f2430}\
.title{font-size:16px;font-weight:bold}\
.label{text-anchor:middle;paint-order:stroke;stroke:#fff;stroke-width:3px;stroke-linejoin:round}\
.ground{fill:#f4f1e8}.wall{fill:#4a5060}.island{fill:#e5484d}\
.region,.safe,.portal,.spawn{stroke-width:1.5px;vector-effect:non-scaling-stroke}\
.region{fill:#3b82f633;stroke:#3b82f6}.safe{fill:#22a55b33;stroke:#22a55b}\
.portal{fill:#c026d3cc;stroke:#c026d3}.spawn{fill:#f59e0b22;stroke:#d97706;stroke-dasharray:5 3}";

pub(super) fn draw(out: &mut impl Write, map: &Map) -> io::Result<()> {
    let ((columns, rows), (tile_width, tile_height)) = (map.tiles(), map.tile_size());
    let scale = (SIDE / f64::from(map.width().max(map.height())))
        .min(LARGEST_TILE / f64::from(tile_width.max(tile_height)));
    let (inner_width, inner_height) =
        (f64::from(map.width()) * scale, f64::from(map.height()) * scale);
    let (width, height) =
        (inner_width.max(LEAST_WIDTH) + 2.0 * MARGIN, inner_height + HEADER + MARGIN);
    let islands = unreachable_islands(map);
    writeln!(
        out,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}">
<style>{STYLE}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text class="title" x="{MARGIN}" y="26">{}: {columns} x {rows} tiles</text>"##,
        escaped(map.name())
    )?;
    legend(out, map, islands.len())?;

    writeln!(
        out,
        r#"<svg x="{MARGIN}" y="{HEADER}" width="{inner_width:.2}" height="{inner_height:.2}" viewBox="0 0 {} {}">
<rect class="ground" width="100%" height="100%"/>
<g transform="scale({tile_width} {tile_height})" shape-rendering="crispEdges">"#,
        map.width(),
        map.height()
    )?;
    tiles(out, map, "wall", |tile| map.is_blocked(tile))?;
    tiles(out, map, "island", |tile| {
        map.terrain().island(tile).is_some_and(|it| islands.contains(&it))
    })?;
    writeln!(out, "</g>")?;
    let places = places(map);
    places.iter().try_for_each(|place| place.draw(out))?;
    writeln!(out, "</svg>")?;
    labels(out, map, &places, scale)?;
    writeln!(out, "</svg>")
}

fn legend(out: &mut impl Write, map: &Map, islands: usize) -> io::Result<()> {
    let safe = map.regions().iter().filter(|region| region.is_safe()).count();
    let everywhere = map.spawn_areas().iter().filter(|area| area.rect().is_none()).count();
    let everywhere =
        if everywhere > 0 { format!(", {everywhere} map-wide") } else { String::new() };
    let mut x = MARGIN;
    for (class, text) in [
        ("wall", "walls".to_owned()),
        ("island", format!("unreachable: {islands}")),
        ("region", format!("regions: {}", map.regions().len() - safe)),
        ("safe", format!("safe zones: {safe}")),
        ("portal", format!("portals: {}", map.portals().len())),
        ("spawn", format!("spawn areas: {}{everywhere}", map.spawn_areas().len())),
    ] {
        write!(out, r#"<rect class="{class}" x="{x}" y="39" width="12" height="12"/>"#)?;
        writeln!(out, r#"<text x="{}" y="49">{text}</text>"#, x + 17.0)?;
        x += 30.0 + 6.5 * text.len() as f64;
    }
    Ok(())
}

/// One path of all the tiles that `is_drawn` picks, a run of a row at a time.
fn tiles(
    out: &mut impl Write,
    map: &Map,
    class: &str,
    is_drawn: impl Fn(Tile) -> bool,
) -> io::Result<()> {
    write!(out, r#"<path class="{class}" d=""#)?;
    for y in 0..map.tiles().1 as i32 {
        let row: Vec<bool> = (0..map.tiles().0 as i32).map(|x| is_drawn(Tile::new(x, y))).collect();
        let mut x = 0;
        for run in row.chunk_by(bool::eq) {
            if run[0] {
                write!(out, "M{x} {y}h{0}v1h-{0}z", run.len())?;
            }
            x += run.len();
        }
    }
    writeln!(out, r#""/>"#)
}

/// The islands other than the largest that have neither a portal nor the entry `start`.
fn unreachable_islands(map: &Map) -> HashSet<u32> {
    let (terrain, (columns, rows)) = (map.terrain(), map.tiles());
    let within = |first: Tile, last: Tile| {
        let xs = first.x.max(0)..=last.x.min(columns as i32 - 1);
        let ys = first.y.max(0)..=last.y.min(rows as i32 - 1);
        ys.flat_map(move |y| xs.clone().filter_map(move |x| terrain.island(Tile::new(x, y))))
    };
    let mut sizes = HashMap::<u32, u64>::new();
    for island in within(Tile::new(0, 0), Tile::new(i32::MAX, i32::MAX)) {
        *sizes.entry(island).or_default() += 1;
    }
    let largest = sizes.iter().max_by_key(|&(island, size)| (size, !island)).map(|it| *it.0);
    let mut islands: HashSet<u32> = sizes.into_keys().collect();
    let with_portal =
        map.portals().iter().map(|portal| portal.area()).flat_map(|area| {
            within(map.tile_of(Pos::new(area.x, area.y)), map.tile_of(area.last()))
        });
    let own = map.portals().iter().filter(|portal| portal.destination_map() == map.name());
    let arrivals = own.filter_map(|portal| portal.landing(map.entries())).chain(map.entry("start"));
    for island in with_portal.chain(largest).chain(arrivals.filter_map(|tile| terrain.island(tile)))
    {
        islands.remove(&island);
    }
    islands
}

struct Place {
    class: &'static str,
    area: Area,
    label: String,
}

/// From the bottom up.
fn places(map: &Map) -> Vec<Place> {
    // A rectangle counts for every tile that it overlaps, so that is what is shown.
    let tiled = |rect: Rect| {
        let (first, last) = (map.tile_of(Pos::new(rect.x, rect.y)), map.tile_of(rect.last()));
        let (width, height) = map.tile_size();
        Area::Rect(Rect::new(
            first.x * width as i32,
            first.y * height as i32,
            (last.x.abs_diff(first.x) + 1).saturating_mul(width),
            (last.y.abs_diff(first.y) + 1).saturating_mul(height),
        ))
    };
    let regions = map.regions().iter().map(|region| Place {
        class: if region.is_safe() { "safe" } else { "region" },
        area: match region.area() {
            Area::Rect(rect) => tiled(*rect),
            polygon => polygon.clone(),
        },
        label: region.name().to_owned(),
    });
    let spawn_areas = map.spawn_areas().iter().filter_map(|area| {
        let label = format!("{} \u{d7} {}", area.count(), area.name());
        Some(Place { class: "spawn", area: tiled(area.rect()?), label })
    });
    let portals = map.portals().iter().map(|portal| Place {
        class: "portal",
        area: tiled(portal.area()),
        label: match portal.is_gated() {
            true => format!("gate {}", portal.name()),
            false => format!("to {}", portal.destination_map()),
        },
    });
    regions.chain(spawn_areas).chain(portals).collect()
}

impl Place {
    fn draw(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, r#"<path class="{}" d="M"#, self.class)?;
        match &self.area {
            Area::Rect(Rect { x, y, width, height }) => {
                write!(out, "{x} {y}h{width}v{height}h-{width}")?
            }
            Area::Polygon(points) => {
                points.iter().try_for_each(|Pos { x, y }| write!(out, " {x} {y}"))?
            }
        }
        writeln!(out, r#"z"><title>{}</title></path>"#, escaped(&self.label))
    }
}

/// Each label goes on or near its place. One that finds no room is still the place's tooltip.
fn labels(out: &mut impl Write, map: &Map, places: &[Place], scale: f64) -> io::Result<()> {
    const LINE: f64 = 14.0;
    let (right, bottom) = (f64::from(map.width()) * scale, f64::from(map.height()) * scale);
    let mut taken: Vec<(f64, f64, f64)> = Vec::new();
    for place in places.iter().rev() {
        let text: String = place.label.chars().take(LABEL_LETTERS).collect();
        let (bounds, reach) = (place.area.bounds(), 3.3 * text.chars().count() as f64);
        let middle = |start: i32, len: u32| (f64::from(start) + f64::from(len) / 2.0) * scale;
        let x = middle(bounds.x, bounds.width).min(right - reach).max(reach);
        let half = f64::from(bounds.height) * scale / 2.0;
        // A label would hide a small place.
        let y =
            middle(bounds.y, bounds.height) + if half < LINE { -half - LINE / 2.0 } else { 0.0 };
        let is_free = |y: &f64| {
            let is_apart =
                |it: &(f64, f64, f64)| (it.0 - x).abs() >= it.2 + reach || (it.1 - y).abs() >= LINE;
            (0.0..=bottom).contains(y) && taken.iter().all(is_apart)
        };
        if let Some(y) = [y, y + 2.0 * half.min(LINE) + LINE, y - LINE].into_iter().find(is_free) {
            taken.push((x, y, reach));
            let (x, y) = (x + MARGIN, y + HEADER + 4.0);
            writeln!(
                out,
                r#"<text class="label" x="{x:.0}" y="{y:.0}">{}</text>"#,
                escaped(&text)
            )?;
        }
    }
    Ok(())
}

/// As the content of an element. XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let is_unwritable = |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(is_unwritable, "\u{fffd}")
}

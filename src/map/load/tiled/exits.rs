//! WorkAdventure's exits, and the entries to which they lead.

use std::collections::BTreeMap;

use crate::base::error::within_limit;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;
use crate::map::Portal;
use crate::map::load::common::{Draft, Place, map_name};
use crate::map::load::error::{Fault, Parsed};
use crate::map::load::settings::Settings;

pub(super) const DEFAULT_ENTRY: &str = "start";
/// How many tiles of an entry are kept until the walls are known, to find a free one among.
const CANDIDATES: usize = 256;

/// The tiles of one layer that are exits, as runs within rows, by their URL.
#[derive(Default)]
pub(super) struct ExitTiles<'a> {
    runs: BTreeMap<&'a str, Vec<(Tile, u32)>>,
    count: usize,
}

impl<'a> ExitTiles<'a> {
    pub(super) fn add(&mut self, url: &'a str, tile: Tile) -> Parsed<()> {
        let runs = self.runs.entry(url).or_default();
        match runs.last_mut() {
            Some((first, len))
                if first.y == tile.y && first.x.checked_add_unsigned(*len) == Some(tile.x) =>
            {
                *len += 1
            }
            _ => {
                runs.push((tile, 1));
                self.count += 1;
            }
        }
        Ok(within_limit("the rows of exits on a layer", self.count, 16 * limits::MAP_PLACES)?)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Each URL with the rectangles that its runs stack up to, in pixels.
    pub(super) fn into_areas(
        self,
        (width, height): (u32, u32),
    ) -> impl Iterator<Item = (&'a str, Vec<Rect>)> {
        self.runs.into_iter().map(move |(url, mut runs)| {
            runs.sort_unstable_by_key(|&(first, len)| (first.x, len, first.y));
            let stacks = runs.chunk_by(|(a, a_len), (b, b_len)| {
                (a.x, a_len, a.y.checked_add(1)) == (b.x, b_len, Some(b.y))
            });
            let rect = |stack: &[(Tile, u32)]| {
                let (Tile { x, y }, len) = stack[0];
                let (left, top) = (x.saturating_mul(width as i32), y.saturating_mul(height as i32));
                Rect::new(
                    left,
                    top,
                    len.saturating_mul(width),
                    height.saturating_mul(stack.len() as u32),
                )
            };
            (url, stacks.map(rect).collect())
        })
    }
}

/// Adds a portal for `url`, which is of the form `folder/map.json#entry`.
pub(super) fn add_exit(
    draft: &mut Draft<'_>,
    settings: &Settings,
    (url, area): (&str, Rect),
    label: &str,
) -> Parsed<()> {
    if url.len() > 4 * limits::NAME_BYTES {
        return Err(Fault::new("its exit's URL is too long"));
    }
    let (path, entry) = url.split_once('#').unwrap_or((url, ""));
    let path = path.split('?').next().unwrap_or(path);
    let map = match map_name(path).rsplit('/').find(|it| !it.is_empty()) {
        // Another site's `map.json` is not ours.
        _ if path.contains("://") => path,
        Some(name) => name,
        None => draft.map.name(),
    };
    let entry = entry.split('&').next().filter(|it| !it.is_empty()).unwrap_or(DEFAULT_ENTRY);
    let entry = entry.rsplit('/').next().unwrap_or(entry).replace("%20", " ");
    let portal =
        Portal::to_entry(area, map.replace("%20", " "), entry).active(settings.follow_exits);
    draft.add_place(Place::Portal(portal), label)
}

/// For each name, some of the tiles at which a player could arrive.
#[derive(Default)]
pub(super) struct Entries(BTreeMap<String, Vec<Tile>>);

impl Entries {
    pub(super) fn add(&mut self, name: &str, tiles: impl IntoIterator<Item = Tile>) {
        if (1..=limits::NAME_BYTES).contains(&name.len()) && self.0.len() < limits::MAP_PLACES {
            let name = if name.eq_ignore_ascii_case(DEFAULT_ENTRY) { DEFAULT_ENTRY } else { name };
            let kept = self.0.entry(name.to_owned()).or_default();
            kept.extend(tiles.into_iter().take(CANDIDATES - kept.len()));
        }
    }

    pub(super) fn keep(tiles: &mut Vec<Tile>, tile: Tile) {
        tiles.extend((tiles.len() < CANDIDATES).then_some(tile));
    }

    /// The middle and the corners of an area.
    pub(super) fn spots(area: Rect) -> [Pos; 3] {
        let (first, last) = (Pos::new(area.x, area.y), area.last());
        [Pos::new(first.x.midpoint(last.x), first.y.midpoint(last.y)), first, last]
    }

    /// Gives the map each entry's first free tile, or else its first.
    pub(super) fn settle(self, draft: &mut Draft<'_>) -> Parsed<()> {
        for (name, mut tiles) in self.0 {
            tiles.retain(|&tile| draft.map.terrain.has_tile(tile));
            if let Some(&tile) = tiles.iter().find(|&&it| !draft.walls.has(it)).or(tiles.first()) {
                draft.map.set_entry(name, tile)?;
            }
        }
        Ok(())
    }
}

//! The Moving AI `.map` format: a short header, then a letter for each tile.

use super::class::class_named;
use super::error::{Fault, Parsed, quoted};
use super::ground::open_ground;
use crate::base::geom::Tile;
use crate::base::tile_class::TileClass;
use crate::map::model::{DEFAULT_TILE, Map, Notes};

const FREE: &[u8] = b".GSgs";
const BLOCKED: &[u8] = b"@OTWotw";

/// The class of each letter that a file may use.
type Legend = [Option<TileClass>; 256];

/// The lines that are not blank, trimmed, each with its number. CR, LF and CRLF all end one.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

fn at_line(number: usize, cause: String) -> Fault {
    Fault::new(cause).at_line(number)
}

pub(super) fn parse(name: &str, text: &str) -> Parsed<Map> {
    let mut lines = lines(text);
    let usual: Legend = std::array::from_fn(|letter| {
        let is_wall = BLOCKED.contains(&(letter as u8));
        (is_wall || FREE.contains(&(letter as u8))).then(|| TileClass::of(is_wall, None))
    });
    let mut legend = usual;
    let (mut last_line, (width, height)) = header(&mut lines, &mut legend)?;
    let mut map = open_ground(name, (width, height), DEFAULT_TILE)
        .map_err(|fault| fault.at_line(last_line))?;

    let mut rows = Vec::new();
    for (number, row) in lines {
        if rows.len() == height as usize {
            return Err(at_line(number, format!("more rows than the height of {height}")));
        }
        check_row(row, width, &legend).map_err(|cause| at_line(number, cause))?;
        rows.push(row.as_bytes());
        last_line = number;
    }
    if rows.len() < height as usize {
        let cause = format!("the file ends after {} of {height} rows", rows.len());
        return Err(at_line(last_line, cause));
    }
    let class_of = |tile: Tile| {
        legend[usize::from(rows[tile.y as usize][tile.x as usize])].unwrap_or(TileClass::Wall)
    };
    let mut wall_sources = vec!["the letters @, O, T and W".into()];
    if legend == usual {
        map.terrain = map.terrain.with_walls(|tile| class_of(tile) != TileClass::Ground);
    } else {
        map.terrain = map.terrain.with_classes(class_of);
        wall_sources.push("the header's `class` lines".into());
    }
    map.notes = Notes { wall_sources, ..Notes::default() }.into();
    Ok(map)
}

/// Reads up to the line `map`. Gives that line's number, and the width and height.
fn header<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    legend: &mut Legend,
) -> Parsed<(usize, (u32, u32))> {
    let (mut width, mut height) = (None, None);
    for (number, line) in lines {
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let size = || {
            let cause = || format!("{key} must be a whole number of tiles, not {}", quoted(value));
            value.trim().parse::<u32>().map_err(|_| at_line(number, cause()))
        };
        match key.to_ascii_lowercase().as_str() {
            "type" => {}
            "class" => read_class(value, legend).map_err(|fault| fault.at_line(number))?,
            "width" => width = Some(size()?),
            "height" => height = Some(size()?),
            "map" => {
                let missing =
                    || at_line(number, "`width` and `height` must come before `map`".into());
                return Ok((number, width.zip(height).ok_or_else(missing)?));
            }
            _ => {
                let cause = format!(
                    "expected a Tiled map, or a Moving AI header (`type`, `height`, `width`, `map`), or an LDtk project, but found {}",
                    quoted(line)
                );
                return Err(at_line(number, cause));
            }
        }
    }
    Err(Fault::new("the file ends before the line `map`"))
}

/// The rest of a line such as `class water W~`. A letter counts in both cases.
fn read_class(text: &str, legend: &mut Legend) -> Parsed<()> {
    let (name, letters) = (text.trim().split_once(char::is_whitespace))
        .filter(|(_, letters)| letters.is_ascii())
        .ok_or_else(|| {
            Fault::new("give a class and its letters in ASCII, as in `class water W`")
        })?;
    let class = class_named(name)?;
    for letter in letters.bytes().filter(u8::is_ascii_graphic) {
        legend[usize::from(letter.to_ascii_lowercase())] = Some(class);
        legend[usize::from(letter.to_ascii_uppercase())] = Some(class);
    }
    Ok(())
}

fn check_row(row: &str, width: u32, legend: &Legend) -> Result<(), String> {
    if let Some(column) = row.bytes().position(|byte| legend[usize::from(byte)].is_none()) {
        let letter = row[column..].chars().next().unwrap_or_default();
        return Err(format!(
            "column {}: {letter:?} is no terrain; use one of . G S @ O T W",
            column + 1
        ));
    }
    if row.len() != width as usize {
        return Err(format!("the row has {} tiles, but the width is {width}", row.len()));
    }
    Ok(())
}

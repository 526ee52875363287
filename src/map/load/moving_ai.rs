//! The Moving AI `.map` format: a short header, then a letter for each tile.

use super::error::{Fault, Parsed, quoted};
use super::ground::open_ground;
use crate::map::model::{DEFAULT_TILE, Map, Notes};

const FREE: &[u8] = b".GSgs";
const BLOCKED: &[u8] = b"@OTWotw";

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
    let (mut last_line, (width, height)) = header(&mut lines)?;
    let mut map = open_ground(name, (width, height), DEFAULT_TILE)
        .map_err(|fault| fault.at_line(last_line))?;

    let mut rows = Vec::new();
    for (number, row) in lines {
        if rows.len() == height as usize {
            return Err(at_line(number, format!("more rows than the height of {height}")));
        }
        check_row(row, width).map_err(|cause| at_line(number, cause))?;
        rows.push(row.as_bytes());
        last_line = number;
    }
    if rows.len() < height as usize {
        let cause = format!("the file ends after {} of {height} rows", rows.len());
        return Err(at_line(last_line, cause));
    }
    map.terrain =
        map.terrain.with_walls(|tile| !FREE.contains(&rows[tile.y as usize][tile.x as usize]));
    let wall_sources = vec!["the letters @, O, T and W".into()];
    map.notes = Notes { wall_sources, ..Notes::default() }.into();
    Ok(map)
}

/// Reads up to the line `map`. Gives that line's number, and the width and height.
fn header<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Parsed<(usize, (u32, u32))> {
    let (mut width, mut height) = (None, None);
    for (number, line) in lines {
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let size = || {
            let cause = || format!("{key} must be a whole number of tiles, not {}", quoted(value));
            value.trim().parse::<u32>().map_err(|_| at_line(number, cause()))
        };
        match key.to_ascii_lowercase().as_str() {
            "type" => {}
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

fn check_row(row: &str, width: u32) -> Result<(), String> {
    if let Some(column) =
        row.bytes().position(|byte| !FREE.contains(&byte) && !BLOCKED.contains(&byte))
    {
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

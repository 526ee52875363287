//! JSON Lines for a recording. It is written by hand, so that embedders need no JSON crate.

use std::fmt::{Display, Write as _};

use crate::base::geom::Pos;
use crate::base::pose::Posing;
use crate::engine::shard::Instance;

/// Raised whenever a recording may hold something that an older release cannot replay.
pub(crate) const VERSION: u64 = 2;

#[derive(Default)]
pub(crate) struct Lines {
    text: String,
}

/// An op that takes keys until it is ended.
#[must_use]
pub(super) struct Line<'a>(&'a mut String);

impl Line<'_> {
    /// `value` must print as JSON.
    pub(super) fn key(self, key: &str, value: impl Display) -> Self {
        let _ = write!(self.0, r#","{key}":{value}"#);
        self
    }

    pub(super) fn maybe(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |line, value| line.key(key, value))
    }

    pub(super) fn at(self, pos: Pos) -> Self {
        self.key("x", pos.x).key("y", pos.y)
    }

    pub(super) fn posing(self, Posing { z, yaw }: Posing) -> Self {
        self.maybe("z", z).maybe("yaw", yaw)
    }

    pub(super) fn end(self) {
        self.0.push_str("}\n");
    }
}

pub(super) fn quoted(text: &str) -> impl Display {
    std::fmt::from_fn(move |out| {
        out.write_char('"')?;
        text.chars().try_for_each(|letter| match letter {
            '"' | '\\' => write!(out, "\\{letter}"),
            _ if letter.is_control() => write!(out, "\\u{:04x}", letter as u32),
            _ => out.write_char(letter),
        })?;
        out.write_char('"')
    })
}

pub(super) fn list<T: Display>(items: impl AsRef<[T]>) -> impl Display {
    std::fmt::from_fn(move |out| {
        out.write_char('[')?;
        for (index, item) in items.as_ref().iter().enumerate() {
            write!(out, "{}{item}", if index == 0 { "" } else { "," })?;
        }
        out.write_char(']')
    })
}

pub(super) fn text_or_list(bytes: &[u8]) -> impl Display {
    std::fmt::from_fn(move |out| match str::from_utf8(bytes) {
        Ok(text) => quoted(text).fmt(out),
        Err(_) => list(bytes).fmt(out),
    })
}

impl Lines {
    /// Starts with the header.
    pub(super) fn new(tick_ms: u64) -> Lines {
        let mut lines = Lines { text: String::new() };
        lines.op("recording").key("version", VERSION).key("tick_ms", tick_ms).end();
        lines
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    pub(super) fn clear(&mut self, usual_bytes: usize) {
        self.text.clear();
        self.text.shrink_to(2 * usual_bytes);
    }

    pub(super) fn op(&mut self, op: &str) -> Line<'_> {
        self.text.extend([r#"{"op":""#, op, "\""]);
        Line(&mut self.text)
    }

    pub(super) fn tick(&mut self, count: u64, late: Option<u64>) {
        self.op("tick").maybe("n", (count > 1).then_some(count)).maybe("late", late).end();
    }

    pub(super) fn map(&mut self, instance: &Instance) {
        let (grid, tile) = (&instance.grid, instance.ground.in_use().terrain.tile_size());
        let block = list(<[u32; 2]>::from(grid.block_size()));
        let radius = list(<[i32; 2]>::from(grid.radius));
        let line = (self
            .op("map")
            .key("map", quoted(&instance.name))
            .key("width", grid.size().0)
            .key("height", grid.size().1))
        .key("tile", list([tile.0, tile.1]))
        .key("view", format_args!(r#"{{"block":{block},"radius":{radius}}}"#))
        .key("margin", grid.margin)
        .maybe("pose", instance.rules.pose.then_some(true));
        let Some(hiding) = grid.hiding else {
            return line.end();
        };
        let runs = instance
            .chart
            .terrain()
            .sight()
            .blocked_runs()
            .map(|(at, count)| list([at.x, at.y, count as i32]));
        (line.key("walls_hide", true))
            .key("look_ahead", hiding.outlook.look_ahead as u32 * tile.0.min(tile.1))
            .key("blocked_runs", list(Vec::from_iter(runs)))
            .end();
    }
}

//! The text of a recording's ops. It is written by hand, so that embedders need no JSON crate.

use std::fmt::{Display, Write as _};

use crate::base::entity::{Face, Mode};
use crate::base::geom::{Dir, Pos};
use crate::engine::cells::{Eye, Motion, Profile};
use crate::engine::movement::{LiveHazard, Speeds};
use crate::engine::shard::{Instance, Outcome};

pub(super) struct Lines {
    text: String,
    tick_ms: u64,
}

/// An op that takes keys until it is ended.
#[must_use]
pub(super) struct Line<'a>(&'a mut String);

impl Line<'_> {
    /// `value` must print as JSON.
    fn key(self, key: &str, value: impl Display) -> Self {
        let _ = write!(self.0, r#","{key}":{value}"#);
        self
    }

    fn maybe(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |line, value| line.key(key, value))
    }

    fn at(self, pos: Pos) -> Self {
        self.key("x", pos.x).key("y", pos.y)
    }

    fn facing(self, motion: &Motion) -> Self {
        self.maybe("dir", Dir::from_index(motion.dir_code()).map(|dir| dir as u8))
    }

    fn speeds(self, speeds: Speeds) -> Self {
        self.key("walk", speeds.walk).key("run", speeds.run)
    }

    pub(super) fn end(self) {
        self.0.push_str("}\n");
    }
}

fn quoted(text: &str) -> impl Display {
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

fn list<T: Display>(items: impl AsRef<[T]>) -> impl Display {
    std::fmt::from_fn(move |out| {
        out.write_char('[')?;
        for (index, item) in items.as_ref().iter().enumerate() {
            write!(out, "{}{item}", if index == 0 { "" } else { "," })?;
        }
        out.write_char(']')
    })
}

fn text_or_list(bytes: &[u8]) -> impl Display {
    std::fmt::from_fn(move |out| match str::from_utf8(bytes) {
        Ok(text) => quoted(text).fmt(out),
        Err(_) => list(bytes).fmt(out),
    })
}

impl Lines {
    /// Starts with the header.
    pub(super) fn new(tick_ms: u64) -> Lines {
        let mut lines = Lines { text: String::new(), tick_ms };
        lines.op("recording").key("version", super::VERSION).key("tick_ms", tick_ms).end();
        lines
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    pub(super) fn clear(&mut self, usual_bytes: usize) {
        self.text.clear();
        self.text.shrink_to(2 * usual_bytes);
    }

    fn op(&mut self, op: &str) -> Line<'_> {
        self.text.extend([r#"{"op":""#, op, "\""]);
        Line(&mut self.text)
    }

    pub(super) fn about(&mut self, op: &str, id: u64) -> Line<'_> {
        self.op(op).key("id", id)
    }

    pub(super) fn on(&mut self, op: &str, instance: &Instance) -> Line<'_> {
        self.op(op).key("map", quoted(&instance.name))
    }

    pub(super) fn tick(&mut self, count: u64, late: Option<u64>) {
        self.op("tick").maybe("n", (count > 1).then_some(count)).maybe("late", late).end();
    }

    pub(super) fn map(&mut self, instance: &Instance) {
        let (grid, tile) = (&instance.grid, instance.ground.in_use().terrain.tile_size());
        let block = list(<[u32; 2]>::from(grid.block_size()));
        let radius = list(<[i32; 2]>::from(grid.radius));
        (self.on("map", instance).key("width", grid.size().0).key("height", grid.size().1))
            .key("tile", list([tile.0, tile.1]))
            .key("view", format_args!(r#"{{"block":{block},"radius":{radius}}}"#))
            .key("margin", grid.margin)
            .end();
    }

    pub(super) fn pin(&mut self, viewer: u64, id: u64, on: bool) {
        self.op("pin").key("viewer", viewer).key("id", id).key("on", on).end();
    }

    pub(super) fn eye(&mut self, id: u64, eye: Eye) {
        let line = self.about("spectate", id);
        match eye {
            Eye::Own => line.end(),
            Eye::At(pos) => line.key("at", list([pos.x, pos.y])).end(),
            Eye::Through(other) => line.key("through", other.id).end(),
        }
    }

    pub(super) fn outcome(&mut self, tick: u64, instance: &Instance, id: u64, outcome: &Outcome) {
        let line = match *outcome {
            Outcome::Spawn(ref spawn) => self.spawn(instance, spawn),
            Outcome::Despawn => self.about("despawn", id),
            Outcome::Leave => self.about("leave", id),
            Outcome::Arrive(pos) => self.on("teleport", instance).key("id", id).at(pos),
            Outcome::Move(ref motion) => self.motion(id, motion),
            Outcome::Correct(why) => self.about("correct", id).key("reason", quoted(why.name())),
            Outcome::Speeds(speeds) => self.about("speeds", id).speeds(speeds),
            Outcome::Root(on) => self.about("root", id).key("on", on),
            Outcome::State(ref bytes) => self.about("state", id).key("bytes", text_or_list(bytes)),
            Outcome::Layers { is_in, sees } => {
                self.about("layers", id).key("in", is_in).key("sees", sees)
            }
            Outcome::Pin(other, on) => return self.pin(id, other.id, on),
            Outcome::Priority(priority) => self.about("priority", id).key("n", priority),
            Outcome::Radius(radius) => {
                self.about("radius", id).maybe("blocks", radius.map(|(x, y)| list([x, y])))
            }
            Outcome::FarVisible(blocks) => self.about("far_visible", id).maybe("blocks", blocks),
            Outcome::Eye(eye) => return self.eye(id, eye),
            Outcome::Cap(cap) => self.about("cap", id).maybe("n", cap),
            Outcome::Detail(on) => self.about("detail", id).key("on", on),
            Outcome::Budget(bytes) => self.about("budget", id).maybe("bytes", bytes),
            Outcome::Refresh => self.about("refresh", id),
            Outcome::Door(tile, blocked) => self
                .on("door", instance)
                .key("tile", list([tile.x, tile.y]))
                .key("blocked", blocked),
            Outcome::Hazard(ref hazard) => self.hazard(tick, instance, hazard),
            Outcome::HazardGone(hazard) => self.on("remove_hazard", instance).key("id", hazard.0),
        };
        line.end();
    }

    fn spawn(&mut self, instance: &Instance, spawn: &(Motion, Profile, Speeds)) -> Line<'_> {
        let (motion, profile, speeds) = spawn;
        let (traits, unusual) = (profile.traits(), |layers| (layers != 1).then_some(layers));
        (self.on("spawn", instance).key("id", profile.id).key("kind", quoted(motion.kind().name())))
            .at(motion.pos)
            .facing(motion)
            .speeds(*speeds)
            .maybe("state", traits.state.as_deref().map(text_or_list))
            .maybe("in", unusual(traits.is_in))
            .maybe("sees", unusual(traits.sees))
    }

    /// Most lines are these, so the usual mode and face are left out.
    fn motion(&mut self, id: u64, motion: &Motion) -> Line<'_> {
        let mode = Mode::from_code(motion.mode_code()).filter(|&mode| mode != Mode::Walk);
        let face = Face::from_code(motion.face_code()).filter(|&face| face != Face::Forward);
        (self.about("move", id).at(motion.pos))
            .maybe("mode", mode.map(|mode| quoted(mode.name())))
            .maybe("face", face.map(|face| quoted(face.name())))
            .facing(motion)
            .key("speed", motion.speed)
    }

    fn hazard(&mut self, tick: u64, instance: &Instance, hazard: &LiveHazard) -> Line<'_> {
        let (given, area, tick_ms) = (&hazard.given, hazard.area, self.tick_ms);
        (self.on("hazard", instance).key("id", hazard.id.0).key("name", quoted(&given.name)))
            .key("rect", list([area.x, area.y, area.width as i32, area.height as i32]))
            .key("ms", hazard.ends.saturating_sub(tick) * tick_ms)
            .key("every_ms", hazard.every_ticks * tick_ms)
            .maybe("owner", given.owner)
            .key("look", given.look)
    }
}

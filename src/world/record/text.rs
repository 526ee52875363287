//! Each op as a line of a script. `tools/replay` reads these back.

use std::fmt::Display;

use super::lines::{Line, Lines, list, quoted, text_or_list};
use crate::base::entity::{Face, Kinds, Mode, Step};
use crate::base::geom::{Dir, Pos, Rect};
use crate::base::motion::Gait;
use crate::base::pose::{Pose, Posing, Yaw};
use crate::base::projectile::Launch;
use crate::base::shape::{Form, Shape};
use crate::base::slot::Readers;
use crate::base::task::Task;
use crate::base::tile_class::{Crosses, TileClass};
use crate::engine::cells::Eye;
use crate::engine::op::{Audience, EntityOp, MapOp, Op, Setting, Spawn, with_settings};
use crate::map::{Area, Portal};
use crate::sync::Bytes;

/// The type of a setting's field.
trait Value {
    /// None if the key is left out.
    fn json(&self) -> Option<impl Display>;
}

macro_rules! as_displayed {
    ($($type:ty)*) => {$(
        impl Value for $type {
            fn json(&self) -> Option<impl Display> {
                Some(self)
            }
        }
    )*};
}
as_displayed!(bool u8 u16 u32 i16 Yaw);

impl Value for Readers {
    fn json(&self) -> Option<impl Display> {
        Some(quoted(self.name()))
    }
}

impl Value for (u32, u32) {
    fn json(&self) -> Option<impl Display> {
        Some(list([self.0, self.1]))
    }
}

impl Value for Crosses {
    fn json(&self) -> Option<impl Display> {
        Some(list(Vec::from_iter(self.classes().map(|class| quoted(class.name())))))
    }
}

impl Value for Kinds {
    fn json(&self) -> Option<impl Display> {
        Some(list(Vec::from_iter(self.iter().map(|kind| quoted(kind.name())))))
    }
}

impl Value for Bytes {
    fn json(&self) -> Option<impl Display> {
        Some(text_or_list(self))
    }
}

impl<T: Value> Value for Option<T> {
    fn json(&self) -> Option<impl Display> {
        self.as_ref()?.json()
    }
}

macro_rules! write_settings {
    ($($name:ident, $_read:ident, $_op:literal {
        $($field:ident $key:literal: $_type:ty $(= $_default:expr)?),*
    })*) => {
        fn setting<'a>(line: Line<'a>, setting: &Setting) -> Line<'a> {
            match setting { $(Setting::$name { $($field),* } => line$(.maybe($key, $field.json()))*,)* }
        }
    };
}
with_settings!(write_settings);

impl Lines {
    /// `map` is the name of the map that `op` names, if it names one.
    pub(crate) fn write(&mut self, op: &Op, map: &str) {
        let line = self.op(op.kind().script_name());
        match op {
            Op::Spawn(new) => spawn(line.key("map", quoted(map)), new),
            Op::Entity(entity, op) => about_entity(line, (entity.id, map), op),
            Op::Map(_, op) => about_map(line.key("map", quoted(map)), op),
            Op::Send(to, bytes) => audience(line, to, map).key("bytes", text_or_list(bytes)),
        }
        .end();
    }
}

/// One op's line, without its end.
#[cfg(feature = "cli")]
pub(crate) fn line_of(op: &Op, map: &str) -> String {
    let mut lines = Lines::default();
    lines.write(op, map);
    String::from_utf8_lossy(lines.as_bytes().trim_ascii_end()).into_owned()
}

fn spawn<'a>(line: Line<'a>, spawn: &Spawn) -> Line<'a> {
    let unusual = |layers| (layers != 1).then_some(layers);
    (line.key("id", spawn.id).key("kind", quoted(spawn.kind.name())).at(spawn.pos))
        .maybe("dir", spawn.dir.map(|dir| dir as u8))
        .key("walk", spawn.speeds.walk)
        .key("run", spawn.speeds.run)
        .maybe("state", spawn.state.json())
        .maybe("in", unusual(spawn.layers.0))
        .maybe("sees", unusual(spawn.layers.1))
        .maybe("crosses", spawn.crosses.json().filter(|_| spawn.crosses != Crosses::GROUND))
        .maybe("body", (spawn.body > 0).then_some(spawn.body))
        .posing(if spawn.pose == Pose::default() { Posing::KEEP } else { spawn.pose.into() })
        .maybe("respawn_ms", spawn.respawn_after.map(|delay| delay.as_millis()))
}

fn about_entity<'a>(line: Line<'a>, (id, map): (u64, &str), op: &EntityOp) -> Line<'a> {
    let line = match op {
        EntityOp::Pin(..) => line.key("viewer", id),
        EntityOp::ChangeMap(..) => line.key("map", quoted(map)).key("id", id),
        _ => line.key("id", id),
    };
    match *op {
        EntityOp::Despawn | EntityOp::Kill | EntityOp::Recall | EntityOp::Refresh => line,
        EntityOp::Leave | EntityOp::Spectate(Eye::Own) => line,
        EntityOp::PlaceAs(to, mode, speed, posing) => {
            line.at(to).key("mode", quoted(mode.name())).key("speed", speed).posing(posing)
        }
        EntityOp::SetTask(ref it) => it.as_deref().into_iter().fold(line, task),
        EntityOp::WalkTo(to) => line.at(to),
        EntityOp::Place(to, posing)
        | EntityOp::Teleport(to, posing)
        | EntityOp::ChangeMap(_, to, posing) => line.at(to).posing(posing),
        EntityOp::Step(Step { to, mode, face, dir, speed, reset, posing, number: _ }) => {
            motion(line, to, Gait { mode, face, dir: Dir::code(dir), speed })
                .maybe("reset", reset)
                .posing(posing)
        }
        EntityOp::Move(to, gait, posing) => motion(line, to, gait).posing(posing),
        EntityOp::KnockBack(dir, distance) => line.key("dir", dir as u8).key("distance", distance),
        EntityOp::Grant(mode, range, ms) => {
            line.key("mode", quoted(mode.name())).key("range", range).maybe("ms", ms)
        }
        EntityOp::Pin(other, on) => line.key("id", other.id).key("on", on),
        EntityOp::Spectate(Eye::At(pos)) => line.key("at", list([pos.x, pos.y])),
        EntityOp::Spectate(Eye::Through(other)) => line.key("through", other.id),
        EntityOp::Wants(wants) => {
            line.key("wants", list(Vec::from_iter(wants.names().map(quoted))))
        }
        EntityOp::Attach(ref ride) => (line.key("to", ride.carrier.id))
            .key("dx", ride.offset.0)
            .key("dy", ride.offset.1)
            .maybe("steers", ride.steers.then_some(true)),
        EntityOp::Detach => line,
        EntityOp::Set(ref it) => setting(line, it),
        EntityOp::Correct(reason) => line.key("reason", quoted(reason.name())),
    }
}

fn task<'a>(line: Line<'a>, task: &Task) -> Line<'a> {
    let route = Vec::from_iter(task.route.iter().map(|it| list([it.x, it.y])));
    (line.key("goal", quoted(task.goal.name())))
        .maybe("other", task.other.map(|other| other.id))
        .maybe("dir", task.dir.map(|dir| dir as u8))
        .maybe("distance", (task.distance > 0).then_some(task.distance))
        .maybe("route", (!route.is_empty()).then(|| list(route)))
        .maybe("runs", task.runs.then_some(true))
}

fn portal<'a>(line: Line<'a>, portal: &Portal) -> Line<'a> {
    let (map, tile) = (portal.destination_map(), portal.destination());
    (line.key("name", quoted(portal.name())).key("rect", rect(portal.area())))
        .maybe("to", (!map.is_empty()).then(|| quoted(map)))
        .maybe("tile", portal.entry().is_none().then(|| list([tile.x, tile.y])))
        .maybe("entry", portal.entry().map(quoted))
        .maybe("gated", portal.is_gated().then_some(true))
}

/// Most lines are these, so the usual mode and face are left out.
fn motion(line: Line<'_>, to: Pos, gait: Gait) -> Line<'_> {
    line.at(to)
        .maybe("mode", (gait.mode != Mode::Walk).then(|| quoted(gait.mode.name())))
        .maybe("face", (gait.face != Face::Forward).then(|| quoted(gait.face.name())))
        .maybe("dir", Dir::from_index(gait.dir).map(|dir| dir as u8))
        .key("speed", gait.speed)
}

fn about_map<'a>(line: Line<'a>, op: &MapOp) -> Line<'a> {
    match op {
        MapOp::Close => line,
        MapOp::SetTile(tile, blocked) => {
            line.key("tile", list([tile.x, tile.y])).key("blocked", blocked)
        }
        MapOp::SetTileClass(tile, class) => {
            line.key("tile", list([tile.x, tile.y])).key("class", quoted(class.name()))
        }
        MapOp::Door(tile, class) => (line.key("tile", list([tile.x, tile.y])))
            .key("blocked", *class != TileClass::Ground)
            .maybe("class", class.if_special().map(|class| quoted(class.name()))),
        MapOp::AddRegion(region) => {
            let line = line.key("name", quoted(region.name())).key("safe", region.is_safe());
            match region.area() {
                Area::Rect(area) => line.key("rect", rect(*area)),
                Area::Polygon(points) => line.key(
                    "polygon",
                    list(Vec::from_iter(points.iter().map(|it| list([it.x, it.y])))),
                ),
            }
        }
        MapOp::AddPortal(it) => portal(line, it),
        MapOp::RemoveRegion(name) | MapOp::RemovePortal(name) => line.key("name", quoted(name)),
        MapOp::AddHazard(id, hazard) => (line.key("id", id.0).key("name", quoted(&hazard.name)))
            .key("rect", rect(hazard.rect))
            .key("ms", hazard.lasts.as_millis())
            .key("every_ms", hazard.every.as_millis())
            .maybe("owner", hazard.owner)
            .key("look", hazard.look)
            .maybe("layers", (hazard.layers != 0).then_some(hazard.layers)),
        MapOp::RemoveHazard(id) => line.key("id", id.0),
        MapOp::Launch(it) => launch(line, it),
        MapOp::RemoveProjectile(id) => line.key("id", id.0),
        MapOp::EndProjectile(end) => {
            line.key("id", end.id.0).at(end.pos).key("cause", quoted(end.cause.name()))
        }
        MapOp::SetSeams(heights) => line.key("y", list(heights)),
    }
}

fn launch<'a>(line: Line<'a>, &Launch { id, projectile: it, flown_ms, .. }: &Launch) -> Line<'a> {
    let unless = |usual: u32, value: u32| (value != usual).then_some(value);
    (line.key("id", id.0).at(it.from).key("vx", it.velocity.0).key("vy", it.velocity.1))
        .key("range", it.range)
        .maybe("radius", unless(0, it.radius))
        .maybe("crosses", it.crosses.json().filter(|_| it.crosses != Crosses::SEE_THROUGH))
        .maybe("in", unless(1, it.is_in))
        .maybe("hits", unless(1, it.hits))
        .maybe("kinds", it.kinds.json().filter(|_| it.kinds != Kinds::ACTORS))
        .maybe("owner", it.owner)
        .maybe("pierces", unless(0, it.pierces.into()))
        .maybe("look", unless(0, it.look))
        .maybe("flown_ms", unless(0, flown_ms))
}

fn audience<'a>(line: Line<'a>, to: &Audience, map: &str) -> Line<'a> {
    match to {
        Audience::Player(player) => line.key("id", player.id),
        Audience::Viewers(entity) => line.key("viewers", entity.id),
        Audience::Area(_, area) => shape(line.key("map", quoted(map)), area),
        Audience::Map(_) => line.key("map", quoted(map)),
        Audience::InLayers(_, area, layers) => {
            area.iter().fold(line.key("map", quoted(map)), shape).key("layers", layers)
        }
    }
}

fn shape<'a>(line: Line<'a>, shape: &Shape) -> Line<'a> {
    let ends = |a: Pos, b: Pos| format!("{},{},{},{}", a.x, a.y, b.x, b.y);
    match shape.0 {
        Form::Rect(area) => line.key("rect", rect(area)),
        Form::Circle { centre, radius } => {
            line.key("circle", format_args!("[{},{},{radius}]", centre.x, centre.y))
        }
        Form::Cone { apex, towards, range, degrees, .. } => {
            line.key("cone", format_args!("[{},{range},{degrees}]", ends(apex, towards)))
        }
        Form::Line { from, to, half_width } => {
            line.key("line", format_args!("[{},{half_width}]", ends(from, to)))
        }
    }
}

fn rect(Rect { x, y, width, height }: Rect) -> impl Display {
    list([i64::from(x), y.into(), width.into(), height.into()])
}

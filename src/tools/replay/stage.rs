//! Turns ops into calls on the world, and ticks into output.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use super::op::{HazardOp, Header, Line, MapOp, Op, RegionOp, SpawnOp, StepOp};
use super::output::{self, Object};
use super::playback::Limbo;
use super::{Replay, ReplayError};
use crate::base::limits::TICKS_AT_ONCE;
use crate::client::View;
use crate::{
    Audience, Entity, Error, Eye, Hazard, HazardId, Kinds, Map, MapId, MapOptions, Mode, Monster,
    Portal, Pos, Region, Shape, Sight, Spawn, Step, Tile, World,
};

/// Reset numbers start at 0 and only rise, so this one is never the current one.
const STALE_RESET: u32 = u32::MAX;
const DEFAULT_SPEEDS: (u16, u16) = (160, 320);

/// Why an op had no effect.
enum Trouble {
    /// The world said no, and the run goes on.
    Refused(String),
    Invalid(String),
    Fatal(ReplayError),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Trouble {
        match error {
            Error::Stopped { .. } => Trouble::Fatal(ReplayError::World(error)),
            _ => Trouble::Refused(error.to_string()),
        }
    }
}

fn invalid(cause: impl ToString) -> Trouble {
    Trouble::Invalid(cause.to_string())
}

pub(super) struct Stage<'a> {
    settings: &'a Replay,
    output: &'a mut dyn Write,
    world: World,
    first_map: Option<MapId>,
    /// The map that the current op names.
    named_map: Option<String>,
    views: HashMap<u64, View>,
    hazards: HashMap<(MapId, String), HazardId>,
    limbo: Limbo,
    has_begun: bool,
    pub(super) is_recording: bool,
}

impl<'a> Stage<'a> {
    pub(super) fn new(
        settings: &'a Replay,
        output: &'a mut dyn Write,
    ) -> Result<Self, ReplayError> {
        let world =
            World::builder().shards(settings.shards).stepped().map_err(ReplayError::World)?;
        let (views, hazards, limbo, has_begun, is_recording) = Default::default();
        Ok(Stage {
            settings,
            output,
            world,
            first_map: None,
            named_map: None,
            views,
            hazards,
            limbo,
            has_begun,
            is_recording,
        })
    }

    pub(super) fn perform(&mut self, number: u64, line: Line) -> Result<(), ReplayError> {
        self.named_map = line.map;
        let outcome = self.dispatch(line.op);
        self.has_begun = true;
        match outcome {
            Ok(()) => Ok(()),
            Err(Trouble::Refused(cause)) => {
                self.print([self.answer().with("line", number).with("error", cause)])
            }
            Err(Trouble::Invalid(cause)) => Err(ReplayError::Invalid { line: number, cause }),
            Err(Trouble::Fatal(error)) => Err(error),
        }
    }

    fn dispatch(&mut self, op: Op) -> Result<(), Trouble> {
        match op {
            Op::Map(op) => self.open_map(op)?,
            Op::CloseMap {} => self.world.close_map(self.map()?)?,
            Op::Spawn(op) => self.spawn(op)?,
            Op::Despawn { id } => {
                self.world.despawn(self.entity(id)?)?;
                self.views.remove(&id);
            }
            Op::Kill { id } => self.world.kill(self.entity(id)?)?,
            Op::Step(op) => self.world.step(self.entity(op.id)?, step(op))?,
            Op::Place { id, x, y } => self.world.place(self.entity(id)?, Pos::new(x, y))?,
            Op::Teleport { id, x, y } if self.named_map.is_none() => {
                self.world.teleport(self.entity(id)?, Pos::new(x, y))?;
            }
            Op::Teleport { id, x, y } => {
                let entity = self.world.entity(id).ok_or(Error::UnknownEntity { id })?;
                self.world.change_map(entity, self.map()?, Pos::new(x, y))?;
            }
            Op::Tick { n: Some(n), .. } if n > TICKS_AT_ONCE => {
                return Err(invalid(format!("`n` is {n}, over the limit of {TICKS_AT_ONCE}")));
            }
            Op::Tick { n, late } => {
                (0..n.unwrap_or(1)).try_for_each(|_| self.tick()).map_err(Trouble::Fatal)?;
                let warning = late.map(|it| Object::of("tick", self.world.now()).with("late", it));
                self.print(warning).map_err(Trouble::Fatal)?;
            }
            Op::Seams { y } => self.world.set_seams(self.map()?, &y)?,
            Op::Grant { id, mode, range } => self.world.grant(self.entity(id)?, mode.0, range)?,
            Op::Speeds { id, walk, run } => self.world.set_speeds(self.entity(id)?, walk, run)?,
            Op::Root { id, on } => self.world.root(self.entity(id)?, on.unwrap_or(true))?,
            Op::KnockBack { id, dir, distance } => {
                self.world.knock_back(self.entity(id)?, dir.0, distance)?
            }
            Op::WalkTo { id, x, y } => self.world.walk_to(self.entity(id)?, Pos::new(x, y))?,
            Op::Recall { id } => self.world.recall(self.entity(id)?)?,
            Op::SetTile { tile: (x, y), blocked } => {
                self.world.set_tile(self.map()?, Tile::new(x, y), blocked)?
            }
            Op::Region(op) => {
                let region = region(op)?;
                self.world.add_region(self.map()?, region)?;
            }
            Op::RemoveRegion { name } => self.world.remove_region(self.map()?, &name)?,
            Op::Hazard(op) => self.add_hazard(op)?,
            Op::RemoveHazard { name, id } => self.remove_hazard(name, id)?,
            Op::Query { name, x, y, r } => self.query(&name, Shape::circle(Pos::new(x, y), r))?,
            Op::State { id, bytes } => self.world.set_state(self.entity(id)?, bytes.as_slice())?,
            Op::Send { bytes, id, viewers, rect } => {
                let audience = match (id, viewers, rect) {
                    (Some(id), None, None) => Audience::Player(self.entity(id)?),
                    (None, Some(id), None) => Audience::Viewers(self.entity(id)?),
                    (None, None, Some(area)) => {
                        Audience::Area(self.map()?, Shape::rect(area.into()))
                    }
                    (None, None, None) => Audience::Map(self.map()?),
                    _ => return Err(invalid("give at most one of `id`, `viewers` and `rect`")),
                };
                self.world.send(audience, bytes.as_slice())?;
            }
            Op::Layers { id, r#in, sees } => {
                self.world.set_layers(self.entity(id)?, r#in.unwrap_or(1), sees.unwrap_or(1))?;
            }
            Op::Pin { viewer, id, on } => {
                self.world.pin(self.entity(viewer)?, self.entity(id)?, on.unwrap_or(true))?
            }
            Op::Cap { id, n } => self.world.set_cap(self.entity(id)?, n)?,
            Op::Priority { id, n } => self.world.set_priority(self.entity(id)?, n)?,
            Op::Detail { id, on } => self.world.set_detail(self.entity(id)?, on.unwrap_or(true))?,
            Op::Budget { id, bytes } => self.world.set_budget(self.entity(id)?, bytes)?,
            Op::Radius { id, blocks } => {
                self.world.set_radius(self.entity(id)?, blocks.map(Into::into))?
            }
            Op::FarVisible { id, blocks } => {
                self.world.set_far_visible(self.entity(id)?, blocks)?
            }
            Op::Spectate { id, at, through } => {
                let eye = match (at, through) {
                    (Some(pos), None) => Eye::At(pos.into()),
                    (None, Some(other)) => Eye::Through(self.entity(other)?),
                    (None, None) => Eye::Own,
                    _ => return Err(invalid("give at most one of `at` and `through`")),
                };
                self.world.spectate(self.entity(id)?, eye)?;
            }
            Op::Watch { id, on } => self.world.watch(self.entity(id)?, on.unwrap_or(true))?,
            Op::Refresh { id } => self.world.refresh(self.entity(id)?)?,
            Op::Recording(header) => self.begin_recording(&header)?,
            Op::Move(op) => {
                self.world.repeat_move(self.entity(op.id)?, Pos::new(op.x, op.y), op.gait())?;
            }
            Op::Correct { id, reason } => self.world.correct(self.entity(id)?, reason.0)?,
            Op::Leave { id } => {
                let entity = self.entity(id)?;
                self.limbo.take(&mut self.world, entity)?;
            }
            Op::Door { tile: (x, y), blocked } => {
                // A recording has no walls, and only a change is told.
                self.world.set_tile(self.map()?, Tile::new(x, y), !blocked)?;
                self.world.set_tile(self.map()?, Tile::new(x, y), blocked)?;
            }
        }
        Ok(())
    }

    fn begin_recording(&mut self, header: &Header) -> Result<(), Trouble> {
        header.check().map_err(invalid)?;
        if self.has_begun {
            return Err(invalid("`recording` must be a script's first op"));
        }
        let tick = header.tick_ms.ok_or_else(|| invalid("missing key `tick_ms`"))?;
        let world = World::builder().shards(self.settings.shards);
        self.world = world.tick(Duration::from_millis(tick.into())).stepped().map_err(invalid)?;
        self.is_recording = true;
        Ok(())
    }

    /// The map that the op names, or else the first.
    fn map(&self) -> Result<MapId, Trouble> {
        let (map, cause) = match &self.named_map {
            Some(name) => (self.world.map(name), format!("unknown map {name:?}")),
            None => (self.first_map, "no map is open: start with a `map` op".into()),
        };
        map.ok_or(Trouble::Refused(cause))
    }

    /// The entity with this id, which must be on the map that the op names, if it names one.
    fn entity(&self, id: u64) -> Result<Entity, Trouble> {
        let entity = self.world.entity(id).ok_or(Error::UnknownEntity { id })?;
        match &self.named_map {
            Some(name) if self.world.map_of(entity) != Some(self.map()?) => {
                Err(Trouble::Refused(format!("id {id} is not on map {name:?}")))
            }
            _ => Ok(entity),
        }
    }

    fn open_map(&mut self, op: MapOp) -> Result<(), Trouble> {
        let name = self.named_map.as_deref().ok_or_else(|| invalid("missing key `map`"))?;
        let map = build_map(name, &op, self.settings.folder.as_deref())?;
        let sight = op.view.map_or(Ok(Sight::blocks()), |view| view.sight()).map_err(invalid)?;
        let options = MapOptions::new()
            .name(name)
            .shards(self.settings.shards)
            .sight(sight.margin(op.margin.unwrap_or(0)))
            .occupancy(op.occupancy)
            .euclidean(op.euclidean)
            .cut_corners(op.cut_corners)
            .populate(op.populate);
        let opened = self.world.open_map(&map, options).map_err(|error| match error {
            Error::Invalid(_) | Error::Limit { .. } => invalid(error),
            _ => error.into(),
        })?;
        self.first_map.get_or_insert(opened);
        Ok(())
    }

    fn spawn(&mut self, op: SpawnOp) -> Result<(), Trouble> {
        let mut spawn = Spawn::new(op.id, op.kind.0, self.map()?, Pos::new(op.x, op.y))
            .speeds(op.walk.unwrap_or(DEFAULT_SPEEDS.0), op.run.unwrap_or(DEFAULT_SPEEDS.1))
            .layers(op.r#in.unwrap_or(1), op.sees.unwrap_or(1));
        if let Some(dir) = op.dir {
            spawn = spawn.dir(dir.0);
        }
        if let Some(state) = op.state {
            spawn = spawn.state(state.as_slice());
        }
        if let Some(habits) = op.behaviour {
            spawn = spawn.behaviour(Monster::from(habits));
        }
        if let Some(ms) = op.respawn_ms {
            spawn = spawn.respawn_after(Duration::from_millis(ms.into()));
        }
        self.world.spawn(spawn)?;
        Ok(())
    }

    fn add_hazard(&mut self, op: HazardOp) -> Result<(), Trouble> {
        let [lasts, every] = [op.ms, op.every_ms].map(Duration::from_millis);
        let hazard = Hazard::new(&op.name, op.rect.into(), lasts, every).look(op.look);
        let map = self.map()?;
        let hazard = op.owner.into_iter().fold(hazard, Hazard::owner);
        let id = match op.id {
            Some(id) => self.world.add_hazard_as(HazardId(id), map, hazard)?,
            None => self.world.add_hazard(map, hazard)?,
        };
        self.hazards.insert((map, op.name), id);
        Ok(())
    }

    fn remove_hazard(&mut self, name: Option<String>, id: Option<u64>) -> Result<(), Trouble> {
        let map = self.map()?;
        let id = match (name, id) {
            (None, Some(id)) => HazardId(id),
            (Some(name), None) => {
                let unknown = Trouble::Refused(format!("unknown hazard {name:?}"));
                self.hazards.remove(&(map, name)).ok_or(unknown)?
            }
            _ => return Err(Trouble::Invalid("give either `name` or `id`".into())),
        };
        Ok(self.world.remove_hazard(map, id)?)
    }

    fn query(&mut self, name: &str, shape: Shape) -> Result<(), Trouble> {
        let found = self.world.query(self.map()?)?.within(shape, Kinds::ALL);
        let mut ids: Vec<u64> = found.iter().map(|found| found.id()).collect();
        ids.sort_unstable();
        self.print([self.answer().with("query", name).with("ids", ids)]).map_err(Trouble::Fatal)
    }

    fn tick(&mut self) -> Result<(), ReplayError> {
        let events = self.world.tick().map_err(ReplayError::World)?;
        let (tick, mut lines, mut bytes) = (self.world.now(), Vec::new(), Vec::new());
        for frame in self.world.frames().filter(|it| !self.limbo.holds(&self.world, it.player())) {
            let to = frame.player();
            bytes.clear();
            frame.write_to(&mut bytes);
            let view = self.views.entry(to).or_default();
            view.apply(&bytes).map_err(|violation| {
                ReplayError::Violation(format!("tick {tick}, frame to {to}: {violation}"))
            })?;
            lines.extend(output::frame(tick, to, view).map(|line| (to, line)));
        }
        lines.sort_unstable_by_key(|&(to, _)| to);
        let events = output::events(&self.world, &events);
        self.print(events.into_iter().chain(lines.into_iter().map(|(_, line)| line)))
    }

    /// The start of a line about the tick that is under way.
    fn answer(&self) -> Object {
        Object::of("tick", self.world.now() + 1)
    }

    fn print(&mut self, lines: impl IntoIterator<Item = Object>) -> Result<(), ReplayError> {
        let written: io::Result<()> = lines.into_iter().try_for_each(|line| {
            serde_json::to_writer(&mut *self.output, &line)?;
            self.output.write_all(b"\n")
        });
        written.and_then(|()| self.output.flush()).map_err(ReplayError::Write)
    }
}

fn build_map(name: &str, op: &MapOp, folder: Option<&Path>) -> Result<Map, Trouble> {
    let mut map = match (&op.file, op.width, op.height, op.tile) {
        (None, Some(width), Some(height), None) => {
            Map::new(name, width, height).map_err(invalid)?
        }
        (None, Some(width), Some(height), Some(tile)) => {
            Map::with_tiles(name, width, height, tile.into()).map_err(invalid)?
        }
        (Some(file), None, None, tile) => {
            let folder = folder.ok_or_else(|| invalid("this run may not read files"))?;
            let map = Map::load(folder.join(file)).map_err(invalid)?;
            let (width, height) = map.tile_size();
            if tile.is_some_and(|tile| (width, height) != tile.into()) {
                return Err(invalid(format!("`tile` differs from the file's {width} x {height}")));
            }
            map
        }
        _ => return Err(invalid("give either `width` and `height`, or `file`")),
    };
    for &(x, y) in &op.blocked {
        map.set_blocked(Tile::new(x, y), true).map_err(invalid)?;
    }
    for portal in &op.portals {
        let destination = Tile::new(portal.tile.0, portal.tile.1);
        map.add_portal(Portal::new(portal.rect.into(), &portal.map, destination))
            .map_err(invalid)?;
    }
    Ok(map)
}

fn step(op: StepOp) -> Step {
    let step = Step::new(op.mode.map_or(Mode::Walk, |mode| mode.0), Pos::new(op.x, op.y))
        .dir(op.dir.map(|dir| dir.0))
        .speed(op.speed.map_or(0, |speed| speed.try_into().unwrap_or(u16::MAX)));
    let step = op.face.map_or(step, |face| step.face(face.0));
    if op.stale { step.reset(STALE_RESET) } else { step }
}

fn region(op: RegionOp) -> Result<Region, Trouble> {
    let region = match (op.rect, op.polygon) {
        (Some(rect), None) => Region::rect(op.name, rect.into()),
        (None, Some(points)) => {
            Region::polygon(op.name, &points.into_iter().map(Pos::from).collect::<Vec<_>>())
        }
        _ => return Err(invalid("give either `rect` or `polygon`")),
    };
    Ok(region.safe(op.safe))
}

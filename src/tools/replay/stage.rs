//! Plays a script's lines on a world, and turns its ticks into output.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use super::error::{ReplayError, Trouble, invalid};
use super::line::{Header, Keys, Line, MapKeys};
use super::ops::{self, Names};
use super::output::{self, Object};
use super::playback::Limbo;
use super::saves;
use crate::base::limits::TICKS_AT_ONCE;
use crate::client::View;
use crate::engine::op::{EntityOp, MapOp, Op};
use crate::{
    Error, Kind, Kinds, Map, MapLoader, MapOptions, Pos, Restore, Save, Shape, Sight, Tile, Wants,
    World,
};

const ANY_HEIGHT: (i16, i16) = (i16::MIN, i16::MAX);

pub(super) struct Stage<'a> {
    shards: usize,
    /// Where map files are, if the script may name any.
    folder: Option<&'a Path>,
    output: &'a mut dyn Write,
    world: World,
    names: Names,
    views: HashMap<u64, View>,
    /// Their views are dropped after the tick, which may bring them a last frame.
    despawned: Vec<u64>,
    limbo: Limbo,
    has_begun: bool,
    pub(super) is_recording: bool,
}

impl<'a> Stage<'a> {
    pub(super) fn new(
        shards: usize,
        folder: Option<&'a Path>,
        output: &'a mut dyn Write,
    ) -> Result<Self, ReplayError> {
        let world = World::builder().shards(shards).stepped().map_err(ReplayError::World)?;
        let (names, views, despawned, limbo, has_begun, is_recording) = Default::default();
        Ok(Stage {
            shards,
            folder,
            output,
            world,
            names,
            views,
            despawned,
            limbo,
            has_begun,
            is_recording,
        })
    }

    pub(super) fn restore(&mut self, save: &Save) -> Result<(), Error> {
        self.world = World::builder().shards(self.shards).tick(save.tick_length()).stepped()?;
        let restored = self.world.restore(save, &Restore::new().shards(self.shards))?;
        if let [first, ..] = restored.without_behaviour[..] {
            let count = restored.without_behaviour.len();
            tracing::warn!(
                "a replay lacks the game's behaviours, so {count} entities have none, such as id {first}"
            );
        }
        (self.names, self.limbo) = saves::recall(&self.world, save);
        self.has_begun = true;
        Ok(())
    }

    fn save(&mut self, file: &Path) -> Result<(), Trouble> {
        let path = self.folder.ok_or_else(|| invalid("this run may not write files"))?.join(file);
        let options = saves::options(&self.world, &self.names, &self.limbo);
        let written = std::fs::write(&path, self.world.start_save(options)?.wait()?.bytes());
        written.map_err(|error| invalid(format!("cannot write {}: {error}", path.display())))
    }

    pub(super) fn perform(&mut self, number: u64, line: Line) -> Result<(), ReplayError> {
        self.names.named_map = line.map;
        let outcome = self.dispatch(line.keys);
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

    fn dispatch(&mut self, keys: Keys) -> Result<(), Trouble> {
        match keys {
            Keys::Map(keys) => self.open_map(keys),
            Keys::Tick { n: Some(n), .. } if n > TICKS_AT_ONCE => {
                Err(invalid(format!("`n` is {n}, over the limit of {TICKS_AT_ONCE}")))
            }
            Keys::Tick { n, late } => {
                // A cluster's host starts at the cluster's age, and a restored server at its save's.
                let (n, now) = (n.unwrap_or(1), self.world.now());
                if !(self.is_recording && self.world.skip_to(now + u64::from(n)).is_ok()) {
                    (0..n).try_for_each(|_| self.tick()).map_err(Trouble::Fatal)?;
                }
                let warning = late.map(|it| Object::of("tick", self.world.now()).with("late", it));
                self.print(warning).map_err(Trouble::Fatal)
            }
            Keys::Query { name, x, y, r, z } => {
                self.query(&name, Shape::circle(Pos::new(x, y), r), z.unwrap_or(ANY_HEIGHT))
            }
            Keys::Save { file } => self.save(&file),
            Keys::Recording(header) => self.begin_recording(&header),
            keys => {
                let op = self.names.op(&self.world, keys)?;
                self.apply(op)
            }
        }
    }

    fn apply(&mut self, op: Op) -> Result<(), Trouble> {
        match op {
            // A recording says what each client asked for.
            Op::Spawn(spawn) if spawn.kind == Kind::Player && !self.is_recording => {
                let player = self.world.spawn(*spawn)?;
                self.world.set_wants(player, Wants::VIEW)?;
            }
            Op::Entity(entity, EntityOp::Leave) => self.limbo.take(&mut self.world, entity)?,
            Op::Entity(entity, EntityOp::Despawn) => {
                self.world.apply(op)?;
                self.despawned.push(entity.id());
            }
            Op::Map(map, MapOp::AddHazard(id, ref hazard)) => {
                let name = hazard.name.to_string();
                self.world.apply(op)?;
                self.names.hazards.insert((map, name), id);
            }
            _ => self.world.apply(op)?,
        }
        Ok(())
    }

    fn begin_recording(&mut self, header: &Header) -> Result<(), Trouble> {
        header.check().map_err(invalid)?;
        if self.has_begun {
            return Err(invalid("`recording` must be a script's first op"));
        }
        let tick = header.tick_ms.ok_or_else(|| invalid("missing key `tick_ms`"))?;
        let world = World::builder().shards(self.shards);
        self.world = world.tick(Duration::from_millis(tick.into())).stepped().map_err(invalid)?;
        self.is_recording = true;
        Ok(())
    }

    fn open_map(&mut self, op: MapKeys) -> Result<(), Trouble> {
        let name = self.names.named_map.as_deref().ok_or_else(|| invalid("missing key `map`"))?;
        let map = build_map(name, &op, self.folder)?;
        let sight = op.view.map_or(Ok(Sight::blocks()), |view| view.sight()).map_err(invalid)?;
        let (lowest, highest) = op.z_range.unwrap_or(ANY_HEIGHT);
        let options = MapOptions::new()
            .name(name)
            .shards(self.shards)
            .sight(sight.margin(op.margin.unwrap_or(0)))
            .occupancy(op.occupancy)
            .euclidean(op.euclidean)
            .cut_corners(op.cut_corners)
            .solid_actors(op.solid_actors)
            .occupancy_by_layer(op.occupancy_by_layer)
            .aggro_needs_sight(op.aggro_needs_sight)
            .pose(op.pose)
            .z_range(lowest, highest)
            .z_rate(op.z_rate)
            .z_from_game(op.z_from_game)
            .walls_hide(op.walls_hide)
            .populate(op.populate);
        let options = op.look_ahead.into_iter().fold(options, MapOptions::look_ahead);
        let opened = self.world.open_map(&map, options).map_err(|error| match error {
            Error::Invalid(_) | Error::Limit { .. } => invalid(error),
            _ => error.into(),
        })?;
        self.names.first_map.get_or_insert(opened);
        Ok(())
    }

    fn query(&mut self, name: &str, shape: Shape, z: (i16, i16)) -> Result<(), Trouble> {
        let found = self
            .world
            .query(self.names.map(&self.world)?)?
            .z_range(z.0, z.1)
            .within(shape, Kinds::ALL);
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
        let gone = self.despawned.drain(..).filter(|&id| self.world.entity(id).is_none());
        gone.for_each(|id| drop(self.views.remove(&id)));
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

fn loader(op: &MapKeys) -> MapLoader {
    let loader = Map::loader()
        .collision_layers(&op.collision_layers)
        .collision_properties(&op.collision_properties)
        .collision_objects(&op.collision_objects)
        .collision_shapes(op.collision_shapes)
        .conventions(!op.no_conventions)
        .follow_exits(op.follow_exits);
    op.level.iter().fold(loader, MapLoader::level)
}

fn build_map(name: &str, op: &MapKeys, folder: Option<&Path>) -> Result<Map, Trouble> {
    let mut map = match (&op.file, op.width, op.height, op.tile) {
        (None, Some(width), Some(height), None) => {
            Map::new(name, width, height).map_err(invalid)?
        }
        (None, Some(width), Some(height), Some(tile)) => {
            Map::with_tiles(name, width, height, tile.into()).map_err(invalid)?
        }
        (Some(file), None, None, tile) => {
            let folder = folder.ok_or_else(|| invalid("this run may not read files"))?;
            let map = loader(op).load(folder.join(file)).map_err(invalid)?;
            let (width, height) = map.tile_size();
            if tile.is_some_and(|tile| (width, height) != tile.into()) {
                return Err(invalid(format!("`tile` differs from the file's {width} x {height}")));
            }
            map
        }
        _ => return Err(invalid("give either `width` and `height`, or `file`")),
    };
    map.block_runs(&op.blocked_runs).map_err(invalid)?;
    for &(x, y) in &op.blocked {
        map.set_blocked(Tile::new(x, y), true).map_err(invalid)?;
    }
    for &(x, y, class) in &op.classes {
        map.set_tile_class(Tile::new(x, y), class.0).map_err(invalid)?;
    }
    for portal in &op.portals {
        map.add_portal(ops::portal(portal)?).map_err(invalid)?;
    }
    Ok(map)
}

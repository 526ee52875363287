//! Runs one random script on a world and on the model, side by side.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use nearcast::{
    Audience, Entity, Hazard, Kind, Map, MapId, MapOptions, Portal, Pose, Projectile, ProjectileId,
    Restore, Ride, Save, Shape, Sight, Spawn, Step, World,
};

use super::frames::{Client, Told};
use super::ops::{Area, Op, To};
use super::queries::{self, HISTORY};
use super::script::{Mix, Script};
use super::tasks::Task;
use super::watch::Lookouts;
use super::{Eye, Ground, Id, Model};

const BUSY_TICKS: usize = 24;
/// With nothing moving, a view under level of detail or a budget must be exact after so many.
const SETTLING_TICKS: usize = 80;

/// Runs `case` for seeds from 0, and names the seed of a failure. `NEARCAST_SEED=N` runs that one
/// alone and prints its calls, and `NEARCAST_SEEDS=N` runs that many.
pub fn for_seeds(count: u64, case: impl Fn(u64)) {
    let seeds = match setting("NEARCAST_SEED") {
        Some(seed) => seed..=seed,
        None => 0..=setting("NEARCAST_SEEDS").unwrap_or(count).max(1) - 1,
    };
    for seed in seeds {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| case(seed))) {
            println!("failed; run it again with NEARCAST_SEED={seed}");
            resume_unwind(panic);
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a whole number"))
}

pub(super) struct Trial {
    pub world: World,
    pub maps: Vec<MapId>,
    /// The latest entity of each id, which may be despawned.
    pub entities: BTreeMap<Id, Entity>,
    pub model: Model,
    /// The model at the end of the last ticks, newest first.
    pub past: VecDeque<Model>,
    /// The model at the last restore, which forgets those.
    saved: Option<Model>,
    clients: BTreeMap<Id, Client>,
    /// The players despawned in this tick: each one's id and life, and whether it had just arrived.
    leavers: Vec<(Id, (u64, bool), Client)>,
    lookouts: Lookouts,
    is_verbose: bool,
}

/// Checks every frame of the script that `seed` makes, and gives them all.
pub fn run(seed: u64, shards: usize, mix: Mix) -> Vec<Told> {
    let mut script = Script::new(seed, mix);
    let mut trial = Trial::new(script.grounds(), shards, seed);
    for id in 0..script.ids() {
        trial.call(script.spawn(&trial.model, id));
    }
    script.styles(&trial.model).into_iter().for_each(|op| trial.call(op));
    let mut transcript = Vec::new();
    for tick in 0..BUSY_TICKS {
        // A question about the past goes by the walls as they are now.
        for map in (0..trial.maps.len()).filter(|_| tick == 0 || tick % 6 == 0 && !mix.queries) {
            let calls = trial.model.grounds[map].rebuild_a_wall(map, &mut script.rng);
            calls.into_iter().for_each(|op| trial.call(op));
        }
        script.crowd(&trial.model).into_iter().for_each(|op| trial.call(op));
        let most_calls = [0, 3, 40, 40][script.rng.usize(..4)];
        for _ in 0..script.rng.usize(..=most_calls) {
            let op = script.op(&trial.model);
            trial.call(op);
            if mix.queries && script.rng.u8(..4) == 0 {
                queries::check_shapes(&trial, &mut script);
            }
        }
        transcript.extend(trial.tick());
        if mix.queries {
            queries::check_views(&trial, &mut script);
        }
        if mix.saves && script.rng.u8(..5) == 0 {
            trial.restart(script.rng.usize(1..=8));
        }
    }
    if mix.detail || mix.budgets {
        // A patrol never comes to rest by itself.
        let busy = trial.model.bodies.iter().filter(|it| it.1.task.is_some());
        Vec::from_iter(busy.map(|it| Op::Task(*it.0, None)))
            .into_iter()
            .for_each(|op| trial.call(op));
        // Slots about double what waits for a budget.
        let ticks = if mix.budgets && mix.slots { 2 * SETTLING_TICKS } else { SETTLING_TICKS };
        (0..ticks).for_each(|_| transcript.extend(trial.tick()));
        trial.clients.iter().for_each(|(&id, client)| client.check_exact(&trial.model, id));
    }
    transcript
}

impl Trial {
    fn new(grounds: Vec<Ground>, shards: usize, seed: u64) -> Trial {
        let threads = if seed % 5 == 4 { shards.min(3) } else { 1 };
        let builder = World::builder().shards(shards).threads(threads).rebalance(seed % 2 == 1);
        #[cfg(feature = "cli")]
        let builder = match threads > 1 || seed % 4 == 2 {
            true => nearcast::__private::workload::with_tiny_jobs(builder),
            false => builder,
        };
        let mut world = builder.checksum_every([1, 1, 3][seed as usize % 3]).stepped().unwrap();
        let is_verbose = setting("NEARCAST_SEED").is_some();
        if is_verbose {
            println!("{shards} shards on {threads} threads: {grounds:?}");
        }
        let maps = grounds.iter().map(|ground| open(&mut world, ground, shards)).collect();
        let (entities, past, clients, leavers, lookouts) = Default::default();
        let model = Model { grounds, ..Model::default() };
        Trial {
            world,
            maps,
            entities,
            model,
            past,
            saved: None,
            clients,
            leavers,
            lookouts,
            is_verbose,
        }
    }

    /// Goes on in a world that is restored from a save of this one.
    fn restart(&mut self, shards: usize) {
        let save = Save::from_bytes(self.world.save().unwrap().into_bytes()).unwrap();
        self.world = World::builder().threads(1).checksum_every(1).stepped().unwrap();
        self.maps = self.world.restore(&save, &Restore::new().shards(shards)).unwrap().maps;
        for (&id, entity) in &mut self.entities {
            *entity = self.world.entity(id).unwrap_or_default();
        }
        self.lookouts.rename(&self.entities);
        self.saved = self.past.drain(..).next();
        let players = Vec::from_iter(self.clients.keys().map(|&id| Op::Refresh(id)));
        players.iter().for_each(|refresh| self.model.apply(refresh).unwrap());
    }

    fn call(&mut self, op: Op) {
        if self.is_verbose {
            println!("tick {}: {op:?}", self.world.now() + 1);
        }
        let outcome = self.call_world(&op, None);
        assert_eq!(outcome.is_ok(), self.model.apply(&op).is_some(), "{op:?} gave {outcome:?}");
    }

    fn call_world(&mut self, op: &Op, pose: Option<Pose>) -> nearcast::Result<()> {
        if let Op::Posed(op, pose) = op {
            return self.call_world(op, Some(*pose));
        }
        let Trial { world, maps, entities, clients, leavers, lookouts, model, past, .. } = self;
        let of = |id: Id| entities[&id];
        match (op.clone(), pose) {
            (Op::Place(id, pos), Some(pose)) => return world.place_posed(of(id), pos, pose),
            (Op::Teleport(id, pos), Some(pose)) => return world.teleport_posed(of(id), pos, pose),
            (Op::ChangeMap(id, map, pos), Some(pose)) => {
                return world.change_map_posed(of(id), maps[map], pos, pose);
            }
            _ => {}
        }
        match op.clone() {
            Op::Posed(..) => unreachable!("it was unwrapped above"),
            Op::Pose(id, z, yaw) => world.set_pose(of(id), z, yaw),
            Op::Slot(id, slot, bytes) => world.set_slot(of(id), slot, &bytes),
            Op::ShareSight(id, on) => world.share_sight(of(id), on),
            Op::Group(id, group) => world.set_group(of(id), group),
            Op::Wants(id, wants) => world.set_wants(of(id), wants),
            Op::Spawn { id, kind, map, pos, state } => {
                let spawn = Spawn::new(id, kind, maps[map], pos).state(&state);
                entities.insert(id, world.spawn(spawn.pose(pose.unwrap_or_default()))?);
                clients.extend((kind == Kind::Player).then(|| (id, Client::default())));
                Ok(())
            }
            Op::Despawn(id) => {
                // Nor has a restored world sent it an `enter` before its first tick.
                let is_new = model.bodies[&id].lately.arrived || past.is_empty();
                let life = (model.bodies[&id].life, is_new);
                leavers.extend(clients.remove(&id).map(|client| (id, life, client)));
                lookouts.set(id, false);
                world.despawn(of(id))
            }
            Op::Place(id, pos) => world.place(of(id), pos),
            Op::PlaceAll(moves) => {
                world.place_all(&moves.iter().map(|&(id, pos)| (of(id), pos)).collect::<Vec<_>>())
            }
            Op::Teleport(id, pos) => world.teleport(of(id), pos),
            Op::ChangeMap(id, map, pos) => world.change_map(of(id), maps[map], pos),
            Op::Step { id, mode, to, face, dir, stale } => {
                let step = Step::new(mode, to).face(face).dir(dir);
                let step = pose.map_or(step, |it| step.z(it.z()).yaw(it.yaw()));
                world.step(of(id), if stale { step.reset(u32::MAX) } else { step })
            }
            Op::Grant(id, mode, range) => world.grant(of(id), mode, range),
            Op::SetTile(map, tile, blocked) => world.set_tile(maps[map], tile, blocked),
            Op::SetTileClass(map, tile, class) => world.set_tile_class(maps[map], tile, class),
            Op::Crosses(id, crosses) => world.set_crosses(of(id), crosses),
            Op::Girth(id, radius) => world.set_body(of(id), radius),
            Op::Seams(map, heights) => world.set_seams(maps[map], &heights),
            Op::State(id, state) => world.set_state(of(id), &state),
            Op::Send(to, bytes) => {
                let audience = match to {
                    To::Player(id) => Audience::Player(of(id)),
                    To::Viewers(id) => Audience::Viewers(of(id)),
                    To::Area(map, area) => Audience::Area(maps[map], shape(area)),
                    To::InLayers(map, area, layers) => {
                        Audience::InLayers(maps[map], area.map(shape), layers)
                    }
                    To::Map(map) => Audience::Map(maps[map]),
                };
                world.send(audience, &bytes)
            }
            Op::Refresh(id) => world.refresh(of(id)),
            Op::Layers { id, is_in, sees } => world.set_layers(of(id), is_in, sees),
            Op::Pin { viewer, id, on } => world.pin(of(viewer), of(id), on),
            Op::Radius(id, radius) => world.set_radius(of(id), radius.map(unsigned)),
            Op::FarVisible(id, far) => world.set_far_visible(of(id), far.map(|far| far as u32)),
            Op::Spectate(id, Eye::Own | Eye::Lost) => world.spectate(of(id), nearcast::Eye::Own),
            Op::Spectate(id, Eye::At(pos)) => world.spectate(of(id), nearcast::Eye::At(pos)),
            Op::Spectate(id, Eye::Through(eye)) => {
                world.spectate(of(id), nearcast::Eye::Through(of(eye)))
            }
            Op::Cap(id, cap) => world.set_cap(of(id), cap.map(|cap| cap as u32)),
            Op::Priority(id, priority) => world.set_priority(of(id), priority),
            Op::Watch(id, on) => {
                lookouts.set(id, on);
                world.watch(of(id), on)
            }
            Op::WatchWithin(id, range, kinds) => {
                lookouts.focus(id, (range, kinds));
                world.watch_within(of(id), range, kinds)
            }
            Op::PlaceAs(id, pos, mode) => world.place_as(of(id), pos, mode, 0),
            Op::Task(id, task) => world.set_task(
                of(id),
                task.map(|task| match task {
                    Task::Stop => nearcast::Task::stop(),
                    Task::Look(dir) => nearcast::Task::face_dir(dir),
                    Task::Face(other) => nearcast::Task::face(of(other)),
                    Task::Follow(other, px) => nearcast::Task::follow(of(other), px),
                    Task::Flee(other, px) => nearcast::Task::flee(of(other), px),
                    Task::Patrol(route) => nearcast::Task::patrol(&route),
                    Task::Target(other, px) => nearcast::Task::target(of(other), px),
                }),
            ),
            Op::AddPortal(map, it) => world.add_portal(
                maps[map],
                match it.to {
                    Some((to, tile)) => {
                        Portal::new(it.area, &model.grounds[to].name, tile).named(it.name)
                    }
                    None => Portal::gate(it.name, it.area),
                },
            ),
            Op::RemovePortal(map, name) => world.remove_portal(maps[map], name),
            Op::AddHazard(map, it) => {
                let (name, lasts) = (it.number.to_string(), Duration::from_secs(3600));
                let hazard = Hazard::new(name, it.area, lasts, Duration::ZERO);
                world.add_hazard(maps[map], hazard.look(it.number).layers(it.layers)).map(drop)
            }
            Op::Attach(id, it) => {
                let ride = Ride::on(of(it.carrier)).offset(it.offset.0, it.offset.1);
                world.attach(of(id), ride.steers(it.steers))
            }
            Op::Detach(id) => world.detach(of(id)),
            Op::Launch(it) => {
                let projectile = Projectile::new(it.from, it.velocity, it.range)
                    .radius(it.radius)
                    .crosses(it.crosses);
                let projectile =
                    projectile.layers(it.layers.0, it.layers.1).kinds(it.kinds).owner(it.owner);
                world
                    .launch(maps[it.map], projectile.pierces(it.pierces))
                    .map(|id| model.last_shot = id.get())
            }
            Op::RemoveProjectile(map, id) => {
                world.remove_projectile(maps[map], ProjectileId::new(id))
            }
            Op::Detail(id, on) => world.set_detail(of(id), on),
            Op::Budget(id, budget) => world.set_budget(of(id), budget),
        }
    }

    fn tick(&mut self) -> Vec<Told> {
        let events = self.world.tick().unwrap();
        for frame in self.world.frames() {
            let id = frame.player();
            // An id's next holder starts with `enter`, so any other frame is for the one before.
            let leaver = self.leavers.iter_mut().find(|it| it.0 == id && !enters(&frame));
            let client = leaver.map(|it| &mut it.2).or(self.clients.get_mut(&id));
            client.unwrap_or_else(|| panic!("a frame for {id}, who is no player")).receive(&frame);
        }
        let moment = (self.world.now(), self.past.front().or(self.saved.as_ref()));
        let errands = self.model.follow_tasks(moment, &self.entities, &events);
        self.model.check_knocks(&events, &errands);
        self.model.check_hits(&events);
        self.model.settle();
        self.model.check_shots(&events);
        let (tick, model) = (self.world.now(), &self.model);
        self.lookouts.check(model, &self.entities, &events);
        model.check_seatings(&events);
        for (id, life, client) in self.leavers.drain(..) {
            match self.clients.get_mut(&id) {
                Some(heir) => heir.succeed(&client, life.0),
                None => client.check_last_frame(model, id, life),
            }
        }
        let clients = self.clients.iter_mut();
        let told = clients.map(|(&id, client)| client.check_frame(model, tick, id)).collect();
        self.model.begin_tick();
        self.past.truncate(HISTORY);
        self.past.push_front(self.model.clone());
        told
    }
}

fn enters(frame: &nearcast::Frame<'_>) -> bool {
    nearcast::client::View::new().apply(&frame.parts().concat()).is_ok_and(|update| update.enter)
}

fn shape(area: Area) -> Shape {
    match area {
        Area::Rect(rect) => Shape::rect(rect),
        Area::Circle(centre, radius) => Shape::circle(centre, radius),
    }
}

fn unsigned((x, y): (i32, i32)) -> (u32, u32) {
    (x as u32, y as u32)
}

fn open(world: &mut World, ground: &Ground, shards: usize) -> MapId {
    let custom = Sight::new(unsigned(ground.block), unsigned(ground.radius));
    let sight = ground.preset.map_or(custom, |name| name.parse().unwrap());
    let options = MapOptions::new()
        .shards(shards)
        .sight(sight.margin(ground.margin as u32))
        .occupancy(ground.occupancy)
        .pose(ground.pose)
        .z_from_game(ground.z_from_game)
        .walls_hide(ground.partitions.is_some())
        .look_ahead(ground.partitions.as_ref().map_or(0, |it| it.look_ahead))
        .history(HISTORY as _);
    let (width, height) = unsigned(ground.size);
    world.open_map(&Map::new(&ground.name, width, height).unwrap(), options).unwrap()
}

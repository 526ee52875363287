//! A game that does all that can change a view, at random.

use std::collections::HashMap;
use std::time::Duration;

use nearcast::client::View;
use nearcast::{
    Dir, Entity, Eye, Face, Hazard, HazardId, Kind, Map, MapId, MapOptions, Mode, Monster, Portal,
    Pos, Pose, Projectile, ProjectileId, Readers, Rect, Result, Sight, Slot, Spawn, Step, Tile,
    Wants, World,
};

use crate::film::Film;

const SIDE: i32 = 1024;
const ROLES: usize = 24;
/// The second needs escaping.
const NAMES: [&str; 2] = ["field", "the \"pit\"\\\n"];

pub struct Game {
    pub world: World,
    pub film: Film,
    rng: fastrand::Rng,
    views: HashMap<u64, View>,
    hazards: Vec<(MapId, HazardId)>,
    /// The id that each role has now.
    ids: [u64; ROLES],
    /// Only then does it thin views, whose memory a missed deadline would change for good, and use
    /// an id again, whose two holders a late shard would show side by side.
    is_stepped: bool,
}

impl Game {
    pub fn new(world: World, seed: u64, is_stepped: bool) -> Game {
        println!("seed {seed}");
        let (rng, (film, views, hazards)) = (fastrand::Rng::with_seed(seed), Default::default());
        let ids = std::array::from_fn(|role| role as u64);
        let mut game = Game { world, film, rng, views, hazards, ids, is_stepped };
        (0..2).for_each(|index| game.open(index).unwrap());
        game
    }

    fn open(&mut self, index: usize) -> Result<()> {
        let mut map = Map::with_tiles(NAMES[0], SIDE as u32, SIDE as u32, (32, 64))?;
        (0..12).try_for_each(|y| map.set_blocked(Tile::new(3, y), true))?;
        map.add_portal(Portal::new(
            Rect::new(512, 0, 64, 1024),
            NAMES[1 - index],
            Tile::new(9, 9),
        ))?;
        let sight = Sight::new((128, 96), (2, 2)).margin(20 * index as u32);
        let options = MapOptions::new().name(NAMES[index]).sight(sight).occupancy(true);
        self.world.open_map(&map, options.pose(index == 0)).map(drop)
    }

    pub fn play(&mut self, calls: usize) {
        // Refusals are part of the game, and must leave no trace.
        (0..calls).for_each(|_| drop(self.call()));
        self.world.tick().unwrap();
        for frame in self.world.frames() {
            let view = self.views.entry(frame.player()).or_default();
            view.apply(&frame.parts().concat()).unwrap();
            self.film.shoot(view);
        }
    }

    fn spot(&mut self) -> Pos {
        Pos::new(self.rng.i32(-8..SIDE), self.rng.i32(0..SIDE))
    }

    fn bytes(&mut self) -> &'static [u8] {
        [&b""[..], b"hp=\"9\"\n", b"\xFF\x00", "é\u{85}".as_bytes()][self.rng.usize(..4)]
    }

    fn spawn(&mut self, role: usize, map: MapId) -> Result<Entity> {
        self.ids[role] += if self.is_stepped { 0 } else { ROLES as u64 };
        let kind = [Kind::Player, Kind::Monster, Kind::Item][role % 3];
        let spawn = Spawn::new(self.ids[role], kind, map, self.spot())
            .dir(Dir::from_index(self.rng.u8(..10)))
            .state(self.bytes())
            .pose(Pose::new(self.rng.i16(-9..9), self.rng.f32()))
            .layers(self.rng.u32(1..4), self.rng.u32(1..4));
        self.world.spawn(match kind {
            Kind::Monster => {
                spawn.behaviour(Monster::new()).respawn_after(Duration::from_millis(150))
            }
            _ => spawn,
        })
    }

    fn call(&mut self) -> Result<()> {
        let (role, index) = (self.rng.usize(..ROLES), self.rng.usize(..2));
        let map = self.world.map(NAMES[index]).unwrap();
        let Some(me) = self.world.entity(self.ids[role]) else {
            return self.spawn(role, map).map(drop);
        };
        let other = self.world.entity(self.ids[self.rng.usize(..ROLES)]).unwrap_or(me);
        let (spot, bytes, on) = (self.spot(), self.bytes(), self.rng.bool());
        let (world, rng) = (&mut self.world, &mut self.rng);
        let (dir, some) = (Dir::ALL[rng.usize(..8)], on.then(|| rng.u32(1..5)));
        match rng.u32(..48) {
            0 => world.despawn(me).and_then(|()| self.spawn(role, map).map(drop)),
            1 => world.kill(me),
            2 => world.place(me, spot),
            3 => world.teleport(me, spot),
            4 | 5 => world.change_map(me, map, spot),
            6 => world.knock_back(me, dir, 100),
            7 => world.walk_to(me, spot),
            8 => world.set_speeds(me, rng.u16(100..400), 500),
            9 => world.root(me, on && rng.bool()),
            10 => world.grant(me, if on { Mode::Charge } else { Mode::Teleport }, 200),
            11 => world.set_state(me, bytes),
            12 => world.set_layers(me, rng.u32(..4), rng.u32(..4)),
            13 | 14 => world.pin(me, other, on || rng.bool()),
            15 => world.set_radius(me, some.map(|blocks| (blocks, 1))),
            16 => world.set_far_visible(me, some),
            17 => world.spectate(
                me,
                [Eye::Own, Eye::Own, Eye::At(spot), Eye::Through(other)][rng.usize(..4)],
            ),
            18 => world.refresh(me),
            19 => world.set_tile(map, Tile::new(rng.i32(2..5), rng.i32(0..3)), on),
            20 => {
                let (rect, lasts) =
                    (Rect::new(spot.x, spot.y, 90, 40), Duration::from_millis(rng.u64(..900)));
                let hazard = Hazard::new("fire", rect, lasts, lasts / 2)
                    .look(7)
                    .owner(me.id())
                    .layers(rng.u32(..4));
                world.add_hazard(map, hazard).map(|id| self.hazards.push((map, id)))
            }
            21 => self.hazards.pop().map_or(Ok(()), |(map, id)| world.remove_hazard(map, id)),
            22 if rng.u8(..8) == 0 => {
                // An instance ends: one gets out, and the name is used again at once.
                drop(world.change_map(me, world.map(NAMES[1 - index]).unwrap(), spot));
                world.close_map(map).unwrap();
                self.open(index)
            }
            23 => world.set_seams(map, &[spot.x, spot.y]),
            40 | 41 => world.set_wants(me, Wants::VIEW),
            42..=44 => {
                let readers = Readers::from_code(rng.u8(..3)).unwrap();
                world.set_slot(me, Slot::new(readers, rng.u8(..2)), bytes)
            }
            45 => world.set_group(me, rng.u32(..2)),
            46 => world.set_pose(me, on.then(|| rng.i16(..)), Some(360.0 * rng.f32())),
            47 => world.change_map_posed(me, map, spot, Pose::new(rng.i16(..), 45.0)),
            24 if self.is_stepped => world.set_cap(me, some),
            25 if self.is_stepped => world.set_priority(me, rng.u8(..3)),
            26 if self.is_stepped => world.set_detail(me, on),
            27 if self.is_stepped => world.set_budget(me, some),
            28 if self.is_stepped => {
                let arrow =
                    Projectile::new(spot, (rng.i32(-900..900), rng.i32(-900..900)), rng.u32(..500));
                let id = world.launch(map, arrow.radius(30).layers(3, 3).pierces(on.into()))?;
                world.remove_projectile(
                    map,
                    ProjectileId::new(id.get().saturating_sub(rng.u64(..6))),
                )
            }
            29 if self.is_stepped => world.set_wants(me, Wants::PROJECTILES),
            _ => {
                let Some(from) = world.query(map)?.get(me).map(|it| it.pos()) else {
                    return Ok(());
                };
                let to = Pos::new(from.x + rng.i32(-48..=48), from.y + rng.i32(-48..=48));
                let mode = Mode::from_code(rng.u8(..8)).unwrap_or(Mode::Walk);
                let step = Step::new(mode, if mode == Mode::Turn { from } else { to });
                let face = Face::from_code(rng.u8(..3)).unwrap();
                let step = if rng.bool() { step.z(rng.i16(-99..99)).yaw(12.34) } else { step };
                world.step(me, step.face(face).dir(on.then_some(dir)).speed(rng.u16(..200)))
            }
        }
    }
}

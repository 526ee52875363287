//! The `field` workload through the C ABI and through the Rust API, tick for tick in one run. Both
//! take the moves, run the tick and copy every frame. It fails if C takes over 10% longer.

#[allow(dead_code)]
#[path = "../../../src/tools/workload/walk.rs"]
mod walk;

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::process::ExitCode;
use std::time::Instant;

use nearcast::{Entity, Kind, Map, MapOptions, Pos, Spawn, World};
use nearcast_c::*;
use walk::{Walkers, Workload, median};

const FIELD: Workload = Workload::FIELD;
const WARM_TICKS: usize = 40;
const TICKS: usize = 1000;

trait Caller {
    /// Untimed: puts the moves into the caller's own batch.
    fn plan(&mut self, steps: &[(u32, Pos)]);
    /// Returns the bytes of all frames.
    fn tick(&mut self, buffer: &mut Vec<u8>) -> usize;
}

fn kind_of(id: u64) -> Kind {
    if id < FIELD.players.into() { Kind::Player } else { Kind::Npc }
}

struct Rust {
    world: World,
    entities: Vec<Entity>,
    batch: Vec<(Entity, Pos)>,
}

impl Rust {
    fn new(positions: &[Pos]) -> Rust {
        let mut world = World::builder().stepped().unwrap();
        let map = Map::new("field", FIELD.side as u32, FIELD.side as u32).unwrap();
        let map = world.open_map(&map, MapOptions::new()).unwrap();
        let spawn = |(id, &pos)| world.spawn(Spawn::new(id, kind_of(id), map, pos)).unwrap();
        let entities = (0..).zip(positions).map(spawn).collect();
        Rust { world, entities, batch: Vec::new() }
    }
}

impl Caller for Rust {
    fn plan(&mut self, steps: &[(u32, Pos)]) {
        self.batch.clear();
        self.batch.extend(steps.iter().map(|&(id, to)| (self.entities[id as usize], to)));
    }

    fn tick(&mut self, buffer: &mut Vec<u8>) -> usize {
        self.world.place_all(&self.batch).unwrap();
        self.world.tick().unwrap();
        let copy = |frame: nearcast::Frame<'_>| {
            buffer.clear();
            frame.write_to(buffer);
            black_box(&buffer).len()
        };
        self.world.frames().map(copy).sum()
    }
}

struct C {
    world: NcWorld,
    entities: Vec<NcEntity>,
    batch: Vec<NcMove>,
    frames: Vec<NcFrame>,
}

fn ok(status: NcStatus) {
    assert_eq!(status, NcStatus::Ok);
}

impl C {
    fn new(positions: &[Pos]) -> C {
        let (mut world, mut map) = (MaybeUninit::new(0), MaybeUninit::new(0));
        let (side, mut entities) = (FIELD.side as u32, vec![0; positions.len()]);
        // SAFETY: zeros are the default options, and each pointer is valid for its count.
        let world = unsafe {
            ok(nc_world_create(None, Some(&mut world)));
            let (world, name) = (world.assume_init(), c"field".as_ptr());
            let options = NcMapOptions { name, width: side, height: side, ..std::mem::zeroed() };
            ok(nc_map_open(world, Some(&options), Some(&mut map)));
            let usual = NcSpawn { map: map.assume_init(), dir: NC_NO_DIR, ..NcSpawn::default() };
            let spawn = |(id, &pos): (u64, &Pos)| NcSpawn {
                id,
                at: pos.into(),
                kind: kind_of(id) as u8,
                ..usual
            };
            let spawns: Vec<NcSpawn> = (0..).zip(positions).map(spawn).collect();
            ok(nc_spawn(world, spawns.as_ptr(), spawns.len(), entities.as_mut_ptr()));
            world
        };
        C { world, entities, batch: Vec::new(), frames: Vec::with_capacity(FIELD.players as usize) }
    }
}

impl Caller for C {
    fn plan(&mut self, steps: &[(u32, Pos)]) {
        let entry =
            |&(id, to): &(u32, Pos)| NcMove { entity: self.entities[id as usize], to: to.into() };
        self.batch.clear();
        self.batch.extend(steps.iter().map(entry));
    }

    fn tick(&mut self, buffer: &mut Vec<u8>) -> usize {
        // Through pointers, so that nothing is inlined that a C compiler could not inline.
        let place = black_box(nc_place as unsafe extern "C" fn(_, _, _) -> _);
        let tick = black_box(nc_tick as extern "C" fn(_, _) -> _);
        let frames = black_box(nc_frames as unsafe extern "C" fn(_, _, _, _) -> _);
        let mut count = MaybeUninit::new(0);
        let count_at = &raw mut count;
        // SAFETY: each pointer is valid for its count, and the frames are read before the next tick.
        unsafe {
            ok(place(self.world, self.batch.as_ptr(), self.batch.len()));
            ok(tick(self.world, None));
            ok(frames(
                self.world,
                self.frames.as_mut_ptr(),
                self.frames.capacity(),
                count_at.as_mut(),
            ));
            self.frames.set_len(count.assume_init());
            let copy = |frame: &NcFrame| {
                buffer.clear();
                buffer.extend_from_slice(std::slice::from_raw_parts(
                    frame.head,
                    frame.head_size as usize,
                ));
                buffer.extend_from_slice(std::slice::from_raw_parts(
                    frame.tail,
                    frame.tail_size as usize,
                ));
                black_box(&buffer).len()
            };
            self.frames.iter().map(copy).sum()
        }
    }
}

fn main() -> ExitCode {
    let (mut walkers, mut buffer) = (Walkers::new(FIELD), Vec::new());
    let start = walkers.positions();
    let mut callers: [Box<dyn Caller>; 2] = [Box::new(Rust::new(start)), Box::new(C::new(start))];
    let mut times = Vec::new();
    for tick in 0..WARM_TICKS + TICKS {
        walkers.advance();
        let (mut ms, mut bytes) = ([0.0; 2], [0; 2]);
        // Always in turn, so that each finds the caches as the other has left them.
        for (index, caller) in callers.iter_mut().enumerate() {
            caller.plan(walkers.steps());
            let began = Instant::now();
            bytes[index] = caller.tick(&mut buffer);
            ms[index] = began.elapsed().as_secs_f64() * 1000.0;
        }
        assert!(bytes[0] == bytes[1] && bytes[0] > 0, "the two were not told the same");
        times.extend((tick >= WARM_TICKS).then_some(ms));
    }
    let median_of = |value: fn(&[f64; 2]) -> f64| median(times.iter().map(value).collect());
    let (rust, c, ratio) =
        (median_of(|ms| ms[0]), median_of(|ms| ms[1]), median_of(|ms| ms[1] / ms[0]));
    println!(
        "field, medians of {TICKS} ticks: Rust {rust:.3} ms, C {c:.3} ms, C / Rust {ratio:.3}"
    );
    if ratio <= 1.1 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! The standard workloads, and the walkers that make up their moves.
//!
//! This file knows nothing of the engine, so that every contender can be fed from it.

use crate::Pos;

/// The pixels that a walker covers in one 50 ms tick, at 160 px/s.
const PX_A_TICK: i32 = 8;

/// A square map, and the crowd that walks on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    /// What `nearcast bench --workload` calls it.
    pub name: &'static str,
    /// The map's side in pixels.
    pub side: i32,
    /// The entities that observe. They have the lowest ids, from 0.
    pub players: u32,
    /// The entities that are only seen.
    pub npcs: u32,
    /// An entity steps once in this many ticks.
    pub every: u32,
    /// Each player's cap. With one, level of detail is on too.
    pub cap: Option<u32>,
}

impl Workload {
    /// A small instance.
    pub const ROOM: Workload = Workload::new("room", 4096, 200, 300, 4);
    /// Open country.
    pub const FIELD: Workload = Workload::new("field", 32_768, 10_000, 10_000, 4);
    /// A dense town in which everyone moves in every tick.
    pub const CITY: Workload = Workload::new("city", 12_288, 10_000, 0, 1);
    /// Everyone sees everyone.
    pub const SIEGE: Workload = Workload::new("siege", 1152, 2000, 0, 4);
    /// A million entities.
    pub const CONTINENT: Workload = Workload::new("continent", 262_144, 100_000, 900_000, 4);
    /// Shoulder to shoulder, with capped views.
    pub const THRONG: Workload =
        Workload { cap: Some(150), ..Workload::new("throng", 3456, 10_000, 0, 4) };
    /// Every workload.
    pub const ALL: [Workload; 6] =
        [Self::ROOM, Self::FIELD, Self::CITY, Self::SIEGE, Self::CONTINENT, Self::THRONG];

    const fn new(name: &'static str, side: i32, players: u32, npcs: u32, every: u32) -> Workload {
        Workload { name, side, players, npcs, every, cap: None }
    }

    /// The workload with this name, in any letter case.
    pub fn named(name: &str) -> Option<Workload> {
        Workload::ALL.into_iter().find(|workload| workload.name.eq_ignore_ascii_case(name))
    }

    /// Players and NPCs together.
    pub fn entities(self) -> u32 {
        self.players + self.npcs
    }

    /// Each client's mean rate in kbit/s, if a 50 ms tick delivers `bytes` to all.
    pub fn kbit_per_client(self, bytes: u64) -> f64 {
        bytes as f64 * 8.0 / 50.0 / f64::from(self.players)
    }

    /// `factor` times the entities at the same density.
    pub fn scaled(self, factor: f64) -> Workload {
        let scale = |count: u32| (f64::from(count) * factor).round() as u32;
        let side = (f64::from(self.side) * factor.sqrt()).round() as i32;
        Workload { side, players: scale(self.players), npcs: scale(self.npcs), ..self }
    }
}

/// A crowd that walks in eight directions, turns now and then, and bounces at the map's edge.
/// The same workload always walks the same way.
#[derive(Clone, Debug)]
pub struct Walkers {
    workload: Workload,
    height: i32,
    positions: Vec<Pos>,
    headings: Vec<(i8, i8)>,
    steps: Vec<(u32, Pos)>,
    tick: u32,
    rng: fastrand::Rng,
}

impl Walkers {
    /// Scatters the crowd evenly over the map.
    pub fn new(workload: Workload) -> Walkers {
        Walkers::squeezed(workload, workload.side)
    }

    /// Scatters the crowd evenly over the top `height` pixels of the map, and keeps it there.
    pub fn squeezed(workload: Workload, height: i32) -> Walkers {
        let mut rng = fastrand::Rng::with_seed(1);
        let scatter = |_| Pos { x: rng.i32(0..workload.side), y: rng.i32(0..height) };
        let positions: Vec<Pos> = (0..workload.entities()).map(scatter).collect();
        let headings = positions.iter().map(|_| random_heading(&mut rng)).collect();
        let steps = Vec::with_capacity(positions.len().div_ceil(workload.every as usize));
        Walkers { workload, height, positions, headings, steps, tick: 0, rng }
    }

    /// Starts the first `count` walkers in a rectangle of `size` at `corner` instead.
    pub fn gathered(mut self, count: u32, corner: Pos, size: (i32, i32)) -> Walkers {
        for pos in &mut self.positions[..count as usize] {
            pos.x = corner.x + self.rng.i32(0..size.0);
            pos.y = corner.y + self.rng.i32(0..size.1);
        }
        self
    }

    /// The workload that is walked.
    pub fn workload(&self) -> Workload {
        self.workload
    }

    /// Where everyone is, by id.
    pub fn positions(&self) -> &[Pos] {
        &self.positions
    }

    /// Who stepped where in the last [`Walkers::advance`], by rising id.
    pub fn steps(&self) -> &[(u32, Pos)] {
        &self.steps
    }

    /// Undoes a walker's last step, and turns it round.
    pub fn take_back(&mut self, id: u32) {
        let stride = PX_A_TICK * self.workload.every as i32;
        let (pos, heading) = (&mut self.positions[id as usize], &mut self.headings[id as usize]);
        *heading = (-heading.0, -heading.1);
        pos.x += stride * i32::from(heading.0);
        pos.y += stride * i32::from(heading.1);
    }

    /// Makes up one tick's moves.
    pub fn advance(&mut self) {
        let Workload { side, every, .. } = self.workload;
        let stride = PX_A_TICK * every as i32;
        let bounce = |at: &mut i32, sign: &mut i8, end: i32| {
            if !(0..end).contains(&(*at + stride * i32::from(*sign))) {
                *sign = -*sign;
            }
            *at += stride * i32::from(*sign);
        };
        self.steps.clear();
        for id in (self.tick % every..self.workload.entities()).step_by(every as usize) {
            let (pos, heading) =
                (&mut self.positions[id as usize], &mut self.headings[id as usize]);
            if self.rng.u8(..16) == 0 {
                *heading = random_heading(&mut self.rng);
            }
            bounce(&mut pos.x, &mut heading.0, side);
            bounce(&mut pos.y, &mut heading.1, self.height);
            self.steps.push((id, *pos));
        }
        self.tick += 1;
    }
}

fn random_heading(rng: &mut fastrand::Rng) -> (i8, i8) {
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)][rng.usize(..8)]
}

/// The middle one of `samples`; 0 if there are none.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or(0.0)
}

/// The side of a block under the default view.
pub const BLOCK: i32 = 384;
/// How many blocks each way the default view reaches.
pub const RADIUS: i32 = 2;

/// Whether entities at `a` and `b` see each other under the default view.
pub fn in_view(a: Pos, b: Pos) -> bool {
    (a.x / BLOCK - b.x / BLOCK).abs() <= RADIUS && (a.y / BLOCK - b.y / BLOCK).abs() <= RADIUS
}

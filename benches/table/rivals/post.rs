//! The rivals' frames. One is three counts, the gones, appears and moves, and then notes to its end.

use std::collections::BTreeMap;
use std::hint::black_box;

use nearcast::__private::workload::{AREA_RADIUS, Game, STATE_BYTES, Traffic, sample};
use nearcast::Pos;

use super::client::Client;
use super::intake::{Intake, Move, NOTE_HEAD};

const HEAD_BYTES: usize = 12;

/// What one frame tells of a view.
#[derive(Clone, Default)]
pub struct News {
    pub gone: Vec<u32>,
    pub appear: Vec<u32>,
    pub moves: Vec<Move>,
    /// Indices into the intake's notes.
    pub notes: Vec<u32>,
}

/// News that has been encoded, for one player or for several.
#[derive(Default)]
pub struct Body {
    bytes: Vec<u8>,
    traffic: Traffic,
}

impl Body {
    #[inline]
    pub fn encode(&mut self, News { gone, appear, moves, notes }: &News, intake: &Intake) {
        let bytes = &mut self.bytes;
        bytes.clear();
        let counts = [gone.len(), appear.len(), moves.len()];
        bytes.extend_from_slice(counts.map(|it| (it as u32).to_le_bytes()).as_flattened());
        bytes.extend(gone.iter().flat_map(|id| id.to_le_bytes()));
        for &id in appear {
            let (Pos { x, y }, state) =
                (intake.positions[id as usize], intake.states.get(id as usize));
            let record = [id, 0, id, x as u32, y as u32, state.map_or(0, |it| it.len() as u32)];
            bytes.extend_from_slice(record.map(u32::to_le_bytes).as_flattened());
            if let Some(state) = state {
                bytes.extend_from_slice(state);
            }
        }
        bytes.extend_from_slice(moves.as_flattened());
        let mut states = 0;
        for note in notes.iter().map(|&index| &intake.notes[index as usize]) {
            let end = bytes.len() + note.length;
            bytes.extend_from_slice(&note.bytes);
            bytes.truncate(end);
            states += u64::from(note.length == NOTE_HEAD + STATE_BYTES);
        }
        let ([gones, appears, moves], messages) =
            (counts.map(|it| it as u64), notes.len() as u64 - states);
        self.traffic =
            Traffic { gones, appears, moves, states, messages, bytes: bytes.len() as u64 };
    }
}

pub struct Post {
    pub traffic: Traffic,
    /// The reused buffer that each frame ends up in, as before a socket write.
    frame: Body,
    areas_hit: Vec<u32>,
    is_sampled: Vec<bool>,
    clients: BTreeMap<u32, Client>,
}

impl Post {
    pub fn new(game: &Game) -> Post {
        let players = 0..game.rules().workload.players;
        let clients: BTreeMap<_, _> =
            sample(players.clone()).map(|id| (id, Client::default())).collect();
        let is_sampled = players.map(|id| clients.contains_key(&id)).collect();
        let (traffic, frame, areas_hit) = Default::default();
        Post { traffic, frame, areas_hit, is_sampled, clients }
    }

    /// Sends news that is for this player alone.
    #[inline]
    pub fn send(&mut self, to: u32, news: &News, intake: &Intake) {
        self.frame.encode(news, intake);
        self.finish(to, intake);
    }

    /// Sends a copy of news that several players share.
    #[inline]
    pub fn send_copy(&mut self, to: u32, body: &Body, intake: &Intake) {
        self.frame.bytes.clone_from(&body.bytes);
        self.frame.traffic = body.traffic;
        self.finish(to, intake);
    }

    #[inline]
    fn finish(&mut self, to: u32, intake: &Intake) {
        if !intake.areas.is_empty() {
            self.add_areas(intake.positions[to as usize], intake);
        }
        if self.frame.bytes.len() > HEAD_BYTES {
            black_box(&self.frame.bytes);
            self.traffic += self.frame.traffic;
            if self.is_sampled[to as usize] {
                self.clients.entry(to).or_default().frame.clone_from(&self.frame.bytes);
            }
        }
    }

    fn add_areas(&mut self, pos: Pos, intake: &Intake) {
        let (near, mut hits) = (intake.areas_near(pos), 0);
        self.areas_hit.resize(intake.areas.len(), 0);
        for &index in near {
            let centre = intake.areas[index as usize].centre;
            // No branch: who is inside is unpredictable.
            self.areas_hit[hits] = index;
            hits += usize::from(
                (centre.x - pos.x).pow(2) + (centre.y - pos.y).pow(2) <= AREA_RADIUS.pow(2),
            );
        }
        let Body { bytes, traffic } = &mut self.frame;
        for &index in &self.areas_hit[..hits] {
            bytes.extend_from_slice(&intake.areas[index as usize].bytes);
        }
        traffic.messages += hits as u64;
        traffic.bytes = bytes.len() as u64;
    }

    /// Reads the sampled players' frames, and compares what they have with brute force.
    pub fn audit(&mut self, game: &Game) -> Result<(), String> {
        self.clients.iter_mut().try_for_each(|(&player, client)| client.check(game, player))
    }
}

//! Writes a `Frame` by hand. The FlatBuffers builder works back to front and cannot share bytes; this
//! writes front to back and puts `moves` last, so that a frame is its own head followed by a slice of
//! moves that were encoded once for everyone.

use flatbuffers::FlatBufferBuilder;

use super::generated::frame::{Enter, EnterArgs};
use crate::base::entity::{Mode, Reason};
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::motion::Motion;

/// Lays 32-bit words out as a wire struct of `N` bytes.
#[inline]
fn words<const W: usize, const N: usize>(words: [u32; W]) -> [u8; N] {
    const { assert!(4 * W == N) };
    let mut bytes = [0; N];
    for (chunk, word) in bytes.chunks_exact_mut(4).zip(words) {
        chunk.copy_from_slice(&word.to_le_bytes());
    }
    bytes
}

/// Whether a client that holds the entity at `held` can be told `motion` in 8 bytes.
#[inline]
pub(crate) fn is_short(held: Pos, motion: &Motion) -> bool {
    is_near(held, motion.pos) & (motion.speed < 4096) & (motion.mode_code() != Mode::Teleport as u8)
}

#[inline]
pub(crate) fn is_near(held: Pos, to: Pos) -> bool {
    (to.x - held.x + 512) as u32 | ((to.y - held.y + 512) as u32) < 1024
}

#[inline]
pub(crate) fn short_move(handle: u32, motion: &Motion) -> [u8; 8] {
    let how = motion.mode_code() | motion.face_code() << 2 | motion.dir_code() << 4;
    let (x, y) = (motion.pos.x as u32 & 1023, motion.pos.y as u32 & 1023);
    words([handle | u32::from(how) << 24, x | y << 10 | u32::from(motion.speed) << 20])
}

/// The fields that most frames lack.
#[derive(Default)]
struct Rare {
    long_moves: Vec<[u8; 16]>,
    appear_bytes: Vec<u8>,
    states: Vec<[u8; 8]>,
    state_bytes: Vec<u8>,
    messages: Vec<[u8; 8]>,
    message_bytes: Vec<u8>,
    checksum: Option<[u8; 4]>,
    reset: Option<[u8; 4]>,
    correction: Option<[u8; 12]>,
    speeds: Option<[u8; 4]>,
    /// A finished buffer with an `Enter` at its root. Offsets are relative, so it can be moved.
    enter: Vec<u8>,
    tiles: Vec<[u8; 12]>,
    hazards: Vec<[u8; 32]>,
    hazards_gone: Vec<[u8; 8]>,
}

/// One frame's contents, each already in its wire form.
#[derive(Default)]
pub(crate) struct Draft {
    gone: Vec<[u8; 4]>,
    appear: Vec<[u8; 24]>,
    moves: Vec<[u8; 8]>,
    has_rare: bool,
    rare: Rare,
    builder: FlatBufferBuilder<'static>,
}

/// A field of the table, in the schema's order.
#[derive(Clone, Copy)]
enum Field<'a> {
    Absent,
    Inline(&'a [u8]),
    /// The count, and the items in up to three pieces.
    Vector(usize, [&'a [u8]; 3]),
    Table(&'a [u8]),
}

impl<'a> Field<'a> {
    fn inline<const N: usize>(value: &'a Option<[u8; N]>) -> Field<'a> {
        value.as_ref().map_or(Field::Absent, |bytes| Field::Inline(bytes))
    }

    fn vector<const N: usize>(items: &'a [[u8; N]]) -> Field<'a> {
        Field::Vector(items.len(), [items.as_flattened(), &[], &[]])
    }

    fn size_in_table(self) -> usize {
        match self {
            Field::Absent | Field::Vector(0, _) | Field::Table([]) => 0,
            Field::Inline(bytes) => bytes.len(),
            Field::Vector(..) | Field::Table(_) => 4,
        }
    }
}

impl Draft {
    /// What a frame costs beyond its contents, near enough for a budget.
    const OVERHEAD: usize = 56;
    pub(crate) const MOVE_BYTES: usize = 8;

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.gone.clear();
        self.appear.clear();
        self.moves.clear();
        if std::mem::take(&mut self.has_rare) {
            self.clear_rare();
        }
    }

    fn clear_rare(&mut self) {
        let rare = &mut self.rare;
        for bytes in [
            &mut rare.appear_bytes,
            &mut rare.state_bytes,
            &mut rare.message_bytes,
            &mut rare.enter,
        ] {
            bytes.clear();
        }
        for list in [&mut rare.states, &mut rare.messages, &mut rare.hazards_gone] {
            list.clear();
        }
        rare.long_moves.clear();
        rare.tiles.clear();
        rare.hazards.clear();
        (rare.checksum, rare.reset, rare.correction, rare.speeds) = (None, None, None, None);
    }

    fn rare(&mut self) -> &mut Rare {
        self.has_rare = true;
        &mut self.rare
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_rare && self.gone.is_empty() && self.appear.is_empty() && self.moves.is_empty()
    }

    pub(crate) fn enters(&self) -> bool {
        !self.rare.enter.is_empty()
    }

    /// About what the view's part of the frame takes on the wire.
    pub(crate) fn size(&self) -> usize {
        let rare = &self.rare;
        Self::OVERHEAD
            + self.gone.as_flattened().len()
            + self.appear.as_flattened().len()
            + self.moves.as_flattened().len()
            + rare.long_moves.as_flattened().len()
            + rare.states.as_flattened().len()
            + rare.appear_bytes.len()
            + rare.state_bytes.len()
    }

    #[inline]
    pub(crate) fn gone(&mut self, handle: u32) {
        self.gone.push(handle.to_le_bytes());
    }

    #[inline]
    pub(crate) fn appear(&mut self, (id, handle, state): (u64, u32, &[u8]), motion: &Motion) {
        let Pos { x, y } = motion.pos;
        let rest = u32::from(motion.kind_code())
            | u32::from(motion.dir_code()) << 8
            | (state.len() as u32) << 16;
        let fields = [id as u32, (id >> 32) as u32, handle, x as u32, y as u32, rest];
        self.appear.push(words(fields));
        if !state.is_empty() {
            self.rare().appear_bytes.extend_from_slice(state);
        }
    }

    #[inline]
    pub(crate) fn short_move(&mut self, handle: u32, motion: &Motion) {
        self.moves.push(short_move(handle, motion));
    }

    #[inline]
    pub(crate) fn encoded_move(&mut self, record: [u8; 8]) {
        self.moves.push(record);
    }

    pub(crate) fn long_move(&mut self, handle: u32, motion: &Motion, mode_code: u8) {
        let heading = motion.dir_code() | motion.face_code() << 4;
        let how = u32::from(motion.speed) | u32::from(mode_code) << 16 | u32::from(heading) << 24;
        self.rare().long_moves.push(words([handle, motion.pos.x as u32, motion.pos.y as u32, how]));
    }

    pub(crate) fn state(&mut self, handle: u32, state: &[u8]) {
        let rare = self.rare();
        rare.states.push(words([handle, state.len() as u32]));
        rare.state_bytes.extend_from_slice(state);
    }

    pub(crate) fn message(&mut self, about: u32, bytes: &[u8]) {
        let rare = self.rare();
        rare.messages.push(words([about, bytes.len() as u32]));
        rare.message_bytes.extend_from_slice(bytes);
    }

    pub(crate) fn checksum(&mut self, sum: u32) {
        self.rare().checksum = Some(sum.to_le_bytes());
    }

    pub(crate) fn reset(&mut self, reset: u32) {
        self.rare().reset = Some(reset.to_le_bytes());
    }

    pub(crate) fn correction(&mut self, motion: &Motion, reason: Reason) {
        let why = u32::from(motion.dir_code()) | (reason as u32) << 8;
        self.rare().correction = Some(words([motion.pos.x as u32, motion.pos.y as u32, why]));
    }

    pub(crate) fn speeds(&mut self, walk: u16, run: u16) {
        self.rare().speeds = Some(words([u32::from(walk) | u32::from(run) << 16]));
    }

    pub(crate) fn tile(&mut self, tile: Tile, blocked: bool) {
        self.rare().tiles.push(words([tile.x as u32, tile.y as u32, u32::from(blocked)]));
    }

    pub(crate) fn hazard(&mut self, id: u64, look: u32, area: Rect, ends: u64) {
        let Rect { x, y, width, height } = area;
        let (id_low, id_high) = (id as u32, (id >> 32) as u32);
        let fields = [id_low, id_high, look, x as u32, y as u32, width, height, ends as u32];
        self.rare().hazards.push(words(fields));
    }

    pub(crate) fn hazard_gone(&mut self, id: u64) {
        self.rare().hazards_gone.push(id.to_le_bytes());
    }

    pub(crate) fn enter(&mut self, map: &str, state: &[u8], rest: EnterArgs<'static>) {
        let builder = &mut self.builder;
        builder.reset();
        let map = Some(builder.create_string(map));
        let state = (!state.is_empty()).then(|| builder.create_vector(state));
        let enter = Enter::create(builder, &EnterArgs { map, state, ..rest });
        builder.finish_minimal(enter);
        self.has_rare = true;
        self.rare.enter.extend_from_slice(builder.finished_data());
    }

    /// Appends the frame to `out`, all but the `shared` moves that must follow it.
    #[inline]
    pub(crate) fn write_head(&self, tick: u32, shared: usize, out: &mut Vec<u8>) {
        if self.has_rare {
            self.write_any(tick, shared, out);
        } else if self.is_empty() {
            write_moves_only(tick, shared, out);
        } else {
            self.write_usual(tick, shared, out);
        }
    }

    /// A table of `tick`, `moves`, `gone` and `appear`, and then those lists from last to first.
    fn write_usual(&self, tick: u32, shared: usize, out: &mut Vec<u8>) {
        let (appears, gones) = (self.appear.len() as u32, self.gone.len() as u32);
        let moves = (self.moves.len() + shared) as u32;
        // `appear` holds 64-bit ids, so its items start at 48, after a word of padding.
        let gone_at = 48 + 24 * appears;
        let moves_at = gone_at + 4 + 4 * gones;
        let size = moves_at + 8 * moves;
        let vtable = [12 | 20 << 16, 4 | 8 << 16, 12 | 16 << 16];
        let start: [u8; 48] = words([
            size,
            16,
            vtable[0],
            vtable[1],
            vtable[2],
            12,
            tick,
            moves_at - 28,
            gone_at - 32,
            8,
            0,
            appears,
        ]);
        out.extend_from_slice(&start);
        self.appear.iter().for_each(|appear| out.extend_from_slice(appear));
        out.extend_from_slice(&gones.to_le_bytes());
        self.gone.iter().for_each(|gone| out.extend_from_slice(gone));
        out.extend_from_slice(&moves.to_le_bytes());
        self.moves.iter().for_each(|record| out.extend_from_slice(record));
    }

    fn write_any(&self, tick: u32, shared: usize, out: &mut Vec<u8>) {
        let (rare, tick) = (&self.rare, tick.to_le_bytes());
        let payload = [&rare.appear_bytes[..], &rare.state_bytes, &rare.message_bytes];
        let fields = [
            Field::Inline(&tick),
            Field::Vector(self.moves.len() + shared, [self.moves.as_flattened(), &[], &[]]),
            Field::vector(&self.gone),
            Field::vector(&self.appear),
            Field::vector(&rare.long_moves),
            Field::Vector(payload.iter().map(|bytes| bytes.len()).sum(), payload),
            Field::vector(&rare.states),
            Field::vector(&rare.messages),
            Field::inline(&rare.checksum),
            Field::inline(&rare.reset),
            Field::inline(&rare.correction),
            Field::inline(&rare.speeds),
            Field::Table(&rare.enter),
            Field::vector(&rare.tiles),
            Field::vector(&rare.hazards),
            Field::vector(&rare.hazards_gone),
        ];
        write_table(&fields, 8 * shared, out);
    }
}

#[inline]
fn write_moves_only(tick: u32, shared: usize, out: &mut Vec<u8>) {
    let moves = shared as u32;
    let head: [u8; 32] = words([28 + 8 * moves, 12, 8 | 12 << 16, 4 | 8 << 16, 8, tick, 4, moves]);
    out.extend_from_slice(&head);
}

/// Writes a size-prefixed root table. What its fields point to follows it from the last field to the
/// first, so that `following` more bytes can be appended to the first vector.
fn write_table(fields: &[Field<'_>; 16], following: usize, out: &mut Vec<u8>) {
    let start = out.len();
    let put = |out: &mut Vec<u8>, at: usize, word: usize| {
        out[start + at..][..4].copy_from_slice(&(word as u32).to_le_bytes());
    };
    let pad = |out: &mut Vec<u8>, ahead: usize| {
        out.resize(start + (out.len() - start + ahead).next_multiple_of(8) - ahead, 0);
        out.len() - start
    };
    let mut vtable = [0; 18];
    let (mut entries, mut table_size) = (2, 4);
    for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.size_in_table() > 0) {
        vtable[2 + index] = table_size as u16;
        table_size += field.size_in_table();
        entries = (3 + index).next_multiple_of(2);
    }
    (vtable[0], vtable[1]) = (2 * entries as u16, table_size as u16);
    let table = 8 + 2 * entries;
    out.resize(start + 8, 0);
    out.extend(vtable[..entries].iter().flat_map(|entry| entry.to_le_bytes()));
    out.resize(start + table + table_size, 0);
    put(out, 4, table - 4);
    put(out, table, table - 8);
    for (field, &offset) in fields.iter().zip(&vtable[2..]).rev().filter(|(_, at)| **at > 0) {
        let at = table + usize::from(offset);
        match *field {
            Field::Absent => {}
            Field::Inline(bytes) => out[start + at..][..bytes.len()].copy_from_slice(bytes),
            Field::Vector(count, pieces) => {
                let target = pad(out, 4);
                put(out, at, target - at);
                out.extend_from_slice(&(count as u32).to_le_bytes());
                pieces.iter().for_each(|piece| out.extend_from_slice(piece));
            }
            Field::Table(buffer) => {
                let root = buffer.first_chunk().map_or(0, |root| u32::from_le_bytes(*root));
                let target = pad(out, buffer.len() % 8) + root as usize;
                put(out, at, target - at);
                out.extend_from_slice(buffer);
            }
        }
    }
    let size = out.len() - start - 4 + following;
    put(out, 0, size);
}

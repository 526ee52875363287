//! Where each part of a frame goes. `moves` comes last, so that a frame can end with a slice of moves
//! that were encoded once for everyone.

use std::ops::Range;

use super::additions::{POSE_BYTES, SLOT_NOTE_BYTES};
use super::contents::{APPEAR_BYTES, Draft, Extent};
use super::rope::Rope;
use crate::wire::batch::{Batch, FrameWriter, Span};
use crate::wire::record::words;

const MOST_FIELDS: usize = 32;

/// A field of the table, in the schema's order.
#[derive(Clone, Copy)]
enum Field<'a> {
    Absent,
    Inline(&'a [u8]),
    /// The count, and the items.
    Vector(usize, &'a [Rope]),
    Table(&'a [u8]),
}

impl<'a> Field<'a> {
    fn inline<const N: usize>(value: &'a Option<[u8; N]>) -> Field<'a> {
        value.as_ref().map_or(Field::Absent, |bytes| Field::Inline(bytes))
    }

    fn vector(items: &'a Rope, item_bytes: usize) -> Field<'a> {
        Field::Vector(items.len() / item_bytes, std::slice::from_ref(items))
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
    /// Adds the frame to `batch`. It ends with the batch's moves in the range `shared`.
    #[inline(always)]
    pub(crate) fn write(&self, shared: Range<usize>, batch: &mut Batch) -> Span {
        let (tick, moves) = (batch.tick as u32, (self.moves.len() / 8 + shared.len()) as u32);
        let mut out = batch.writer();
        match self.extent {
            Extent::Empty => write_moves_only(tick, moves, &mut out),
            Extent::Usual => self.write_usual(tick, moves, &mut out),
            Extent::Common => self.write_common(tick, moves, &mut out),
            Extent::Any => self.write_any(tick, moves, &mut out),
        }
        out.finish(shared, self.extent == Extent::Any && !self.rare.enter.is_empty())
    }

    /// A table of `tick`, `moves`, `gone` and `appear`, and then those lists from last to first.
    #[inline(always)]
    fn write_usual(&self, tick: u32, moves: u32, out: &mut FrameWriter<'_>) {
        let (appear, gone) = (&self.appear.own, &self.gone.own);
        // `appear` holds 64-bit ids, so its items start at 48, after a word of padding.
        let gone_at = 48 + appear.len() as u32;
        let moves_at = gone_at + 4 + gone.len() as u32;
        let (size, appears) = (moves_at + 8 * moves, (appear.len() / APPEAR_BYTES) as u32);
        let [a, b, c] = [12 | 20 << 16, 4 | 8 << 16, 12 | 16 << 16];
        out.put::<48>(words([
            size,
            16,
            a,
            b,
            c,
            12,
            tick,
            moves_at - 28,
            gone_at - 32,
            8,
            0,
            appears,
        ]));
        out.append(appear);
        out.put((gone.len() as u32 / 4).to_le_bytes());
        out.append(gone);
        out.put(moves.to_le_bytes());
        out.append(&self.moves.own);
    }

    /// Likewise with `payload`, `states` and `messages`.
    fn write_common(&self, tick: u32, moves: u32, out: &mut FrameWriter<'_>) {
        let [appear, gone, states, messages] =
            [&self.appear, &self.gone, &self.states, &self.messages].map(|it| it.len() as u32);
        let payload = self.payload.iter().map(Rope::len).sum::<usize>() as u32;
        let gone_at = 64 + appear;
        let states_at = gone_at + 4 + gone;
        let messages_at = states_at + 4 + states;
        let payload_at = messages_at + 4 + messages;
        let moves_at = payload_at + 4 + payload.next_multiple_of(4);
        out.put::<8>(words([moves_at + 8 * moves, 24]));
        out.put::<20>(words([20 | 32 << 16, 4 | 8 << 16, 12 | 16 << 16, 20 << 16, 24 | 28 << 16]));
        out.put::<20>(words([20, tick, moves_at - 36, gone_at - 40, 16]));
        out.put::<12>(words([payload_at - 48, states_at - 52, messages_at - 56]));
        write_list(appear / APPEAR_BYTES as u32, &self.appear, out);
        write_list(gone / 4, &self.gone, out);
        write_list(states / 8, &self.states, out);
        write_list(messages / 8, &self.messages, out);
        write_list(payload, &self.payload[0], out);
        self.payload[1].write(out);
        self.payload[2].write(out);
        out.pad((payload.next_multiple_of(4) - payload) as usize);
        write_list(moves, &self.moves, out);
    }

    fn write_any(&self, tick: u32, moves: u32, out: &mut FrameWriter<'_>) {
        let (rare, tick) = (&self.rare, tick.to_le_bytes());
        let added = &rare.additions;
        let poses = added.poses.iter().map(Rope::len).sum::<usize>() / POSE_BYTES;
        let fields = [
            Field::Inline(&tick),
            Field::Vector(moves as usize, std::slice::from_ref(&self.moves)),
            Field::vector(&self.gone, 4),
            Field::vector(&self.appear, APPEAR_BYTES),
            Field::vector(&rare.long_moves, 16),
            Field::Vector(self.payload.iter().map(Rope::len).sum(), &self.payload),
            Field::vector(&self.states, 8),
            Field::vector(&self.messages, 8),
            Field::inline(&rare.checksum),
            Field::inline(&rare.reset),
            Field::inline(&rare.correction),
            Field::inline(&rare.speeds),
            Field::Table(&rare.enter),
            Field::vector(&rare.tiles, 12),
            Field::vector(&rare.hazards, 32),
            Field::vector(&rare.hazards_gone, 8),
            // `ping`, `pong` and `close` come in control frames.
            Field::Absent,
            Field::Absent,
            Field::Absent,
            Field::vector(&rare.rides_ended, 4),
            Field::vector(&rare.rides, 20),
            Field::inline(&rare.asides.answered),
            Field::inline(&rare.asides.step_rules),
            Field::inline(&rare.asides.echo),
            Field::vector(&rare.asides.terrain, 1),
            Field::vector(&rare.asides.ticket, 1),
            Field::Vector(poses, &added.poses),
            Field::inline(&added.correction_pose),
            Field::vector(&added.slots, SLOT_NOTE_BYTES),
            Field::vector(&added.slot_payload, 1),
            Field::vector(&rare.projectiles_gone, 24),
            Field::vector(&rare.projectiles, Draft::PROJECTILE_BYTES),
        ];
        write_table(&fields, 8 * moves as usize - self.moves.len(), out);
    }
}

#[inline(always)]
fn write_list(count: u32, items: &Rope, out: &mut FrameWriter<'_>) {
    out.put(count.to_le_bytes());
    items.write(out);
}

#[inline(always)]
fn write_moves_only(tick: u32, moves: u32, out: &mut FrameWriter<'_>) {
    out.put::<32>(words([28 + 8 * moves, 12, 8 | 12 << 16, 4 | 8 << 16, 8, tick, 4, moves]));
}

/// Writes a size-prefixed root table. What its fields point to follows it from the last field to the
/// first, so that `following` more bytes can be appended to the first vector.
fn write_table(fields: &[Field<'_>], following: usize, out: &mut FrameWriter<'_>) {
    let word = |value: usize| (value as u32).to_le_bytes();
    let align = |out: &mut FrameWriter<'_>, ahead: usize| {
        out.pad((out.len() + ahead).next_multiple_of(8) - ahead - out.len());
        out.len()
    };
    let mut vtable = [0; 2 + MOST_FIELDS];
    let (mut entries, mut table_size) = (2, 4);
    for (index, field) in fields.iter().enumerate().filter(|(_, field)| field.size_in_table() > 0) {
        vtable[2 + index] = table_size as u16;
        table_size += field.size_in_table();
        entries = (3 + index).next_multiple_of(2);
    }
    (vtable[0], vtable[1]) = (2 * entries as u16, table_size as u16);
    let table = 8 + 2 * entries;
    out.put::<8>(words([0, table as u32 - 4]));
    vtable[..entries].iter().for_each(|entry| out.put(entry.to_le_bytes()));
    out.put(word(table - 8));
    out.copy(&[0; 8 * MOST_FIELDS][..table_size - 4]);
    for (field, &offset) in fields.iter().zip(&vtable[2..]).rev().filter(|(_, at)| **at > 0) {
        let at = table + usize::from(offset);
        match *field {
            Field::Absent => {}
            Field::Inline(bytes) => out.patch(at, bytes),
            Field::Vector(count, ropes) => {
                let target = align(out, 4);
                out.patch(at, &word(target - at));
                out.put(word(count));
                ropes.iter().for_each(|rope| rope.write(out));
            }
            Field::Table(buffer) => {
                let root = buffer.first_chunk().map_or(0, |root| u32::from_le_bytes(*root));
                let target = align(out, buffer.len() % 8) + root as usize;
                out.patch(at, &word(target - at));
                out.copy(buffer);
            }
        }
    }
    out.patch(0, &word(out.len() - 4 + following));
}

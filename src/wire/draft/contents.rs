//! What one frame says, each part already in its wire form.

use std::ops::Range;

use flatbuffers::FlatBufferBuilder;

use super::additions::Additions;
use super::asides::Asides;
use super::rope::Rope;
use crate::base::entity::Reason;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::motion::Motion;
use crate::base::projectile::{Ending, ProjectileId};
use crate::base::tile_class::TileClass;
use crate::sync::Place;
use crate::wire::batch::Batch;
use crate::wire::generated::frame::{Enter, EnterArgs, Projectile, ProjectileEnd, ProjectileGone};
use crate::wire::record::words;

pub(super) const APPEAR_BYTES: usize = 24;
const NOTE_BYTES: usize = 8;

/// Which fields a draft has used. The fewer, the quicker it is to clear and to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    #[default]
    Empty,
    /// Gones, appears and moves, all of its own.
    Usual,
    /// The game's bytes too, or bytes that it shares.
    Common,
    Any,
}

/// The fields that most frames lack.
#[derive(Default)]
pub(super) struct Rare {
    pub(super) long_moves: Rope,
    pub(super) tiles: Rope,
    pub(super) hazards: Rope,
    pub(super) hazards_gone: Rope,
    pub(super) rides_ended: Rope,
    pub(super) rides: Rope,
    pub(super) projectiles_gone: Rope,
    pub(super) projectiles: Rope,
    pub(super) checksum: Option<[u8; 4]>,
    pub(super) reset: Option<[u8; 4]>,
    pub(super) correction: Option<[u8; 12]>,
    pub(super) speeds: Option<[u8; 4]>,
    /// A finished buffer with an `Enter` at its root. Offsets are relative, so it can be moved.
    pub(super) enter: Vec<u8>,
    pub(super) asides: Asides,
    pub(super) additions: Additions,
    builder: FlatBufferBuilder<'static>,
}

impl Rare {
    fn ropes(&mut self) -> [&mut Rope; 8] {
        [
            &mut self.long_moves,
            &mut self.tiles,
            &mut self.hazards,
            &mut self.hazards_gone,
            &mut self.rides_ended,
            &mut self.rides,
            &mut self.projectiles_gone,
            &mut self.projectiles,
        ]
    }
}

#[derive(Default)]
pub(crate) struct Draft {
    pub(super) extent: Extent,
    /// Whether other drafts may refer to its bytes.
    is_stored: bool,
    pub(super) gone: Rope,
    pub(super) appear: Rope,
    pub(super) moves: Rope,
    pub(super) states: Rope,
    pub(super) messages: Rope,
    /// The bytes of the appears, of the states and of the messages.
    pub(super) payload: [Rope; 3],
    pub(super) rare: Rare,
    /// These are not written, and not included in another draft.
    pub(crate) asides: Vec<Aside>,
}

/// An entity with private slots that has appeared or changed. Many may share a draft, so each viewer
/// works out for itself what it may read of those.
#[derive(Clone, Copy)]
pub(crate) struct Aside {
    pub(crate) place: Place,
    pub(crate) handle: u32,
    pub(crate) group: u32,
}

/// A gone or an appear that one of a class's viewers must not get, by its handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Omitted {
    Gone(u32),
    Appear(u32),
}

impl Draft {
    /// What a frame costs beyond its contents, near enough for a budget.
    pub(crate) const OVERHEAD: usize = 56;
    pub(crate) const MOVE_BYTES: usize = 8;
    pub(crate) const PROJECTILE_BYTES: usize = 32;

    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.gone.own.truncate(0);
        self.appear.own.truncate(0);
        self.moves.own.truncate(0);
        self.asides.clear();
        let extent = std::mem::take(&mut self.extent);
        if extent >= Extent::Common {
            self.clear_the_rest(extent);
        }
    }

    fn clear_the_rest(&mut self, extent: Extent) {
        self.is_stored = false;
        for rope in self.ropes() {
            rope.clear();
        }
        if extent == Extent::Any {
            let rare = &mut self.rare;
            rare.ropes().into_iter().for_each(Rope::clear);
            rare.enter.clear();
            rare.asides.clear();
            rare.additions.clear();
            (rare.checksum, rare.reset, rare.correction, rare.speeds) = (None, None, None, None);
        }
    }

    #[inline]
    fn ropes(&mut self) -> [&mut Rope; 8] {
        let Draft { gone, appear, moves, states, messages, payload: [a, b, c], .. } = self;
        [gone, appear, moves, states, messages, a, b, c]
    }

    #[inline]
    fn uses(&mut self, extent: Extent) {
        self.extent = self.extent.max(extent);
    }

    fn rare(&mut self) -> &mut Rare {
        self.extent = Extent::Any;
        &mut self.rare
    }

    /// Something must be added to them.
    #[inline]
    pub(crate) fn additions(&mut self) -> &mut Additions {
        &mut self.rare().additions
    }

    /// The handles of its own gones.
    #[inline]
    pub(crate) fn gones(&self) -> impl Iterator<Item = u32> {
        self.gone.own.bytes().as_chunks().0.iter().copied().map(u32::from_le_bytes)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.extent == Extent::Empty
    }

    /// Like [`Draft::is_empty`], also for one that has included another and omitted all of it.
    #[inline]
    pub(crate) fn says_nothing(&self) -> bool {
        let rare = &self.rare;
        let has_rare = || {
            rare.reset.or(rare.speeds).is_some()
                || !rare.asides.is_empty()
                || rare.tiles.len() + rare.hazards.len() + rare.hazards_gone.len() > 0
                || rare.rides_ended.len() + rare.rides.len() > 0
        };
        self.moves.len() + self.messages.len() == 0 && self.size() == 0 && !has_rare()
    }

    /// What the view's part of the frame takes on the wire, without the overhead.
    pub(crate) fn size(&self) -> usize {
        let [appear_bytes, state_bytes, _] = &self.payload;
        let lists = [&self.gone, &self.appear, &self.moves, &self.rare.long_moves, &self.states];
        let flying = [&self.rare.projectiles_gone, &self.rare.projectiles];
        let added = if self.extent == Extent::Any { self.rare.additions.size() } else { 0 };
        lists
            .into_iter()
            .chain([appear_bytes, state_bytes])
            .chain(flying)
            .map(Rope::len)
            .sum::<usize>()
            + added
    }

    /// By how many entities it makes the view grow.
    pub(crate) fn growth(&self) -> i32 {
        (self.appear.len() / APPEAR_BYTES) as i32 - (self.gone.len() / 4) as i32
    }

    #[inline]
    pub(crate) fn gone(&mut self, handle: u32) {
        self.uses(Extent::Usual);
        self.gone.own.put(handle.to_le_bytes());
    }

    #[inline(always)]
    pub(crate) fn appear(
        &mut self,
        (id, handle): (u64, u32),
        motion: &Motion,
        state: &[u8],
        batch: &mut Batch,
    ) {
        let Pos { x, y } = motion.pos;
        let rest = u32::from(motion.kind_code())
            | u32::from(motion.dir_code()) << 8
            | (state.len() as u32) << 16;
        let fields = [id as u32, (id >> 32) as u32, handle, x as u32, y as u32, rest];
        self.uses(Extent::Usual);
        self.appear.own.put(words::<6, APPEAR_BYTES>(fields));
        if !state.is_empty() {
            self.uses(Extent::Common);
            self.payload[0].push_payload(state, batch);
        }
    }

    #[inline]
    pub(crate) fn short_move(&mut self, record: [u8; 8]) {
        self.uses(Extent::Usual);
        self.moves.own.put(record);
    }

    #[inline]
    pub(crate) fn short_moves(&mut self, records: &[[u8; 8]]) {
        self.uses(if records.is_empty() { Extent::Empty } else { Extent::Usual });
        self.moves.own.push(records.as_flattened());
    }

    /// Puts its short moves among the batch's, and says where.
    pub(crate) fn share_moves(&mut self, batch: &mut Batch) -> Range<usize> {
        let start = batch.moves.len();
        batch.moves.extend_from_slice(self.moves.own.bytes().as_chunks().0);
        self.moves.own.truncate(0);
        start..batch.moves.len()
    }

    pub(crate) fn long_move(&mut self, handle: u32, motion: &Motion, mode_code: u8) {
        let heading = motion.dir_code() | motion.face_code() << 4;
        let how = u32::from(motion.speed) | u32::from(mode_code) << 16 | u32::from(heading) << 24;
        let fields = [handle, motion.pos.x as u32, motion.pos.y as u32, how];
        self.rare().long_moves.own.put(words::<4, 16>(fields));
    }

    #[inline]
    pub(crate) fn state(&mut self, handle: u32, state: &[u8], batch: &mut Batch) {
        self.uses(Extent::Common);
        self.states.own.put(words::<2, NOTE_BYTES>([handle, state.len() as u32]));
        self.payload[1].push_payload(state, batch);
    }

    #[inline]
    pub(crate) fn message(&mut self, about: u32, bytes: &[u8], batch: &mut Batch) {
        self.uses(Extent::Common);
        self.messages.own.put(words::<2, NOTE_BYTES>([about, bytes.len() as u32]));
        self.payload[2].push_payload(bytes, batch);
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

    pub(crate) fn asides(&mut self) -> &mut Asides {
        &mut self.rare().asides
    }

    /// A tile in its wire form, for [`Draft::tiles`].
    pub(crate) fn tile(tile: Tile, class: TileClass) -> [u8; 12] {
        let what = u32::from(class != TileClass::Ground) | u32::from(class.special_code()) << 8;
        words([tile.x as u32, tile.y as u32, what])
    }

    pub(crate) fn tiles(&mut self, tiles: &[[u8; 12]], batch: &mut Batch) {
        if !tiles.is_empty() {
            self.rare().tiles.push_payload(tiles.as_flattened(), batch);
        }
    }

    pub(crate) fn hazard(&mut self, id: u64, look: u32, area: Rect, ends: u64) {
        let Rect { x, y, width, height } = area;
        let (id_low, id_high) = (id as u32, (id >> 32) as u32);
        let fields = [id_low, id_high, look, x as u32, y as u32, width, height, ends as u32];
        self.rare().hazards.own.put(words::<8, 32>(fields));
    }

    pub(crate) fn hazard_gone(&mut self, id: u64) {
        self.rare().hazards_gone.own.put(id.to_le_bytes());
    }

    /// By their handles.
    pub(crate) fn ride(&mut self, [rider, carrier]: [u32; 2], (dx, dy): (i32, i32), steers: bool) {
        let fields = [rider, carrier, dx as u32, dy as u32, steers.into()];
        self.rare().rides.own.put(words::<5, 20>(fields));
    }

    pub(crate) fn ride_ended(&mut self, rider: u32) {
        self.rare().rides_ended.own.put(rider.to_le_bytes());
    }

    pub(crate) fn projectile(&mut self, projectile: Projectile) {
        self.rare().projectiles.own.put(projectile.0);
    }

    /// Without an ending, it is only out of sight.
    pub(crate) fn projectile_gone(&mut self, id: ProjectileId, ending: Option<&Ending>) {
        let (Pos { x, y }, cause) = ending.map_or((Pos::default(), ProjectileEnd::Unseen), |it| {
            (it.pos, ProjectileEnd(it.cause as u8))
        });
        self.rare().projectiles_gone.own.put(ProjectileGone::new(id.0, x, y, cause).0);
    }

    pub(crate) fn enter(&mut self, map: &str, state: &[u8], rest: EnterArgs<'_>) {
        let Rare { builder, enter: finished, .. } = self.rare();
        builder.reset();
        let map = Some(builder.create_string(map));
        let state = (!state.is_empty()).then(|| builder.create_vector(state));
        let enter = Enter::create(builder, &EnterArgs { map, state, ..rest });
        builder.finish_minimal(enter);
        finished.extend_from_slice(builder.finished_data());
    }

    /// Adds what `class` says, but for its messages, its checksum and what is `omitted`. Long runs of
    /// its bytes are shared, so `class` must not change afterwards.
    #[inline]
    pub(crate) fn include(&mut self, class: &mut Draft, omitted: &[Omitted], batch: &mut Batch) {
        let len = class.gone.own.len() + class.appear.own.len() + class.moves.own.len();
        if class.extent <= Extent::Usual && omitted.is_empty() && len < 512 {
            self.uses(class.extent);
            self.gone.own.append(&class.gone.own);
            self.appear.own.append(&class.appear.own);
            return self.moves.own.append(&class.moves.own);
        }
        self.include_any(class, omitted, batch);
    }

    fn include_any(&mut self, class: &mut Draft, omitted: &[Omitted], batch: &mut Batch) {
        class.store(batch);
        self.uses(class.extent);
        if omitted.is_empty() {
            self.gone.extend(&class.gone);
            self.appear.extend(&class.appear);
            self.payload[0].extend(&class.payload[0]);
        } else {
            self.include_notices(class, omitted);
        }
        self.moves.extend(&class.moves);
        self.states.extend(&class.states);
        self.payload[1].extend(&class.payload[1]);
        if class.extent == Extent::Any {
            let pairs = self.rare.ropes().into_iter().zip(class.rare.ropes());
            pairs.for_each(|(own, shared)| own.extend(shared));
            self.include_additions(class, omitted);
        }
    }

    fn include_additions(&mut self, class: &mut Draft, omitted: &[Omitted]) {
        if omitted.is_empty() {
            return self.rare.additions.include(&mut class.rare.additions);
        }
        let appears = class.appear.own.bytes().as_chunks::<APPEAR_BYTES>().0.iter();
        let handles = appears.map(|it| u32::from_le_bytes([it[8], it[9], it[10], it[11]]));
        let is_omitted = |handle| omitted.contains(&Omitted::Appear(handle));
        self.rare.additions.include_but(&class.rare.additions, handles, is_omitted);
    }

    #[inline]
    fn store(&mut self, batch: &mut Batch) {
        if !self.is_empty() && !std::mem::replace(&mut self.is_stored, true) {
            self.uses(Extent::Common);
            self.ropes().into_iter().for_each(|rope| rope.store(batch));
            self.rare.ropes().into_iter().for_each(|rope| rope.store(batch));
            if self.extent == Extent::Any {
                self.rare.additions.ropes().into_iter().for_each(|rope| rope.store(batch));
            }
        }
    }

    fn include_notices(&mut self, class: &Draft, omitted: &[Omitted]) {
        let word =
            |bytes: &[u8], at: usize| u32::from_le_bytes(std::array::from_fn(|it| bytes[at + it]));
        let mut done = 0;
        for (at, gone) in (0..).step_by(4).zip(class.gone.own.bytes().as_chunks::<4>().0) {
            if omitted.contains(&Omitted::Gone(word(gone, 0))) {
                self.gone.extend_with(&class.gone, std::mem::replace(&mut done, at + 4)..at);
            }
        }
        self.gone.extend_with(&class.gone, done..class.gone.len());
        let (mut done, mut bytes_done, mut bytes_at) = (0, 0, 0);
        let appears = class.appear.own.bytes().as_chunks::<APPEAR_BYTES>().0;
        for (at, appear) in (0..).step_by(APPEAR_BYTES).zip(appears) {
            let bytes_end = bytes_at + (word(appear, 20) >> 16) as usize;
            if omitted.contains(&Omitted::Appear(word(appear, 8))) {
                self.appear.extend_with(&class.appear, done..at);
                self.payload[0].extend_with(&class.payload[0], bytes_done..bytes_at);
                (done, bytes_done) = (at + APPEAR_BYTES, bytes_end);
            }
            bytes_at = bytes_end;
        }
        self.appear.extend_with(&class.appear, done..class.appear.len());
        self.payload[0].extend_with(&class.payload[0], bytes_done..bytes_at);
    }

    /// Adds some of the messages of a `class` that was included: by their indexes, and their bytes.
    #[inline]
    pub(crate) fn include_messages(
        &mut self,
        class: &Draft,
        notes: Range<usize>,
        bytes: Range<usize>,
    ) {
        self.messages
            .extend_with(&class.messages, NOTE_BYTES * notes.start..NOTE_BYTES * notes.end);
        self.payload[2].extend_with(&class.payload[2], bytes);
    }
}

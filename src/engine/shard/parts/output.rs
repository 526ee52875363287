//! Makes the frames of a shard's players, and hands them to their outlets.

use super::burst::Burst;
use super::{Body, flag};
use crate::base::entity::Entity;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Member, Scene, Seen, State};
use crate::engine::metrics::RowLoad;
use crate::engine::movement::Speeds;
use crate::engine::shard::shared::{Instance, Outlets};
use crate::engine::view::{BlockFrame, Composer, Group, Me, PinMoves, Stage};
use crate::sync::{Pool, Shared};
use crate::wire::{Batch, Span};

const SERVED: u16 = flag::LINKED | flag::MUTED;
/// How many players ahead memory is prefetched.
const AHEAD: usize = 12;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) composer: Composer,
    /// The scene being read.
    pub(crate) next_scene: Scene,
    /// Someone may need a frame even if no shard has published.
    pub(crate) is_due: bool,
    pub(crate) doors_changed: bool,
    pub(crate) batches: Pool<Batch>,
    /// The last tick's, for a driver that takes the game's frames itself.
    pub(crate) kept: Option<Shared<Batch>>,
    pub(crate) ended: Vec<(u16, u64)>,
    /// The outlets that had no room.
    pub(crate) muted: Vec<u16>,
    /// By slot, up to the last that has pins.
    pub(crate) pin_moves: Vec<PinMoves>,
    pub(crate) has_new_watcher: bool,
    pub(crate) in_sight: Vec<(Entity, u32)>,
}

impl Output {
    pub(crate) fn end(&mut self, outlet: u16, address: u64) {
        self.ended.push((outlet, address));
    }

    pub(crate) fn note_muted(&mut self, outlet: u16) {
        if !self.muted.contains(&outlet) {
            self.muted.push(outlet);
        }
    }

    pub(crate) fn is_clear(&self) -> bool {
        self.ended.is_empty()
    }

    /// Whether it owes no one anything. A new one would then do in its place.
    pub(crate) fn is_idle(&self, outlets: &Outlets) -> bool {
        let is_closed = |&outlet: &u16| outlets.get(outlet).is_none_or(|it| it.is_closed());
        !self.is_due && !self.has_new_watcher && self.is_clear() && self.muted.iter().all(is_closed)
    }

    pub(crate) fn unmute(&mut self, outlets: &Outlets, bodies: &mut [Body]) {
        let has_room = |outlet: &mut u16| outlets.get(*outlet).is_some_and(|it| it.has_room());
        for outlet in self.muted.extract_if(.., has_room) {
            for body in bodies.iter_mut().filter(|it| it.is(flag::MUTED) && it.outlet == outlet) {
                body.flags = body.flags & !flag::MUTED | flag::OWN_FRAME;
                self.is_due = true;
            }
        }
    }

    /// The players of an outlet that has no room start afresh once it has: no queue grows, and no
    /// client holds a view with a frame missing.
    pub(crate) fn deliver(
        &mut self,
        batch: &Shared<Batch>,
        outlets: &Outlets,
        bodies: &mut [Body],
    ) {
        let last = batch.ended.iter().map(|&(outlet, _)| usize::from(outlet) + 1).max();
        for outlet in 0..batch.frames.len().max(last.unwrap_or(0)) as u16 {
            let ended = batch.ended.iter().filter(|it| it.0 == outlet);
            let has_news = !batch.addressed_to(outlet).is_empty() || ended.clone().next().is_some();
            let Some(inlet) = outlets.get(outlet).filter(|_| has_news) else { continue };
            if inlet.send(batch) {
                continue;
            }
            self.ended.extend(ended.filter(|_| !inlet.is_closed()));
            self.note_muted(outlet);
            for body in bodies.iter_mut().filter(|it| it.is(flag::LINKED) && it.outlet == outlet) {
                body.set(flag::MUTED, true);
                body.extra().viewer.restart();
            }
        }
    }

    /// Returns the bytes of all frames.
    pub(crate) fn compose(
        &mut self,
        (stage, instance, strip): (&Stage<'_>, &Instance, usize),
        (state, bodies): (&State, &mut [Body]),
        (batch, outlets): (&mut Batch, &Outlets),
    ) -> u64 {
        let mut burst = Burst::new(outlets);
        self.composer.begin_tick(stage, std::mem::take(&mut self.doors_changed));
        self.follow_pins(stage, strip, (state, bodies));
        let (composer, mut all_bytes) = (&mut self.composer, 0);
        for row in state.rows.iter().filter(|row| !row.cells.players.is_empty()) {
            let players = &row.cells.players[..];
            // Each player is at a random place in memory: its loads start well before they are needed.
            players.iter().take(AHEAD).for_each(|it| prefetch(&bodies[it.slot() as usize]));
            let (mut start, mut bytes, mut own_frames) = (0, 0, 0);
            for index in 0..composer.begin_row(stage, (row.index, players), batch) {
                let has_plain_viewer = |group: Group| {
                    players[start..group.end as usize]
                        .iter()
                        .any(|it| is_plain(&bodies[it.slot() as usize]))
                };
                let (group, shared) = composer.block(stage, index, has_plain_viewer, batch);
                let end = group.end as usize;
                for at in std::mem::replace(&mut start, end)..end {
                    prefetch_players(state, bodies, &players[at..]);
                    let slot = players[at].slot();
                    let Body { flags, outlet, address, .. } = bodies[slot as usize];
                    let pins = self.pin_moves.get(slot as usize).copied().unwrap_or_default();
                    let span = match (flags & (SERVED | flag::OWN_FRAME), shared) {
                        (flag::LINKED, BlockFrame::Shared(span)) if pins.is_empty() => span,
                        (flag::LINKED, BlockFrame::Nothing) if pins.is_empty() => continue,
                        (flag::LINKED, BlockFrame::Shared(_) | BlockFrame::Nothing) => {
                            composer.with_pins(stage, pins, batch)
                        }
                        (flags, _) if flags & SERVED != flag::LINKED => continue,
                        _ => {
                            if let Some(next) = players.get(at + 1) {
                                prefetch_lists(bodies, next.slot());
                            }
                            let player =
                                (Seen::new(state, strip, slot), &mut bodies[slot as usize]);
                            let (span, is_owed) = own_frame(
                                composer,
                                (stage, group),
                                player,
                                pins,
                                (batch, &mut burst),
                            );
                            self.is_due |= is_owed;
                            own_frames += 1;
                            let Some(span) = span else { continue };
                            span
                        }
                    };
                    bytes += span.bytes() as u64;
                    batch.address(outlet, address, span);
                }
            }
            let frames =
                RowLoad::SHARED_FRAME * players.len() as u64 + RowLoad::OWN_FRAME * own_frames;
            let work = frames + bytes / RowLoad::BYTES_PER_UNIT + composer.take_work();
            instance.count_work(row.index, work);
            all_bytes += bytes;
        }
        if !self.pin_moves.is_empty() {
            state
                .far_sighted
                .iter()
                .for_each(|&slot| self.pin_moves[slot as usize] = PinMoves::default());
        }
        all_bytes
    }

    fn follow_pins(
        &mut self,
        stage: &Stage<'_>,
        strip: usize,
        (state, bodies): (&State, &mut [Body]),
    ) {
        let slots = state.far_sighted.iter().max().map_or(0, |&last| last as usize + 1);
        self.pin_moves.resize(slots, PinMoves::default());
        for (at, &slot) in state.far_sighted.iter().enumerate() {
            if let Some(&[near, .., far]) = state.far_sighted.get(at + AHEAD / 3..at + AHEAD) {
                prefetch(state.profiles.at(far).traits());
                bodies[far as usize].extra.iter().for_each(|extra| prefetch(&extra.viewer));
                state.profiles.at(near).traits().pins.iter().take(4).for_each(prefetch);
                bodies[near as usize].extra.iter().for_each(|extra| extra.viewer.prefetch());
            }
            let body = &mut bodies[slot as usize];
            if is_plain(body) {
                let me = Seen::new(state, strip, slot);
                match self.composer.follow_pins(stage, me, &mut body.extra().viewer) {
                    Some(moves) => self.pin_moves[slot as usize] = moves,
                    None => body.set(flag::OWN_FRAME, true),
                }
            }
        }
    }
}

/// Whether it is sent frames, and its block's will do.
#[inline]
fn is_plain(body: &Body) -> bool {
    body.flags & (SERVED | flag::OWN_FRAME) == flag::LINKED
}

/// The frame of a player for whom its block's will not do, and whether more is owed to it.
#[inline]
fn own_frame(
    composer: &mut Composer,
    (stage, group): (&Stage<'_>, Group),
    (seen, body): (Seen<'_>, &mut Body),
    pins: PinMoves,
    (batch, burst): (&mut Batch, &mut Burst<'_>),
) -> (Option<Span>, bool) {
    let (speeds, outlet, extra) = (body.speeds, body.outlet, body.extra());
    let speeds = if extra.mover.rooted { Speeds::ROOTED } else { speeds };
    let me = Me { seen, reset: extra.mover.reset, speeds, pins };
    let (span, is_plain) = burst.pace(outlet, &mut extra.viewer, |viewer| {
        composer.own_frame(stage, group, (&me, viewer), batch)
    });
    let is_owed = extra.viewer.is_owed();
    body.set(flag::OWN_FRAME, !is_plain);
    (span, is_owed)
}

#[inline]
fn prefetch_players(state: &State, bodies: &[Body], coming: &[Member]) {
    if let Some(far) = coming.get(AHEAD) {
        prefetch(&bodies[far.slot() as usize]);
    }
    if let Some(slot) = coming.get(AHEAD / 3).map(|near| near.slot())
        && bodies[slot as usize].is(flag::OWN_FRAME)
        && let Some(extra) = &bodies[slot as usize].extra
    {
        prefetch(&extra.viewer);
        prefetch(&extra.mover.reset);
        prefetch(state.profiles.at(slot));
        prefetch(state.motions.at(slot));
    }
}

fn prefetch_lists(bodies: &[Body], slot: u32) {
    let body = &bodies[slot as usize];
    if let Some(extra) = body.extra.as_ref().filter(|_| body.is(flag::OWN_FRAME)) {
        extra.viewer.prefetch();
    }
}

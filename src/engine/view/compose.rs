//! Makes the frames of some of a shard's players, belt by belt.

use super::burst::Burst;
use super::listed::ListedFrames;
use super::mail::Mailbag;
use super::nearby::{Nearby, Reach};
use super::own;
use super::seat::{Key, Seat};
use super::shared::SharedFrames;
use super::stage::Stage;
use super::viewer::Viewer;
use crate::base::geom::Pos;
use crate::base::wants::Wants;
use crate::engine::cells::{Eye, Parts};
use crate::engine::metrics::RowLoad;
use crate::engine::sight::is_meant_for;
use crate::wire::{Batch, Draft};

/// A player that was despawned in this tick. It still gets what was sent to it before.
pub(crate) struct Leaver {
    pub(crate) id: u64,
    pub(crate) outlet: u16,
    pub(crate) address: u64,
    pub(crate) viewer: Box<Viewer>,
    /// Where it heard from.
    pub(crate) eye: Pos,
    pub(crate) sees: u32,
    /// The order of the first message that came too late for it.
    pub(crate) order: u64,
}

/// The working memory for making frames. It keeps nothing from one call to the next.
#[derive(Default)]
pub(crate) struct Composer {
    keys: Vec<Key>,
    /// Those of them that want the same.
    alike: Vec<Key>,
    nearby: Nearby,
    shared: SharedFrames,
    listed: ListedFrames,
}

impl Composer {
    /// Adds the frames of `seats` to `batch`, and tells `count_work` what each row took.
    pub(crate) fn compose(
        &mut self,
        stage: &Stage<'_>,
        (seats, burst): (&mut [Seat], &mut Burst<'_>),
        batch: &mut Batch,
        mut count_work: impl FnMut(i32, u64),
    ) {
        let mut keys = std::mem::take(&mut self.keys);
        if sort(stage, seats, &mut keys) == Wants::NONE {
            self.serve(stage, (&keys, seats, burst), batch, &mut count_work);
        } else {
            let wants_of = |seat: &Seat| seat.viewer.as_ref().map_or(Wants::NONE, |it| it.wants);
            let mut alike = std::mem::take(&mut self.alike);
            while let Some(wants) = keys.first().map(|key| wants_of(&seats[key.index()])) {
                alike.clear();
                alike.extend(keys.extract_if(.., |key| wants_of(&seats[key.index()]) == wants));
                self.serve(&stage.wanting(wants), (&alike, seats, burst), batch, &mut count_work);
            }
            self.alike = alike;
        }
        self.keys = keys;
    }

    /// `keys` are sorted, and their viewers want what the stage says.
    fn serve(
        &mut self,
        stage: &Stage<'_>,
        (keys, seats, burst): (&[Key], &mut [Seat], &mut Burst<'_>),
        batch: &mut Batch,
        count_work: &mut impl FnMut(i32, u64),
    ) {
        let grid = stage.now.grid;
        let mut lanes = keys.chunk_by(Key::shares_lane).peekable();
        while let Some(first) = lanes.peek() {
            let (row, reach) =
                (first[0].lens(grid).window.centre().row, Reach::of(first[0].lens(grid), grid));
            self.nearby.pick(stage, reach);
            self.shared.begin_belt(stage, &self.nearby);
            let (context, bytes_before, mut count) = ((stage, &self.nearby), batch.frame_bytes, 0);
            while let Some(lane) =
                lanes.next_if(|lane| Reach::of(lane[0].lens(grid), grid) == reach)
            {
                if stage.now.walls.is_some() {
                    self.listed.keys.extend_from_slice(lane);
                } else {
                    let rest = (&mut self.listed.keys, &mut *burst);
                    self.shared.serve_lane(context, (lane, seats), rest, batch);
                }
                count += lane.len() as u64;
            }
            if !self.listed.keys.is_empty() {
                self.listed.serve_belt(context, (seats, burst), batch);
            }
            let copying = (batch.frame_bytes - bytes_before) / RowLoad::BYTES_PER_UNIT;
            count_work(
                row,
                RowLoad::SHARED_FRAME * count
                    + copying
                    + self.shared.take_work()
                    + self.listed.take_work(),
            );
        }
    }

    /// Adds a frame that has only the messages that a despawned player was still due.
    #[cold]
    pub(crate) fn see_off(stage: &Stage<'_>, leaver: &Leaver, batch: &mut Batch) {
        let viewer = &*leaver.viewer;
        let own_mail = viewer.heard().map(|heard| Mailbag::since(&stage.now, heard));
        let mail = own_mail.as_ref().unwrap_or(&stage.progress.mail);
        let heard = mail
            .announced
            .iter()
            .filter(|it| viewer.knows_map && is_meant_for(it.layers, leaver.sees))
            .filter(|it| it.message.text.order < leaver.order && it.reaches(leaver.eye));
        let mut messages: Vec<_> =
            heard.map(|it| it.message).chain(own::inbox_of(viewer)).collect();
        if viewer.has_entered && !messages.is_empty() {
            messages.sort_unstable_by_key(|message| message.text.order);
            let mut draft = Draft::default();
            messages
                .iter()
                .for_each(|it| draft.message(it.about, mail.bytes(it, &viewer.inbox.bytes), batch));
            let span = draft.write(0..0, batch);
            batch.address(leaver.outlet, leaver.address, span);
        }
    }

    /// Call it every tick.
    pub(crate) fn tidy(&mut self, tick: u64) {
        self.listed.tidy(tick);
    }
}

/// Works out each seat's lens, and puts those that can share work together. Returns all that any of
/// them wants.
fn sort(stage: &Stage<'_>, seats: &mut [Seat], keys: &mut Vec<Key>) -> Wants {
    let (grid, mut wants) = (stage.now.grid, Wants::NONE);
    keys.clear();
    keys.extend(
        seats
            .iter()
            .enumerate()
            .map(|(index, seat)| Key::new(seat.block, grid.radius, 1, index, grid)),
    );
    // The seats come sorted by belt and column.
    let mut is_sorted = grid.belt_shift == 0;
    for (index, (seat, key)) in seats.iter_mut().zip(&mut *keys).enumerate() {
        let Some(viewer) = seat.viewer.as_deref_mut() else { continue };
        wants = wants | viewer.wants;
        let own = if viewer.is_resighted | viewer.has_eye {
            let me = stage.now.parts.at(seat.place);
            viewer.has_eye = me.profile().traits().eye != Eye::Own;
            viewer.is_lookout = me.profile().lookout().is_some();
            Key::of(stage.now.eye(me).1, index, grid)
        } else {
            viewer.prefetch_lists();
            Key::new(seat.block, viewer.lens.window.radius(), viewer.lens.sees, index, grid)
        };
        is_sorted &= std::mem::replace(key, own) == own;
    }
    if !is_sorted {
        keys.sort_unstable();
    }
    wants
}

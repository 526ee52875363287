//! Gives each viewer of a lane its class's frame, with whatever is its own.

use super::class::Class;
use super::follow::{self, Follower};
use super::lanes::Lanes;
use super::notices::{Look, Notices};
use crate::base::prefetch::prefetch;
use crate::base::wants::Wants;
use crate::engine::cells::{Parts, Seen};
use crate::engine::metrics::RowLoad;
use crate::engine::sight::Lens;
use crate::engine::view::burst::Burst;
use crate::engine::view::mail::Message;
use crate::engine::view::nearby::Nearby;
use crate::engine::view::own;
use crate::engine::view::pen::Pen;
use crate::engine::view::seat::{Key, Seat};
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::{Followed, Held, Hold, Viewer};
use crate::sync::Place;
use crate::wire::{Batch, Draft};

/// Where a viewer's frame comes from.
enum Served {
    ByClass,
    /// It has had one of its own, or needs none.
    Alone,
    ByList,
}

/// An outlet, and an address there.
type To = (u16, u64);

#[derive(Default)]
pub(crate) struct SharedFrames {
    notices: Notices,
    lanes: Lanes,
    class: Class,
    follower: Follower,
    /// What the viewer at hand adds.
    own: Draft,
    messages: Vec<Message>,
    /// The lane's viewers whose lenses have changed, each with its last one.
    moving: Vec<(u64, Lens, Key)>,
    own_frames: u64,
}

impl SharedFrames {
    pub(crate) fn begin_belt(&mut self, stage: &Stage<'_>, nearby: &Nearby) {
        self.notices.begin_belt();
        self.lanes.begin_belt(stage, nearby);
    }

    /// The work since the last call, beyond a shared frame for each viewer.
    pub(crate) fn take_work(&mut self) -> u64 {
        let compared = std::mem::take(&mut self.notices.compared) as u64;
        RowLoad::OWN_FRAME * std::mem::take(&mut self.own_frames) + RowLoad::COMPARISON * compared
    }

    /// The entries for a viewer that is about to hold exactly what it sees through `lens`.
    pub(crate) fn follow_afresh(
        stage: &Stage<'_>,
        who: (Seen<'_>, &[Place]),
        lens: Lens,
        followed: &mut Vec<Followed>,
    ) {
        follow::follow_afresh(stage, who, lens, followed);
    }

    /// Serves the seats of `lane`, and adds those that need a list to `listed`.
    #[inline(never)]
    pub(crate) fn serve_lane(
        &mut self,
        context: (&Stage<'_>, &Nearby),
        (lane, seats): (&[Key], &mut [Seat]),
        (listed, burst): (&mut Vec<Key>, &mut Burst<'_>),
        batch: &mut Batch,
    ) {
        let grid = context.0.now.grid;
        self.lanes.begin_lane(lane[0].lens(grid), lane[lane.len() - 1].lens(grid), lane.len());
        if context.1.mail.has_areas() {
            // Whether a player hears one depends on where it stands.
            lane.iter()
                .for_each(|key| prefetch(context.0.now.parts.at(seats[key.index()].place).motion));
        }
        let mut made = u64::MAX;
        for &key in lane {
            let seat = &mut seats[key.index()];
            if let Some(viewer) = seat.viewer.as_deref() {
                if viewer.held != Held::Lens
                    && (viewer.held == Held::List || viewer.heard().is_some())
                    || viewer.is_limited && viewer.limits.paused
                    || viewer.is_lookout
                {
                    listed.push(key);
                    continue;
                }
                let old = if viewer.held == Held::Nothing { Lens::BLIND } else { viewer.lens };
                if old != key.lens(grid) {
                    self.moving.push((key.class(), old, key));
                    continue;
                }
            }
            if std::mem::replace(&mut made, key.class()) != key.class() {
                self.class.make(
                    context,
                    (None, key.lens(grid)),
                    (&mut self.notices, &mut self.lanes),
                    batch,
                );
            }
            self.serve(context.0, (key, seat), listed, batch);
        }
        if !self.moving.is_empty() {
            self.serve_moving(context, seats, (listed, burst), batch);
        }
    }

    #[inline(never)]
    fn serve_moving(
        &mut self,
        context: (&Stage<'_>, &Nearby),
        seats: &mut [Seat],
        (listed, burst): (&mut Vec<Key>, &mut Burst<'_>),
        batch: &mut Batch,
    ) {
        let grid = context.0.now.grid;
        let mut moving = std::mem::take(&mut self.moving);
        moving.sort_unstable();
        for class in moving.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let lenses = (Some(class[0].1), class[0].2.lens(grid));
            self.class.make(context, lenses, (&mut self.notices, &mut self.lanes), batch);
            self.own_frames += 1;
            for &(_, _, key) in class {
                let (seat, bytes_before) = (&mut seats[key.index()], batch.frame_bytes);
                if seat.viewer.as_ref().is_some_and(|viewer| burst.defers(seat.outlet, viewer)) {
                    listed.push(key);
                    continue;
                }
                let is_whole =
                    seat.viewer.as_ref().is_some_and(|viewer| viewer.may_need_whole_view());
                self.serve(context.0, (key, seat), listed, batch);
                burst.count(if is_whole { batch.frame_bytes - bytes_before } else { 0 });
            }
        }
        moving.clear();
        self.moving = moving;
    }

    #[inline(always)]
    fn serve(
        &mut self,
        stage: &Stage<'_>,
        (key, seat): (Key, &mut Seat),
        listed: &mut Vec<Key>,
        batch: &mut Batch,
    ) {
        let to = (seat.outlet, seat.address);
        let served = match seat.viewer.as_deref_mut() {
            None if self.class.earshot.is_empty() => Served::ByClass,
            None => self.serve_plain(stage, (seat.place, to), batch),
            Some(viewer)
                if self.is_content(viewer) && !self.confides(stage, seat.place, viewer) =>
            {
                viewer.lens = self.class.look.new;
                Served::ByClass
            }
            Some(viewer) => {
                self.serve_viewer(stage, (seat.place, to), viewer, batch).unwrap_or(Served::ByList)
            }
        };
        match served {
            Served::ByClass => self.class.send(stage, to, batch),
            Served::Alone => {}
            Served::ByList => listed.push(key),
        }
    }

    /// Whether a viewer differs from a plain one only in its lens.
    #[inline(always)]
    fn is_content(&self, viewer: &Viewer) -> bool {
        viewer.followed.is_empty()
            & self.class.earshot.is_empty()
            & !(viewer.is_resighted | viewer.is_limited | viewer.has_news)
    }

    /// Whether its class's frame bears on the private slots that a viewer holds.
    #[inline(always)]
    fn confides(&self, stage: &Stage<'_>, place: Place, viewer: &Viewer) -> bool {
        stage.wants.contains(Wants::SLOTS) && viewer.confided.minds(place, &self.class.draft)
    }

    /// Whether anything does, for a viewer whose own draft has its notices.
    fn has_private_news(&self, stage: &Stage<'_>, place: Place, viewer: &Viewer) -> bool {
        let (me, confided) = (|| stage.now.parts.at(place), &viewer.confided);
        self.confides(stage, place, viewer)
            || confided.minds(place, &self.own)
            || viewer.is_resighted && confided.is_regrouped(me())
            || viewer.held == Held::Nothing && me().slots().has_private()
    }

    fn confide(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &mut Viewer, batch: &mut Batch) {
        let (class, followed) = (&self.class, &viewer.followed);
        viewer.confided.tell(
            (stage, me),
            Some((&class.draft, &self.follower.omitted)),
            |visit| {
                stage.now.for_each_shown(class.look.new, &mut *visit);
                let beyond = followed.iter().filter(|it| it.hold == Hold::Beyond);
                beyond.for_each(|it| visit(stage.now.parts.at(it.place)));
            },
            &mut Pen::new(stage, &mut self.own, batch),
        );
    }

    fn serve_plain(
        &mut self,
        stage: &Stage<'_>,
        (place, to): (Place, To),
        batch: &mut Batch,
    ) -> Served {
        self.messages.clear();
        self.class.earshot.listen(stage.now.parts.at(place).motion.pos, &mut self.messages);
        if self.messages.is_empty() {
            return Served::ByClass;
        }
        self.own.clear();
        self.follower.clear();
        self.merge(stage, (&[], &[]), to, batch);
        Served::Alone
    }

    /// None if it needs a list, and then it holds what it held before.
    fn serve_viewer(
        &mut self,
        stage: &Stage<'_>,
        (place, to): (Place, To),
        viewer: &mut Viewer,
        batch: &mut Batch,
    ) -> Option<Served> {
        let (Look { old, new }, me) = (self.class.look, || stage.now.parts.at(place));
        self.own.clear();
        self.messages.clear();
        if viewer.is_resighted {
            follow::refresh(stage, me(), old, &mut viewer.followed)?;
        }
        let followed = viewer.followed.iter().map(|it| it.handle);
        if stage.wants.contains(Wants::RIDES)
            && stage.progress.rides.reach_beyond([old, new], followed)
        {
            return None;
        }
        let (who, pen) = (
            (place, &viewer.followed[..], viewer.is_resighted),
            &mut Pen::new(stage, &mut self.own, batch),
        );
        self.follower.follow((stage, &self.class), who, pen, &mut self.messages)?;
        let confides =
            stage.wants.contains(Wants::SLOTS) && self.has_private_news(stage, place, viewer);
        if viewer.is_limited {
            // Only a list can count them against a budget.
            (!confides || viewer.limits.bytes().is_none()).then_some(())?;
            viewer.shown = self.check_limits(viewer)?;
        }
        let resighted = std::mem::take(&mut viewer.is_resighted).then(|| me().profile().handle);
        self.follower.commit(&mut viewer.followed, resighted);
        if !self.class.earshot.is_empty() {
            self.class.earshot.listen(own::eye_of(stage, place, viewer), &mut self.messages);
        }
        let has_news = std::mem::take(&mut viewer.has_news);
        if has_news {
            let pen = &mut Pen::new(stage, &mut self.own, batch);
            own::tell_news(stage, (me(), viewer), pen, &mut self.messages);
        }
        if confides {
            self.confide(stage, me(), viewer, batch);
        }
        (viewer.held, viewer.lens) = (Held::Lens, new);
        let has_own_sum =
            self.class.is_checked && !self.class.is_silent && !viewer.followed.is_empty();
        if self.own.is_empty()
            && self.messages.is_empty()
            && self.follower.omitted.is_empty()
            && !has_own_sum
        {
            return Some(Served::ByClass);
        }
        self.messages.sort_unstable_by_key(|message| message.text.order);
        let inbox = if has_news { &viewer.inbox.bytes[..] } else { &[] };
        self.merge(stage, (&viewer.followed, inbox), to, batch);
        if has_news {
            viewer.inbox.clear();
        }
        Some(Served::Alone)
    }

    /// How many the lens shows, if the viewer's limits leave nothing out of its frame.
    fn check_limits(&self, viewer: &Viewer) -> Option<i32> {
        let (class, limits) = (&self.class, &viewer.limits);
        let shown = class.draft.growth() + if viewer.held == Held::Lens { viewer.shown } else { 0 };
        let others =
            || (shown as usize + self.follower.count_beyond(&viewer.followed)).saturating_sub(1);
        let size = || {
            Draft::OVERHEAD
                + class.draft.size()
                + self.own.size()
                + Draft::MOVE_BYTES * class.moves.len()
        };
        let fits = limits.room().is_none_or(|room| others() <= room)
            && limits.bytes().is_none_or(|budget| size() <= budget as usize);
        fits.then_some(shown)
    }

    /// The class's frame, with the viewer's own draft and messages.
    fn merge(
        &mut self,
        stage: &Stage<'_>,
        (followed, inbox): (&[Followed], &[u8]),
        (outlet, address): To,
        batch: &mut Batch,
    ) {
        self.own.include(&mut self.class.draft, &self.follower.omitted, batch);
        if !(self.messages.is_empty() && stage.progress.mail.is_empty()) {
            self.class.merge_messages(
                stage,
                (&self.messages, inbox),
                &mut Pen::new(stage, &mut self.own, batch),
            );
        }
        if self.class.moves.is_empty() && self.own.says_nothing() {
            return;
        }
        if self.class.is_checked {
            let beyond = followed.iter().filter(|it| it.hold == Hold::Beyond);
            let terms = beyond.map(|it| Told::of(stage.now.parts.at(it.place)).checksum_term());
            self.own.checksum(terms.fold(self.class.sum(stage), u32::wrapping_add));
        }
        self.own_frames += 1;
        let span = self.own.write(self.class.moves.clone(), batch);
        batch.address(outlet, address, span);
    }
}

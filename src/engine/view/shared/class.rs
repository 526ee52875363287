//! The frame that all the viewers of one class share.

use std::ops::Range;

use super::earshot::Earshot;
use super::lanes::Lanes;
use super::notices::{Look, Notices};
use crate::base::projectile::ProjectileId;
use crate::base::wants::Wants;
use crate::engine::sight::Lens;
use crate::engine::view::mail::Message;
use crate::engine::view::nearby::Nearby;
use crate::engine::view::pen::Pen;
use crate::engine::view::rides::{self, Link};
use crate::engine::view::stage::Stage;
use crate::wire::{self, Batch, Draft, Span};

#[derive(Default)]
pub(super) struct Class {
    pub(super) look: Look,
    pub(super) draft: Draft,
    /// The batch's moves that it sees.
    pub(super) moves: Range<usize>,
    /// Whether those are the snapshots' own, and so cover entities that have only just appeared.
    pub(super) has_shared_moves: bool,
    /// Those that all its viewers get, in the order sent.
    messages: Vec<Message>,
    /// Where the bytes of each of those begin in the draft, and where the last ones end.
    starts: Vec<usize>,
    pub(super) earshot: Earshot,
    pub(super) is_silent: bool,
    pub(super) is_checked: bool,
    /// Room for the rides that the old lens showed, and those that the new one does.
    rides: [Vec<Link>; 2],
    /// Likewise for projectiles.
    projectiles: (Vec<ProjectileId>, Vec<u32>),
    sum: Option<u32>,
    span: Option<Span>,
}

impl Class {
    /// `old` is the last lens, if that was another.
    #[inline(always)]
    pub(super) fn make(
        &mut self,
        (stage, nearby): (&Stage<'_>, &Nearby),
        (old, new): (Option<Lens>, Lens),
        (notices, lanes): (&mut Notices, &mut Lanes),
        batch: &mut Batch,
    ) {
        self.draft.clear();
        (self.look, self.span, self.sum) = (Look { old: old.unwrap_or(new), new }, None, None);
        let pen = &mut Pen::new(stage, &mut self.draft, batch);
        self.has_shared_moves = match old {
            None => notices.tell_still(stage, nearby, new, pen),
            Some(_) => notices.tell(stage, nearby, &self.look, pen),
        };
        self.moves = if self.has_shared_moves {
            lanes.moves(stage, nearby, new, batch)
        } else {
            self.draft.share_moves(batch)
        };
        if stage.tells_poses() && self.has_shared_moves && !self.moves.is_empty() {
            lanes.tell_poses(stage, new, &mut self.draft);
        }
        if nearby.has_ground_changed || old.is_some() {
            self.tell_ground(stage, nearby, batch);
        }
        if stage.wants.contains(Wants::RIDES) {
            self.tell_rides(stage, nearby);
        }
        if stage.wants.contains(Wants::PROJECTILES) {
            self.tell_projectiles(stage);
        }
        self.messages.clear();
        self.earshot.areas.clear();
        if !stage.progress.mail.is_empty() {
            self.tell_mail(stage, nearby, batch);
        }
        self.is_silent = self.draft.is_empty() & self.moves.is_empty();
        self.is_checked = nearby.is_checksum_due(stage, new);
    }

    fn tell_ground(&mut self, stage: &Stage<'_>, nearby: &Nearby, batch: &mut Batch) {
        let (ground, Look { old, new }) = (&stage.progress.ground, self.look);
        ground.tell_doors(
            if old == Lens::BLIND { usize::MAX } else { ground.new_doors },
            &mut self.draft,
            batch,
        );
        for hazard in if nearby.reach.serves(old) { &nearby.hazards } else { &ground.hazards } {
            let is_held = hazard.was.is_some_and(|it| it.is_in(old));
            hazard.tell(is_held, new, &mut self.draft);
        }
    }

    fn tell_rides(&mut self, stage: &Stage<'_>, nearby: &Nearby) {
        let (Look { old, new }, [held, due]) = (self.look, &mut self.rides);
        if old == new {
            return nearby.rides.iter().for_each(|it| it.tell(new, &mut self.draft));
        }
        rides::list_shown(&stage.facts.survey(stage.before), old, held);
        rides::list_shown(&stage.now, new, due);
        rides::tell_difference(held, due, &mut self.draft);
    }

    fn tell_projectiles(&mut self, stage: &Stage<'_>) {
        let (Look { old, new }, (held, shown)) = (self.look, &mut self.projectiles);
        let outlook = stage.facts.outlook(stage.picture, new);
        if old == new {
            return stage.progress.projectiles.tell(&outlook, &mut self.draft);
        }
        stage.facts.outlook(stage.before, old).list_shown(held);
        outlook.catch_up((held, usize::MAX), shown, &mut self.draft);
    }

    fn tell_mail(&mut self, stage: &Stage<'_>, nearby: &Nearby, batch: &mut Batch) {
        let (mail, Look { old, new }, found) =
            (&stage.progress.mail, self.look, &mut self.messages);
        nearby.mail.find_letters(new, found);
        nearby.mail.find_last_words(mail, (nearby.reach, old), found);
        nearby.mail.find_announced(new, stage.now.grid, found, &mut self.earshot.areas);
        self.earshot.prepare();
        found.sort_unstable_by_key(|message| message.text.order);
        self.starts.clear();
        let mut end = 0;
        for message in found {
            let bytes = mail.bytes(message, &[]);
            self.draft.message(message.about, bytes, batch);
            self.starts.push(end);
            end += bytes.len();
        }
        self.starts.push(end);
    }

    /// The checksum of what the lens shows. It comes from the scene, and so checks the notices.
    #[cold]
    pub(super) fn sum(&mut self, stage: &Stage<'_>) -> u32 {
        *self.sum.get_or_insert_with(|| {
            let mut sum = 0u32;
            stage.now.for_each_shown(self.look.new, |seen| {
                sum = sum.wrapping_add(wire::checksum_term(seen.profile().handle, seen.motion.pos));
            });
            sum
        })
    }

    /// Gives the frame to a viewer that has nothing of its own.
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        stage: &Stage<'_>,
        (outlet, address): (u16, u64),
        batch: &mut Batch,
    ) {
        if let Some(span) = self.span {
            batch.address(outlet, address, span);
        } else if !self.is_silent {
            if self.is_checked {
                let sum = self.sum(stage);
                self.draft.checksum(sum);
            }
            let span = self.draft.write(self.moves.clone(), batch);
            self.span = Some(span);
            batch.address(outlet, address, span);
        }
    }

    /// Adds the class's messages and a viewer's `own`, which are sorted, to a draft that has included
    /// the class's.
    #[inline]
    pub(super) fn merge_messages(
        &self,
        stage: &Stage<'_>,
        (own, inbox): (&[Message], &[u8]),
        pen: &mut Pen<'_>,
    ) {
        let (mut done, count) = (0, self.messages.len());
        let include = |draft: &mut Draft, done: &mut usize, end: usize| {
            if *done < end {
                draft.include_messages(
                    &self.draft,
                    *done..end,
                    self.starts[*done]..self.starts[end],
                );
                *done = end;
            }
        };
        for message in own {
            let is_earlier = |it: &Message| it.text.order < message.text.order;
            if self.messages.get(done).is_some_and(is_earlier) {
                let end = done + self.messages[done..].partition_point(is_earlier);
                include(pen.draft, &mut done, end);
            }
            pen.draft.message(message.about, stage.progress.mail.bytes(message, inbox), pen.batch);
        }
        include(pen.draft, &mut done, count);
    }
}

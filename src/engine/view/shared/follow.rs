//! What a viewer holds beyond its lens: its pins, and its own player while that is hidden from it.
//!
//! Its class tells of whomever the lens shows. The viewer tells of the rest itself, and leaves out the
//! class's gone or appear for one that only passes from the one to the other.

use super::class::Class;
use super::notices::Look;
use crate::base::entity::Entity;
use crate::engine::cells::{Parts, Seen, Touches, news};
use crate::engine::sight::{Lens, is_pinnable};
use crate::engine::view::mail::Message;
use crate::engine::view::pen::Pen;
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::{Followed, Hold};
use crate::sync::Place;
use crate::wire::{self, Omitted};

#[derive(Default)]
pub(super) struct Follower {
    pub(super) omitted: Vec<Omitted>,
    /// The entries that change if the frame is used.
    updates: Vec<(usize, Followed)>,
}

/// The list of a viewer that is about to hold exactly what it sees through `lens`, and those of its
/// pins that are at `pinned`, in their order.
///
/// It does not look for them again. Routes go on changing while a frame is made, so a thread that
/// stalled in between could fail to find one that the frame has, and the client would hold it for good.
pub(super) fn follow_afresh(
    stage: &Stage<'_>,
    (me, pinned): (Seen<'_>, &[Place]),
    lens: Lens,
    followed: &mut Vec<Followed>,
) {
    let mut held = pinned.iter().chain([&me.place]).map(|&it| stage.now.parts.at(it)).peekable();
    followed.extend(wanted_by(me).map(|entity| {
        let found = held.next_if(|it| it.profile().is(entity));
        let hold = |it: Seen<'_>| {
            if lens.shows(it.spot(stage.now.grid)) { Hold::Shown } else { Hold::Beyond }
        };
        entry(entity, found.map(|it| (it, hold(it))))
    }));
    drop_unneeded(followed, me.profile().handle);
}

fn wanted_by(me: Seen<'_>) -> impl Iterator<Item = Entity> {
    me.profile().traits().pins.iter().copied().chain([me.profile().entity()])
}

fn entry(entity: Entity, held: Option<(Seen<'_>, Hold)>) -> Followed {
    let (life, place, hold) = match held {
        Some((seen, hold)) => (seen.profile().life, seen.place, hold),
        None => (entity.generation << 8, Place::default(), Hold::No),
    };
    Followed { handle: entity.handle, life, place, hold, is_wanted: true }
}

fn entity_of(followed: &Followed) -> Entity {
    Entity { id: 0, handle: followed.handle, generation: followed.life >> 8 }
}

/// A player that its own lens shows is one of the class's, until its layers or its eye change.
fn drop_unneeded(followed: &mut Vec<Followed>, own: u32) {
    followed.retain(|it| it.is_wanted && (it.handle, it.hold) != (own, Hold::Shown));
}

/// Gives each pin, and the player, an entry that says how the client holds it so far. None if that
/// cannot be known.
pub(super) fn refresh(
    stage: &Stage<'_>,
    me: Seen<'_>,
    old: Lens,
    followed: &mut Vec<Followed>,
) -> Option<()> {
    let (before, known) = (stage.facts.survey(stage.before), followed.len());
    followed.iter_mut().for_each(|it| it.is_wanted = false);
    for entity in wanted_by(me) {
        match followed[..known].iter_mut().find(|it| entity_of(it) == Entity { id: 0, ..entity }) {
            Some(known) => known.is_wanted = true,
            None if old == Lens::BLIND => followed.push(entry(entity, None)),
            None => {
                let held = before.find(entity);
                if held.is_none() && stage.now.find(entity).is_some() {
                    return None;
                }
                let shown = held.filter(|it| old.shows(it.spot(before.grid)));
                followed.push(entry(entity, shown.map(|it| (it, Hold::Shown))));
            }
        }
    }
    Some(())
}

impl Follower {
    /// Tells of those that the class does not. None if that takes a list.
    #[inline]
    pub(super) fn follow(
        &mut self,
        (stage, class): (&Stage<'_>, &Class),
        (me, followed, is_resighted): (Place, &[Followed], bool),
        pen: &mut Pen<'_>,
        messages: &mut Vec<Message>,
    ) -> Option<()> {
        let (scene, is_steady) =
            (stage.now.parts, !is_resighted && class.look.old == class.look.new);
        self.clear();
        for (index, it) in followed.iter().enumerate() {
            let touches = if it.hold == Hold::No {
                Touches::OTHER
            } else {
                stage.progress.touches(scene, it.place)
            };
            if !is_steady || touches >= Touches::OTHER {
                let next = self.follow_one((stage, class), (me, *it, touches), pen, messages)?;
                self.updates.push((index, next));
            } else if (touches == Touches::MOVED) & (it.hold == Hold::Beyond) {
                let seen = scene.at(it.place);
                pen.step(wire::short_move(it.handle, seen.motion), || seen.pose());
            }
        }
        Some(())
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.omitted.clear();
        self.updates.clear();
    }

    fn follow_one(
        &mut self,
        (stage, class): (&Stage<'_>, &Class),
        (me, old, touches): (Place, Followed, u8),
        pen: &mut Pen<'_>,
        messages: &mut Vec<Message>,
    ) -> Option<Followed> {
        let (scene, Look { new: lens, .. }, handle) = (stage.now.parts, class.look, old.handle);
        let found = if touches < Touches::OTHER {
            Some(scene.at(old.place))
        } else {
            stage.now.find(entity_of(&old))
        };
        let held = found.and_then(|seen| match () {
            () if lens.shows(seen.spot(stage.now.grid)) => Some((seen, Hold::Shown)),
            () if old.is_wanted && (seen.place == me || is_pinnable(seen.profile())) => {
                Some((seen, Hold::Beyond))
            }
            () => None,
        });
        let new = Followed { is_wanted: old.is_wanted, ..entry(entity_of(&old), held) };
        let stays = held.filter(|_| old.hold != Hold::No && old.life == new.life);
        match (stays, held) {
            (Some((_, Hold::Shown)), _) if old.hold == Hold::Shown => {}
            (Some((seen, hold)), _) => {
                let told = Told::before(stage.before.scene.at(old.place), seen);
                let mut what = told.news(seen);
                if hold == Hold::Shown {
                    self.omitted.push(Omitted::Appear(handle));
                    let touches = stage.progress.published_touches(scene, seen.place);
                    if class.has_shared_moves && touches & Touches::MOVED != 0 {
                        // Its move is among the class's, and must be all that the client lacks.
                        (what & news::LONG_MOVE == 0).then_some(())?;
                        what &= !news::SHORT_MOVE;
                    }
                } else if old.hold == Hold::Shown {
                    self.omitted.push(Omitted::Gone(handle));
                }
                pen.update_from(told, seen, what);
            }
            // `enter` tells of the player itself.
            (None, Some((seen, _))) if seen.place == me => {
                self.omitted.push(Omitted::Appear(handle))
            }
            (None, _) => {
                if old.hold == Hold::Beyond {
                    pen.draft.gone(handle);
                    stage.progress.mail.find_last_words((handle, old.life), messages);
                }
                held.filter(|it| it.1 == Hold::Beyond).into_iter().for_each(|it| pen.appear(it.0));
            }
        }
        if new.hold == Hold::Beyond && touches >= Touches::OTHER {
            stage.progress.mail.find_about((handle, new.life), messages);
        }
        Some(new)
    }

    /// How many more the client holds than its lens shows, once the frame is used.
    pub(super) fn count_beyond(&self, followed: &[Followed]) -> usize {
        let is_beyond = |it: &Followed| isize::from(it.hold == Hold::Beyond);
        let change =
            self.updates.iter().map(|(index, new)| is_beyond(new) - is_beyond(&followed[*index]));
        followed.iter().map(is_beyond).chain(change).sum::<isize>() as usize
    }

    /// The frame is used.
    #[inline]
    pub(super) fn commit(&self, followed: &mut Vec<Followed>, resighted: Option<u32>) {
        self.updates.iter().for_each(|&(index, new)| followed[index] = new);
        if let Some(own) = resighted {
            drop_unneeded(followed, own);
        }
    }
}

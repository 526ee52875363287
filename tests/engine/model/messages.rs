//! Who must get each message of a tick, who may, and in which order.

use nearcast::client::Message;

use super::ops::To;
use super::{Id, Model};

#[derive(Clone, Debug)]
pub struct Sent {
    pub to: To,
    pub bytes: Vec<u8>,
    /// The life and the stay of the entity that `to` named then.
    pub subject: Option<(u64, u64)>,
}

/// A message that a client may get.
#[derive(Clone, Debug)]
struct Offer {
    about: Option<Id>,
    bytes: Vec<u8>,
    is_due: bool,
}

/// What a client holds around one frame.
pub struct Ears<'a> {
    pub id: Id,
    pub has_entered: bool,
    /// The lives of the players with its id that were despawned in this tick.
    pub forebears: &'a [u64],
    /// The stay in which it held an entity before the frame, or waited for a budget to let it appear.
    pub held_before: &'a dyn Fn(Id) -> Option<u64>,
    pub holds: &'a dyn Fn(Id) -> bool,
}

/// The messages about entities whose appear a budget has delayed, each with its subject's stay.
#[derive(Default)]
pub struct Mailbox(Vec<(Offer, u64)>);

impl Mailbox {
    pub fn check(&mut self, model: &Model, ears: &Ears<'_>, got: &[Message], context: &str) {
        let body = &model.bodies[&ears.id];
        let may_wait = body.budget.is_some() || !self.0.is_empty();
        let in_sight = if may_wait { model.view(ears.id) } else { Default::default() };
        let mut fresh = Vec::new();
        for message in got {
            let is_it = |it: &Offer| (it.about, &*it.bytes) == (message.about, &*message.bytes);
            let Some(at) = self.0.iter().position(|it| is_it(&it.0)) else {
                fresh.push(message);
                continue;
            };
            let passed = self.0[..at].iter().find(|it| it.0.is_due && it.0.about == message.about);
            assert!(passed.is_none(), "{context}: {message:?} came before {passed:?}");
            self.0.remove(at);
        }
        for (offer, stay) in &mut self.0 {
            let is_awaited = |id| in_sight.contains(&id) && model.bodies[&id].stay == *stay;
            offer.is_due &=
                offer.about.is_some_and(is_awaited) && !ears.has_entered && body.cap.is_none();
        }

        let mut offers = Vec::new();
        for sent in &model.messages {
            let offer = |about, is_due| Offer { about, bytes: sent.bytes.clone(), is_due };
            match (sent.to.clone(), sent.subject) {
                (To::Player(id), Some(_)) if id == ears.id => offers.push(offer(None, true)),
                // The id's holder gets what was sent to the players that had it earlier in the tick.
                (To::Viewers(id), Some((life, _))) if id == ears.id && life != body.life => {
                    offers.extend(ears.forebears.contains(&life).then(|| offer(None, true)));
                }
                (To::Map(map), _) if map == body.map => offers.push(offer(None, true)),
                (To::Area(map, area), _)
                    if map == body.map && area.contains(model.viewpoint(body).0) =>
                {
                    offers.push(offer(None, true));
                }
                (To::InLayers(map, area, layers), _)
                    if map == body.map
                        && body.sees & layers != 0
                        && area.is_none_or(|it| it.contains(model.viewpoint(body).0)) =>
                {
                    offers.push(offer(None, true));
                }
                (To::Viewers(id), Some((life, stay))) => {
                    let (holds, before) =
                        (id == ears.id || (ears.holds)(id), (ears.held_before)(id));
                    match model.bodies.get(&id).filter(|it| it.life == life) {
                        Some(it) if it.stay == stay && holds => offers.push(offer(Some(id), true)),
                        Some(it) if it.stay == stay => {
                            if body.budget.is_some() && in_sight.contains(&id) {
                                self.0.push((offer(Some(id), body.cap.is_none()), stay));
                            }
                        }
                        // It has changed map since, and the rules do not say who hears of it.
                        Some(_) => {
                            offers.extend(holds.then(|| offer(Some(id), false)));
                            offers.extend(before.map(|_| offer(None, false)));
                        }
                        None => offers.extend(before.map(|before| {
                            let left_here = model.last_stays.get(&life) == Some(&stay);
                            let is_sure = before == stay && left_here && !ears.has_entered;
                            offer(None, is_sure)
                        })),
                    }
                }
                _ => {}
            }
        }
        check_in_order(&offers, fresh, context);
    }

    pub fn check_at_rest(&self, context: &str) {
        let lost = self.0.iter().find(|it| it.0.is_due);
        assert!(lost.is_none(), "{context}: {lost:?} never came");
    }
}

/// The last frame of a player that was despawned in this tick, in its life `life`.
pub fn check_last_words(model: &Model, (id, life): (Id, u64), got: &[Message], is_sure: bool) {
    let offers = model.messages.iter().filter_map(|sent| {
        let is_own = sent.subject.is_some_and(|it| it.0 == life);
        let is_due = match sent.to {
            To::Player(_) => is_own.then_some(is_sure)?,
            _ => false,
        };
        Some(Offer { about: None, bytes: sent.bytes.clone(), is_due })
    });
    let mut got = got.to_vec();
    got.iter_mut().for_each(|message| message.about = None);
    check_in_order(&Vec::from_iter(offers), &got, &format!("despawned player {id}"));
}

/// `got` must be some of `offers`, in their order, with all that are due.
fn check_in_order<'a>(offers: &[Offer], got: impl IntoIterator<Item = &'a Message>, context: &str) {
    let mut got = got.into_iter().peekable();
    for offer in offers {
        let came = got.next_if(|it| (it.about, &*it.bytes) == (offer.about, &*offer.bytes));
        let next = got.peek();
        assert!(came.is_some() || !offer.is_due, "{context}: {next:?} came instead of {offer:?}");
    }
    assert_eq!(got.next(), None, "{context}: a message that is not for it, or comes twice");
}

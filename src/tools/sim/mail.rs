//! The game's messages: each comes once, in order, and only to those that it is for.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::client::Client;
use super::ledger::{Life, Outlook, Track};
use super::truth::{Gaze, Truth};
use super::{Fault, ensure};
use crate::base::shape::Shape;

#[derive(Clone, Copy, Debug)]
pub(super) enum Address {
    Player(Life),
    /// With the subject's stay when the message was sent.
    Viewers(Life, u32),
    /// A map, any area of it, and layers or 0.
    Place(usize, Option<Shape>, u32),
}

/// A message to many that one player must get, unless the reason for that ends first.
struct Debt {
    number: u64,
    /// The player's stay.
    stay: u32,
    /// An entity that it must go on holding.
    subject: Option<u64>,
    /// The player must stay in the area.
    area: Option<Shape>,
    /// It must go on seeing one of these, unless that is 0.
    layers: u32,
}

/// What one player has heard in its present stay, and is owed.
#[derive(Default)]
struct Mailbox {
    stay: u32,
    heard: FxHashSet<u64>,
    /// For each subject, the last message about it.
    latest: FxHashMap<u64, u64>,
    debts: Vec<Debt>,
    /// Whether a budget may have kept an appear out of its last frame.
    had_budget: bool,
}

#[derive(Default)]
pub(super) struct Mail {
    /// By number. A message's bytes are its number, and numbers rise.
    sent: BTreeMap<u64, Address>,
    /// The first number after the last rest.
    recent: u64,
    pub(super) next: u64,
    /// The messages to one player that have not come, and whether they must.
    letters: BTreeMap<Life, (VecDeque<u64>, bool)>,
    boxes: BTreeMap<usize, Mailbox>,
}

pub(super) fn number_in(bytes: &[u8]) -> Option<u64> {
    str::from_utf8(bytes).ok()?.parse::<u32>().ok().map(u64::from)
}

impl Mail {
    pub(super) fn send(&mut self, number: u64, to: Address, clients: &[Client], tracks: &[Track]) {
        self.sent.insert(number, to);
        self.next = number + 1;
        if let Address::Player(life) = to {
            return self.letters.entry(life).or_insert((VecDeque::new(), true)).0.push_back(number);
        }
        for (id, (client, track)) in clients.iter().zip(tracks).enumerate() {
            let stay = track.last().stay;
            let (subject, area, layers) = match to {
                _ if client.me().is_none_or(|me| me.stay != stay) => continue,
                Address::Viewers((other, _), stay)
                    if client.shown.get(&other.into()).is_some_and(|it| it.stay == stay) =>
                {
                    ((other as usize != id).then_some(other.into()), None, 0)
                }
                Address::Place(map, area, layers) if track.last().is_on(map) => {
                    (None, area, layers)
                }
                _ => continue,
            };
            self.boxes.entry(id).or_default().debts.push(Debt {
                number,
                stay,
                subject,
                area,
                layers,
            });
            self.follow(id, track);
        }
    }

    /// Forgives what a player may be out of reach of, after a change in its track.
    pub(super) fn follow(&mut self, id: usize, track: &Track) {
        let is_in = |area: Shape| {
            track.at(0).all(|fact| match fact.looks.eye {
                Outlook::Own | Outlook::Body => fact.spot.is_some_and(|it| area.contains(it.pos)),
                Outlook::At(eye) => area.contains(eye),
                Outlook::Through(_) => false,
            })
        };
        if let Some(mailbox) = self.boxes.get_mut(&id) {
            let sees = |layers| layers == 0 || track.at(0).all(|it| it.looks.sees & layers != 0);
            mailbox.debts.retain(|it| {
                it.stay == track.last().stay && it.area.is_none_or(is_in) && sees(it.layers)
            });
        }
    }

    /// A player is despawned. Without a frame from its present map, it has nothing to add messages to.
    pub(super) fn end(&mut self, life: Life, has_entered: bool) {
        if let Some((_, is_due)) = self.letters.get_mut(&life) {
            *is_due = has_entered;
        }
    }

    /// Whether a message to or about this player may be waiting for its next frame.
    pub(super) fn has_any_for(&self, life: Life) -> bool {
        let heard = self.boxes.get(&(life.0 as usize)).map(|it| &it.heard);
        self.sent.range(self.recent..).any(|(number, to)| {
            matches!(*to, Address::Player(it) | Address::Viewers(it, _) if it == life)
                && heard.is_none_or(|heard| !heard.contains(number))
        })
    }

    pub(super) fn forgive_posts(&mut self) {
        self.boxes.values_mut().for_each(|mailbox| mailbox.debts.clear());
    }

    /// Checks the messages of a client's last frame.
    pub(super) fn receive(
        &mut self,
        id: usize,
        client: &Client,
        truth: &Truth<'_>,
    ) -> Result<(), Fault> {
        let (update, map) = (client.view.update(), client.map()?);
        let (me, mailbox) =
            (client.me().ok_or("it has not entered")?, self.boxes.entry(id).or_default());
        if std::mem::replace(&mut mailbox.stay, me.stay) != me.stay {
            mailbox.heard.clear();
            mailbox.latest.clear();
        }
        let is_last = client.has_last_words(id, truth);
        let has_budget = truth.facts(id).any(|it| it.looks.has_budget);
        let awaited_appears = std::mem::replace(&mut mailbox.had_budget, has_budget);
        let mut previous = None;
        for message in &update.messages {
            let number = number_in(&message.bytes).ok_or("a message is garbled")?;
            let to =
                *self.sent.get(&number).ok_or("a message is long overdue, or was never sent")?;
            ensure!(mailbox.heard.insert(number), "message {number} came twice");
            // One about an entity may have waited for its appear.
            let before = match message.about {
                Some(other) if update.appear.contains(&other) => None,
                _ => previous.replace(number),
            };
            let before = before.max(message.about.and_then(|it| mailbox.latest.insert(it, number)));
            ensure!(before < Some(number), "message {number} came after {before:?}");
            let is_for_it = match (to, message.about) {
                (Address::Player(life), None) => {
                    let due = self.letters.get_mut(&life).and_then(|it| it.0.pop_front());
                    ensure!(due == Some(number), "message {number} came instead of {due:?}");
                    life == (id as u32, me.life)
                }
                (Address::Viewers((other, life), _), Some(about)) => {
                    about == u64::from(other)
                        && client.shown.get(&about).is_some_and(|it| it.life == life)
                }
                (Address::Viewers((other, _), stay), None) => {
                    let has_lost = update.enter || update.gone.contains(&other.into()) || is_last;
                    (has_lost || awaited_appears)
                        && truth.tracks[other as usize].last().stay != stay
                }
                (Address::Place(to, None, 0), None) => to == map,
                (Address::Place(to, ..), None) if is_last => to == map,
                (Address::Place(to, area, layers), None) => {
                    let hears = |it: &Gaze<'_>| {
                        area.is_none_or(|area| area.contains(it.eye))
                            && (layers == 0 || it.me.looks.sees & layers != 0)
                    };
                    to == map && client.gazes(id, truth)?.iter().any(hears)
                }
                _ => false,
            };
            ensure!(
                is_for_it,
                "message {number} is not for it; it is for {to:?}, and came as {message:?}"
            );
        }
        mailbox.debts.retain(|debt| {
            let is_lost = |other| update.enter || update.gone.contains(&other);
            !mailbox.heard.contains(&debt.number) && !debt.subject.is_some_and(is_lost)
        });
        Ok(())
    }

    pub(super) fn check_at_rest(&mut self) -> Result<(), Fault> {
        for ((id, _), (letters, is_due)) in std::mem::take(&mut self.letters) {
            ensure!(
                !is_due || letters.is_empty(),
                "player {id} never got its own messages; {letters:?}"
            );
        }
        let oldest = std::mem::replace(&mut self.recent, self.next);
        self.sent = self.sent.split_off(&oldest);
        for (id, mailbox) in &mut self.boxes {
            let lost = mailbox.debts.first().map(|debt| debt.number);
            ensure!(lost.is_none(), "player {id} never got message {}", lost.unwrap_or(0));
            mailbox.heard.retain(|&number| number >= oldest);
        }
        Ok(())
    }
}

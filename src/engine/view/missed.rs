//! The messages that a player is sent before its client has followed it to another host.

use super::mail::Mailbag;
use super::picture::Picture;
use super::stage::Facts;
use super::viewer::Inbox;
use crate::base::entity::Entity;
use crate::base::limits;
use crate::engine::sight::is_meant_for;

pub(crate) struct Missed {
    /// The last tick in which the client is expected.
    pub(crate) until: u64,
    /// The next client is that one, and no new login.
    pub(crate) is_client_back: bool,
    inbox: Inbox,
}

impl Missed {
    pub(crate) fn until(tick: u64) -> Missed {
        Missed { until: tick, is_client_back: false, inbox: Inbox::default() }
    }

    /// Past the limit it misses them, as a client on a slow link does.
    pub(crate) fn keep(&mut self, order: u64, bytes: &[u8]) {
        let held = self.inbox.bytes.len() + size_of_val(&self.inbox.texts[..]);
        if held + bytes.len() <= limits::MISSED_BYTES {
            drop(self.inbox.post(order, 0, bytes));
        }
    }

    /// Keeps those of the `news` that reach the player.
    pub(crate) fn overhear(&mut self, player: Entity, news: &Broadcasts<'_>) {
        let survey = news.facts.survey(news.picture);
        let Some((eye, lens)) = survey.find(player).map(|me| survey.eye(me)) else { return };
        for it in news.mail.announced.iter() {
            if it.reaches(eye) && is_meant_for(it.layers, lens.sees) {
                self.keep(it.message.text.order, news.mail.bytes(&it.message, &[]));
            }
        }
    }

    pub(crate) fn deliver(&self, inbox: &mut Inbox) {
        self.inbox.messages().for_each(|(order, bytes)| drop(inbox.post(order, 0, bytes)));
    }
}

/// What was sent to areas and to the whole map between two pictures.
pub(crate) struct Broadcasts<'a> {
    mail: Mailbag,
    picture: &'a Picture,
    facts: &'a Facts<'a>,
}

impl<'a> Broadcasts<'a> {
    /// None if there are none.
    pub(crate) fn between(
        [before, picture]: [&'a Picture; 2],
        facts: &'a Facts<'a>,
    ) -> Option<Broadcasts<'a>> {
        let mail = Mailbag::since(&facts.survey(picture), &Vec::from_iter(before.serials()));
        (!mail.announced.is_empty()).then_some(Broadcasts { mail, picture, facts })
    }
}

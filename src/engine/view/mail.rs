//! The messages that one tick's frames bring, sorted by where they are heard.

use crate::base::geom::Pos;
use crate::base::shape::Shape;
use crate::engine::cells::{Buckets, Mail, Scene, Spot, Text, Window};
use crate::engine::sight::Survey;
use crate::sync::{Buffer, Shared};

/// A message as a frame has it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Message {
    pub(super) text: Text,
    /// A handle, or 0.
    pub(super) about: u32,
    /// Which of the mailbag's mails has the bytes, or `INBOX`.
    pub(super) mail: u32,
}

impl Message {
    pub(super) const INBOX: u32 = u32::MAX;
}

/// A message to an entity's viewers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Posted {
    /// About no entity if it is a last word, since the frame says that the entity is gone.
    pub(super) message: Message,
    pub(super) spot: Spot,
    pub(super) handle: u32,
    pub(super) life: u32,
}

impl Posted {
    pub(super) fn is_last_word(&self) -> bool {
        self.message.about == 0
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Announced {
    pub(super) message: Message,
    /// None for the whole map.
    pub(super) area: Option<Shape>,
    /// 0 for everyone.
    pub(super) layers: u32,
    pub(super) blocks: Window,
}

impl Announced {
    #[inline]
    pub(super) fn reaches(&self, pos: Pos) -> bool {
        self.area.is_none_or(|area| area.contains(pos))
    }
}

#[derive(Default)]
pub(super) struct Mailbag {
    mails: Vec<Shared<Mail>>,
    /// By belt.
    pub(super) near: Buffer<Posted>,
    /// Last words, and the letters about far-visible entities. By handle.
    pub(super) far: Buffer<Posted>,
    /// In the order sent.
    pub(super) announced: Buffer<Announced>,
    unsorted: Buffer<Posted>,
    pub(super) belts: Buckets,
}

impl Mailbag {
    /// For a viewer whose last frame came from the snapshots with these serials.
    pub(super) fn since(now: &Survey<'_, Scene>, heard: &[u64]) -> Mailbag {
        let mut mail = Mailbag::default();
        mail.collect((None, now), |strip| heard.get(strip).copied().unwrap_or(0), |_| false);
        mail
    }

    /// Takes each strip's mail that is newer than the serial that `heard` gives. `is_current` says of a
    /// strip that its entities are where its latest mail has them. Around a late shard, `before`
    /// says where viewers held those who have spoken their last words.
    pub(super) fn collect(
        &mut self,
        (before, now): (Option<&Survey<'_, Scene>>, &Survey<'_, Scene>),
        heard: impl Fn(usize) -> u64,
        is_current: impl Fn(usize) -> bool,
    ) {
        self.mails.clear();
        self.far.recycle();
        self.announced.recycle();
        for (strip, source) in now.parts.sources.iter().enumerate() {
            let unheard = source.mail.partition_point(|mail| mail.serial <= heard(strip));
            for mail in &source.mail[unheard..] {
                self.add((before, now), mail, is_current(strip));
            }
        }
        let shift = now.grid.belt_shift;
        self.belts.drain_sorted(
            &mut self.unsorted,
            move |it| it.spot.block.row >> shift,
            &mut self.near,
        );
        self.far.sort_unstable_by_key(|it| it.handle);
        self.announced.sort_unstable_by_key(|it| it.message.text.order);
    }

    fn add(
        &mut self,
        (before, now): (Option<&Survey<'_, Scene>>, &Survey<'_, Scene>),
        mail: &Shared<Mail>,
        is_current: bool,
    ) {
        let index = self.mails.len() as u32;
        self.mails.push(Shared::clone(mail));
        for letter in mail.letters.iter() {
            let (handle, life) = (letter.about.handle, letter.life);
            let spot_in = |scene: &Survey<'_, Scene>| {
                let found = scene.find(letter.about).filter(|it| it.profile().life == life);
                found.map(|it| it.spot(now.grid))
            };
            let last_spot = || before.map_or(letter.spot, |it| spot_in(it).unwrap_or_default());
            let spot = match (letter.is_last_word, is_current) {
                (true, _) => None,
                (false, true) => Some(letter.spot),
                (false, false) => spot_in(now),
            };
            let message =
                Message { text: letter.text, about: spot.map_or(0, |_| handle), mail: index };
            let list = if spot.is_some_and(|it| it.reach == 0) {
                &mut self.unsorted
            } else {
                &mut self.far
            };
            list.push(Posted { message, spot: spot.unwrap_or_else(last_spot), handle, life });
        }
        self.announced.extend(mail.broadcasts.iter().map(|it| Announced {
            message: Message { text: it.text, about: 0, mail: index },
            area: it.area,
            layers: it.layers,
            blocks: it.blocks,
        }));
    }

    pub(super) fn release(&mut self) {
        self.mails.clear();
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.mails.is_empty()
    }

    #[inline]
    pub(super) fn bytes<'a>(&'a self, message: &Message, inbox: &'a [u8]) -> &'a [u8] {
        &self.mails.get(message.mail as usize).map_or(inbox, |mail| &mail.bytes)
            [message.text.range()]
    }

    /// Adds the messages about an entity that is in the scene.
    pub(super) fn find_about(&self, (handle, life): (u32, u32), found: &mut Vec<Message>) {
        for (index, mail) in (0..).zip(&self.mails) {
            let letters = mail.about(handle).filter(|it| it.life == life && !it.is_last_word);
            found.extend(letters.map(|it| Message { text: it.text, about: handle, mail: index }));
        }
    }

    /// Adds those about one that is not.
    pub(super) fn find_last_words(&self, (handle, life): (u32, u32), found: &mut Vec<Message>) {
        let first = self.far.partition_point(|it| it.handle < handle);
        let about = self.far[first..].iter().take_while(|it| it.handle == handle);
        found.extend(about.filter(|it| it.life == life && it.is_last_word()).map(|it| it.message));
    }
}

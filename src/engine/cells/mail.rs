//! The messages to several players that one shard publishes in one tick. Each is kept once.

use std::ops::Range;

use super::{Spot, Window};
use crate::base::entity::Entity;
use crate::base::error::{Result, within_limit};
use crate::base::limits;
use crate::base::shape::Shape;
use crate::sync::Buffer;

/// A message's place among all of the world's, and where its bytes are in its mail.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Text {
    pub(crate) order: u64,
    start: u32,
    len: u32,
}

impl Text {
    /// Appends `bytes` to `store`.
    pub(crate) fn keep(order: u64, bytes: &[u8], store: &mut Vec<u8>) -> Result<Text> {
        let (start, len) = (store.len(), bytes.len());
        within_limit("one tick's messages in bytes", start + len, limits::MAIL_BYTES)?;
        store.extend_from_slice(bytes);
        Ok(Text { order, start: start as u32, len: len as u32 })
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A message to an entity's viewers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Letter {
    pub(crate) text: Text,
    pub(crate) about: Entity,
    pub(crate) life: u32,
    /// Which of the tick's touched slots is the entity's, until the letter is published.
    pub(crate) touched: u32,
    /// The entity left the map in this tick, so the message is for those who held it.
    pub(crate) is_last_word: bool,
    /// Where the entity ended the tick, or for a last word where it began it.
    pub(crate) spot: Spot,
}

/// A message to an area, or without one to the whole map.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Broadcast {
    pub(crate) text: Text,
    pub(crate) area: Option<Shape>,
    /// Its listeners see one of these, unless it is 0.
    pub(crate) layers: u32,
    /// Where its listeners can be.
    pub(crate) blocks: Window,
}

#[derive(Debug, Default)]
pub(crate) struct Mail {
    /// Those of the first snapshot that had it.
    pub(crate) serial: u64,
    pub(crate) tick: u64,
    /// By handle, once published.
    pub(crate) letters: Buffer<Letter>,
    pub(crate) broadcasts: Buffer<Broadcast>,
    pub(crate) bytes: Buffer<u8>,
}

impl Mail {
    pub(crate) fn is_empty(&self) -> bool {
        self.letters.is_empty() && self.broadcasts.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.letters.recycle();
        self.broadcasts.recycle();
        self.bytes.recycle();
    }

    pub(crate) fn about(&self, handle: u32) -> impl Iterator<Item = &Letter> {
        let first = self.letters.partition_point(|it| it.about.handle < handle);
        self.letters[first..].iter().take_while(move |it| it.about.handle == handle)
    }
}

//! The slots that only some may read. No draft that viewers share ever has them: each viewer adds its
//! own, and this is the one place that decides which.

use super::pen::Pen;
use super::stage::Stage;
use crate::base::slot::Readers;
use crate::engine::cells::{Parts, Seen, is_since};
use crate::sync::Place;
use crate::wire::{Aside, Draft, Omitted};

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    handle: u32,
    /// A bit for the key of each slot that the client holds.
    slots: u32,
    /// The entity's, when it was last looked at.
    revision: u16,
}

/// The private slots that one client holds.
#[derive(Debug, Default)]
pub(super) struct Confided {
    /// By handle, for entities in its view.
    held: Vec<Entry>,
    /// The player's, as of its last frame. It only picks whom to look at.
    group: u32,
}

impl Confided {
    pub(super) fn clear(&mut self) {
        self.held.clear();
        self.group = 0;
    }

    fn find(&self, handle: u32) -> Result<usize, usize> {
        self.held.binary_search_by_key(&handle, |it| it.handle)
    }

    #[inline]
    fn concerns(&self, me: Place, aside: &Aside) -> bool {
        aside.place == me
            || aside.group != 0 && aside.group == self.group
            || self.find(aside.handle).is_ok()
    }

    /// Whether anything in `draft` bears on what the player at `me` holds.
    #[inline]
    pub(super) fn minds(&self, me: Place, draft: &Draft) -> bool {
        draft.asides.iter().any(|it| self.concerns(me, it))
            || !self.held.is_empty() && draft.gones().any(|it| self.find(it).is_ok())
    }

    pub(super) fn is_regrouped(&self, me: Seen<'_>) -> bool {
        self.group != me.profile().traits().group
    }

    /// Adds what a viewer may read, once `pen` has all the other notices of its own. `class` is the
    /// draft that it shares, and `in_view` visits all that its client holds after this frame.
    pub(super) fn tell<'a>(
        &mut self,
        (stage, me): (&Stage<'_>, Seen<'_>),
        class: Option<(&Draft, &[Omitted])>,
        in_view: impl FnOnce(&mut dyn FnMut(Seen<'a>)),
        pen: &mut Pen<'_>,
    ) {
        let shared_gones = class.iter().flat_map(|(draft, omitted)| {
            draft.gones().filter(|&it| !omitted.contains(&Omitted::Gone(it)))
        });
        for handle in shared_gones.chain(pen.draft.gones()) {
            if let Ok(at) = self.find(handle) {
                self.held.remove(at);
            }
        }
        if self.is_regrouped(me) {
            self.group = me.profile().traits().group;
            in_view(&mut |seen| self.update(me, seen, pen));
        }
        let own = std::mem::take(&mut pen.draft.asides);
        for aside in class.iter().flat_map(|it| &it.0.asides).chain(&own) {
            if self.concerns(me.place, aside) {
                self.update(me, stage.now.parts.at(aside.place), pen);
            }
        }
        pen.draft.asides = own;
    }

    /// Makes the client hold exactly those of `seen`'s private slots that it may read in this scene.
    fn update(&mut self, me: Seen<'_>, seen: Seen<'_>, pen: &mut Pen<'_>) {
        if !seen.slots().has_private() {
            return;
        }
        let (handle, revision) = (seen.profile().handle, seen.revision());
        let group = seen.profile().traits().group;
        let is_mate = group != 0 && group == me.profile().traits().group;
        let (found, mut slots) = (self.find(handle), 0);
        let old = found.map(|at| self.held[at]).unwrap_or_default();
        for it in seen.slots().iter().take_while(|it| it.slot.readers != Readers::All) {
            let may_read = seen.place == me.place || is_mate && it.slot.readers == Readers::Group;
            let (bit, bytes) = (1 << it.slot.key(), if may_read { it.bytes } else { &[] });
            let is_news = match (old.slots & bit != 0, !bytes.is_empty()) {
                (true, true) => is_since(it.revision, (old.revision, revision)),
                (had, has) => had != has,
            };
            if is_news {
                pen.draft.additions().slot(handle, it.slot, bytes, pen.batch);
            }
            slots |= if bytes.is_empty() { 0 } else { bit };
        }
        let entry = Entry { handle, slots, revision };
        match (found, slots) {
            (Ok(at), 0) => _ = self.held.remove(at),
            (Ok(at), _) => self.held[at] = entry,
            (Err(_), 0) => {}
            (Err(at), _) => self.held.insert(at, entry),
        }
    }
}

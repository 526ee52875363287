//! Spreads over several ticks the whole views of a crowd that the game teleports or refreshes at once.
//!
//! A server paces the logins and refreshes that it asks for, but it cannot see these coming. A player
//! whose turn has not come is served as one whose link is backed up: it gets `enter`, its own moves
//! and its messages at once, and those around it in a later frame.

use crate::engine::shard::shared::{OutletId, Outlets};
use crate::engine::view::Viewer;
use crate::wire::Span;

/// The whole views that a shard makes in one tick, and the same for an outlet that is backed up.
const BYTES: usize = 32 << 20;
const BACKED_UP_BYTES: usize = 256 << 10;

/// One tick's whole views.
pub(super) struct Burst<'a> {
    outlets: &'a Outlets,
    bytes: usize,
}

impl<'a> Burst<'a> {
    pub(super) fn new(outlets: &'a Outlets) -> Burst<'a> {
        Burst { outlets, bytes: 0 }
    }

    /// Runs `compose`, which makes the frame of `viewer`, with or without those around it.
    #[inline]
    pub(super) fn pace<T>(
        &mut self,
        outlet: u16,
        viewer: &mut Viewer,
        compose: impl FnOnce(&mut Viewer) -> (Option<Span>, T),
    ) -> (Option<Span>, T) {
        if outlet == OutletId::GAME.index() || !viewer.may_need_whole_view() {
            return compose(viewer);
        }
        let is_backed_up = self.outlets.get(outlet).is_some_and(|inlet| inlet.is_backed_up());
        let has_room = self.bytes < if is_backed_up { BACKED_UP_BYTES } else { BYTES };
        let made = viewer.with_view_if(has_room, compose);
        self.bytes += made.0.map_or(0, Span::bytes);
        made
    }
}

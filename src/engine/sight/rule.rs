//! The one rule of sight. Frames, queries, monsters, `watch` and the live map all ask here.
//!
//! A sees B if they share a layer and B is in A's window, or is far-visible from A's block. A also sees
//! whomever it has pinned. No one sees itself, and no one sees a spectator.

use crate::engine::cells::{Block, Grid, Profile, Seen, Spot, Window};

#[inline]
pub(crate) fn shares_layer(sees: u32, layers: u32) -> bool {
    sees & layers != 0
}

/// Whether a pin shows it.
#[inline]
pub(crate) fn is_pinnable(subject: &Profile) -> bool {
    !subject.is_spectator()
}

/// All of the rule that is the same for many viewers. Those with equal lenses see the same, pins aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lens {
    pub(crate) window: Window,
    pub(crate) sees: u32,
}

impl Lens {
    /// It shows nothing.
    pub(crate) const BLIND: Lens =
        Lens { window: Window { left: -1, right: -1, top: -1, bottom: -1 }, sees: 0 };

    /// That of a viewer whose eye is in `block`.
    #[inline]
    pub(crate) fn of(viewer: &Profile, block: Block, grid: &Grid) -> Lens {
        let traits = viewer.traits();
        Lens { window: block.window(traits.radius.unwrap_or(grid.radius)), sees: traits.sees }
    }

    /// Whether the window shows an entity that is in `block` and in `layers`.
    #[inline]
    pub(crate) fn shows_near(self, block: Block, layers: u32) -> bool {
        self.window.contains(block) & shares_layer(self.sees, layers)
    }

    /// Likewise for one that may be far-visible.
    #[inline]
    pub(crate) fn shows(self, spot: Spot) -> bool {
        (self.window.contains(spot.block) | self.is_reached_from(spot))
            & shares_layer(self.sees, spot.layers)
    }

    #[inline]
    fn is_reached_from(self, spot: Spot) -> bool {
        spot.far_window().contains(self.window.centre())
    }
}

/// How each part of the rule comes out for one viewer and one subject.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict {
    pub(crate) is_self: bool,
    pub(crate) is_spectator: bool,
    pub(crate) shares_layer: bool,
    pub(crate) is_in_window: bool,
    pub(crate) is_in_far_reach: bool,
    pub(crate) is_pinned: bool,
}

impl Verdict {
    #[inline]
    pub(crate) fn of((viewer, lens): (&Profile, Lens), subject: Seen<'_>, grid: &Grid) -> Verdict {
        let (profile, spot) = (subject.profile(), subject.spot(grid));
        Verdict {
            is_self: viewer.handle == profile.handle,
            is_spectator: !is_pinnable(profile),
            shares_layer: shares_layer(lens.sees, profile.traits().is_in),
            is_in_window: lens.window.contains(spot.block),
            is_in_far_reach: lens.is_reached_from(spot),
            is_pinned: viewer.traits().pins.contains(&profile.entity()),
        }
    }

    #[inline]
    pub(crate) fn sees(self) -> bool {
        let is_near = self.is_in_window | self.is_in_far_reach;
        !self.is_self & !self.is_spectator & (is_near & self.shares_layer | self.is_pinned)
    }
}

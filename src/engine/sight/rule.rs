//! The one rule of sight. Frames, queries, monsters, `watch` and the live map all ask here.
//!
//! A sees B if they share a layer, B is in A's window or is far-visible from A's block, and no wall
//! hides it. A also sees whomever it has pinned, and a lookout sees what its group's lookouts see.
//! No one sees itself, and no one sees a spectator.

use wide::i32x8;

use crate::engine::cells::{Block, Grid, Profile, Seen, Spot, Window};

#[inline]
pub(crate) fn shares_layer(sees: u32, layers: u32) -> bool {
    sees & layers != 0
}

/// Whether a hazard or a message with these `layers` is for one with that `mask`. With 0 it is for all.
#[inline]
pub(crate) fn is_meant_for(layers: u32, mask: u32) -> bool {
    layers == 0 || shares_layer(mask, layers)
}

/// Whether a pin shows it.
#[inline]
pub(crate) fn is_pinnable(subject: &Profile) -> bool {
    !subject.is_spectator()
}

/// All of the rule that is the same for many viewers. Those with equal lenses see the same, pins and
/// walls aside.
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

    /// Likewise for one that is known to be in the window's columns.
    #[inline]
    pub(crate) fn shows_in_its_columns(self, row: i32, layers: u32) -> bool {
        self.window.has_row(row) & shares_layer(self.sees, layers)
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

/// A lens that tests eight entities at once. In a result, the sign of each lane says yes.
#[derive(Clone, Copy)]
pub(crate) struct WideLens {
    cols: (i32x8, i32x8),
    rows: (i32x8, i32x8),
    sees: i32x8,
}

impl WideLens {
    #[inline(always)]
    pub(crate) fn of(Lens { window, sees }: Lens) -> WideLens {
        WideLens {
            cols: (i32x8::splat(window.left), i32x8::splat(window.right)),
            rows: (i32x8::splat(window.top), i32x8::splat(window.bottom)),
            sees: i32x8::splat(sees as i32),
        }
    }

    /// The opposite of [`Lens::shows_in_its_columns`].
    #[inline(always)]
    pub(crate) fn hides_in_its_columns(&self, rows: i32x8, layers: i32x8) -> i32x8 {
        (rows - self.rows.0) | (self.rows.1 - rows) | (layers & self.sees).simd_eq(i32x8::ZERO)
    }

    /// The opposite of [`Lens::shows_near`].
    #[inline(always)]
    pub(crate) fn hides_near(&self, (cols, rows): (i32x8, i32x8), layers: i32x8) -> i32x8 {
        (cols - self.cols.0) | (self.cols.1 - cols) | self.hides_in_its_columns(rows, layers)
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
    /// It is not asked of one that is out of range.
    pub(crate) is_behind_wall: bool,
    /// Only its fellow lookouts let the viewer see it.
    pub(crate) is_shared: bool,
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
            is_behind_wall: false,
            is_shared: false,
        }
    }

    #[inline]
    pub(crate) fn is_in_range(self) -> bool {
        self.is_in_window | self.is_in_far_reach
    }

    #[inline]
    pub(crate) fn sees(self) -> bool {
        !self.is_self & !self.is_spectator & (self.is_in_view() | self.is_pinned | self.is_shared)
    }

    #[inline]
    pub(crate) fn is_in_view(self) -> bool {
        self.is_in_range() & self.shares_layer & !self.is_behind_wall
    }
}

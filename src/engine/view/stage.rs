//! All that a tick's frames are made from. None of it changes while they are made.

use super::picture::Picture;
use super::progress::Progress;
use super::projectiles::Outlook;
use crate::base::pose::Heights;
use crate::base::wants::Wants;
use crate::engine::cells::{Grid, Scene};
use crate::engine::sight::{Lens, Survey, Walls};
use crate::map::chart::Chart;
use crate::sync::Routes;

/// What stays the same from tick to tick.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub(crate) name: &'a str,
    pub(crate) map: u16,
    pub(crate) grid: &'a Grid,
    pub(crate) chart: &'a Chart,
    pub(crate) routes: &'a Routes,
    pub(crate) tick_ms: u32,
    /// 0 for never.
    pub(crate) checksum_every: u32,
    /// None on a map without poses.
    pub(crate) heights: Option<Heights>,
}

impl<'a> Facts<'a> {
    pub(crate) fn survey(&self, picture: &'a Picture) -> Survey<'a, Scene> {
        let (Facts { grid, routes, map, .. }, terrain) = (*self, &picture.ground.terrain);
        Survey { parts: &picture.scene, grid, routes, map, walls: Walls::of(grid, terrain) }
    }

    pub(super) fn outlook(&self, picture: &'a Picture, lens: Lens) -> Outlook<'a> {
        Outlook { picture, grid: self.grid, tick_ms: self.tick_ms, lens, vantage: None }
    }
}

pub(crate) struct Stage<'a> {
    pub(super) facts: Facts<'a>,
    /// The picture of this shard's last frames.
    pub(super) before: &'a Picture,
    pub(super) picture: &'a Picture,
    /// Of `picture`.
    pub(super) now: Survey<'a, Scene>,
    pub(super) progress: &'a Progress,
    /// What the viewers at hand have asked for. No class or lane has viewers who differ in it.
    pub(super) wants: Wants,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(
        facts: Facts<'a>,
        [before, picture]: [&'a Picture; 2],
        progress: &'a Progress,
    ) -> Stage<'a> {
        Stage { facts, before, picture, now: facts.survey(picture), progress, wants: Wants::NONE }
    }

    /// What their frames have: all that they want, but no poses on a map without.
    #[inline]
    pub(super) fn additions(&self) -> Wants {
        if self.facts.heights.is_some() { self.wants } else { self.wants.without(Wants::POSE) }
    }

    #[inline]
    pub(super) fn tells_poses(&self) -> bool {
        self.additions().contains(Wants::POSE)
    }

    pub(super) fn wanting(&self, wants: Wants) -> Stage<'a> {
        Stage { wants, ..Stage::new(self.facts, [self.before, self.picture], self.progress) }
    }
}

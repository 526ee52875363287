//! The settings of a map whose walls hide.

use super::Sight;
use crate::map::Outlook;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hiding {
    pub(crate) outlook: Outlook,
    /// A set of cells lets sight go a little way round. A window with a smaller radius than this has no
    /// room for that.
    least_radius: (i32, i32),
    radius: (i32, i32),
}

impl Hiding {
    /// All are in pixels. The look-ahead is cut to what the map's window has room for.
    pub(super) fn new(sight: Sight, [block, tile]: [(u32, u32); 2], look_ahead: u32) -> Hiding {
        let margin = i64::from(sight.margin);
        let axes = [(block.0, tile.0, sight.radius.0), (block.1, tile.1, sight.radius.1)]
            .map(|(block, tile, radius)| [block, tile, radius].map(i64::from));
        // A window whose edge cuts through tiles does not have those.
        let spare = |block: i64, tile: i64| 1 + i64::from(block % tile != 0);
        let room =
            axes.map(|[block, tile, radius]| (radius * block - margin) / tile - spare(block, tile));
        let wanted = look_ahead.div_ceil(tile.0.min(tile.1)).min(Outlook::MOST_LOOK_AHEAD as u32);
        let look_ahead = i64::from(wanted).min(room[0]).min(room[1]).max(0);
        let up = |pixels: i64, side: i64| ((pixels + side - 1) / side).min(i32::MAX.into()) as i32;
        let reach =
            axes.map(|[block, tile, radius]| up((radius + 1) * block + 2 * margin - 1, tile));
        let least = axes
            .map(|[block, tile, _]| up((look_ahead + spare(block, tile)) * tile + margin, block));
        Hiding {
            outlook: Outlook::new(reach.into(), look_ahead as i32),
            least_radius: least.into(),
            radius: (sight.radius.0 as i32, sight.radius.1 as i32),
        }
    }

    /// Whether sets of cells hold for an entity with this radius of its own.
    #[inline]
    pub(crate) fn has_room(&self, own: Option<(i32, i32)>) -> bool {
        let (x, y) = own.unwrap_or(self.radius);
        (x >= self.least_radius.0) & (y >= self.least_radius.1)
    }
}

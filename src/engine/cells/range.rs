//! How far entities see on a map.

use std::str::FromStr;

use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;

/// A map's view settings. An entity sees those whose block is within a radius of its own block.
///
/// It parses from `blocks`, `grid`, `nine-screen`, `tiles` and `tiles:RX,RY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Sight {
    /// None for the map's tile size.
    pub(crate) block: Option<(u32, u32)>,
    pub(crate) radius: (u32, u32),
    pub(crate) margin: u32,
}

impl Sight {
    /// Blocks of `block` pixels, and `radius` of them each way.
    pub const fn new(block: (u32, u32), radius: (u32, u32)) -> Sight {
        Sight { block: Some(block), radius, margin: 0 }
    }

    /// The default: 5 × 5 blocks of 384 px.
    pub const fn blocks() -> Sight {
        Sight::new((384, 384), (2, 2))
    }

    /// 17 × 17 blocks of 128 px, which covers a 1900 px screen.
    pub const fn grid() -> Sight {
        Sight::new((128, 128), (8, 8))
    }

    /// 3 × 3 screens of 736 × 448 px.
    pub const fn nine_screen() -> Sight {
        Sight::new((736, 448), (1, 1))
    }

    /// Exact to the tile: this many each way.
    pub const fn tiles(radius_x: u32, radius_y: u32) -> Sight {
        Sight { block: None, radius: (radius_x, radius_y), margin: 0 }
    }

    /// Lets an entity keep its block while it is at most `margin` px outside it, which stops flicker
    /// at the edge of a view.
    pub const fn margin(self, margin: u32) -> Sight {
        Sight { margin, ..self }
    }

    /// The block size on a map with these tiles, if the settings are within the limits.
    pub(super) fn checked_block(self, tile: (u32, u32)) -> Result<(u32, u32)> {
        let block = self.block.unwrap_or(tile);
        if block.0 == 0 || block.1 == 0 {
            return Err(Error::Invalid("a view's block must be at least 1 px each way".into()));
        }
        within_limit("a block's side", block.0.max(block.1) as usize, limits::MAP_SIDE as usize)?;
        let radius = self.radius.0.max(self.radius.1);
        within_limit("a view's radius in blocks", radius as usize, limits::RADIUS_BLOCKS)?;
        let margin = self.margin.div_ceil(block.0.min(block.1));
        within_limit("a view's margin in blocks", margin as usize, limits::MARGIN_BLOCKS)?;
        Ok(block)
    }
}

impl Default for Sight {
    fn default() -> Sight {
        Sight::blocks()
    }
}

impl FromStr for Sight {
    type Err = Error;

    fn from_str(text: &str) -> Result<Sight> {
        let tiles = |radii: &str| {
            let (x, y) = radii.strip_prefix("tiles:")?.split_once(',')?;
            Some(Sight::tiles(x.trim().parse().ok()?, y.trim().parse().ok()?))
        };
        match text.trim().to_ascii_lowercase().as_str() {
            "blocks" => Ok(Sight::blocks()),
            "grid" => Ok(Sight::grid()),
            "nine-screen" => Ok(Sight::nine_screen()),
            "tiles" => Ok(Sight::tiles(15, 11)),
            other => tiles(other).ok_or_else(|| {
                Error::Invalid(format!(
                    "unknown view {text:?}; use blocks, grid, nine-screen, tiles or tiles:RX,RY"
                ))
            }),
        }
    }
}

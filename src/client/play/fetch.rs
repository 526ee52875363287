//! Decides which pieces of terrain to ask for: those round the player, nearest first.

use crate::base::wants::Wants;
use crate::client::terrain::pieces_across;
use crate::client::view::View;
use crate::map::chart::{PIECE_SIDE, piece_number};

/// In pieces, so at least 512 tiles each way.
const REACH: u32 = 8;
const AT_ONCE: usize = 32;

#[derive(Default)]
pub(super) struct Fetch {
    asked: Vec<u32>,
    /// A piece round which nothing is missing.
    done_at: Option<(u32, u32)>,
}

impl Fetch {
    /// The pieces to ask for after this frame.
    pub(super) fn follow(&mut self, view: &View) -> Option<&[u32]> {
        if view.update().enter {
            *self = Fetch::default();
        }
        let (map, me) =
            view.map().zip(view.me()).filter(|_| view.wants.contains(Wants::TERRAIN))?;
        let tile = view.tile_of(me.pos);
        let (x, y) = (tile.x as u32 / PIECE_SIDE as u32, tile.y as u32 / PIECE_SIDE as u32);
        self.asked.retain(|&number| !view.terrain().has_piece(number));
        if !self.asked.is_empty() || self.done_at == Some((x, y)) {
            return None;
        }
        let (columns, rows) = pieces_across(map);
        let near = |at: u32, count: u32| at.saturating_sub(REACH)..count.min(at + REACH + 1);
        let all = near(y, rows).flat_map(|row| near(x, columns).map(move |column| (column, row)));
        let mut missing =
            Vec::from_iter(all.filter(|&it| !view.terrain().has_piece(piece_number(it))));
        missing.sort_by_key(|&(column, row)| column.abs_diff(x).pow(2) + row.abs_diff(y).pow(2));
        self.asked.extend(missing.into_iter().take(AT_ONCE).map(piece_number));
        self.done_at = self.asked.is_empty().then_some((x, y));
        Some(&self.asked[..]).filter(|asked| !asked.is_empty())
    }
}

//! The final check: each bot holds exactly the bots in its window, where they say that they are.

use rustc_hash::FxHashMap;

use super::tally::Tally;
use crate::base::geom::Pos;
use crate::client::{MapInfo, Seen, View};

/// A bot that has stopped.
pub(super) struct Standing<'a> {
    view: &'a View,
    map: &'a MapInfo,
    me: &'a Seen,
    /// The target of a step that the server never answered.
    awaited: Option<Pos>,
}

impl Standing<'_> {
    pub(super) fn new(view: &View, awaited: Option<Pos>) -> Option<Standing<'_>> {
        Some(Standing { view, map: view.map()?, me: view.me()?, awaited })
    }
}

/// Whether one position is in the window of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum InWindow {
    No,
    /// Within the margin of a block's edge, the block depends on the way that one came.
    Maybe,
    Yes,
}

fn in_window(map: &MapInfo, a: Pos, b: Pos) -> InWindow {
    let axis = |a: i32, b: i32, block: u32, radius: u32, size: u32| {
        let [margin, block, radius, size] = [map.margin, block, radius, size].map(i64::from);
        let blocks = |at: i32| {
            [-margin, margin].map(|reach| (i64::from(at) + reach).clamp(0, size - 1) / block)
        };
        let ([a_first, a_last], [b_first, b_last]) = (blocks(a), blocks(b));
        if (a_last - b_first).max(b_last - a_first) <= radius {
            InWindow::Yes
        } else if (a_first - b_last).max(b_first - a_last) <= radius {
            InWindow::Maybe
        } else {
            InWindow::No
        }
    };
    let across = axis(a.x, b.x, map.block.0, map.radius.0, map.size.0);
    across.min(axis(a.y, b.y, map.block.1, map.radius.1, map.size.1))
}

/// Notes each fault in `tally`, and gives how many bots were rightly in another's view.
pub(super) fn check(mut bots: Vec<Standing<'_>>, partial_views: bool, tally: &mut Tally) -> u64 {
    bots.sort_unstable_by_key(|bot| (&bot.map.name, bot.me.pos.y));
    let by_id: FxHashMap<u64, &Standing<'_>> = bots.iter().map(|bot| (bot.me.id, bot)).collect();
    let mut sightings = 0;
    for bot in &bots {
        let Seen { id, pos, .. } = *bot.me;
        // Steps that lead there and back in one tick share an echo with the first of them.
        if let Some(to) = bot.awaited.filter(|to| *to != pos) {
            tally.violation(format_args!("id {id}: its step to {to:?} was never answered"));
        }
        for seen in bot.view.entities() {
            let Some(other) = by_id.get(&seen.id) else { continue };
            let (other_id, truth) = (seen.id, other.me.pos);
            if other.map.name != bot.map.name || in_window(bot.map, pos, truth) == InWindow::No {
                tally.violation(format_args!(
                    "id {id} holds id {other_id}, who is out of its window"
                ));
            } else if seen.pos != truth {
                let held = seen.pos;
                tally.violation(format_args!(
                    "id {id} has id {other_id} at {held:?}, not {truth:?}"
                ));
            } else {
                sightings += 1;
            }
        }
        if !partial_views {
            check_no_one_is_missing(bot, &bots, tally);
        }
    }
    sightings
}

fn check_no_one_is_missing(bot: &Standing<'_>, sorted: &[Standing<'_>], tally: &mut Tally) {
    let (map, Seen { id, pos, .. }) = (bot.map, bot.me);
    let reach = (i64::from(map.radius.1) + 1).saturating_mul(map.block.1.into());
    let first_from = |y: i64| {
        sorted
            .partition_point(|other| (&other.map.name, i64::from(other.me.pos.y)) < (&map.name, y))
    };
    let y = i64::from(pos.y);
    for other in &sorted[first_from(y - reach)..first_from(y.saturating_add(reach))] {
        let Seen { id: other_id, pos: at, .. } = other.me;
        // Walls hide both ways or not at all.
        let is_hidden = map.walls_hide && other.view.get(*id).is_none();
        if in_window(map, *pos, *at) == InWindow::Yes
            && !is_hidden
            && bot.view.get(*other_id).is_none()
        {
            tally.violation(format_args!(
                "id {id} at {pos:?} does not hold id {other_id} at {at:?}"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_margin_leaves_the_window_in_doubt() {
        let verdicts = |margin: u32| {
            let (name, tick) = (String::new(), std::time::Duration::ZERO);
            let (size, tile, block, radius) = ((1000, 1000), (32, 32), (100, 100), (1, 1));
            let map = MapInfo {
                name,
                size,
                tile,
                block,
                radius,
                margin,
                tick,
                heights: None,
                walls_hide: false,
            };
            [189, 190, 199, 200, 209, 210]
                .map(|x| in_window(&map, Pos::new(0, 50), Pos::new(x, 50)))
        };
        use InWindow::*;
        assert_eq!(verdicts(0), [Yes, Yes, Yes, No, No, No]);
        assert_eq!(verdicts(10), [Yes, Maybe, Maybe, Maybe, Maybe, No]);
    }
}

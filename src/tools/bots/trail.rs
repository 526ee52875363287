//! Who a bot has been and where it has stood, by which it judges each `enter`.

use std::collections::VecDeque;

use super::tally::Tally;
use crate::base::geom::Pos;
use crate::client::Seen;
use crate::map::Map;

/// At the default gait this reaches back over 13 minutes, far further than any rollback.
const PLACES: usize = 4096;

#[derive(Default)]
pub(super) struct Trail {
    id: Option<u64>,
    maps: Vec<String>,
    /// The map that it is on, as an index of `maps`.
    map: u32,
    places: VecDeque<(u32, Pos)>,
}

impl Trail {
    pub(super) fn stand(&mut self, pos: Pos) {
        if self.places.len() == PLACES {
            self.places.pop_front();
        }
        self.places.push_back((self.map, pos));
    }

    /// The bot enters a map. Before, it was on `terrain`, with steps to `asked` unanswered: the server
    /// may have taken any of those.
    pub(super) fn arrive(
        &mut self,
        (name, me): (&str, &Seen),
        asked: impl Iterator<Item = Pos>,
        terrain: Option<&Map>,
        tally: &mut Tally,
    ) {
        let mut by_portal = false;
        for to in asked {
            let from = self.places.back().map_or(to, |&(_, from)| from);
            by_portal |= terrain.is_some_and(|terrain| crosses_portal(terrain, (from, to), name));
            self.stand(to);
        }
        let known = self.maps.iter().position(|map| map == name);
        self.map = known.unwrap_or(self.maps.len()) as u32;
        if known.is_none() {
            self.maps.push(name.to_owned());
        } else if !by_portal && !self.places.iter().rev().any(|&it| it == (self.map, me.pos)) {
            tally.counters.displaced += 1;
        }
        tally.counters.id_changes +=
            u64::from(self.id.replace(me.id).is_some_and(|id| id != me.id));
    }
}

fn crosses_portal(map: &Map, (from, to): (Pos, Pos), destination: &str) -> bool {
    map.terrain().tiles_on(from, to).any(|tile| {
        super::trip::portals_on(map, tile).any(|portal| portal.destination_map() == destination)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, Portal, Rect, Tile};

    #[test]
    fn only_a_return_to_a_strange_place_and_not_by_a_portal_is_a_displacement() {
        let mut map = Map::new("town", 640, 640).unwrap();
        map.add_portal(Portal::new(Rect::new(64, 0, 32, 32), "cave", Tile::new(1, 1))).unwrap();
        let (mut trail, mut tally) = (Trail::default(), Tally::default());
        let mut arrive = |name, id, x, asked: &[i32]| {
            let pos = Pos::new(x, 8);
            let me = Seen {
                id,
                kind: Kind::Player,
                pos,
                dir: None,
                state: Box::default(),
                pose: Default::default(),
                slots: Vec::new(),
            };
            let asked = asked.iter().map(|&x| Pos::new(x, 8));
            trail.arrive((name, &me), asked, Some(&map), &mut tally);
            trail.stand(pos);
            (tally.counters.displaced, tally.counters.id_changes)
        };
        assert_eq!(arrive("cave", 1, 500, &[]), (0, 0));
        assert_eq!(arrive("town", 1, 8, &[]), (0, 0));
        assert_eq!(arrive("town", 1, 40, &[40]), (0, 0));
        assert_eq!(arrive("cave", 1, 300, &[72]), (0, 0));
        assert_eq!(arrive("town", 1, 8, &[]), (0, 0));
        assert_eq!(arrive("town", 1, 300, &[]), (1, 0));
        assert_eq!(arrive("town", 2, 8, &[]), (1, 1));
    }
}

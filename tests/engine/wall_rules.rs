//! The four rules of walls that hide, by brute force, on real frames.

use std::collections::HashSet;

use nearcast::{Entity, Kinds, Map, MapOptions, Pos, Sight, Tile, TileClass};

use crate::game::Game;

/// Players among walls that hide, in a world of one shard and in one of several.
pub struct Maze {
    games: [Game; 2],
    players: Vec<[Entity; 2]>,
    radii: Vec<(i32, i32)>,
    block: (i32, i32),
    tile: (i32, i32),
}

/// Of the pairs in each other's windows with no line of sight.
#[derive(Default)]
pub struct Tally {
    pub hidden: usize,
    pub shown: usize,
}

impl Maze {
    pub fn new(
        map: &Map,
        (block, radius): ((u32, u32), (u32, u32)),
        look_ahead: u32,
        spots: &[Pos],
    ) -> Maze {
        let options = MapOptions::new().sight(Sight::new(block, radius));
        let options = options.walls_hide(true).look_ahead(look_ahead);
        let mut games = [1, 5].map(|shards| Game::sharded(shards, map, options.clone()));
        let spawn = |(id, &pos)| games.each_mut().map(|game| game.player(id, pos));
        let players = Vec::from_iter((0..).zip(spots).map(spawn));
        let signed = |(x, y): (u32, u32)| (x as i32, y as i32);
        let radii = vec![signed(radius); spots.len()];
        Maze { games, players, radii, block: signed(block), tile: signed(map.tile_size()) }
    }

    pub fn place(&mut self, id: usize, pos: Pos) {
        self.games
            .iter_mut()
            .zip(self.players[id])
            .for_each(|(it, who)| it.world.place(who, pos).unwrap());
    }

    pub fn set_radius(&mut self, id: usize, (x, y): (u32, u32)) {
        self.radii[id] = (x as i32, y as i32);
        for (game, player) in self.games.iter_mut().zip(self.players[id]) {
            game.world.set_radius(player, Some((x, y))).unwrap();
        }
    }

    pub fn set_tile(&mut self, tile: Tile, class: TileClass) {
        self.games.iter_mut().for_each(|it| it.world.set_tile_class(it.map, tile, class).unwrap());
    }

    /// Ends the tick, and holds every pair to the rules.
    pub fn check(&mut self) -> Tally {
        self.games.iter_mut().for_each(|game| drop(game.tick()));
        let ([one, many], mut tally) = (&self.games, Tally::default());
        let query = many.world.query(many.map).unwrap();
        let views = Vec::from_iter(self.players.iter().map(|it| one.sees(it[0])));
        let spots = Vec::from_iter(self.players.iter().map(|it| one.pos(it[0])));
        let sorted = |found: Vec<nearcast::Found>| {
            let mut ids = Vec::from_iter(found.iter().map(|it| it.id()));
            ids.sort_unstable();
            ids
        };
        let sees = |a: usize, b: usize| views[a].binary_search(&(b as u64)).is_ok();
        let is_clear = |tile| {
            !matches!(
                query.tile_class(tile),
                TileClass::Wall | TileClass::Door | TileClass::Thicket
            )
        };
        for (a, &[_, player]) in self.players.iter().enumerate() {
            assert_eq!(views[a], many.sees(player), "{a} on one shard and on five");
            assert_eq!(views[a], sorted(query.view(player, Kinds::ALL)), "the view of {a}");
            let viewers = (0..spots.len()).filter(|&b| sees(b, a)).map(|b| b as u64);
            assert_eq!(Vec::from_iter(viewers), sorted(query.viewers(player, Kinds::ALL)), "{a}");
            for b in (0..spots.len()).filter(|&b| b != a) {
                let (from, to) = (spots[a], spots[b]);
                let [own, other] = [a, b].map(|it| self.window(spots[it], self.radii[it]));
                if !holds(own, to) {
                    assert!(!sees(a, b), "{from:?} sees {to:?} beyond its window");
                    continue;
                }
                assert!(
                    !holds(other, from) || sees(a, b) == sees(b, a),
                    "{from:?} and {to:?} differ"
                );
                if query.line_of_sight(from, to) {
                    assert!(sees(a, b), "{from:?} has a line of sight to {to:?}");
                } else if sees(a, b) {
                    assert!(
                        self.are_linked([from, to], [own, other], is_clear),
                        "{from:?} sees {to:?}"
                    );
                    tally.shown += 1;
                } else {
                    tally.hidden += 1;
                }
            }
        }
        tally
    }

    /// Its first and last pixel.
    fn window(&self, pos: Pos, (x, y): (i32, i32)) -> [Pos; 2] {
        let (w, h) = self.block;
        let (col, row) = (pos.x / w, pos.y / h);
        [
            Pos::new((col - x) * w, (row - y) * h),
            Pos::new((col + x + 1) * w - 1, (row + y + 1) * h - 1),
        ]
    }

    /// Whether a chain of clear tiles that lie wholly in the rectangle around both windows joins them.
    fn are_linked(
        &self,
        ends: [Pos; 2],
        [a, b]: [[Pos; 2]; 2],
        is_clear: impl Fn(Tile) -> bool,
    ) -> bool {
        let (w, h) = self.tile;
        let first = Pos::new(a[0].x.min(b[0].x), a[0].y.min(b[0].y));
        let around = [first, Pos::new(a[1].x.max(b[1].x), a[1].y.max(b[1].y))];
        let is_inside = |Tile { x, y }| {
            holds(around, Pos::new(x * w, y * h))
                && holds(around, Pos::new(x * w + w - 1, y * h + h - 1))
        };
        let [from, to] = ends.map(|it| Tile::new(it.x / w, it.y / h));
        let (mut open, mut met) = (vec![from], HashSet::new());
        while let Some(at @ Tile { x, y }) = open.pop() {
            if is_inside(at) && is_clear(at) && met.insert(at) {
                if at == to {
                    return true;
                }
                let mut next = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)];
                next.sort_by_key(|it| -((it.0 - to.x).pow(2) + (it.1 - to.y).pow(2)));
                open.extend(next.map(|it| Tile::new(it.0, it.1)));
            }
        }
        false
    }
}

fn holds([first, last]: [Pos; 2], pos: Pos) -> bool {
    (first.x..=last.x).contains(&pos.x) && (first.y..=last.y).contains(&pos.y)
}

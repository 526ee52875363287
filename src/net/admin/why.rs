//! Why one entity does or does not see another.
//!
//! The verdict is the engine's own rule and, for a player, what its shard says that the client holds.
//! This only finds the words.

use serde_json::json;

use super::api::Subject;
use super::http::Response;
use crate::base::entity::Kind;
use crate::base::geom::Pos;
use crate::engine::cells::{Eye, Scene, Seen};
use crate::engine::sight::{Survey, Verdict};
use crate::engine::view::{ClientState, Holding};
use crate::world::World;

struct Cause {
    /// For programs.
    name: &'static str,
    /// About "A" and "B", in words that one could pass on to a player.
    text: String,
    /// The engine's terms and figures, for whoever would change the outcome.
    detail: Option<String>,
}

impl Cause {
    fn new(name: &'static str, text: impl Into<String>) -> Cause {
        Cause { name, text: text.into(), detail: None }
    }

    fn detail(self, detail: impl Into<String>) -> Cause {
        Cause { detail: Some(detail.into()), ..self }
    }
}

pub(super) fn sees(world: &mut World, viewer: u64, subject: u64) -> Result<Response, Response> {
    let other = Subject::find(world, subject)?;
    let (entity, its_map) = (other.entity, other.map.instance.clone());
    let viewer = Subject::with_holding(world, viewer)?;
    let survey = viewer.map.survey();
    let no = |name, text: &str| (false, vec![Cause::new(name, text)]);
    let absent = |who| no("absent", &format!("{who} is waiting to respawn, or has yet to arrive."));
    let (sees, causes) = match (viewer.seen(), survey.find(entity)) {
        _ if viewer.entity == entity => no("same", "A and B are one and the same."),
        _ if its_map.id != viewer.map.instance.id => {
            let (a, b) = (&viewer.map.instance.name, &its_map.name);
            no("other_map", &format!("They are on different maps: A on {a}, and B on {b}."))
        }
        (None, _) => absent("A"),
        (_, None) => absent("B"),
        (Some(a), Some(b)) => {
            let tile = viewer.map.instance.ground.in_use().terrain.tile_size();
            Pair { survey: &survey, tile, a, b }.explain(viewer.holding.as_ref())
        }
    };
    let causes = (causes.into_iter()).map(
        |Cause { name, text, detail }| json!({ "cause": name, "text": text, "detail": detail }),
    );
    Ok(Response::json(&json!({ "sees": sees, "causes": Vec::from_iter(causes) })))
}

/// Two entities on one map.
struct Pair<'a> {
    survey: &'a Survey<'a, Scene>,
    tile: (u32, u32),
    a: Seen<'a>,
    b: Seen<'a>,
}

impl Pair<'_> {
    /// Whether A sees B, and the causes, with the one that decides first.
    fn explain(&self, holding: Option<&Holding>) -> (bool, Vec<Cause>) {
        if !self.survey.sees(self.a, self.b) {
            return (false, self.hindrances());
        }
        let (is_told, delivery) = match holding {
            Some(holding) => delivery(holding, self.b),
            None if self.a.motion.kind() == Kind::Player => {
                let text = "Part of the server is running late, so there is no telling what is on \
                            A's screen.";
                (true, Some(Cause::new("late", text).detail("A shard of this map is behind.")))
            }
            None => (true, None),
        };
        let ground = Some(self.ground());
        let both = if is_told { [ground, delivery] } else { [delivery, ground] };
        (is_told, both.into_iter().flatten().collect())
    }

    /// Every rule that hides B, since mending one alone would not show it.
    fn hindrances(&self) -> Vec<Cause> {
        let (mut causes, verdict) = (Vec::new(), self.survey.verdict(self.a, self.b));
        if verdict.is_spectator {
            causes
                .push(Cause::new("spectator", "B is only watching, and no one sees a spectator."));
        }
        if !verdict.shares_layer {
            let (sees, is_in) = (self.a.profile().traits().sees, self.b.profile().traits().is_in);
            let detail = format!("They share no layer: A sees {sees:#b}, and B is in {is_in:#b}.");
            let text = "The game hides B from A, as it would for stealth or another phase.";
            causes.push(Cause::new("layers", text).detail(detail));
        }
        if verdict.is_behind_wall {
            let text = format!("B is {}, but a wall is in the way.", self.place_of_b());
            let detail = "This map's walls hide. One that stands in a tile that stops sight sees \
                          no one, and is seen by no one.";
            causes.push(Cause::new("wall", text).detail(detail));
        }
        if !verdict.is_in_range() {
            let (place, detail) = (self.place_of_b(), self.blocks_apart());
            let text = format!("B is too far away: {place}. {}", self.remedy());
            causes.push(Cause::new("out_of_range", text).detail(detail));
        }
        causes
    }

    /// The rule that shows B.
    fn ground(&self) -> Cause {
        let place = self.place_of_b();
        match self.survey.verdict(self.a, self.b) {
            Verdict { is_pinned: true, .. } => {
                Cause::new("pinned", "The game always shows B to A, as it would a party member.")
                    .detail("A has pinned B, which holds whatever the range, layers and cap.")
            }
            Verdict { is_shared: true, .. } => {
                Cause::new("shared", "Someone on A's side sees B, or B is on A's side.")
                    .detail("A shares sight with the lookouts of its group.")
            }
            Verdict { is_in_window: false, .. } => {
                Cause::new("far_visible", format!("B is {place}, but can be seen from afar."))
                    .detail(self.blocks_apart())
            }
            _ => Cause::new("in_window", format!("B is close enough: {place}."))
                .detail(self.blocks_apart()),
        }
    }

    /// Such as "12 tiles east and 3 tiles south of A".
    fn place_of_b(&self) -> String {
        let (from, to) = (self.survey.eye(self.a).0, self.b.motion.pos);
        let tiles = |px: i32, tile: u32| (f64::from(px) / f64::from(tile)).round() as i64;
        let way = way(tiles(to.x - from.x, self.tile.0), tiles(to.y - from.y, self.tile.1));
        let eye = match self.a.profile().traits().eye {
            Eye::Own => "A",
            _ => "the spot that A is watching",
        };
        way.map_or_else(|| format!("right by {eye}"), |way| format!("{way} of {eye}"))
    }

    /// How far B would have to come for A to see it.
    fn remedy(&self) -> String {
        if self.b.profile().traits().far_visible.is_some() {
            return "It can be seen from afar, but not from this far.".into();
        }
        let (grid, Pos { x, y }) = (self.survey.grid, self.b.motion.pos);
        let (window, block) = (self.survey.eye(self.a).1.window, grid.block_of(self.b.motion));
        let tiles = |at: i32, own: i32, (first, last): (i32, i32), side: u32, tile: u32| {
            // The margin holds B in its block until it is that far beyond it.
            let (at, side, margin) = (i64::from(at), i64::from(side), i64::from(grid.margin));
            let px = match own {
                _ if own < first => i64::from(first) * side + margin - at,
                _ if own > last => i64::from(last + 1) * side - 1 - margin - at,
                _ => 0,
            };
            px.signum() * px.unsigned_abs().div_ceil(tile.into()) as i64
        };
        let (across, down) = grid.block_size();
        let east = tiles(x, block.col, (window.left, window.right), across, self.tile.0);
        let south = tiles(y, block.row, (window.top, window.bottom), down, self.tile.1);
        let way = way(east, south).unwrap_or_else(|| "a step closer".into());
        format!("It would show if it came {way}.")
    }

    /// How B's block lies to A's window, and whatever else bears on the range.
    fn blocks_apart(&self) -> String {
        let (grid, window) = (self.survey.grid, self.survey.eye(self.a).1.window);
        let (block, centre) = (grid.block_of(self.b.motion), window.centre());
        let mut text = format!(
            "Their blocks are {} across and {} down from each other; A's window reaches {} and {}.",
            (block.col - centre.col).abs(),
            (block.row - centre.row).abs(),
            window.right - centre.col,
            window.bottom - centre.row,
        );
        match self.a.profile().traits().eye {
            Eye::Own => {}
            Eye::At(pos) => text += &format!(" A looks from ({}, {}).", pos.x, pos.y),
            Eye::Through(other) => text += &format!(" A looks through entity {}.", other.id),
        }
        for (name, seen) in [("A", self.a), ("B", self.b)] {
            if seen.motion.lag != [0, 0] {
                let margin = grid.margin;
                text += &format!(" The margin of {margin} px keeps {name} in its last block.");
            }
        }
        if let Some(reach) = self.b.profile().traits().far_visible {
            text += &format!(" B is far-visible from {reach} blocks.");
        }
        text
    }
}

/// Such as "12 tiles east and 1 tile north"; none for no way at all.
fn way(east: i64, south: i64) -> Option<String> {
    let leg = |tiles: i64, back: &str, forth: &str| {
        let unit = if tiles.abs() == 1 { "tile" } else { "tiles" };
        let heading = if tiles < 0 { back } else { forth };
        (tiles != 0).then(|| format!("{} {unit} {heading}", tiles.abs()))
    };
    let legs = [leg(east, "west", "east"), leg(south, "north", "south")];
    legs.into_iter().flatten().reduce(|across, down| format!("{across} and {down}"))
}

/// Whether A's client has been told of a B that the rules show, and what there is to say of that.
fn delivery(holding: &Holding, b: Seen<'_>) -> (bool, Option<Cause>) {
    let lacks = holding.lacks(b.profile().handle);
    let is_full = |cap: &u32| holding.told.as_ref().is_some_and(|it| it.len() >= *cap as usize);
    let cause = match (holding.link, holding.cap.filter(is_full), holding.budget) {
        (ClientState::None, ..) => Cause::new("no_client", "No one is playing as A at the moment."),
        (ClientState::BackedUp, ..) => {
            let text = "A's connection cannot keep up, so the world stands still on A's screen.";
            Cause::new("backed_up", text).detail("Its link is backed up, and its view is held.")
        }
        _ if !lacks => return (true, None),
        (_, Some(cap), _) => {
            let text =
                format!("It is too crowded: A is shown only {cap}, and B is not among them.");
            let detail = "A's cap is full of others: nearer, favoured or there first.";
            Cause::new("cap", text).detail(detail)
        }
        (_, _, Some(bytes)) => {
            let text = "There is more around A than can be sent at once, so B waits its turn.";
            Cause::new("budget", text).detail(format!("A's budget is {bytes} bytes a tick."))
        }
        _ => Cause::new("next_frame", "B has only just come into sight, and shows in a moment."),
    };
    (!lacks, Some(cause))
}

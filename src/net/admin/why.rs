//! Why one entity does or does not see another.
//!
//! The verdict is the engine's own rule and, for a player, what its shard says that the client holds.
//! This only finds the words.

use serde_json::json;

use super::api::Subject;
use super::http::Response;
use crate::engine::cells::{Eye, Scene, Seen};
use crate::engine::sight::{Survey, Verdict};
use crate::engine::view::{Holding, Link};
use crate::world::World;

/// A name for programs, and a sentence about "A" and "B" for people.
type Cause = (&'static str, String);

pub(super) fn sees(world: &mut World, viewer: u64, subject: u64) -> Result<Response, Response> {
    let other = Subject::find(world, subject)?;
    let (entity, its_map) = (other.entity, other.map.instance.clone());
    let viewer = Subject::with_holding(world, viewer)?;
    let survey = viewer.map.survey();
    let no = |name, text: &str| (false, vec![(name, text.to_owned())]);
    let (sees, causes) = match (viewer.seen(), survey.find(entity)) {
        _ if viewer.entity == entity => no("same", "They are the same. No one is in its own view."),
        _ if its_map.id != viewer.map.instance.id => {
            let (a, b) = (&viewer.map.instance.name, &its_map.name);
            no("other_map", &format!("A is on the map {a:?}, and B is on {b:?}."))
        }
        (None, _) => {
            no("absent", "A is not on the map: it waits to respawn, or has yet to arrive.")
        }
        (_, None) => {
            no("absent", "B is not on the map: it waits to respawn, or has yet to arrive.")
        }
        (Some(a), Some(b)) if !survey.sees(a, b) => (false, hindrances(&survey, a, b)),
        (Some(a), Some(b)) => {
            let (is_told, causes) = match &viewer.holding {
                Some(holding) => delivery(holding, b),
                None if a.motion.kind() == crate::base::entity::Kind::Player => {
                    let text = "A shard is late, so what A's client holds is not known.";
                    (true, Some(("late", text.to_owned())))
                }
                None => (true, None),
            };
            let ground = ground(&survey, a, b);
            let both = if is_told { [Some(ground), causes] } else { [causes, Some(ground)] };
            (is_told, both.into_iter().flatten().collect())
        }
    };
    let causes = causes.into_iter().map(|(cause, text)| json!({ "cause": cause, "text": text }));
    Ok(Response::json(&json!({ "sees": sees, "causes": Vec::from_iter(causes) })))
}

/// How B's block lies to A's window.
struct Range {
    apart: (i32, i32),
    radius: (i32, i32),
    /// For a spectator, or where the margin matters.
    remarks: String,
}

impl Range {
    fn new(survey: &Survey<'_, Scene>, a: Seen<'_>, b: Seen<'_>) -> Range {
        let (window, block) = (survey.eye(a).1.window, survey.grid.block_of(b.motion));
        let centre = window.centre();
        let mut remarks = match a.profile().traits().eye {
            Eye::Own => String::new(),
            Eye::At(pos) => format!(" A looks from ({}, {}).", pos.x, pos.y),
            Eye::Through(other) => format!(" A looks through entity {}.", other.id),
        };
        for (name, _) in [("A", a), ("B", b)].iter().filter(|(_, it)| it.motion.lag != [0, 0]) {
            let margin = survey.grid.margin;
            remarks += &format!(" The margin of {margin} px keeps {name} in its last block.");
        }
        Range {
            apart: ((block.col - centre.col).abs(), (block.row - centre.row).abs()),
            radius: (window.right - centre.col, window.bottom - centre.row),
            remarks,
        }
    }

    fn words(&self, verdict: &str) -> String {
        let Range { apart: (across, down), radius: (x, y), remarks } = self;
        format!(
            "B is {verdict} A's window: their blocks are {across} across and {down} down from each \
             other, and A sees {x} and {y}.{remarks}"
        )
    }
}

/// Every rule that hides B, since mending one alone would not show it.
fn hindrances(survey: &Survey<'_, Scene>, a: Seen<'_>, b: Seen<'_>) -> Vec<Cause> {
    let (mut causes, range) = (Vec::new(), Range::new(survey, a, b));
    let (sees, is_in) = (a.profile().traits().sees, b.profile().traits().is_in);
    let verdict = survey.verdict(a, b);
    if verdict.is_spectator {
        causes.push(("spectator", "B is a spectator, and no one sees those.".into()));
    }
    if !verdict.shares_layer {
        let text = format!("They share no layer: A sees {sees:#b}, and B is in {is_in:#b}.");
        causes.push(("layers", text));
    }
    if !verdict.is_in_window && !verdict.is_in_far_reach {
        let far = b.profile().traits().far_visible;
        let far = far.map(|reach| format!(" B is far-visible, but only from {reach} blocks."));
        causes.push(("out_of_range", range.words("outside") + &far.unwrap_or_default()));
    }
    causes
}

/// The rule that shows B.
fn ground(survey: &Survey<'_, Scene>, a: Seen<'_>, b: Seen<'_>) -> Cause {
    let range = Range::new(survey, a, b);
    match (survey.verdict(a, b), b.profile().traits().far_visible) {
        (Verdict { is_pinned: true, .. }, _) => {
            ("pinned", "A has pinned B, which holds whatever the range, layers and cap.".into())
        }
        (Verdict { is_in_window: false, .. }, Some(reach)) => {
            ("far_visible", format!("B is outside A's window, but visible from {reach} blocks."))
        }
        _ => ("in_window", range.words("inside")),
    }
}

/// Whether A's client has been told of a B that the rules show, and what there is to say of that.
fn delivery(holding: &Holding, b: Seen<'_>) -> (bool, Option<Cause>) {
    let lacks = holding.lacks(b.profile().handle);
    let is_full = |cap: &u32| holding.told.as_ref().is_some_and(|it| it.len() >= *cap as usize);
    let cause = match (holding.link, holding.cap.filter(is_full), holding.budget) {
        (Link::None, ..) => ("no_client", "No client is connected as A, so no one is told.".into()),
        (Link::BackedUp, ..) => {
            ("backed_up", "A's link is backed up, so its view stands still until it drains.".into())
        }
        _ if !lacks => return (true, None),
        (_, Some(cap), _) => {
            ("cap", format!("A's cap of {cap} is full of others: nearer, favoured or there first."))
        }
        (_, _, Some(bytes)) => ("budget", format!("B waits for room in A's {bytes} bytes a tick.")),
        _ => ("next_frame", "B has only just come into sight; the next frame tells A.".into()),
    };
    (!lacks, Some(cause))
}

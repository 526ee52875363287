//! Brute force for the workloads: what a viewer must hold and hear, from the game alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::game::{AREA_RADIUS, Game, Reach};
use super::style::Part;
use crate::Pos;

/// Brute force reads every entity for each sampled viewer, so the sample is small.
const SAMPLE: usize = 16;
/// So many of a view are the nearest, and never late or left out.
const NEAREST: usize = 20;

/// Those of `ids` whose views are checked.
pub fn sample(ids: Range<u32>) -> impl Iterator<Item = u32> {
    // An odd stride samples every phase of the walk.
    let stride = (ids.len() / SAMPLE) | 1;
    ids.step_by(stride)
}

/// What a player's client has after a tick.
#[derive(Clone, Debug, Default)]
pub struct Received {
    /// The position and state of each entity that it holds. The player itself may be left out.
    pub entities: BTreeMap<u32, (Pos, Vec<u8>)>,
    /// The tick's messages in order, each with the entity that it is about.
    pub messages: Vec<(Option<u32>, Vec<u8>)>,
}

fn distance_squared(a: Pos, b: Pos) -> i64 {
    i64::from(a.x - b.x).pow(2) + i64::from(a.y - b.y).pow(2)
}

/// Everyone whom `viewer` sees before any cap or budget, nearest first, with the squared distance.
fn in_sight(game: &Game, viewer: u32) -> Vec<(i64, u32)> {
    let (rules, positions) = (game.rules(), game.walkers().positions());
    let eye = rules.followed(viewer).unwrap_or(viewer);
    let (centre, party, sees) = (game.block(eye), rules.party(viewer), rules.layers(viewer).1);
    let radius = rules.own_radius(viewer).unwrap_or(rules.view().1);
    let is_seen = |&id: &u32| {
        let block = game.block(id);
        let apart = (block[0] - centre[0]).abs().max((block[1] - centre[1]).abs());
        let is_near = apart <= radius.max(rules.far_radius(id).unwrap_or(0));
        (is_near && rules.layers(id).0 & sees != 0 || party.contains(&id))
            && rules.followed(id).is_none()
            && id != viewer
    };
    let ranked = |id: u32| (distance_squared(positions[eye as usize], positions[id as usize]), id);
    let mut seen: Vec<_> = (0..rules.workload.entities()).filter(is_seen).map(ranked).collect();
    seen.sort_unstable();
    seen
}

/// Holds what a player has to the rules of views, states and messages.
pub fn check_player(game: &Game, player: u32, received: &Received) -> Result<(), String> {
    let seen = in_sight(game, player);
    let party = game.rules().party(player);
    let is_due = |&(rank, &(_, id)): &(usize, &(i64, u32))| rank < NEAREST || party.contains(&id);
    let never_late = seen.iter().enumerate().filter(is_due).map(|(_, &(_, id))| id).collect();
    check_members(game, player, (&seen, &never_late), received)
        .and_then(|()| check_contents(game, player, &never_late, received))
        .and_then(|()| check_messages(game, player, received))
        .map_err(|fault| format!("player {player} {fault}"))
}

fn check_members(
    game: &Game,
    player: u32,
    (seen, never_late): (&[(i64, u32)], &BTreeSet<u32>),
    Received { entities, .. }: &Received,
) -> Result<(), String> {
    let rules = game.rules();
    let visible: BTreeSet<u32> = seen.iter().map(|&(_, id)| id).collect();
    if let Some(id) = entities.keys().find(|&id| *id != player && !visible.contains(id)) {
        return Err(format!("holds {id}, which it does not see"));
    }
    if let Some(id) = never_late.iter().find(|id| !entities.contains_key(id)) {
        return Err(format!("does not hold {id}"));
    }
    let party = rules.party(player);
    let unpinned: Vec<_> = seen.iter().filter(|(_, id)| !party.contains(id)).collect();
    let held: Vec<_> = unpinned.iter().filter(|(_, id)| entities.contains_key(id)).collect();
    let due = unpinned.len().min(rules.cap().map_or(usize::MAX, |cap| cap as usize));
    if held.len() > due || held.len() < due && rules.budget().is_none() {
        return Err(format!("holds {} entities besides its pins, instead of {due}", held.len()));
    }
    let farthest = held.iter().rfind(|(_, id)| rules.far_radius(*id).is_none());
    match farthest {
        Some((distance, id)) if *distance > 4 * unpinned[due - 1].0 => {
            Err(format!("holds {id}, over twice as far as the last that its cap has room for"))
        }
        _ => Ok(()),
    }
}

fn check_contents(
    game: &Game,
    player: u32,
    never_late: &BTreeSet<u32>,
    received: &Received,
) -> Result<(), String> {
    let rules = game.rules();
    for (&id, (pos, state)) in &received.entities {
        let is_exact = id == player || never_late.contains(&id);
        let may_wait = !is_exact && rules.budget().is_some();
        let may_lag = may_wait || !is_exact && rules.has_detail();
        let true_pos = game.walkers().positions()[id as usize];
        if *pos != true_pos && !may_lag {
            return Err(format!("holds {id} at {pos:?}, but it is at {true_pos:?}"));
        }
        if *state != game.state(id).as_ref().map_or(&[][..], |state| state) && !may_wait {
            return Err(format!("holds a wrong state of {id}"));
        }
    }
    Ok(())
}

fn check_messages(game: &Game, player: u32, received: &Received) -> Result<(), String> {
    let eye = game.rules().followed(player).unwrap_or(player);
    let pos = game.walkers().positions()[eye as usize];
    let due = game.messages().iter().filter_map(|(reach, bytes)| {
        let (about, is_reached) = match *reach {
            Reach::Viewers(id) => (Some(id), id == player || received.entities.contains_key(&id)),
            Reach::Area(at) => (None, distance_squared(at, pos) <= i64::from(AREA_RADIUS).pow(2)),
        };
        is_reached.then(|| (about, bytes.to_vec()))
    });
    let (due, got) = (due.collect::<Vec<_>>(), &received.messages);
    if due != *got {
        return Err(format!("got {} messages that are not the {} due", got.len(), due.len()));
    }
    Ok(())
}

/// Holds the view that an NPC's watch events add up to, to its true one.
pub fn check_watcher(game: &Game, npc: u32, told: &BTreeSet<u32>) -> Result<(), String> {
    let is_watched = game.rules().style.has(Part::Watch);
    let seen = if is_watched { in_sight(game, npc) } else { Vec::new() };
    match told.symmetric_difference(&seen.into_iter().map(|(_, id)| id).collect()).next() {
        Some(id) => Err(format!("the watch events of NPC {npc} are wrong about {id}")),
        None => Ok(()),
    }
}

//! Follows a sample of a world's viewers through their frames and events, for the audit.

use std::collections::{BTreeMap, BTreeSet};

use super::audit::{Received, check_player, check_watcher, sample};
use super::game::Game;
use super::rules::PARTY;
use super::style::Part;
use super::walk::Workload;
use crate::client::View;
use crate::{Event, Readers, Reason, World};

pub(super) struct Sample {
    players: BTreeMap<u32, View>,
    watchers: BTreeMap<u32, BTreeSet<u32>>,
    buffer: Vec<u8>,
}

impl Sample {
    pub(super) fn new(workload: Workload) -> Sample {
        let npcs = workload.players..workload.entities();
        Sample {
            players: sample(0..workload.players).map(|id| (id, View::new())).collect(),
            watchers: sample(npcs).map(|id| (id, BTreeSet::new())).collect(),
            buffer: Vec::new(),
        }
    }

    /// Takes in a tick, settles the game, and compares the two.
    pub(super) fn check(
        &mut self,
        game: &mut Game,
        world: &World,
        events: &[Event],
    ) -> Result<(), String> {
        let refused = self.read_events(game, events)?;
        game.settle(refused.into_iter());
        self.watchers.iter().try_for_each(|(&npc, told)| check_watcher(game, npc, told))?;

        let mut heard = BTreeMap::new();
        for frame in world.frames() {
            let player = frame.player() as u32;
            let Some(view) = self.players.get_mut(&player) else { continue };
            self.buffer.clear();
            frame.write_to(&mut self.buffer);
            let update = view.apply(&self.buffer).map_err(|it| format!("player {player}: {it}"))?;
            let messages = update.messages.iter();
            let messages = messages.map(|it| (it.about.map(|id| id as u32), it.bytes.to_vec()));
            heard.insert(player, messages.collect());
        }
        self.players.iter().try_for_each(|(&player, view)| {
            check_additions(game, player, view)?;
            let held = view.entities().chain(view.me());
            let entities = held.map(|it| (it.id as u32, (it.pos, it.state.to_vec()))).collect();
            let messages = heard.remove(&player).unwrap_or_default();
            check_player(game, player, &Received { entities, messages })
        })
    }

    /// Returns the players whose steps were refused.
    fn read_events(&mut self, game: &Game, events: &[Event]) -> Result<Vec<u32>, String> {
        let has_occupancy = game.rules().style.has(Part::Occupancy);
        let (mut moved, mut refused) = (0, Vec::new());
        for event in events {
            let is_right = match *event {
                Event::Moved { entity, to, .. } => {
                    moved += 1;
                    to == game.walkers().positions()[entity.id() as usize]
                }
                Event::Corrected { entity, reason, .. } => {
                    refused.push(entity.id() as u32);
                    has_occupancy && reason == Reason::Occupied
                }
                Event::ViewEnter { viewer, entity } => {
                    (self.watchers.get_mut(&(viewer.id() as u32)))
                        .is_none_or(|told| told.insert(entity.id() as u32))
                }
                Event::ViewLeave { viewer, entity } => {
                    (self.watchers.get_mut(&(viewer.id() as u32)))
                        .is_none_or(|told| told.remove(&(entity.id() as u32)))
                }
                _ => true,
            };
            if !is_right {
                return Err(format!("an event that should not be: {event:?}"));
            }
        }
        let (answered, asked) = (moved + refused.len(), game.checked_steps());
        if answered != asked {
            return Err(format!("{answered} events answer {asked} steps"));
        }
        Ok(refused)
    }
}

/// A client that asks holds the pose that goes with each position, and the slots that it may read.
fn check_additions(game: &Game, player: u32, view: &View) -> Result<(), String> {
    let rules = game.rules();
    let asks = rules.style.has(Part::Asking);
    for seen in view.entities().chain(view.me()) {
        let id = seen.id as u32;
        let pose = rules.pose_at(seen.pos).filter(|_| asks).unwrap_or_default();
        let slots = game.slots(id).into_iter().flatten().filter(|(slot, _)| match slot.readers {
            Readers::Owner => asks && id == player,
            Readers::Group => asks && id / PARTY == player / PARTY,
            Readers::All => asks,
        });
        let slots = Vec::from_iter(slots.map(|(slot, bytes)| (slot, bytes.into_boxed_slice())));
        let may_lag = rules.budget().is_some() && seen.slots.len() == slots.len();
        if seen.pose != pose || seen.slots != slots && !may_lag {
            return Err(format!("player {player} holds {seen:?}, not {pose:?} and {slots:?}"));
        }
    }
    Ok(())
}

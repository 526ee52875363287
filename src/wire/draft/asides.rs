//! The fields of a frame that answer its own client, in their wire form.

use super::rope::Rope;
use crate::base::step_rules::StepRules;
use crate::wire::record::words;

#[derive(Default)]
pub(crate) struct Asides {
    pub(super) answered: Option<[u8; 4]>,
    pub(super) step_rules: Option<[u8; 32]>,
    pub(super) echo: Option<[u8; 8]>,
    pub(super) terrain: Rope,
    pub(super) ticket: Rope,
}

impl Asides {
    pub(super) fn clear(&mut self) {
        (self.answered, self.step_rules, self.echo) = (None, None, None);
        self.terrain.clear();
        self.ticket.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.answered.is_none()
            && self.step_rules.is_none()
            && self.echo.is_none()
            && self.terrain.len() + self.ticket.len() == 0
    }

    pub(crate) fn answered(&mut self, number: u16) {
        self.answered = Some(words([number.into()]));
    }

    /// For a frame whose tick starts at `now_ms`.
    pub(crate) fn step_rules(&mut self, rules: &StepRules, now_ms: u64) {
        let [(charge, charge_ms), (teleport, teleport_ms)] = rules.grants.map(|grant| {
            let (range, until_ms) = grant.unwrap_or_default();
            (range, until_ms.saturating_sub(now_ms).try_into().unwrap_or(u32::MAX))
        });
        let (dx, dy) = rules.steers.unwrap_or_default();
        let StepRules { euclidean, cut_corners, occupancy, solid_actors, rooted, carried, .. } =
            *rules;
        let first = [rules.crosses.bits(), euclidean.into(), cut_corners.into(), occupancy.into()];
        let second = [solid_actors, rooted, rules.steers.is_some(), carried].map(u8::from);
        let [first, second] = [first, second].map(u32::from_le_bytes);
        let all = [dx as u32, dy as u32, charge, charge_ms, teleport, teleport_ms, first, second];
        self.step_rules = Some(words(all));
    }

    pub(crate) fn echo(&mut self, probe: u32, early_micros: i32) {
        self.echo = Some(words([probe, early_micros as u32]));
    }

    pub(crate) fn terrain(&mut self, bytes: &[u8]) {
        self.terrain.own.push(bytes);
    }

    pub(crate) fn ticket(&mut self, text: &str) {
        self.ticket.own.push(text.as_bytes());
    }
}

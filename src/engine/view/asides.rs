//! What a frame answers to its own client: its steps, its probes of the clock, and its wishes for terrain.

use std::collections::VecDeque;

use super::stage::Stage;
use crate::base::limits;
use crate::base::step_rules::StepRules;
use crate::base::wants::Wants;
use crate::map::chart::{self, Chart};
use crate::wire::Draft;

/// The terrain in one frame, at most.
const TERRAIN_BYTES: usize = 4096;
/// However small the budget.
const LEAST_TERRAIN_BYTES: usize = 16;

/// What a server has a client's frames say.
#[cfg_attr(not(feature = "net"), allow(dead_code))]
pub(crate) enum Errand {
    Echo { probe: u32, came_micros: u64 },
    Terrain(Box<[u32]>),
    Ticket(Box<str>),
}

/// Something that each `enter` tells again, since the frames before that may have been dropped.
#[derive(Debug, Default)]
struct Lasting<T> {
    value: Option<T>,
    is_new: bool,
}

impl<T> Lasting<T> {
    fn set(&mut self, value: T) {
        *self = Lasting { value: Some(value), is_new: true };
    }

    fn due(&mut self, enters: bool) -> Option<&T> {
        let is_due = std::mem::take(&mut self.is_new) | enters;
        self.value.as_ref().filter(|_| is_due)
    }

    fn follow(&mut self, earlier: Lasting<T>) {
        if self.value.is_none() {
            *self = earlier;
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Asides {
    answered: Lasting<u16>,
    rules: Lasting<StepRules>,
    ticket: Lasting<Box<str>>,
    /// The latest probe, and when it came.
    echo: Option<(u32, u64)>,
    pieces: VecDeque<u32>,
    /// The bytes of the first piece that have been sent.
    sent: usize,
}

impl Asides {
    pub(crate) fn answer(&mut self, number: u16) {
        self.answered.set(number);
    }

    pub(crate) fn set_rules(&mut self, rules: StepRules) {
        if self.rules.value != Some(rules) {
            self.rules.set(rules);
        }
    }

    pub(crate) fn take(&mut self, errand: Errand) {
        match errand {
            Errand::Echo { probe, came_micros } => self.echo = Some((probe, came_micros)),
            Errand::Terrain(pieces) => self.queue(pieces),
            Errand::Ticket(text) => self.ticket.set(text),
        }
    }

    fn queue(&mut self, pieces: impl IntoIterator<Item = u32>) {
        let room = 2 * limits::PIECES_ASKED - self.pieces.len();
        self.pieces.extend(pieces.into_iter().take(room));
    }

    /// After `enter` the client asks again for what it lacks.
    pub(super) fn restart(&mut self) {
        (self.pieces, self.sent) = (VecDeque::new(), 0);
    }

    /// For a stand-in's: takes over what is left of those that it stood in for.
    pub(super) fn follow(&mut self, earlier: Asides, is_restarted: bool) {
        self.answered.follow(earlier.answered);
        self.rules.follow(earlier.rules);
        self.ticket.follow(earlier.ticket);
        if !is_restarted {
            let later = std::mem::replace(&mut self.pieces, earlier.pieces);
            self.sent = earlier.sent;
            self.queue(later);
        }
    }

    pub(super) fn tell(&mut self, stage: &Stage<'_>, enters: bool, draft: &mut Draft) {
        let now_ms = stage.picture.tick * u64::from(stage.facts.tick_ms);
        if stage.wants.contains(Wants::PREDICTION) {
            self.answered.due(enters).inspect(|&&number| draft.asides().answered(number));
            self.rules.due(enters).inspect(|rules| draft.asides().step_rules(rules, now_ms));
        }
        self.ticket.due(enters).inspect(|text| draft.asides().ticket(text));
        if let Some((probe, came_micros)) = self.echo.take()
            && let Ok(early) = (1000 * i128::from(now_ms) - i128::from(came_micros)).try_into()
        {
            draft.asides().echo(probe, early);
        }
    }

    pub(super) fn has_terrain(&self) -> bool {
        !self.pieces.is_empty()
    }

    /// Takes half of the budget at most. A piece may be cut anywhere.
    pub(super) fn tell_terrain(&mut self, chart: &Chart, budget: Option<u32>, draft: &mut Draft) {
        let share = |budget: u32| (budget as usize / 2).saturating_sub(Draft::OVERHEAD);
        let mut room = budget.map_or(usize::MAX, share).clamp(LEAST_TERRAIN_BYTES, TERRAIN_BYTES);
        while let Some(&number) = self.pieces.front() {
            if let Some(runs) = chart.runs(number) {
                let mut skipped = self.sent;
                for part in [&chart::head(number, runs)[..], runs] {
                    let start = skipped.min(part.len());
                    let count = room.min(part.len() - start);
                    if count > 0 {
                        draft.asides().terrain(&part[start..start + count]);
                    }
                    (skipped, room, self.sent) = (skipped - start, room - count, self.sent + count);
                }
                if self.sent < chart::HEAD_BYTES + runs.len() {
                    return;
                }
            }
            self.pieces.pop_front();
            self.sent = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_goes_on_with_the_piece_that_was_under_way_and_keeps_its_own_answer() {
        let begun = || {
            let mut asides = Asides { sent: 9, ..Asides::default() };
            asides.queue([1, 2]);
            asides.answer(4);
            asides.take(Errand::Ticket("ticket".into()));
            asides
        };
        for (is_restarted, pieces, sent) in [(false, &[1, 2, 3][..], 9), (true, &[3], 0)] {
            let mut stand_in = Asides::default();
            stand_in.queue([3]);
            stand_in.answer(5);
            stand_in.follow(begun(), is_restarted);
            assert_eq!(
                (stand_in.pieces.make_contiguous() as &[u32], stand_in.sent),
                (pieces, sent)
            );
            assert_eq!(stand_in.answered.due(false), Some(&5));
            assert_eq!(stand_in.ticket.due(true).map(|it| &**it), Some("ticket"));
        }
    }
}

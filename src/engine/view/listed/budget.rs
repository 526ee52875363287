//! Shares a client's bytes a tick between the entities that wait to appear and the changes that wait.

use crate::base::geom::Pos;
use crate::base::limits;
use crate::engine::cells::Parts;
use crate::engine::view::crowd::Crowd;
use crate::engine::view::pen::Pen;
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::Spending;
use crate::wire::Draft;

/// The most that is carried over as overspent, so that a burst cannot freeze a view for long.
const MOST_DEBT: usize = 2 * limits::STATE_BYTES;

impl Spending {
    /// Counts what was added to a frame of `before` bytes, once its budget had been shared out.
    pub(super) fn charge(&mut self, budget: u32, (before, after): (usize, usize)) {
        let over = (Draft::OVERHEAD + after).saturating_sub(budget as usize).min(after - before);
        self.debt = (self.debt as usize + over).min(MOST_DEBT) as u32;
    }
}

/// What waits for room in one viewer's frame.
#[derive(Default)]
pub(super) struct Waiting {
    /// Indexes into the crowd.
    pub(super) appears: Vec<u32>,
    /// Each as its index in the client's list, and in the crowd.
    pub(super) changes: Vec<(u32, u32)>,
    /// The squared distance and the index of those that have not waited longest, and of those that have.
    queues: [Vec<(u64, u32)>; 2],
    /// By index into the crowd. All false between viewers.
    is_overdue: Vec<bool>,
}

impl Waiting {
    /// Tells what fits, and says whether anything is left over.
    pub(super) fn spend(
        &mut self,
        (stage, crowd, eye): (&Stage<'_>, &Crowd, Pos),
        (budget, spending): (usize, &mut Spending),
        told: &mut Vec<Told>,
        pen: &mut Pen<'_>,
    ) -> bool {
        // However much the closest take, the others get a quarter of the budget: they lag, but no
        // crowd can starve them.
        let spent = pen.draft.size();
        let room = budget.saturating_sub(Draft::OVERHEAD + spent).max(budget / 4);
        let end = spent + room.saturating_sub(spending.debt as usize);
        let for_changes = (self.changes.len() * Draft::MOVE_BYTES).min((end - spent) / 2);
        self.queue_appears(crowd, eye, (end - spent) / 24 + 1, &mut spending.overdue);
        let mut appeared = 0;
        while pen.draft.size() + for_changes < end
            && let Some(index) = self.next_appear(&mut spending.favours_overdue)
        {
            pen.appear(stage.now.parts.at(crowd.entries[index].place));
            told.push(crowd.entries[index].told);
            appeared += 1;
        }
        let first = self.changes.partition_point(|&(at, _)| at < spending.turn);
        let mut in_turn = self.changes[first..].iter().chain(&self.changes[..first]).peekable();
        while let Some(&(at, index)) = in_turn.next_if(|_| pen.draft.size() < end) {
            pen.catch_up(
                &mut told[at as usize],
                stage.now.parts.at(crowd.entries[index as usize].place),
            );
            spending.turn = at + 1;
        }
        spending.debt = (spending.debt as usize + pen.draft.size())
            .saturating_sub(spent + room)
            .min(MOST_DEBT) as u32;
        appeared < self.appears.len() || in_turn.peek().is_some()
    }

    /// Keeps the `most` nearest of each queue, the nearest last. Once all the overdue have appeared, those
    /// that wait then become overdue, so no stream of nearer ones can keep one waiting for ever.
    fn queue_appears(&mut self, crowd: &Crowd, eye: Pos, most: usize, overdue: &mut Vec<u32>) {
        self.queues.iter_mut().for_each(Vec::clear);
        self.is_overdue.resize(crowd.entries.len(), false);
        let indexes = || overdue.iter().map(|&handle| crowd.find(handle));
        indexes().for_each(|index| self.is_overdue[index] = true);
        for &index in &self.appears {
            let distance = crowd.entries[index as usize].told.pos().distance_squared(eye);
            self.queues[usize::from(self.is_overdue[index as usize])].push((distance, index));
        }
        indexes().for_each(|index| self.is_overdue[index] = false);
        overdue.clear();
        if self.queues[1].is_empty() {
            self.queues.swap(0, 1);
        }
        overdue.extend(self.queues[1].iter().map(|it| crowd.entries[it.1 as usize].told.handle()));
        for queue in &mut self.queues {
            if queue.len() > most {
                queue.select_nth_unstable(most);
                queue.truncate(most);
            }
            queue.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// The nearest of all, and after each one that is not overdue the nearest that is.
    fn next_appear(&mut self, favours_overdue: &mut bool) -> Option<usize> {
        let [fresh, overdue] = &mut self.queues;
        let takes_overdue = overdue
            .last()
            .is_some_and(|it| *favours_overdue || fresh.last().is_none_or(|other| it < other));
        *favours_overdue = !takes_overdue;
        Some(if takes_overdue { overdue.pop() } else { fresh.pop() }?.1 as usize)
    }
}

//! Where each of a crowd stands among walls that hide.

use std::ops::Range;

use crate::engine::sight::{Cover, Screen, Stance, Vantage};

#[derive(Default)]
pub(super) struct Stances {
    /// By the crowd's index.
    all: Vec<Stance>,
    /// The indexes, rising, of those for whom no set of cells holds.
    unusual: Vec<usize>,
}

impl Stances {
    /// `all` are those of the crowd's entries after its first.
    pub(super) fn fill(&mut self, all: impl Iterator<Item = Stance>) {
        self.all.clear();
        self.all.push(Stance::default());
        self.all.extend(all);
        self.unusual.clear();
        self.unusual.extend((1..self.all.len()).filter(|&it| self.all[it].cover != Cover::ByCell));
    }

    pub(super) fn at(&self, index: usize) -> Stance {
        self.all[index]
    }

    /// Of those in `near` whose marks are 0, sets all bits of each that walls hide. Returns how many
    /// are left.
    #[inline]
    pub(super) fn hide(
        &self,
        (vantage, screen): (&Vantage<'_>, Screen<'_>),
        near: Range<usize>,
        marks: &mut [u32],
    ) -> usize {
        let mut ask = |index: usize| {
            if marks[index] == 0 && !vantage.shows(self.all[index]) {
                marks[index] = u32::MAX;
            }
        };
        if let Screen::Mixed = screen {
            near.clone().for_each(ask);
        } else {
            let unusual = &self.unusual[self.unusual.partition_point(|&it| it < near.start)..];
            unusual.iter().take_while(|&&it| it < near.end).for_each(|&index| ask(index));
        }
        let (marks, stances) = (&mut marks[near.clone()], &self.all[near]);
        if let Screen::Set(vista) = screen {
            // Who is hidden cannot be predicted, so there is no branch.
            for (mark, stance) in marks.iter_mut().zip(stances) {
                let passes = vista.has(stance.cell) | (stance.cover != Cover::ByCell);
                *mark |= u32::from(passes).wrapping_sub(1);
            }
        }
        marks.iter().map(|&mark| u32::from(mark == 0)).sum::<u32>() as usize
    }
}

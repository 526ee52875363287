//! Union-find over small numbers.

/// Each member points at a lower member of its set, or at itself.
pub(super) struct Sets(Vec<u32>);

impl Sets {
    pub(super) fn new(members: u32) -> Sets {
        Sets((0..members).collect())
    }

    fn lowest(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            let grandparent = self.0[self.0[member as usize] as usize];
            self.0[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    pub(super) fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.lowest(a), self.lowest(b));
        self.0[a.max(b) as usize] = a.min(b);
    }

    /// Numbers the sets from 0. Gives each member's number, and how many sets there are.
    pub(super) fn into_labels(self) -> (Vec<u32>, u32) {
        let (mut labels, mut count) = (self.0, 0);
        for member in 0..labels.len() {
            let parent = labels[member] as usize;
            if parent == member {
                labels[member] = count;
                count += 1;
            } else {
                labels[member] = labels[parent];
            }
        }
        (labels, count)
    }
}

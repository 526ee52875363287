//! How many of a shard's bodies have each radius, so that the largest is always known.

/// By rising radius, without 0.
#[derive(Default)]
pub(super) struct Girths(Vec<(u16, u32)>);

impl Girths {
    /// Notes that a body has changed its radius, and keeps `widest` true.
    #[inline]
    pub(super) fn change(&mut self, widest: &mut u16, was: u16, is: u16) {
        if was == is {
            return;
        }
        if let Ok(at) = self.0.binary_search_by_key(&was, |it| it.0) {
            self.0[at].1 -= 1;
            if self.0[at].1 == 0 {
                self.0.remove(at);
            }
        }
        match self.0.binary_search_by_key(&is, |it| it.0) {
            Ok(at) => self.0[at].1 += 1,
            Err(at) if is > 0 => self.0.insert(at, (is, 1)),
            Err(_) => {}
        }
        *widest = self.0.last().map_or(0, |it| it.0);
    }
}

//! A secret, and those before it that are still good for a while.

use std::time::{Duration, Instant};

use super::token::Secret;

#[derive(Clone, Debug)]
pub(crate) struct Secrets {
    current: Secret,
    /// Each with when it was replaced.
    former: Vec<(Secret, Instant)>,
    overlap: Duration,
}

impl From<Secret> for Secrets {
    fn from(current: Secret) -> Secrets {
        Secrets { current, former: Vec::new(), overlap: Duration::ZERO }
    }
}

impl Secrets {
    pub(crate) fn current(&self) -> &Secret {
        &self.current
    }

    /// Those that are good at this time, the current one first.
    pub(crate) fn accepted(&self, now: Instant) -> impl Iterator<Item = &Secret> {
        std::iter::once(&self.current).chain(self.former_at(now).map(|(secret, _)| secret))
    }

    pub(crate) fn accept(&self, offered: &[u8], now: Instant) -> bool {
        self.accepted(now).any(|secret| secret.matches(offered))
    }

    /// With `next` as the current one. Each before it is good until `overlap` after it was replaced.
    pub(crate) fn followed_by(&self, next: &Secret, overlap: Duration, now: Instant) -> Secrets {
        let mut former = Vec::from_iter(self.former_at(now).cloned());
        if !self.current.matches(next.expose()) {
            former.push((self.current.clone(), now));
        }
        Secrets { current: next.clone(), former, overlap }
    }

    fn former_at(&self, now: Instant) -> impl Iterator<Item = &(Secret, Instant)> {
        self.former.iter().filter(move |&&(_, replaced)| now - replaced < self.overlap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_secret_is_good_for_the_overlap_and_never_again() {
        let [old, new] = [[1; 16], [2; 16]].map(|bytes| Secret::new(&bytes).unwrap());
        let (start, minute) = (Instant::now(), Duration::from_secs(60));
        let secrets = Secrets::from(old).followed_by(&new, 2 * minute, start);
        let secrets = secrets.followed_by(&new, 2 * minute, start + minute);
        assert!(secrets.accept(&[1; 16], start + minute) && secrets.accept(&[2; 16], start));
        assert!(!secrets.accept(&[1; 16], start + 2 * minute) && !secrets.accept(&[3; 16], start));
        let later = start + 3 * minute;
        assert!(!secrets.followed_by(&new, 9 * minute, later).accept(&[1; 16], later));
        assert!(!secrets.followed_by(&new, Duration::ZERO, start).accept(&[1; 16], start));
    }
}

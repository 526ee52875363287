//! Leads a late refusal back to the link that asked. Each link numbers its requests by itself, so those
//! of named links reach the world under tags of their own.

use std::collections::VecDeque;
use std::sync::Arc;

/// Only a shard that stalls for longer than this refuses a request that is forgotten.
const KEPT_TICKS: u64 = 1200;
const KEPT: usize = 1 << 20;

struct Asked {
    link: Arc<str>,
    id: u64,
    tick: u64,
}

pub(super) struct Tags {
    /// Random, so that no id of the unnamed link, which is its own tag, falls among those given.
    first: u64,
    forgotten: u64,
    asked: VecDeque<Asked>,
    tick: u64,
}

impl Tags {
    pub(super) fn new(tick: u64) -> Tags {
        Tags { first: fastrand::u64(1 << 62..1 << 63), forgotten: 0, asked: VecDeque::new(), tick }
    }

    pub(super) fn give(&mut self, link: &Arc<str>, id: u64) -> u64 {
        if link.is_empty() || id == 0 {
            return id;
        }
        if self.asked.len() == KEPT {
            self.asked.pop_front();
            self.forgotten += 1;
        }
        self.asked.push_back(Asked { link: Arc::clone(link), id, tick: self.tick });
        self.first + self.forgotten + self.asked.len() as u64 - 1
    }

    /// The link's name and the request's id, if there was one and it is remembered.
    pub(super) fn asker(&self, tag: u64) -> Option<(&str, u64)> {
        let number = tag.wrapping_sub(self.first);
        if number >= self.forgotten + self.asked.len() as u64 {
            return (tag != 0).then_some(("", tag));
        }
        let asked = &self.asked[number.checked_sub(self.forgotten)? as usize];
        Some((&asked.link, asked.id))
    }

    pub(super) fn age(&mut self, tick: u64) {
        self.tick = tick;
        while self.asked.pop_front_if(|asked| asked.tick + KEPT_TICKS < tick).is_some() {
            self.forgotten += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_leads_to_its_own_request_or_once_forgotten_to_none() {
        let (mut tags, name) = (Tags::new(5), Arc::from("chat"));
        let old = tags.give(&name, 7);
        tags.age(6);
        let new = tags.give(&name, 8);
        assert_eq!([old, 7, 0].map(|it| tags.asker(it)), [Some(("chat", 7)), Some(("", 7)), None]);
        tags.age(6 + KEPT_TICKS);
        assert_eq!([old, new].map(|it| tags.asker(it)), [None, Some(("chat", 8))]);
    }
}

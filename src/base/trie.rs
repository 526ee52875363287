//! An ordered map whose copies share their nodes, so that an edit of a copy costs one path.
//!
//! It does three things that the crates of this kind do not: it is read without allocating, two
//! copies are compared in proportion to their difference, and a search skips whole branches by a
//! summary of what they hold.

use std::hash::{BuildHasher, Hash};

use triomphe::Arc;

const DIGIT_BITS: u32 = 2;
const CHILDREN: usize = 1 << DIGIT_BITS;
const LEAF_ENTRIES: usize = 8;

/// What a branch knows of all the entries below it.
pub(crate) trait Summary: Copy {
    fn join(self, other: Self) -> Self;
}

impl Summary for () {
    fn join(self, (): ()) {}
}

#[derive(Clone)]
pub(crate) struct Entry<V, S = ()> {
    pub(crate) key: u128,
    pub(crate) summary: S,
    pub(crate) value: V,
}

#[derive(Clone)]
struct Link<V, S> {
    summary: S,
    node: Arc<Node<V, S>>,
}

#[derive(Clone)]
enum Node<V, S> {
    /// Sorted, and never empty.
    Leaf(Vec<Entry<V, S>>),
    /// Its keys agree with `key` above the digit at `shift`, which picks the child. It has two or more.
    Branch { key: u128, shift: u32, children: [Option<Link<V, S>>; CHILDREN] },
}

#[derive(Clone)]
pub(crate) struct Trie<V, S = ()> {
    root: Option<Link<V, S>>,
    len: usize,
}

impl<V, S> Default for Trie<V, S> {
    fn default() -> Self {
        Trie { root: None, len: 0 }
    }
}

fn digit(key: u128, shift: u32) -> usize {
    (key >> shift) as usize % CHILDREN
}

/// The shift of the highest digit in which two keys differ.
fn first_difference(a: u128, b: u128) -> u32 {
    ((a ^ b) | 1).ilog2() / DIGIT_BITS * DIGIT_BITS
}

/// A key that keeps the entries of one name together, in the order of their numbers.
pub(crate) fn key_of_name(name: impl Hash, number: u64) -> u128 {
    u128::from(rustc_hash::FxBuildHasher.hash_one(name)) << 64 | u128::from(number)
}

impl<V: Clone> Trie<V> {
    pub(crate) fn insert(&mut self, key: u128, value: V) {
        self.insert_entry(Entry { key, summary: (), value });
    }
}

impl<V: Clone, S: Summary> Trie<V, S> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    #[inline]
    pub(crate) fn get(&self, key: u128) -> Option<&V> {
        self.root.as_ref()?.node.get(key)
    }

    /// In the order of the keys.
    pub(crate) fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.entries_from(0).map(|entry| &entry.value)
    }

    /// Those with this key or a higher one, in order.
    pub(crate) fn entries_from(&self, key: u128) -> impl Iterator<Item = &Entry<V, S>> + Clone {
        let run_from = |key| self.root.as_ref()?.node.run_from(key);
        let next = move |run: &&[Entry<V, S>]| run_from(run.last()?.key.checked_add(1)?);
        std::iter::successors(run_from(key), next).flatten()
    }

    /// Those with a [`key_of_name`] of this name, and of any other that has its hash.
    pub(crate) fn entries_named(&self, name: impl Hash) -> impl Iterator<Item = &Entry<V, S>> {
        let first = key_of_name(name, 0);
        self.entries_from(first).take_while(move |entry| entry.key >> 64 == first >> 64)
    }

    /// It replaces any entry that has its key.
    pub(crate) fn insert_entry(&mut self, entry: Entry<V, S>) {
        self.len += usize::from(insert(&mut self.root, entry));
    }

    pub(crate) fn remove(&mut self, key: u128) -> Option<V> {
        let value = self.get(key)?.clone();
        remove(&mut self.root, key);
        self.len -= 1;
        Some(value)
    }

    /// Whether `test` holds for any entry whose summary `is_wanted`, as those above it must be too.
    #[inline]
    pub(crate) fn any<'a>(
        &'a self,
        is_wanted: impl Fn(&S) -> bool + Copy,
        mut test: impl FnMut(&'a Entry<V, S>) -> bool,
    ) -> bool {
        let root = self.root.as_ref();
        root.is_some_and(|root| is_wanted(&root.summary) && root.node.any(is_wanted, &mut test))
    }

    /// Visits, in order, the entries for which `other` has no value that `is_same`.
    pub(crate) fn for_each_not_in<'a>(
        &'a self,
        other: &Self,
        is_same: impl Fn(&V, &V) -> bool + Copy,
        mut visit: impl FnMut(&'a Entry<V, S>),
    ) {
        if let Some(root) = &self.root {
            root.node.for_each_not_in(other.root.as_ref().map(|it| &*it.node), is_same, &mut visit);
        }
    }
}

impl<V, S> Node<V, S> {
    /// One of its keys, and the shift of the highest digit in which they may differ.
    fn span(&self) -> (u128, u32) {
        match self {
            Node::Leaf(all) => (all[0].key, first_difference(all[0].key, all[all.len() - 1].key)),
            Node::Branch { key, shift, .. } => (*key, *shift),
        }
    }

    #[inline]
    fn get(&self, key: u128) -> Option<&V> {
        let mut node = self;
        loop {
            match node {
                Node::Leaf(all) => return all.iter().find(|it| it.key == key).map(|it| &it.value),
                Node::Branch { shift, children, .. } => {
                    node = &children[digit(key, *shift)].as_ref()?.node;
                }
            }
        }
    }

    /// The first entry from `least` on, and the rest of its leaf.
    fn run_from(&self, least: u128) -> Option<&[Entry<V, S>]> {
        match self {
            Node::Leaf(all) => all.iter().position(|it| it.key >= least).map(|at| &all[at..]),
            Node::Branch { key, shift, children } => {
                let is_within = first_difference(*key, least) <= *shift;
                let first = if is_within { digit(least, *shift) } else { 0 };
                let mut later = children[first..].iter().flatten();
                (is_within || least < *key).then(|| later.find_map(|it| it.node.run_from(least)))?
            }
        }
    }

    fn any<'a>(
        &'a self,
        is_wanted: impl Fn(&S) -> bool + Copy,
        test: &mut impl FnMut(&'a Entry<V, S>) -> bool,
    ) -> bool {
        match self {
            Node::Leaf(all) => all.iter().any(|it| is_wanted(&it.summary) && test(it)),
            Node::Branch { children, .. } => (children.iter().flatten())
                .any(|child| is_wanted(&child.summary) && child.node.any(is_wanted, test)),
        }
    }

    fn for_each_not_in<'a>(
        &'a self,
        mut other: Option<&Self>,
        is_same: impl Fn(&V, &V) -> bool + Copy,
        visit: &mut impl FnMut(&'a Entry<V, S>),
    ) {
        let (key, own_shift) = self.span();
        while let Some(Node::Branch { shift, children, .. }) = other
            && *shift > own_shift
        {
            other = children[digit(key, *shift)].as_ref().map(|child| &*child.node);
        }
        match (self, other) {
            (_, Some(other)) if std::ptr::eq(self, other) => {}
            (Node::Leaf(all), _) => {
                let theirs = |key| other.and_then(|other| other.get(key));
                let is_theirs = |it: &Entry<V, S>| {
                    theirs(it.key).is_some_and(|value| is_same(value, &it.value))
                };
                all.iter().filter(|it| !is_theirs(it)).for_each(visit);
            }
            (Node::Branch { children, .. }, _) => {
                for (at, child) in children.iter().enumerate() {
                    let twin = match other {
                        Some(Node::Branch { shift, children, .. }) if *shift == own_shift => {
                            children[at].as_ref().map(|twin| &*twin.node)
                        }
                        _ => other,
                    };
                    // Most are shared, and the address says so without a look at the node.
                    if let Some(Link { node, .. }) = child
                        && !twin.is_some_and(|twin| std::ptr::eq(&**node, twin))
                    {
                        node.for_each_not_in(twin, is_same, visit);
                    }
                }
            }
        }
    }
}

impl<V, S: Summary> Node<V, S> {
    /// None if it is empty.
    fn summary(&self) -> Option<S> {
        match self {
            Node::Leaf(all) => all.iter().map(|it| it.summary).reduce(S::join),
            Node::Branch { children, .. } => {
                children.iter().flatten().map(|it| it.summary).reduce(S::join)
            }
        }
    }
}

/// Says whether the key is new.
fn insert<V: Clone, S: Summary>(place: &mut Option<Link<V, S>>, entry: Entry<V, S>) -> bool {
    let Some(link) = place else {
        *place = Some(Link { summary: entry.summary, node: Arc::new(Node::Leaf(vec![entry])) });
        return true;
    };
    if let Node::Branch { key, shift, .. } = *link.node
        && first_difference(key, entry.key) > shift
    {
        let (shift, mut children) = (first_difference(key, entry.key), [const { None }; CHILDREN]);
        children[digit(key, shift)] = Some(link.clone());
        link.node = Arc::new(Node::Branch { key, shift, children });
    }
    let (node, added) = (Arc::make_mut(&mut link.node), entry.summary);
    let is_new = match node {
        Node::Branch { shift, children, .. } => {
            insert(&mut children[digit(entry.key, *shift)], entry)
        }
        Node::Leaf(all) => match all.binary_search_by_key(&entry.key, |it| it.key) {
            Ok(at) => {
                all[at] = entry;
                false
            }
            Err(at) => {
                all.reserve_exact(1);
                all.insert(at, entry);
                true
            }
        },
    };
    if let Node::Leaf(all) = node
        && all.len() > LEAF_ENTRIES
    {
        let (key, shift) = (all[0].key, first_difference(all[0].key, all[LEAF_ENTRIES].key));
        let mut children = [const { None }; CHILDREN];
        for entry in all.drain(..) {
            insert(&mut children[digit(entry.key, shift)], entry);
        }
        *node = Node::Branch { key, shift, children };
    }
    link.summary = if is_new { link.summary.join(added) } else { node.summary().unwrap_or(added) };
    is_new
}

fn remove<V: Clone, S: Summary>(place: &mut Option<Link<V, S>>, key: u128) {
    let Some(link) = place else { return };
    let node = Arc::make_mut(&mut link.node);
    match node {
        Node::Leaf(all) => all.retain(|it| it.key != key),
        Node::Branch { shift, children, .. } => {
            remove(&mut children[digit(key, *shift)], key);
            if children.iter().flatten().count() == 1 {
                *place = children.iter_mut().find_map(Option::take);
                return;
            }
        }
    }
    match node.summary() {
        Some(summary) => link.summary = summary,
        None => *place = None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// The highest value.
    impl Summary for u32 {
        fn join(self, other: u32) -> u32 {
            self.max(other)
        }
    }

    #[test]
    fn every_copy_reads_as_a_sorted_map_would() {
        let mut rng = fastrand::Rng::with_seed(1);
        for mask in [0xFF, 0x1F << 123 | 7, 3 << 90 | 7 << 41 | 0xF, u128::MAX] {
            let mut copies = vec![(Trie::<u32, u32>::default(), BTreeMap::new())];
            for step in 0..900 {
                let (mut trie, mut model) = copies[copies.len() - 1].clone();
                let (key, value) = (rng.u128(..) & mask, rng.u32(..1000));
                if rng.u32(..900) > step {
                    trie.insert_entry(Entry { key, summary: value, value });
                    model.insert(key, value);
                } else {
                    let key = model.range(key..).next().map_or(key, |it| *it.0);
                    assert_eq!(trie.remove(key), model.remove(&key));
                }
                copies.push((trie, model));

                let [(trie, model), (other, other_model)] = [0; 2]
                    .map(|_| &copies[rng.usize(copies.len().saturating_sub(40)..copies.len())]);
                assert_eq!((trie.len(), trie.get(key)), (model.len(), model.get(&key)));
                assert!(
                    trie.entries_from(key).map(|it| (&it.key, &it.value)).eq(model.range(key..))
                );
                let (mut own, mut high) = (Vec::new(), Vec::new());
                trie.for_each_not_in(other, u32::eq, |it| own.push((&it.key, &it.value)));
                let is_own = |it: &(&u128, &u32)| other_model.get(it.0) != Some(it.1);
                assert_eq!(own, Vec::from_iter(model.iter().filter(is_own)));
                trie.any(
                    |&highest| highest > value,
                    |it| {
                        high.push(&it.value);
                        false
                    },
                );
                assert_eq!(high, Vec::from_iter(model.values().filter(|&&it| it > value)));
            }
        }
    }
}

//! The open maps. Opening or closing one publishes a new atlas, which shares the rest.

use std::sync::Arc;

use super::Instance;
use crate::base::entity::MapId;
use crate::base::trie::{Trie, key_of_name};

#[derive(Clone, Default)]
pub(crate) struct Atlas {
    /// By index.
    instances: Trie<Arc<Instance>>,
    /// Their indexes, by name.
    names: Trie<u16>,
}

impl Atlas {
    pub(crate) fn insert(&mut self, instance: &Arc<Instance>) {
        let index = instance.id.index;
        self.instances.insert(index.into(), Arc::clone(instance));
        self.names.insert(key_of_name(&*instance.name, index.into()), index);
    }

    pub(crate) fn remove(&mut self, instance: &Instance) {
        let index = instance.id.index;
        self.instances.remove(index.into());
        self.names.remove(key_of_name(&*instance.name, index.into()));
    }

    /// An older atlas may still hold a map that has been closed.
    #[inline]
    pub(crate) fn at(&self, index: u16) -> Option<&Arc<Instance>> {
        self.instances.get(index.into()).filter(|instance| !instance.is_closed())
    }

    #[inline]
    pub(crate) fn get(&self, id: MapId) -> Option<&Arc<Instance>> {
        self.at(id.index).filter(|instance| instance.id == id)
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Arc<Instance>> {
        let mut instances = self.names.entries_named(name).filter_map(|it| self.at(it.value));
        instances.find(|instance| &*instance.name == name)
    }

    pub(crate) fn open_instances(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.instances.values().filter(|instance| !instance.is_closed())
    }
}

//! The events of those who `watch`, beside the changes in the model's views.

use std::collections::{BTreeMap, BTreeSet};

use nearcast::{Entity, Event, Kinds};

use super::{Id, Model, distance_squared};

/// A range or 0, and kinds.
type Focus = (u32, Kinds);

/// For each entity that watches: whom it saw at the last tick's end, and in which stay; and its focus.
#[derive(Default)]
pub struct Lookouts(BTreeMap<Id, BTreeSet<(Entity, u64)>>, BTreeMap<Id, Focus>);

impl Lookouts {
    /// One that stops, or is despawned, forgets its view without a word.
    pub fn set(&mut self, id: Id, on: bool) {
        self.1.remove(&id);
        match on {
            true => _ = self.0.entry(id).or_default(),
            false => _ = self.0.remove(&id),
        }
    }

    pub fn focus(&mut self, id: Id, focus: Focus) {
        self.set(id, true);
        self.1.insert(id, focus);
    }

    /// For a restored world, in which each id has a new entity.
    pub fn rename(&mut self, entities: &BTreeMap<Id, Entity>) {
        for seen in self.0.values_mut() {
            *seen = seen.iter().map(|&(entity, stay)| (entities[&entity.id()], stay)).collect();
        }
    }

    pub fn check(&mut self, model: &Model, entities: &BTreeMap<Id, Entity>, events: &[Event]) {
        // By viewer and subject: whether each event is an enter, in order.
        let (mut got, mut due) = (BTreeMap::<_, Vec<bool>>::new(), BTreeMap::<_, Vec<bool>>::new());
        for event in events {
            if let Event::ViewEnter { viewer, entity, .. }
            | Event::ViewLeave { viewer, entity, .. } = *event
            {
                let enters = matches!(event, Event::ViewEnter { .. });
                got.entry((viewer, entity)).or_default().push(enters);
            }
        }
        for (id, before) in &mut self.0 {
            let (range, kinds) = self.1.get(id).copied().unwrap_or((0, Kinds::ALL));
            let eye = model.viewpoint(&model.bodies[id]).0;
            let view = model.view(*id).into_iter().filter(|other| {
                let other = &model.bodies[other];
                kinds.contains(other.kind)
                    && (range == 0 || distance_squared(eye, other.pos) <= i64::from(range).pow(2))
            });
            let now: BTreeSet<_> = view.map(|it| (entities[&it], model.bodies[&it].stay)).collect();
            let left = before.difference(&now).map(|it| (it.0, false));
            for (entity, enters) in left.chain(now.difference(before).map(|it| (it.0, true))) {
                due.entry((entities[id], entity)).or_default().push(enters);
            }
            *before = now;
        }
        for pair in got.keys().chain(due.keys()) {
            let (viewer, entity) = (pair.0.id(), pair.1.id());
            assert_eq!(got.get(pair), due.get(pair), "{viewer} watches {entity} (true: it enters)");
        }
    }
}

//! The game's own behaviours in a save.

use nearcast::*;

use crate::restored;

/// Walks 8 px further with each thought.
struct Counter(u8);

impl Behaviour for Counter {
    fn think(&mut self, me: &mut Mind<'_>) {
        self.0 += 1;
        me.walk_to(Pos::new(8 * i32::from(self.0), 0));
    }

    fn save(&self, bytes: &mut Vec<u8>) -> Option<&'static str> {
        bytes.push(self.0);
        Some("counter")
    }
}

struct Forgetful;

impl Behaviour for Forgetful {
    fn think(&mut self, _: &mut Mind<'_>) {}
}

fn run(world: &mut World, ticks: usize) -> Pos {
    (0..ticks).for_each(|_| drop(world.tick().unwrap()));
    world.find(world.entity(2).unwrap()).unwrap().pos()
}

#[test]
fn a_registered_behaviour_goes_on_and_the_game_is_told_of_any_other() {
    let mut world = World::builder().stepped().unwrap();
    let map = world.open_map(&Map::new("plain", 640, 640).unwrap(), MapOptions::new()).unwrap();
    let at = |id, kind| Spawn::new(id, kind, map, Pos::new(0, 0));
    world.spawn(at(1, Kind::Player)).unwrap();
    world.spawn(at(2, Kind::Npc).behaviour(Counter(0))).unwrap();
    world.spawn(at(3, Kind::Npc).behaviour(Forgetful)).unwrap();
    let (then, save, later) = (run(&mut world, 21), world.save().unwrap(), run(&mut world, 20));
    assert!(0 < then.x && then.x < later.x);

    let known = Restore::new().behaviour("counter", |bytes| Some(Counter(*bytes.first()?)));
    let refusing = Restore::new().behaviour("counter", |_| None::<Counter>);
    for (options, lost, end) in
        [(known, vec![3], later), (refusing, vec![2, 3], then), (Restore::new(), vec![2, 3], then)]
    {
        let (mut world, report) = restored(&save, &options);
        assert_eq!((report.without_behaviour, run(&mut world, 20)), (lost, end));
    }
}

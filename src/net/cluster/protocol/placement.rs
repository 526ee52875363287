//! Which host a map goes to. A map weighs one more than its players, so empty maps spread too.

use std::cmp::Reverse;

use super::mirror::Mirror;
use super::records::MapRecord;

/// The hosts that take maps, with their loads.
pub(crate) struct Scales<'a>(Vec<Pan<'a>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pan<'a> {
    load: u64,
    name: &'a str,
    term: u64,
}

fn weight(mirror: &Mirror, name: &str, map: &MapRecord) -> u64 {
    mirror.players_on(name, map).saturating_add(1).min(u32::MAX.into())
}

impl<'a> Scales<'a> {
    pub(crate) fn new(mirror: &'a Mirror) -> Scales<'a> {
        let hosts = mirror.hosts.iter().filter(|(name, _)| mirror.takes_maps(name));
        let pans = hosts.map(|(name, host)| {
            let maps = mirror.maps_of(host.created);
            let load = maps.map(|(name, map)| weight(mirror, name, &map.value)).sum();
            Pan { load, name, term: host.created }
        });
        Scales(pans.collect())
    }

    /// Adds a map to the least loaded host, and gives that host's term.
    pub(crate) fn place(&mut self, weight: u64) -> Option<u64> {
        let pan = self.0.iter_mut().min()?;
        pan.load += weight;
        Some(pan.term)
    }
}

/// A term for each of these maps, the heaviest first. None if no host takes maps.
pub(crate) fn spread<'a>(
    mirror: &Mirror,
    maps: impl Iterator<Item = (&'a String, &'a MapRecord)>,
) -> Vec<(&'a String, u64)> {
    let mut maps =
        Vec::from_iter(maps.map(|(name, map)| (Reverse(weight(mirror, name, map)), name)));
    if maps.is_empty() {
        return Vec::new();
    }
    maps.sort_unstable();
    let mut scales = Scales::new(mirror);
    maps.into_iter().filter_map(|(weight, name)| Some((name, scales.place(weight.0)?))).collect()
}

/// Maps and the hosts that they should go to. Each move narrows the gap between two hosts, and no map
/// moves twice.
pub(crate) fn balance(mirror: &Mirror) -> Vec<(&str, &str)> {
    let (Scales(mut pans), mut moves) = (Scales::new(mirror), Vec::new());
    let maps = mirror.maps.iter();
    let mut maps = Vec::from_iter(
        maps.map(|(name, it)| (name, it.value.term, weight(mirror, name, &it.value))),
    );
    loop {
        pans.sort_unstable();
        let best_from = |from: usize| {
            let gap = pans[from].load - pans[0].load;
            let fitting =
                (0..maps.len()).filter(|&it| maps[it].1 == pans[from].term && maps[it].2 < gap);
            Some((from, fitting.min_by_key(|&it| (gap.abs_diff(2 * maps[it].2), maps[it].0))?))
        };
        let Some((from, map)) = (1..pans.len()).rev().find_map(best_from) else { return moves };
        let (name, _, weight) = maps.swap_remove(map);
        pans[from].load -= weight;
        pans[0].load += weight;
        moves.push((name.as_str(), pans[0].name));
    }
}

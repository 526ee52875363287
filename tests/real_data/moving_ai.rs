//! The Moving AI benchmark maps.

use std::path::Path;

use crate::scenarios::{MOVING_AI, moving_ai};

pub fn the_benchmark_maps_have_their_published_figures(data: &Path) {
    let figures =
        [((49, 49), 347), ((194, 194), 22_852), ((256, 257), 37_614), ((530, 481), 211_779)];
    for (name, (tiles, blocked)) in MOVING_AI.into_iter().zip(figures) {
        let (map, _) = moving_ai(data, name);
        assert_eq!((map.name(), map.tiles(), map.blocked_count()), (name, tiles, blocked));
    }
}

pub fn every_moving_ai_scenario_comes_out_at_its_published_length(data: &Path) {
    for (name, count) in MOVING_AI.into_iter().zip([160, 1060, 888, 2519]) {
        let (map, scenarios) = moving_ai(data, name);
        assert_eq!(scenarios.len(), count);
        for scenario in scenarios {
            scenario.assert_optimal(map.path(scenario.from, scenario.to).map(|path| path.length()));
        }
    }
}

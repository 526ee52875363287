//! What a game does besides walking, as a set of parts that combine freely.

use std::fmt::{self, Display};
use std::str::FromStr;

macro_rules! parts {
    ($($part:ident = $name:literal: $meaning:literal,)*) => {
        /// One feature of the engine, used as a game would use it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Part { $(#[doc = $meaning] $part,)* }

        impl Part {
            /// Every part.
            pub const ALL: &[Part] = &[$(Part::$part),*];

            /// What `nearcast bench --style` calls it.
            pub fn name(self) -> &'static str {
                match self { $(Part::$part => $name,)* }
            }

            /// What the game does, in a line.
            pub fn meaning(self) -> &'static str {
                match self { $(Part::$part => $meaning,)* }
            }
        }
    };
}

parts! {
    Steps = "steps": "Players' moves are checked for speed and walls",
    States = "states": "Each entity has 48 bytes of state, which change every 2 s",
    Messages = "messages": "Each player sends 24 bytes to its viewers every 2 s",
    Areas = "areas": "Each player sends 24 bytes to all within 300 px every 2 s",
    Phases = "phases": "Each entity is in one of four layers, and sees only that one",
    Parties = "parties": "Players pin each other in fives, and 5% of entities are hidden",
    Radius = "radius": "Each player has its own view radius of 1, 2 or 3 blocks",
    Far = "far": "One entity in 1,000 is visible from four times as far",
    Spectators = "spectators": "5% of players see through another's eyes",
    Watch = "watch": "The game watches the view of every NPC",
    Cap = "cap": "Each player has a cap of 100",
    Detail = "detail": "Each player has level of detail",
    Budget = "budget": "Each player has a budget of 1,000 bytes a tick",
    Grid = "grid": "The view is 17 × 17 blocks of 128 px",
    Tiles = "tiles": "The view is exact to the tile, 30 each way",
    Margin = "margin": "The view has a margin of 32 px",
    Hazards = "hazards": "200 hazards are live, and one is replaced in each tick",
    Regions = "regions": "256 regions cover a quarter of the map",
    Doors = "doors": "A door opens or closes in each tick",
    Occupancy = "occupancy": "A checked step onto an occupied tile is refused",
    History = "history": "The map keeps 20 ticks of history",
    Recording = "recording": "The world is recorded",
    Slots = "slots": "Each entity has 48 bytes for all, and 8 each for its owner and its group of five, which change every 2 s",
    Pose = "pose": "Each move has a height and a yaw",
    Asking = "asking": "Each client asks for every addition to its frames",
}

/// A set of parts. It parses from their names, `walk` and `battle`, joined by `+`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style(u32);

impl Style {
    /// No part: the game moves everyone, and does nothing else.
    pub const WALK: Style = Style(0);
    /// What nearly every game does.
    pub const BATTLE: Style =
        Style::WALK.with(Part::Steps).with(Part::States).with(Part::Messages).with(Part::Areas);

    /// This style and one more part.
    pub const fn with(self, part: Part) -> Style {
        Style(self.0 | 1 << part as u32)
    }

    /// Whether `part` is in it.
    pub fn has(self, part: Part) -> bool {
        self.with(part) == self
    }
}

impl FromStr for Style {
    type Err = String;

    fn from_str(text: &str) -> Result<Style, String> {
        let known = || {
            let parts = Part::ALL.iter().map(|&part| (part.name(), Style::WALK.with(part)));
            [("walk", Style::WALK), ("battle", Style::BATTLE)].into_iter().chain(parts)
        };
        text.split('+').map(str::trim).try_fold(Style::WALK, |style, word| {
            let found = known().find(|(name, _)| name.eq_ignore_ascii_case(word));
            found.map(|(_, more)| Style(style.0 | more.0)).ok_or_else(|| {
                let names: Vec<_> = known().map(|(name, _)| name).collect();
                format!(
                    "no style is called {word:?}; join any of these with +: {}",
                    names.join(", ")
                )
            })
        })
    }
}

impl Display for Style {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_battle = self.0 & Style::BATTLE.0 == Style::BATTLE.0;
        let others = Part::ALL
            .iter()
            .filter(|&&part| self.has(part) && !(is_battle && Style::BATTLE.has(part)));
        let names: Vec<_> =
            is_battle.then_some("battle").into_iter().chain(others.map(|it| it.name())).collect();
        if names.is_empty() { out.write_str("walk") } else { out.write_str(&names.join("+")) }
    }
}

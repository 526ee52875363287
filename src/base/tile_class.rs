//! What a tile is made of, and which tiles an entity may cross.

use std::ops::BitOr;

use crate::base::entity::coded;

coded! {
    /// What a tile is. All but the first stop an entity that has not been given leave to cross them.
    TileClass {
        /// Free.
        Ground = "ground",
        /// Stops sight.
        Wall = "wall",
        /// Shut. Stops sight.
        Door = "door",
        /// Lets sight through.
        Water = "water",
        /// Lets sight through.
        Fence = "fence",
        /// Lets sight through.
        Pit = "pit",
        /// Lets sight through.
        Lava = "lava",
        /// Stops sight.
        Thicket = "thicket",
    }
}

impl TileClass {
    /// None for plain ground and plain walls, which a tile's bit tells apart.
    pub(crate) fn if_special(self) -> Option<TileClass> {
        (!matches!(self, TileClass::Ground | TileClass::Wall)).then_some(self)
    }

    /// A blocked tile is a plain wall unless it is `special`.
    pub(crate) fn of(is_blocked: bool, special: Option<TileClass>) -> TileClass {
        match is_blocked {
            true => special.and_then(TileClass::if_special).unwrap_or(TileClass::Wall),
            false => TileClass::Ground,
        }
    }

    /// Its code beside a flag that says whether the tile is blocked: 0 unless it is special.
    pub(crate) fn special_code(self) -> u8 {
        self.if_special().map_or(0, |class| class as u8)
    }
}

/// The classes of tile that something may cross: `TileClass::Ground | TileClass::Door` for a ghost, and
/// `TileClass::Water` alone for a boat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Crosses(u8);

impl Crosses {
    /// What an entity starts with.
    pub const GROUND: Crosses = Crosses(1);
    /// All that lets sight through. A projectile starts with this.
    pub const SEE_THROUGH: Crosses = Crosses(0b0111_1001);
    /// Every class.
    pub const ALL: Crosses = Crosses(u8::MAX);

    /// The set in which bit n stands for the class with code n. With no bit, it is [`Crosses::GROUND`].
    pub const fn from_bits(bits: u8) -> Crosses {
        if bits == 0 { Crosses::GROUND } else { Crosses(bits) }
    }

    /// What [`Crosses::from_bits`] takes.
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// Whether `class` is in the set.
    pub const fn contains(self, class: TileClass) -> bool {
        self.0 >> class as u8 & 1 != 0
    }

    pub(crate) fn classes(self) -> impl Iterator<Item = TileClass> {
        (0..8).filter_map(TileClass::from_code).filter(move |&class| self.contains(class))
    }
}

impl Default for Crosses {
    fn default() -> Crosses {
        Crosses::GROUND
    }
}

impl From<TileClass> for Crosses {
    fn from(class: TileClass) -> Crosses {
        Crosses(1 << class as u8)
    }
}

impl<C: Into<Crosses>> BitOr<C> for Crosses {
    type Output = Crosses;

    fn bitor(self, other: C) -> Crosses {
        Crosses(self.0 | other.into().0)
    }
}

impl BitOr for TileClass {
    type Output = Crosses;

    fn bitor(self, other: TileClass) -> Crosses {
        Crosses::from(self) | other
    }
}

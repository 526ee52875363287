//! Height and yaw, on a map that has them.

use std::fmt::{self, Display};

use crate::base::error::{Error, Result};
use crate::base::geom::Pos;

/// Hundredths of a degree clockwise from up, below a whole turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Yaw(u16);

impl Yaw {
    const TURN: u16 = 36_000;

    pub(crate) fn from_hundredths(hundredths: u16) -> Yaw {
        Yaw(hundredths % Yaw::TURN)
    }

    /// What is no number counts as 0.
    pub(crate) fn from_degrees(degrees: f64) -> Yaw {
        Yaw((degrees * 100.0).round().rem_euclid(Yaw::TURN.into()) as u16)
    }

    pub(crate) fn towards(from: Pos, to: Pos) -> Yaw {
        Yaw::from_degrees(f64::from(to.x - from.x).atan2(f64::from(from.y - to.y)).to_degrees())
    }

    pub(crate) fn hundredths(self) -> u16 {
        self.0
    }
}

impl From<f32> for Yaw {
    fn from(degrees: f32) -> Yaw {
        Yaw::from_degrees(degrees.into())
    }
}

/// In degrees, and without a fraction if it has none.
impl Display for Yaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f64::from(self.0) / 100.0).fmt(out)
    }
}

/// How high an entity is, and where exactly it looks. Both are 0 on a map without `MapOptions::pose`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pose {
    pub(crate) z: i16,
    pub(crate) yaw: Yaw,
}

impl Pose {
    /// `z` is in px. `yaw` is in degrees clockwise from up, and is rounded to a hundredth of one.
    pub fn new(z: i16, yaw: f32) -> Pose {
        Pose { z, yaw: yaw.into() }
    }

    /// Its height in px.
    pub fn z(self) -> i16 {
        self.z
    }

    /// Degrees clockwise from up: at least 0, and below 360.
    pub fn yaw(self) -> f32 {
        f32::from(self.yaw.0) / 100.0
    }

    pub(crate) fn from_wire(z: i16, hundredths: u16) -> Pose {
        Pose { z, yaw: Yaw::from_hundredths(hundredths) }
    }

    #[inline]
    pub(crate) fn to_wire(self) -> [u8; 4] {
        (u32::from(self.z.cast_unsigned()) | u32::from(self.yaw.0) << 16).to_le_bytes()
    }
}

/// What a move does to a pose. A part that it lacks stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Posing {
    pub(crate) z: Option<i16>,
    pub(crate) yaw: Option<Yaw>,
}

impl Posing {
    pub(crate) const KEEP: Posing = Posing { z: None, yaw: None };

    #[inline]
    pub(crate) fn keeps_all(self) -> bool {
        self.z.is_none() & self.yaw.is_none()
    }

    pub(crate) fn applied_to(self, pose: Pose) -> Pose {
        Pose { z: self.z.unwrap_or(pose.z), yaw: self.yaw.unwrap_or(pose.yaw) }
    }
}

impl From<Pose> for Posing {
    fn from(Pose { z, yaw }: Pose) -> Posing {
        Posing { z: Some(z), yaw: Some(yaw) }
    }
}

/// What a map with poses lets a client's steps do to its height. The game is not bound by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heights {
    /// The lowest and the highest, in px.
    pub range: (i16, i16),
    /// The fastest climb or fall in px/s; 0 for no limit.
    pub rate: u16,
    /// Only the game sets heights, and the one in a step is ignored.
    pub from_game: bool,
}

impl Default for Heights {
    fn default() -> Heights {
        Heights { range: (i16::MIN, i16::MAX), rate: 0, from_game: false }
    }
}

impl Heights {
    pub(crate) fn check(self) -> Result<()> {
        let (lowest, highest) = self.range;
        if lowest > highest {
            let text = format!("a map's lowest z, {lowest}, is above its highest, {highest}");
            return Err(Error::Invalid(text));
        }
        Ok(())
    }

    /// One that the game has put beyond the range may stay there, or come back by degrees.
    pub(crate) fn allows(self, from: i16, to: i16) -> bool {
        (self.range.0.min(from)..=self.range.1.max(from)).contains(&to)
    }
}

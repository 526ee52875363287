//! The values of keys that are more than a number or a string.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::pose::{Posing, Yaw};
use crate::{
    Crosses, Dir, Face, Goal, Kind, Kinds, Mode, Monster, ProjectileEnd, Readers, Reason, Rect,
    Sight, TileClass, Wants,
};

/// The type of a setting's field.
pub(super) trait Scripted {
    type Written;

    fn read(written: Self::Written) -> Self;
}

macro_rules! scripted {
    ($($type:ty: $written:ty),*) => {$(
        impl Scripted for $type {
            type Written = $written;

            fn read(written: $written) -> $type {
                written.into()
            }
        }
    )*};
}
scripted!(bool: bool, u8: u8, u16: u16, u32: u32, (u32, u32): Pair, crate::sync::Bytes: Bytes);

scripted!(Crosses: Classes, Kinds: KindNames, i16: i16, Yaw: f32, Readers: Named<Readers>);

impl From<Named<Readers>> for Readers {
    fn from(named: Named<Readers>) -> Readers {
        named.0
    }
}

pub(super) fn posing(z: Option<i16>, yaw: Option<f32>) -> Posing {
    Posing { z, yaw: yaw.map(Yaw::from) }
}

impl<T: Scripted> Scripted for Option<T> {
    type Written = Option<T::Written>;

    fn read(written: Self::Written) -> Option<T> {
        written.map(T::read)
    }
}

/// A value that a script gives by name, in any letter case.
#[derive(Clone, Copy, Debug)]
pub(super) struct Named<T>(pub T);

macro_rules! named {
    ($($type:ident)*) => {$(
        impl<'de> Deserialize<'de> for Named<$type> {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let name = String::deserialize(input)?;
                $type::from_name(&name).map(Named).ok_or_else(|| {
                    let known: Vec<_> = (0..).map_while($type::from_code).map($type::name).collect();
                    D::Error::custom(format!("{name:?} is none of {}", known.join(", ")))
                })
            }
        }
    )*};
}

named!(Kind Mode Face Reason TileClass Goal ProjectileEnd Readers);

/// Classes of tile by their names. With none, it is ground alone.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Classes(Vec<Named<TileClass>>);

impl From<Classes> for Crosses {
    fn from(classes: Classes) -> Crosses {
        Crosses::from_bits(classes.0.iter().fold(0, |bits, class| bits | 1 << class.0 as u8))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct KindNames(Vec<Named<Kind>>);

impl From<KindNames> for Kinds {
    fn from(names: KindNames) -> Kinds {
        names.0.iter().fold(Kinds::from_bits(0), |all, kind| all | kind.0)
    }
}

impl<'de> Deserialize<'de> for Named<Wants> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        let bit = Wants::NAMES.iter().position(|known| known.eq_ignore_ascii_case(&name));
        bit.map(|bit| Named(Wants::from_bits(1 << bit))).ok_or_else(|| {
            D::Error::custom(format!("{name:?} is none of {}", Wants::NAMES.join(", ")))
        })
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u8")]
pub(super) struct Direction(pub Dir);

impl TryFrom<u8> for Direction {
    type Error = String;

    fn try_from(index: u8) -> Result<Direction, String> {
        let dir = Dir::from_index(index).map(Direction);
        dir.ok_or_else(|| format!("direction {index} is not between 0 and 7"))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Area(i32, i32, u32, u32);

impl From<Area> for Rect {
    fn from(Area(x, y, width, height): Area) -> Rect {
        Rect::new(x, y, width, height)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a whole number from 0, or a list of two")]
pub(super) enum Pair {
    Same(u32),
    Each(u32, u32),
}

impl From<Pair> for (u32, u32) {
    fn from(pair: Pair) -> (u32, u32) {
        match pair {
            Pair::Same(both) => (both, both),
            Pair::Each(x, y) => (x, y),
        }
    }
}

/// The game's own bytes: a string where they are text, and else a list of numbers.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a string, or a list of numbers from 0 to 255")]
pub(super) enum Bytes {
    Text(String),
    Raw(Vec<u8>),
}

impl From<Bytes> for crate::sync::Bytes {
    fn from(bytes: Bytes) -> crate::sync::Bytes {
        bytes.as_slice().into()
    }
}

impl Bytes {
    pub(super) fn new(bytes: &[u8]) -> Bytes {
        str::from_utf8(bytes)
            .map_or_else(|_| Bytes::Raw(bytes.into()), |text| Bytes::Text(text.into()))
    }

    pub(super) fn as_slice(&self) -> &[u8] {
        match self {
            Bytes::Text(text) => text.as_bytes(),
            Bytes::Raw(bytes) => bytes,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected `view` to be a preset or {"block":[w,h],"radius":[x,y]}"#
)]
pub(super) enum Window {
    Preset(String),
    Custom { block: Pair, radius: Pair },
}

impl Window {
    pub(super) fn sight(&self) -> crate::Result<Sight> {
        match self {
            Window::Preset(name) => name.parse(),
            &Window::Custom { block, radius } => Ok(Sight::new(block.into(), radius.into())),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Habits {
    wander: Option<u32>,
    chase: Option<u32>,
    leash: Option<u32>,
}

impl From<Habits> for Monster {
    fn from(habits: Habits) -> Monster {
        let monster = habits.wander.into_iter().fold(Monster::new(), Monster::wander);
        let monster = habits.chase.into_iter().fold(monster, Monster::chase);
        habits.leash.into_iter().fold(monster, Monster::leash)
    }
}

//! Small values. A caller's enum is read as a number, since C lets it hold any.

use nearcast::{Dir, Pos, Rect};

use crate::status::{Fault, NcStatus, Outcome};

/// Raised only if a program built against an older header could go wrong.
pub const NC_ABI_VERSION: u32 = 1;
/// No direction. The others are 0 to 7, clockwise from up.
pub const NC_NO_DIR: u8 = 8;
/// For a query's `kinds`, in which bit n stands for the `NcKind` n.
pub const NC_ALL_KINDS: u8 = 255;
/// No cap, budget or radius of its own; for a step's `reset`, whichever number is current.
pub const NC_NONE: u32 = 4_294_967_295;

/// What an entity is. The first three are actors, and only a player gets frames.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcKind {
    Player,
    Npc,
    Monster,
    Item,
    Decoration,
}

/// How an entity moves. A client's charge or teleport needs `nc_grant`.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcMode {
    Turn,
    Walk,
    Run,
    Charge,
    Teleport,
}

/// How an entity holds itself while it moves.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcFace {
    Forward,
    Backward,
    Jump,
}

/// Why a step was refused.
#[repr(u8)]
#[expect(missing_docs)]
pub enum NcReason {
    Outside,
    NotGranted,
    TooFar,
    Blocked,
    Occupied,
}

/// A position in pixels, or a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct NcPoint {
    /// To the right.
    pub x: i32,
    /// Down.
    pub y: i32,
}

/// Pixels, without the right and bottom edges.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs)]
pub struct NcRect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

impl From<NcPoint> for Pos {
    #[inline]
    fn from(NcPoint { x, y }: NcPoint) -> Pos {
        Pos::new(x, y)
    }
}

impl From<Pos> for NcPoint {
    #[inline]
    fn from(Pos { x, y }: Pos) -> NcPoint {
        NcPoint { x, y }
    }
}

impl From<NcRect> for Rect {
    fn from(NcRect { x, y, width, height }: NcRect) -> Rect {
        Rect::new(x, y, width, height)
    }
}

pub(crate) fn decode<T>(what: &str, code: u8, from_code: fn(u8) -> Option<T>) -> Outcome<T> {
    from_code(code).ok_or_else(|| Fault::new(NcStatus::Invalid, format!("{code} is no {what}")))
}

pub(crate) fn dir_if_any(code: u8) -> Outcome<Option<Dir>> {
    (code != NC_NO_DIR).then(|| decode("direction", code, Dir::from_index)).transpose()
}

/// A struct's room to grow. Refusing what is not zero is what lets a later version give it a meaning.
#[inline]
pub(crate) fn unused<T: Default + PartialEq>(reserved: T) -> Outcome {
    let text = "`reserved` is not zero: clear the struct first, or link a later nearcast";
    if reserved == T::default() { Ok(()) } else { Err(Fault::new(NcStatus::Invalid, text)) }
}

pub(crate) fn unless_none(number: u32) -> Option<u32> {
    (number != NC_NONE).then_some(number)
}

/// The `NC_ABI_VERSION` that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn nc_abi_version() -> u32 {
    NC_ABI_VERSION
}

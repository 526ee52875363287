//! Where an entity is and how it got there, packed small.

use crate::base::entity::{Face, Kind, Mode};
use crate::base::geom::Pos;

/// All of a move but its target.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gait {
    pub(crate) mode: Mode,
    pub(crate) face: Face,
    /// A direction's wire code. `Dir::NONE` keeps the entity's direction.
    pub(crate) dir: u8,
    pub(crate) speed: u16,
}

/// Whether the cell lists are right about a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Presence {
    Listed,
    /// It arrived or changed block since the last publish. Never so in a snapshot.
    Stray,
    /// Handed to another shard, and kept until that one shows it.
    Ghost,
    /// Despawned, on another map, or waiting to respawn.
    Absent,
}

/// What a move changes. Every snapshot copies the chunks of these that were touched, hence 16 bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Motion {
    pub(crate) pos: Pos,
    pub(crate) speed: u16,
    /// These two count the ticks that had any, and wrap, so that a diff from state notices a move that
    /// ends where it began.
    pub(crate) moves: u8,
    pub(crate) teleports: u8,
    /// Bits 0-2: mode. 3-4: face. 5-7: kind.
    style: u8,
    /// Bits 0-3: direction. 4-5: presence.
    heading: u8,
    /// The entity's block, less the block of its position.
    pub(crate) lag: [i8; 2],
}

const _: () = assert!(size_of::<Motion>() == 16);

impl Default for Motion {
    fn default() -> Motion {
        let mut motion = Motion::new(Kind::Item, Pos::default(), 0);
        motion.set_presence(Presence::Absent);
        motion
    }
}

impl Motion {
    pub(crate) fn new(kind: Kind, pos: Pos, dir: u8) -> Motion {
        let style = (kind as u8) << 5;
        Motion { pos, speed: 0, moves: 0, teleports: 0, style, heading: dir, lag: [0; 2] }
    }

    #[inline]
    pub(crate) fn set_gait(&mut self, gait: Gait) {
        self.style = self.style & 0xE0 | (gait.face as u8) << 3 | gait.mode as u8;
        self.heading = if gait.dir < 8 { self.heading & 0xF0 | gait.dir } else { self.heading };
        self.speed = gait.speed;
    }

    pub(crate) fn gait(&self) -> Gait {
        Gait {
            mode: Mode::from_code(self.mode_code()).unwrap_or(Mode::Walk),
            face: Face::from_code(self.face_code()).unwrap_or(Face::Forward),
            dir: self.dir_code(),
            speed: self.speed,
        }
    }

    #[inline]
    pub(crate) fn mode_code(&self) -> u8 {
        self.style & 7
    }

    #[inline]
    pub(crate) fn face_code(&self) -> u8 {
        self.style >> 3 & 3
    }

    #[inline]
    pub(crate) fn kind_code(&self) -> u8 {
        self.style >> 5
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        Kind::from_code(self.kind_code()).unwrap_or(Kind::Decoration)
    }

    #[inline]
    pub(crate) fn dir_code(&self) -> u8 {
        self.heading & 15
    }

    #[inline]
    pub(crate) fn presence(&self) -> Presence {
        match self.heading >> 4 {
            0 => Presence::Listed,
            1 => Presence::Stray,
            2 => Presence::Ghost,
            _ => Presence::Absent,
        }
    }

    #[inline]
    pub(crate) fn set_presence(&mut self, presence: Presence) {
        self.heading = self.heading & 15 | (presence as u8) << 4;
    }
}

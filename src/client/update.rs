//! What a view holds, and what one frame changed in it.

use std::time::Duration;

use super::violation::Violation;
use crate::base::entity::{Face, Kind, Mode, Reason};
use crate::base::geom::{Dir, Pos, Rect, Tile};
use crate::base::pose::{Heights, Pose};
use crate::base::projectile::ProjectileEnd;
use crate::base::slot::Slot;
use crate::wire::control::CloseCode;

/// What one frame changed. Entities are named by the game's ids; look them up in the view.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The server's tick, or 0 in a frame that only pings, pongs or closes.
    pub tick: u32,
    /// The view was emptied and starts again: the player spawned, changed map or was refreshed.
    pub enter: bool,
    /// Who left the view.
    pub gone: Vec<u64>,
    /// Who came into it.
    pub appear: Vec<u64>,
    /// Who moved, the player included: one move each at most.
    pub moves: Vec<Move>,
    /// A step was refused.
    pub correction: Option<Correction>,
    /// Whose state the game replaced.
    pub states: Vec<u64>,
    /// The slots that were filled, replaced or emptied, and whose they are. Those of one that appears too.
    pub slots: Vec<(u64, Slot)>,
    /// The game's messages, in the order sent.
    pub messages: Vec<Message>,
    /// Tiles that changed, and whether each is blocked now.
    pub tiles: Vec<(Tile, bool)>,
    /// The ids of hazards that came into view.
    pub hazards: Vec<u64>,
    /// The ids of hazards that left the view or ended.
    pub hazards_gone: Vec<u64>,
    /// The riders whose rides ended, or left the view.
    pub rides_ended: Vec<u64>,
    /// The riders whose rides began, or came into view.
    pub rides: Vec<u64>,
    /// The number of the last step that was taken or refused.
    pub answered: Option<u16>,
    /// The frame carried the rules of the player's steps.
    pub step_rules: bool,
    /// The pieces of terrain that came whole, by column and row. Each has 64 × 64 tiles.
    pub pieces: Vec<(u32, u32)>,
    /// A probe's number, and how many microseconds before this tick's start it reached the host.
    #[doc(hidden)]
    pub echo: Option<(u32, i32)>,
    /// The projectiles that ended, or left the view.
    pub projectiles_gone: Vec<ProjectileGone>,
    /// The ids of those that were launched in view, or came into it.
    pub projectiles: Vec<u64>,
    /// The frame carried a checksum of the view.
    pub checked: bool,
    /// The server asks for a pong with this number.
    pub ping: Option<u32>,
    /// The server answers the ping with this number.
    pub pong: Option<u32>,
    /// This is the last frame on the connection.
    pub close: Option<Close>,
    /// The first rule that the frame broke.
    pub violation: Option<Violation>,
}

impl Update {
    /// Empties it for the next frame, and keeps the lists' memory.
    pub(super) fn restart(&mut self, tick: u32) {
        (self.tick, self.enter, self.checked) = (tick, false, false);
        (self.correction, self.ping, self.pong, self.close) = (None, None, None, None);
        self.violation = None;
        (self.answered, self.step_rules, self.echo) = (None, false, None);
        self.pieces.clear();
        self.gone.clear();
        self.appear.clear();
        self.moves.clear();
        self.states.clear();
        self.slots.clear();
        self.messages.clear();
        self.tiles.clear();
        self.hazards.clear();
        self.hazards_gone.clear();
        self.rides_ended.clear();
        self.rides.clear();
        self.projectiles_gone.clear();
        self.projectiles.clear();
    }
}

/// An entity as the client knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seen {
    /// The game's id for it.
    pub id: u64,
    /// What it is.
    pub kind: Kind,
    /// Where it is.
    pub pos: Pos,
    /// Where it looks, if it ever had a direction.
    pub dir: Option<Dir>,
    /// The game's own bytes about it.
    pub state: Box<[u8]>,
    /// Its height and yaw. Both are 0 unless the map has [`MapInfo::heights`].
    pub pose: Pose,
    /// The slots of its state that are not empty and that this client may read: the owner's first, then
    /// the group's, then those for all.
    pub slots: Vec<(Slot, Box<[u8]>)>,
}

impl Seen {
    /// The bytes in one slot; none if it is empty, or not for this client.
    pub fn slot(&self, slot: Slot) -> &[u8] {
        self.slots.iter().find(|it| it.0 == slot).map_or(&[], |it| &it.1)
    }

    pub(super) fn fill(&mut self, slot: Slot, bytes: &[u8]) {
        self.slots.retain(|it| it.0 != slot);
        if !bytes.is_empty() {
            let at = self.slots.partition_point(|it| it.0.key() < slot.key());
            self.slots.insert(at, (slot, bytes.into()));
        }
    }
}

/// An entity's net move in one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Move {
    /// Who moved.
    pub id: u64,
    /// Where the client held it before.
    pub from: Pos,
    /// Where it is now.
    pub to: Pos,
    /// Its height and yaw now.
    pub pose: Pose,
    /// How it moved.
    pub mode: Mode,
    /// How it held itself.
    pub face: Face,
    /// Where it looks.
    pub dir: Option<Dir>,
    /// In px/s.
    pub speed: u16,
    /// The tick of the move, which orders one entity's moves.
    pub sequence: u32,
}

/// The server's answer to a step that it refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Correction {
    /// Where the player really is.
    pub pos: Pos,
    /// Where the player really looks.
    pub dir: Option<Dir>,
    /// Its real height and yaw.
    pub pose: Pose,
    /// What was wrong with the step.
    pub reason: Reason,
}

/// Bytes from the game.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The entity whose viewers it was sent to, if it was sent that way.
    pub about: Option<u64>,
    /// What the game sent.
    pub bytes: Box<[u8]>,
}

/// Tiles that hurt for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hazard {
    /// The server's number for it. It has nothing to do with entity ids.
    pub id: u64,
    /// The game's own number for what it looks like.
    pub look: u32,
    /// The pixels of the tiles that it covers.
    pub rect: Rect,
    /// The first tick in which it is no longer live.
    pub ends: u32,
}

/// One entity on another. Both are in the view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ride {
    /// Who rides.
    pub rider: u64,
    /// What it rides.
    pub carrier: u64,
    /// From the carrier to the rider, in px.
    pub offset: (i32, i32),
    /// Whether the rider's steps move the carrier.
    pub steers: bool,
}

/// A projectile, which flies in a straight line until it is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Projectile {
    /// The server's number for it. It has nothing to do with entity ids.
    pub id: u64,
    /// The game's own number for what it looks like.
    pub look: u32,
    /// Where it is `delay` after the start of `tick`.
    pub from: Pos,
    /// In px/s.
    pub velocity: (i32, i32),
    /// That of the frame that told of it.
    pub tick: u32,
    /// Before this, do not draw it.
    pub delay: Duration,
    /// How long it takes for its range, if `from` is where it was launched.
    pub lasts: Option<Duration>,
}

/// A projectile that is no longer in view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProjectileGone {
    /// Which one.
    pub id: u64,
    /// Why and where it ended; none if it is only out of sight.
    pub end: Option<(ProjectileEnd, Pos)>,
}

/// How fast the player may move, in px/s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Speeds {
    /// In a walk.
    pub walk: u16,
    /// In a run.
    pub run: u16,
}

/// The map that the player is on. Pairs are x, then y.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MapInfo {
    /// The name that it was opened under.
    pub name: String,
    /// Its size in pixels.
    pub size: (u32, u32),
    /// A tile's size in pixels.
    pub tile: (u32, u32),
    /// A block's size in pixels.
    pub block: (u32, u32),
    /// How many blocks the view reaches from the player's own.
    pub radius: (u32, u32),
    /// How many pixels an entity may be outside its block and keep it.
    pub margin: u32,
    /// How long a tick lasts.
    pub tick: Duration,
    /// What steps may do to the height. None unless the map has poses and the client wants them.
    pub heights: Option<Heights>,
    /// Whether the player is not told of those whom walls hide from it.
    pub walls_hide: bool,
}

impl MapInfo {
    /// Whether `pos` is on the map.
    pub fn contains(&self, pos: Pos) -> bool {
        Rect::new(0, 0, self.size.0, self.size.1).contains(pos)
    }
}

/// Why the server ended the connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Close {
    /// The reason, for a program.
    pub code: CloseCode,
    /// The reason, for a person.
    pub text: String,
}

//! Frames made by hand, to say what no sound server would.

use flatbuffers::FlatBufferBuilder;

use crate::schema::frame::{
    Appear, Close, CloseArgs, CloseCode, Correction, Echo, Enter, EnterArgs, Frame, FrameArgs,
    Hazard, Kind, LongMove, Move, Note, Projectile, ProjectileGone, Ride, Speeds, StepRules,
    TileChange,
};

/// The handle of the player in a forged `enter`. Its id is 100, and it stands at (40, 40).
pub const ME: u32 = 1;

#[derive(Clone, Default)]
pub struct Forged {
    pub tick: u32,
    /// The side of a square map, in pixels.
    pub enter: Option<u32>,
    pub gone: Vec<u32>,
    pub appear: Vec<Appear>,
    pub moves: Vec<Move>,
    pub long_moves: Vec<LongMove>,
    pub payload: Vec<u8>,
    pub states: Vec<Note>,
    pub messages: Vec<Note>,
    pub tiles: Vec<TileChange>,
    pub hazards: Vec<Hazard>,
    pub hazards_gone: Vec<u64>,
    pub rides_ended: Vec<u32>,
    pub rides: Vec<Ride>,
    pub projectiles_gone: Vec<ProjectileGone>,
    pub projectiles: Vec<Projectile>,
    pub checksum: Option<u32>,
    pub reset: Option<u32>,
    pub correction: Option<Correction>,
    pub speeds: Option<Speeds>,
    pub ping: Option<u32>,
    pub pong: Option<u32>,
    pub close: Option<(CloseCode, &'static str)>,
    /// For `enter`.
    pub terrain_hash: u64,
    pub answered: u16,
    pub step_rules: Option<StepRules>,
    pub echo: Option<Echo>,
    pub terrain: Vec<u8>,
    pub ticket: Vec<u8>,
}

pub fn at(tick: u32) -> Forged {
    Forged { tick, ..Forged::default() }
}

/// Enters a map of 2048 px, and shows handle 2, id 200, at (100, 100).
pub fn opening(tick: u32) -> Forged {
    let (speeds, appear) = (Some(Speeds::new(160, 320)), vec![npc(2, 200, 100, 100)]);
    Forged { enter: Some(2048), reset: Some(5), speeds, appear, ..at(tick) }
}

pub fn npc(handle: u32, id: u64, x: i32, y: i32) -> Appear {
    Appear::new(id, handle, x, y, Kind::Npc, 8, 0)
}

/// A walk to the right at 160 px/s.
pub fn walk(handle: u32, x: i32, y: i32) -> Move {
    Move::new(handle | 1 << 24 | 2 << 28, (x & 1023 | (y & 1023) << 10 | 160 << 20) as u32)
}

impl Forged {
    pub fn bytes(&self) -> Vec<u8> {
        let builder = &mut FlatBufferBuilder::new();
        macro_rules! list {
            ($field:ident) => {
                (!self.$field.is_empty()).then(|| builder.create_vector(&self.$field))
            };
        }
        let enter = self.enter.map(|side| {
            let enter = EnterArgs {
                map: Some(builder.create_string("forged")),
                width: side,
                height: side,
                tile_width: 32,
                tile_height: 32,
                block_width: 384,
                block_height: 384,
                radius_x: 2,
                radius_y: 2,
                tick_ms: 50,
                id: 100,
                handle: ME,
                x: 40,
                y: 40,
                terrain_hash: self.terrain_hash,
                ..EnterArgs::default()
            };
            Enter::create(builder, &enter)
        });
        let close = self.close.map(|(code, text)| {
            let text = Some(builder.create_string(text));
            Close::create(builder, &CloseArgs { code, text })
        });
        let frame = FrameArgs {
            tick: self.tick,
            moves: list!(moves),
            gone: list!(gone),
            appear: list!(appear),
            long_moves: list!(long_moves),
            payload: list!(payload),
            states: list!(states),
            messages: list!(messages),
            checksum: self.checksum,
            reset: self.reset,
            correction: self.correction.as_ref(),
            speeds: self.speeds.as_ref(),
            enter,
            tiles: list!(tiles),
            hazards: list!(hazards),
            hazards_gone: list!(hazards_gone),
            ping: self.ping,
            pong: self.pong,
            close,
            rides_ended: list!(rides_ended),
            rides: list!(rides),
            answered: self.answered,
            step_rules: self.step_rules.as_ref(),
            echo: self.echo.as_ref(),
            terrain: list!(terrain),
            ticket: list!(ticket),
            projectiles_gone: list!(projectiles_gone),
            projectiles: list!(projectiles),
            ..Default::default()
        };
        let root = Frame::create(builder, &frame);
        builder.finish_size_prefixed(root, None);
        builder.finished_data().to_vec()
    }
}

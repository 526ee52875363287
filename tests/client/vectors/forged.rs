//! The vectors that no engine makes: edges of the format, and frames that a client must refuse.

use nearcast::client::Rule;

use super::Case;
use crate::forge::{Forged, ME, at, npc, opening, walk};
use crate::schema::frame::{
    Appear, CloseCode, Correction, Echo, Frame, Hazard, Kind, LongMove, Mode, Move, Note,
    Projectile, ProjectileEnd, ProjectileGone, Reason, Ride, StepRules, TileChange,
};

fn long(handle: u32, x: i32, y: i32) -> LongMove {
    LongMove::new(handle, x, y, 0, Mode::Teleport, 8)
}

fn case(name: &str, frames: impl IntoIterator<Item = Vec<u8>>, refused: Option<Rule>) -> Case {
    Case { name: name.to_owned(), frames: frames.into_iter().collect(), refused }
}

/// A frame at tick 2 from a later version, which has one more field.
fn from_the_future() -> Vec<u8> {
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let table = builder.start_table();
    builder.push_slot_always(Frame::VT_TICK, 2u32);
    builder.push_slot_always(Frame::VT_RESET, 6u32);
    builder.push_slot_always(Frame::VT_CLOSE + 100, 7u32);
    let root = builder.end_table(table);
    builder.finish_size_prefixed(root, None);
    builder.finished_data().to_vec()
}

/// The piece in this column of the first row: a wall, 63 tiles of water, and 63 rows like that one.
fn piece(column: u8) -> Vec<u8> {
    vec![column, 0, 0, 0, 6, 0, 0x01, 0xe3, 0x07, 0xf8, 0xf7, 0x03]
}

pub fn edges() -> Vec<Case> {
    let good = |name: &str, frames: &[Forged]| case(name, frames.iter().map(Forged::bytes), None);
    let fire = |id: u64, ends: u32| Hazard::new(id, 3, 64, 64, 32, 96, ends);
    vec![
        good(
            "control frames come at any time and change nothing",
            &[
                Forged { ping: Some(0), ..at(0) },
                opening(7),
                Forged { pong: Some(u32::MAX), ..at(0) },
                Forged { moves: vec![walk(2, 101, 100)], ..at(8) },
                Forged { close: Some((CloseCode::Shutdown, "à bientôt")), ..at(0) },
            ],
        ),
        good(
            "an unknown close code is other",
            &[Forged { close: Some((CloseCode(200), "")), ..at(0) }],
        ),
        good(
            "a short move reaches from -512 to 511, across multiples of 1024",
            &[
                opening(1),
                Forged { moves: vec![walk(2, 611, 611)], ..at(2) },
                Forged { moves: vec![walk(2, 1122, 99)], ..at(3) },
                Forged { moves: vec![walk(2, 610, 0)], ..at(4) },
            ],
        ),
        good(
            "a handle may go and appear in one frame, and move to where it appeared",
            &[
                opening(1),
                Forged {
                    gone: vec![2],
                    appear: vec![npc(2, 201, 700, 8), npc(0xff_ffff, 200, 2047, 2047)],
                    moves: vec![walk(2, 700, 8), walk(0xff_ffff, 2047, 2047)],
                    ..at(2)
                },
            ],
        ),
        good(
            "tick numbers wrap",
            &[
                opening(u32::MAX),
                Forged { moves: vec![walk(ME, 41, 40)], ..at(0) },
                Forged { moves: vec![walk(ME, 42, 40)], ..at(1) },
            ],
        ),
        good(
            "a hazard ends by itself, and may be told gone afterwards",
            &[
                Forged { hazards: vec![fire(1, 3), fire(u64::MAX, 90)], ..opening(1) },
                Forged { moves: vec![walk(2, 101, 100)], ..at(3) },
                Forged { hazards_gone: vec![1, u64::MAX], ..at(4) },
            ],
        ),
        good(
            "answers to a client that predicts",
            &[
                Forged { step_rules: Some(StepRules::default()), ..opening(1) },
                Forged { answered: 0xffff, ticket: b"r1.abc".into(), ..at(2) },
                Forged { echo: Some(Echo::new(u32::MAX, -250)), ..at(3) },
            ],
        ),
        good(
            "a piece of terrain may be cut anywhere, and enter starts afresh",
            &[
                Forged { enter: Some(4096), terrain_hash: u64::MAX - 1, ..opening(1) },
                Forged { terrain: piece(1)[..3].into(), ..at(2) },
                Forged { terrain: [&piece(1)[3..], &[0, 0, 1, 0, 0, 0, 7]].concat(), ..at(3) },
                Forged { terrain: piece(0), terrain_hash: 7, ..opening(4) },
            ],
        ),
        case("an unknown field is skipped", [opening(1).bytes(), from_the_future()], None),
    ]
}

pub fn refusals() -> Vec<Case> {
    use Rule::*;
    let moving = |moves: &[Move]| Forged { moves: moves.to_vec(), ..at(2) };
    let showing = |appear: Appear| Forged { appear: vec![appear], ..at(2) };
    let correcting = |reason: Reason, reset: Option<u32>| Forged {
        correction: Some(Correction::new(40, 40, 8, reason)),
        reset,
        ..at(2)
    };
    let (here, there) = (walk(2, 101, 100), long(2, 900, 900));
    let after_opening = [
        (TickOrder, "a tick repeats", Forged { tick: 1, ..moving(&[here]) }),
        (TickOrder, "a move at tick 0", Forged { tick: 0, ..moving(&[here]) }),
        (UnknownHandle, "a stranger moves", moving(&[walk(3, 1, 1)])),
        (
            UnknownHandle,
            "a stranger teleports",
            Forged { long_moves: vec![long(3, 1, 1)], ..at(2) },
        ),
        (UnknownHandle, "a stranger goes", Forged { gone: vec![3], ..at(2) }),
        (UnknownHandle, "one goes twice", Forged { gone: vec![2, 2], ..at(2) }),
        (UnknownHandle, "the player goes", Forged { gone: vec![ME], ..at(2) }),
        (UnknownHandle, "one goes and moves", Forged { gone: vec![2], ..moving(&[here]) }),
        (UnknownHandle, "a gone beside enter", Forged { gone: vec![2], ..opening(2) }),
        (UnknownHandle, "a stranger's state", Forged { states: vec![Note::new(3, 0)], ..at(2) }),
        (
            UnknownHandle,
            "a stranger's message",
            Forged { messages: vec![Note::new(3, 0)], ..at(2) },
        ),
        (
            UnknownHandle,
            "a ride on a stranger",
            Forged { rides: vec![Ride::new(2, 3, 0, 0, false)], ..at(2) },
        ),
        (UnknownHandle, "an unknown ride ends", Forged { rides_ended: vec![2], ..at(2) }),
        (
            UnknownHandle,
            "an unknown projectile is gone",
            Forged {
                projectiles_gone: vec![ProjectileGone::new(7, 1, 1, ProjectileEnd::Hit)],
                ..at(2)
            },
        ),
        (
            SecondAppear,
            "a projectile is told twice",
            Forged { projectiles: vec![Projectile::new(7, 0, 1, 1, 9, 0, 0, 0); 2], ..at(2) },
        ),
        (SecondAppear, "a held handle appears", showing(npc(2, 300, 1, 1))),
        (SecondAppear, "the player's handle appears", showing(npc(ME, 300, 1, 1))),
        (DuplicateId, "a held id appears", showing(npc(3, 200, 1, 1))),
        (DuplicateId, "the player's id appears", showing(npc(3, 100, 1, 1))),
        (TwoMoves, "two short moves", moving(&[here, here])),
        (
            TwoMoves,
            "a short and a long move",
            Forged { long_moves: vec![there], ..moving(&[here]) },
        ),
        (Contradiction, "a move away from an appear", Forged { moves: vec![here], ..opening(2) }),
        (Payload, "a state past the payload", showing(Appear::new(300, 3, 1, 1, Kind::Item, 8, 1))),
        (Payload, "a message of 4 GiB", Forged { messages: vec![Note::new(0, u32::MAX)], ..at(2) }),
        (Payload, "payload left over", Forged { payload: vec![1], ..at(2) }),
        (OffMap, "a move to -1", moving(&[walk(2, -1, 100)])),
        (
            OffMap,
            "a teleport past the edge",
            Forged { long_moves: vec![long(2, 0, 2048)], ..at(2) },
        ),
        (OffMap, "an appear past the edge", showing(npc(3, 300, 2048, 0))),
        (OffMap, "an enter past the edge", Forged { enter: Some(40), ..opening(2) }),
        (
            OffMap,
            "a tile past the edge",
            Forged { tiles: vec![TileChange::new(64, 0, true, Default::default())], ..at(2) },
        ),
        (OffMap, "a piece past the edge", Forged { terrain: piece(1), ..at(2) }),
        (Malformed, "a piece of one tile", Forged { terrain: vec![0, 0, 0, 0, 1, 0, 1], ..at(2) }),
        (
            Malformed,
            "a first row like the one above",
            Forged { terrain: vec![0, 0, 0, 0, 3, 0, 0xf8, 0xff, 0x03], ..at(2) },
        ),
        (Checksum, "a wrong checksum", Forged { checksum: Some(0), ..at(2) }),
        (Malformed, "handle 0 appears", showing(npc(0, 300, 1, 1))),
        (Malformed, "a handle of 25 bits appears", showing(npc(1 << 24, 300, 1, 1))),
        (Malformed, "an unknown kind", showing(Appear::new(300, 3, 1, 1, Kind(9), 8, 0))),
        (Malformed, "an unknown face", moving(&[Move::new(here.who() | 3 << 26, here.to())])),
        (Malformed, "an unknown direction", moving(&[Move::new(here.who() | 8 << 28, here.to())])),
        (Malformed, "an unknown reason", correcting(Reason(9), Some(6))),
        (Malformed, "a correction without reset", correcting(Reason::Blocked, None)),
        (Malformed, "an enter without reset", Forged { reset: None, ..opening(2) }),
        (Malformed, "an enter without speeds", Forged { speeds: None, ..opening(2) }),
        (Malformed, "a map of no size", Forged { enter: Some(0), ..opening(2) }),
    ];
    let mut cases: Vec<Case> = after_opening
        .into_iter()
        .map(|(rule, name, frame)| case(name, [opening(1).bytes(), frame.bytes()], Some(rule)))
        .collect();
    cases.push(case("a move before enter", [moving(&[here]).bytes()], Some(NotEntered)));

    let whole = moving(&[here]).bytes();
    let with_word = |at: usize, word: usize| {
        [&whole[..at], &(word as u32).to_le_bytes(), &whole[at + 4..]].concat()
    };
    let damaged = [
        ("an empty message", vec![0; 4]),
        ("a size prefix that is too large", with_word(0, whole.len())),
        ("a size prefix that is too small", with_word(0, whole.len() - 8)),
        ("a root offset past the end", with_word(4, 4096)),
        // The list is the last thing in the buffer: its count, and one move.
        ("a list that runs past the end", with_word(whole.len() - 12, 0x0fff_ffff)),
    ];
    for (name, frame) in damaged {
        cases.push(case(name, [opening(1).bytes(), frame], Some(Malformed)));
    }
    cases
}

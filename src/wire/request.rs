//! What a client sends: `schemas/client.fbs` as a Rust enum.

use flatbuffers::FlatBufferBuilder;

use super::framing::{BadMessage, verified};
use super::generated::{client as schema, frame};
use crate::base::entity::{Face, Mode, Step};
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::base::pose::{Posing, Yaw};
use crate::base::wants::Wants;

/// The longest request: a game message and the tables around it.
pub(crate) const REQUEST_BYTES: usize = limits::MESSAGE_BYTES + 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request<'a> {
    /// The token is empty for a guest.
    Hello {
        version: u32,
        token: &'a str,
        wants: Wants,
    },
    /// A decoded step always has its reset number.
    Step(Step),
    /// With the tick that its sender was looking at, or 0.
    Message(&'a [u8], u32),
    Refresh,
    /// It and the next two travel as a `Refresh`, which every gateway passes on.
    Probe(u32),
    /// The little-endian numbers of pieces of terrain.
    Pieces(&'a [[u8; 4]]),
    Farewell,
    Ping(u32),
    Pong(u32),
}

impl<'a> Request<'a> {
    /// Reads one whole message, prefix included.
    pub(crate) fn decode(message: &'a [u8]) -> Result<Request<'a>, BadMessage> {
        let request = verified::<schema::Request>(message, 2)?;
        if let Some(step) = request.body_as_step() {
            decode_step(step).map(Request::Step)
        } else if let Some(hello) = request.body_as_hello() {
            let (token, wants) = (hello.token().unwrap_or(""), hello.wants());
            Ok(Request::Hello { version: hello.version(), token, wants: Wants::from_bits(wants) })
        } else if let Some(message) = request.body_as_message() {
            let bytes = message.bytes().unwrap_or_default().bytes();
            if bytes.len() > limits::MESSAGE_BYTES {
                return Err(BadMessage::TooLarge {
                    size: bytes.len(),
                    limit: limits::MESSAGE_BYTES,
                });
            }
            Ok(Request::Message(bytes, message.seen_tick()))
        } else if let Some(refresh) = request.body_as_refresh() {
            decode_refresh(refresh)
        } else if let Some(ping) = request.body_as_ping() {
            Ok(Request::Ping(ping.nonce()))
        } else if let Some(pong) = request.body_as_pong() {
            Ok(Request::Pong(pong.nonce()))
        } else {
            Err(unknown("request", request.body_type().0))
        }
    }

    /// The size-prefixed message, made in `builder`, which is emptied first.
    pub(crate) fn encode<'b>(self, builder: &'b mut FlatBufferBuilder<'_>) -> &'b [u8] {
        use schema::Body;
        builder.reset();
        let (body_type, body) = match self {
            Request::Hello { version, token, wants } => {
                let token = Some(builder.create_string(token));
                let args = schema::HelloArgs { version, token, wants: wants.bits() };
                (Body::Hello, schema::Hello::create(builder, &args).as_union_value())
            }
            Request::Step(step) => {
                let args = schema::StepArgs {
                    mode: frame::Mode(step.mode as u8),
                    face: frame::Face(step.face as u8),
                    dir: Dir::code(step.dir),
                    speed: step.speed,
                    x: step.to.x,
                    y: step.to.y,
                    reset: step.reset.unwrap_or(0),
                    number: step.number,
                    z: step.posing.z,
                    yaw: step.posing.yaw.map(Yaw::hundredths),
                };
                (Body::Step, schema::Step::create(builder, &args).as_union_value())
            }
            Request::Message(bytes, seen_tick) => {
                let bytes = Some(builder.create_vector(bytes));
                let args = schema::MessageArgs { bytes, seen_tick };
                (Body::Message, schema::Message::create(builder, &args).as_union_value())
            }
            Request::Refresh | Request::Probe(_) | Request::Pieces(_) | Request::Farewell => {
                let mut args = schema::RefreshArgs::default();
                match self {
                    Request::Probe(probe) => args.probe = probe,
                    Request::Pieces(pieces) => {
                        let pieces = pieces.iter().map(|piece| u32::from_le_bytes(*piece));
                        args.pieces = Some(builder.create_vector_from_iter(pieces));
                    }
                    _ => args.farewell = self == Request::Farewell,
                }
                (Body::Refresh, schema::Refresh::create(builder, &args).as_union_value())
            }
            Request::Ping(nonce) => {
                let args = schema::PingArgs { nonce };
                (Body::Ping, schema::Ping::create(builder, &args).as_union_value())
            }
            Request::Pong(nonce) => {
                let args = schema::PongArgs { nonce };
                (Body::Pong, schema::Pong::create(builder, &args).as_union_value())
            }
        };
        let args = schema::RequestArgs { body_type, body: Some(body) };
        let root = schema::Request::create(builder, &args);
        builder.finish_size_prefixed(root, None);
        builder.finished_data()
    }
}

fn decode_step(step: schema::Step<'_>) -> Result<Step, BadMessage> {
    let (mode, face, dir) = (step.mode().0, step.face().0, step.dir());
    if dir > Dir::NONE {
        return Err(unknown("direction", dir));
    }
    Ok(Step {
        to: Pos::new(step.x(), step.y()),
        mode: Mode::from_code(mode).ok_or_else(|| unknown("mode", mode))?,
        face: Face::from_code(face).ok_or_else(|| unknown("face", face))?,
        dir: Dir::from_index(dir),
        speed: step.speed(),
        reset: Some(step.reset()),
        number: step.number(),
        posing: Posing { z: step.z(), yaw: step.yaw().map(Yaw::from_hundredths) },
    })
}

fn decode_refresh(refresh: schema::Refresh<'_>) -> Result<Request<'_>, BadMessage> {
    let pieces = refresh.pieces().unwrap_or_default().bytes().as_chunks::<4>().0;
    let (count, limit) = (pieces.len(), limits::PIECES_ASKED);
    let fault = match (refresh.probe(), count, refresh.farewell()) {
        (0, 0, false) => return Ok(Request::Refresh),
        (0, 0, true) => return Ok(Request::Farewell),
        (probe, 0, false) => return Ok(Request::Probe(probe)),
        (0, _, false) if count <= limit => return Ok(Request::Pieces(pieces)),
        (0, _, false) => format!("{count} pieces of terrain are over the limit of {limit}"),
        _ => "a refresh may have only one of its fields".to_owned(),
    };
    Err(BadMessage::Malformed(fault))
}

fn unknown(what: &str, code: u8) -> BadMessage {
    BadMessage::Malformed(format!("unknown {what} {code}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> [Request<'static>; 10] {
        let step = Step::new(Mode::Charge, Pos::new(-3, 900_000)).face(Face::Jump).reset(7);
        [
            Request::Hello { version: 1, token: "abc", wants: Wants::POSE },
            Request::Step(step),
            Request::Step(step.dir(Dir::Up).speed(99).number(3).z(-7).yaw(359.99)),
            Request::Message(b"hi", 12),
            Request::Probe(5),
            Request::Pieces(&[[1, 0, 2, 0], [0; 4]]),
            Request::Farewell,
            Request::Refresh,
            Request::Ping(0),
            Request::Pong(u32::MAX),
        ]
    }

    #[test]
    fn every_request_reads_back_as_written() {
        let mut builder = FlatBufferBuilder::new();
        for request in samples() {
            assert_eq!(Request::decode(request.encode(&mut builder)), Ok(request));
        }
    }

    #[test]
    fn damaged_requests_never_panic_and_unknown_values_are_named() {
        let mut builder = FlatBufferBuilder::new();
        let mut refusals = std::collections::HashSet::new();
        for request in samples() {
            let good = request.encode(&mut builder).to_vec();
            for at in 0..good.len() {
                assert!(Request::decode(&good[..at]).is_err());
                for value in [0, 9, 0x80, 0xff] {
                    let mut bad = good.clone();
                    bad[at] = value;
                    refusals.extend(Request::decode(&bad).err().map(|error| error.to_string()));
                }
            }
        }
        for what in ["request", "mode", "face", "direction"] {
            assert!(refusals.contains(&format!("unknown {what} 9")), "{what}");
        }
    }

    #[test]
    fn too_many_pieces_of_terrain_are_refused() {
        let (mut builder, pieces) = (FlatBufferBuilder::new(), [[0; 4]; limits::PIECES_ASKED + 1]);
        assert!(Request::decode(Request::Pieces(&pieces[1..]).encode(&mut builder)).is_ok());
        let refused = Request::decode(Request::Pieces(&pieces).encode(&mut builder)).unwrap_err();
        assert_eq!(refused.to_string(), "65 pieces of terrain are over the limit of 64");
    }

    #[test]
    fn the_longest_game_message_fits_and_a_longer_one_is_refused() {
        let (mut builder, bytes) = (FlatBufferBuilder::new(), vec![0; limits::MESSAGE_BYTES + 1]);
        let longest = Request::Message(&bytes[1..], 1).encode(&mut builder);
        assert!(longest.len() <= REQUEST_BYTES && Request::decode(longest).is_ok());
        let refused = Request::decode(Request::Message(&bytes, 0).encode(&mut builder));
        assert!(matches!(refused, Err(BadMessage::TooLarge { .. })));
    }
}

//! A byte stream carried in WebSocket binary messages, whose boundaries mean nothing.
//!
//! tungstenite does the handshake and the frame headers. Payloads stream through the thread's shared
//! buffers, because its `WebSocket` type would keep buffers of its own for every idle connection.

use std::io::{self, Cursor};
use std::sync::Arc;

use tungstenite::handshake::machine::TryParse;
use tungstenite::handshake::server::{Request, create_response, write_response};
use tungstenite::http::HeaderValue;
use tungstenite::http::header::{ORIGIN, SEC_WEBSOCKET_PROTOCOL};
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};
use tungstenite::protocol::frame::{CloseFrame, Frame, FrameHeader};

use super::invalid_data;
use crate::base::error::{Error, Result};

/// The longest HTTP request that opens a connection, cookies included.
const HANDSHAKE_BYTES: usize = 16 * 1024;
/// The longest payload of a ping, pong or close, by RFC 6455.
const CONTROL_BYTES: u64 = 125;
/// The longest message that is sent, which is all that Godot takes by default.
const MESSAGE_BYTES: usize = 65_535;
/// What a peer that pings and does not read is owed at most. Past it only its last ping is answered,
/// as RFC 6455 allows.
const PONG_BYTES: usize = 4096;
/// Emscripten's sockets ask for it, and a browser gives up unless it is confirmed.
const SUBPROTOCOL: &str = "binary";

/// The web pages that may connect. A client that sends no `Origin` is no browser, and could have sent
/// any, so it is let in.
#[derive(Clone, Debug)]
pub(crate) struct Origins(Arc<[String]>);

impl Origins {
    pub(crate) fn new(origins: &[String]) -> Result<Origins> {
        let tidied = origins.iter().map(|given| {
            let origin = given.trim().trim_end_matches('/').to_ascii_lowercase();
            // Every page that is read from a disk has this one.
            if origin == "file:" {
                return Ok("file://".to_owned());
            }
            // Browsers leave out the scheme's own port.
            let own_port = match origin.split_once("://") {
                Some((_, host)) if host.is_empty() || host.contains(['/', '*']) => None,
                Some(("https", _)) => Some(":443"),
                Some(("http", _)) => Some(":80"),
                Some(_) => Some(""),
                None => matches!(&*origin, "*" | "null").then_some(""),
            };
            let own_port = own_port.ok_or_else(|| {
                Error::Invalid(format!(
                    "{given:?} is no origin; write it like https://play.example.com, or * for any"
                ))
            })?;
            Ok(origin.strip_suffix(own_port).unwrap_or(&origin).to_owned())
        });
        tidied.collect::<Result<_>>().map(Origins)
    }

    fn allow(&self, origin: &[u8]) -> bool {
        self.0.iter().any(|listed| listed == "*" || listed.as_bytes().eq_ignore_ascii_case(origin))
    }
}

enum State {
    Handshake(Origins),
    Header,
    Payload {
        left: u64,
        mask: [u8; 4],
    },
    /// The peer has sent its close.
    Ended,
}

pub(crate) struct WebSocket {
    state: State,
    /// The start of a handshake, header or control frame.
    partial: Vec<u8>,
    /// Whole frames that answer pings.
    pongs: Vec<u8>,
}

impl WebSocket {
    pub(crate) fn new(origins: Origins) -> WebSocket {
        WebSocket { state: State::Handshake(origins), partial: Vec::new(), pongs: Vec::new() }
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.state, State::Header | State::Payload { .. })
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// Appends the pongs that the peer is owed to `out`.
    pub(super) fn write_pongs(&mut self, out: &mut Vec<u8>) {
        out.extend(std::mem::take(&mut self.pongs));
    }

    /// Appends the stream's bytes in `input` to `plain`. Send `reply` even after an error.
    pub(crate) fn unwrap(
        &mut self,
        input: &[u8],
        plain: &mut Vec<u8>,
        reply: &mut Vec<u8>,
    ) -> io::Result<()> {
        let mut joined = std::mem::take(&mut self.partial);
        let mut rest = if joined.is_empty() {
            input
        } else {
            joined.extend_from_slice(input);
            &joined
        };
        while !rest.is_empty() {
            let Some(used) = self.advance(rest, plain, reply)? else { break };
            rest = &rest[used..];
        }
        self.partial = rest.to_vec();
        Ok(())
    }

    /// How many bytes of `input` the next piece takes; none if it is not all there.
    fn advance(
        &mut self,
        input: &[u8],
        plain: &mut Vec<u8>,
        reply: &mut Vec<u8>,
    ) -> io::Result<Option<usize>> {
        match &mut self.state {
            State::Handshake(origins) => {
                let used = handshake(input, origins, reply)?;
                if used.is_some() {
                    self.state = State::Header;
                }
                Ok(used)
            }
            State::Header => self.header(input, reply),
            State::Payload { left, mask } => {
                let used = (*left).min(input.len() as u64) as usize;
                plain.extend(unmasked(&input[..used], *mask));
                mask.rotate_left(used % 4);
                *left -= used as u64;
                if *left == 0 {
                    self.state = State::Header;
                }
                Ok(Some(used))
            }
            State::Ended => Ok(Some(input.len())),
        }
    }

    fn header(&mut self, input: &[u8], reply: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let mut cursor = Cursor::new(input);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(invalid_data)? else {
            return Ok(None);
        };
        let start = cursor.position() as usize;
        let extended = header.rsv1 || header.rsv2 || header.rsv3;
        let Some(mask) = header.mask.filter(|_| !extended) else {
            return Err(invalid_data("a WebSocket frame is unmasked or uses an extension"));
        };
        match header.opcode {
            OpCode::Data(Data::Binary | Data::Continue) => {
                self.state = State::Payload { left: length, mask };
                Ok(Some(start))
            }
            OpCode::Data(_) => Err(invalid_data("send binary WebSocket messages, not text")),
            OpCode::Control(_) if length > CONTROL_BYTES || !header.is_final => {
                Err(invalid_data("a WebSocket control frame is too long or in fragments"))
            }
            OpCode::Control(control) => {
                let end = start + length as usize;
                let Some(payload) = input.get(start..end) else { return Ok(None) };
                if control == Control::Ping {
                    let pong = Frame::pong(unmasked(payload, mask).collect::<Vec<u8>>());
                    if self.pongs.len() > PONG_BYTES {
                        self.pongs.clear();
                    }
                    pong.format(&mut self.pongs).map_err(invalid_data)?;
                } else if control == Control::Close {
                    self.write_pongs(reply);
                    reply.extend(farewell());
                    self.state = State::Ended;
                }
                Ok(Some(end))
            }
        }
    }
}

fn unmasked(payload: &[u8], mask: [u8; 4]) -> impl Iterator<Item = u8> {
    payload.iter().enumerate().map(move |(at, byte)| byte ^ mask[at % 4])
}

fn handshake(input: &[u8], origins: &Origins, reply: &mut Vec<u8>) -> io::Result<Option<usize>> {
    const NOT_WEBSOCKET: &str = "this port speaks WebSocket only";
    let (status, text) = match Request::try_parse(&input[..input.len().min(HANDSHAKE_BYTES)]) {
        Ok(None) if input.len() < HANDSHAKE_BYTES => return Ok(None),
        Ok(None) => ("431 Request Header Fields Too Large", "the request is over 16 KiB"),
        Ok(Some((used, request))) => match create_response(&request) {
            Ok(mut response) => {
                if asks_for_subprotocol(&request) {
                    let name = HeaderValue::from_static(SUBPROTOCOL);
                    response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, name);
                }
                let mut claimed = request.headers().get_all(ORIGIN).iter();
                if claimed.all(|origin| origins.allow(origin.as_bytes())) {
                    write_response(reply, &response).map_err(invalid_data)?;
                    return Ok(Some(used));
                }
                ("403 Forbidden", "this page's origin is not on the server's list")
            }
            Err(_) => ("400 Bad Request", NOT_WEBSOCKET),
        },
        Err(_) => ("400 Bad Request", NOT_WEBSOCKET),
    };
    let headers = "Connection: close\r\nSec-WebSocket-Version: 13\r\nContent-Type: text/plain";
    let headers = format!("{headers}\r\nContent-Length: {}", text.len());
    reply.extend(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}").bytes());
    Err(invalid_data(text))
}

fn asks_for_subprotocol(request: &Request) -> bool {
    let lists = request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter();
    let mut names = lists.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    names.any(|name| name.trim() == SUBPROTOCOL)
}

/// Appends `bytes` to `out` as binary messages.
pub(super) fn wrap(bytes: &[u8], out: &mut Vec<u8>) {
    let header = FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() };
    for message in bytes.chunks(MESSAGE_BYTES) {
        // Writing to a Vec cannot fail.
        let _ = header.format(message.len() as u64, out);
        out.extend_from_slice(message);
    }
}

/// A normal close. The reason has gone before it, in the stream.
pub(super) fn farewell() -> Vec<u8> {
    let mut out = Vec::new();
    let close = CloseFrame { code: CloseCode::Normal, reason: "".into() };
    let _ = Frame::close(Some(close)).format(&mut out);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    const UPGRADE: &str = "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

    fn stream(frames: Vec<Frame>) -> Vec<u8> {
        let mut out = UPGRADE.as_bytes().to_vec();
        for mut frame in frames {
            frame.header_mut().mask = Some([1, 22, 133, 244]);
            frame.format(&mut out).unwrap();
        }
        out
    }

    fn feed(stream: &[u8], piece: usize) -> io::Result<(WebSocket, Vec<u8>, Vec<u8>)> {
        let mut socket = WebSocket::new(Origins::new(&[]).unwrap());
        let (mut plain, mut reply) = (Vec::new(), Vec::new());
        for input in stream.chunks(piece) {
            socket.unwrap(input, &mut plain, &mut reply)?;
        }
        Ok((socket, plain, reply))
    }

    fn talk() -> (Vec<u8>, Vec<u8>) {
        let bytes: Vec<u8> = (0..=255).collect();
        let frames = vec![
            Frame::message(bytes[..7].to_vec(), OpCode::Data(Data::Binary), false),
            Frame::ping(&b"there?"[..]),
            Frame::message(Vec::new(), OpCode::Data(Data::Continue), false),
            Frame::message(bytes[7..].to_vec(), OpCode::Data(Data::Continue), true),
            Frame::close(None),
        ];
        (stream(frames), bytes)
    }

    #[test]
    fn fragments_and_pings_give_the_same_stream_however_it_is_cut() {
        let (stream, bytes) = talk();
        for piece in 1..=stream.len() {
            let (socket, plain, reply) = feed(&stream, piece).unwrap();
            assert_eq!(plain, bytes, "pieces of {piece}");
            assert!(reply.starts_with(b"HTTP/1.1 101"));
            assert!(reply.ends_with(&[b"\x8a\x06there?", &farewell()[..]].concat()));
            assert!(socket.has_ended() && socket.partial.capacity() == 0);
        }
    }

    #[test]
    fn damaged_streams_never_panic_or_yield_more_than_came_in() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut stream = talk().0;
            for _ in 0..3 {
                let from = if random.bool() { 0 } else { UPGRADE.len() };
                let at = random.usize(from..from + 40);
                stream[at] = random.u8(..);
            }
            if let Ok((socket, plain, _)) = feed(&stream, random.usize(20..200)) {
                assert!(plain.len() + socket.partial.len() <= stream.len());
            }
        }
    }

    #[test]
    fn text_unmasked_frames_and_endless_handshakes_are_refused() {
        let text = stream(vec![Frame::message("hi", OpCode::Data(Data::Text), true)]);
        let unmasked = [UPGRADE.as_bytes(), b"\x82\x01x"].concat();
        let long_ping = stream(vec![Frame::ping(vec![0; 126])]);
        let endless = format!("GET /{}", "a".repeat(HANDSHAKE_BYTES)).into_bytes();
        for stream in [text, unmasked, long_ping, endless] {
            assert_eq!(feed(&stream, 1000).err().unwrap().kind(), io::ErrorKind::InvalidData);
        }
    }

    #[test]
    fn a_peer_that_only_pings_is_owed_little_and_always_its_last_pong() {
        let pings = (0..2000_u32).map(|number| Frame::ping(number.to_le_bytes().to_vec()));
        let (socket, ..) = feed(&stream(pings.collect()), 1000).unwrap();
        assert!(socket.pongs.len() < 2 * PONG_BYTES);
        assert!(socket.pongs.ends_with(&1999_u32.to_le_bytes()));
    }

    #[test]
    fn origins_are_read_as_people_write_them_and_matched_whole() {
        let origins = Origins::new(&[" HTTPS://Play.Example.com:443/".to_owned()]).unwrap();
        assert!(origins.allow(b"https://play.example.com"));
        assert!(!origins.allow(b"https://play.example.com.example.net"));
        assert!(!origins.allow(b"http://play.example.com"));
        for app in ["file://", "capacitor://localhost", "app://.", "null"] {
            assert!(Origins::new(&[format!("{app}/")]).unwrap().allow(app.as_bytes()), "{app}");
            assert!(!origins.allow(app.as_bytes()));
        }
        for bad in ["play.example.com", "https://example.com/game", "https://*.example.com"] {
            assert!(Origins::new(&[bad.to_owned()]).is_err(), "{bad}");
        }
    }
}

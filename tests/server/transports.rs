//! TLS and WebSocket, met by rustls's and tungstenite's own clients.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use nearcast::client::{Client, CloseCode};
use nearcast::{Audience, Event, MapOptions, Tls};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};

use crate::mischief::requests;
use crate::process::{GATEWAY_SECRET, NEARCAST, Process, gateway_command};
use crate::stage::*;

const ORIGIN: &str = "https://play.example.com";

pub struct Identity(rcgen::CertifiedKey<rcgen::KeyPair>);

impl Identity {
    pub fn new() -> Identity {
        Identity(rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap())
    }

    /// Marked as an authority, as `openssl req -x509` does, and good from one new year to another.
    fn authority(from: i32, until: i32) -> Identity {
        let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        [params.not_before, params.not_after] =
            [from, until].map(|it| rcgen::date_time_ymd(it, 1, 1));
        let signing_key = rcgen::KeyPair::generate().unwrap();
        Identity(rcgen::CertifiedKey {
            cert: params.self_signed(&signing_key).unwrap(),
            signing_key,
        })
    }

    /// The certificate and its key.
    pub fn pem(&self) -> String {
        self.0.cert.pem() + &self.0.signing_key.serialize_pem()
    }

    fn save(&self) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.pem()).unwrap();
        file
    }

    fn tls(&self) -> Tls {
        Tls::from_pem(self.0.cert.pem(), self.0.signing_key.serialize_pem()).unwrap()
    }

    pub fn connect(&self, address: SocketAddr) -> StreamOwned<ClientConnection, TcpStream> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.cert.der().clone()).unwrap();
        #[allow(deprecated)]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let connection = ClientConnection::new(Arc::new(config), address.ip().into()).unwrap();
        let mut stream = StreamOwned::new(connection, socket(address));
        eventually(|| {
            stream.conn.complete_io(&mut stream.sock).is_ok() && !stream.conn.is_handshaking()
        });
        stream
    }
}

/// A WebSocket as a byte stream. It cuts what it sends at places that mean nothing.
pub struct Messages<S>(WebSocket<S>, io::Cursor<Vec<u8>>);

fn as_io(error: tungstenite::Error) -> io::Error {
    if let tungstenite::Error::Io(error) = error { error } else { io::Error::other(error) }
}

impl<S: Read + Write> Read for Messages<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.1.position() == self.1.get_ref().len() as u64 {
            if let Message::Binary(bytes) = self.0.read().map_err(as_io)? {
                assert!(bytes.len() <= 65_535, "more than Godot takes");
                self.1 = io::Cursor::new(bytes.into());
            }
        }
        self.1.read(buffer)
    }
}

impl<S: Read + Write> Write for Messages<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(bytes.len() / 2 + 3)];
        self.0.send(Message::binary(piece.to_vec())).map(|()| piece.len()).map_err(as_io)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(as_io)
    }
}

/// The open WebSocket, or the status that refused it.
pub fn upgrade<S: Read + Write>(stream: S, origin: Option<&str>) -> Result<Messages<S>, u16> {
    let mut request = "ws://127.0.0.1/".into_client_request().unwrap();
    request
        .headers_mut()
        .extend(origin.map(|origin| (tungstenite::http::header::ORIGIN, origin.parse().unwrap())));
    let mut attempt = tungstenite::client(request, stream);
    loop {
        match attempt {
            Ok((socket, _)) => return Ok(Messages(socket, io::Cursor::default())),
            Err(HandshakeError::Interrupted(rest)) => attempt = rest.handshake(),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                return Err(response.status().as_u16());
            }
            Err(HandshakeError::Failure(error)) => panic!("{error}"),
        }
    }
}

/// Logs in, moves, sends and takes more than any buffer on the way holds, and is closed with a reason.
fn play(stage: &mut Stage, stream: impl Read + Write) {
    let mut client = entered(Client::over(stream, None).unwrap());
    stroll(&mut client);
    let player = stage.world.entity(client.view().me().unwrap().id).unwrap();
    let long: Vec<u8> = (0..16 * 1024).map(|at| (at % 251) as u8).collect();
    client.send(&long).unwrap();
    let is_it = |event: &Event| matches!(event, Event::Message { entity, bytes, .. } if *entity == player && bytes[..] == long[..]);
    eventually(|| stage.events(|event| is_it(event).then_some(())).len() == 1);
    (0..24).for_each(|_| stage.world.send(Audience::Player(player), &long).unwrap());
    let mut intact = 0;
    until(&mut client, |update, _| {
        intact += update.messages.iter().filter(|message| message.bytes[..] == long[..]).count();
        intact == 24
    });
    stage.world.despawn(player).unwrap();
    assert_eq!(closed(&mut client).code, CloseCode::Despawned);
}

fn with_websocket() -> (Stage, SocketAddr) {
    let stage =
        Stage::with(Way::Direct, MapOptions::new(), |server| server.websocket(LOOPBACK, [ORIGIN]));
    let address = stage.server().websocket_addresses()[0];
    (stage, address)
}

#[test]
fn a_websocket_carries_the_same_stream() {
    let (mut stage, address) = with_websocket();
    play(&mut stage, upgrade(socket(address), Some(ORIGIN)).unwrap());
}

#[test]
fn only_listed_origins_and_clients_that_are_no_browser_get_a_websocket() {
    let (_stage, address) = with_websocket();
    for origin in ["https://elsewhere.example.com", "http://play.example.com", "null"] {
        assert_eq!(upgrade(socket(address), Some(origin)).err(), Some(403));
    }
    entered(Client::over(upgrade(socket(address), None).unwrap(), None).unwrap());

    let (mut plain_http, mut answer) = (socket(address), Vec::new());
    plain_http.write_all(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n").unwrap();
    eventually(|| plain_http.read_to_end(&mut answer).is_ok());
    assert!(answer.starts_with(b"HTTP/1.1 400"));
}

#[test]
fn a_websocket_is_held_to_the_same_limits_and_closes_in_order() {
    let (stage, address) = with_websocket();
    let join = || entered(Client::over(upgrade(socket(address), None).unwrap(), None).unwrap());
    for (message, code) in [
        (Message::text("hello"), CloseCode::Malformed),
        (Message::binary(vec![0xff; 4]), CloseCode::TooLarge),
    ] {
        let mut client = join();
        client.stream_mut().0.send(message).unwrap();
        assert_eq!(closed(&mut client).code, code);
        eventually(|| matches!(client.stream_mut().0.read(), Ok(Message::Close(_))));
    }
    let mut client = join();
    let websocket = &mut client.stream_mut().0;
    websocket.send(Message::Ping("there?".into())).unwrap();
    eventually(|| websocket.read().is_ok_and(|message| message == Message::Pong("there?".into())));
    websocket.close(None).unwrap();
    eventually(|| matches!(websocket.read(), Ok(Message::Close(_))));
    eventually(|| stage.server().stats().sessions() == 0);
}

#[test]
fn tls_carries_the_same_stream_alone_and_under_a_websocket() {
    let identity = Identity::new();
    let mut stage = Stage::with(Way::Direct, MapOptions::new(), |server| {
        server.tls(identity.tls()).websocket(LOOPBACK, ["*"])
    });
    let (tcp, websocket) = (stage.address, stage.server().websocket_addresses()[0]);
    let mut unencrypted = socket(tcp);
    unencrypted.write_all(&requests(|_| {}).0).unwrap();
    eventually(|| stage.disconnects("malformed") == 1);
    assert_eq!(stage.server().stats().sessions(), 0);

    play(&mut stage, identity.connect(tcp));
    play(&mut stage, upgrade(identity.connect(websocket), Some(ORIGIN)).unwrap());
}

#[test]
fn a_gateway_speaks_tls_on_both_sides_and_trusts_only_its_server() {
    let (identity, folder) = (Identity::new(), tempfile::tempdir().unwrap());
    let mut stage = Stage::with(Way::Direct, MapOptions::new(), |server| {
        server.tls(identity.tls()).gateway(LOOPBACK, GATEWAY_SECRET)
    });
    // Saved as an editor on Windows might.
    let save = |name: &str, pem: String| {
        let path = folder.path().join(name);
        std::fs::write(&path, format!("\u{feff}{}", pem.replace('\n', " \r\n"))).unwrap();
        path
    };
    let (cert, key) =
        (save("cert", identity.0.cert.pem()), save("key", identity.0.signing_key.serialize_pem()));
    let command = || gateway_command(stage.server().gateway_address().unwrap());

    let stranger = save("stranger", Identity::new().0.cert.pem());
    let refused = command().arg("--server-ca").arg(stranger).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("certificate"));

    let gateway = Process::start(
        command()
            .arg("--server-ca")
            .arg(&cert)
            .arg("--tls-cert")
            .arg(&cert)
            .arg("--tls-key")
            .arg(key),
    );
    play(&mut stage, identity.connect(gateway.address));
}

#[test]
fn a_wrong_key_or_a_file_that_is_no_pem_is_refused() {
    let (cert, other_key) =
        (Identity::new().0.cert.pem(), Identity::new().0.signing_key.serialize_pem());
    let cause = |chain: &str, key: &str| Tls::from_pem(chain, key).unwrap_err().to_string();
    assert!(cause(&cert, &other_key).contains("cannot set up TLS"));
    assert!(cause(&other_key, &cert).contains("no certificate"));
    assert!(cause(&cert, "").contains("private key"));
}

#[test]
fn a_ping_that_comes_behind_a_backlog_is_answered() {
    let (mut stage, address) = with_websocket();
    let stream = socket(address);
    socket2::SockRef::from(&stream).set_recv_buffer_size(64 << 10).unwrap();
    let mut client = entered(Client::over(upgrade(stream, None).unwrap(), None).unwrap());
    (0..40).for_each(|_| stage.world.send(Audience::Map(stage.map), &[7; 16 << 10]).unwrap());
    let tick = stage.world.now();
    eventually(|| stage.world.now() > tick + 3);
    let (before, websocket) = (stage.server().stats().bytes_in(), &mut client.stream_mut().0);
    websocket.send(Message::Ping("there?".into())).unwrap();
    eventually(|| stage.server().stats().bytes_in() > before);
    eventually(|| websocket.read().is_ok_and(|message| message == Message::Pong("there?".into())));
}

#[test]
fn the_subprotocol_binary_is_confirmed_and_no_other() {
    let (_stage, address) = with_websocket();
    for (asked, is_confirmed) in [("binary", true), ("base64, binary", true), ("chat", false)] {
        let mut request = "ws://127.0.0.1/".into_client_request().unwrap();
        request.headers_mut().insert("Sec-WebSocket-Protocol", asked.parse().unwrap());
        let outcome = tungstenite::client(request, TcpStream::connect(address).unwrap());
        assert_eq!(outcome.is_ok(), is_confirmed, "{asked}");
    }
}

#[test]
fn a_close_notify_is_answered_and_ends_the_session_though_tcp_stays_open() {
    let identity = Identity::new();
    let stage = Stage::with(Way::Direct, MapOptions::new(), |server| server.tls(identity.tls()));
    let mut client = entered(Client::over(identity.connect(stage.address), None).unwrap());
    let stream = client.stream_mut();
    stream.conn.send_close_notify();
    stream.flush().unwrap();
    // rustls gives an error for an end with no close_notify.
    eventually(|| stream.read_to_end(&mut Vec::new()).is_ok());
    eventually(|| stage.server().stats().sessions() == 0);
}

#[test]
fn a_gateway_trusts_the_very_certificate_that_it_was_given_within_its_dates_and_names() {
    let link = |identity: Identity, name: &str| {
        let stage = Stage::with(Way::Direct, MapOptions::new(), |server| {
            server.tls(identity.tls()).gateway(LOOPBACK, GATEWAY_SECRET)
        });
        let (mut command, file) =
            (gateway_command(stage.server().gateway_address().unwrap()), identity.save());
        command.arg("--server-ca").arg(file.path()).args(["--server-name", name]);
        (command, stage, file)
    };
    let (mut command, _stage, _file) = link(Identity::authority(2020, 4000), "127.0.0.1");
    let gateway = Process::start(&mut command);
    stroll(&mut Client::connect(gateway.address, None).unwrap());
    for (until, name, cause) in [(2021, "127.0.0.1", "expired"), (4000, "other", "subjectAltName")]
    {
        let (mut command, _stage, _file) = link(Identity::authority(2020, until), name);
        let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn check_warns_of_a_certificate_that_is_out_of_its_dates() {
    for (from, until, warning) in
        [(2020, 2021, "expired"), (3000, 4000, "not valid"), (2020, 4000, "")]
    {
        let file = Identity::authority(from, until).save();
        let mut command = std::process::Command::new(NEARCAST);
        command.args(["check", "--log=warn", "--tls-cert"]).arg(file.path());
        let output = command.arg("--tls-key").arg(file.path()).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains(warning) && said.is_empty() == warning.is_empty(), "{said}");
    }
}

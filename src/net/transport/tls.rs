//! TLS by rustls, between a connection's bytes and its socket.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::{ServerConfig, ServerConnection};

use super::validity::Validity;
use super::{invalid_data, recycle};
use crate::base::error::{Error, Result};

/// A certificate chain and its private key, with which listeners speak TLS 1.2 and 1.3.
#[derive(Clone)]
pub struct Tls {
    config: Arc<ServerConfig>,
    /// Of each certificate in the chain.
    validities: Arc<[Validity]>,
}

impl Tls {
    /// From the contents of two PEM files. The chain starts with the server's own certificate. One
    /// that has expired, or soon will, is taken with a warning in the log.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Tls> {
        let chain = certificates(chain.as_ref())?;
        let validities = chain.iter().map(Validity::of).collect();
        // The parser's own error may quote the key.
        let key = PrivateKeyDer::from_pem_slice(&tidy(key.as_ref()))
            .map_err(|_| refused("found no unencrypted private key in PEM form"))?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(refused)?;
        let tls = Tls { config: Arc::new(config), validities };
        tls.problem().inspect(|problem| tracing::warn!("{problem}"));
        Ok(tls)
    }

    /// Why clients refuse the chain, or soon will.
    pub(crate) fn problem(&self) -> Option<String> {
        let now = UnixTime::now().as_secs();
        self.validities.iter().enumerate().find_map(|(index, validity)| {
            let problem = validity.problem(now)?;
            Some(match index {
                0 => format!("the TLS certificate {problem}"),
                _ => format!("certificate {} in the TLS chain {problem}", index + 1),
            })
        })
    }

    /// When the first certificate of the chain runs out, in Unix seconds.
    #[cfg(feature = "admin")]
    pub(crate) fn expires(&self) -> u64 {
        self.validities.iter().map(|validity| validity.until).min().unwrap_or(u64::MAX)
    }

    pub(super) fn accept(&self) -> io::Result<Tunnel> {
        ServerConnection::new(Arc::clone(&self.config)).map(Tunnel::new).map_err(invalid_data)
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tls").finish_non_exhaustive()
    }
}

/// Whom the connecting side expects to meet.
#[cfg(feature = "cli")]
pub(crate) struct Trust {
    config: Arc<rustls::ClientConfig>,
    /// None for the address that is dialled.
    name: Option<rustls::pki_types::ServerName<'static>>,
}

#[cfg(feature = "cli")]
impl Trust {
    /// A server called `name`, whose certificate is, or leads to, one in the PEM text `roots`.
    pub(crate) fn new(roots: &[u8], name: Option<&str>) -> Result<Trust> {
        let (roots, mut store) = (certificates(roots)?, rustls::RootCertStore::empty());
        for root in &roots {
            store.add(root.clone()).map_err(refused)?;
        }
        let chains =
            rustls::client::WebPkiServerVerifier::builder_with_provider(store.into(), provider());
        let verifier =
            super::verifier::Verifier { roots, chains: chains.build().map_err(refused)? };
        let config = rustls::ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(refused)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        let name = name.map(|name| name.to_owned().try_into()).transpose().map_err(refused)?;
        Ok(Trust { config: Arc::new(config), name })
    }

    pub(super) fn connect(&self, to: std::net::IpAddr) -> io::Result<Tunnel> {
        rustls::ClientConnection::new(
            Arc::clone(&self.config),
            self.name.clone().unwrap_or_else(|| to.into()),
        )
        .map(Tunnel::new)
        .map_err(invalid_data)
    }
}

// rustls deprecates ring for its lack of post-quantum key exchange. The alternative, aws-lc, is a far
// larger C build for everyone who installs this crate.
#[allow(deprecated)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&tidy(pem)).collect();
    (found.ok().filter(|found| !found.is_empty()))
        .ok_or_else(|| refused("found no certificate in PEM form, or a damaged one"))
}

/// Without the byte order mark and the indentation that editors and config files add.
fn tidy(pem: &[u8]) -> Vec<u8> {
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
    let lines = pem.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(&b'\n')
}

fn refused(cause: impl Display) -> Error {
    Error::Invalid(format!("cannot set up TLS: {cause}"))
}

fn explained(error: rustls::Error) -> io::Error {
    use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
    match error {
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            invalid_data(format!(
                "{error}; give --server-name one of the names in the certificate's subjectAltName"
            ))
        }
        error => invalid_data(error),
    }
}

/// One connection's TLS state.
pub(super) struct Tunnel {
    state: rustls::Connection,
    has_ended: bool,
}

impl Tunnel {
    fn new(connection: impl Into<rustls::Connection>) -> Tunnel {
        let mut connection = connection.into();
        // Records leave for the socket's backlog at once, and the owner bounds that.
        connection.set_buffer_limit(None);
        Tunnel { state: connection, has_ended: false }
    }

    /// Whether the peer has sent its `close_notify`.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(super) fn decrypt(
        &mut self,
        mut bytes: &[u8],
        plain: &mut Vec<u8>,
        wire: &mut impl Write,
    ) -> io::Result<()> {
        while !bytes.is_empty() && self.state.read_tls(&mut bytes)? > 0 {
            match self.state.process_new_packets() {
                Ok(state) => self.has_ended = state.peer_has_closed(),
                Err(error) => return self.emit(wire).and(Err(explained(error))),
            }
            match self.state.reader().read_to_end(plain) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        self.emit(wire)
    }

    pub(super) fn encrypt(&mut self, bytes: &[u8], wire: &mut impl Write) -> io::Result<()> {
        self.state.writer().write_all(bytes)?;
        self.emit(wire)
    }

    pub(super) fn close(&mut self, wire: &mut impl Write) -> io::Result<()> {
        self.state.send_close_notify();
        self.emit(wire)
    }

    /// Hands all waiting records to `wire` in one write.
    fn emit(&mut self, wire: &mut impl Write) -> io::Result<()> {
        thread_local! {
            static RECORDS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        RECORDS.with_borrow_mut(|records| {
            while self.state.wants_write() {
                self.state.write_tls(records)?;
            }
            let outcome = wire.write_all(records);
            recycle(records);
            outcome
        })
    }
}

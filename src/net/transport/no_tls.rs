//! Stands in for `tls.rs` without the `tls` feature. No value of these types can exist.

use std::io::{self, Write};

#[derive(Clone, Debug)]
pub enum Tls {}

impl Tls {
    #[cfg(feature = "cli")]
    pub(crate) fn from_pem(
        _: impl AsRef<[u8]>,
        _: impl AsRef<[u8]>,
    ) -> crate::base::error::Result<Tls> {
        Err(left_out())
    }

    #[cfg(feature = "admin")]
    pub(crate) fn problem(&self) -> Option<String> {
        match *self {}
    }

    #[cfg(feature = "admin")]
    pub(crate) fn expires(&self) -> u64 {
        match *self {}
    }

    pub(super) fn accept(&self) -> io::Result<Tunnel> {
        match *self {}
    }
}

#[cfg(feature = "cli")]
pub(crate) enum Trust {}

#[cfg(feature = "cli")]
impl Trust {
    pub(crate) fn new(_: &[u8], _: Option<&str>) -> crate::base::error::Result<Trust> {
        Err(left_out())
    }

    pub(super) fn connect(&self, _: std::net::IpAddr) -> io::Result<Tunnel> {
        match *self {}
    }
}

#[cfg(feature = "cli")]
fn left_out() -> crate::base::error::Error {
    crate::base::error::Error::Invalid(
        "this build has no TLS; build with the `tls` feature".to_owned(),
    )
}

pub(super) enum Tunnel {}

impl Tunnel {
    pub(super) fn has_ended(&self) -> bool {
        match *self {}
    }

    pub(super) fn decrypt(
        &mut self,
        _: &[u8],
        _: &mut Vec<u8>,
        _: &mut impl Write,
    ) -> io::Result<()> {
        match *self {}
    }

    pub(super) fn encrypt(&mut self, _: &[u8], _: &mut impl Write) -> io::Result<()> {
        match *self {}
    }

    pub(super) fn close(&mut self, _: &mut impl Write) -> io::Result<()> {
        match *self {}
    }
}

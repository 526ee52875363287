//! A certificate's dates.

use std::time::Duration;

use rustls::client::verify_server_cert_signed_by_trust_anchor as verify;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore};

const DAY: u64 = 24 * 60 * 60;
/// Tools that renew a certificate have done so well before this.
const WARNING_SECONDS: u64 = 7 * DAY;

/// From when until when a certificate is good, in Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Validity {
    pub(super) from: u64,
    pub(super) until: u64,
}

impl Validity {
    /// rustls checks the dates before all else, and gives them only in its refusals.
    pub(super) fn of(certificate: &CertificateDer<'_>) -> Validity {
        let date_refusing = |seconds| {
            let parsed = ParsedCertificate::try_from(certificate).ok()?;
            let time = UnixTime::since_unix_epoch(Duration::from_secs(seconds));
            match verify(&parsed, &RootCertStore::empty(), &[], time, &[]) {
                Err(Error::InvalidCertificate(
                    CertificateError::NotValidYetContext { not_before: date, .. }
                    | CertificateError::ExpiredContext { not_after: date, .. },
                )) => Some(date.as_secs()),
                _ => None,
            }
        };
        Validity {
            from: date_refusing(0).unwrap_or(0),
            until: date_refusing(u64::MAX).unwrap_or(u64::MAX),
        }
    }

    /// Why clients refuse the certificate at the time `now`, or soon will.
    pub(super) fn problem(self, now: u64) -> Option<String> {
        if now > self.until {
            Some(format!("expired {} ago, so clients refuse it", span(now - self.until)))
        } else if now < self.from {
            Some(format!("is not valid for another {}; is the clock right?", span(self.from - now)))
        } else {
            let left = self.until - now;
            (left < WARNING_SECONDS).then(|| format!("expires in {}", span(left)))
        }
    }
}

fn span(seconds: u64) -> String {
    match seconds {
        ..7200 => format!("{} min", seconds.div_ceil(60)),
        _ if seconds < 2 * DAY => format!("{} hours", seconds / 3600),
        _ => format!("{} days", seconds / DAY),
    }
}

//! Login tokens, and the shared secrets behind them and behind trusted links.

use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Once;
use std::time::{Duration, SystemTime};

use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::base::error::{Error, Result, within_limit};

const SIGNATURE_BYTES: usize = 32;
/// The years 2020 to 2099, in Unix seconds. An expiry that falls here once it is read in a finer unit
/// was meant in that unit: as seconds it would be 50,000 years away.
const LIKELY_SECONDS: Range<u64> = 1_577_836_800..4_102_444_800;
const FINER_UNITS: [(&str, u64); 3] =
    [("milliseconds", 1_000), ("microseconds", 1_000_000), ("nanoseconds", 1_000_000_000)];

/// Bytes that two servers share. They are never printed, and only compared in constant time.
#[derive(Clone)]
pub(crate) struct Secret(Box<[u8]>);

impl Secret {
    const MIN_BYTES: usize = 16;
    pub(crate) const MAX_BYTES: usize = 1024;

    pub(crate) fn new(bytes: &[u8]) -> Result<Secret> {
        within_limit("a secret's length in bytes", bytes.len(), Secret::MAX_BYTES)?;
        if bytes.len() < Secret::MIN_BYTES {
            return Err(Error::Invalid(format!(
                "a secret needs at least {} bytes; `openssl rand -hex 32` makes a good one",
                Secret::MIN_BYTES
            )));
        }
        Ok(Secret(bytes.into()))
    }

    /// For the side that has to present the secret.
    pub(crate) fn expose(&self) -> &[u8] {
        &self.0
    }

    /// Compares signatures, so that the time taken says nothing of a common prefix.
    pub(crate) fn matches(&self, offered: &[u8]) -> bool {
        self.sign(offered).verify(&self.sign(&self.0).finalize().into_bytes()).is_ok()
    }

    pub(super) fn sign(&self, message: &[u8]) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.0)
            .map(|mac: Hmac<Sha256>| mac.chain_update(message))
            .expect("HMAC takes a key of any length")
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

/// Why a token lets no one in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadToken {
    #[error("the token is not of the form v1.ID.EXPIRES.SIGNATURE")]
    Malformed,
    #[error("the token's signature is wrong")]
    Forged,
    #[error("the token has expired; ask the game for a new one")]
    Expired,
}

/// Signs and checks login tokens. A token names the one entity that its holder may move.
///
/// A token is the text `v1.ID.EXPIRES.SIGNATURE`: the entity's id and a Unix time in seconds, both in
/// decimal, and the HMAC-SHA256 of `v1.ID.EXPIRES` in hex. A service in any language can issue one.
///
/// ```
/// use std::time::Duration;
///
/// let key = nearcast::TokenKey::new("at least sixteen bytes")?;
/// let token = key.issue(42, Duration::from_secs(60));
/// assert!(token.starts_with("v1.42."));
/// # Ok::<(), nearcast::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TokenKey(Secret);

impl TokenKey {
    /// Refuses a secret of fewer than 16 bytes or more than 1,024.
    pub fn new(secret: impl AsRef<[u8]>) -> Result<TokenKey> {
        Secret::new(secret.as_ref()).map(TokenKey)
    }

    /// A token for the player with this id. It opens sessions for `lifetime`, rounded up to whole
    /// seconds; a session that is open outlasts it.
    pub fn issue(&self, id: u64, lifetime: Duration) -> String {
        let end = unix_time(SystemTime::now()).saturating_add(lifetime);
        let round_up = !lifetime.is_zero() && end.subsec_nanos() > 0;
        let expires = end.as_secs().saturating_add(round_up.into());
        self.issue_until(id, if in_finer_unit(expires).is_some() { u64::MAX } else { expires })
    }

    pub(crate) fn secret(&self) -> &Secret {
        &self.0
    }

    fn issue_until(&self, id: u64, expires: u64) -> String {
        let mut token = format!("v1.{id}.{expires}");
        let signature = self.0.sign(token.as_bytes()).finalize().into_bytes();
        // Writing to a String cannot fail.
        let _ = write!(token, ".{signature:x}");
        token
    }
}

impl Secret {
    /// The id that `token` names.
    pub(crate) fn check_token(&self, token: &str, now: SystemTime) -> Result<u64, BadToken> {
        let (claim, signature) = token.trim().rsplit_once('.').ok_or(BadToken::Malformed)?;
        let (id, expires) = parse_claim(claim).ok_or(BadToken::Malformed)?;
        let signature = parse_hex(signature).ok_or(BadToken::Malformed)?;
        self.sign(claim.as_bytes()).verify_slice(&signature).map_err(|_| BadToken::Forged)?;
        let expires = in_finer_unit(expires).map_or(expires, |(unit, seconds)| {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                tracing::warn!("a token counts its expiry in {unit}; issue it in Unix seconds");
            });
            seconds
        });
        if unix_time(now).as_secs() < expires { Ok(id) } else { Err(BadToken::Expired) }
    }
}

/// The unit that `expires` was meant in by mistake, and the seconds that it comes to.
fn in_finer_unit(expires: u64) -> Option<(&'static str, u64)> {
    let readings = FINER_UNITS.map(|(unit, per_second)| (unit, expires / per_second));
    readings.into_iter().find(|(_, seconds)| LIKELY_SECONDS.contains(seconds))
}

fn unix_time(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

fn parse_claim(claim: &str) -> Option<(u64, u64)> {
    let (id, expires) = claim.strip_prefix("v1.")?.split_once('.')?;
    Some((id.parse().ok()?, expires.parse().ok()?))
}

fn parse_hex(text: &str) -> Option<[u8; SIGNATURE_BYTES]> {
    let digits: &[u8; 2 * SIGNATURE_BYTES] = text.as_bytes().try_into().ok()?;
    let mut bytes = [0; SIGNATURE_BYTES];
    for (at, &digit) in digits.iter().enumerate() {
        bytes[at / 2] = bytes[at / 2] << 4 | char::from(digit).to_digit(16)? as u8;
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "correct horse battery staple";
    /// Signed by `openssl dgst -sha256 -hmac`. docs/network.md shows the same token.
    const TOKEN: &str =
        "v1.42.1900000000.2f23e7e65ecb0fae9c77c83c045ae032d8f4f6bbe7c2525e806fa303f1e026f9";

    fn check_at(token: &str, seconds: u64) -> Result<u64, BadToken> {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        TokenKey::new(SECRET).unwrap().0.check_token(token, now)
    }

    #[test]
    fn a_token_signed_by_another_tool_is_good_until_it_expires() {
        assert_eq!(TokenKey::new(SECRET).unwrap().issue_until(42, 1_900_000_000), TOKEN);
        assert_eq!(check_at(TOKEN, 1_899_999_999), Ok(42));
        assert_eq!(check_at(TOKEN, 1_900_000_000), Err(BadToken::Expired));
        let as_typed = format!("v{}\r\n", TOKEN[1..].to_uppercase());
        assert_eq!(check_at(&as_typed, 0), Ok(42));
    }

    #[test]
    fn a_token_counted_in_a_finer_unit_expires_when_it_was_meant_to() {
        for (_, per_second) in FINER_UNITS {
            let token = TokenKey::new(SECRET).unwrap().issue_until(42, 1_900_000_000 * per_second);
            assert_eq!(check_at(&token, 1_899_999_999), Ok(42));
            assert_eq!(check_at(&token, 1_900_000_000), Err(BadToken::Expired));
        }
    }

    #[test]
    fn no_changed_or_shortened_token_is_accepted() {
        for at in 0..TOKEN.len() {
            assert!(check_at(&TOKEN[..at], 0).is_err());
            for other in ["0", "7", ".", "é"] {
                let changed = [&TOKEN[..at], other, &TOKEN[at + 1..]].concat();
                assert!(changed == TOKEN || check_at(&changed, 0).is_err(), "{changed}");
            }
        }
    }

    #[test]
    fn any_lifetime_but_zero_gives_a_token_that_is_good_at_once() {
        let (key, before) = (TokenKey::new(SECRET).unwrap(), SystemTime::now());
        for lifetime in
            [Duration::from_nanos(1), Duration::from_secs(1_600_000_000_000), Duration::MAX]
        {
            assert_eq!(key.0.check_token(&key.issue(7, lifetime), before), Ok(7));
        }
        let spent = key.issue(7, Duration::ZERO);
        assert_eq!(key.0.check_token(&spent, SystemTime::now()), Err(BadToken::Expired));
    }

    #[test]
    fn a_secret_must_be_long_matches_only_itself_and_is_never_printed() {
        assert!(TokenKey::new("short").is_err());
        let key = TokenKey::new(SECRET).unwrap();
        assert!(key.0.matches(SECRET.as_bytes()));
        assert!(!key.0.matches(&SECRET.as_bytes()[..20]) && !key.0.matches(b""));
        assert_eq!(format!("{key:?}"), "TokenKey(<secret>)");
    }
}

//! The signed ticket by which a gateway resumes a session, long after its token has expired.

use hmac::Mac;

use super::token::Secret;

/// The first byte. No token starts with it, so neither can pass for the other under one key.
const FORMAT: u8 = 1;
const CLAIM_BYTES: usize = 18;

/// What a ticket says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) id: u64,
    pub(crate) is_guest: bool,
    /// Numbers the login that began the session. A later login has a higher number.
    pub(crate) login: u64,
}

impl Ticket {
    pub(crate) fn sign(self, key: &Secret) -> Vec<u8> {
        let (id, login) = (self.id.to_le_bytes(), self.login.to_le_bytes());
        let mut bytes = [&[FORMAT, self.is_guest.into()], &id[..], &login].concat();
        bytes.extend(key.sign(&bytes).finalize().into_bytes());
        bytes
    }

    /// What `bytes` say, if `key` signed them.
    pub(crate) fn check(bytes: &[u8], key: &Secret) -> Option<Ticket> {
        let (claim, signature) = bytes.split_at_checked(CLAIM_BYTES)?;
        key.sign(claim).verify_slice(signature).ok()?;
        let &[FORMAT, is_guest, ref numbers @ ..] = claim else { return None };
        let id = u64::from_le_bytes(*numbers.first_chunk()?);
        let login = u64::from_le_bytes(*numbers.last_chunk()?);
        Some(Ticket { id, is_guest: is_guest != 0, login })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_ticket_under_its_own_key_is_accepted() {
        let key = Secret::new(b"correct horse battery staple").unwrap();
        let ticket = Ticket { id: 42, is_guest: false, login: 7 };
        let bytes = ticket.sign(&key);
        assert_eq!(Ticket::check(&bytes, &key), Some(ticket));
        assert_eq!(Ticket::check(&bytes, &Secret::new(&[7; 32]).unwrap()), None);
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!(Ticket::check(&changed, &key), None);
            assert_eq!(Ticket::check(&bytes[..at], &key), None);
        }
    }
}

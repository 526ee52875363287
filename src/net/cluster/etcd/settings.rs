//! Where a cluster's etcd is, and how to be let in.

use std::fmt;

use hyper::Uri;

use crate::base::error::{Error, Result};

/// The way to a cluster: its etcd, and the prefix of its keys there.
#[derive(Clone)]
#[must_use]
pub struct Cluster {
    /// Each with no path.
    pub(super) members: Vec<String>,
    pub(super) prefix: String,
    pub(super) login: Option<(String, String)>,
    pub(super) authority: Option<Vec<u8>>,
    pub(super) identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Cluster {
    /// `url` is like `http://127.0.0.1:2379`, or several such with commas between them. A path, as in
    /// `https://etcd:2379/eu-1`, is the prefix of the keys; it is `/nearcast` by default.
    pub fn new(url: &str) -> Result<Cluster> {
        // A password may stand in it, so it is not repeated.
        let wrong = |why: &str| Error::Invalid(format!("etcd's URL {why}"));
        let (mut members, mut prefix) = (Vec::new(), None);
        for part in url.split(',').map(str::trim) {
            let uri = part.parse::<Uri>().unwrap_or_default();
            let (Some(scheme @ ("http" | "https")), Some(authority), None) =
                (uri.scheme_str(), uri.authority(), uri.query())
            else {
                return Err(wrong("must be like http://127.0.0.1:2379"));
            };
            if authority.as_str().contains('@') {
                return Err(wrong(
                    "may not hold a login; set NEARCAST_ETCD_USER and NEARCAST_ETCD_PASSWORD",
                ));
            }
            let path = uri.path().trim_end_matches('/');
            if !path.is_empty() && prefix.replace(path.to_owned()).is_some_and(|it| it != path) {
                return Err(wrong("has different paths for its members"));
            }
            members.push(format!("{scheme}://{authority}"));
        }
        let prefix = prefix.unwrap_or_else(|| "/nearcast".into());
        Ok(Cluster { members, prefix, login: None, authority: None, identity: None })
    }

    /// Logs in as one of etcd's users, who must be allowed to read and write the prefix.
    pub fn login(self, user: impl Into<String>, password: impl Into<String>) -> Cluster {
        Cluster { login: Some((user.into(), password.into())), ..self }
    }

    /// Trusts the certificates in this PEM text, in place of the system's.
    pub fn authority(self, pem: impl Into<Vec<u8>>) -> Cluster {
        Cluster { authority: Some(pem.into()), ..self }
    }

    /// Shows etcd this certificate. Both are PEM text.
    pub fn identity(self, chain: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Cluster {
        Cluster { identity: Some((chain.into(), key.into())), ..self }
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Cluster");
        fields.field("members", &self.members).field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_members_and_the_prefix_or_is_refused_without_being_repeated() {
        let cluster = Cluster::new("http://a:2379/, https://[::1]:2379/eu/1/").unwrap();
        assert_eq!(cluster.members, ["http://a:2379", "https://[::1]:2379"]);
        assert_eq!(cluster.prefix, "/eu/1");
        for url in
            ["", "a:2379", "ftp://a", "http://me:hush@a", "http://a/x,http://b/y", "http://a?hush"]
        {
            assert!(!Cluster::new(url).unwrap_err().to_string().contains("hush"));
        }
    }
}

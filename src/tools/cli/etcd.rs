//! The way to etcd, for every command that takes `--cluster`.

use std::path::Path;

use super::secrets::read_small;
use super::{Context, Failure};
use crate::Cluster;

/// The login and the certificates come from the environment.
pub(super) fn cluster(url: &str) -> Result<Cluster, Failure> {
    let variable =
        |name: &str| std::env::var_os(format!("NEARCAST_ETCD_{name}")).filter(|it| !it.is_empty());
    let file = |name: &str| {
        let bytes = variable(name).map(|path| read_small(Path::new(&path))).transpose();
        bytes.context(format_args!("NEARCAST_ETCD_{name}"))
    };
    let half = |one, other| {
        Failure::new(format!("set both NEARCAST_ETCD_{one} and NEARCAST_ETCD_{other}, or neither"))
    };
    let cluster = file("CA")?.into_iter().fold(Cluster::new(url)?, Cluster::authority);
    let cluster = match (file("CERT")?, file("KEY")?) {
        (Some(chain), Some(key)) => cluster.identity(chain, key),
        (None, None) => cluster,
        _ => return Err(half("CERT", "KEY")),
    };
    match (variable("USER"), variable("PASSWORD")) {
        (Some(user), Some(password)) => {
            Ok(cluster.login(user.to_string_lossy(), password.to_string_lossy()))
        }
        (None, None) => Ok(cluster),
        _ => Err(half("USER", "PASSWORD")),
    }
}

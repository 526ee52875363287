//! Secrets, and the other small files that are read at the start.

use std::path::Path;

use super::{Context, Failure};
use crate::net::session::Secret;

pub(super) const GATEWAY_SECRET: &str = "NEARCAST_GATEWAY_SECRET";
/// The longest secret, certificate chain or key file.
const FILE_BYTES: u64 = 1 << 20;

pub(super) fn read_small(path: &Path) -> Result<Vec<u8>, Failure> {
    use std::io::Read;
    let (mut bytes, attempt) = (Vec::new(), format!("cannot read {}", path.display()));
    let file = std::fs::File::open(path).context(&attempt)?;
    file.take(FILE_BYTES + 1).read_to_end(&mut bytes).context(&attempt)?;
    if bytes.len() as u64 > FILE_BYTES {
        return Err(Failure::new(format!("{attempt}: it is over the limit of {FILE_BYTES} bytes")));
    }
    Ok(bytes)
}

/// The text in `file`, or else in the environment's `variable`, without the white space around it.
/// A flag's value would show in the list of processes.
pub(super) fn secret(file: Option<&Path>, variable: &str) -> Result<Option<Secret>, Failure> {
    let (bytes, source) = match (file, std::env::var_os(variable).filter(|it| !it.is_empty())) {
        (Some(file), _) => (read_small(file)?, file.display().to_string()),
        (None, Some(value)) => (value.into_encoded_bytes(), variable.to_owned()),
        (None, None) => return Ok(None),
    };
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("a secret must be UTF-8 text").context(&source)?;
    Secret::new(text.trim_start_matches('\u{feff}').trim().as_bytes()).map(Some).context(source)
}

pub(super) fn missing_secret(link: &str, variable: &str) -> Failure {
    Failure::new(format!(
        "a {link} link needs a secret: give --{link}-secret-file or set {variable}"
    ))
}

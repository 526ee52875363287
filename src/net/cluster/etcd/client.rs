//! Requests to whichever member of etcd answers, on a thread of their own.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, StatusCode};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::settings::Cluster;
use crate::base::error::{Error, Result};

/// For one request. An election takes a second by default.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Trouble {
    /// The request may have been carried out.
    #[error("etcd does not answer: {0}")]
    Away(String),
    /// Asking again will not help until someone has changed something.
    #[error("etcd refuses: {0}")]
    Refused(String),
    #[error("{0}")]
    Unreadable(String),
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Error {
        Error::Invalid(trouble.to_string())
    }
}

/// Its tasks end when the [`Etcd::start`]'s guard is dropped.
#[derive(Clone)]
pub(crate) struct Etcd(Arc<Shared>);

struct Shared {
    cluster: Cluster,
    http: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    runtime: Handle,
    /// Counts on with each member that fails.
    member: AtomicUsize,
    token: Mutex<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    token: String,
    message: String,
}

impl Etcd {
    pub(crate) fn start(cluster: &Cluster) -> Result<(Etcd, oneshot::Sender<()>)> {
        let tls = tls(cluster)
            .map_err(|why| Error::Invalid(format!("cannot set up TLS for etcd: {why}")))?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        let connector = connector.enable_http1().wrap_connector(tcp);
        let http =
            Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);

        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(Error::no_thread)?;
        let (handle, (guard, dropped)) = (runtime.handle().clone(), oneshot::channel());
        let thread = std::thread::Builder::new().name("nearcast-etcd".into());
        thread.spawn(move || runtime.block_on(dropped)).map_err(Error::no_thread)?;
        let (member, token) = Default::default();
        Ok((
            Etcd(Arc::new(Shared {
                cluster: cluster.clone(),
                http,
                runtime: handle,
                member,
                token,
            })),
            guard,
        ))
    }

    pub(super) fn prefix(&self) -> &str {
        &self.0.cluster.prefix
    }

    pub(crate) fn spawn<F>(&self, work: impl FnOnce(Etcd) -> F) -> tokio::task::JoinHandle<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.0.runtime.spawn(work(self.clone()))
    }

    /// Blocks, and tries again for so long while etcd is away. So `work` must bear being done twice.
    pub(crate) fn wait_for<T: Send + 'static, F>(
        &self,
        patience: Duration,
        work: impl Fn(Etcd) -> F,
    ) -> Result<T, Trouble>
    where
        F: Future<Output = Result<T, Trouble>> + Send + 'static,
    {
        let began = std::time::Instant::now();
        loop {
            // A channel, since `block_on` panics in a caller that has a runtime of its own.
            let (attempt, (answer, answered)) = (work(self.clone()), mpsc::channel());
            self.0.runtime.spawn(async move { answer.send(attempt.await).is_ok() });
            match answered.recv().unwrap_or_else(|error| Err(Trouble::Refused(error.to_string()))) {
                Err(Trouble::Away(_)) if began.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(100))
                }
                outcome => return outcome,
            }
        }
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        patience: Duration,
    ) -> Result<T, Trouble> {
        self.within(patience, async { read(self.open(path, body).await?).await }).await
    }

    /// After a failure, the next request goes to the next member.
    pub(super) async fn within<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, Trouble>>,
    ) -> Result<T, Trouble> {
        let member = self.0.member.load(Relaxed);
        let late = |_| Err(Trouble::Away(format!("{} was silent for {patience:?}", self.member())));
        let outcome = tokio::time::timeout(patience, work).await.unwrap_or_else(late);
        if let Err(Trouble::Away(_)) = outcome {
            let _ =
                self.0.member.compare_exchange(member, member.wrapping_add(1), Relaxed, Relaxed);
        }
        outcome
    }

    fn member(&self) -> &str {
        let members = &self.0.cluster.members;
        &members[self.0.member.load(Relaxed) % members.len()]
    }

    /// A token ends with time, with a restart of etcd, and with any change of its users.
    pub(super) async fn open(
        &self,
        path: &str,
        body: &Value,
    ) -> Result<Response<Incoming>, Trouble> {
        let Some((name, password)) = &self.0.cluster.login else {
            return self.post(path, body, None).await;
        };
        let known = self.0.token.lock().clone();
        if let Some(token) = known {
            match self.post(path, body, Some(&token)).await {
                Err(Trouble::Refused(_)) => {}
                outcome => return outcome,
            }
        }
        let login = json!({ "name": name, "password": password });
        let Said { token, .. } = read(self.post("auth/authenticate", &login, None).await?).await?;
        *self.0.token.lock() = Some(token.clone());
        self.post(path, body, Some(&token)).await
    }

    async fn post(
        &self,
        path: &str,
        body: &Value,
        token: Option<&str>,
    ) -> Result<Response<Incoming>, Trouble> {
        let member = self.member();
        // Without this, a member that is cut off from the others keeps a watch open, and silent.
        let request =
            Request::post(format!("{member}/v3/{path}")).header("grpc-metadata-hasleader", "true");
        let request = token
            .into_iter()
            .fold(request, |request, token| request.header("authorization", token));
        let request = request
            .body(Full::from(body.to_string()))
            .map_err(|it| Trouble::Refused(it.to_string()))?;
        let response =
            self.0.http.request(request).await.map_err(|error| failure(member, &error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let bytes = whole(response).await?;
        let plain = |_| {
            String::from_utf8_lossy(&bytes[..bytes.len().min(200)])
                .trim()
                .escape_debug()
                .to_string()
        };
        let said = serde_json::from_slice::<Said>(&bytes).map_or_else(plain, |it| it.message);
        let text = format!("{member} says: {said} ({status})");
        // A connection that closes during a request has the status of a timeout.
        let may_pass = status.is_server_error()
            || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
        Err(if may_pass { Trouble::Away(text) } else { Trouble::Refused(text) })
    }
}

pub(super) fn failure(subject: &str, error: &dyn std::error::Error) -> Trouble {
    let cause = std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error);
    let text = format!("{subject}: {cause}");
    // It comes wrapped in I/O errors that hide it from `source`.
    if text.contains("peer certificate") { Trouble::Refused(text) } else { Trouble::Away(text) }
}

async fn whole(response: Response<Incoming>) -> Result<Bytes, Trouble> {
    let body = response.into_body().collect().await;
    Ok(body.map_err(|error| failure("its answer broke off", &error))?.to_bytes())
}

/// The first value, since a stream may have more after it.
async fn read<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T, Trouble> {
    let bytes = whole(response).await?;
    T::deserialize(&mut serde_json::Deserializer::from_slice(&bytes))
        .map_err(|error| failure("its answer is not etcd's", &error))
}

#[allow(deprecated, reason = "the alternative to ring, aws-lc, is a far larger C build")]
fn tls(cluster: &Cluster) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let certificates = |pem: &[u8]| {
        let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
        all.filter(|all| !all.is_empty())
            .ok_or("found no certificate in PEM form, or a damaged one")
    };
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions()?;
    let mut roots = RootCertStore::empty();
    let tls = match &cluster.authority {
        Some(pem) => {
            certificates(pem)?.into_iter().try_for_each(|root| roots.add(root))?;
            tls.with_root_certificates(roots)
        }
        None if cluster.members.iter().any(|it| it.starts_with("https")) => {
            tls.with_native_roots()?
        }
        None => tls.with_root_certificates(roots),
    };
    let Some((chain, key)) = &cluster.identity else { return Ok(tls.with_no_client_auth()) };
    // The parser's own error may quote the key.
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| "found no unencrypted private key in PEM form")?;
    Ok(tls.with_client_auth_cert(certificates(chain)?, key)?)
}

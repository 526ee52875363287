//! A bucket on S3, set up from the usual `AWS_` variables. Its requests go through hyper and rustls,
//! which the server has already; `object_store`'s own client would bring a second HTTP stack.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use http_body_util::BodyExt;
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpService,
};
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, RetryConfig};
use rustls::{ClientConfig, RootCertStore};

/// How long the server may be silent.
const PATIENCE: Duration = Duration::from_secs(10);
/// An upload gets that long, and the time that it takes at this rate.
const SLOWEST_BYTES_PER_SECOND: u64 = 256 << 10;
/// Few, since a failed save is followed by a newer one.
const RETRIES: usize = 3;

/// `location` is `BUCKET` or `BUCKET/PREFIX`.
pub(super) fn open(location: &str) -> Result<PrefixStore<AmazonS3>, Box<dyn Error>> {
    let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
    if bucket.is_empty() {
        return Err("it names no bucket".into());
    }
    let builder = AmazonS3Builder::from_env();
    if !names_credentials(&builder) {
        return Err("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or another source of \
                    credentials that docs/deploying.md lists"
            .into());
    }
    let retry = RetryConfig { max_retries: RETRIES, retry_timeout: PATIENCE, ..Default::default() };
    let builder = builder.with_bucket_name(bucket).with_retry(retry);
    Ok(PrefixStore::new(builder.with_http_connector(Http::new()?).build()?, Key::parse(prefix)?))
}

/// Left with none, `object_store` would ask an address that the user never gave.
fn names_credentials(builder: &AmazonS3Builder) -> bool {
    let sources: [&[Setting]; 5] = [
        &[Setting::AccessKeyId, Setting::SecretAccessKey],
        &[Setting::WebIdentityTokenFile, Setting::RoleArn],
        &[Setting::ContainerCredentialsRelativeUri],
        &[Setting::ContainerCredentialsFullUri, Setting::ContainerAuthorizationTokenFile],
        &[Setting::MetadataEndpoint],
    ];
    let is_set = |key| builder.get_config_value(key).is_some_and(|value| !value.is_empty());
    sources.iter().any(|keys| keys.iter().all(is_set))
}

#[derive(Clone, Debug)]
struct Http(legacy::Client<HttpsConnector<connect::HttpConnector>, HttpRequestBody>);

impl Http {
    #[allow(deprecated, reason = "the alternative to ring, aws-lc, is a far larger C build")]
    fn new() -> Result<Http, rustls::Error> {
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions()?;
        // A system without certificates can still reach an http:// endpoint.
        let tls = (tls.clone().with_native_roots())
            .unwrap_or_else(|_| tls.with_root_certificates(RootCertStore::empty()));
        let mut tcp = connect::HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls.with_no_client_auth());
        let connector = connector.https_or_http().enable_http1().wrap_connector(tcp);
        let mut client = legacy::Client::builder(TokioExecutor::new());
        Ok(Http(client.pool_timer(TokioTimer::new()).build(connector)))
    }
}

impl HttpConnector for Http {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Http {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let upload = request.body().content_length() as u64 / SLOWEST_BYTES_PER_SECOND;
        let response = self.0.request(request).map_err(|error| {
            let kind =
                if error.is_connect() { HttpErrorKind::Connect } else { HttpErrorKind::Request };
            HttpError::new(kind, error)
        });
        let response = within(PATIENCE + Duration::from_secs(upload), response).await??;
        let ((head, mut body), mut bytes) = (response.into_parts(), Vec::new());
        while let Some(frame) = within(PATIENCE, body.frame()).await? {
            let frame = frame.map_err(|error| HttpError::new(HttpErrorKind::Interrupted, error))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
        Ok(HttpResponse::from_parts(head, bytes.into()))
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, HttpError> {
    tokio::time::timeout(limit, work).await.map_err(|_| {
        let text = format!("the server did not answer for {} s", limit.as_secs());
        HttpError::new_boxed(HttpErrorKind::Timeout, text.into())
    })
}

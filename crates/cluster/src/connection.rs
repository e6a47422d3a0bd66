//! The channel to a cluster, and how a call on it is repeated.

use anyhow::{Result, anyhow};
use bazel_remote_apis::build::bazel::remote::execution::v2::capabilities_client::CapabilitiesClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::{GetCapabilitiesRequest, digest_function};
use camino::Utf8PathBuf;
use muster_model::{Refusal, duration};
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};
use tonic::metadata::{Ascii, MetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Uri};
use tonic::{Code, Request, Status};

/// How long the first contact may take.
const FIRST_CONTACT: Duration = Duration::from_secs(15);

/// How long a cluster may be out of reach in the middle of a job.
const OUTAGE: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// gRPC stops at 4 MiB a message, and each blob in a batch has its overhead.
const LARGEST_BATCH: i64 = 3 << 20;

pub struct Options {
    /// `grpc://HOST:PORT`, or `grpcs://` for TLS.
    pub address: String,
    pub instance: String,
    pub platform: BTreeMap<String, String>,
    pub token: Option<String>,
    pub tls: Tls,
    /// How long actions may wait while none is running.
    pub queue_timeout: Duration,
    pub action_timeout: Duration,
    /// Whether the cluster may answer from its action cache.
    pub cache: bool,
    /// The workspace root, in whose cache the digests of unchanged files are remembered.
    pub root: Utf8PathBuf,
}

/// PEM files.
pub struct Tls {
    pub ca: Option<Utf8PathBuf>,
    pub cert: Option<Utf8PathBuf>,
    pub key: Option<Utf8PathBuf>,
}

#[derive(Clone)]
pub struct Bearer(Option<MetadataValue<Ascii>>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(token) = &self.0 {
            request.metadata_mut().insert("authorization", token.clone());
        }
        Ok(request)
    }
}

#[derive(Clone)]
pub struct Connection {
    pub service: InterceptedService<Channel, Bearer>,
    pub instance: String,
    pub largest_batch: i64,
}

impl Connection {
    pub async fn open(options: &Options) -> Result<Self, Refusal> {
        let unable =
            |why: String| Refusal::unable(format!("cannot use the cluster at {}: {why}", options.address));
        let token = options.token.as_ref().map(|token| format!("Bearer {}", token.trim()).parse());
        let mut token: Option<MetadataValue<Ascii>> =
            token.transpose().map_err(|_| Refusal::usage("the cluster's token holds a control character"))?;
        token.iter_mut().for_each(|token| token.set_sensitive(true));
        let service = InterceptedService::new(endpoint(options)?.connect_lazy(), Bearer(token));

        let mut client = CapabilitiesClient::new(service.clone());
        let asked =
            client.get_capabilities(GetCapabilitiesRequest { instance_name: options.instance.clone() });
        let answer = tokio::time::timeout(FIRST_CONTACT, asked).await;
        let answer = answer.map_err(|_| unable(format!("no answer within {}", show(FIRST_CONTACT))))?;
        let abilities = answer.map_err(|status| unable(explain(&status)))?.into_inner();
        let storage = abilities.cache_capabilities.unwrap_or_default();
        if !abilities.execution_capabilities.is_some_and(|execution| execution.exec_enabled) {
            return Err(unable("it is only a cache, and runs nothing".into()));
        }
        if !storage.digest_functions.contains(&digest_function::Value::Sha256.into()) {
            return Err(unable("it does not take SHA-256 digests".into()));
        }
        let offered = Some(storage.max_batch_total_size_bytes * 3 / 4).filter(|&size| size > 0);
        let largest_batch = offered.unwrap_or(LARGEST_BATCH).min(LARGEST_BATCH);
        Ok(Self { service, instance: options.instance.clone(), largest_batch })
    }
}

fn endpoint(options: &Options) -> Result<Endpoint, Refusal> {
    let address = &options.address;
    let malformed = || {
        Refusal::usage(format!(
            "`{address}` is not a cluster's address; write grpc://HOST:PORT or grpcs://HOST:PORT"
        ))
    };
    let (scheme, place) = match address.split_once("://") {
        Some(("grpc" | "http", place)) => ("http", place),
        Some(("grpcs" | "https", place)) => ("https", place),
        _ => return Err(malformed()),
    };
    let uri: Uri = format!("{scheme}://{place}").parse().map_err(|_| malformed())?;
    let host = uri.host().ok_or_else(malformed)?.trim_matches(['[', ']']).to_owned();
    let endpoint = Endpoint::from(uri).connect_timeout(FIRST_CONTACT).tcp_keepalive(Some(OUTAGE));
    let endpoint = endpoint.tcp_keepalive_interval(Some(OUTAGE / 4)).tcp_keepalive_retries(Some(4));
    if scheme == "http" {
        let is_here = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        if options.token.is_some() && !is_here {
            return Err(Refusal::usage(format!("the token would go to {address} unencrypted; use grpcs://")));
        }
        return Ok(endpoint);
    }
    let read = |path: &Utf8PathBuf| {
        std::fs::read(path).map_err(|error| Refusal::usage(format!("{path}:1: {error}")))
    };
    let Tls { ca, cert, key } = &options.tls;
    let mut tls = match ca {
        Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(ca)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some(cert) = cert {
        tls = tls.identity(Identity::from_pem(read(cert)?, read(key.as_ref().unwrap_or(cert))?));
    }
    let complaint = |error| {
        Refusal::usage(format!("the TLS settings of [cluster] do not work: {:#}", anyhow::Error::from(error)))
    };
    endpoint.tls_config(tls.domain_name(host)).map_err(complaint)
}

pub fn show(span: Duration) -> String {
    duration::show(span.as_secs_f64())
}

/// A status in words, with its deepest cause.
pub fn explain(status: &Status) -> String {
    let cause = std::iter::successors(std::error::Error::source(status), |error| error.source()).last();
    let message = cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
    match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => {
            format!("it refuses the token or certificate: {message}")
        }
        _ if cause.is_some() => message,
        code => format!("{message} ({code:?})"),
    }
}

/// Whether a status speaks of the way to the server or of its load, rather than of the request.
pub fn is_passing(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    matches!(
        status.code(),
        Unavailable | Unknown | Cancelled | Aborted | Internal | ResourceExhausted | DeadlineExceeded
    )
}

/// Tells a short outage from a lasting one.
#[derive(Default)]
pub struct Patience(Option<Instant>);

impl Patience {
    /// Pauses before another try, or gives up.
    pub async fn endure(&mut self, status: &Status) -> Result<()> {
        if !is_passing(status) {
            return Err(anyhow!(explain(status)));
        }
        if self.0.get_or_insert_with(Instant::now).elapsed() >= OUTAGE {
            return Err(anyhow!("it has been failing for {}: {}", show(OUTAGE), explain(status)));
        }
        tokio::time::sleep(RETRY_PAUSE).await;
        Ok(())
    }
}

/// Makes a call that does no harm when repeated, and that takes at most `limit`, until it is answered.
pub async fn persist<T, F: Future<Output = Result<T, Status>>>(
    limit: Duration,
    call: impl Fn() -> F,
) -> Result<T> {
    let mut patience = Patience::default();
    loop {
        match tokio::time::timeout(limit, call()).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(status)) => patience.endure(&status).await?,
            Err(_) => return Err(anyhow!("a request got no answer within {}", show(limit))),
        }
    }
}

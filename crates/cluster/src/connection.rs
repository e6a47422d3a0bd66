//! The channel to a cluster, and the first contact.

use crate::patience::{OUTAGE, explain, is_passing, show};
use anyhow::Result;
use bazel_remote_apis::build::bazel::remote::execution::v2::capabilities_client::CapabilitiesClient;
use bazel_remote_apis::build::bazel::remote::execution::v2::{
    GetCapabilitiesRequest, RequestMetadata, ServerCapabilities, ToolDetails, digest_function,
};
use camino::Utf8PathBuf;
use muster_model::Refusal;
use prost::Message;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;
use tonic::metadata::{Ascii, Binary, MetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Uri};
use tonic::{Code, Request, Status};

/// How long the first contact may take.
const FIRST_CONTACT: Duration = Duration::from_secs(15);

/// The API's major version, and the header in which a client names itself.
const API: i32 = 2;
const METADATA: &str = "build.bazel.remote.execution.v2.requestmetadata-bin";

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

/// What goes with every call.
#[derive(Clone)]
pub struct Headers {
    token: Option<MetadataValue<Ascii>>,
    /// Servers group a job's actions by it, and share their workers fairly among jobs.
    metadata: MetadataValue<Binary>,
}

impl Headers {
    fn new(options: &Options) -> Result<Self, Refusal> {
        let token = options.token.as_ref().map(|token| format!("Bearer {token}").parse());
        let mut token: Option<MetadataValue<Ascii>> =
            token.transpose().map_err(|_| Refusal::usage("the cluster's token holds a control character"))?;
        token.iter_mut().for_each(|token| token.set_sensitive(true));
        let tool = ToolDetails { tool_name: "muster".into(), tool_version: env!("CARGO_PKG_VERSION").into() };
        let metadata =
            RequestMetadata { tool_details: Some(tool), tool_invocation_id: uuid(), ..Default::default() };
        Ok(Self { token, metadata: MetadataValue::from_bytes(&metadata.encode_to_vec()) })
    }
}

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(token) = &self.token {
            request.metadata_mut().insert("authorization", token.clone());
        }
        request.metadata_mut().insert_bin(METADATA, self.metadata.clone());
        Ok(request)
    }
}

#[derive(Clone)]
pub struct Connection {
    pub service: InterceptedService<Channel, Headers>,
    /// For waiting on actions. A server limits the calls on one connection, and these must hold up no upload.
    pub waiting: InterceptedService<Channel, Headers>,
    pub instance: String,
    pub largest_batch: i64,
    pub largest_blob: Option<i64>,
}

impl Connection {
    pub async fn open(options: &Options) -> Result<Self, Refusal> {
        let unable =
            |why: String| options.refusal(&format!("cannot use the cluster at {}: {why}", options.address));
        let (endpoint, headers) = (endpoint(options)?, Headers::new(options)?);
        let [service, waiting] =
            [(); 2].map(|()| InterceptedService::new(endpoint.connect_lazy(), headers.clone()));

        let mut client = CapabilitiesClient::new(service.clone());
        let asked =
            client.get_capabilities(GetCapabilitiesRequest { instance_name: options.instance.clone() });
        let answer = tokio::time::timeout(FIRST_CONTACT, asked).await;
        let answer = answer.map_err(|_| unable(format!("no answer within {}", show(FIRST_CONTACT))))?;
        let abilities =
            answer.map_err(|status| unable(explain(&status) + options.hint(&status)))?.into_inner();
        if let Some(why) = unfit(&abilities) {
            return Err(unable(why.into()));
        }
        let storage = abilities.cache_capabilities.unwrap_or_default();
        let offered = Some(storage.max_batch_total_size_bytes * 3 / 4).filter(|&size| size > 0);
        let largest_batch = offered.unwrap_or(LARGEST_BATCH).min(LARGEST_BATCH);
        let largest_blob = Some(storage.max_cas_blob_size_bytes).filter(|&size| size > 0);
        Ok(Self { service, waiting, instance: options.instance.clone(), largest_batch, largest_blob })
    }
}

impl Options {
    /// A server may quote the token that it refuses.
    pub(crate) fn refusal(&self, message: &str) -> Refusal {
        Refusal::unable(
            self.token.as_ref().map_or_else(|| message.into(), |token| message.replace(token, "***")),
        )
    }

    /// The setting that may lie behind a failed first contact. A server that wants a client certificate only
    /// hangs up, once the handshake seems done.
    fn hint(&self, status: &Status) -> &'static str {
        let is_tls = self.address.starts_with("grpcs") || self.address.starts_with("https");
        let said = explain(status);
        match status.code() {
            Code::Unauthenticated if self.token.is_none() => {
                ". No token was sent; see `token-env` under [cluster]"
            }
            Code::InvalidArgument | Code::NotFound => ". See `instance` under [cluster]",
            _ if !is_passing(status) || said.contains("refused") || said.contains("lookup") => "",
            _ if !is_tls => ". If it uses TLS, write grpcs://",
            _ if said.contains("invalid peer certificate") => ". See `ca` under [cluster]",
            _ => ". It may want a client certificate, or another one; see `cert` and `key` under [cluster]",
        }
    }
}

/// Why muster cannot work with a server that has these capabilities.
fn unfit(abilities: &ServerCapabilities) -> Option<&'static str> {
    let Some(execution) = abilities.execution_capabilities.as_ref().filter(|it| it.exec_enabled) else {
        return Some("it is only a cache, and runs nothing");
    };
    // The single field counts only where the list is empty.
    let executes = match &execution.digest_functions[..] {
        [] => std::slice::from_ref(&execution.digest_function),
        listed => listed,
    };
    let stores = abilities.cache_capabilities.as_ref().map_or(executes, |cache| &cache.digest_functions);
    let oldest =
        abilities.deprecated_api_version.iter().chain(&abilities.low_api_version).filter(|it| it.major > 0);
    if oldest.map(|version| version.major).min().is_some_and(|major| major > API) {
        return Some("it no longer speaks version 2 of the Remote Execution API");
    }
    let takes = |functions: &[i32]| functions.contains(&digest_function::Value::Sha256.into());
    (!takes(executes) || !takes(stores)).then_some("it does not take SHA-256 digests")
}

/// A random one, of version 4.
pub fn uuid() -> String {
    let bits = fastrand::u128(..) & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62;
    let digits = format!("{bits:032x}");
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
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

#[cfg(test)]
mod tests {
    use super::*;
    use bazel_remote_apis::build::bazel::remote::execution::v2::ExecutionCapabilities;
    use bazel_remote_apis::build::bazel::semver::SemVer;

    #[test]
    fn capabilities_are_read_as_the_api_says() {
        let [sha256, md5] = [digest_function::Value::Sha256, digest_function::Value::Md5].map(i32::from);
        let server = |exec_enabled, digest_function, digest_functions: &[i32], major| {
            let digest_functions = digest_functions.to_vec();
            let execution = ExecutionCapabilities {
                exec_enabled,
                digest_function,
                digest_functions,
                ..Default::default()
            };
            unfit(&ServerCapabilities {
                execution_capabilities: Some(execution),
                low_api_version: Some(SemVer { major, ..Default::default() }),
                ..Default::default()
            })
        };
        assert_eq!(server(true, sha256, &[], 2), None);
        assert_eq!(server(true, md5, &[md5, sha256], 2), None);
        assert!(server(true, md5, &[], 2).unwrap().contains("SHA-256"));
        assert!(server(false, sha256, &[], 2).unwrap().contains("only a cache"));
        assert!(server(true, sha256, &[], 3).unwrap().contains("version 2"));
    }
}

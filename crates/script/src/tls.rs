//! TLS for requests and databases.

use crate::{Options, Tls};
use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use tokio_rustls::TlsConnector;

/// Reading the system's roots takes milliseconds, so each configuration is built once.
#[derive(Default)]
pub struct Configs(RefCell<HashMap<Tls, TlsConnector>>);

impl Configs {
    pub fn connector(&self, options: &Options, tls: &Tls) -> Result<TlsConnector> {
        let mut configs = self.0.borrow_mut();
        if !configs.contains_key(tls) {
            configs.insert(tls.clone(), Arc::new(config(&options.root, tls)?).into());
        }
        Ok(configs[tls].clone())
    }
}

fn config(root: &Utf8Path, tls: &Tls) -> Result<ClientConfig> {
    let own = tls.ca.as_ref().map(|ca| certificates(&root.join(ca))).transpose()?.unwrap_or_default();
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    for certificate in &own {
        roots.add(certificate.clone()).context("the `ca` file holds a bad certificate")?;
    }
    #[expect(deprecated, reason = "the other provider, aws-lc, takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
    let verifier = Verifier { standard, own, trust_all: tls.verify == Some(false) };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(cert) = &tls.cert else { return Ok(builder.with_no_client_auth()) };
    let key = root.join(tls.key.as_ref().unwrap_or(cert));
    let key =
        PrivateKeyDer::from_pem_file(&key).with_context(|| format!("cannot read a PEM key from {key}"))?;
    builder.with_client_auth_cert(certificates(&root.join(cert))?, key).context("bad client certificate")
}

fn certificates(path: &Utf8Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read certificates from {path}"))?;
    ensure!(!all.is_empty(), "{path} holds no PEM certificate");
    Ok(all)
}

#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    /// The certificates of the `ca` file.
    own: Vec<CertificateDer<'static>>,
    trust_all: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trust_all {
            return Ok(ServerCertVerified::assertion());
        }
        match self.standard.verify_server_cert(leaf, chain, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as a CA, which webpki refuses in a
            // server, after it has checked the dates. The user has named this very one as trusted.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if self.own.contains(leaf) => {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}

//! What muster tells the process that runs scripts.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

/// The first argument that makes the muster binary a script worker. With a URL after it, the binary only
/// asks whether that answers.
pub const ARGUMENT: &str = "__script";

/// Holds the [`Options`], as JSON.
pub const OPTIONS_VARIABLE: &str = "MUSTER_SCRIPT_OPTIONS";

/// What all the scripts of a project share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// The workspace root. Programs start here, and every path that a script names is relative to it.
    pub root: Utf8PathBuf,
    pub config: serde_json::Value,
    /// Variables beyond the process's own, for `env` and for the programs that scripts start.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    pub args: Vec<String>,
    /// Modules whose exports become globals.
    pub prelude: Vec<Utf8PathBuf>,
    /// Each bridge's name and command.
    pub bridges: BTreeMap<String, Vec<String>>,
    pub tls: Tls,
    /// Bytes for one script's heap, and for any one body or output that it asks for.
    pub memory: usize,
    /// The limit for a request, query or program that names none.
    pub request_timeout: Duration,
}

/// Whom to trust and who to be. The files are PEM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub ca: Option<Utf8PathBuf>,
    pub cert: Option<Utf8PathBuf>,
    pub key: Option<Utf8PathBuf>,
    pub verify: Option<bool>,
}

impl Tls {
    /// These settings, with the gaps filled from `base`.
    pub fn over(self, base: &Self) -> Self {
        let (cert, key) = match self.cert {
            Some(cert) => (Some(cert), self.key),
            None => (base.cert.clone(), base.key.clone()),
        };
        Self { ca: self.ca.or_else(|| base.ca.clone()), cert, key, verify: self.verify.or(base.verify) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_is_never_paired_with_anothers_key() {
        let path = |name: &str| Some(Utf8PathBuf::from(name));
        let base = Tls { ca: path("ca"), cert: path("cert"), key: path("key"), verify: Some(true) };
        assert_eq!(Tls::default().over(&base), base);
        let own = Tls { ca: path("own ca"), cert: path("own"), key: None, verify: Some(false) };
        assert_eq!(own.clone().over(&base), own);
    }
}

//! What `cargo test --message-format json` prints, with the stand-in's reports among it.

use super::stand_in::Launch;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Line {
    CompilerArtifact(Artifact),
    CompilerMessage(Remark),
    Launch { launch: Launch },
}

#[derive(Clone, Debug, Deserialize)]
pub struct Target {
    pub kind: Vec<String>,
    pub name: String,
    pub src_path: Utf8PathBuf,
}

impl Target {
    /// The name of its table in the manifest.
    pub fn table(&self) -> &str {
        match self.kind.first().map(String::as_str) {
            Some(kind @ ("bin" | "test" | "example" | "bench")) => kind,
            _ => "lib",
        }
    }

    pub fn is_macro(&self) -> bool {
        self.kind.iter().any(|kind| kind == "proc-macro")
    }

    /// Its part in test ids.
    pub fn label(&self) -> String {
        if self.table() == "lib" { "lib".into() } else { format!("{}/{}", self.table(), self.name) }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Artifact {
    pub manifest_path: Utf8PathBuf,
    pub target: Target,
    pub filenames: Vec<Utf8PathBuf>,
    pub executable: Option<Utf8PathBuf>,
    pub fresh: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Remark {
    pub manifest_path: Utf8PathBuf,
    pub message: Diagnostic,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Diagnostic {
    pub level: String,
    pub message: String,
    code: Option<Code>,
    pub rendered: Option<String>,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, Deserialize)]
struct Code {
    code: String,
}

impl Diagnostic {
    /// Such as `E0308`, or the name of a lint.
    pub fn code(&self) -> &str {
        self.code.as_ref().map_or("", |code| &code.code)
    }

    pub fn is_error(&self) -> bool {
        self.level.starts_with("error")
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Span {
    /// Relative to the Cargo workspace, where it lies in it.
    pub file_name: String,
    pub line_start: u32,
    pub column_start: u32,
    pub byte_start: usize,
    pub byte_end: usize,
    pub is_primary: bool,
    pub expansion: Option<Box<Expansion>>,
}

/// The use of a macro that a span came from.
#[derive(Clone, Debug, Deserialize)]
pub struct Expansion {
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Messages {
    pub artifacts: Vec<Artifact>,
    pub remarks: Vec<Remark>,
    pub launches: Vec<Launch>,
}

impl Messages {
    /// Lines of other kinds are passed over, and so is what procedural macros print.
    pub fn parse(stdout: &[u8]) -> Self {
        let mut messages = Self::default();
        for line in stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            match line {
                Line::CompilerArtifact(artifact) => messages.artifacts.push(artifact),
                Line::CompilerMessage(remark) => messages.remarks.push(remark),
                Line::Launch { launch } => messages.launches.push(launch),
            }
        }
        messages
    }

    pub fn artifacts_of<'a>(&'a self, package: &'a Utf8Path) -> impl Iterator<Item = &'a Artifact> {
        self.artifacts.iter().filter(move |artifact| artifact.manifest_path.parent() == Some(package))
    }

    pub fn errors(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter().filter(|remark| remark.message.is_error())
    }
}

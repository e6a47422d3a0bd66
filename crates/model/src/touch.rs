//! What a worker reports of the code and the surroundings that tests touched. Paths are relative to the
//! workspace root, or absolute outside it.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Touch {
    /// It counts for every test at or below this id.
    pub id: Arc<str>,
    /// Set when it happened as this module loaded. It then counts for the tests that need the module.
    #[serde(default)]
    pub module: Option<String>,
    /// The probes that fired, by file.
    #[serde(default)]
    pub ran: BTreeMap<String, Vec<u32>>,
    /// Modules that the tests need, though their own imports may not lead there.
    #[serde(default)]
    pub loaded: Vec<String>,
    #[serde(default)]
    pub contacts: Vec<Contact>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    #[serde(flatten)]
    pub with: Outside,
    /// The file and name of each of the project's functions that were on the stack.
    #[serde(default)]
    pub by: Vec<(String, String)>,
}

/// Something other than the project's code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Outside {
    /// Read, whether or not it was there.
    File(String),
    /// Listed.
    Folder(String),
    /// Asked about.
    Path(String),
    /// One of the project's modules, imported by a computed name.
    Import(String),
    /// Imported in vain.
    Module(String),
    Variable(String),
    /// All variables at once.
    Environment,
    /// Started. What it did in turn is not seen.
    Program(String),
    /// An interpreter or a folder of packages, which changes when something is installed.
    Installed(String),
    /// A native module of the project's own, which may do anything.
    Native(String),
    /// An installed native module, which may read files unseen.
    Library(String),
    /// An address that the tests do not listen on themselves.
    Socket(String),
}

//! Python's mutators, and the switches that put all their mutants into one text.

pub(crate) mod anatomy;
mod calls;
mod expressions;
mod finder;
mod grammar;
mod instrument;
mod literals;
mod statements;
#[cfg(test)]
mod tests;

pub use instrument::{Instrumented, instrument};

use crate::mutation::{Findings, Language, Role};
use crate::{SyntaxError, tree};

/// The kinds of switch. Of two on one span, the earlier is outside.
mod form {
    /// A function's statements, left early.
    pub const FUNCTION: u8 = 0;
    /// A loop's statements, left early.
    pub const LOOP: u8 = 1;
    pub const STATEMENT: u8 = 2;
    /// The pattern of a `case`, which gets a guard.
    pub const CASE: u8 = 3;
    pub const EXPRESSION: u8 = 4;
}

pub struct Python;

const TEST_FOLDERS: [&str; 2] = ["test", "tests"];
const TEST_FILES: [&str; 3] = ["conftest.py", "test.py", "tests.py"];
/// These are set aside only at the top of a project: deeper down they may be its modules.
const TOP_FOLDERS: [&str; 9] =
    ["bench", "benchmarks", "doc", "docs", "example", "examples", "scripts", "testing", "tools"];
const TOP_FILES: [&str; 5] = ["fabfile.py", "manage.py", "noxfile.py", "setup.py", "versioneer.py"];
const GENERATED_FOLDERS: [&str; 3] = ["migrations", "vendor", "_vendor"];
const GENERATED_ENDINGS: [&str; 3] = ["_pb2.py", "_pb2_grpc.py", "/_version.py"];

impl Language for Python {
    fn family(&self) -> &'static str {
        "python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py"]
    }

    fn role(&self, path: &str, _: &str) -> Role {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let lies_in = |names: &[&str]| folders.split('/').any(|folder| names.contains(&folder));
        let top = path.split('/').next().unwrap_or_default();
        if lies_in(&TEST_FOLDERS)
            || TEST_FILES.contains(&name)
            || name.starts_with("test_")
            || name.ends_with("_test.py")
        {
            Role::Test
        } else if TOP_FOLDERS.contains(&top)
            || TOP_FILES.contains(&top)
            || lies_in(&GENERATED_FOLDERS)
            || GENERATED_ENDINGS.iter().any(|ending| path.ends_with(ending))
        {
            Role::Aside
        } else {
            Role::Source
        }
    }

    fn find(&self, _: &str, source: &str) -> Result<Findings, SyntaxError> {
        let tree = grammar::parse(source)?;
        Ok(Findings { edits: finder::edits(source, tree.root_node()), comments: tree::comments(&tree) })
    }
}

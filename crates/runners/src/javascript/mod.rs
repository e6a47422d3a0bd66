//! JavaScript and TypeScript: reading `package.json`, and a runner for each framework.

mod detect;
mod files;
mod hosted;
mod mocha;
mod mutation;
mod node;
mod package;
mod prepare;
mod script;
mod tsconfig;
mod typecheck;
mod whole;
mod worker;

pub use hosted::{JEST, VITEST};
pub use mocha::Mocha;
pub use mutation::JavaScriptStager;
pub use node::NodeTest;
pub use typecheck::TypeCheck;
pub use whole::Npm;

use crate::Context;
use anyhow::Result;

/// How the names of test files end.
const EXTENSIONS: &[&str] = &[".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"];

fn node_version(context: &Context) -> Result<String> {
    Ok(format!("Node {}", context.version(context.command("node").arg("--version"))?))
}

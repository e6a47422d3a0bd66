//! JavaScript and TypeScript: reading `package.json`, and a runner for each framework.

mod detect;
mod files;
mod mutation;
mod node;
mod package;
mod prepare;
mod script;
mod tsconfig;
mod whole;

pub use mutation::JavaScriptStager;
pub use whole::Npm;

use crate::Context;
use anyhow::Result;

fn node_version(context: &Context) -> Result<String> {
    Ok(format!("Node {}", context.version(context.command("node").arg("--version"))?))
}

//! JavaScript and TypeScript: reading `package.json`, and a runner for each framework.

mod configs;
mod counts;
mod coverage;
mod detect;
mod files;
mod framework;
mod hosted;
mod loader;
mod mocha;
mod mutation;
mod node;
mod package;
mod prepare;
mod reporters;
mod script;
mod trailing;
mod tsconfig;
mod turbo;
mod typecheck;
mod whole;
mod worker;

pub use framework::Framework;
pub use mutation::JavaScriptStager;
pub use trailing::Trailing;
pub use typecheck::TypeCheck;
pub use whole::Npm;

use crate::Context;
use anyhow::Result;

fn node_version(context: &Context) -> Result<String> {
    Ok(format!("Node {}", context.version(context.command("node").arg("--version"))?))
}

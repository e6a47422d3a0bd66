//! Which Python a project runs on.

use crate::Context;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::Refusal;
use std::process::Command;

/// A variable as the tests will see it. An empty one counts as unset, as it does for Python.
pub(super) fn variable(context: &Context, name: &str) -> Option<String> {
    context.env.get(name).cloned().or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
}

/// The project's Python, in its folder, with its virtual environment as if activated.
pub(super) fn command(context: &Context) -> Result<Command> {
    let python = find(context)?;
    let mut command = context.command(&python);
    let environment = python.parent().and_then(Utf8Path::parent);
    if let Some(environment) = environment.filter(|folder| folder.join("pyvenv.cfg").is_file()) {
        let path = [Some(environment.join("bin").into_string()), variable(context, "PATH")];
        command.env("VIRTUAL_ENV", environment);
        command.env("PATH", path.into_iter().flatten().collect::<Vec<_>>().join(":"));
    }
    Ok(command)
}

pub(crate) fn find(context: &Context) -> Result<Utf8PathBuf, Refusal> {
    let dir = context.dir();
    if let Some(python) = &context.settings().python {
        return Ok(if python.contains('/') { dir.join(python) } else { python.into() });
    }
    let own = |folder: &Utf8Path| Some(folder.join(".venv")).filter(|environment| environment.is_dir());
    let active = || variable(context, "VIRTUAL_ENV").map(Utf8PathBuf::from);
    // The members of a uv or Poetry workspace share the environment at its top.
    let shared = || dir.ancestors().take_while(|folder| folder.starts_with(context.root())).find_map(own);
    let Some(environment) = own(&dir).or_else(active).or_else(shared) else { return Ok("python3".into()) };
    let python = environment.join("bin/python");
    if python.exists() {
        return Ok(python);
    }
    Err(Refusal::unable(format!(
        "the virtual environment {environment} has no working bin/python. Make it again, or name an \
         interpreter with `python = \"…\"` under [test] in muster.toml"
    )))
}

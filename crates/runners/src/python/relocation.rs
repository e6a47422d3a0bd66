//! An editable install goes on pointing at the folder that it was made from. In a copy of that folder, the
//! copy's code must be found first.

use super::interpreter;
use crate::Context;
use anyhow::Result;
use camino::Utf8Path;
use muster_model::{Kind, Refusal};
use std::collections::BTreeMap;

/// A workspace that is tested in another place than where its packages were installed.
pub struct Relocation<'a> {
    pub from: &'a Utf8Path,
    pub to: &'a Utf8Path,
    /// A path outside both, where a folder can be made.
    pub aside: &'a Utf8Path,
}

impl Relocation<'_> {
    /// The variables under which a project's tests load the copy's code. `context` is the original's.
    pub fn env(&self, context: &Context) -> Result<BTreeMap<String, String>> {
        // Bytecode is checked by size and second, so a file that changes quickly could run as it was.
        let mut env = BTreeMap::from([("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned())]);
        if !context.workspace.tree.under(&context.project.root).iter().any(|file| file.ends_with(".py")) {
            return Ok(env);
        }
        let mut command = interpreter::command(context)?;
        command.args(["-B", "-c", include_str!("shim/relocate.py")]).args([self.from, self.to, self.aside]);
        let finished = context
            .step(&command, "python", Kind::Setup)?
            .map_err(|failure| Refusal::unable(failure.message))?;
        let printed = String::from_utf8(finished.stdout)?;
        env.extend(
            printed
                .lines()
                .last()
                .filter(|path| !path.is_empty())
                .map(|path| ("PYTHONPATH".into(), path.into())),
        );
        Ok(env)
    }
}

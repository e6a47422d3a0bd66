//! `muster auto`.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use muster_engine::Workspace;
use muster_model::{Refusal, exit};
use muster_report::clean;
use muster_settings::{FILE, Foreign};
use serde_json::json;
use std::io::Write;

pub fn execute(shell: &Shell) -> Result<u8> {
    let path = shell.root.join(FILE);
    if path.exists() {
        return Err(Refusal::usage(format!("{FILE}:1: it exists already, and is left as it is")).into());
    }
    let text = match Foreign::find(&shell.root)? {
        Some(foreign) => translated(&foreign),
        None => detected(&*shell.workspace(Default::default())?)?,
    };
    std::fs::File::create_new(&path)?.write_all(text.as_bytes())?;
    stored::answer(
        shell,
        || json!({"file": path, "text": text}),
        |out, _| write!(out, "Wrote {path}:\n\n{text}"),
    )?;
    Ok(exit::PASSED)
}

fn translated(Foreign { file, translation, default_profile }: &Foreign) -> String {
    let profile = default_profile
        .iter()
        .map(|name| format!("# Its default profile now needs `--with {}`.\n", clean::name(name)));
    format!(
        "# What {file} says, in muster's words. muster now reads this file in its place.\n\
         # Without `jobs = 1`, tests run on every core.\n{}\n{translation}",
        profile.collect::<String>()
    )
}

/// What was detected goes into comments: as settings, it would keep later tests from being found.
fn detected(workspace: &Workspace) -> Result<String> {
    let tested = workspace.projects.iter().filter(|project| !project.runners.is_empty());
    let lines = tested.map(|project| {
        let root = if project.root.is_empty() { "." } else { &project.root };
        format!(
            "#   {}\n",
            clean::name(&format!("{} in {root}: {}", project.name, project.runners.join(", ")))
        )
    });
    match lines.collect::<String>() {
        found if found.is_empty() => {
            Err(Refusal::no_tests("no tests were found; `muster doctor` shows what was detected").into())
        }
        found => Ok(format!(
            "# muster finds these projects and their runners by itself:\n{found}\n{}",
            include_str!("auto.toml")
        )),
    }
}

//! Rebuilds what tests import but their test script does not build, so that it holds the mutants too.

use crate::{Context, Project};
use anyhow::Result;
use muster_files::{Scratch, is_within, join};
use muster_model::mutation::SourceFile;
use muster_model::{Kind, Refusal, exit};
use muster_syntax::language_of;
use muster_syntax::mutation::Role;
use regex::Regex;
use serde_json::Value;
use std::collections::HashSet;
use std::fs;

const OUTPUT_FOLDERS: [&str; 4] = ["dist", "build", "lib", "out"];

/// Runs the `build` script of each package whose output may be imported, those that it needs first.
pub fn outputs(contexts: &[Context], scratch: &Scratch, files: &[SourceFile]) -> Result<()> {
    let context = &contexts[0];
    let mut waiting: Vec<_> =
        context.workspace.projects.iter().filter(|project| needs_build(context, project, files)).collect();
    while !waiting.is_empty() {
        let names: HashSet<_> = waiting.iter().map(|project| &project.name).collect();
        let ready =
            waiting.iter().position(|project| !project.depends_on.iter().any(|need| names.contains(need)));
        let project = waiting.remove(ready.unwrap_or(0));
        let mut command = context.command("npm");
        command
            .args(["run", "build"])
            .current_dir(scratch.root().join(&project.root))
            .envs(&project.settings.env);
        if let Err(failure) = context.step(&command, "npm run build", Kind::Build)? {
            let message = format!(
                "the tests import what {} builds, and that build fails with the mutants compiled in; name \
                 another with `build` in muster.toml\n{}",
                project.name, failure.message
            );
            return Err(Refusal { code: exit::FAILED, message }.into());
        }
    }
    Ok(())
}

fn needs_build(context: &Context, project: &Project, files: &[SourceFile]) -> bool {
    let workspace = &context.workspace;
    let read = |path: &str| fs::read_to_string(workspace.path(path)).unwrap_or_default();
    let manifest: Value =
        serde_json::from_str(read(&join(&project.root, "package.json")).trim_start_matches('\u{feff}'))
            .unwrap_or_default();
    let script = |name: &str| manifest["scripts"][name].as_str();
    let builds_anyway = |line: &str| line.contains("run build") || Some(line) == script("build");
    let holds_mutants = |folder: &str| files.iter().any(|file| is_within(&file.path, folder));
    if script("build").is_none()
        || project.settings.build.is_some()
        || ["pretest", "test"].into_iter().filter_map(script).any(builds_anyway)
        || !holds_mutants(&project.root)
    {
        return false;
    }
    let is_output = |name: &&str| {
        let folder = join(&project.root, name);
        let is_source = |path: &String| {
            language_of(path).is_some_and(|language| {
                language.role(path, &read(path)) == Role::Source
                    && !language
                        .origins(path.trim_start_matches(&join(&project.root, "")))
                        .iter()
                        .any(|origin| workspace.tree.has(&join(&project.root, origin)))
            })
        };
        workspace.path(&folder).is_dir() && !workspace.tree.under(&folder).iter().any(is_source)
    };
    let folders = OUTPUT_FOLDERS.into_iter().filter(is_output).collect::<Vec<_>>().join("|");
    if folders.is_empty() {
        return false;
    }
    let entries = ["main", "exports", "bin"].map(|field| manifest[field].to_string()).concat();
    let by_path = Regex::new(&format!(r#"[/'"`]({folders})[/'"`]"#)).expect("the names are plain");
    let name = regex::escape(manifest["name"].as_str().unwrap_or("/"));
    let by_name =
        Regex::new(&format!(r#"(from\s*|(import|require)\s*\(\s*)['"]({name}(/[^'"]*)?|(\.\./?)+)['"]"#))
            .expect("the name is escaped");
    let published = by_path.is_match(&entries);
    workspace.tree.under("").iter().any(|path| {
        let Some(language) = language_of(path) else { return false };
        let source = read(path);
        let (own, role) = (is_within(path, &project.root), language.role(path, &source));
        let imports = || published && by_name.is_match(&source);
        if own {
            role == Role::Test && (by_path.is_match(&source) || imports())
        } else {
            role != Role::Aside && imports()
        }
    })
}

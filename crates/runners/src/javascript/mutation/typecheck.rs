//! Finds the mutants that the project's own TypeScript rejects.

use crate::Context;
use crate::javascript::package::installed;
use anyhow::{Result, anyhow};
use camino::Utf8Path;
use muster_files::Scratch;
use muster_model::mutation::{Mutant, SourceFile};
use muster_model::{Kind, Refusal};
use muster_syntax::javascript::mutate::JavaScript;
use muster_syntax::mutation::Language;
use serde_json::json;
use std::collections::{BTreeMap, HashMap};
use std::fs;

/// Each checker first reads the whole project, which only pays for at least so many mutants.
const WORTH_A_CHECKER: usize = 20;

type Edit<'a> = (&'a str, &'a Mutant);

pub fn rejected(context: &Context, files: &[SourceFile]) -> Result<HashMap<u32, String>> {
    let mut by_config = BTreeMap::<_, Vec<Edit>>::new();
    for file in files.iter().filter(|file| JavaScript.name(&file.path) == "typescript") {
        let mut configs = Utf8Path::new(&file.path).ancestors().skip(1).map(|dir| dir.join("tsconfig.json"));
        let config = configs.find(|config| context.root().join(config).is_file());
        let config = config.ok_or_else(|| {
            Refusal::usage(format!("{} has no tsconfig.json to type-check its mutants by", file.path))
        })?;
        by_config.entry(config).or_default().extend(file.mutants.iter().map(|mutant| (&*file.path, mutant)));
    }
    let mut rejected = HashMap::new();
    for (config, edits) in &by_config {
        let share = edits.len().div_ceil(context.slots as usize).max(WORTH_A_CHECKER);
        std::thread::scope(|scope| {
            let checkers: Vec<_> =
                edits.chunks(share).map(|edits| scope.spawn(move || check(context, config, edits))).collect();
            checkers.into_iter().try_for_each(|checker| {
                checker.join().expect("a panic ends muster").map(|found| rejected.extend(found))
            })
        })?;
    }
    Ok(rejected)
}

fn check(context: &Context, config: &Utf8Path, edits: &[Edit]) -> Result<HashMap<u32, String>> {
    let scratch = Scratch::of(context.root())?;
    let home = installed(&scratch.root().join(config.parent().unwrap_or(config)), "typescript");
    let home = home.ok_or_else(|| {
        Refusal::unable(format!("type-checking mutants needs `typescript` installed for {config}"))
    })?;
    let edits = edits.iter().map(|(path, Mutant { number, span, replacement, .. })| {
        json!({ "number": number, "file": scratch.root().join(path), "before": span.start, "after": span.end, "replacement": replacement })
    });
    let (shim, job) = (scratch.home().join("typecheck.cjs"), scratch.home().join("job.json"));
    fs::write(&shim, include_str!("typecheck.cjs"))?;
    fs::write(
        &job,
        json!({ "home": home, "config": scratch.root().join(config), "edits": edits.collect::<Vec<_>>() })
            .to_string(),
    )?;
    let finished = context.step(
        context.command("node").args([shim, job]),
        "the type check of mutants",
        Kind::Typecheck,
    )?;
    Ok(serde_json::from_slice(&finished.map_err(|failure| anyhow!(failure.message))?.stdout)?)
}

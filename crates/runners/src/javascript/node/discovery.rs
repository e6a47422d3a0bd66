//! Which of a project's files are node:test's.

use super::patterns::{self, Patterns};
use super::version;
use crate::Context;
use crate::javascript::Framework;
use crate::javascript::detect::{self, has_test_name};
use crate::javascript::package::{mentions, quotes};
use crate::javascript::prepare::Prepared;
use crate::javascript::script::{NodeFlags, Word};
use crate::javascript::tsconfig::Tsconfig;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{is_within, relative};
use muster_syntax::javascript::{needs_transpiling, outline};
use std::collections::HashSet;

/// The ids of a project's node:test files, and the patterns that match no file.
pub fn test_files(context: &Context, prepared: &Prepared) -> Result<(Vec<String>, Vec<Utf8PathBuf>)> {
    let invocation = prepared.invocation(Framework::Node);
    let given: Vec<_> = context.args.iter().map(|arg| Word::literal(arg)).collect();
    let mut words = NodeFlags::split(&given).1.to_vec();
    for word in invocation.iter().flat_map(|it| NodeFlags::split(&it.args).1) {
        match word.substitutes() {
            true => words.extend(
                prepared.expand(context, "", std::slice::from_ref(word))?.iter().map(|it| Word::literal(it)),
            ),
            false => words.push(word.clone()),
        }
    }
    if invocation.is_none() && words.is_empty() {
        let candidates = detect::candidates(&context.workspace.tree, &context.project.root);
        let tests = candidates.filter(|file| is_test(&context.root().join(file), false));
        return Ok((without_output(context, tests.cloned().collect()), vec![]));
    }
    let patterns = Patterns::new(&prepared.dir, &words);
    let (matches, empty) = patterns.find(&prepared.compiled);
    let unsure = |found: &patterns::Match| {
        found.searched && needs_transpiling(&found.path) && !is_test(&found.path, true)
    };
    let takes_all = matches.iter().any(unsure) && version(context)? >= (22, 18);
    let nested: Vec<_> = context.nested().collect();
    let ids = matches
        .iter()
        .filter(|found| takes_all || !unsure(found))
        .filter_map(|found| relative(context.root(), &found.path));
    let ids = ids.filter(|id| !nested.iter().any(|root| is_within(id, root))).collect();
    Ok((without_output(context, ids), empty.into_iter().map(Into::into).collect()))
}

/// Where the tests are TypeScript, leaves out what an earlier `tsc` has made of them.
fn without_output(context: &Context, mut ids: Vec<String>) -> Vec<String> {
    let (sources, others): (Vec<_>, Vec<_>) =
        ids.iter().map(|id| context.root().join(id)).partition(|path| needs_transpiling(path));
    let mixed = !sources.is_empty() && !others.is_empty();
    if let Some(config) = mixed.then(|| Tsconfig::read(&context.dir().join("tsconfig.json"))).flatten() {
        let outputs: HashSet<_> = sources
            .iter()
            .filter(|path| config.compiles(path))
            .filter_map(|path| config.output_of(path))
            .collect();
        let out_dir = config.out_dir().filter(|dir| !outputs.is_empty() && !config.dir().starts_with(dir));
        let is_output = |path: Utf8PathBuf| {
            outputs.contains(&path) || out_dir.as_ref().is_some_and(|dir| path.starts_with(dir))
        };
        ids.retain(|id| !is_output(context.root().join(id)));
    }
    ids
}

/// Whether a file declares node:test tests. With `by_name`, one that is named like a test need not show any.
fn is_test(path: &Utf8Path, by_name: bool) -> bool {
    let text = std::fs::read(path).unwrap_or_default();
    let named = has_test_name(path.as_str()) || path.as_str().contains(".spec.");
    let imports_it = quotes(&text, "node:test");
    if imports_it && named {
        return true;
    }
    let Ok(outline) = outline(path, &String::from_utf8_lossy(&text)) else {
        return imports_it || (named && by_name);
    };
    if imports_it {
        // A helper exports what tests use.
        return outline.tests > 0
            || (outline.exports.is_empty() && memchr::memmem::find(&text, b"exports").is_none());
    }
    let only_types =
        outline.imports.iter().any(|name| ["tsd", "tstyche", "expect-type"].contains(&name.as_str()));
    let through_helper = || {
        let resolver = muster_syntax::javascript::Resolver::new(&[]);
        let mut helpers =
            outline.imports.iter().filter_map(|name| resolver.resolve(path, name, Default::default()));
        helpers.any(|helper| mentions(&helper, "node:test"))
    };
    let asserts = outline.tests == 0
        && outline.imports.iter().any(|name| name.trim_start_matches("node:").starts_with("assert"));
    (named && !only_types && (by_name || asserts)) || ((named || outline.tests > 0) && through_helper())
}

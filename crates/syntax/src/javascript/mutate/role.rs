//! Which files of a Node project are its source.

use super::is_typescript;
use crate::mutation::Role;

const TEST_FOLDERS: [&str; 12] = [
    "test",
    "tests",
    "spec",
    "specs",
    "e2e",
    "cypress",
    "fixtures",
    "test-d",
    "__tests__",
    "__test__",
    "__mocks__",
    "__fixtures__",
];
const TEST_MARKS: [&str; 6] = ["test", "spec", "tst", "test-d", "e2e-spec", "cy"];
const TEST_OPENINGS: [&str; 6] = ["describe('", "describe(\"", "test('", "test(\"", "it('", "it(\""];
const ASIDE_FOLDERS: [&str; 7] =
    ["node_modules", "dist", "vendor", "examples", "benchmarks", "__generated__", "bower_components"];
/// Deeper down, these are ordinary names for source.
const ASIDE_TOP_FOLDERS: [&str; 10] =
    ["build", "out", "coverage", "example", "bench", "benchmark", "scripts", "docs", "doc", "demo"];
const ASIDE_MARKS: [&str; 6] = ["d", "min", "stories", "bench", "generated", "gen"];
const CONFIG_MARKS: [&str; 4] = ["config", "conf", "setup", "workspace"];
const TOOL_FILES: [&str; 6] = ["example", "gulpfile", "gruntfile", "build", "bench", "benchmark"];

pub fn of(path: &str, source: &str) -> Role {
    let path = path.to_ascii_lowercase();
    let mut folders: Vec<_> = path.split('/').collect();
    let mut marks: Vec<_> = folders.pop().unwrap_or_default().split('.').collect();
    marks.pop();
    let stem = marks.first().copied().unwrap_or_default();
    let marked = |known: &[&str]| marks.iter().skip(1).any(|mark| known.contains(mark));
    if folders.iter().any(|folder| TEST_FOLDERS.contains(folder))
        || marked(&TEST_MARKS)
        || ["test", "tests", "setuptests"].contains(&stem)
        || stem.starts_with("test-")
        || stem.ends_with("-test")
        || stem.ends_with("_test")
        || source.lines().any(|line| TEST_OPENINGS.iter().any(|opening| line.starts_with(opening)))
    {
        return Role::Test;
    }
    let aside = folders.iter().any(|folder| ASIDE_FOLDERS.contains(folder) || folder.starts_with('.'))
        || folders.first().is_some_and(|folder| ASIDE_TOP_FOLDERS.contains(folder))
        || stem.is_empty()
        || marked(&ASIDE_MARKS)
        || (folders.is_empty() && (marked(&CONFIG_MARKS) || TOOL_FILES.contains(&stem)))
        || is_generated(source);
    if aside { Role::Aside } else { Role::Source }
}

fn is_generated(source: &str) -> bool {
    source.lines().take(5).any(|line| line.contains("@generated") || line.contains("DO NOT EDIT"))
        || source.trim_end().lines().next_back().is_some_and(|line| line.starts_with("//# sourceMappingURL="))
}

/// A compiler's output lies beside its source, or in a folder that mirrors `src`.
pub fn origins(path: &str) -> Vec<String> {
    let Some((stem, _)) = path.rsplit_once('.').filter(|_| !is_typescript(path)) else { return Vec::new() };
    let mirrored = stem.split_once('/').map(|(_, below)| format!("src/{below}"));
    let stems = mirrored.into_iter().chain([format!("src/{stem}"), stem.to_owned()]);
    stems
        .flat_map(|stem| ["ts", "tsx", "mts", "cts"].map(|extension| format!("{stem}.{extension}")))
        .collect()
}

//! The tasks that Turborepo runs before a package's tests.

use muster_files::Tree;
use muster_syntax::javascript::jsonc;
use std::collections::BTreeSet;

/// A shell line for each task that some `test` task at or below `root` depends on.
pub fn prerequisites(tree: &Tree, root: &str) -> BTreeSet<String> {
    let is_config = |path: &&String| matches!(path.rsplit('/').next(), Some("turbo.json" | "turbo.jsonc"));
    let read = |path: &String| jsonc(&std::fs::read_to_string(tree.root().join(path)).ok()?);
    let is_test = |task: &str| task.rsplit(['#', '^']).next() == Some("test");
    let mut lines = BTreeSet::new();
    for config in tree.under(root).iter().filter(is_config).filter_map(read) {
        let tasks = ["tasks", "pipeline"].into_iter().filter_map(|key| config[key].as_object()).flatten();
        let needs =
            tasks.filter(|(name, _)| is_test(name)).filter_map(|(_, task)| task["dependsOn"].as_array());
        for need in needs.flatten().filter_map(|need| need.as_str()) {
            if is_test(need) || need.starts_with('$') {
                continue;
            }
            // `^` means the task of each package that another depends on.
            let (task, filter) =
                need.strip_prefix('^').map_or((need, ""), |task| (task, " '--filter=*^...'"));
            lines.extend(shlex::try_quote(task).map(|task| format!("turbo run {task}{filter}")));
        }
    }
    lines
}

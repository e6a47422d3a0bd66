//! The packages that a project takes by path from outside the workspace.

use camino::{Utf8Path, Utf8PathBuf};
use muster_files::upwards;
use std::collections::BTreeSet;

const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "go.mod", "go.work", "package.json", "pyproject.toml", "deps.edn"];

/// Their folders, and those of what they take by path in turn. Every ecosystem writes such a dependency as a
/// word that is the path of a folder with a manifest, so no manifest has to be parsed.
pub(crate) fn packages(root: &Utf8Path, project: &str) -> BTreeSet<Utf8PathBuf> {
    let (mut left, mut found): (Vec<_>, _) =
        (upwards(project).map(|dir| root.join(dir)).collect(), BTreeSet::new());
    while let Some(dir) = left.pop() {
        for text in MANIFESTS.iter().filter_map(|name| std::fs::read_to_string(dir.join(name)).ok()) {
            let others = paths(&text).filter_map(|path| dir.join(path).canonicalize_utf8().ok());
            for other in others.filter(|other| !other.starts_with(root) && !root.starts_with(other)) {
                if MANIFESTS.iter().any(|name| other.join(name).is_file()) && found.insert(other.clone()) {
                    left.push(other);
                }
            }
        }
    }
    found
}

/// What stands between quotes, and each bare word, where it leads up or from the root.
fn paths(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(['"', '\'']).chain(text.split_whitespace());
    let words = words.map(|word| word.trim_start_matches("file:").trim_start_matches("link:"));
    words.filter(|word| word.starts_with("../") || (word.starts_with('/') && !word.starts_with("//")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_followed_out_of_the_workspace_and_on() {
        let home = tempfile::TempDir::new().unwrap();
        let home = Utf8Path::from_path(home.path()).unwrap().canonicalize_utf8().unwrap();
        let files = [
            ("shop/Cargo.toml", "[patch.crates-io]\na = { path = '../a b' }"),
            ("shop/api/go.mod", "replace b => ../../b\nreplace own => ../own"),
            ("shop/own/go.mod", ""),
            ("shop/web/package.json", r#"{"dependencies": {"c": "file:../../c"}, "x": "../../plain"}"#),
            ("a b/Cargo.toml", "d.path = \"../d\""),
            ("b/go.mod", ""),
            ("c/package.json", ""),
            ("d/Cargo.toml", "a.path = \"../a b\""),
            ("plain/notes", ""),
        ];
        for (path, text) in files {
            std::fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
            std::fs::write(home.join(path), text).unwrap();
        }
        let found = |project| Vec::from_iter(packages(&home.join("shop"), project));
        assert_eq!(found("api"), ["a b", "b", "d"].map(|dir| home.join(dir)));
        assert_eq!(found("web"), ["a b", "c", "d"].map(|dir| home.join(dir)));
    }
}

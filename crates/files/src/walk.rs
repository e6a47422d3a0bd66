//! Finding the workspace's own files. Every command begins with this, so it reads each folder once and asks
//! nothing else of the file system.

use crate::join;
use camino::Utf8Path;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::sync::Arc;

/// Folders of other people's code.
const DEPENDENCIES: [&str; 6] =
    ["node_modules", "bower_components", "site-packages", "__pycache__", "__pypackages__", "Pods"];

/// Files that mark a folder as a Python environment or a build cache.
pub(crate) const GENERATED: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];

/// Does something for each item, on all cores once there are enough items to pay for the threads.
pub fn spread<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    const FEWEST: usize = 64;
    if items.len() <= FEWEST {
        return items.iter().map(work).collect();
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(cores).max(FEWEST));
        let threads: Vec<_> =
            chunks.map(|chunk| scope.spawn(|| chunk.iter().map(&work).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("reading files does not panic")).collect()
    })
}

struct Folder {
    path: String,
    /// Outermost first. Rules from above the workspace, or from this machine alone, must not hide its tests.
    rules: Vec<Arc<Gitignore>>,
}

/// Relative to the root, in no order.
pub(crate) fn files(root: &Utf8Path) -> Vec<String> {
    let (mut files, mut level) = (Vec::new(), vec![Folder { path: String::new(), rules: Vec::new() }]);
    while !level.is_empty() {
        for (own, inner) in spread(&std::mem::take(&mut level), |folder| read(root, folder)) {
            files.extend(own);
            level.extend(inner);
        }
    }
    files
}

fn read(root: &Utf8Path, folder: &Folder) -> (Vec<String>, Vec<Folder>) {
    let dir = root.join(&folder.path);
    let entries = std::fs::read_dir(&dir).into_iter().flatten().flatten();
    let entries: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?)))
        // Whoever opened a named pipe would wait for ever.
        .filter(|(_, kind)| kind.is_file() || kind.is_dir() || kind.is_symlink())
        .map(|(name, kind)| (name, kind.is_dir()))
        .collect();
    let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    if !folder.path.is_empty() && GENERATED.iter().any(|marker| has(marker)) {
        return (files, folders);
    }
    let mut rules = folder.rules.clone();
    for (entry, file) in [(".git", ".git/info/exclude"), (".gitignore", ".gitignore")] {
        if has(entry) {
            // As for git, a line that is no pattern matches nothing.
            let mut builder = GitignoreBuilder::new(&dir);
            builder.add(dir.join(file));
            rules.extend(builder.build().ok().filter(|rules| !rules.is_empty()).map(Arc::new));
        }
    }
    for (name, is_dir) in entries {
        let mut verdicts = rules.iter().rev().map(|rules| rules.matched(dir.join(&name), is_dir));
        let ignored = verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore());
        match is_dir {
            _ if ignored => {}
            true if name.starts_with('.') || DEPENDENCIES.contains(&&*name) => {}
            true => folders.push(Folder { path: join(&folder.path, &name), rules: rules.clone() }),
            false => files.push(join(&folder.path, &name)),
        }
    }
    (files, folders)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_rule_decides() {
        let root = tempfile::TempDir::new().unwrap();
        let many: Vec<_> = (0..100).map(|n| (format!("many/{n}/x"), "")).collect();
        let few =
            [(".git/info/exclude", "mine"), (".gitignore", "*.log\r\n/out/"), ("a/.gitignore", "!keep.log")];
        let empty = ["mine", "x.log", "out/x", "a/out/x", "a/keep.log", "a/y.log"].map(|path| (path, ""));
        for (path, text) in
            few.into_iter().chain(empty).chain(many.iter().map(|(path, text)| (&**path, *text)))
        {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        std::os::unix::net::UnixListener::bind(root.path().join("a/socket")).unwrap();
        let mut found = files(root.path().try_into().unwrap());
        found.sort();
        assert_eq!(found.split_off(4).len(), 100);
        assert_eq!(found, [".gitignore", "a/.gitignore", "a/keep.log", "a/out/x"]);
    }
}

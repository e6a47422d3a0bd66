//! Finding files on disk. The workspace's tree will not do: build steps make files, which git ignores.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};

/// The path with `.` and `..` worked out.
pub fn normalize(path: &Utf8Path) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    for part in path.components() {
        match part {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}

/// The deepest folder or file of an absolute pattern that exists as it is written.
fn base(pattern: &Utf8Path) -> &Utf8Path {
    pattern.ancestors().find(|path| path.exists()).unwrap_or(pattern)
}

/// A matcher for an absolute pattern. Only `*` and `?` are special, unless it is `extended`.
pub fn glob(pattern: &str, extended: bool) -> Option<GlobMatcher> {
    let (literal, rest) = pattern.split_at(base(pattern.into()).as_str().len());
    let rest =
        if extended { rest.into() } else { globset::escape(rest).replace("[*]", "*").replace("[?]", "?") };
    let glob = GlobBuilder::new(&(globset::escape(literal) + &rest))
        .literal_separator(true)
        .empty_alternates(true)
        .build();
    Some(glob.ok()?.compile_matcher())
}

/// All files that an absolute pattern could match, sorted, outside hidden folders and `node_modules`.
pub fn walk(pattern: &Utf8Path) -> Vec<Utf8PathBuf> {
    let base = base(pattern);
    let next = pattern.strip_prefix(base).ok().and_then(|rest| rest.iter().next());
    if next.is_some_and(|part| !part.contains(['*', '?', '[', '{'])) {
        return Vec::new();
    }
    let (mut files, mut open) = (Vec::new(), vec![base.to_owned()]);
    while let Some(path) = open.pop() {
        let Ok(entries) = path.read_dir_utf8() else {
            files.push(path);
            continue;
        };
        for entry in entries.flatten() {
            if entry.file_name().starts_with('.') || entry.file_name() == "node_modules" {
                continue;
            }
            // A link back up would never end.
            let leads_down =
                || entry.path().canonicalize().is_ok_and(|real| real.is_dir() && !path.starts_with(real));
            match entry.file_type() {
                Ok(kind) if kind.is_dir() || (kind.is_symlink() && leads_down()) => {
                    open.push(entry.into_path())
                }
                _ => files.push(entry.into_path()),
            }
        }
    }
    files.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    files
}

//! Which folder is the workspace.

use crate::FILE;
use camino::Utf8Path;

const CONFIGS: [&str; 7] =
    [FILE, "inquest.toml", ".inquest.toml", ".testr.conf", ".stestr.conf", "workspace.edn", "workspace.toml"];

/// The nearest folder at or above `dir` with a config, else the git root, else the nearest with one of
/// the `manifests`, else `dir`.
pub fn find_root<'a>(dir: &'a Utf8Path, manifests: &[&str]) -> &'a Utf8Path {
    let nearest =
        |names: &[&str]| dir.ancestors().find(|dir| names.iter().any(|name| dir.join(name).exists()));
    nearest(&CONFIGS).or_else(|| nearest(&[".git"])).or_else(|| nearest(manifests)).unwrap_or(dir)
}

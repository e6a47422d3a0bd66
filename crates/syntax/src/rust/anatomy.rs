//! Which of a package's files each of its targets is built from, by Cargo's layout. A file's text counts as
//! it is, since comments hold doctests.

use crate::SyntaxError;
use crate::anatomy::{Anatomist, Anatomy, Layout, Linker, Links, split, tidy};
use std::collections::HashMap;

/// Folders whose files no other package builds. Each file directly in one is a target of its own.
const PRIVATE: [&str; 3] = ["tests/", "benches/", "examples/"];

pub struct Rust;

impl Anatomist for Rust {
    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    /// The imports are the names of the files that it may take in: by `mod`, `#[path]` or `include!`.
    fn dissect(&self, _path: &str, source: &str) -> Result<Anatomy, SyntaxError> {
        let is_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let modules = source
            .split("mod ")
            .skip(1)
            .filter_map(|rest| rest.trim_start().trim_start_matches("r#").split(|c| !is_name(c)).next());
        let paths =
            source.match_indices(".rs\"").filter_map(|(at, _)| source[..at].rsplit(|c| !is_name(c)).next());
        let mut imports: Vec<_> = modules.chain(paths).map(|name| format!("{name}.rs")).collect();
        tidy(&mut imports);
        let reaches_out = source.lines().any(|line| line.contains("../") && line.contains(".rs\""));
        Ok(Anatomy {
            parts: Vec::new(),
            imports,
            doubt: reaches_out.then(|| "takes in a file from another folder".into()),
        })
    }

    fn linker<'a>(&self, layout: Layout<'a>) -> Box<dyn Linker + 'a> {
        let mut packages = Packages { layout, files: HashMap::new() };
        for file in layout.ending(".rs") {
            packages.files.entry(packages.root(file)).or_default().push(file);
        }
        Box::new(packages)
    }
}

struct Packages<'a> {
    layout: Layout<'a>,
    /// By the package's folder, with a trailing slash.
    files: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Packages<'a> {
    fn root<'p>(&self, file: &'p str) -> &'p str {
        let mut folders = file.rmatch_indices('/').map(|(at, _)| &file[..=at]);
        folders.find(|folder| self.layout.has(&format!("{folder}Cargo.toml"))).unwrap_or_default()
    }

    /// The files of a package in one of its private folders, or with none given in all the others.
    fn area(&self, root: &str, private: Option<&str>) -> Vec<&'a str> {
        let files = self.files.get(root).into_iter().flatten().copied();
        files.filter(|file| area(&file[root.len()..]) == private).collect()
    }
}

fn area(own: &str) -> Option<&'static str> {
    PRIVATE.into_iter().find(|folder| own.starts_with(folder))
}

impl Linker for Packages<'_> {
    /// The first of the shared files leads to the others, so that the links grow no faster than the files.
    fn links(&self, path: &str, anatomy: &Anatomy) -> Links {
        let root = self.root(path);
        let mut files = self.area(root, None);
        if files.first() == Some(&path) {
            let own = self.layout.projects.iter().filter(|(folder, _)| *folder == root.trim_end_matches('/'));
            let folders = own
                .flat_map(|(_, needs)| needs)
                .map(|need| if need.is_empty() { String::new() } else { format!("{need}/") });
            files.extend(folders.filter_map(|folder| self.area(&folder, None).first().copied()));
        } else {
            files.truncate(1);
        }
        if let Some(private) = area(&path[root.len()..]) {
            let is_module = |file: &&str| file[root.len() + private.len()..].contains('/');
            let is_named = |file: &&str| anatomy.imports.iter().any(|name| name == split(file).1);
            files.extend(
                self.area(root, Some(private)).into_iter().filter(|file| is_module(file) || is_named(file)),
            );
        }
        Links { files: files.into_iter().map(str::to_owned).collect(), lost: None }
    }
}

//! The namespaces that a file requires or names. Its text counts as it is.

use super::outline;
use crate::SyntaxError;
use crate::anatomy::{Anatomist, Anatomy, Layout, Linker, Links};
use std::collections::HashMap;

/// Functions through which code reaches namespaces that it does not name.
const FAR: [&str; 6] =
    ["(load ", "(load-file ", "(require (", "(requiring-resolve (", "(find-namespaces", "clojure.java.shell"];

pub struct Clojure;

impl Anatomist for Clojure {
    fn extensions(&self) -> &'static [&'static str] {
        &["clj", "cljc"]
    }

    fn dissect(&self, _path: &str, source: &str) -> Result<Anatomy, SyntaxError> {
        let outline = outline(source);
        let doubt = FAR
            .iter()
            .find(|call| source.contains(**call))
            .map(|call| format!("uses {}", call.trim_matches(['(', ' '])));
        Ok(Anatomy { parts: Vec::new(), imports: [outline.requires, outline.mentions].concat(), doubt })
    }

    fn linker<'a>(&self, layout: Layout<'a>) -> Box<dyn Linker + 'a> {
        let mut files = HashMap::<&str, Vec<&str>>::new();
        for file in layout.ending(".clj").chain(layout.ending(".cljc")) {
            let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
            // Any folder above it may be on the classpath.
            for root in [0].into_iter().chain(stem.match_indices('/').map(|(at, _)| at + 1)) {
                files.entry(&stem[root..]).or_default().push(file);
            }
        }
        Box::new(Namespaces(files))
    }
}

/// The files that each namespace may be in, by its path.
struct Namespaces<'a>(HashMap<&'a str, Vec<&'a str>>);

impl Linker for Namespaces<'_> {
    fn links(&self, _path: &str, anatomy: &Anatomy) -> Links {
        let found =
            anatomy.imports.iter().filter_map(|name| self.0.get(&*name.replace('.', "/").replace('-', "_")));
        Links { files: found.flatten().map(|&file| file.to_owned()).collect(), lost: None }
    }
}

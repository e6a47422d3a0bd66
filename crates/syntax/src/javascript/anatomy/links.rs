//! Where a file's imports lead.

use super::{MAYBE, preloads};
use crate::anatomy::{Anatomy, Layout, Linker, Links};
use crate::javascript::{Format, Resolver};
use camino::Utf8Path;

pub(super) struct Imports<'a> {
    layout: Layout<'a>,
    resolver: Resolver,
}

impl<'a> Imports<'a> {
    pub fn new(layout: Layout<'a>) -> Self {
        Self { layout, resolver: Resolver::new(&[]) }
    }
}

impl Linker for Imports<'_> {
    fn links(&self, path: &str, anatomy: &Anatomy) -> Links {
        let (importer, mut links) = (self.layout.root.join(path), Links::default());
        for import in &anatomy.imports {
            let maybe = import.strip_prefix(MAYBE);
            let specifier = &maybe.unwrap_or(import).replace("<rootDir>", ".");
            let found = [Format::Module, Format::CommonJs]
                .map(|format| self.resolver.resolve(&importer, specifier, format));
            let own = found.iter().flatten().filter_map(|found| found.strip_prefix(self.layout.root).ok());
            links.files.extend(
                own.filter(|found| !found.iter().any(|name| name == "node_modules")).map(Utf8Path::to_string),
            );
            match maybe {
                _ if found.iter().any(Option::is_some) => {}
                // A path that is joined to some folder as the program runs.
                Some(_) => {
                    let name = format!("/{}", specifier.trim_start_matches(['.', '/']));
                    let named = |file: &&String| file.ends_with(&name) || **file == name[1..];
                    links.files.extend(self.layout.files.iter().filter(named).cloned());
                }
                None if self.resolver.is_builtin(specifier) || is_installed(&importer, specifier) => {}
                None => links.lost = Some(import.clone()),
            }
        }
        links
    }

    fn preloads(&self, folder: &str) -> Links {
        let preloads::Preloads { files, words } = preloads::of(self.layout, folder);
        let imports = words.iter().map(|word| format!("{MAYBE}./{word}")).collect();
        let mut links =
            self.links(&format!("{folder}package.json"), &Anatomy { imports, ..Anatomy::default() });
        links.files.extend(files);
        links
    }
}

/// Whether a package is there and is no link into the workspace. It may hold nothing but types.
fn is_installed(importer: &Utf8Path, specifier: &str) -> bool {
    let name: Vec<_> = specifier.split('/').take(if specifier.starts_with('@') { 2 } else { 1 }).collect();
    let real = |dir: &Utf8Path| dir.join("node_modules").join(name.join("/")).canonicalize_utf8().ok();
    !specifier.starts_with(['.', '/'])
        && importer
            .ancestors()
            .find_map(real)
            .is_some_and(|real| real.iter().any(|name| name == "node_modules"))
}

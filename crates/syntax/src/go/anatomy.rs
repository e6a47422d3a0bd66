//! The packages that a file imports. Its text counts as it is, since comments can be directives.

use crate::anatomy::{Anatomist, Anatomy, Layout, Linker, Links, split};
use crate::{SyntaxError, tree};
use std::collections::HashMap;
use tree_sitter::Node;

/// Packages through which a test builds, runs or reads code that it does not import.
const FAR_PACKAGES: [&str; 5] =
    ["os/exec", "plugin", "go/parser", "go/build", "golang.org/x/tools/go/packages"];

pub struct Go;

impl Anatomist for Go {
    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn imports_tell_all(&self) -> bool {
        true
    }

    fn import_pattern(&self) -> Option<&'static str> {
        Some(r#"(?m)^[ \t]*(?:import +)?(?:[\w.]+ +)?"([^"\s]+)"[ \t\r]*(?://|$)"#)
    }

    fn dissect(&self, _path: &str, source: &str) -> Result<Anatomy, SyntaxError> {
        let tree = super::parse(source)?;
        let root = tree.root_node();
        // Imports come before all other declarations, so what the parser misses in those hides none.
        let is_header = |node: &Node| matches!(node.kind(), "package_clause" | "import_declaration");
        let unsure = |node: &Node| node.is_error() || node.has_error() && is_header(node);
        if let Some(node) = root.children(&mut root.walk()).chain([root]).find(unsure) {
            return Err(SyntaxError::at(source, node.start_byte(), "syntax error"));
        }
        let declarations: Vec<_> =
            root.children(&mut root.walk()).filter(|node| node.kind() == "import_declaration").collect();
        let paths = declarations
            .into_iter()
            .flat_map(tree::descendants)
            .filter_map(|node| node.child_by_field_name("path"));
        let imports: Vec<_> =
            paths.map(|path| source[path.byte_range()].trim_matches(['"', '`']).to_owned()).collect();
        let far = imports
            .iter()
            .find(|path| FAR_PACKAGES.contains(&path.as_str()))
            .map(|path| format!("uses {path}"));
        let doubt = far.or_else(|| source.contains("//go:linkname").then(|| "uses go:linkname".into()));
        Ok(Anatomy { parts: Vec::new(), imports, doubt })
    }

    fn linker<'a>(&self, layout: Layout<'a>) -> Box<dyn Linker + 'a> {
        let mut packages = HashMap::<&str, Vec<&str>>::new();
        for file in layout.ending(".go") {
            packages.entry(split(file).0).or_default().push(file);
        }
        let module = |manifest: &'a str| {
            let text = std::fs::read_to_string(layout.root.join(manifest)).ok()?;
            let name = text
                .lines()
                .find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
            Some((format!("{}/", name.trim_matches('"')), split(manifest).0))
        };
        Box::new(Packages { packages, modules: layout.ending("go.mod").filter_map(module).collect() })
    }
}

struct Packages<'a> {
    /// The files of each folder.
    packages: HashMap<&'a str, Vec<&'a str>>,
    /// Each module's path and folder, both with a trailing slash.
    modules: Vec<(String, &'a str)>,
}

impl Linker for Packages<'_> {
    /// A package's first file leads to the others, so that the links grow no faster than the files.
    fn links(&self, path: &str, anatomy: &Anatomy) -> Links {
        let is_test = |file: &str| file.ends_with("_test.go");
        let side = |folder: &str, tests: bool| {
            self.packages
                .get(folder)
                .into_iter()
                .flatten()
                .copied()
                .filter(move |file| is_test(file) == tests)
        };
        let folder = split(path).0;
        let first = side(folder, is_test(path)).next();
        let own = side(folder, is_test(path)).take(if first == Some(path) { usize::MAX } else { 1 });
        let imported = anatomy.imports.iter().flat_map(|import| {
            let import = format!("{import}/");
            let within = self
                .modules
                .iter()
                .filter_map(|(name, root)| Some(format!("{root}{}", import.strip_prefix(name)?)));
            let vendored = self.modules.iter().map(|(_, root)| format!("{root}vendor/{import}"));
            within.chain(vendored).filter_map(|folder| side(&folder, false).next()).collect::<Vec<_>>()
        });
        Links {
            files: own.chain(side(folder, false).next()).chain(imported).map(str::to_owned).collect(),
            lost: None,
        }
    }
}

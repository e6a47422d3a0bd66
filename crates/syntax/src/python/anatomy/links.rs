//! Where a module's imports lead, whichever folders are on the path.

use crate::anatomy::{Anatomy, Layout, Linker, Links, split};
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

const CONFIGS: [&str; 8] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
];

/// The words that may name pytest's plug-ins: after `-p`, in `pytest_plugins`, and among entry points.
static PLUG_INS: LazyLock<Regex> = LazyLock::new(|| {
    let places = r#"[\s"'=]-p[\s"',]*([\w.]+)|pytest_plugins[^=\n]*=\s*[\[(]([^\])]*)|pytest_plugins(.*)|pytest11\W*([^\[\]]*)"#;
    Regex::new(places).expect("it is valid")
});

pub(super) struct Modules<'a> {
    layout: Layout<'a>,
    /// The files that each dotted name may mean.
    modules: HashMap<String, Vec<&'a str>>,
}

impl<'a> Modules<'a> {
    pub fn new(layout: Layout<'a>) -> Self {
        let mut modules = HashMap::<String, Vec<&str>>::new();
        for file in layout.ending(".py") {
            // Any folder that is no package may be on the path.
            let roots = [0].into_iter().chain(file.match_indices('/').map(|(at, _)| at + 1));
            for root in
                roots.filter(|&root| root == 0 || !layout.has(&format!("{}__init__.py", &file[..root])))
            {
                let name = file[root..].trim_end_matches(".py").trim_end_matches("/__init__");
                modules.entry(name.replace('/', ".")).or_default().push(file);
            }
        }
        Self { layout, modules }
    }
}

impl Linker for Modules<'_> {
    fn links(&self, path: &str, anatomy: &Anatomy) -> Links {
        let folders =
            || [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1)).map(|end| &path[..end]);
        let is_test = split(path).1.starts_with("test") || path.ends_with("_test.py");
        let implied = if is_test { &["__init__.py", "conftest.py"][..] } else { &["__init__.py"] };
        let mut near: Vec<_> =
            folders().flat_map(|folder| implied.iter().map(move |name| format!("{folder}{name}"))).collect();
        let mut files = Vec::new();
        for import in &anatomy.imports {
            let name = import.trim_start_matches('.');
            let dots = import.len() - name.len();
            // A script, or a test that puts its folder on the path, imports its neighbours by their names.
            let base = folders().rev().nth(dots.saturating_sub(1)).unwrap_or_default();
            for module in name.match_indices('.').map(|(at, _)| &name[..at]).chain([name]) {
                let stem = format!("{base}{}", module.replace('.', "/"));
                near.extend([format!("{stem}.py"), format!("{stem}/__init__.py")]);
                files.extend(
                    self.modules
                        .get(module)
                        .into_iter()
                        .flatten()
                        .filter(|_| dots == 0)
                        .map(|&file| file.to_owned()),
                );
            }
            // `from package import *` loads the submodules that `__all__` names.
            if let Some(package) = name.strip_suffix('*') {
                let absolute = self
                    .modules
                    .get(package.trim_end_matches('.'))
                    .into_iter()
                    .flatten()
                    .filter(|_| dots == 0);
                let folders: Vec<_> = absolute
                    .filter_map(|file| file.strip_suffix("__init__.py"))
                    .map(str::to_owned)
                    .chain((dots > 0).then(|| format!("{base}{}", package.replace('.', "/"))))
                    .collect();
                files.extend(
                    self.layout
                        .ending(".py")
                        .filter(|file| folders.iter().any(|folder| folder == split(file).0))
                        .map(str::to_owned),
                );
            }
        }
        files.extend(near.into_iter().filter(|file| self.layout.has(file)));
        Links { files, lost: None }
    }

    fn preloads(&self, folder: &str) -> Links {
        let files = CONFIGS.iter().map(|name| format!("{folder}{name}")).filter(|file| self.layout.has(file));
        let texts = files.filter_map(|file| std::fs::read_to_string(self.layout.root.join(file)).ok());
        let text = texts.collect::<Vec<_>>().join("\n[]\n");
        let is_apart = |letter: char| !letter.is_alphanumeric() && !"._".contains(letter);
        let lists = PLUG_INS.captures_iter(&text).filter_map(|found| found.iter().skip(1).flatten().next());
        let names = lists.flat_map(|list| list.as_str().split(is_apart));
        let imports = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let mut links = self.links(&format!("{folder}_"), &Anatomy { imports, ..Anatomy::default() });
        links.files.extend(Some(format!("{folder}conftest.py")).filter(|file| self.layout.has(file)));
        // Django loads apps, views and more by name.
        Links { lost: text.contains("DJANGO_SETTINGS_MODULE").then(|| "Django's apps".into()), ..links }
    }
}

//! What a framework may load for the tests of a folder, though none of them imports it.

use crate::anatomy::{Layout, split};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

static CONFIG: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^((vite|vitest|jest|babel)\.(.*\.)?(config|workspace)\b|\.(mocha|babel)rc)"));
static FLAG: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"\s(?:-[rc]|--(?:require|import|(?:experimental-)?loader|file|config|[\w-]*[sS]etup\w*))[= ]["']?([^\s"']+)"#,
    )
});
static PATH: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:<rootDir>)?[\w@.-]*[./][\w@./-]+"));

/// Under mocha, a hook outside any `describe` runs for the tests of all files, and they share their globals.
static SHARED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)^((before|after)(Each)?|suiteSetup|suiteTeardown|setup|teardown)\(|^global(This)?\.")
});

#[derive(Default)]
pub(super) struct Preloads {
    pub files: Vec<String>,
    /// Words that may be paths from the folder.
    pub words: Vec<String>,
}

/// `folder` is empty, or ends in a slash.
pub(super) fn of(layout: Layout, folder: &str) -> Preloads {
    let read = |file: &str| std::fs::read_to_string(layout.root.join(file)).unwrap_or_default();
    let (mut found, mut texts) = (Preloads::default(), Vec::new());
    let is_source = |file: &str| crate::anatomist_of(file).is_some();
    for file in layout.under(folder).filter(|file| split(file).0 == folder && CONFIG.is_match(split(file).1))
    {
        if is_source(file) { found.files.push(file.into()) } else { texts.push(read(file)) }
    }
    let manifest = format!("{folder}package.json");
    if layout.has(&manifest) {
        let text = read(&manifest);
        let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        texts.extend(["jest", "mocha"].map(|key| manifest[key].to_string()));
        let scripts = manifest["scripts"].as_object().into_iter().flatten();
        for (_, line) in scripts.filter(|(name, _)| name.contains("test") || name.contains("unit")) {
            found
                .words
                .extend(FLAG.captures_iter(line.as_str().unwrap_or_default()).map(|flag| flag[1].into()));
        }
        let is_shared = |file: &str| {
            text.contains("mocha")
                && (file.contains("test") || file.contains("spec"))
                && SHARED.is_match(&read(file))
        };
        let sources = layout.under(folder).filter(|file| is_source(file));
        found
            .files
            .extend(sources.filter(|file| file.contains("__mocks__/") || is_shared(file)).map(str::to_owned));
    }
    found.words.extend(texts.iter().flat_map(|text| PATH.find_iter(text)).map(|word| word.as_str().into()));
    found
}

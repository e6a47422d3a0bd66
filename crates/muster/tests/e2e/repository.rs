//! What the repository says of itself is true: its docs, its example and its packages.

use crate::sandbox::{MUSTER, Ran, Sandbox, repository};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn entries(dir: &str) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(repository().join(dir)).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn the_architecture_page_has_each_crates_dependencies() {
    let page = read("docs/architecture.md");
    for dir in entries("crates") {
        let name = dir.file_name().unwrap().to_str().unwrap();
        let manifest = fs::read_to_string(dir.join("Cargo.toml")).unwrap();
        let used = manifest.lines().filter_map(|line| line.strip_prefix("muster-")?.split(['.', ' ']).next());
        let used: Vec<_> =
            used.filter(|&name| name != "model").collect::<BTreeSet<_>>().into_iter().collect();
        let row = page.lines().find(|line| line.starts_with(&format!("| `{name}` |"))).expect(name);
        assert_eq!(row.rsplit('|').nth(1).unwrap().trim(), used.join(", "), "{name}");
    }
}

#[test]
fn each_link_in_the_docs_leads_somewhere_and_the_readme_names_each_page() {
    let (pages, readme) =
        (entries("docs").filter(|path| path.extension().is_some_and(|end| end == "md")), read("README.md"));
    for page in pages.chain([repository().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                link.starts_with("http") || page.with_file_name(link).exists() || link.is_empty(),
                "{page:?}: {link}"
            );
        }
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("(docs/{name})")), "{name}");
    }
}

#[test]
fn the_schema_has_the_keys_that_the_settings_take() {
    let schema: Value = serde_json::from_str(&read("docs/muster.schema.json")).unwrap();
    let tables = [
        ("/properties", ""),
        ("/$defs/keys/properties", "[test]"),
        ("/$defs/project/properties", "[projects.a]"),
        ("/$defs/override/properties", "[[overrides]]"),
        ("/$defs/runner/properties", "[runners.a]"),
        ("/$defs/scripts/properties", "[scripts]"),
        ("/$defs/mutate/properties", "[mutate]"),
        ("/$defs/cluster/properties", "[cluster]"),
    ];
    for (pointer, header) in tables {
        // serde names all the keys that it knows when it meets another.
        let table: muster_settings::Table = format!("{header}\nunknown = 1").parse().unwrap();
        let complaint = table.try_into::<muster_settings::Document>().unwrap_err();
        let taken: BTreeSet<_> = complaint.message().split('`').skip(3).step_by(2).collect();
        let described = schema.pointer(pointer).unwrap().as_object().unwrap().keys().map(String::as_str);
        assert_eq!(described.collect::<BTreeSet<_>>(), taken, "{header}");
    }
}

#[test]
fn the_settings_page_shows_a_good_file() {
    let page = read("docs/settings.md");
    let config = page.split("```").nth(1).unwrap().trim_start_matches("toml\n");
    let project = Sandbox::new(&[("muster.toml", config), ("services/api/notes.txt", "")]);
    assert_eq!(
        project.json(&["--with", "ci", "config", "get", "test.retries"]).code(0).document()["value"],
        2
    );
}

#[test]
fn the_readmes_example_passes_in_three_languages() {
    let project = Sandbox::new(&[]);
    let copied = project.program("cp").arg("-r").arg(repository().join("examples/cart")).arg(".").output();
    Ran::from(copied.unwrap()).code(0);
    let tests = project.json(&["-C", "cart"]).code(0).tests();
    let runners: Vec<_> = tests.iter().map(|test| test["runner"].as_str().unwrap()).collect();
    assert_eq!((runners.len(), BTreeSet::from_iter(runners)), (6, ["cargo", "node", "unittest"].into()));
}

#[test]
fn the_binary_needs_no_shared_library() {
    Ran::from(std::process::Command::new("ldd").arg(MUSTER).output().unwrap())
        .says("not a dynamic executable");
}

#[test]
fn each_package_installs_the_binary_it_was_given() {
    // A stand-in that is quick to compress. Completions and man pages still come from the real binary.
    let project = Sandbox::new(&[("muster", &format!("#!/bin/sh\nexec '{MUSTER}' \"$@\"\n"))]);
    let line = format!(
        "MUSTER_DIST=$PWD/dist '{}/scripts/release' muster && tar xf dist/*.tar.gz && python3 -m venv --without-pip env &&
         python3 -m pip --python env/bin/python install -q --no-index dist/*.whl &&
         npm install --silent --offline --prefix npm ./dist/*.tgz &&
         for muster in muster-*/bin env/bin npm/node_modules/.bin; do $muster/muster --version; done &&
         grep -l failing muster-*/share/man/man1/muster-run.1 env/share/bash-completion/completions/muster",
        repository().display()
    );
    let ran = Ran::from(project.program("sh").args(["-c", &line]).output().unwrap()).code(0);
    assert_eq!(ran.stdout.matches(concat!("muster ", env!("CARGO_PKG_VERSION"))).count(), 3, "{ran}");
    ran.says("muster-run.1").says("completions/muster");
}

//! Projects whose tests no runner knows. They are named, so that a run is never green without them.

use muster_files::{Tree, is_within, join};

struct Framework {
    name: &'static str,
    /// How the name of its manifest ends.
    manifests: &'static [&'static str],
    /// How the names of its source files end. One of them must look like a test.
    sources: &'static [&'static str],
}

const FRAMEWORKS: &[Framework] = &[
    Framework {
        name: "Gradle",
        manifests: &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        sources: &[".java", ".kt", ".groovy", ".scala"],
    },
    Framework { name: "sbt", manifests: &["build.sbt"], sources: &[".scala", ".java"] },
    Framework { name: "Leiningen", manifests: &["project.clj"], sources: &[".clj", ".cljc"] },
    Framework { name: "ClojureScript", manifests: &["deps.edn"], sources: &["_test.cljs"] },
    Framework { name: "Ruby", manifests: &["Gemfile", ".gemspec", "Rakefile"], sources: &[".rb"] },
    Framework {
        name: "PHP",
        manifests: &["composer.json", "phpunit.xml", "phpunit.xml.dist"],
        sources: &[".php"],
    },
    Framework { name: ".NET", manifests: &[".sln", ".csproj", ".fsproj"], sources: &[".cs", ".fs"] },
    Framework { name: "Mix", manifests: &["mix.exs"], sources: &["_test.exs"] },
    Framework { name: "rebar", manifests: &["rebar.config"], sources: &[".erl"] },
    Framework { name: "Swift", manifests: &["Package.swift"], sources: &[".swift"] },
    Framework { name: "Dart", manifests: &["pubspec.yaml"], sources: &["_test.dart"] },
    Framework { name: "Haskell", manifests: &[".cabal", "stack.yaml"], sources: &[".hs"] },
    Framework {
        name: "CMake or Meson",
        manifests: &["CMakeLists.txt", "meson.build"],
        sources: &[".c", ".cc", ".cpp"],
    },
    Framework { name: "Deno", manifests: &["deno.json", "deno.jsonc"], sources: &["_test.ts", "_test.js"] },
    Framework { name: "Zig", manifests: &["build.zig"], sources: &[".zig"] },
    Framework { name: "Dune", manifests: &["dune-project"], sources: &[".ml"] },
    Framework { name: "Julia", manifests: &["Project.toml"], sources: &[".jl"] },
    Framework { name: "R", manifests: &["DESCRIPTION"], sources: &[".R", ".r"] },
    Framework { name: "Lua", manifests: &[".rockspec", ".busted"], sources: &[".lua"] },
    Framework { name: "Crystal", manifests: &["shard.yml"], sources: &["_spec.cr"] },
    Framework { name: "Gleam", manifests: &["gleam.toml"], sources: &["_test.gleam"] },
    Framework { name: "Nim", manifests: &[".nimble"], sources: &[".nim"] },
];

/// The root and framework of each such project. A build's subprojects count as part of it.
pub(crate) fn find(tree: &Tree) -> Vec<(&str, &'static str)> {
    let mut manifests: Vec<_> = tree
        .candidates()
        .filter_map(|(dir, name)| Some((dir, FRAMEWORKS.iter().find(|known| ends(name, known.manifests))?)))
        .collect();
    manifests.sort_by_key(|&(dir, _)| dir);
    let mut found: Vec<(&str, &str)> = Vec::new();
    for (dir, framework) in manifests {
        let inner = found.iter().any(|&(outer, name)| name == framework.name && is_within(dir, outer));
        let is_test = |file: &String| ends(file, framework.sources) && looks_like_test(&file[dir.len()..]);
        if !inner
            && (framework.name != "Leiningen" || is_leiningens(tree, dir))
            // Beside a `package.json`, its test script has them.
            && (framework.name != "ClojureScript" || !tree.has(&join(dir, "package.json")))
            && tree.under(dir).iter().any(is_test)
        {
            found.push((dir, framework.name));
        }
    }
    found
}

/// `project.clj` is a common name for a source file too, and with a `deps.edn` the `clojure` runner has the project.
fn is_leiningens(tree: &Tree, dir: &str) -> bool {
    let dir = tree.root().join(dir);
    let manifest = std::fs::read_to_string(dir.join("project.clj")).unwrap_or_default();
    manifest.contains("(defproject") && !dir.join("deps.edn").exists()
}

fn ends(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

fn looks_like_test(path: &str) -> bool {
    let mut words = path.split(['/', '.', '_', '-']);
    !path.contains("fixtures/")
        && !path.contains("testdata/")
        && words
            .any(|word| matches!(word, "test" | "tests" | "spec") || ends(word, &["Test", "Tests", "Spec"]))
}

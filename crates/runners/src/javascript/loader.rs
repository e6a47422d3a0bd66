//! The TypeScript loader that a script names. muster's transpiler and type check take its place where they
//! can do all that it would.

use super::files::normalize;
use super::prepare::Steps;
use super::tsconfig::Tsconfig;
use super::{Framework, configs, coverage};
use camino::Utf8PathBuf;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

/// These read a command line, JSON, YAML or code. ts-mocha checks types only when asked to.
static CHECKING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"ts-node/(?:register|esm)|(?:^|\s)ts-node(?:-esm)?\s|\s--type-check\b").expect("it is valid")
});
static LENIENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i:transpile[-_]?only|log[-_]error|ignore[-_]diagnostics)|\s(?:-T|--swc)\s")
        .expect("it is valid")
});
static PROJECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?:TS_NODE_PROJECT|TSX_TSCONFIG_PATH)["'\s=\]]+(?:[\w.]+\(__dirname,\s*["'])?([^\s"';]+)|\s(?:-p|-P|--project)[ =](\S+\.json)"#,
    )
    .expect("it is valid")
});

/// Compiler options that muster's transpiler has no need of.
const MOOT: [&str; 5] = ["module", "moduleResolution", "types", "lib", "noUnusedLocals"];

#[derive(Default)]
pub struct Loader {
    /// The tsconfig that it is told to use for every file.
    pub project: Option<Utf8PathBuf>,
    /// The tsconfig by which ts-node checks each file that it loads, whatever that includes.
    pub checks_by: Option<Tsconfig>,
    /// Whether it is `ts-node/register` and emits what muster cannot, so that it must be loaded.
    pub stays: bool,
}

impl Loader {
    pub fn of(steps: &Steps, framework: Framework) -> Self {
        let Some(invocation) = steps.invocation(framework) else { return Self::default() };
        let mut text = invocation.line.clone();
        text.extend(coverage::preloads(&steps.dir, &steps.package, invocation));
        if framework == Framework::Mocha {
            text.extend(configs::MOCHA.texts(&steps.dir, &steps.package, &invocation.args));
        }
        // Most scripts name no loader, and need not pay for the regexes.
        if !["ts-node", "ts-mocha", "TSX_"].iter().any(|name| text.contains(name)) {
            return Self::default();
        }
        let named =
            PROJECT.captures(&text).map(|found| normalize(&steps.dir.join(found.extract::<1>().1[0])));
        let nearest =
            || steps.dir.ancestors().map(|dir| dir.join("tsconfig.json")).find(|path| path.is_file());
        let Some(config) = named.clone().or_else(nearest).and_then(|path| Tsconfig::read(&path)) else {
            return Self::default();
        };
        let tables = || config.chain.iter().map(|(_, json)| &json["ts-node"]);
        let is_lenient = |table: &Value| {
            ["transpileOnly", "swc", "logError"].iter().any(|key| table[key] == true)
                || table["ignoreDiagnostics"].is_array()
        };
        let checks = CHECKING.is_match(&text) && !LENIENT.is_match(&text) && !tables().any(is_lenient);
        let given = invocation.env.iter().filter_map(|word| match word.assignment()? {
            ("TS_NODE_COMPILER_OPTIONS", json) => serde_json::from_str::<Value>(json).ok(),
            _ => None,
        });
        let overrides = tables().map(|table| table["compilerOptions"].clone()).chain(given).any(|options| {
            options.as_object().is_some_and(|options| options.keys().any(|key| !MOOT.contains(&key.as_str())))
        });
        let stays = text.contains("ts-node/register")
            && (overrides || config.targets_es5() || (checks && config.emits_from_types()));
        Self { project: named, checks_by: (checks && !stays).then_some(config), stays }
    }
}

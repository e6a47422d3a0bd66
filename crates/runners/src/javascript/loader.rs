//! ts-node checks the types of each file that it loads, whatever the tsconfig includes. muster's transpiler
//! takes its place, so the type check must cover those files.

use crate::javascript::files::normalize;
use crate::javascript::prepare::Steps;
use crate::javascript::tsconfig::Tsconfig;
use crate::javascript::{Framework, configs};
use regex::Regex;
use std::sync::LazyLock;

/// These read a command line, JSON, YAML or code. ts-mocha checks only when asked to.
static USED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"ts-node/(?:register|esm)|(?:^|\s)ts-node(?:-esm)?\s|\s--type-check\b").expect("it is valid")
});
static LENIENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i:transpile[-_]?only|log[-_]error|ignore[-_]diagnostics)|\s(?:-T|--swc)\s")
        .expect("it is valid")
});
static PROJECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"TS_NODE_PROJECT["'\s=\]]+([^\s"';]+)|\s(?:-p|-P|--project)[ =](\S+\.json)"#)
        .expect("it is valid")
});

/// The tsconfig by which the script's ts-node would check a framework's files, if it would.
pub fn checks_by(steps: &Steps, framework: Framework) -> Option<Tsconfig> {
    let invocation = steps.invocation(framework)?;
    let mut text = invocation.line.clone();
    if framework == Framework::Mocha {
        text.extend(configs::MOCHA.texts(&steps.dir, &steps.package, &invocation.args));
    }
    if !USED.is_match(&text) || LENIENT.is_match(&text) {
        return None;
    }
    let path = match PROJECT.captures(&text) {
        Some(found) => normalize(&steps.dir.join(found.extract::<1>().1[0])),
        None => steps.dir.ancestors().map(|dir| dir.join("tsconfig.json")).find(|path| path.is_file())?,
    };
    let is_lenient = |config: &Tsconfig| {
        config.chain.iter().map(|(_, json)| &json["ts-node"]).any(|own| {
            ["transpileOnly", "swc", "logError"].iter().any(|key| own[key] == true)
                || own["ignoreDiagnostics"].is_array()
        })
    };
    Tsconfig::read(&path).filter(|config| !is_lenient(config))
}

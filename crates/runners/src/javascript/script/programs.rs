//! What muster knows of the programs that test scripts call.

use super::{Framework, Scripts, Word};

/// They judge a package and make nothing that a test could need.
const CHECKERS: &str = "attw biome bundlesize codecov coveralls cspell depcheck dprint dtslint eclint \
    editorconfig-checker eslint installed-check jscs jshint knip markdownlint markdownlint-cli2 oxfmt oxlint \
    prettier publint semistandard size-limit standard standardx stylelint svelte-check ts-standard tsd tslint \
    tstyche type-coverage xo";

/// What c8 and nyc may start. Their own flags are too many to tell where those end.
const COVERED: &str =
    "npx cross-env node tsx ts-node npm yarn pnpm mocha _mocha ts-mocha jest vitest ava tap tape uvu borp";

/// A program's name, without its folder and extension.
pub fn program_name(word: &Word) -> &str {
    camino::Utf8Path::new(&word.text).file_stem().unwrap_or_default()
}

fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

pub(super) fn texts(words: &[Word]) -> Vec<&str> {
    words.iter().map(|word| word.text.as_str()).collect()
}

pub(super) fn framework_named(program: &Word) -> Option<Framework> {
    let installed = !program.text.contains('/') || program.text.contains("node_modules/");
    match program_name(program) {
        "mocha" | "_mocha" | "ts-mocha" => Some(Framework::Mocha),
        "vitest" => Some(Framework::Vitest),
        "jest" => Some(Framework::Jest),
        _ => None,
    }
    .filter(|_| installed)
}

/// ts-mocha is mocha with ts-node. Gives the arguments that it hands on.
pub(super) fn behind_ts_mocha(args: &[Word]) -> Vec<Word> {
    let (mut args, mut handed) = (args.iter(), Vec::new());
    while let Some(word) = args.next() {
        match word.text.as_str() {
            "-p" | "--project" => drop(args.next()),
            "--paths" | "--type-check" => {}
            _ => handed.push(word.clone()),
        }
    }
    handed
}

/// Whether a command only judges the package.
pub(super) fn is_checker(words: &[Word]) -> bool {
    let Some((program, args)) = words.split_first() else { return false };
    // A pipe is all one word.
    let piped = program.raw.split_whitespace().next().filter(|_| program.text.is_empty());
    let name = piped.unwrap_or_else(|| program_name(program));
    match (name, &texts(args)[..]) {
        ("tsc" | "tsgo" | "vue-tsc", args) => args.iter().any(|arg| arg.eq_ignore_ascii_case("--noEmit")),
        ("npm" | "pnpm" | "yarn", ["audit", ..])
        | ("gts", ["check" | "lint", ..])
        | ("flow", [] | ["check"]) => true,
        _ => is_among(name, CHECKERS) || reads_coverage(words),
    }
}

/// Whether a script or task says by its name that it is a linter's.
pub(super) fn is_named_as_lint(script: &str) -> bool {
    script.split([':', '-', '_']).any(|part| matches!(part, "lint" | "eslint" | "prettier"))
}

pub fn reads_coverage(words: &[Word]) -> bool {
    matches!(
        texts(words)[..],
        ["c8" | "nyc", "report" | "check-coverage", ..] | ["codecov" | "coveralls", ..]
    )
}

/// Takes off assignments and the programs that only start another. Gives the rest, and the coverage tool.
pub(super) fn unwrap<'w>(
    mut words: &'w [Word],
    env: &mut Vec<Word>,
    scripts: &Scripts,
) -> (&'w [Word], &'w [Word]) {
    let mut coverage = &words[..0];
    loop {
        let texts = texts(words);
        let is_program = |name: &str| {
            !scripts.contains_key(name)
                && (name == "tsc" || is_among(name, COVERED) || is_among(name, CHECKERS))
        };
        let length = match texts[..] {
            [_, _, ..] if words[0].assignment().is_some() => {
                env.push(words[0].clone());
                1
            }
            ["npm" | "pnpm" | "yarn", "exec", "--", _, ..] => 3,
            ["npm" | "pnpm" | "yarn", "exec", _, ..] | ["npx", "--no-install" | "--no" | "-y", _, ..] => 2,
            ["cross-env" | "env" | "npx" | "exec", next, ..] if !next.starts_with('-') => 1,
            ["yarn" | "pnpm", "run", name, ..] if is_program(name) => 2,
            ["yarn" | "pnpm", name, ..] if is_program(name) => 1,
            ["c8" | "nyc", ..] => {
                let starts = |word: &Word| {
                    is_among(&word.text, COVERED)
                        || (word.text.contains("node_modules/") && is_among(program_name(word), COVERED))
                };
                let Some(inner) = words.iter().position(starts) else { break };
                coverage = &words[..inner];
                inner
            }
            _ => break,
        };
        words = &words[length..];
    }
    (words, coverage)
}

/// Whether a command runs the `test` script of packages in the workspace.
pub(super) fn delegates(texts: &[&str]) -> bool {
    let has = |words: &[&str]| {
        texts.iter().any(|text| text.split('=').next().is_some_and(|it| words.contains(&it)))
    };
    let elsewhere = match texts.first().copied() {
        Some("npm") => has(&["--workspaces", "-ws", "--ws", "--workspace", "-w"]),
        Some("pnpm") => has(&["-r", "--recursive", "recursive", "--filter", "-F"]),
        Some("yarn") => has(&["workspaces", "workspace"]),
        Some("turbo") => true,
        Some("lerna") => !has(&["lint", "build", "typecheck"]),
        _ => false,
    };
    elsewhere && texts.contains(&"test") && !has(&["exec"])
}

/// The tasks besides `test` that a command of Turborepo names.
pub(super) fn other_tasks<'t>(texts: &[&'t str]) -> Vec<&'t str> {
    let tasks = texts.iter().skip(1).take_while(|text| !text.starts_with('-'));
    tasks.copied().filter(|task| !matches!(*task, "run" | "test")).collect()
}

/// The scripts that `run-s`, `run-p` or `npm-run-all` would run to their ends, in order.
pub(super) fn listed_scripts<'s>(args: &[&str], scripts: &'s Scripts) -> Option<Vec<&'s str>> {
    let harmless = "-c -l -n -p -s --aggregate-output --continue-on-error --parallel --print-label --print-name \
        --sequential --serial --silent";
    let mut names = Vec::new();
    for arg in args.iter().filter(|arg| !is_among(arg, harmless)) {
        // In a pattern, `:` is what `/` is to a path.
        let glob = globset::GlobBuilder::new(&arg.replace(':', "/")).literal_separator(true).build().ok()?;
        let (glob, known) = (glob.compile_matcher(), names.len());
        names.extend(scripts.keys().map(String::as_str).filter(|name| glob.is_match(name.replace(':', "/"))));
        if names.len() == known {
            return None;
        }
    }
    Some(names)
}

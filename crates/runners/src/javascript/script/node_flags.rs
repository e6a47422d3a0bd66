//! Node's own command line.

use super::Word;
use serde::Serialize;

/// The flags that may be followed by their value as a word of its own.
const WITH_VALUE: &str = "-r --require --import --loader --experimental-loader -C --conditions --env-file \
    --env-file-if-exists --disable-warning --unhandled-rejections --title --tsconfig --dns-result-order \
    --experimental-default-type --experimental-config-file --icu-data-dir --localstorage-file --run \
    --test-reporter --test-reporter-destination --test-name-pattern --test-skip-pattern --test-concurrency \
    --test-timeout --test-shard --test-isolation --experimental-test-isolation --test-global-setup \
    --test-rerun-failures --test-random-seed --test-coverage-include --test-coverage-exclude \
    --test-coverage-lines --test-coverage-branches --test-coverage-functions --watch-path";

/// The packages whose work muster's own transpiler does.
const TYPESCRIPT_LOADERS: [&str; 10] = [
    "tsx",
    "ts-node",
    "tsimp",
    "esbuild-register",
    "@esbuild-kit/esm-loader",
    "@esbuild-kit/cjs-loader",
    "@swc-node/register",
    "@oxc-node/core",
    "sucrase/register",
    "tsconfig-paths/register",
];

/// Node's flags, sorted by who acts on them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct NodeFlags {
    /// For the worker's command line.
    #[serde(skip)]
    pub passed: Vec<String>,
    /// Loaded before each file: `--require`, then `--import`.
    pub requires: Vec<String>,
    pub imports: Vec<String>,
    /// What a test sees as `process.execArgv`, and so hands to its children.
    pub visible: Vec<String>,
    /// `NODE_OPTIONS`, where the worker is started without it, and puts it back for the tests' children.
    pub node_options: Option<String>,
    pub force_exit: bool,
    /// A TypeScript loader was named.
    pub loader: bool,
    /// One that `--require` names is loaded like any other module.
    #[serde(skip)]
    pub keeps_loader: bool,
    #[serde(skip)]
    pub conditions: Vec<String>,
    /// `--test-concurrency=1`.
    #[serde(skip)]
    pub serial: bool,
    /// Hooks of the user's own, which may keep state.
    #[serde(skip)]
    pub hooked: bool,
    /// `--test-timeout`, in milliseconds.
    pub timeout: Option<f64>,
    /// Flags that shape only the output of Node's own runner.
    #[serde(skip)]
    pub reporting: Vec<String>,
    /// A flag that only Node's own runner can honour.
    #[serde(skip)]
    pub foreign: Option<String>,
}

fn takes_value(flag: &str) -> bool {
    WITH_VALUE.split_whitespace().any(|known| known == flag)
}

impl NodeFlags {
    /// The flags, and what follows them.
    pub fn split(words: &[Word]) -> (&[Word], &[Word]) {
        let mut at = 0;
        while let Some(flag) = words.get(at).filter(|word| word.text.starts_with('-')) {
            at += 1 + usize::from(takes_value(&flag.text));
        }
        words.split_at(at.min(words.len()))
    }

    pub fn is_typescript_loader(module: &str) -> bool {
        let module = module.rsplit("node_modules/").next().unwrap_or(module);
        TYPESCRIPT_LOADERS.iter().any(|name| muster_files::is_within(module, name))
    }

    pub fn add(&mut self, flags: &[String]) {
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None if takes_value(flag) => (flag.as_str(), flags.next().map(String::as_str)),
                None => (flag.as_str(), None),
            };
            let long = match name {
                "-r" => "--require",
                "-C" => "--conditions",
                name => name,
            };
            self.take(long, value);
        }
    }

    fn take(&mut self, name: &str, value: Option<&str>) {
        let flag = value.map_or(name.to_owned(), |value| format!("{name}={value}"));
        let value = value.unwrap_or_default();
        if name.starts_with("--") && !name.starts_with("--test") && !name.starts_with("--watch") {
            self.visible.push(flag.clone());
        }
        match name {
            "--require" | "--import" | "--loader" | "--experimental-loader"
                if Self::is_typescript_loader(value) =>
            {
                self.loader = true;
                self.requires.extend((self.keeps_loader && name == "--require").then(|| value.into()));
            }
            "tsx" | "ts-node" => {
                self.loader = true;
                self.visible
                    .push(if name == "tsx" { "--import=tsx" } else { "--require=ts-node/register" }.into());
            }
            "--require" => self.requires.push(value.into()),
            "--import" => self.imports.push(value.into()),
            "--test-force-exit" => self.force_exit = true,
            "--test-concurrency" => self.serial = value == "1",
            "--test-timeout" => self.timeout = value.parse().ok().filter(|&limit| limit > 0.0),
            "--test-reporter-destination" if !matches!(value, "stdout" | "stderr") => {
                self.reporting.push(flag)
            }
            "--test-isolation" | "--experimental-test-isolation" if value == "process" => {}
            "--test-isolation"
            | "--experimental-test-isolation"
            | "--test-global-setup"
            | "--test-shard"
            | "--test-rerun-failures"
            | "--experimental-config-file"
            | "--frozen-intrinsics"
            | "--permission"
            | "--experimental-permission"
            | "--tsconfig" => self.foreign = Some(flag),
            "--"
            | "--test"
            | "--test-reporter"
            | "--test-reporter-destination"
            | "--experimental-test-coverage"
            | "--watch"
            | "--watch-path" => {}
            _ if name.starts_with("--test-coverage-") => {}
            // muster's transpiler does this on every version of Node.
            "--experimental-strip-types" | "--experimental-transform-types" => {}
            _ => {
                self.hooked |= matches!(name, "--loader" | "--experimental-loader");
                self.conditions.extend((name == "--conditions").then(|| value.to_owned()));
                self.passed.push(flag);
            }
        }
    }
}

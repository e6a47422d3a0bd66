//! What a package's `test` script does: its steps, and the frameworks that it starts.

mod node_flags;
mod shell;

pub use node_flags::NodeFlags;
pub use shell::{Word, join};

use std::collections::BTreeMap;

/// How deep scripts may call each other before that counts as a loop.
const DEEPEST: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Node,
    Mocha,
    Vitest,
    Jest,
}

impl Framework {
    /// The name of its runner, and of its package where it has one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Mocha => "mocha",
            Self::Vitest => "vitest",
            Self::Jest => "jest",
        }
    }
}

/// One command of the script.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// A shell line that runs it with its variables.
    pub line: String,
    /// The program and its arguments, without wrappers such as `npx`.
    pub words: Vec<Word>,
}

/// A command that starts a framework. Its words are not yet expanded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub framework: Framework,
    /// Assignments.
    pub env: Vec<Word>,
    /// What Node itself is given, where the framework is started by way of `node`.
    pub node_flags: Vec<Word>,
    /// What follows the framework's name. For node:test, all that follows `node`.
    pub args: Vec<Word>,
    /// The coverage tool that it runs under: c8 or nyc, with its arguments.
    pub coverage: Vec<Word>,
    /// The whole command.
    pub line: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestScript {
    /// What precedes the last framework, `pretest` included.
    pub before: Vec<Step>,
    /// At most one for each framework.
    pub invocations: Vec<Invocation>,
    pub after: Vec<Step>,
    /// It runs the test scripts of the packages inside this one.
    pub delegates: bool,
}

impl TestScript {
    /// None where there is no `test` script. One that starts no known framework and does not delegate
    /// can only be run as a whole. `is_node_test` tells whether a file uses node:test.
    pub fn read(scripts: &BTreeMap<String, String>, is_node_test: &dyn Fn(&str) -> bool) -> Option<Self> {
        scripts.get("test").filter(|line| !line.trim().is_empty() && !line.contains("no test specified"))?;
        let mut reader = Reader { scripts, is_node_test, script: Self::default() };
        Some(reader.call("test", &[], &[], 0).map(|()| reader.script).unwrap_or_default())
    }

    pub fn invocation(&self, framework: Framework) -> Option<&Invocation> {
        self.invocations.iter().find(|invocation| invocation.framework == framework)
    }

    pub fn is_opaque(&self) -> bool {
        self.invocations.is_empty() && !self.delegates
    }
}

struct Reader<'a> {
    scripts: &'a BTreeMap<String, String>,
    is_node_test: &'a dyn Fn(&str) -> bool,
    script: TestScript,
}

impl Reader<'_> {
    /// Reads a script with its `pre` and `post` scripts, as npm runs it.
    fn call(&mut self, name: &str, env: &[Word], extra: &[Word], depth: usize) -> Option<()> {
        let parts = [(format!("pre{name}"), &[][..]), (name.into(), extra), (format!("post{name}"), &[])];
        for (name, extra) in parts {
            if let Some(line) = self.scripts.get(&name) {
                self.line(&format!("{line} {}", join(extra)), env.to_vec(), depth)?;
            }
        }
        (depth < DEEPEST).then_some(())
    }

    fn line(&mut self, line: &str, mut env: Vec<Word>, depth: usize) -> Option<()> {
        // These change the shell for the commands that follow.
        let is_stateful = |words: &Vec<Word>| {
            ["cd", "pushd", ".", "source", "set", "unset", "ulimit", "umask", "exit", "if", "for", "{", "!"]
                .contains(&words[0].text.as_str())
        };
        let commands = shell::commands(line).filter(|commands| !commands.iter().any(is_stateful));
        let Some(commands) = commands.filter(|_| depth < DEEPEST) else {
            self.script.after.push(Step { line: exporting(&env, line.trim()), words: vec![] });
            return (depth < DEEPEST).then_some(());
        };
        for words in commands {
            if words[0].text == "export" {
                env.extend(words.into_iter().filter(|word| word.assignment().is_some()));
            } else {
                self.command(&words, &env, depth)?;
            }
        }
        Some(())
    }

    fn command(&mut self, whole: &[Word], inherited: &[Word], depth: usize) -> Option<()> {
        let line = exporting(inherited, &join(whole));
        let mut env = inherited.to_vec();
        let (words, coverage) = unwrap(whole, &mut env, self.scripts);
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        if delegates(&texts) {
            self.reach_tests();
            self.script.delegates = true;
            return Some(());
        }
        if let Some((names, extra)) = self.called(&texts) {
            let known = self.script.invocations.len();
            let extra = &words[words.len() - extra..];
            names.iter().try_for_each(|name| self.call(name, &env, extra, depth + 1))?;
            for inner in self.script.invocations.iter_mut().skip(known).filter(|_| !coverage.is_empty()) {
                (inner.coverage, inner.line) = (coverage.to_vec(), line.clone());
            }
            return Some(());
        }
        let step = Step { line: line.clone(), words: words.to_vec() };
        let Some((framework, node_flags, args)) = self.framework(words) else {
            self.script.after.push(step);
            return Some(());
        };
        let (node_flags, args, coverage) = (node_flags.to_vec(), args.to_vec(), coverage.to_vec());
        self.add(Invocation { framework, env, node_flags, args, coverage, line }, step);
        Some(())
    }

    fn reach_tests(&mut self) {
        self.script.before.append(&mut self.script.after);
    }

    /// A second use of a framework joins the first where only its files differ, and else stays a step.
    fn add(&mut self, new: Invocation, step: Step) {
        let Some(first) = self.script.invocations.iter_mut().find(|first| first.framework == new.framework)
        else {
            self.reach_tests();
            return self.script.invocations.push(new);
        };
        let (old_parts, new_parts) = (NodeFlags::split(&first.args), NodeFlags::split(&new.args));
        let alike = first.env == new.env && first.coverage == new.coverage && old_parts.0 == new_parts.0;
        let named = !old_parts.1.is_empty() && !new_parts.1.is_empty();
        if new.framework == Framework::Node && alike && named && self.script.after.is_empty() {
            first.args.extend_from_slice(new_parts.1);
        } else {
            self.script.after.push(step);
        }
    }

    /// The scripts of this package that a command runs, and how many of its last words it hands on.
    fn called<'t>(&self, texts: &[&'t str]) -> Option<(Vec<&'t str>, usize)> {
        let quiet = |word: &&str| matches!(*word, "-s" | "--silent" | "--if-present" | "-q" | "--quiet");
        let end = texts.iter().position(|word| *word == "--").unwrap_or(texts.len());
        let own: Vec<_> = texts[..end].iter().copied().filter(|word| !quiet(word)).collect();
        let handed = texts.len().saturating_sub(end + 1);
        let (names, extra) = match own[..] {
            ["npm", "run" | "run-script", name] | ["node", "--run", name] => (vec![name], handed),
            ["yarn" | "pnpm" | "bun", "run", name, ref rest @ ..]
            | ["yarn" | "pnpm", name, ref rest @ ..]
                if rest.is_empty() || end == texts.len() =>
            {
                (vec![name], handed + rest.len())
            }
            ["run-s" | "npm-run-all", ref names @ ..] => (names.to_vec(), 0),
            _ => return None,
        };
        names.iter().all(|name| self.scripts.contains_key(*name)).then_some((names, extra))
    }

    /// The framework that a command starts, Node's flags, and the framework's arguments.
    fn framework<'w>(&self, words: &'w [Word]) -> Option<(Framework, &'w [Word], &'w [Word])> {
        let (program, args) = words.split_first()?;
        if !matches!(program_name(program), "node" | "tsx" | "ts-node") {
            return Some((framework_named(program)?, &[], args));
        }
        let (flags, rest) = NodeFlags::split(args);
        let is_test_file = matches!(rest, [file] if (self.is_node_test)(&file.text));
        if flags.iter().any(|flag| flag.text == "--test") || is_test_file {
            let mut known = NodeFlags::default();
            known.add(&flags.iter().map(|flag| flag.text.clone()).collect::<Vec<_>>());
            if known.foreign.is_some() {
                return None;
            }
            // `tsx` is Node with a loader.
            let loader = if program_name(program) == "node" { &[] } else { &words[..1] };
            return Some((Framework::Node, loader, args));
        }
        let (script, args) =
            rest.split_first().filter(|(script, _)| script.text.contains("node_modules/"))?;
        Some((framework_named(script)?, flags, args))
    }
}

fn exporting(env: &[Word], line: &str) -> String {
    if env.is_empty() { line.into() } else { format!("export {}; {line}", join(env)) }
}

/// A program's name, without its folder and extension.
pub fn program_name(word: &Word) -> &str {
    camino::Utf8Path::new(&word.text).file_stem().unwrap_or_default()
}

fn framework_named(program: &Word) -> Option<Framework> {
    let installed = !program.text.contains('/') || program.text.contains("node_modules/");
    match program_name(program) {
        "mocha" | "_mocha" => Some(Framework::Mocha),
        "vitest" => Some(Framework::Vitest),
        "jest" => Some(Framework::Jest),
        _ => None,
    }
    .filter(|_| installed)
}

/// Takes off assignments and the programs that only start another. Gives the rest, and the coverage tool.
fn unwrap<'w>(
    mut words: &'w [Word],
    env: &mut Vec<Word>,
    scripts: &BTreeMap<String, String>,
) -> (&'w [Word], &'w [Word]) {
    let mut coverage = &words[..0];
    loop {
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        let length = match texts[..] {
            [_, _, ..] if words[0].assignment().is_some() => {
                env.push(words[0].clone());
                1
            }
            ["npm" | "pnpm" | "yarn", "exec", "--", _, ..] => 3,
            ["npm" | "pnpm" | "yarn", "exec", _, ..] | ["npx", "--no-install" | "--no" | "-y", _, ..] => 2,
            ["cross-env" | "env" | "npx" | "exec", next, ..] if !next.starts_with('-') => 1,
            ["yarn" | "pnpm", "tsc" | "mocha" | "vitest" | "jest", ..] if !scripts.contains_key(texts[1]) => {
                1
            }
            ["c8" | "nyc", ..] => {
                let starts = ["npx", "cross-env", "node", "tsx", "mocha", "_mocha", "npm", "yarn", "pnpm"];
                let Some(inner) = texts.iter().position(|text| starts.contains(text)) else { break };
                coverage = &words[..inner];
                inner
            }
            _ => break,
        };
        words = &words[length..];
    }
    (words, coverage)
}

/// Whether a command runs the `test` script of every package in the workspace.
fn delegates(texts: &[&str]) -> bool {
    let has = |words: &[&str]| texts.iter().any(|text| words.contains(text));
    let everywhere = match texts.first().copied() {
        Some("npm") => has(&["--workspaces", "-ws", "--ws"]),
        Some("pnpm") => has(&["-r", "--recursive", "recursive"]),
        Some("yarn") => has(&["workspaces"]),
        Some("turbo" | "lerna") => true,
        _ => false,
    };
    everywhere && has(&["test"]) && !has(&["lint", "build", "typecheck"])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(scripts: &[(&str, &str)]) -> TestScript {
        let scripts = scripts.iter().map(|&(name, line)| (name.into(), line.into())).collect();
        TestScript::read(&scripts, &|file| file == "suite.js").unwrap()
    }

    fn lines(steps: &[Step]) -> Vec<&str> {
        steps.iter().map(|step| step.line.as_str()).collect()
    }

    #[test]
    fn no_part_is_dropped() {
        let script = read(&[
            ("pretest", "rm -rf dist; make"),
            ("test", "npm run -s lint && A=1 npm run unit -- -b && tsd"),
            ("lint", "eslint ."),
            ("preunit", "gen"),
            ("unit", "cross-env B='x y' c8 --all npx mocha 'a/*.js'"),
            ("posttest", "clean"),
        ]);
        assert_eq!(lines(&script.before), ["rm -rf dist; make", "eslint .", "export A=1; gen"]);
        assert_eq!(lines(&script.after), ["tsd", "clean"]);
        let [only] = &script.invocations[..] else { panic!("{script:?}") };
        assert_eq!((join(&only.env), join(&only.coverage)), ("A=1 B='x y'".into(), "c8 --all".into()));
    }

    #[test]
    fn frameworks_are_found_behind_node() {
        let script = read(&[("test", "node --experimental-vm-modules node_modules/jest/bin/jest.js -i")]);
        let jest = script.invocation(Framework::Jest).unwrap();
        assert_eq!(
            (join(&jest.node_flags), join(&jest.args)),
            ("--experimental-vm-modules".into(), "-i".into())
        );
        assert!(read(&[("test", "node suite.js")]).invocation(Framework::Node).is_some());
        assert!(read(&[("test", "node other.js")]).is_opaque());
    }

    #[test]
    fn a_second_use_joins_the_first_only_when_it_is_alike() {
        let script = read(&[("test", "node --test a && node --test b && X=1 node --test c")]);
        assert_eq!(join(&script.invocations[0].args), "--test a b");
        assert_eq!(lines(&script.after), ["X=1 node --test c"]);
    }

    #[test]
    fn what_cannot_be_taken_apart_runs_whole() {
        for line in ["cd a && mocha", "mocha || true", "mocha | tee log", "npm run test", "ava"] {
            assert!(read(&[("test", line)]).is_opaque(), "{line}");
        }
        assert!(read(&[("test", "npm test --workspaces")]).delegates);
    }
}

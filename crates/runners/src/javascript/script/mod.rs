//! What a package's `test` script does: its steps, and the frameworks that it starts.

mod node_flags;
mod programs;
mod shell;

pub use node_flags::NodeFlags;
pub use programs::{program_name, reads_coverage};
pub use shell::{Word, join};

use super::Framework;
use programs::{framework_named, is_named_as_lint, texts};

/// A manifest's `scripts`, in their order.
pub type Scripts = serde_json::Map<String, serde_json::Value>;

/// How deep scripts may call each other before that counts as a loop.
const DEEPEST: usize = 12;

/// What the reader must ask of the package's files.
pub struct Lookup<'a> {
    /// Whether a file declares node:test tests of its own.
    pub is_node_test: &'a dyn Fn(&str) -> bool,
    /// Whether muster can drive the installed version.
    pub drives: &'a dyn Fn(Framework) -> bool,
}

/// One command of the script.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// A shell line that runs it with its variables.
    pub line: String,
    /// The program and its arguments, without wrappers such as `npx`.
    pub words: Vec<Word>,
    /// The line without the coverage tool that it runs under, if any.
    pub uncovered: Option<String>,
    /// It judges the package as a whole, as a linter does, and no test needs it.
    pub check: bool,
}

impl Step {
    pub fn of(line: String) -> Self {
        Self { line, ..Self::default() }
    }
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
    /// It does so through Turborepo, whose config can name tasks that come first.
    pub turbo: bool,
}

impl TestScript {
    /// None where there is no `test` script. One that starts no known framework and does not delegate
    /// can only be run as a whole.
    pub fn read(scripts: &Scripts, lookup: &Lookup) -> Option<Self> {
        let line = scripts.get("test")?.as_str();
        line.filter(|line| !line.trim().is_empty() && !line.contains("no test specified"))?;
        let mut reader = Reader { scripts, lookup, linting: false, script: Self::default() };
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
    scripts: &'a Scripts,
    lookup: &'a Lookup<'a>,
    /// Whether the script at hand is named as a linter's.
    linting: bool,
    script: TestScript,
}

impl<'a> Reader<'a> {
    /// Reads a script with its `pre` and `post` scripts, as npm runs it.
    fn call(&mut self, name: &str, env: &[Word], extra: &[Word], depth: usize) -> Option<()> {
        let parts = [(format!("pre{name}"), &[][..]), (name.into(), extra), (format!("post{name}"), &[])];
        for (name, extra) in parts {
            if let Some(line) = self.scripts.get(&name).and_then(|line| line.as_str()) {
                let outer = std::mem::replace(&mut self.linting, is_named_as_lint(&name));
                self.line(&format!("{line} {}", join(extra)), env.to_vec(), depth)?;
                self.linting = outer;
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
            self.script.after.push(Step { check: self.linting, ..Step::of(exporting(&env, line.trim())) });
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
        let (words, coverage) = programs::unwrap(whole, &mut env, self.scripts);
        let texts = texts(words);
        if programs::delegates(&texts) {
            if texts[0] == "turbo" {
                self.script.turbo = true;
                self.script.after.extend(programs::other_tasks(&texts).into_iter().map(|task| {
                    let line = exporting(&env, &format!("turbo run {task}"));
                    Step { check: is_named_as_lint(task), ..Step::of(line) }
                }));
            }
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
        let step = Step {
            line: line.clone(),
            words: words.to_vec(),
            uncovered: (!coverage.is_empty()).then(|| exporting(&env, &join(words))),
            // A linter's script may build first.
            check: programs::is_checker(words) || (self.linting && !line.contains("build")),
        };
        match self.framework(words).filter(|(framework, ..)| (self.lookup.drives)(*framework)) {
            Some((framework, node_flags, args)) => {
                let coverage = coverage.to_vec();
                self.add(Invocation { framework, env, node_flags, args, coverage, line }, step);
            }
            None => self.script.after.push(step),
        }
        Some(())
    }

    fn reach_tests(&mut self) {
        self.script.before.append(&mut self.script.after);
    }

    /// A second use of a framework joins the first where only its files differ, and else is a check.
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
            self.script.after.push(Step { check: true, ..step });
        }
    }

    /// The scripts of this package that a command runs, and how many of its last words it hands on.
    fn called<'t>(&self, texts: &[&'t str]) -> Option<(Vec<&'t str>, usize)>
    where
        'a: 't,
    {
        let quiet = |word: &&str| matches!(*word, "-s" | "--silent" | "--if-present" | "-q" | "--quiet");
        let end = texts.iter().position(|word| *word == "--").unwrap_or(texts.len());
        let own: Vec<_> = texts[..end].iter().copied().filter(|word| !quiet(word)).collect();
        let handed = texts.len().saturating_sub(end + 1);
        let (names, extra) = match own[..] {
            ["npm", "run" | "run-script", name] | ["node", "--run", name] => (vec![name], handed),
            ["pnpm", "run", pattern]
                if pattern.len() > 2 && pattern.starts_with('/') && pattern.ends_with('/') =>
            {
                let pattern = regex::Regex::new(&pattern[1..pattern.len() - 1]).ok()?;
                (
                    self.scripts.keys().map(String::as_str).filter(|name| pattern.is_match(name)).collect(),
                    handed,
                )
            }
            ["yarn" | "pnpm" | "bun", "run", name, ref rest @ ..]
            | ["yarn" | "pnpm", name, ref rest @ ..]
                if rest.is_empty() || end == texts.len() =>
            {
                (vec![name], handed + rest.len())
            }
            ["run-s" | "run-p" | "npm-run-all", ref args @ ..] if handed == 0 => {
                (programs::listed_scripts(args, self.scripts)?, 0)
            }
            _ => return None,
        };
        names.iter().all(|name| self.scripts.contains_key(*name)).then_some((names, extra))
    }

    /// The framework that a command starts, Node's flags, and the framework's arguments.
    fn framework(&self, words: &[Word]) -> Option<(Framework, Vec<Word>, Vec<Word>)> {
        let (program, args) = words.split_first()?;
        match (program_name(program), args.first().map(|word| word.text.as_str())) {
            ("node" | "tsx" | "ts-node", _) => {}
            ("vitest", Some("bench" | "list")) => return None,
            ("ts-mocha", _) => {
                return Some((
                    Framework::Mocha,
                    vec![Word::literal("ts-node")],
                    programs::behind_ts_mocha(args),
                ));
            }
            _ => return Some((framework_named(program)?, vec![], args.to_vec())),
        }
        // `tsx` is Node with a loader.
        let name = program_name(program);
        let loader = Vec::from_iter((name != "node").then(|| Word::literal(name)));
        let (flags, rest) = NodeFlags::split(args);
        let is_test_file = matches!(rest, [file] if (self.lookup.is_node_test)(&file.text));
        if flags.iter().any(|flag| flag.text == "--test") || is_test_file {
            let mut known = NodeFlags::default();
            known.add(&flags.iter().map(|flag| flag.text.clone()).collect::<Vec<_>>());
            let is_extended = |word: &Word| ["!(", "+(", "*("].iter().any(|it| word.text.contains(it));
            if known.foreign.is_some() || rest.iter().any(is_extended) {
                return None;
            }
            return Some((Framework::Node, loader, args.to_vec()));
        }
        let (script, args) =
            rest.split_first().filter(|(script, _)| script.text.contains("node_modules/"))?;
        Some((framework_named(script)?, [&loader, flags].concat(), args.to_vec()))
    }
}

fn exporting(env: &[Word], line: &str) -> String {
    if env.is_empty() { line.into() } else { format!("export {}; {line}", join(env)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(scripts: &[(&str, &str)]) -> TestScript {
        let scripts = scripts.iter().map(|&(name, line)| (name.into(), line.into())).collect();
        TestScript::read(&scripts, &Lookup { is_node_test: &|file| file == "suite.js", drives: &|_| true })
            .unwrap()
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
    fn what_only_judges_is_a_check() {
        let script = read(&[
            ("test", "run-s -n gen 'test:*' && nyc check-coverage && rm -r tmp"),
            ("gen", "make"),
            ("test:style", "standard | snazzy"),
            ("test:lint", "npm run gen && ./own.sh"),
            ("test:unit", "nyc ts-mocha -p a.json --paths a.ts"),
            ("test:unit:watch", "mocha -w"),
            ("test:types", "yarn tsc --noEmit --strict"),
        ]);
        let checks = |steps: &[Step]| steps.iter().map(|step| step.check).collect::<Vec<_>>();
        assert_eq!(lines(&script.before), ["make", "standard | snazzy", "make", "./own.sh"]);
        assert_eq!(checks(&script.before), [false, true, false, true]);
        assert_eq!(checks(&script.after), [true, true, false]);
        assert_eq!(join(&script.invocation(Framework::Mocha).unwrap().args), "a.ts");
    }

    #[test]
    fn pnpm_picks_scripts_by_a_regex() {
        let script =
            read(&[("test", r#"pnpm run "/^test:.*/""#), ("test:a", "eslint ."), ("test:b", "vitest")]);
        assert_eq!((lines(&script.before), script.invocations.len()), (vec!["eslint ."], 1));
    }

    #[test]
    fn turborepos_other_tasks_are_steps() {
        let script = read(&[("test", "turbo run build test --parallel")]);
        assert!(script.delegates && script.turbo);
        assert_eq!(lines(&script.before), ["turbo run build"]);
    }

    #[test]
    fn what_cannot_be_taken_apart_runs_whole() {
        for line in [
            "cd a && mocha",
            "mocha || true",
            "mocha | tee log",
            "npm run test",
            "ava",
            "run-p -r test",
            "node --test '!(a).js'",
        ] {
            assert!(read(&[("test", line)]).is_opaque(), "{line}");
        }
        assert!(read(&[("test", "npm test --workspaces")]).delegates);
    }
}

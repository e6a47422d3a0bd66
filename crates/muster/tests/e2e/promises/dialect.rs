//! The same few tests, written for each runner.

use crate::sandbox::{Sandbox, tool};

/// What a test does.
#[derive(Clone, Copy)]
pub enum Deed<'a> {
    Pass,
    Fail,
    Exit,
    Abort,
    Spin,
    /// Runs a shell line with the test's own streams, and fails if that does.
    Shell(&'a str),
    /// Does the deed only if this function of [`Dialect::add_library`] gives false, as a mutant makes it.
    Unless(&'a str, &'a Deed<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Pytest,
    Unittest,
    Django,
    Cargo,
    Go,
    Node,
    Mocha,
    Vitest,
    Jest,
    Clojure,
    Script,
    Command,
}

use Dialect::*;

impl Dialect {
    /// A project with one file of tests. Their names must be in alphabetical order, which is then every
    /// framework's own.
    pub fn project(self, tests: &[(&str, Deed)]) -> Sandbox {
        let project = Sandbox::new(&[]);
        let script = |script: &str| {
            project.write("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#))
        };
        self.write(&project, tests, "");
        match self {
            Pytest => project.link(".venv", tool("python/plain")),
            Unittest => project.write("muster.toml", "[test]\nrunner = 'unittest'\n"),
            Django => {
                project.link(".venv", tool("python/plugins"));
                project.write("test_settings.py", "SECRET_KEY = 'none'");
            }
            Clojure => project.write("deps.edn", "{}"),
            Script => project.write("muster.toml", "[scripts]\ndir = 'test'\nindependent = true\n[test]\n"),
            Command => project.write(
                "muster.toml",
                "[runners.own]\ncommand = 'sh test.sh $LISTOPT $IDLIST'\nlist-option = '--list'\nformat = 'subunit-v1'\n\
                 [test]\nrunner = 'own'\n",
            ),
            Cargo => project
                .write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n[lib]\ndoctest = false"),
            Go => project.write("go.mod", "module shop\n\ngo 1.22\n"),
            Node => script("node --test"),
            Mocha => script("mocha"),
            Vitest => script("vitest run --globals"),
            Jest => script("jest"),
        }
        match self {
            Mocha => project.link("node_modules", tool("node/old/node_modules")),
            Vitest => project.link("node_modules", tool("frameworks/vitest3/node_modules")),
            Jest => project.link("node_modules", tool("frameworks/jest30/node_modules")),
            _ => {}
        }
        project
    }

    /// Writes the tests, with `tail` at the end of [`Self::file`].
    pub fn write(self, project: &Sandbox, tests: &[(&str, Deed)], tail: &str) {
        for test in tests.iter().filter(|_| self == Script) {
            project.write(&self.id(test.0), &self.source(&[*test]));
        }
        project.write(self.file(), &(self.source(if self == Script { &tests[..1] } else { tests }) + tail));
    }

    /// Adds source whose first two functions, `calm` and `patient`, give true. Returns its file.
    pub fn add_library(self, project: &Sandbox) -> &'static str {
        let (file, head, function) = match self {
            Pytest | Unittest | Django => ("cart.py", "", "def NAME(): return True\n"),
            Cargo => ("src/cart.rs", "", "pub fn NAME() -> bool { true }\n"),
            Go => ("cart.go", "package shop; ", "func NAME() bool { return true }\n"),
            Node | Mocha | Vitest | Jest => ("cart.js", "", "exports.NAME = function () { return true };\n"),
            Clojure | Script | Command => unreachable!("muster mutates none of these"),
        };
        project.write(
            file,
            &(head.to_owned() + &["calm", "patient"].map(|name| function.replace("NAME", name)).concat()),
        );
        if self == Cargo {
            project.write(self.file(), &format!("pub mod cart;\n{}", project.read(self.file())));
        }
        file
    }

    pub fn file(self) -> &'static str {
        match self {
            Clojure => "test/shop_test.clj",
            Script => "test/a.js",
            Command => "test.sh",
            Pytest | Unittest | Django => "test_shop.py",
            Cargo => "src/lib.rs",
            Go => "shop_test.go",
            Node | Mocha | Vitest | Jest => "test/shop.test.js",
        }
    }

    pub fn id(self, name: &str) -> String {
        match self {
            Pytest => format!("test_shop.py::test_{name}"),
            Unittest | Django => format!("test_shop.py::Shop::test_{name}"),
            Clojure => format!("shop-test::{name}"),
            Script => format!("test/{name}.js"),
            Command => name.to_owned(),
            Cargo => format!("shop::lib::{name}"),
            Go => format!("shop::Test_{name}"),
            Node | Mocha | Vitest | Jest => format!("test/shop.test.js::{name}"),
        }
    }

    pub fn source(self, tests: &[(&str, Deed)]) -> String {
        let python = "import os, subprocess, unittest\n";
        let head = match self {
            Pytest => python.to_owned(),
            Unittest => format!("{python}class Shop(unittest.TestCase):\n"),
            Django => format!("{python}import django.test\nclass Shop(django.test.SimpleTestCase):\n"),
            Clojure => "(ns shop-test (:use clojure.test))\n".to_owned(),
            Cargo | Script | Command => String::new(),
            Go => r#"package shop
                import ("os"; "os/exec"; "syscall"; "testing")
                var _, _ = syscall.Kill, os.Exit
                func shell(line string) error {
                    command := exec.Command("sh", "-c", line)
                    command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
                    return command.Run()
                }
                "#
            .to_owned(),
            Node => "const { it } = require('node:test');\n".to_owned(),
            Mocha | Vitest | Jest => String::new(),
        };
        let source = tests.iter().fold(head, |source, &(name, deed)| source + &self.test(name, deed));
        if self != Command {
            return source;
        }
        let names = tests.iter().map(|test| test.0).collect::<Vec<_>>().join(" ");
        format!(
            "{source}[ \"$1\" = --list ] && exec printf '%s\\n' {names}\n\
             [ $# = 0 ] && set {names}\n\
             for name; do echo test: $name; test_$name >&2 && echo success: $name || echo failure: $name; done\n"
        )
    }

    fn body(self, deed: Deed) -> String {
        // In the order of `Deed`. Passing and failing are equally long, so an edit can keep the file's size.
        let bodies = match self {
            Clojure => [
                "(is (= 1 1))",
                "(is (= 1 2))",
                "(System/exit 0)",
                "(.halt (Runtime/getRuntime) 134)",
                "(loop [] (recur))",
                r#"(is (zero? (.waitFor (.start (.inheritIO (ProcessBuilder. ["sh" "-c" LINE]))))))"#,
            ],
            // A script cannot exit, so it has its worker killed.
            Script => [
                "assert.equal(1, 1)",
                "assert.equal(1, 2)",
                "await exec('sh', ['-c', 'kill -TERM $PPID; sleep 100'])",
                "await exec('sh', ['-c', 'kill -KILL $PPID; sleep 100'])",
                "for (;;) {}",
                "const ran = await exec('sh', ['-c', LINE], { check: false }); console.log(ran.stdout); assert.equal(ran.code, 0)",
            ],
            Command => {
                ["[ 1 = 1 ]", "[ 1 = 2 ]", "exit 0", "kill -KILL $$", "while :; do :; done", "sh -c LINE"]
            }
            Pytest | Unittest | Django => [
                "assert 1 == 1",
                "assert 1 == 2",
                "os._exit(0)",
                "os.abort()",
                "while True: pass",
                "assert subprocess.call(LINE, shell=True) == 0",
            ],
            Cargo => [
                "assert_eq!(1, 1)",
                "assert_eq!(1, 2)",
                "std::process::exit(0)",
                "std::process::abort()",
                "loop {}",
                r#"assert!(std::process::Command::new("sh").args(["-c", LINE]).status().unwrap().success())"#,
            ],
            Go => [
                "if 1 != 1.0 { t.Error() }",
                "if 1 != 2.0 { t.Error() }",
                "os.Exit(0)",
                "syscall.Kill(os.Getpid(), syscall.SIGKILL); select {}",
                "for {}",
                "if shell(LINE) != nil { t.Error() }",
            ],
            Node | Mocha | Vitest | Jest => [
                "require('assert').equal(1, 1)",
                "require('assert').equal(1, 2)",
                "process.exit(0)",
                "process.kill(process.pid, 'SIGKILL'); for (;;) {}",
                "for (;;) {}",
                "require('assert').equal(require('child_process').spawnSync(LINE, { shell: true, stdio: 'inherit' }).status, 0)",
            ],
        };
        match deed {
            Deed::Pass => bodies[0].into(),
            Deed::Fail => bodies[1].into(),
            Deed::Exit => bodies[2].into(),
            Deed::Abort => bodies[3].into(),
            Deed::Spin => bodies[4].into(),
            Deed::Shell(line) if self == Command => {
                bodies[5].replace("LINE", &format!("'{}'", line.replace('\'', r"'\''")))
            }
            Deed::Shell(line) => bodies[5].replace("LINE", &format!("{line:?}")),
            Deed::Unless(function, deed) => {
                let body = self.body(*deed);
                match self {
                    Pytest | Unittest | Django => format!("if not __import__('cart').{function}(): {body}"),
                    Cargo => format!("if !cart::{function}() {{ {body} }}"),
                    Go => format!("if !{function}() {{ {body} }}"),
                    _ => format!("if (!require('../cart.js').{function}()) {{ {body} }}"),
                }
            }
        }
    }

    fn test(self, name: &str, deed: Deed) -> String {
        let body = self.body(deed);
        match self {
            Clojure => format!("(deftest {name} {body})\n"),
            Script => format!("{body}\n"),
            Command => format!("test_{name}() {{ {body}; }}\n"),
            Pytest => format!("def test_{name}():\n    {body}\n"),
            Unittest | Django => format!("    def test_{name}(self):\n        {body}\n"),
            Cargo => format!("#[test]\nfn {name}() {{ {body} }}\n"),
            Go => format!("func Test_{name}(t *testing.T) {{ {body} }}\n"),
            Mocha => format!("it('{name}', () => {{ {body} }}).timeout(0);\n"),
            Vitest | Jest => format!("it('{name}', () => {{ {body} }}, 600000);\n"),
            Node => format!("it('{name}', () => {{ {body} }});\n"),
        }
    }
}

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
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Pytest,
    Unittest,
    Cargo,
    Go,
    Node,
    Mocha,
    Vitest,
    Jest,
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
        project.write(self.file(), &self.source(tests));
        match self {
            Pytest => project.link(".venv", tool("python/plain")),
            Unittest => project.write("muster.toml", "[test]\nrunner = 'unittest'\n"),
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

    pub fn file(self) -> &'static str {
        match self {
            Pytest | Unittest => "test_shop.py",
            Cargo => "src/lib.rs",
            Go => "shop_test.go",
            Node | Mocha | Vitest | Jest => "test/shop.test.js",
        }
    }

    pub fn id(self, name: &str) -> String {
        match self {
            Pytest => format!("test_shop.py::test_{name}"),
            Unittest => format!("test_shop.py::Shop::test_{name}"),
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
            Cargo => String::new(),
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
        tests.iter().fold(head, |source, &(name, deed)| source + &self.test(name, deed))
    }

    fn test(self, name: &str, deed: Deed) -> String {
        let line = if let Deed::Shell(line) = deed { format!("{line:?}") } else { String::new() };
        // In the order of `Deed`. Passing and failing are equally long, so an edit can keep the file's size.
        let bodies = match self {
            Pytest | Unittest => [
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
        let at = match deed {
            Deed::Pass => 0,
            Deed::Fail => 1,
            Deed::Exit => 2,
            Deed::Abort => 3,
            Deed::Spin => 4,
            Deed::Shell(_) => 5,
        };
        let body = bodies[at].replace("LINE", &line);
        match self {
            Pytest => format!("def test_{name}():\n    {body}\n"),
            Unittest => format!("    def test_{name}(self):\n        {body}\n"),
            Cargo => format!("#[test]\nfn {name}() {{ {body} }}\n"),
            Go => format!("func Test_{name}(t *testing.T) {{ {body} }}\n"),
            Mocha => format!("it('{name}', () => {{ {body} }}).timeout(0);\n"),
            Vitest | Jest => format!("it('{name}', () => {{ {body} }}, 600000);\n"),
            Node => format!("it('{name}', () => {{ {body} }});\n"),
        }
    }
}

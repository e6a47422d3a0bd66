use super::project;
use crate::sandbox::{Ran, Sandbox, signal, tool};
use std::io::Write;
use std::process::Stdio;

const OUTCOMES: &str = "
    import pytest, sys, tempfile

    @pytest.fixture
    def broken(): raise OSError('no disk')

    @pytest.fixture
    def leaky():
        yield
        raise OSError('left open')

    def test_passes(capfd):
        print('seen')
        assert capfd.readouterr().out == 'seen\\n' and tempfile.tempdir

    def test_fails():
        print('to stdout')
        print('to stderr', file=sys.stderr)
        assert [1, 2] == [1, 3]

    def test_raises(): {}['key']
    def test_setup(broken): pass
    def test_teardown(leaky): pass
    def test_skips(): pytest.skip('not today')

    @pytest.mark.xfail
    def test_expected(): assert False

    @pytest.mark.xfail(strict=True)
    def test_strict(): pass

    class TestCart:
        @pytest.mark.parametrize('name', ['a::b', 'c'])
        def test_named(self, name): pass
    ";

#[test]
fn outcomes_are_pytests_on_every_supported_version() {
    for (environment, jobs) in [("plain", "1"), ("oldest", "2"), ("newest", "2")] {
        let absent = "import pytest\npytest.importorskip('absent')\n";
        let files = [("t/test_a.py", OUTCOMES), ("t/test_b.py", "import absent\n"), ("t/test_c.py", absent)];
        let ran = project(environment, &files).json(&["-j", jobs]).code(1).results(&[
            ("t/test_a.py::test_passes", "passed"),
            ("t/test_a.py::test_fails", "assertion"),
            ("t/test_a.py::test_raises", "error"),
            ("t/test_a.py::test_setup", "setup"),
            ("t/test_a.py::test_teardown", "setup"),
            ("t/test_a.py::test_skips", "skipped"),
            ("t/test_a.py::test_expected", "xfail"),
            ("t/test_a.py::test_strict", "assertion"),
            ("t/test_a.py::TestCart::test_named[a::b]", "passed"),
            ("t/test_a.py::TestCart::test_named[c]", "passed"),
            ("t/test_b.py", "error"),
            ("t/test_c.py", "skipped"),
        ]);
        assert!(ran.text("t/test_a.py::test_fails", "message").contains("At index 1 diff: 2 != 3"), "{ran}");
        assert_eq!(ran.text("t/test_a.py::test_fails", "output"), "to stdout\nto stderr\n");
        assert_eq!(ran.test("t/test_a.py::test_fails")["location"]["line"], 18, "{ran}");
    }
}

#[test]
fn a_failed_subtest_is_named_in_its_test() {
    let case = "
        import unittest
        class T(unittest.TestCase):
            def test_each(self):
                for n in (1, 2, 3):
                    with self.subTest(n=n): self.assertNotEqual(n, 2)
        ";
    let ran = project("plain", &[("pytest.ini", ""), ("test_a.py", case)]).json(&[]).code(1);
    ran.results(&[("test_a.py::T::test_each", "assertion")]).says("(n=2)").omits("(n=3)");
}

#[test]
fn marks_are_tags_and_arguments_go_to_pytest() {
    let tests = "
        import pytest
        @pytest.mark.slow
        def test_a(): pass
        def test_b():
            '''
            >>> 1
            1
            '''
        ";
    let sandbox = project("plain", &[("test_a.py", tests)]);
    sandbox.json(&["run", "--tag", "slow"]).results(&[("test_a.py::test_a", "passed")]);
    let doctests = ["--", "--doctest-modules", "-k", "test_b"];
    assert_eq!(sandbox.json(&[&["run"], &doctests[..]].concat()).code(0).ids().len(), 2);
    sandbox
        .json(&[&["run", "--no-doctests"], &doctests[..]].concat())
        .results(&[("test_a.py::test_b", "passed")]);
    sandbox.muster(&["run", "--", "--no-such-flag"]).code(2).says("unrecognized arguments: --no-such-flag");
}

#[test]
fn an_asked_order_holds_within_a_file_and_fixtures_follow_it() {
    let tests = "
        import pytest
        @pytest.fixture(scope='session', autouse=True)
        def once(): open('log', 'a').write('session\\n')
        class TestZ:
            def test_b(self): pass
            def test_a(self): pass
        class TestA:
            def test_c(self): pass
        ";
    let sandbox = project("plain", &[("test_a.py", tests), ("test_b.py", "def test_d(): pass")]);
    let ids = sandbox.json(&["run", "-j1", "--order", "alphabetical"]).code(0).ids();
    let expected = ["a.py::TestA::test_c", "a.py::TestZ::test_a", "a.py::TestZ::test_b", "b.py::test_d"];
    assert_eq!(ids, expected.map(|id| format!("test_{id}")));
    assert_eq!(sandbox.read("log"), "session\n");
}

#[test]
fn a_session_fixture_that_fails_to_end_fails_the_run() {
    let conftest = "
        import pytest
        @pytest.fixture(scope='session', autouse=True)
        def server():
            yield
            raise OSError('still listening')
        ";
    let test = "def test_a(): pass";
    let sandbox = project("plain", &[("conftest.py", conftest), ("test_a.py", test), ("test_b.py", test)]);
    for jobs in ["1", "2"] {
        sandbox.json(&["-j", jobs]).code(1).says("still listening");
    }
}

#[test]
fn what_ends_the_session_or_the_process_fails_alone() {
    let exits = "import pytest\ndef test_a(): pytest.exit('done', returncode=0)\ndef test_b(): pass\n";
    let sandbox = project("plain", &[("test_a.py", "import os\nos._exit(0)\n"), ("test_b.py", exits)]);
    let expected = [("test_a.py", "crash"), ("test_b.py::test_a", "crash"), ("test_b.py::test_b", "passed")];
    sandbox.json(&[]).code(1).results(&expected);
    sandbox.write("conftest.py", "import absent\n");
    sandbox.json(&[]).code(1).results(&[("root::pytest", "error")]).says("No module named 'absent'");
    sandbox.write("conftest.py", "");
    sandbox.json(&["run", "--failing"]).code(1).results(&expected);
}

#[test]
fn an_interrupt_ends_fixtures_and_the_session() {
    let conftest = "
        import pytest
        @pytest.fixture(scope='session', autouse=True)
        def server():
            yield
            open('log', 'a').write('fixture ')
        def HOOK(): open('log', 'a').write('session ')
        ";
    let test = "import time\ndef test_a():\n    open('started', 'w').write('\\n')\n    time.sleep(600)\n";
    // A fork has no session of its own, so with the hook each process has one, as under xdist.
    for (jobs, hook, endings) in [
        ("1", "pytest_unconfigure", &["fixture session "][..]),
        ("2", "pytest_unconfigure", &["fixture session ", "fixture session session "]),
        ("2", "no_hook", &["fixture "]),
    ] {
        let sandbox =
            project("plain", &[("conftest.py", &conftest.replace("HOOK", hook)), ("test_a.py", test)]);
        let child = sandbox.spawn(&["-j", jobs]);
        sandbox.await_line("started");
        signal(&child, rustix::process::Signal::INT);
        Ran::from(child.wait_with_output().unwrap()).code(130);
        let log = sandbox.read("log");
        assert!(endings.contains(&log.as_str()), "-j {jobs} with {hook}: {log}");
    }
}

#[test]
fn a_leaked_thread_is_named_and_holds_nothing_up() {
    let test = "import threading\ndef test_a(): threading.Timer(600, print).start()\n";
    project("plain", &[("test_a.py", test)]).muster(&[]).code(0).says("test_a.py left the thread");
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen() {
    let files = [("cart.py", "N = 1\n"), ("test_a.py", "import cart\ndef test_a(): assert cart.N == 1\n")];
    let sandbox = project("newest", &files);
    let disguise = |path: &str| {
        let modified = sandbox.path(path).metadata().unwrap().modified().unwrap();
        sandbox.edit(path, "1", "2");
        std::fs::File::open(sandbox.path(path)).unwrap().set_modified(modified).unwrap();
    };
    sandbox.muster(&[]).code(0);
    disguise("cart.py");
    sandbox.muster(&[]).code(1);
    disguise("test_a.py");
    sandbox.muster(&[]).code(0);
}

#[test]
fn the_interpreter_is_the_setting_then_dot_venv_then_the_active_one() {
    let test = "import pytest\ndef test_a(): open('version', 'w').write(pytest.__version__[0])\n";
    let sandbox = Sandbox::new(&[("test_a.py", test)]).env("VIRTUAL_ENV", tool("python/oldest"));
    let version = || {
        sandbox.muster(&[]).code(0);
        sandbox.read("version")
    };
    assert_eq!(version(), "7");
    sandbox.link(".venv", tool("python/newest"));
    assert_eq!(version(), "8");
    let choose = |python| sandbox.write("muster.toml", &format!("test.python = {:?}", tool(python)));
    choose("python/plain/bin/python");
    assert_eq!(version(), "9");
    choose("python/3.9/bin/python");
    sandbox.muster(&[]).code(3).says("-m pip install pytest");
}

#[test]
fn a_project_inside_another_runs_once() {
    let files = [
        ("pyproject.toml", "[tool.pytest.ini_options]"),
        ("test_a.py", "def test_a(): pass"),
        ("inner/pyproject.toml", "[project]\nname = 'inner'"),
        ("inner/test_b.py", "import os\ndef test_b(): assert os.path.exists('test_b.py')"),
    ];
    let expected = [("test_a.py::test_a", "passed"), ("inner/test_b.py::test_b", "passed")];
    project("plain", &files).json(&[]).code(0).results(&expected);
}

#[test]
fn a_breakpoint_gets_the_terminal_under_debug() {
    let test = "def test_a():\n    total = 6 * 7\n    breakpoint()\n    print('went on')\n";
    let sandbox = project("plain", &[("test_a.py", test)]);
    let mut command = sandbox.command(&["run", "--debug"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"p total + 1\ncontinue\n").unwrap();
    Ran::from(child.wait_with_output().unwrap()).code(0).says("43").says("went on");
    sandbox.edit("test_a.py", "breakpoint()", "pass");
    sandbox.muster(&["run", "--no-capture"]).code(0).says("went on");
}

#[test]
fn the_main_module_is_pytests() {
    let test = "import __main__\ndef test_a(): assert __main__.__spec__.name == 'pytest.__main__'";
    project("plain", &[("test_a.py", test)]).muster(&[]).code(0);
}

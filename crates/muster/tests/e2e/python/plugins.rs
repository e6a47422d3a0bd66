use super::{MEETING, notes, project};
use crate::sandbox::Ran;

#[test]
fn coverage_is_that_of_all_workers_and_its_threshold_counts() {
    let cart = "def a():\n    return 1\ndef b():\n    return 2\ndef c():\n    return 3\n";
    let test = |name| format!("import cart, meeting\ndef test_it(): meeting.meet(cart.{name}())\n");
    let config = "[pytest]\naddopts = -n auto --cov=cart --cov-fail-under=80 --junitxml=out.xml\n";
    let files = [
        MEETING,
        ("pytest.ini", config),
        ("cart.py", cart),
        ("test_a.py", &test("a")),
        ("test_b.py", &test("b")),
    ];
    let sandbox = project("plugins", &files);
    sandbox.muster(&["-j2"]).code(0).says("Total coverage: 83.33%");
    assert_eq!(notes(&sandbox), ["1", "2"]);
    assert_eq!(sandbox.read("out.xml").matches("<testcase ").count(), 2);
    sandbox.muster(&["list"]).code(0);

    // A thread keeps the workers from being forks.
    sandbox.write(
        "conftest.py",
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()",
    );
    let ran =
        sandbox.json(&["run", "-j2", "--", "--cov-fail-under=90"]).code(1).says("Total coverage: 83.33%");
    ran.results(&[
        ("test_a.py::test_it", "passed"),
        ("test_b.py::test_it", "passed"),
        ("root::pytest", "error"),
    ]);
}

#[test]
fn a_hook_at_the_sessions_end_sees_what_the_tests_left() {
    let hooks = [
        "def pytest_sessionfinish(session):\n if LEAKS: session.exitstatus = 1",
        "def check():\n if LEAKS: raise SystemExit(1)\ndef pytest_unconfigure(): check()",
        "def check():\n assert not LEAKS\ndef pytest_configure(config): config.add_cleanup(check)",
    ];
    let leaks = "import conftest, meeting, os\n\
                 def test_it():\n    meeting.meet()\n    conftest.LEAKS += [1] * int(os.environ['MUSTER_SLOT'])\n";
    for hook in hooks {
        let conftest = format!("LEAKS = []\n{hook}");
        let files = [MEETING, ("conftest.py", &conftest), ("test_a.py", leaks), ("test_b.py", leaks)];
        let sandbox = project("plain", &files);
        sandbox.muster(&["-j2"]).code(1).says("root::pytest");
        sandbox.muster(&["-j1"]).code(0);
    }
}

#[test]
fn a_clean_up_that_a_test_adds_runs_in_its_fork() {
    let test = "import meeting\n\
                def test_it(pytestconfig):\n    meeting.meet()\n    pytestconfig.add_cleanup(lambda: 1 / 0)\n";
    let sandbox = project("plain", &[MEETING, ("pytest.ini", ""), ("test_a.py", test), ("test_b.py", test)]);
    sandbox.muster(&["-j2"]).code(1).says("root::pytest").says("ZeroDivisionError");
}

#[test]
fn a_projects_own_loop_runs_the_tests() {
    let twice = "
        def pytest_runtestloop(session):
            for item in [item for item in session.items if 'slow' not in item.name] * 2:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
                item._initrequest()
            return True
        ";
    let tests = "
        runs = []
        def test_steady(): pass
        def test_once():
            runs.append(1)
            assert len(runs) == 1
        ";
    for environment in ["oldest", "plain"] {
        let files =
            [("conftest.py", twice), ("test_a.py", tests), ("test_b.py", "def test_slow(): assert 0")];
        let sandbox = project(environment, &files);
        let ran = sandbox.json(&["run", "-j2", "test_a.py"]).code(1);
        ran.results(&[("test_a.py::test_steady", "passed"), ("test_a.py::test_once", "assertion")]);
        let ran = sandbox.json(&["run", "-j2", "test_a.py::test_steady", "test_b.py"]).code(0);
        ran.results(&[("test_a.py::test_steady", "passed"), ("test_b.py::test_slow", "skipped")]);

        for objection in ["raise RuntimeError('no database')", "session.testsfailed += 1"] {
            sandbox.write("conftest.py", &format!("def pytest_runtestloop(session): {objection}"));
            sandbox.muster(&["run", "test_a.py"]).code(1).says("root::pytest");
        }
        sandbox.write("conftest.py", "def pytest_runtestloop(): pass");
        sandbox.muster(&["run", "test_a.py"]).code(0).says("2 passed");
    }
}

#[test]
fn a_thread_that_fails_as_the_session_ends_fails_the_run() {
    let tests = "
        import pytest, threading
        @pytest.fixture(scope='session')
        def server():
            yield
            thread = threading.Thread(target=lambda: 1 / 0)
            thread.start()
            thread.join()
        def test_a(server): pass
        def test_b(): pass
        ";
    let sandbox =
        project("plain", &[("pytest.ini", "[pytest]\nfilterwarnings = error"), ("test_a.py", tests)]);
    sandbox.muster(&["-j2"]).code(1).says("ZeroDivisionError");
}

#[test]
fn a_test_is_not_skipped_because_what_it_depends_on_ran_elsewhere() {
    let first = "import pytest\nran = []\n@pytest.mark.dependency(name='a')\ndef test_it(): ran.append(1)";
    let second = "import pytest, test_a\n@pytest.mark.dependency(depends=['a'], scope='session')\n\
                  def test_it(): assert test_a.ran";
    let sandbox = project("others", &[("test_a.py", first), ("test_b.py", second)]);
    sandbox.json(&["-j2"]).results(&[("test_a.py::test_it", "passed"), ("test_b.py::test_it", "passed")]);
    sandbox.json(&["run", "test_b.py::test_it"]).results(&[("test_b.py::test_it", "assertion")]);
}

#[test]
fn snapshots_count_as_unused_only_when_all_tests_ran() {
    let tests = "def test_a(snapshot): assert snapshot == 1\ndef test_b(snapshot): assert snapshot == 2\n";
    let sandbox = project("others", &[("test_a.py", tests), ("test_b.py", tests)]);
    let stored = || ["a", "b"].map(|name| sandbox.read(&format!("__snapshots__/test_{name}.ambr")));
    sandbox.muster(&["-j2", "--update-snapshots"]).code(0);
    let all = stored();
    sandbox.muster(&["run", "-j1", "--update-snapshots", "--exclude", "::test_b"]).code(0);
    assert_eq!(stored(), all);
    sandbox.muster(&["-j2"]).code(0);
    sandbox.edit("test_b.py", "def test_b", "def gone");
    sandbox.muster(&["-j2"]).code(1).says("1 snapshot unused");
}

#[test]
fn a_hook_can_read_a_tests_output() {
    let conftest = "
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport():
            report = yield
            if report.when == 'call' and report.capstdout:
                report.outcome, report.longrepr = 'failed', 'tests must be quiet'
            return report
        ";
    let sandbox =
        project("plain", &[("conftest.py", conftest), ("test_a.py", "def test_a(): print('noise')")]);
    assert_eq!(sandbox.json(&["-j2"]).code(1).text("test_a.py::test_a", "output"), "noise\n");
}

#[test]
fn async_tests_run() {
    let tests = "
        import asyncio
        async def test_passes(): await asyncio.sleep(0)
        async def test_fails(): assert await asyncio.sleep(0, False)
        ";
    let sandbox =
        project("plugins", &[("pytest.ini", "[pytest]\nasyncio_mode = auto"), ("test_a.py", tests)]);
    sandbox
        .json(&["-j2"])
        .results(&[("test_a.py::test_passes", "passed"), ("test_a.py::test_fails", "assertion")]);
}

#[test]
fn the_projects_linter_finds_none_of_musters_files() {
    let sandbox = project("others", &[("test_a.py", "import os\n\n\ndef test_a():\n    pass\n")]);
    sandbox.muster(&[]).code(0);
    let linted =
        sandbox.program(".venv/bin/python").args(["-m", "flake8", "--extend-exclude=.venv"]).output();
    Ran::from(linted.unwrap()).says("test_a.py:1:1: F401").omits(".muster");
}

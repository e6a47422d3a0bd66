use super::project;

#[test]
fn outcomes_are_unittests_on_every_supported_version() {
    let cases = r#"
        import doctest, unittest
        import cart

        def load_tests(loader, tests, pattern):
            tests.addTests(doctest.DocTestSuite(cart))
            return tests

        class T(unittest.TestCase):
            def test_passes(self): pass
            def test_fails(self):
                print('before')
                self.assertEqual(1, 2)
            def test_raises(self): {}['key']
            @unittest.skip('not today')
            def test_skips(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            @unittest.expectedFailure
            def test_unexpected(self): pass
            def test_each(self):
                for n in (1, 2, 3):
                    with self.subTest(n=n): self.assertNotEqual(n, 2)

        class Absent(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise unittest.SkipTest('no server')
            def test_a(self): pass
        "#;
    let files = [
        ("cart.py", "def total():\n    '''\n    >>> total()\n    1\n    '''\n    return 1\n"),
        ("tests/test_a.py", cases),
        ("tests/test_b.py", "import absent"),
        ("tests/test_c.py", "import unittest\nraise unittest.SkipTest('elsewhere')"),
    ];
    for (environment, jobs) in [("plain", "2"), ("oldest", "1"), ("newest", "2")] {
        let ran = project(environment, &files).json(&["-j", jobs]).code(1).results(&[
            ("tests/test_a.py::T::test_passes", "passed"),
            ("tests/test_a.py::T::test_fails", "assertion"),
            ("tests/test_a.py::T::test_raises", "error"),
            ("tests/test_a.py::T::test_skips", "skipped"),
            ("tests/test_a.py::T::test_expected", "xfail"),
            ("tests/test_a.py::T::test_unexpected", "assertion"),
            ("tests/test_a.py::T::test_each", "assertion"),
            ("tests/test_a.py::Absent::test_a", "skipped"),
            ("tests/test_a.py::cart.total", "passed"),
            ("tests/test_b.py", "error"),
            ("tests/test_c.py", "skipped"),
        ]);
        assert_eq!(ran.text("tests/test_a.py::T::test_fails", "output"), "before\n");
        ran.says("subtest (n=2)").omits("(n=3)");
    }
}

#[test]
fn a_class_whose_fixture_failed_runs_again() {
    let cases = "
        import os, unittest
        def tearDownModule(): assert os.path.exists('mended')
        class T(unittest.TestCase):
            @classmethod
            def setUpClass(cls): assert os.path.exists('mended')
            def test_a(self): pass
        ";
    let sandbox = project("plain", &[("test_a.py", cases)]);
    let broken = [("test_a.py::T", "setup"), ("test_a.py::T::test_a", "not_run"), ("test_a.py", "setup")];
    sandbox.json(&[]).code(1).results(&broken);
    sandbox.write("mended", "");
    sandbox.json(&["run", "--failing"]).code(0).results(&[("test_a.py::T::test_a", "passed")]);
    sandbox.muster(&["failing"]).code(0);
}

#[test]
fn a_suite_of_the_projects_own_still_wraps_its_tests() {
    let cases = "
        import os, unittest
        class Served(unittest.TestSuite):
            def run(self, result):
                os.environ['SERVER'] = 'up'
                return super().run(result)
        def load_tests(loader, tests, pattern): return Served(tests)
        class T(unittest.TestCase):
            def test_a(self): self.assertIn('SERVER', os.environ)
            def test_b(self): self.fail()
        ";
    let sandbox = project("plain", &[("test_a.py", cases)]);
    sandbox.json(&["run", "test_a.py::T::test_a"]).code(0).results(&[("test_a.py::T::test_a", "passed")]);
    sandbox.json(&["run", "--", "-k", "T.test_b"]).code(1).results(&[("test_a.py::T::test_b", "assertion")]);
}

#[test]
fn discovery_follows_the_projects_own_command() {
    let case = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n";
    let make = ("Makefile", "test:\n\tpython -m unittest discover -s tests -p '*.py'");
    let sandbox = project("plain", &[make, ("tests/test_a.py", case), ("tests/more.py", case)]);
    assert_eq!(sandbox.json(&["list"]).ids(), ["tests/more.py::T::test_a", "tests/test_a.py::T::test_a"]);

    let suite = format!(
        "'>>> 1'\nimport doctest\n{case}def test_suite(): return unittest.TestSuite(\
         [unittest.defaultTestLoader.loadTestsFromName(__name__), doctest.DocTestSuite(__name__)])"
    );
    let sandbox = project("plain", &[("tox.ini", "commands = zope-testrunner"), ("tests.py", &suite)]);
    sandbox.json(&[]).results(&[("tests.py::T::test_a", "passed"), ("tests.py::tests", "assertion")]);
}

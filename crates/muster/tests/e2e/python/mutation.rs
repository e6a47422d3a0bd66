use super::project;
use crate::mutate::{Mutants, consult_oracle};

const CASE: &str = "import unittest, cart\nclass T(unittest.TestCase):\n";

#[test]
fn verdicts_agree_with_plain_edits() {
    let cart = "
        RATE = 2
        def total(prices):
            due = 0
            for price in prices:
                if price < 0: continue
                due += price
            return due * RATE
        ";
    let tests = format!("{CASE}    def test_a(self): self.assertEqual(cart.total([-1, 3]), 6)\n");
    let [judged, checkout] = [(); 2].map(|()| project("oldest", &[("cart.py", cart), ("test_a.py", &tests)]));
    consult_oracle(&judged, &checkout, &[".venv/bin/python", "-m", "unittest"]);
}

#[test]
fn code_that_runs_at_import_is_imported_again() {
    let cart = "SIZES = range(2)\nWIDTH = 6 // 3\nassert WIDTH > 0\n";
    let tests = "
        import cart, pytest
        @pytest.mark.parametrize('size', cart.SIZES)
        def test_small(size): assert size < 2
        ";
    let sandbox = project("plain", &[("cart.py", cart), ("test_a.py", tests)]);
    Mutants::judge(&sandbox, &[]).are(&[("3", "Killed"), ("WIDTH <= 0", "Killed"), ("7", "Survived")]);
}

#[test]
fn shared_fixtures_and_caches_cover_all_their_users() {
    let cart = "
        import functools
        def stock(): return 10
        @functools.cache
        def rate(): return 20
        def unused(): return 30
        ";
    let tests = "
        import cart, pytest
        @pytest.fixture(scope='module')
        def stock(): return cart.stock()
        def test_first(stock): cart.rate()
        def test_second(stock): assert (stock, cart.rate()) == (10, 20)
        ";
    let sandbox = project("newest", &[("cart.py", cart), ("test_a.py", tests)]);
    let mutants =
        Mutants::judge(&sandbox, &[]).are(&[("11", "Killed"), ("21", "Killed"), ("31", "NoCoverage")]);
    assert_eq!(mutants.get("11")["coveredBy"].as_array().unwrap().len(), 2);
}

#[test]
fn a_subprocess_runs_the_mutant_whatever_its_environment() {
    let tests = "
        import os, subprocess, sys, unittest
        class T(unittest.TestCase):
            def test_module(self):
                said = subprocess.check_output([sys.executable, '-c', 'import cart; print(cart.a())'], env={})
                self.assertEqual(said, b'10\\n')
            def test_script(self):
                os.environ.clear()
                self.assertEqual(subprocess.run([sys.executable, 'tool.py']).returncode, 20)
        ";
    let files =
        [("cart.py", "def a(): return 10\n"), ("tool.py", "raise SystemExit(20)\n"), ("test_a.py", tests)];
    let sandbox = project("newest", &files);
    Mutants::judge(&sandbox, &[]).are(&[("11", "Killed"), ("21", "Killed")]);
}

#[test]
fn an_endless_loop_is_counted_out_and_lines_stay_true() {
    let cart = "
        def count(n):
            while n:
                n -= 1
            return n
        def last(): ...
        ";
    let tests = format!(
        "import inspect\n{CASE}    def test_a(self):\n        self.assertEqual(cart.count(3), 0)\n        \
         self.assertEqual(inspect.getsource(cart.last), 'def last(): ...\\n')\n"
    );
    let sandbox = project("plain", &[("src/cart.py", cart), ("test_a.py", &tests)]).env("PYTHONPATH", "src");
    let mutants = Mutants::judge(&sandbox, &[]).are(&[("n += 1", "Timeout"), ("False", "Killed")]);
    assert!(mutants.get("n += 1")["statusReason"].as_str().unwrap().contains("hit limit"));
}

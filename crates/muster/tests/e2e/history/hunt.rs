use super::{ids, shell};
use crate::sandbox::Sandbox;

const VICTIM: &str = "test_state.py::T::test_victim";

/// `test_victim` fails after both `test_2` and `test_5`.
const POLLUTED: &str = "
    import unittest
    seen = set()
    class T(unittest.TestCase):
        def test_victim(self): self.assertFalse({2, 5} <= seen)
    for number in range(8):
        setattr(T, f'test_{number}', lambda self, number=number: seen.add(number))
";

#[test]
fn isolate_finds_the_fewest_culprits_and_stays_out_of_history() {
    let sandbox = Sandbox::new(&[("test_state.py", POLLUTED)]);
    sandbox.muster(&["run", "-j1"]).code(1);
    assert_eq!(
        sandbox.json(&["isolate", VICTIM]).code(0).ids(),
        ["test_state.py::T::test_2", "test_state.py::T::test_5"]
    );
    assert_eq!(sandbox.json(&["stats"]).document()["runs"], 1);
    sandbox.muster(&["isolate", "test_"]).code(2).says("name one");
    sandbox.muster(&["isolate", "nothing"]).code(5);

    sandbox.edit("test_state.py", "{2, 5}", "set()");
    sandbox.muster(&["analyze-isolation", "victim"]).code(1).says("fails alone");
}

#[test]
fn rerun_repeats_the_tests_their_order_and_the_arguments() {
    let sandbox = Sandbox::new(&[("test_state.py", POLLUTED)]);
    let first = sandbox.json(&["run", "-j1", "--order", "shuffle:3", "test_[0-5]", "--", "-b"]).code(0);
    sandbox.muster(&["run", "test_7"]).code(0);
    let again = sandbox.json(&["rerun", "-2"]).code(0);
    assert!(!first.ids().is_sorted());
    assert_eq!(again.ids(), first.ids());
    assert_eq!(again.document()["runner_args"][0], "-b");
}

#[test]
fn stress_tells_flaky_tests_from_broken_ones() {
    let tests = "
        import os, unittest
        class T(unittest.TestCase):
            def test_broken(self): self.fail()
            def test_fine(self): pass
            def test_flaky(self):
                with open('count', 'a') as count: count.write('x')
                self.assertEqual(os.path.getsize('count') % 2, 1)
    ";
    let sandbox = Sandbox::new(&[("test_a.py", tests)]);
    let stress = sandbox.json(&["stress", "-n", "9", "--stop-on-flaky", "-j1"]).code(1).document();
    assert_eq!(
        [ids(&stress["flaky"]), ids(&stress["failing"])],
        [["test_a.py::T::test_flaky"], ["test_a.py::T::test_broken"]]
    );
    assert_eq!((&stress["iterations"], &stress["flaky"][0]["fails_alone"]), (&2.into(), &true.into()));
    sandbox.muster(&["stress", "-n", "2", "fine"]).code(0);
    sandbox.muster(&["run", "fine", "--until-failure", "--max-iterations", "2"]).code(0);
    assert_eq!(sandbox.json(&["stats"]).document()["runs"], 6);
}

const TOTAL: &str = "tests/test_cart.py::T::test_total";

/// A package under `src/` that is installed the way `install` says, as an editable install would be.
fn editable(install: &str) -> Sandbox {
    let test = "import unittest, cart\nclass T(unittest.TestCase):\n    def test_total(self): self.assertEqual(cart.TOTAL, 4)\n";
    let sandbox = Sandbox::new(&[
        ("tests/test_cart.py", test),
        ("code/cart/__init__.py", "TOTAL = 4\n"),
        (".gitignore", ".venv/\n__pycache__/\n"),
    ]);
    shell(
        &sandbox,
        &format!("python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages && {install}"),
    )
    .code(0);
    sandbox
}

fn commit(sandbox: &Sandbox, code: &str) -> String {
    sandbox.write("code/cart/__init__.py", code);
    sandbox.commit()
}

#[test]
fn bisect_tests_each_commits_own_code_and_skips_what_does_not_load() {
    let sandbox = editable(r#"echo "$OLDPWD/code" >cart.pth"#);
    sandbox.commit();
    sandbox.muster(&["run"]).code(0);
    let commits =
        ["TOTAL = 4 ", "TOTAL = (", "TOTAL = 4", "TOTAL = 5", "TOTAL = 6"].map(|code| commit(&sandbox, code));
    sandbox.muster(&["run"]).code(1);
    sandbox.write("code/cart/__init__.py", "TOTAL = 'unsaved work'");
    let state =
        || shell(&sandbox, "git status --porcelain; cat code/cart/*.py; find .git -type f | sort").stdout;
    let before = state();

    assert_eq!(sandbox.json(&["bisect", TOTAL]).code(0).document()["first_bad"], *commits[3]);
    assert_eq!(state(), before);
    assert_eq!(sandbox.json(&["stats"]).document()["runs"], 2);
    sandbox.muster(&["bisect", TOTAL, "--good", "HEAD~1"]).code(2).says("fails at");
    sandbox.muster(&["bisect", TOTAL, "--bad", "HEAD~2"]).code(2).says("does not fail");
    sandbox.muster(&["bisect", TOTAL, "--good", "nonsense"]).code(2).says("not a commit");
}

#[test]
fn bisect_sees_through_an_import_hook_and_admits_doubt() {
    let finder = r#"
import importlib.util, sys
MAPPING = {'cart': '$OLDPWD/code/cart'}
class Finder:
    @staticmethod
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py') if name in MAPPING else None
sys.meta_path.append(Finder)"#;
    let sandbox = editable(&format!(
        r#"echo "{finder}" >__editable___cart_finder.py && echo import __editable___cart_finder >cart.pth"#
    ));
    let commits = ["TOTAL = 4", "TOTAL = (", "TOTAL = 5"].map(|code| commit(&sandbox, code));
    sandbox.muster(&["bisect", TOTAL]).code(2).says("--good");
    let answer = sandbox.json(&["bisect", TOTAL, "--good", &commits[0]]).code(3).document();
    assert_eq!(
        (&answer["first_bad"], &answer["candidates"]),
        (&().into(), &[&*commits[2], &*commits[1]][..].into())
    );
}

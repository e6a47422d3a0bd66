//! The runners whose interpreters come from the worker.

use super::{Server, TOOLCHAINS, same_results, same_verdicts};
use crate::sandbox::{Ran, Sandbox};

#[test]
fn scripts_node_and_unittest_give_the_results_and_verdicts_of_home() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", &format!("{TOOLCHAINS}[scripts]\ndir = 'api'")),
        ("api/1.js", "await exec('touch', ['made'])"),
        ("api/2.js", "readFile('made'); assert.fail()"),
        ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("web/node_modules/two/index.js", "module.exports = 2"),
        ("web/sum.js", "exports.sum = (a, b) => (a > 9 ? 0 : a + b);"),
        (
            "web/sum.test.js",
            "
            const { test } = require('node:test');
            test('adds', () => require('node:assert').equal(require('./sum.js').sum(1, 1), require('two')));
            test('waits', { skip: true }, () => {});
            ",
        ),
        ("py/pyproject.toml", "[project]\nname = 'py'"),
        ("py/src/where.py", "def add(a, b):\n    return a + b if a < 9 else a\n"),
        (
            "py/test_py.py",
            "
            import os, unittest, where
            class Py(unittest.TestCase):
                def test_editable_install(self):
                    self.assertEqual(where.__file__, os.path.abspath('src/where.py'))
                def test_exit(self):
                    os._exit(0)
            ",
        ),
        (".gitignore", "node_modules\n.venv\nmade"),
    ]);
    let install =
        "python3 -m venv --without-pip .venv && echo $PWD/src > $(echo .venv/lib/*/site-packages)/py.pth";
    Ran::from(sandbox.program("sh").args(["-c", &format!("cd py && {install}")]).output().unwrap()).code(0);
    sandbox.commit();
    let server = Server::start(&sandbox, &[]);
    let abroad = same_results(&sandbox, &server, 1, &[]);
    let counts = &abroad.document()["counts"];
    assert_eq!([&counts["passed"], &counts["failed"]], [3, 2], "{abroad}");
    assert!(same_verdicts(&sandbox, &server, "web/sum.js").ends_with(&["Survived".into()]));

    sandbox.edit("py/test_py.py", "os._exit(0)", "self.assertEqual(where.add(2, 3), 5)");
    assert_eq!(same_verdicts(&sandbox, &server, "py/src/where.py"), ["Killed", "Survived"]);
}

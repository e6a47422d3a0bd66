//! History: loading, asking, importing and hunting, and the runner for other tools' configs.

mod command;
mod foreign;
mod hunt;
mod load;
mod queries;
mod upgrade;

use crate::sandbox::{Ran, Sandbox, tool};
use serde_json::Value;

/// Loads a run in which each letter of `failed` and `passed` is a test.
fn load(sandbox: &Sandbox, failed: &str, passed: &str, options: &[&str]) -> Ran {
    let points = failed.chars().map(|id| format!("not ok - {id}\n# broken: {id}\n"));
    let points: String = points.chain(passed.chars().map(|id| format!("ok - {id}\n"))).collect();
    sandbox.write("run.tap", &format!("1..{}\n{points}", failed.len() + passed.len()));
    sandbox.json(&[&["load", "run.tap"], options].concat())
}

fn failing(sandbox: &Sandbox) -> Vec<String> {
    sandbox.json(&["failing"]).ids()
}

fn ids(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|test| test["id"].as_str().unwrap()).collect()
}

/// `test_total` fails until a file named `fixed` exists.
const CART: &str = r#"
    import os, unittest

    class Cart(unittest.TestCase):
        def test_add(self): pass
        def test_total(self): self.assertTrue(os.path.exists("fixed"), "3 != 4")
        @unittest.skip("no database")
        def test_saved(self): pass
"#;

/// A unittest project under a config, where `python` has subunit, testr and stestr.
fn subunit_project(config: &str, text: &str) -> Sandbox {
    Sandbox::new(&[(config, text), ("tests/__init__.py", ""), ("tests/test_cart.py", CART)])
        .with_path(tool("stestr/bin"))
}

const TESTR_CONF: &str = "
    [DEFAULT]
    test_command=${PYTHON:-python} -m subunit.run discover \\
        -t . ./tests $LISTOPT $IDOPTION
    test_id_option=--load-list $IDFILE
    test_list_option=--list
";

#[track_caller]
fn shell(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.program("sh").args(["-c", line]).env("MUSTER", crate::sandbox::MUSTER).output().unwrap().into()
}

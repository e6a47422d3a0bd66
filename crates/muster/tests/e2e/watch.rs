//! `muster watch`, followed through its events.

use crate::promises::Deed::*;
use crate::promises::Dialect;
use crate::sandbox::Sandbox;
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

struct Watching {
    muster: Child,
    events: Receiver<String>,
}

impl Watching {
    fn new(project: &Sandbox) -> Self {
        // One pipe for both streams keeps the prompt in order with the events.
        let (output, input) = std::io::pipe().unwrap();
        let mut command = project.command(&["watch", "--events", "-j1"]);
        command.stdin(Stdio::piped()).stdout(input.try_clone().unwrap()).stderr(input);
        let (muster, (sender, events)) = (command.spawn().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { muster, events }
    }

    /// Each test of the next run that has any, as `name:status`. It waits for the prompt, since a save before
    /// that may count as one in mid-run.
    fn run(&self) -> String {
        let mut tests = Vec::new();
        loop {
            let line = self.events.recv_timeout(Duration::from_secs(120)).expect("a run");
            if line.starts_with("Watching") && !tests.is_empty() {
                return tests.join(" ");
            }
            let Ok(event) = serde_json::from_str::<Value>(&line) else { continue };
            match event["event"].as_str().unwrap() {
                "run_start" => tests.clear(),
                "test_end" => {
                    let name = event["id"].as_str().unwrap().rsplit(['_', ':']).next().unwrap();
                    tests.push(format!("{name}:{}", event["status"].as_str().unwrap()));
                }
                _ => {}
            }
        }
    }

    fn press(&mut self, keys: &str) {
        self.muster.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.muster.kill();
        let _ = self.muster.wait();
    }
}

/// Saves as editors do: to another file, which then takes the place of the first.
fn save(project: &Sandbox, path: &str, text: &str) {
    project.write(&format!("{path}~"), text);
    std::fs::rename(project.path(&format!("{path}~")), project.path(path)).unwrap();
}

#[test]
fn each_save_runs_the_failing_and_the_affected_on_fresh_code() {
    let shop =
        |price: u32, tax: &str| format!("def price():\n    return {price}\ndef tax():\n    return {tax}\n");
    let project = Dialect::Pytest.project(&[]);
    project.write("shop.py", &shop(1, "2"));
    project.write(
        "test_shop.py",
        "import shop\ndef test_price(): assert shop.price() == 1\ndef test_tax(): assert shop.tax() == 2\n",
    );
    let mut watching = Watching::new(&project);
    assert_eq!(watching.run(), "price:passed tax:passed");
    save(&project, "shop.py", &shop(5, "2"));
    assert_eq!(watching.run(), "price:failed");
    save(&project, "shop.py", &shop(5, "1 + 1"));
    assert_eq!(watching.run(), "price:failed tax:passed");
    watching.press("f");
    assert_eq!(watching.run(), "price:failed");
    save(&project, "shop.py", &shop(1, "1 + 1"));
    assert_eq!(watching.run(), "price:passed");
    save(&project, "more/deep/test_new.py", "def test_new(): pass\n");
    assert_eq!(watching.run(), "new:passed");
    watching.press("ptax\n");
    assert_eq!(watching.run(), "tax:passed");
    watching.press("q");
    assert_eq!(watching.muster.wait().unwrap().code(), Some(0));
}

#[test]
fn a_save_in_mid_run_starts_over() {
    let project = Dialect::Node.project(&[("a", Shell("echo $$ > .muster/pid; sleep 600"))]);
    let mut watching = Watching::new(&project);
    project.await_line(".muster/pid");
    save(&project, Dialect::Node.file(), &Dialect::Node.source(&[("a", Pass)]));
    assert_eq!(watching.run(), "a:passed");
    watching.press("a");
    assert_eq!(watching.run(), "a:passed");
}

#[test]
fn libraries_are_loaded_before_the_save() {
    let project = Dialect::Pytest.project(&[]);
    let test = |check: &str| {
        format!(
            "import sys\nWARM = 'wave' in sys.modules\nimport multiprocessing, wave\ndef test_warm(): assert {check}\n"
        )
    };
    project.write("test_shop.py", &test("not WARM"));
    let watching = Watching::new(&project);
    assert_eq!(watching.run(), "warm:passed");
    save(&project, "test_shop.py", &test("WARM"));
    assert_eq!(watching.run(), "warm:passed");
}

#[test]
fn a_framework_that_waits_for_the_save_still_reads_its_config_afresh() {
    for framework in ["vitest4", "jest30"] {
        let configure = |project: &Sandbox, n: u32| match framework {
            "jest30" => {
                save(project, "jest.config.js", &format!("module.exports = {{ globals: {{ N: {n} }} }}"))
            }
            _ => save(project, "vitest.config.mjs", &format!("export default {{ define: {{ N: {n} }} }}")),
        };
        let project =
            crate::hosted::project(framework, "", &[("a.test.js", "it('one', () => expect(N).toBe(1))")]);
        configure(&project, 1);
        let watching = Watching::new(&project);
        assert_eq!(watching.run(), "one:passed");
        configure(&project, 2);
        assert_eq!(watching.run(), "one:failed");
    }
}

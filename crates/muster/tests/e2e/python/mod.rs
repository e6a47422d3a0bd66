//! What is particular to Python's runners.

mod django;
mod forks;
mod mutation;
mod plugins;
mod pytest;
mod unittest;

use crate::sandbox::{Sandbox, tool};

/// A workspace whose `.venv` is one of those that `scripts/tools/python.sh` makes.
fn project(environment: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    sandbox.link(".venv", tool(&format!("python/{environment}")));
    sandbox
}

/// A module whose `meet` returns once two tests have called it, which proves that two workers ran at once.
const MEETING: (&str, &str) = (
    "meeting.py",
    "
    import os, pathlib, time
    def meet(note=''):
        pathlib.Path(f'{os.getpid()}.met').write_text(f'{note}\\n')
        deadline = time.monotonic() + 100
        while len(list(pathlib.Path().glob('*.met'))) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    ",
);

/// What each of the tests that met noted, sorted.
fn notes(sandbox: &Sandbox) -> Vec<String> {
    let paths = std::fs::read_dir(sandbox.root()).unwrap().map(|entry| entry.unwrap().path());
    let met = paths.filter(|path| path.extension().is_some_and(|extension| extension == "met"));
    let mut notes: Vec<_> =
        met.map(|path| std::fs::read_to_string(path).unwrap().trim().to_owned()).collect();
    notes.sort();
    notes
}

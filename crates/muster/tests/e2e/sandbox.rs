//! A scratch workspace, and muster run in it.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const MUSTER: &str = env!("CARGO_BIN_EXE_muster");

/// Variables that change what muster or a toolchain does, and that a test sets itself if it wants them.
const AMBIENT: [&str; 10] = [
    "CI",
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "NO_COLOR",
    "CLICOLOR_FORCE",
    "VIRTUAL_ENV",
    "CARGO_TARGET_DIR",
    "NODE_EXTRA_CA_CERTS",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",
];

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Something that `scripts/tools/` installs, by its path below the tools folder.
pub fn tool(path: &str) -> PathBuf {
    let tools = std::env::var_os("MUSTER_TOOLS").map_or_else(|| repository().join(".tools"), PathBuf::from);
    let tool = tools.join(path);
    assert!(tool.exists(), "{} is missing; scripts/test installs it", tool.display());
    tool
}

/// Waits for something to become true. The limit only keeps a broken build from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The letter for a process's state, such as `T` for stopped; none once it has ended.
pub fn process_state(pid: i32) -> Option<char> {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    String::from_utf8(state).unwrap().trim().chars().next().filter(|&state| state != 'Z')
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

pub struct Sandbox {
    _scratch: TempDir,
    root: PathBuf,
    env: BTreeMap<String, std::ffi::OsString>,
}

impl Sandbox {
    /// A workspace with these files; see [`Sandbox::write`].
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = TempDir::with_prefix("muster-e2e-").unwrap();
        let root = scratch.path().canonicalize().unwrap().join("shop");
        fs::create_dir(&root).unwrap();
        let sandbox = Self { _scratch: scratch, root, env: BTreeMap::new() };
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    pub fn env(mut self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    /// Puts a folder at the front of PATH.
    pub fn with_path(self, dir: impl Into<PathBuf>) -> Self {
        let rest = self.env.get("PATH").cloned().or_else(|| std::env::var_os("PATH")).unwrap();
        let path =
            std::env::join_paths([dir.into()].into_iter().chain(std::env::split_paths(&rest))).unwrap();
        self.env("PATH", path)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// Writes a file. Text that opens with a line break loses that and its indentation, and text that
    /// opens with `#!` can be run.
    pub fn write(&self, path: &str, text: &str) {
        let (path, text) = (self.path(path), text.strip_prefix('\n').map_or_else(|| text.to_owned(), dedent));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if text.starts_with("#!") { write_program(&path, &text) } else { fs::write(&path, &text) }.unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces the one place where a file has `old`.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert_eq!(text.matches(old).count(), 1, "{path} should hold {old:?} once");
        fs::write(self.path(path), text.replace(old, new)).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    /// Any program, in the workspace and its environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in AMBIENT {
            command.env_remove(name);
        }
        command.current_dir(&self.root).envs(&self.env).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let identity =
            ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
        Ran::from(self.program("git").args(identity).args(args).output().unwrap())
            .code(0)
            .stdout
            .trim()
            .to_owned()
    }

    /// Commits all files, in a new repository if need be, and gives the commit.
    pub fn commit(&self) -> String {
        if !self.path(".git").exists() {
            self.git(&["init", "-qb", "main"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "change", "--allow-empty"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(MUSTER);
        command.args(args);
        command
    }

    pub fn muster(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Runs muster with `--json`.
    pub fn json(&self, args: &[&str]) -> Ran {
        self.muster(&[&["--json"], args].concat())
    }

    /// Starts muster; `Ran::from(child.wait_with_output().unwrap())` gives what came of it.
    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Waits until a test has written a whole line to a file, and gives that line.
    pub fn await_line(&self, path: &str) -> String {
        eventually(path, || fs::read_to_string(self.path(path)).is_ok_and(|text| text.contains('\n')));
        self.read(path).lines().next().unwrap().to_owned()
    }
}

/// A file that is open for writing cannot be run, and a child that another test is starting may have
/// inherited this one. The lock goes with the last copy, so taking it again waits for that.
fn write_program(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(text.as_bytes())?;
    file.set_permissions(fs::Permissions::from_mode(0o755))?;
    file.lock()?;
    drop(file);
    File::open(path)?.lock_shared()
}

fn dedent(text: &str) -> String {
    let indents = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    text.trim_end().lines().map(|line| format!("{}\n", line.get(indent..).unwrap_or_default())).collect()
}

/// What came of a command. The checks give it back, so that they chain, and show all of it when they fail.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "\nexit {:?}\n--- stdout\n{:.6000}\n--- stderr\n{:.6000}",
            self.code, self.stdout, self.stderr
        )
    }
}

impl Ran {
    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Checks that stdout or stderr holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?}{self}");
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "did not expect {text:?}{self}");
        self
    }

    #[track_caller]
    pub fn document(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("stdout is not JSON: {error}{self}"))
    }

    #[track_caller]
    pub fn tests(&self) -> Vec<Value> {
        self.document()["tests"].as_array().unwrap_or_else(|| panic!("no tests{self}")).clone()
    }

    /// The ids of the document's tests, in its order.
    #[track_caller]
    pub fn ids(&self) -> Vec<String> {
        self.tests().iter().map(|test| test["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn test(&self, id: &str) -> Value {
        self.tests().into_iter().find(|test| test["id"] == id).unwrap_or_else(|| panic!("no test {id}{self}"))
    }

    /// A text field of one test, such as its `message` or `output`.
    #[track_caller]
    pub fn text(&self, id: &str, field: &str) -> String {
        self.test(id)[field].as_str().unwrap_or_default().to_owned()
    }

    /// Checks all entries of a run document, in any order. Each is an id and its status, or for a failure
    /// its kind: `("a.py::x", "passed")`, `("a.py::y", "timeout")`.
    #[track_caller]
    pub fn results(self, expected: &[(&str, &str)]) -> Self {
        let tests = self.tests();
        let outcome = |test| if Value::get(test, "status").unwrap() == "failed" { "kind" } else { "status" };
        let mut found: Vec<_> = tests
            .iter()
            .map(|test| (test["id"].as_str().unwrap(), test[outcome(test)].as_str().unwrap()))
            .collect();
        let mut expected = expected.to_vec();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{self}");
        self
    }
}

//! muster as the program that cargo and rustdoc start in place of another.
//!
//! As cargo's target runner and its rustdoc, it reports how it was started: that is the one exact source of
//! a test program's folder, environment and arguments. As rustdoc's runner, it keeps each doctest's program.

use super::mutation::wrapper;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, io};

/// Set for cargo. It holds the user's own rustdoc, if there is one.
pub const REPORT_VARIABLE: &str = "MUSTER_CARGO_REPORT";

/// Set for rustdoc. It holds the folder in which to keep programs.
pub const KEEP_VARIABLE: &str = "MUSTER_CARGO_KEEP";

/// Begins the line that names a kept program: its folder and, in a merged one, the doctest's number.
pub const RECEIPT: &str = "muster kept ";

/// With these, a program of merged doctests is told to start a process for each, and which one to be.
const MERGED_PATH_VARIABLE: &str = "RUSTDOC_DOCTEST_BIN_PATH";
pub const MERGED_NUMBER_VARIABLE: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";

/// How the names begin of the sources that lie beside a merged program.
const MERGED_SOURCES: &str = "doctest_";

/// Ends the name of a merged program's folder.
pub const MERGED: &str = "-merged";

const MERGED_FOLDER_VARIABLE: &str = "MUSTER_CARGO_MERGED";

/// How cargo started a test program, or rustdoc.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub words: Vec<String>,
    pub dir: String,
    pub env: BTreeMap<String, String>,
}

impl Launch {
    pub fn is_rustdoc(&self) -> bool {
        self.words.first().is_some_and(|word| word.starts_with('-'))
    }

    /// A command in its folder and environment.
    pub fn command(&self, words: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.dir).envs(&self.env);
        command
    }
}

/// Plays the part that this process was started for, if any. `main` must call it before reading arguments.
pub fn intercept() -> Option<ExitCode> {
    let name = PathBuf::from(env::args_os().next()?);
    let played = match env::var_os(KEEP_VARIABLE) {
        _ if name.ends_with(wrapper::NAME) => wrapper::wrap(name.parent()?),
        Some(dir) => keep(dir.as_ref()),
        None => report(env::var_os(REPORT_VARIABLE)?),
    };
    Some(played.unwrap_or_else(|error| {
        eprintln!("muster could not stand in for cargo's tools: {error}");
        ExitCode::FAILURE
    }))
}

/// The rustdoc of the toolchain that `cargo` belongs to, unless the user chose another.
pub fn rustdoc(chosen: Option<OsString>, cargo: Option<OsString>) -> OsString {
    let sibling = cargo.map(|cargo| Path::new(&cargo).with_file_name("rustdoc")).filter(|path| path.exists());
    chosen
        .filter(|path| !path.is_empty())
        .or(sibling.map(PathBuf::into_os_string))
        .unwrap_or("rustdoc".into())
}

fn report(own_rustdoc: OsString) -> io::Result<ExitCode> {
    // Only a build script is told of the compiler's host, and what it wants is the real rustdoc.
    if env::var_os("CARGO_CFG_TARGET_ARCH").is_some() && env::var_os("NUM_JOBS").is_some() {
        return Err(Command::new(rustdoc(Some(own_rustdoc), env::var_os("CARGO")))
            .args(env::args_os().skip(1))
            .exec());
    }
    let text = |text: OsString| text.into_string().ok();
    let variables = env::vars_os().filter_map(|(name, value)| Some((text(name)?, text(value)?)));
    let launch = Launch {
        words: env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect(),
        dir: env::current_dir()?.to_string_lossy().into(),
        env: variables.filter(|(name, _)| name != REPORT_VARIABLE).collect(),
    };
    println!("{}", serde_json::json!({"reason": "launch", "launch": launch}));
    Ok(ExitCode::SUCCESS)
}

/// Fails on purpose, since rustdoc shows only a failing doctest's output beside its name.
fn keep(dir: &Path) -> io::Result<ExitCode> {
    if let (Ok(folder), Ok(number)) = (env::var(MERGED_FOLDER_VARIABLE), env::var(MERGED_NUMBER_VARIABLE)) {
        println!("\n{RECEIPT}{folder} {number}");
        return Ok(ExitCode::FAILURE);
    }
    let program = PathBuf::from(env::args_os().nth(1).ok_or(io::ErrorKind::InvalidInput)?);
    // Folders sort in the order in which they were made.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let mut siblings = fs::read_dir(program.parent().unwrap_or(dir))?.flatten();
    let is_merged = siblings.any(|file| file.file_name().to_string_lossy().starts_with(MERGED_SOURCES));
    let folder = format!("{now:020}-{}{}", std::process::id(), if is_merged { MERGED } else { "" });
    fs::create_dir(dir.join(&folder))?;
    let kept = dir.join(&folder).join(super::doctests::PROGRAM);
    fs::hard_link(&program, &kept).or_else(|_| fs::copy(&program, &kept).map(drop))?;
    if is_merged {
        let mut merged = Command::new(program);
        return Err(merged
            .env(MERGED_PATH_VARIABLE, env::current_exe()?)
            .env(MERGED_FOLDER_VARIABLE, folder)
            .exec());
    }
    println!("\n{RECEIPT}{folder}");
    Ok(ExitCode::FAILURE)
}

//! muster as cargo's `RUSTC_WRAPPER`, which gives the project's crates the switch without touching a manifest.

use muster_files::Key;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// The name of the link to muster that makes it play this part. The switch is compiled beside it.
pub const NAME: &str = "muster-rustc";

/// The link beside the wrapper that leads to the copy of the workspace.
pub const COPY: &str = "copy";

const SOURCE: &str = concat!(include_str!("switch.rs"), include_str!("../../compiled/words.rs"));

pub fn wrap(dir: &Path) -> io::Result<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let rustc = args.next().ok_or(io::ErrorKind::InvalidInput)?;
    let args: Vec<_> = args.collect();
    let has = |start: &str| args.iter().any(|arg| arg.to_string_lossy().starts_with(start));
    let mut command = Command::new(&rustc);
    command.args(&args).arg(joined("-Ldependency=", dir));
    if has("--emit")
        && !has("--print")
        && std::env::var_os("CARGO_MANIFEST_DIR").is_some_and(|own| is_staged(dir, own))
    {
        command.arg(linking(dir, &rustc, &args)?);
        // A mutant leaves much unused, which says nothing of the tests.
        command.arg("--cap-lints=warn");
    }
    Err(command.exec())
}

/// The argument that gives the switch to a compiler that has these others.
pub fn linking(dir: &Path, rustc: &OsStr, args: &[impl AsRef<OsStr>]) -> io::Result<OsString> {
    let target = args.iter().map(AsRef::as_ref).skip_while(|arg| *arg != "--target").take(2);
    Ok(joined("--extern=muster_switch=", &library(dir, rustc, &target.collect::<Vec<_>>())?))
}

fn is_staged(dir: &Path, package: OsString) -> bool {
    fs::read_link(dir.join(COPY)).is_ok_and(|copy| Path::new(&package).starts_with(copy))
}

fn joined(option: &str, path: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), path.as_os_str()])
}

/// The switch for this compiler and target.
fn library(dir: &Path, rustc: &OsStr, target: &[&OsStr]) -> io::Result<PathBuf> {
    let mut key = Key::default();
    key.add(SOURCE).add(Command::new(rustc).arg("-vV").output()?.stdout).add(format!("{target:?}"));
    let key = format!("{:.16}", key.finish().to_string());
    let library = dir.join(format!("libmuster_switch-{key}.rlib"));
    let lock = File::create(dir.join("lock"))?;
    lock.lock()?;
    if !library.exists() {
        let (source, unfinished) = (dir.join("switch.rs"), dir.join("unfinished"));
        fs::write(&source, SOURCE)?;
        let mut command = Command::new(rustc);
        command.args([
            "--crate-name=muster_switch",
            "--crate-type=rlib",
            "--edition=2021",
            "-O",
            "--cap-lints=allow",
        ]);
        let output = command
            .arg(format!("-Cmetadata={key}"))
            .args(target)
            .arg(source)
            .arg("-o")
            .arg(&unfinished)
            .output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        fs::rename(unfinished, &library)?;
    }
    Ok(library)
}

//! The project's own TypeScript compiler.

use crate::Context;
use crate::javascript::package::{Package, installed};
use camino::{Utf8Path, Utf8PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Tsc {
    pub version: String,
    script: Utf8PathBuf,
    /// From version 7, the program that the script would take 50 ms to start.
    native: Option<Utf8PathBuf>,
}

impl Tsc {
    /// The one that code at this path would import.
    pub fn find(path: &Utf8Path) -> Option<Self> {
        let dir = installed(path, "typescript")?.canonicalize_utf8().ok()?;
        let package = Package::read(&dir).ok()?;
        let beside =
            |name: &str| Some(dir.parent()?.join(name).join("lib/tsc")).filter(|program| program.is_file());
        let arch = std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
        let platform = format!("-{}-{arch}", std::env::consts::OS.replace("macos", "darwin"));
        Some(Self {
            version: package.manifest["version"].as_str()?.into(),
            native: package.dependencies().filter(|name| name.ends_with(&platform)).find_map(beside),
            script: dir.join("bin/tsc"),
        })
    }

    pub fn is_before(&self, major: u32) -> bool {
        self.version.split('.').next().and_then(|own| own.parse().ok()) < Some(major)
    }

    pub fn command(&self, context: &Context) -> Command {
        let mut command = context.command(self.native.as_deref().unwrap_or("node".into()));
        command.args(self.native.is_none().then_some(&self.script)).args(["--pretty", "false"]);
        command
    }
}

/// What `tsc --listFiles` printed.
#[derive(Debug, Default, PartialEq)]
pub struct Printed<'a> {
    /// The files that it read.
    pub files: Vec<&'a str>,
    pub errors: Vec<Diagnostic<'a>>,
}

#[derive(Debug, PartialEq)]
pub struct Diagnostic<'a> {
    /// The file, line and column.
    pub place: Option<(&'a str, u32, u32)>,
    pub text: String,
}

impl Diagnostic<'_> {
    pub fn is_in_package(&self) -> bool {
        self.place.is_some_and(|(file, ..)| file.split('/').any(|folder| folder == "node_modules"))
    }
}

pub fn read(output: &str) -> Printed<'_> {
    let mut printed = Printed::default();
    for line in output.lines().filter(|line| !line.is_empty()) {
        let place = line.split_once("): error TS").and_then(|(place, _)| {
            let (file, numbers) = place.rsplit_once('(')?;
            let (line, column) = numbers.split_once(',')?;
            Some((file, line.parse().ok()?, column.parse().ok()?))
        });
        match printed.errors.last_mut() {
            Some(last) if line.starts_with(' ') => last.text.extend(["\n", line]),
            _ if place.is_some() || line.starts_with("error TS") => {
                printed.errors.push(Diagnostic { place, text: line.into() })
            }
            _ => printed.files.push(line),
        }
    }
    printed
}

#[cfg(test)]
mod tests {
    #[test]
    fn errors_keep_their_explanations() {
        let printed = super::read(
            "a (1)/b.ts(3,7): error TS2322: No.\r\n  Because.\nerror TS5023: Unknown.\n/x/lib.d.ts\n",
        );
        assert_eq!(printed.files, ["/x/lib.d.ts"]);
        assert_eq!(printed.errors[0].place, Some(("a (1)/b.ts", 3, 7)));
        assert_eq!(printed.errors[0].text, "a (1)/b.ts(3,7): error TS2322: No.\n  Because.");
        assert_eq!(printed.errors[1].place, None);
    }
}

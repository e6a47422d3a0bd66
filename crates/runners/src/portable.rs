//! What runners need in order to work on another machine, where only the toolchain is installed.

use crate::Context;
use camino::{Utf8Path, Utf8PathBuf};
use std::{env, fs, io};

const PACKAGES: &str = "node_modules";
const VIRTUAL_ENVIRONMENT: &str = "pyvenv.cfg";

/// The endings of files that hold code or say how to build it. Tests need them before git knows of them.
const CODE: [&str; 19] = [
    ".py",
    ".pyi",
    ".js",
    ".mjs",
    ".cjs",
    ".jsx",
    ".ts",
    ".mts",
    ".cts",
    ".tsx",
    ".rs",
    ".go",
    ".clj",
    ".cljc",
    "go.sum",
    "Cargo.lock",
    "tsconfig.json",
    "pytest.ini",
    "muster.toml",
];

/// Whether a file that git neither tracks nor ignores is needed all the same.
pub fn is_code(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    CODE.iter().any(|end| name.ends_with(end))
        || crate::registry::RUNNERS.iter().any(|runner| runner.manifests().contains(&name))
}

fn is_python(context: &Context) -> bool {
    use crate::Runner;
    use crate::python::Framework::{Django, Pytest, Unittest};
    [Pytest, Unittest, Django].iter().any(|runner| runner.name() == &*context.key.runner)
}

/// The suite's Python, if it is that of a virtual environment.
pub fn interpreter(context: &Context) -> Option<Utf8PathBuf> {
    let python = is_python(context).then(|| crate::python::interpreter::find(context).ok()).flatten()?;
    let environment = python.parent()?.parent()?.canonicalize_utf8().ok()?;
    let name = python.file_name()?;
    environment.join(VIRTUAL_ENVIRONMENT).is_file().then(|| environment.join("bin").join(name))
}

/// The folders of installed packages that a suite can load from.
pub fn installed(context: &Context) -> Vec<Utf8PathBuf> {
    let workspace = &context.workspace;
    if is_python(context) {
        let project = context.dir();
        let linked = Some(project.join(".venv")).filter(|path| path.is_symlink());
        let real = interpreter(context).and_then(|python| Some(python.parent()?.parent()?.to_owned()));
        return linked.into_iter().chain(real).collect();
    }
    let runner = crate::find(&context.key.runner, &workspace.settings);
    if runner
        .is_some_and(|runner| !runner.manifests().is_empty() && !runner.manifests().contains(&"package.json"))
    {
        return Vec::new();
    }
    let folders = workspace.tree.holding(&["package.json"]).into_iter().chain(["", &context.project.root]);
    folders.map(|folder| workspace.path(folder).join(PACKAGES)).filter(|path| path.is_dir()).collect()
}

/// The libraries that a suite has fetched to folders of this machine. Each list comes with its name in the
/// cache, where it spares a worker the fetching.
pub fn fetched(context: &Context) -> Vec<(String, Vec<Utf8PathBuf>)> {
    use crate::Runner;
    let is_clojure = crate::clojure::Clojure.name() == &*context.key.runner;
    if is_clojure { crate::clojure::fetched(context.cache()) } else { Vec::new() }
}

/// The folder to send for a package that is linked from elsewhere: it finds its own dependencies beside it.
pub fn surroundings(package: &Utf8Path) -> &Utf8Path {
    package.ancestors().filter(|folder| folder.ends_with(PACKAGES)).last().unwrap_or(package)
}

/// Whether a file or folder among installed packages is made again when it is needed.
pub fn is_derived(name: &str) -> bool {
    matches!(name, "__pycache__" | ".cache" | ".vite" | ".vite-temp" | ".git")
}

/// Whether an installer may have written an absolute path into this file.
pub fn may_hold_paths(file: &Utf8Path) -> bool {
    matches!(file.extension(), Some("pth" | "egg-link"))
        || file.file_name().is_some_and(|name| name.starts_with("__editable__"))
        || file.parent().is_some_and(|folder| {
            folder.ends_with(".bin") || folder.with_file_name(VIRTUAL_ENVIRONMENT).is_file()
        })
}

/// The folders that an editable install, of which `file` is a part, loads code from.
pub fn editable_sources<'a>(file: &Utf8Path, text: &'a str) -> Vec<&'a Utf8Path> {
    let named: Vec<_> = match (file.extension(), file.file_name()) {
        (Some("pth" | "egg-link"), _) => text.lines().collect(),
        (Some("py"), Some(name)) if name.starts_with("__editable__") => text
            .lines()
            .filter(|line| line.starts_with("MAPPING"))
            .flat_map(|line| line.split('\''))
            .collect(),
        _ => Vec::new(),
    };
    named.into_iter().map(Utf8Path::new).filter(|path| path.is_absolute() && path.exists()).collect()
}

/// Points a virtual environment that came from another machine at this one's Python, unless its own is here.
/// Other folders are left as they are.
pub fn adopt(folder: &Utf8Path) -> io::Result<()> {
    let (settings, python) = (folder.join(VIRTUAL_ENVIRONMENT), folder.join("bin/python"));
    let Some(text) = fs::read_to_string(&settings).ok().filter(|_| !python.exists()) else { return Ok(()) };
    let version = text.lines().find_map(|line| Some(line.strip_prefix("version")?.split_once('=')?.1.trim()));
    let minor = version.unwrap_or("3").split('.').take(2).collect::<Vec<_>>().join(".");
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name: &str| env::split_paths(&path).map(|dir| dir.join(name)).find(|path| path.is_file());
    let own = find(&format!("python{minor}")).or_else(|| find("python3"));
    let own = own.ok_or_else(|| io::Error::other(format!("Python {minor} is not on the worker's PATH")))?;
    // What is on the PATH may be a launcher, or another environment's.
    let asked =
        std::process::Command::new(own).args(["-c", "import sys; print(sys._base_executable)"]).output()?;
    let own = Utf8PathBuf::from(String::from_utf8_lossy(&asked.stdout).trim_end());
    for entry in folder.join("bin").read_dir_utf8()? {
        let link = entry?.into_path();
        if link.read_link_utf8().is_ok_and(|target| target.is_absolute()) && !link.exists() {
            fs::remove_file(&link)?;
            std::os::unix::fs::symlink(&own, link)?;
        }
    }
    let kept = text.lines().filter(|line| !line.starts_with("home") && !line.starts_with("executable"));
    let home = format!("home = {}\n", own.parent().unwrap_or(&own));
    muster_files::write_atomically(&settings, kept.fold(home, |text, line| text + line + "\n").as_bytes())
}

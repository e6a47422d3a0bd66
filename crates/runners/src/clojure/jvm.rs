//! Starting JVMs, and handing one on from project to project.

use super::classpath::Classpath;
use crate::{Context, lock};
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_files::Key;
use muster_model::protocol::Request;
use muster_model::{Kind, Outcome, Seat, SuiteKey};
use muster_supervise::{Peer, Supervisor};
use muster_syntax::clojure::Form;
use std::process::Command;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

const SHIM: [(&str, &str); 5] = [
    ("muster/channel.clj", include_str!("shim/muster/channel.clj")),
    ("muster/loader.clj", include_str!("shim/muster/loader.clj")),
    ("muster/polylith.clj", include_str!("shim/muster/polylith.clj")),
    ("muster/suite.clj", include_str!("shim/muster/suite.clj")),
    ("muster/worker.clj", include_str!("shim/muster/worker.clj")),
];

/// Tests mostly load code and run it once, so the optimising compiler costs more than it gives. The
/// project's own options come later, and win.
const OPTIONS: [&str; 6] = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Xlog:cds*=off",
    "-XX:-OmitStackTraceInFastThrow",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
];

/// The libraries that Clojure itself is made of.
const RUNTIME: [&str; 3] = ["clojure", "spec.alpha", "core.specs.alpha"];
const ARCHIVE: &str = "clojure.jsa";

/// All that is needed to start a JVM for a project.
pub(super) struct Launch {
    context: Context,
    dir: String,
    options: Vec<String>,
    /// Absolute, with the shim.
    classpath: Vec<String>,
}

impl Launch {
    pub fn new(
        context: &Context,
        dir: &str,
        options: &[String],
        classpath: &Classpath,
    ) -> Result<Result<Self, Outcome>> {
        let mut options = [options, &context.args].concat();
        // Two collectors are an error, wherever they are named.
        let inherited = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
        let inherited = inherited
            .iter()
            .filter_map(|&name| context.env.get(name).cloned().or_else(|| std::env::var(name).ok()));
        if !inherited
            .chain(options.clone())
            .any(|option| option.contains("-XX:+Use") && option.contains("GC"))
        {
            options.insert(0, "-XX:+UseSerialGC".into());
        }
        let source = context.cache().install("clojure-shim", &SHIM)?.into_string();
        let paths = classpath.paths.iter().map(|path| context.workspace.path(path).into_string());
        let is_runtime =
            |path: &String| RUNTIME.iter().any(|name| path.contains(&format!("/org/clojure/{name}/")));
        let (runtime, libraries): (Vec<_>, Vec<_>) =
            classpath.libraries.iter().cloned().partition(is_runtime);
        let mut launch = Self { context: context.clone(), dir: dir.into(), options, classpath: runtime };
        Ok(launch.prepare(&source, &libraries)?.map(|ready| {
            let archive = ready.join(ARCHIVE);
            launch.options.splice(0..0, archive.exists().then(|| format!("-XX:SharedArchiveFile={archive}")));
            launch.classpath.extend(paths.chain(libraries).chain([ready.into_string(), source]));
            launch
        }))
    }

    /// Gives a folder with the compiled shim and an archive of Clojure's classes, which together more than
    /// halve the start of a JVM. An archive holds for any classpath that begins as this one does.
    fn prepare(&self, source: &str, libraries: &[String]) -> Result<Result<Utf8PathBuf, Outcome>> {
        static PREPARING: Mutex<()> = Mutex::new(());
        let cache = self.context.cache().dir("clojure")?;
        let key = Key::default().add(source).add(self.classpath.join(":")).finish().to_string();
        let ready = cache.join(format!("shim-{key:.24}"));
        let _turn = lock(&PREPARING);
        if !ready.exists() {
            let scratch = self.context.cache().scratch()?;
            let into = scratch.path().display();
            let mut compile = self.command(
                &[format!("-Dclojure.compile.path={into}")],
                &[libraries, &[source.into()]].concat(),
            );
            compile.args(["clojure.lang.Compile", "muster.worker"]);
            let mut archive = self.command(&[format!("-XX:ArchiveClassesAtExit={into}/{ARCHIVE}")], &[]);
            archive.args(["clojure.main", "-e", "(require 'clojure.test)"]);
            let compiled = std::thread::scope(|scope| {
                // A JVM that makes no archive starts without one.
                scope.spawn(|| {
                    if !self.context.output(&archive).is_ok_and(|finished| finished.status.success()) {
                        let _ = std::fs::remove_file(scratch.path().join(ARCHIVE));
                    }
                });
                self.context.step(&compile, "java", Kind::Setup)
            });
            if let Err(failure) = compiled? {
                return Ok(Err(failure));
            }
            // Another muster may have been quicker, and its classes are as good.
            let _ = std::fs::rename(scratch.path(), &ready);
        }
        Ok(Ok(ready))
    }

    fn command(&self, options: &[String], more: &[String]) -> Command {
        let mut command = self.context.command("java");
        command.current_dir(self.context.workspace.path(&self.dir));
        command.args(OPTIONS).args(options).arg("-cp").arg([&self.classpath, more].concat().join(":"));
        command
    }

    pub fn start(&self, seat: Option<Seat>) -> Result<Peer> {
        let mut command = self.command(&self.options, &[]);
        command.args(["clojure.main", "-m", "muster.worker"]);
        self.context
            .supervisor
            .peer(&mut command, seat)
            .map_err(|error| self.context.cannot_start(&command, error))
    }

    /// JVMs that are alike in all this can serve each other's projects.
    fn likeness(&self, seat: Seat) -> String {
        format!("{:?}", (self.context.root(), &self.dir, &self.options, &self.context.env, seat))
    }
}

/// The JVMs whose last project is done. They end with the last suite that could use them.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Idle>>);

struct Idle {
    likeness: String,
    peer: Peer,
    supervisor: Supervisor,
    suite: SuiteKey,
}

impl Pool {
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Pool>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        let pool = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&pool);
        pool
    }

    /// A JVM with a fresh classloader for the project.
    pub fn take(&self, launch: &Launch, seat: Seat) -> Option<Peer> {
        let likeness = launch.likeness(seat);
        let mut peer = lock(&self.0).extract_if(.., |idle| idle.likeness == likeness).next()?.peer;
        let open = [("type", Form::Keyword("open".into())), ("classpath", Form::strings(&launch.classpath))];
        peer.send(&Form::record(open).to_string());
        Some(peer)
    }

    pub fn put(&self, launch: &Launch, seat: Seat, peer: Peer) {
        let Context { supervisor, key, .. } = launch.context.clone();
        lock(&self.0).push(Idle { likeness: launch.likeness(seat), peer, supervisor, suite: key });
    }
}

impl Drop for Pool {
    /// Lets shutdown hooks run, such as those that remove containers.
    fn drop(&mut self) {
        for mut idle in lock(&self.0).drain(..) {
            idle.peer.ask(&idle.supervisor, &idle.suite, &Request::Stop, Some(Duration::ZERO));
        }
    }
}

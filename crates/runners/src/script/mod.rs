//! The `script` runner: each file is a test, run by muster's own interpreter or by an `executor`.

mod executor;
mod launch;
mod service;

pub use launch::{options, time_limit};
pub use service::Service;

use crate::{Context, Found, Listing, Query, Runner, Suite};
use anyhow::{Result, anyhow};
use muster_files::{Tree, is_within, relative};
use muster_model::script::Options;
use muster_model::{Cohesion, Event, Kind, Outcome, Seat, Test, TestResult, Traits};
use muster_settings::{FILE, ScriptSettings, Settings};
use muster_supervise::Worker;
use std::sync::OnceLock;

const EXTENSIONS: [&str; 4] = [".js", ".mjs", ".ts", ".mts"];

/// Scripts mostly wait for the application.
const OVERLAP: u32 = 8;

pub(crate) struct Scripts;

impl Runner for Scripts {
    fn name(&self) -> &'static str {
        "script"
    }

    fn detect(&self, tree: &Tree, settings: &Settings) -> Result<Vec<Found>> {
        Ok(directory(tree, settings)?.map(|_| Found::at("")).into_iter().collect())
    }

    fn volatility(&self) -> Option<&'static str> {
        Some("it tests a running application, where anything may have changed")
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        let executor = context.workspace.settings.document.scripts.executor.as_ref();
        Ok(executor.map_or_else(|| "QuickJS, built in".to_owned(), |program| program.0.join(" ")))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        let options = options(context.root(), &context.workspace.settings, &context.env, &context.args)?;
        Ok(Box::new(ScriptSuite { context, options, service: OnceLock::new() }))
    }
}

/// The `dir` setting as a path of the tree.
fn directory(tree: &Tree, settings: &Settings) -> Result<Option<String>> {
    let Some(dir) = &settings.document.scripts.dir else { return Ok(None) };
    let path = tree.root().join(dir);
    let found = relative(tree.root(), &path).filter(|_| path.is_dir());
    let complaint =
        || settings.complain(&["scripts", "dir"], &format!("`{dir}` is not a folder of this workspace"));
    Ok(Some(found.ok_or_else(complaint)?))
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Whether a file, given by its path below the folder that is searched, is a script.
fn is_script(path: &str, settings: &ScriptSettings) -> bool {
    if path.split('/').any(|part| part.starts_with(['_', '.'])) {
        return false;
    }
    let name = path.rsplit('/').next().unwrap_or(path);
    if !settings.include.is_empty() {
        return settings.include.matches(path) || settings.include.matches(name);
    }
    let lower = name.to_ascii_lowercase();
    if settings.executor.is_some() {
        return name != FILE && !lower.ends_with(".md");
    }
    EXTENSIONS.iter().any(|extension| lower.ends_with(extension)) && !lower.ends_with(".d.ts")
}

struct ScriptSuite {
    context: Context,
    options: Options,
    /// Started for the first worker, so that a run without scripts never pays for it.
    service: OnceLock<Result<Option<Service>, String>>,
}

impl ScriptSuite {
    fn settings(&self) -> &ScriptSettings {
        &self.context.workspace.settings.document.scripts
    }
}

impl Suite for ScriptSuite {
    fn traits(&self) -> Traits {
        let settings = self.settings();
        Traits {
            cohesion: if settings.independent { Cohesion::Divisible } else { Cohesion::Chained },
            // Each worker starts its own bridges, and an executor may be anything.
            overlap: if settings.bridges.is_empty() && settings.executor.is_none() { OVERLAP } else { 1 },
            lookahead: false,
            default_timeout: time_limit(settings),
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let (workspace, settings) = (&self.context.workspace, self.settings());
        let dir = directory(&workspace.tree, &workspace.settings)?;
        let base = dir.as_deref().unwrap_or(&self.context.project.root);
        // What is named on the command line may itself be hidden from a wider search.
        let named = query.within.iter().filter(|path| query.asked || is_within(path, base));
        let folder = |path| if workspace.tree.has(path) { folder_of(path) } else { path };
        let bases: Vec<&str> = named.map(String::as_str).map(folder).chain([base]).collect();
        let nested: Vec<_> = self.context.nested().collect();
        let is_prelude = |file: &str| self.options.prelude.contains(&workspace.path(file));
        let files = workspace.tree.under(&self.context.project.root).iter().filter(|file| {
            let mut below = bases.iter().filter(|base| is_within(file, base)).map(|base| &file[base.len()..]);
            below.any(|path| is_script(path.trim_start_matches('/'), settings))
                && !is_prelude(file)
                && !nested.iter().any(|root| dir.is_none() && is_within(file, root))
        });
        let mut files: Vec<_> = files.map(|file| (folder_of(file), file)).collect();
        files.sort();
        let test = |(folder, file): (&str, &String)| {
            let test = Test::new(file.as_str());
            Test {
                file: Some(test.id.clone()),
                unit: (!settings.independent).then(|| format!("{folder}/").into()),
                ..test
            }
        };
        Ok(Listing { tests: files.into_iter().map(test).collect(), ..Listing::default() })
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let (settings, supervisor) = (self.settings(), &self.context.supervisor);
        let service = self.service.get_or_init(|| Service::start(settings, &self.options, supervisor));
        service.as_ref().map_err(|reason| anyhow!("{reason}"))?;
        if let Some(program) = &settings.executor {
            return Ok(Box::new(executor::Executor {
                program: program.clone(),
                options: self.options.clone(),
                seat,
            }));
        }
        Ok(Box::new(supervisor.peer(&mut launch::interpreter(&self.options)?, Some(seat))?))
    }

    fn finish(&mut self, _ran: bool) -> Vec<Event> {
        let Some(Ok(Some(service))) = self.service.take() else { return Vec::new() };
        match service.stop() {
            Ok(log) if self.context.verbosity > 0 && !log.is_empty() => {
                vec![Event::info(format!("the service printed:\n{log}"))]
            }
            Ok(_) => Vec::new(),
            Err(reason) => {
                let key = self.context.key.test(self.context.key.label());
                vec![Event::TestEnd(TestResult::new(key, Outcome::failed(Kind::Crash, reason)))]
            }
        }
    }
}

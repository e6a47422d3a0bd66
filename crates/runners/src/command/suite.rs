//! A command's tests: what it can list and select, and the shell line for each request.

use super::instances::Instances;
use super::line::{Filling, fill, uses};
use super::worker::CommandWorker;
use crate::{Context, Listing, Query, Suite};
use anyhow::Result;
use muster_formats::{Format, Reader, Record};
use muster_model::{Cohesion, Event, Kind, Outcome, Seat, Test, TestResult, Traits, cap, id};
use muster_settings::{Globs, RunnerEntry, group_key};
use muster_supervise::{Worker, describe};
use std::collections::HashMap;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};
use std::{fs, io, slice};
use tempfile::TempDir;

/// Where a command of the format `junit` is taken to write, unless `results` says.
const USUAL_RESULTS: &str = "**/*.xml";

/// The kernel refuses a single argument of 128 KiB.
const LONGEST_LINE: usize = 100_000;

pub struct Recipe {
    pub entry: RunnerEntry,
    /// Unless empty, the command runs once for each of these files, and its ids lie below the file's.
    pub files: Vec<String>,
    /// Turns the ids to run into the words of `$IDLIST`.
    pub words: fn(&Context, &[&str]) -> Vec<String>,
}

impl Recipe {
    pub fn new(entry: RunnerEntry) -> Self {
        Self { entry, files: Vec::new(), words: |_, ids| ids.iter().map(|&id| id.to_owned()).collect() }
    }
}

pub enum Request<'a> {
    List,
    All,
    Only(&'a [&'a str]),
}

/// What a suite shares with its workers.
pub struct Program {
    pub context: Context,
    pub recipe: Recipe,
    pub format: Option<Format>,
    pub results: Globs,
    instances: RwLock<Instances>,
    /// Each listed id's place in the command's own order.
    pub places: RwLock<HashMap<Arc<str>, usize>>,
    /// Its last process died, and would only do so again if it cannot be told where to go on.
    pub halted: AtomicBool,
}

impl Program {
    /// The line before any id is in it.
    fn template(&self, request: &Request) -> String {
        let entry = &self.recipe.entry;
        let command =
            format!("{} $MUSTER_ARGUMENTS", entry.command.as_deref().unwrap_or_default().trim_end());
        let line = match &entry.instance_execute {
            Some(wrapper) if uses(wrapper, "COMMAND") => {
                fill(wrapper, |name| (name == "COMMAND").then_some(Filling::Code(&command)))
            }
            Some(replacement) => format!("{} $MUSTER_ARGUMENTS", replacement.trim_end()),
            None => command,
        };
        fill(&line, |name| {
            let code = match (name, request) {
                ("LISTOPT", Request::List) => entry.list_option.as_deref(),
                ("IDOPTION", Request::Only(_)) => entry.id_option.as_deref(),
                ("IDLIST", Request::List | Request::All) => entry.id_list_default.as_deref(),
                ("LISTOPT" | "IDOPTION", _) => None,
                _ => return None,
            };
            Some(Filling::Code(code.unwrap_or_default()))
        })
    }

    pub fn selects(&self) -> bool {
        let line = self.template(&Request::Only(&[]));
        uses(&line, "IDFILE") || uses(&line, "IDLIST")
    }

    fn lists(&self) -> bool {
        self.template(&Request::List) != self.template(&Request::All)
    }

    /// The command for a request, and the scratch folder that must outlive it.
    pub fn command(&self, request: &Request, slot: u32) -> io::Result<(Command, TempDir)> {
        let scratch = tempfile::Builder::new().prefix("muster-").tempdir()?;
        let place = |name| [scratch.path().join(name).to_string_lossy().into_owned()];
        let (id_file, folder) = (place("ids"), place("."));
        let ids = if let Request::Only(ids) = request { *ids } else { &[] };
        fs::write(&id_file[0], ids.iter().flat_map(|id| [id, "\n"]).collect::<String>())?;
        let words = (self.recipe.words)(&self.context, ids);
        let instances = self.instances.read().unwrap_or_else(PoisonError::into_inner);
        let mut line = fill(&self.template(request), |name| {
            Some(Filling::Words(match name {
                "IDFILE" | "FILES" => &id_file,
                "IDLIST" => &words,
                "INSTANCE_ID" => instances.of_slot(slot).map(slice::from_ref)?,
                "MUSTER_ARGUMENTS" => &self.context.args,
                "MUSTER_SCRATCH" => &folder,
                _ => return None,
            }))
        });
        if line.len() > LONGEST_LINE {
            let script = place("line.sh");
            fs::write(&script[0], line)?;
            line = fill(". $SCRIPT", |_| Some(Filling::Words(&script)));
        }
        let mut command = self.context.shell(&line);
        if line.contains("PYTHON")
            && !self.context.env.contains_key("PYTHON")
            && std::env::var_os("PYTHON").is_none()
        {
            command.env("PYTHON", crate::python::interpreter::find(&self.context).map_err(io::Error::other)?);
        }
        Ok((command, scratch))
    }

    /// The command as the user wrote it, for messages.
    pub fn name(&self) -> &str {
        self.recipe.entry.command.as_deref().unwrap_or_default()
    }

    fn unit(&self, id: &str) -> Option<Arc<str>> {
        // Two processes at once would write the same files.
        if !self.results.is_empty() {
            return Some(self.context.key.label());
        }
        group_key(&self.recipe.entry.group_regex.as_ref()?.0, id).map(Arc::from)
    }

    fn list(&self) -> Result<Listing> {
        let (command, _scratch) = self.command(&Request::List, 0)?;
        let finished = self.context.output(&command)?;
        let (mut ids, mut text, mut damage) = (Vec::new(), Vec::new(), None);
        Reader::read(Some(Format::Subunit), &finished.stdout, &mut |record| match record {
            Record::Listed(id) => ids.push(id),
            Record::Text(bytes) => text.extend(bytes),
            Record::Damage(found) => damage = Some(found.cause),
            Record::Started(_) | Record::Ended(_) => {}
        });
        let text = String::from_utf8_lossy(&text);
        if let Some(fault) =
            damage.or_else(|| (!finished.status.success()).then(|| describe(finished.status)))
        {
            let message =
                format!("listing the tests of `{}`: {fault}\n{text}{}", self.name(), finished.stderr);
            return Ok(Listing::failed(&self.context.key, Outcome::failed(Kind::Build, cap(message))));
        }
        // Only subunit has a way to say that a test exists; other programs list an id a line.
        if ids.is_empty() && !matches!(self.format, Some(Format::Subunit)) {
            ids = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(Arc::from).collect();
        }
        let mut places = self.places.write().unwrap_or_else(PoisonError::into_inner);
        ids.retain(|id| {
            let next = places.len();
            *places.entry(id.clone()).or_insert(next) == next
        });
        let tests = ids.into_iter().map(|id| Test { unit: self.unit(&id), ..Test::new(id) });
        Ok(Listing { tests: tests.collect(), events: Vec::new() })
    }

    fn dispose(&self) -> Vec<Outcome> {
        self.instances
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .dispose(&self.context, &self.recipe.entry)
    }
}

pub struct CommandSuite {
    program: Arc<Program>,
    /// How long listing took, which is about what each start of the command costs.
    start_up: Duration,
}

impl CommandSuite {
    pub fn open(context: Context, recipe: Recipe) -> Result<Box<dyn Suite>> {
        let path = ["runners", &context.key.runner, "format"];
        let format = recipe.entry.format.as_deref().map(str::parse).transpose();
        let format =
            format.map_err(|message: String| context.workspace.settings.complain(&path, &message))?;
        let results = match format {
            Some(Format::Junit) if recipe.entry.results.is_empty() => Globs::new(vec![USUAL_RESULTS.into()])?,
            _ => recipe.entry.results.clone(),
        };
        let (instances, places, halted) = Default::default();
        let program = Program { context, recipe, format, results, instances, places, halted };
        Ok(Box::new(Self { program: Arc::new(program), start_up: Duration::ZERO }))
    }
}

impl Suite for CommandSuite {
    fn traits(&self) -> Traits {
        let packs = self.program.recipe.files.is_empty();
        Traits {
            cohesion: Cohesion::Together,
            batch_cost: self.start_up,
            lookahead: false,
            packs,
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let program = &*self.program;
        let (context, recipe) = (&program.context, &program.recipe);
        let provided = program
            .instances
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .provision(context, &recipe.entry)?;
        if let Err(failure) = provided {
            return Ok(Listing::failed(&context.key, failure));
        }
        if program.lists() && (program.selects() || query.only_listing) {
            let started = Instant::now();
            let listing = program.list();
            self.start_up = started.elapsed();
            return listing;
        }
        let group = |id: &str, file| Test { file, group: Some(1), ..Test::new(id) };
        let mut tests: Vec<_> =
            recipe.files.iter().map(|file| group(file, Some(file.as_str().into()))).collect();
        tests.extend(tests.is_empty().then(|| group(id::ROOT, None)));
        Ok(Listing { tests, events: Vec::new() })
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        Ok(Box::new(CommandWorker { program: self.program.clone(), seat }))
    }

    fn finish(&mut self, _ran: bool) -> Vec<Event> {
        let key = &self.program.context.key;
        let failures = self.program.dispose().into_iter();
        failures.map(|failure| Event::TestEnd(TestResult::new(key.test(key.label()), failure))).collect()
    }
}

impl Drop for CommandSuite {
    /// A job that ends early still gives its instances back.
    fn drop(&mut self) {
        self.program.dispose();
    }
}
